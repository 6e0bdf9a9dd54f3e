//! `askbridge away` and `askbridge here`.

use std::path::Path;

use super::token::TokenFile;
use crate::client::{Client, Role, named_token};
use crate::terminal::{self, say};

pub async fn run(config: Option<&Path>, token: &TokenFile, is_away: bool) -> anyhow::Result<()> {
    // Only the local agent's own token needs the bridge to be started, and any other may be a person's.
    let client = if token.is_given() || named_token().is_some() {
        token.client(config, Role::Agent).await?
    } else {
        Client::new(config, Role::Asker).await?
    };
    client.set_away(is_away).await?;
    let program = terminal::program();
    say(if is_away {
        format!(
            "You are away. Delayed cards are posted now, and new ones at once, until you run: {program} here"
        )
    } else {
        "You are back. Cards are delayed again.".to_owned()
    });
    Ok(())
}
