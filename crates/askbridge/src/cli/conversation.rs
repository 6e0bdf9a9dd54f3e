//! `askbridge comment`, `notify`, `assign` and `deliver`.

use std::path::PathBuf;

use anyhow::ensure;
use askbridge_core::Status;
use clap::Args;
use serde_json::{Value, json};

use super::describe::{headline, place};
use super::request::AttachFlags;
use crate::client::Client;
use crate::exit::Exit;
use crate::files;
use crate::terminal::{self, print_json, say};

#[derive(Args)]
pub struct Comment {
    /// The ask's id or code
    id: String,
    #[command(flatten)]
    message: Message,
}

#[derive(Args)]
pub struct Notify {
    #[command(flatten)]
    message: Message,
    /// Markdown shown with the text
    #[arg(long, value_name = "MARKDOWN", allow_hyphen_values = true)]
    details: Option<String>,
    /// Read the details from this file, or from standard input with -
    #[arg(long, value_name = "FILE", conflicts_with = "details")]
    details_file: Option<PathBuf>,
    /// The binding whose people are told [default: the agent's first]
    #[arg(long, short)]
    binding: Option<String>,
    /// The run or conversation that this belongs to
    #[arg(long)]
    context: Option<String>,
    /// Where it comes from, shown with the text
    #[arg(long)]
    source: Option<String>,
    /// Make no sound, where the platform allows that
    #[arg(long)]
    silent: bool,
}

#[derive(Args)]
pub struct Assign {
    /// The ask's id or code
    id: String,
    /// Who should look at it. They must be among its binding's responders
    #[arg(required = true, value_name = "PERSON")]
    to: Vec<String>,
    /// Print the ask as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Deliver {
    /// The ask's id or code
    id: String,
}

/// What `comment` and `notify` share.
#[derive(Args)]
struct Message {
    /// What to say, or - to read it from standard input
    #[arg(required = true, allow_negative_numbers = true)]
    text: Vec<String>,
    #[command(flatten)]
    files: AttachFlags,
    /// Running again with the same key and text sends nothing more
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Print the bridge's reply as JSON
    #[arg(long)]
    json: bool,
}

impl Message {
    /// Adds the text and the files to `body`, and leaves out the fields that were not given.
    async fn added_to(&self, client: &Client, mut body: Value) -> anyhow::Result<Value> {
        body["text"] = match self.text.join(" ") {
            text if text == "-" => files::read_named("-".as_ref())?.trim_end().into(),
            text => text.into(),
        };
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        self.files.attach(client, &mut body).await?;
        Ok(body)
    }
}

impl Comment {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let body = self.message.added_to(client, json!({})).await?;
        let key = self.message.idempotency_key.as_deref();
        let ask = client.comment(&self.id, &body, key).await?;
        say(format!("Commented. {}", headline(&ask)));
        if self.message.json {
            print_json(&ask)?;
        }
        Ok(())
    }
}

impl Notify {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        let from_file = self.details_file.as_deref().map(files::read_named);
        let body = json!({
            "details": from_file.transpose()?.or(self.details),
            "binding": self.binding,
            "context": self.context,
            "source": self.source,
            "silent": self.silent,
        });
        let body = self.message.added_to(client, body).await?;
        let key = self.message.idempotency_key.as_deref();
        let notification = client.notify(&body, key).await?;
        terminal::warn(&notification.warnings);
        if self.message.json {
            print_json(&notification)?;
        } else {
            terminal::print(&notification.id)?;
        }
        let places: Vec<String> = notification.deliveries.iter().map(place).collect();
        if places.is_empty() {
            say("This binding has no chat, so nobody will see it.");
            return Ok(Exit::Undeliverable);
        }
        say(format!("On its way to {}.", places.join(", ")));
        Ok(Exit::Success)
    }
}

impl Assign {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let ask = client.assign(&self.id, &self.to).await?;
        say(format!("Handed #{} to {}.", ask.code, self.to.join(", ")));
        if self.json {
            print_json(&ask)?;
        }
        Ok(())
    }
}

impl Deliver {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let ask = client.end_delay(&self.id).await?;
        ensure!(
            ask.status == Status::Pending,
            "too late: {}",
            headline(&ask)
        );
        say(headline(&ask));
        Ok(())
    }
}
