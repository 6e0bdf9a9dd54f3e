//! The commands that write the configuration.

mod agent;
mod binding;
mod bot;
mod init;
mod invite;
mod pair;
mod person;
mod policy;
mod prompt;
mod revoke;
pub mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use askbridge_server::TokenHash;
use clap::Subcommand;

use crate::client::Client;
use crate::config::{self, edit::Entry};
use crate::local::{self, Local};
use crate::terminal::{self, say};

#[derive(Subcommand)]
pub enum Setup {
    #[command(about = format!("Connect a {} bot, and get a test question", bot::platform_titles()))]
    Init(init::Init),
    /// Add a chat to a binding, or an account to a person, by sending the bot a code
    Pair(pair::Pair),
    /// Add, list, rotate and remove agents
    #[command(subcommand)]
    Agent(agent::Agent),
    /// Invite, add, list, rotate and remove people
    #[command(subcommand)]
    Person(person::Person),
    /// Add, list, change and remove bindings
    #[command(subcommand)]
    Binding(binding::Binding),
}

impl Setup {
    pub async fn run(self, named: Option<&Path>) -> anyhow::Result<()> {
        let file: PathBuf = config::locate(named)?.map_or_else(config::default_file, Ok)?;
        ensure!(
            file.exists() || matches!(self, Self::Init(_)),
            "there is no {} yet; make it with `{} init`",
            file.display(),
            terminal::program()
        );
        match self {
            Self::Init(init) => init.run(&file).await,
            Self::Pair(pair) => pair.run(&file).await,
            Self::Agent(agent) => agent.run(&file).await,
            Self::Person(person) => person.run(&file).await,
            Self::Binding(binding) => binding.run(&file).await,
        }
    }
}

/// Puts a changed file into effect, if its bridge is running and is this user's.
async fn take_effect(file: &Path) -> anyhow::Result<()> {
    let local = Local::find(Some(file)).ok();
    match local.filter(|local| local.running().is_some()) {
        Some(local) => drop(reload(&local).await?),
        None => say("Saved. It takes effect when the bridge reads the file."),
    }
    Ok(())
}

/// Makes the running bridge reload its file, and returns a client with the control token.
async fn reload(local: &Local) -> anyhow::Result<Client> {
    let file = local
        .config
        .as_deref()
        .context("there is no configuration")?;
    let (name, program) = (file.display(), terminal::program());
    if local.running().is_some_and(|bridge| !bridge.is_configured) {
        bail!("the running bridge started before there was {name}; run `{program} stop`");
    }
    let control = Client::local(local, local::CONTROL_TOKEN)?;
    let reloaded = control
        .reload()
        .await
        .with_context(|| format!("{name} is saved, but the running bridge has not taken it"))?;
    ensure!(
        reloaded.file.canonicalize().ok() == file.canonicalize().ok(),
        "{name} is saved, but the bridge on its data folder runs from {}",
        reloaded.file.display()
    );
    terminal::warn(&reloaded.warnings);
    Ok(control)
}

/// Runs `work` with a control client. A bridge that had to be started for it is stopped again,
/// so that it is not in a service's way.
async fn with_bridge<T>(
    file: &Path,
    work: impl AsyncFnOnce(&Client) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let local = Local::find(Some(file))?;
    let was_running = local.running().is_some();
    local.start().await?;
    let result = async { work(&reload(&local).await?).await }.await;
    if !was_running {
        local.stop().await?;
    }
    result
}

/// Gives an agent or a person a new token, of which the file keeps only the hash.
fn issue_token(entry: &mut Entry<'_>) -> String {
    let token = local::new_token();
    entry.set_secret("token", "_sha256", &TokenHash::of(&token).to_hex());
    token
}

/// The token alone goes to standard output, for a script to keep.
fn show_token(owner: &str, token: &str) -> anyhow::Result<()> {
    say(format!(
        "Keep this token for {owner}. It is shown only once."
    ));
    terminal::print(token)
}
