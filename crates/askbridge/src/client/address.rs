//! Finds the bridge's address, and the token to send to it.

use std::path::Path;

use anyhow::{Context, bail};

use url::Url;

use super::Failure;
use crate::local::{self, Local, url_of};

#[derive(Clone)]
pub enum Address {
    Fixed(Url),
    /// The address is looked up for each request, since a restarted bridge may have another port.
    Local(Local),
}

/// Whose token to take from the data folder when none is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An agent that starts the bridge if need be. The bridge refuses a person's token from it.
    Asker,
    Agent,
    Person,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "this needs a person's own token, which `init` or `person add` showed: run this at a terminal \
     to type it in, or give --token-file FILE"
)]
pub struct NoPersonsToken;

impl Address {
    /// Returns the address and the token, which comes from the data folder if none is given.
    pub async fn find(
        config: Option<&Path>,
        role: Role,
        token: Option<String>,
    ) -> anyhow::Result<(Self, String)> {
        Ok(match (named_url(), token) {
            (Some(url), Some(token)) => (fixed(&url)?, token),
            (Some(_), None) if role == Role::Person => bail!(NoPersonsToken),
            (Some(_), None) => bail!("ASKBRIDGE_URL is set, so set ASKBRIDGE_TOKEN too"),
            (None, Some(token)) => match Local::find(config)? {
                local if local.running().is_some() || local.server.listen.port() == 0 => {
                    (Self::Local(local), token)
                }
                // The bridge may run as another user, whose data folder this user cannot read.
                local => (fixed(&url_of(local.server.listen))?, token),
            },
            (None, None) => {
                let local = Local::find(config)?;
                let token = local_token(&local, role).await?;
                (Self::Local(local), token)
            }
        })
    }

    pub fn url(&self) -> Result<Url, Failure> {
        match self {
            Self::Fixed(url) => Ok(url.clone()),
            Self::Local(local) => local
                .running()
                .and_then(|found| found.url.parse().ok())
                .ok_or_else(|| Failure::Unreachable {
                    reason: local.not_running_message(),
                    may_have_arrived: false,
                }),
        }
    }

    pub fn http_client(&self) -> reqwest::ClientBuilder {
        match self {
            Self::Fixed(url) => askbridge_net::client(url),
            Self::Local(_) => {
                askbridge_net::client(&Url::parse("http://localhost").expect("a valid URL"))
            }
        }
    }
}

pub fn named_url() -> Option<String> {
    variable("ASKBRIDGE_URL")
}

pub fn named_token() -> Option<String> {
    variable("ASKBRIDGE_TOKEN")
}

async fn local_token(local: &Local, role: Role) -> anyhow::Result<String> {
    let file = match (role, &local.config, &local.server.local_agent) {
        (Role::Person, None, _) => local::ADMIN_TOKEN,
        (Role::Person, Some(_), _) => bail!(NoPersonsToken),
        (_, Some(config), None) => bail!(
            "set ASKBRIDGE_TOKEN, or name an agent as `local_agent` under [server] in {}",
            config.display()
        ),
        _ => local::AGENT_TOKEN,
    };
    if let Some(config) = &local.config
        && local.running().is_some_and(|bridge| !bridge.is_configured)
    {
        bail!(
            "the running bridge started before there was {}; run `askbridge stop`, then try again",
            config.display()
        );
    }
    if role == Role::Asker {
        local.ensure_running().await?;
    }
    local.token(file).map_err(|error| match local.running() {
        Some(_) => error,
        None => anyhow::anyhow!(local.not_running_message()),
    })
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn fixed(url: &str) -> anyhow::Result<Address> {
    let url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Address::Fixed)
        .context("ASKBRIDGE_URL must be a URL, such as http://127.0.0.1:7466")
}
