//! `askbridge hook`. Printing nothing leaves the prompt to the client's terminal.

mod background;
mod blocking;
mod claude;
mod codex;
mod courier;
mod cursor;
mod ending;
mod gemini;
mod marker;
mod notes;
mod opencode;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use askbridge_agents::hook::{BadEvent, LONGEST_WAIT};
use clap::{Args, ValueEnum};

use courier::{Courier, Terminal, Waiting};
use ending::Ending;
use marker::Marker;

use crate::config::parse_duration;
use crate::exit::Exit;
use crate::files;
use crate::terminal::say;

#[derive(Args)]
pub struct Hook {
    /// The coding agent that runs it
    #[arg(long, value_name = "NAME", default_value = "claude")]
    client: Client,
    /// Let chat decide Codex's or OpenCode's permission requests, and not only hear of them
    #[arg(long)]
    permissions: bool,
    /// Be the process that goes on after the hook has ended
    #[arg(long, hide = true)]
    background: bool,
    /// The binding to ask through [default: the agent's first]
    #[arg(long, value_name = "NAME")]
    binding: Option<String>,
    /// Send this MCP server's forms to chat; repeat it for each
    #[arg(long, value_name = "SERVER")]
    forms: Vec<String>,
    /// At the end of a turn, send the agent's last message, so that a reply continues it
    #[arg(long)]
    follow_ups: bool,
    /// How long a prompt that the terminal shows too is kept from chat, unless you are away
    /// [default: the binding's delay]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    delay: Option<Duration>,
    /// How long chat has to answer a prompt that the terminal cannot show meanwhile
    #[arg(long, value_name = "TIME", value_parser = parse_wait, default_value = "10m")]
    wait: Duration,
}

#[derive(Clone, Copy, ValueEnum)]
enum Client {
    Claude,
    Codex,
    Opencode,
    Gemini,
    Cursor,
}

impl Hook {
    pub async fn run(self, config: Option<&Path>) -> anyhow::Result<Exit> {
        let mut input = String::new();
        // OpenCode's plugin keeps standard input open.
        if !matches!(self.client, Client::Opencode) {
            input = files::read_text(Path::new("-")).context("cannot read the hook's input")?;
        }
        match self.handle(config, input.as_bytes()).await {
            Err(error) if !error.is::<BadEvent>() => {
                say(format!("askbridge: left to the terminal: {error:#}"));
                Ok(Exit::Success)
            }
            ran => ran,
        }
    }

    async fn handle(&self, config: Option<&Path>, input: &[u8]) -> anyhow::Result<Exit> {
        match self.client {
            Client::Claude => return claude::run(self, config, input).await,
            Client::Codex => codex::run(self, config, input).await?,
            Client::Opencode => opencode::run(self, config).await?,
            Client::Gemini => gemini::run(self, config, input).await?,
            Client::Cursor => cursor::run(self, config, input).await?,
        }
        Ok(Exit::Success)
    }

    fn courier(&self, config: Option<&Path>, terminal: Terminal) -> Courier {
        Courier {
            config: config.map(Path::to_owned),
            binding: self.binding.clone(),
            delay: self.delay,
            wait: self.wait,
            terminal,
        }
    }
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let time = parse_duration(text).filter(|time| *time < LONGEST_WAIT);
    time.ok_or("must be a duration of less than a day, with its unit, such as 30s or 10m")
}

fn parse_wait(text: &str) -> Result<Duration, &'static str> {
    let wait = Some(parse_time(text)?).filter(|wait| !wait.is_zero());
    wait.ok_or("must be more than 0s")
}
