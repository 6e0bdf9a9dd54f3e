//! A person's token, from a file or the keyboard. It need never be in the environment, which every
//! agent that is started from the same shell inherits.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::bail;
use askbridge_api::role;
use clap::Args;
use crossterm::event::{Event, EventStream, KeyCode, KeyModifiers};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use futures::StreamExt;

use crate::client::{Client, NoPersonsToken, Role, named_token};
use crate::files;
use crate::terminal::{self, say};

/// A command that a person's token can run.
#[derive(Args)]
pub struct WithToken<T: Args> {
    #[command(flatten)]
    pub command: T,
    #[command(flatten)]
    pub token: TokenFile,
}

#[derive(Args)]
pub struct TokenFile {
    /// Read your own token from this file
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl TokenFile {
    pub fn is_given(&self) -> bool {
        self.token_file.is_some()
    }

    pub async fn client(&self, config: Option<&Path>, role: Role) -> anyhow::Result<Client> {
        if let Some(file) = &self.token_file {
            let token = files::read_named(file)?.trim().to_owned();
            return Client::with_token(config, role, Some(token)).await;
        }
        let mut usual = Client::new(config, role).await;
        if role != Role::Person || !terminal::is_interactive() {
            return usual;
        }
        if let Ok(client) = &usual
            && named_token().is_some()
            && client.is_refused_as(role::PERSON).await
        {
            usual = Client::with_token(config, role, None).await;
        }
        match usual {
            Err(error) if error.is::<NoPersonsToken>() => {
                Client::with_token(config, role, Some(typed_token().await?)).await
            }
            usual => usual,
        }
    }
}

async fn typed_token() -> anyhow::Result<String> {
    enable_raw_mode()?;
    let typed = read_unseen("Your askbridge token (it is not shown): ").await;
    disable_raw_mode()?;
    say("");
    typed
}

async fn read_unseen(prompt: &str) -> anyhow::Result<String> {
    write!(io::stderr(), "{prompt}")?;
    let (mut events, mut typed) = (EventStream::new(), String::new());
    while let Some(event) = events.next().await {
        let Event::Key(key) = event? else {
            continue;
        };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(typed.trim().to_owned()),
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => break,
            (KeyCode::Backspace, _) => drop(typed.pop()),
            (KeyCode::Char(c), false) => typed.push(c),
            _ => {}
        }
    }
    bail!("no token was given")
}
