//! `askbridge audit` and `askbridge keys`.

use std::io::{self, Write};

use anyhow::Context;
use clap::{Args, Subcommand};

use crate::client::Client;
use crate::terminal::{self, say};

#[derive(Args)]
pub struct Audit {
    /// JSON Lines has a line for each ask; CSV has a row for each thing that happened
    #[arg(long, value_parser = ["jsonl", "csv"], default_value = "jsonl", ignore_case = true)]
    format: String,
    /// Only asks made from this day or RFC 3339 time on
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only this agent's asks
    #[arg(long)]
    agent: Option<String>,
    /// Only asks through this binding
    #[arg(long)]
    binding: Option<String>,
    /// Only asks of this context
    #[arg(long)]
    context: Option<String>,
}

#[derive(Subcommand)]
pub enum Keys {
    /// Print the public keys, for `verify --jwks`
    Show,
    /// Sign with a new key from now on; takes an admin's token. Old receipts stay valid
    Rotate,
}

impl Audit {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let whole_time = |time: String| {
            if time.contains(':') {
                time
            } else {
                format!("{time}T00:00:00Z")
            }
        };
        let filter = [
            ("format", Some(self.format.to_lowercase())),
            ("since", self.since.map(whole_time)),
            ("agent", self.agent),
            ("binding", self.binding),
            ("context", self.context),
        ];
        let mut export = client.audit(&filter).await?;
        let broken = |_| anyhow::anyhow!("the export broke off, and is not whole; run this again");
        while let Some(chunk) = export.chunk().await.map_err(broken)? {
            io::stdout()
                .write_all(&chunk)
                .context("cannot write the export")?;
        }
        io::stdout().flush().context("cannot write the export")
    }
}

impl Keys {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let keys = client.keys(matches!(self, Self::Rotate)).await?;
        if matches!(self, Self::Rotate) {
            say("New receipts use the first of these keys. Give the file to every verifier.");
        }
        terminal::print_json(&keys)
    }
}
