//! `askbridge status`.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use askbridge_core::text::{one_line, visible};
use clap::Args;

use super::setup::table::print_table;
use crate::client::Client;
use crate::control::{AskSummary, BindingStatus, ConnectionStatus, FailedDelivery, StatusReport};
use crate::local::{CONTROL_TOKEN, Local};
use crate::terminal;

/// The most rows in a list of asks, so that the whole report fits on a screen.
const ROWS: usize = 8;

#[derive(Args)]
pub struct Status {
    /// Print everything as JSON, with no list cut short
    #[arg(long)]
    json: bool,
}

impl Status {
    pub async fn run(self, config: Option<&Path>) -> anyhow::Result<()> {
        let local = Local::find(config)?;
        let bridge = local
            .running()
            .with_context(|| local.not_running_message())?;
        let report = Client::local(&local, CONTROL_TOKEN)?.status().await?;
        if self.json {
            return terminal::print_json(&report);
        }
        terminal::print(&format!("The bridge is running at {}.\n", bridge.url))?;
        print_set_up(&report)?;
        let heads = ["ASK", "AGENT", "BINDING", "TIME LEFT", "QUESTION"];
        print_list("Waiting", heads, &report.waiting, ask_row)?;
        if !report.unanswerable.is_empty() {
            print_list(
                "Too few people are left to answer",
                heads,
                &report.unanswerable,
                ask_row,
            )?;
        }
        let heads = ["ASK", "CHAT", "STATE", "ERROR"];
        print_list("Failed deliveries", heads, &report.failed, failure_row)
    }
}

fn print_set_up(report: &StatusReport) -> anyhow::Result<()> {
    let connection_row = |connection: &ConnectionStatus| {
        let error = connection.error.as_ref();
        let state = error.map_or("receiving".to_owned(), |why| {
            format!("not receiving: {why}")
        });
        [connection.name.clone(), state]
    };
    if !report.connections.is_empty() {
        let rows = report.connections.iter().map(connection_row).collect();
        print_table(["CONNECTION", "STATE"], rows)?;
        terminal::print("")?;
    }
    let heads = [
        "BINDING",
        "CHATS",
        "RESPONDERS",
        "QUORUM",
        "WAITING",
        "STATE",
    ];
    print_table(heads, report.bindings.iter().map(binding_row).collect())?;
    if !report.connections.is_empty() && !report.without_account.is_empty() {
        let people = visible(&one_line(&report.without_account.join(", ")));
        terminal::print(&format!("\nNo chat account yet: {people}"))?;
    }
    Ok(())
}

fn print_list<T, const N: usize>(
    title: &str,
    heads: [&str; N],
    items: &[T],
    row: fn(&T) -> [String; N],
) -> anyhow::Result<()> {
    terminal::print(&format!("\n{title}: {}", items.len()))?;
    if !items.is_empty() {
        print_table(heads, items.iter().take(ROWS).map(row).collect())?;
    }
    if items.len() > ROWS {
        terminal::print(&format!("…and {} more.", items.len() - ROWS))?;
    }
    Ok(())
}

fn binding_row(binding: &BindingStatus) -> [String; 6] {
    let state = if binding.is_short_of_responders {
        "refuses new asks: short of responders"
    } else {
        "ok"
    };
    [
        binding.name.clone(),
        binding.chats.to_string(),
        binding.responders.to_string(),
        binding.quorum.to_string(),
        binding.waiting.to_string(),
        state.to_owned(),
    ]
}

fn ask_row(ask: &AskSummary) -> [String; 5] {
    let left = |seconds: u64| {
        let rounded = if seconds < 60 {
            seconds
        } else {
            seconds / 60 * 60
        };
        humantime::format_duration(Duration::from_secs(rounded)).to_string()
    };
    [
        format!("#{}", ask.code),
        ask.agent.clone(),
        ask.binding.clone(),
        ask.seconds_left.map(left).unwrap_or_default(),
        ask.question.clone(),
    ]
}

fn failure_row(failure: &FailedDelivery) -> [String; 4] {
    [
        format!("#{}", failure.code),
        format!("{}:{}", failure.connection, failure.chat),
        if failure.is_retried {
            "retrying"
        } else {
            "failed"
        }
        .to_owned(),
        failure.error.clone(),
    ]
}
