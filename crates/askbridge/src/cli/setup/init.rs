//! `askbridge init`.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::time::Duration;

use anyhow::{bail, ensure};
use askbridge_core::Status;
use clap::Args;
use serde_json::json;

use super::bot::BotFlags;
use super::pair::{self, Pair};
use super::{issue_token, prompt, reload, show_token};
use crate::cli::{outcome, wait};
use crate::client::Client;
use crate::config::edit::Section::{Agents, Bindings, People};
use crate::config::edit::{Document, literal};
use crate::config::{self, ServerSettings};
use crate::local::{AGENT_TOKEN, Local};
use crate::serve::{LOCAL_ADMIN, LOCAL_AGENT, LOCAL_BINDING};
use crate::terminal::{self, Interrupts, say};

/// The timeout of a new binding. A question that is asked in the evening is still open next morning.
const OVERNIGHT: &str = "24h";

/// The defaults are the names that a bridge with no configuration uses, so its open asks go on.
#[derive(Args)]
pub struct Init {
    #[command(flatten)]
    bot: BotFlags,
    /// Your id in the configuration [default: its admin, or `admin`]
    #[arg(long, value_name = "ID")]
    person: Option<String>,
    /// The name that cards show for you [default: your name in the chat]
    #[arg(long)]
    name: Option<String>,
    /// The binding that gets the chat [default: the local agent's, or `default`]
    #[arg(long)]
    binding: Option<String>,
    /// The bridge's address [default: 127.0.0.1:7466, or a free port if that is taken]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// How long the pairing code works
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = pair::lifetime)]
    expires: Duration,
}

impl Init {
    pub async fn run(self, file: &Path) -> anyhow::Result<()> {
        let mut interrupts = Interrupts::new()?;
        let (local, binding) = tokio::select! {
            paired = self.set_up(file) => paired?,
            () = interrupts.next() => bail!("interrupted; run this command again to go on"),
        };
        ask_test_question(&local, &binding, &mut interrupts).await?;
        let program = terminal::program();
        say(format!(
            "\nAll set. The bridge is running, and agents on this machine need no token.\n\
             To ask:           {program} ask \"Deploy where?\" -o Staging -o Production\n\
             For the inbox:    send `inbox` to the bot in a direct chat\n\
             To add people:    {program} person invite NAME… --binding {binding}\n\
             To add an agent:  {program} agent add NAME --binding {binding}"
        ));
        Ok(())
    }

    /// Returns the running bridge, and the binding that has the paired chat.
    async fn set_up(self, file: &Path) -> anyhow::Result<(Local, String)> {
        let is_new = !file.exists();
        let mut config = Document::read(file)?;
        let person = self.person.map_or_else(|| only_admin(&mut config), Ok)?;
        let binding = self.binding.unwrap_or_else(|| default_binding(&mut config));
        let binding = config.name_of(Bindings, &binding).unwrap_or(binding);
        let bot = self.bot.complete(&mut config).await?;
        let edit = |config: &mut Document| {
            let agent = local_agent(config)?;
            bot.add_to(config)?;
            let token = add_person(config, &person, self.name.as_deref())?;
            let is_new_binding = !config.has(Bindings, &binding);
            let mut entry = config.entry_or_add(Bindings, &binding)?;
            entry.include("responders", &person);
            if is_new_binding {
                entry.set("timeout", OVERNIGHT);
            }
            config
                .entry_or_add(Agents, &agent)?
                .include("bindings", &binding);
            config.checked_text().map(|_| token)
        };
        // The edit is tried first, so that a bad flag stops no bridge and overwrites no token.
        edit(&mut config)?;

        stop_unconfigured(file).await?;
        let listen = match self.listen {
            None if is_new => Some(free_address()?),
            given => given,
        };
        let token = Document::change(file, |config| {
            if let Some(address) = listen {
                config.server()?.set("listen", address.to_string());
            }
            let token = edit(config)?;
            bot.save_tokens(file).map(|()| token)
        })?;
        say(format!("Saved {}.", file.display()));
        if let Some(token) = token {
            say("");
            show_token(&format!("`{person}`"), &token)?;
            say("You need it only for `askbridge answer` and `askbridge login`.");
        }

        // A client may have started another bridge with no configuration in the meantime.
        stop_unconfigured(file).await?;
        let local = Local::find(Some(file))?;
        local.start().await?;
        let pair = Pair {
            binding: Some(binding.clone()),
            person: Some(person.clone()),
            connection: Some(bot.connection),
            expires: self.expires,
        };
        pair.pair(file, &reload(&local).await?).await?;
        if ask_for_name(file, &person).await? {
            reload(&local).await?;
        }
        Ok((local, binding))
    }
}

