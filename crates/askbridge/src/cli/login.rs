//! `askbridge login`.

use std::io::{self, IsTerminal};

use anyhow::ensure;
use askbridge_engine::LINK_LIFE;
use clap::Args;

use crate::client::Client;
use crate::terminal::{self, say};

#[derive(Args)]
pub struct Login {
    /// Who you expect the token to belong to
    person: Option<String>,
}

impl Login {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let (owner, link) = client.sign_in_link().await?;
        let wanted = self.person.as_deref().unwrap_or(&owner);
        ensure!(
            wanted.eq_ignore_ascii_case(&owner),
            "this token belongs to {owner}; give {wanted}'s own token with --token-file, \
             or have them send `inbox` to the bot in a direct chat"
        );
        let minutes = LINK_LIFE.as_secs() / 60;
        say(format!(
            "This link signs {owner} in to the inbox. It works once, within {minutes} minutes."
        ));
        terminal::print(&link)
    }
}

/// If the bridge has no configuration, shows an inbox link to the person at the terminal. It never
/// writes to a pipe, because the agent that asked could read the link and answer itself.
pub async fn offer(asker: &Client) {
    let is_watched = io::stdin().is_terminal() && io::stderr().is_terminal();
    if let Some(admin) = asker.as_local_admin().filter(|_| is_watched)
        && let Ok((_, link)) = admin.sign_in_link().await
    {
        say(format!("To answer in a browser: {link}"));
    }
}
