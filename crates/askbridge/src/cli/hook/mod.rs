//! `askbridge hook`. Printing nothing leaves the prompt to Claude Code's terminal.

mod marker;

use std::path::Path;

use anyhow::{Context, anyhow, bail};
use askbridge_agents::hook::{self, Event, Kind, LONGEST_WAIT, ToolPrompt};
use askbridge_core::text::excerpt;
use clap::Args;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio_util::sync::CancellationToken;

use super::forwarder::Forwarder;
use crate::files;
use crate::terminal::{self, Interrupts, say};
use marker::Marker;

#[derive(Args)]
pub struct Hook {
    /// The binding to ask through [default: the agent's first]
    #[arg(long, value_name = "NAME")]
    binding: Option<String>,
    /// Send this MCP server's forms to chat; repeat it for each
    #[arg(long, value_name = "SERVER")]
    forms: Vec<String>,
}

impl Hook {
    pub async fn run(self, config: Option<&Path>) -> anyhow::Result<()> {
        let input = files::read_text(Path::new("-")).context("cannot read the hook's input")?;
        let event = Event::read(input.as_bytes())?;
        let folder = event.folder.as_deref().map(Path::new);
        let forwarder = |who: &str, is_shown: bool| {
            anyhow::Ok(Forwarder {
                config: config.map(Path::to_owned),
                binding: self.binding,
                source: askbridge_mcp::source(Some(who), folder, &event.session),
                // The context differs from the conversation's own, because `get_answers` gives that
                // context's answers to the model.
                context: Some(format!("hook:{}", excerpt(&event.session, 100))),
                deadline: Some(LONGEST_WAIT),
                is_shown,
                abandoned: until_claude_leaves()?,
            })
        };
        let forwarded = match event.kind {
            Kind::Tool(prompt) => {
                forward(&forwarder("claude-code", prompt.is_shown)?, &prompt).await
            }
            Kind::Elicitation { server, .. } if !self.forms.contains(&server) => Err(anyhow!(
                "to send the forms of {server:?} to chat, name it with `askbridge install claude --forms SERVER`"
            )),
            Kind::Elicitation { server, form } => {
                let forwarder = forwarder(&format!("MCP server {server}"), false)?;
                let filling = async {
                    let result = forwarder.fill(form?).await?;
                    result.map_or(Ok(()), |r| {
                        terminal::print_json(&hook::elicitation_output(&r))
                    })
                };
                filling.await
            }
            Kind::Ended(start) => {
                marker::remove_all(&start);
                Ok(())
            }
            Kind::Ignored => Ok(()),
        };
        if let Err(error) = forwarded {
            say(format!("askbridge: left to the terminal: {error:#}"));
        }
        Ok(())
    }
}

async fn forward(forwarder: &Forwarder, prompt: &ToolPrompt) -> anyhow::Result<()> {
    let request = prompt.request(&forwarder.source)?;
    let _marker = Marker::watch(&prompt.name, forwarder.abandoned.clone());
    let Some(settled) = forwarder.ask(request.clone()).await? else {
        return Ok(());
    };
    match (prompt.output(&request, &settled.ask), settled.ask.doubt()) {
        (Some(output), _) => terminal::print_json(&output)?,
        (None, Some(doubt)) => bail!("{doubt}"),
        (None, None) => bail!("that outcome decides nothing"),
    }
    settled.collect().await;
    Ok(())
}

/// Returns a token that is cancelled when Claude Code stops waiting. It sends a signal when it
/// gives up on a hook. If it is killed, the only sign is that standard output closes.
fn until_claude_leaves() -> anyhow::Result<CancellationToken> {
    let mut interrupts = Interrupts::new()?;
    let abandoned = CancellationToken::new();
    let canceller = abandoned.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = interrupts.next() => {}
            Ok(()) = output_closes() => {}
        }
        canceller.cancel();
    });
    Ok(abandoned)
}

async fn output_closes() -> std::io::Result<()> {
    #[expect(
        deprecated,
        reason = "its successor is unsafe, and standard output is never closed"
    )]
    let output = AsyncFd::with_interest(std::io::stdout(), Interest::WRITABLE)?;
    loop {
        let mut guard = output.writable().await?;
        if guard.ready().is_write_closed() {
            return Ok(());
        }
        guard.clear_ready();
    }
}