/// Asks for the person's name if pairing gave none, since some platforms' messages do not name
/// their sender. Returns whether a name was saved.
async fn ask_for_name(file: &Path, person: &str) -> anyhow::Result<bool> {
    let known = Document::read(file)?.entry(People, person)?.text("name");
    if known.is_some() || !terminal::is_interactive() {
        return Ok(false);
    }
    let name = prompt::line(&format!("\nYour name, for cards to show [{person}]: ")).await?;
    if name.is_empty() {
        return Ok(false);
    }
    Document::change(file, |config| {
        config.entry(People, person)?.set("name", literal(&name));
        Ok(true)
    })
}

fn only_admin(config: &mut Document) -> anyhow::Result<String> {
    let mut admins = config.names_where(People, |person| person.is("admin"));
    ensure!(
        admins.len() < 2,
        "say who you are with --person: {}",
        admins.join(", ")
    );
    Ok(admins.pop().unwrap_or_else(|| LOCAL_ADMIN.to_owned()))
}

fn default_binding(config: &mut Document) -> String {
    let agent = config.local_agent();
    let agent = agent.and_then(|name| config.entry(Agents, &name).ok());
    agent
        .and_then(|agent| agent.list("bindings").into_iter().next())
        .unwrap_or_else(|| LOCAL_BINDING.to_owned())
}

/// Returns the local agent's name. If there is none, it picks an unused name, because local clients
/// must not gain another agent's asks.
fn local_agent(config: &mut Document) -> anyhow::Result<String> {
    if let Some(name) = config.local_agent() {
        return Ok(name);
    }
    let mut name = LOCAL_AGENT.to_owned();
    while config.has(Agents, &name) {
        name.insert_str(0, "local-");
    }
    config.server()?.set("local_agent", &name);
    Ok(name)
}

/// Adds or updates the person, and returns a new token if they had none.
fn add_person(
    config: &mut Document,
    id: &str,
    name: Option<&str>,
) -> anyhow::Result<Option<String>> {
    let is_first = config.names(People).is_empty();
    let mut person = config.entry_or_add(People, id)?;
    if let Some(name) = name {
        person.set("name", literal(name));
    }
    if is_first {
        person.set("admin", true);
    }
    Ok((!person.has_token()).then(|| issue_token(&mut person)))
}

/// Stops a bridge that runs with no configuration. The new bridge takes over its data folder, and
/// waiting clients find the new one by themselves.
async fn stop_unconfigured(file: &Path) -> anyhow::Result<()> {
    let local = Local {
        config: None,
        server: config::load_server(Some(file).filter(|file| file.exists()))?,
    };
    if local.running().is_some_and(|bridge| !bridge.is_configured) {
        local.stop().await?;
        say("Taking over from the bridge that ran with no configuration. Its asks are kept.");
    }
    Ok(())
}

fn free_address() -> anyhow::Result<SocketAddr> {
    let usual = ServerSettings::defaults()?.listen;
    let listener = TcpListener::bind(usual).or_else(|_| TcpListener::bind((usual.ip(), 0)))?;
    Ok(listener.local_addr()?)
}

async fn ask_test_question(
    local: &Local,
    binding: &str,
    interrupts: &mut Interrupts,
) -> anyhow::Result<()> {
    let agent = Client::local(local, AGENT_TOKEN)?;
    let request = json!({
        "question": "This is a test question. Did it arrive?",
        "options": ["Yes"],
        "binding": binding,
        "source": "askbridge init",
        "timeout_seconds": 900,
    });
    say("\nLast step: answer the test question in that chat.");
    let ask = agent.create(&request, None).await?;
    let id = ask.id.clone();
    let ask = tokio::select! {
        settled = wait::showing_progress(&agent, ask) => settled?,
        () = interrupts.next() => agent.cancel(&id).await?,
    };
    outcome::announce(&ask);
    agent.try_to_collect(&id).await;
    ensure!(
        ask.status == Status::Answered,
        "the test question got no answer. The configuration is saved; try it with `{} ask`",
        terminal::program()
    );
    Ok(())
}
