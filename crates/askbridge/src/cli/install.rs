//! `askbridge install`.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use askbridge_agents::install::{Client, Setup, Target};
use askbridge_api::role;
use askbridge_engine::Caller;
use askbridge_server::{Bearer, TokenHash};
use clap::{Args, ValueEnum};

use super::service;
use crate::client::{self, Role, named_token};
use crate::config::Variables;
use crate::exit::Exit;
use crate::local::Local;
use crate::terminal::{print, say};
use crate::{config, files};

/// The environment variables that decide which bridge a client finds.
const VARIABLES: [&str; 4] = [
    "ASKBRIDGE_URL",
    "ASKBRIDGE_TOKEN",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];

#[derive(Args)]
pub struct Install {
    client: Name,
    /// Show what would be set, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take askbridge out of the client's settings
    #[arg(long)]
    uninstall: bool,
    /// Send permission requests and plans to chat too
    #[arg(long, conflicts_with = "uninstall")]
    permissions: bool,
    /// Send the last message of each turn to chat, where a reply continues the conversation
    #[arg(long, conflicts_with = "uninstall")]
    follow_ups: bool,
    /// Send this MCP server's forms from Claude Code to chat; repeat it for each
    #[arg(long, value_name = "SERVER", conflicts_with = "uninstall")]
    forms: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Name {
    Claude,
    Codex,
    Opencode,
    Gemini,
    Cursor,
}

impl Install {
    pub async fn run(self, config: Option<&Path>) -> anyhow::Result<Exit> {
        let client = match self.client {
            Name::Claude => Client::Claude,
            Name::Codex => Client::Codex,
            Name::Opencode => Client::OpenCode,
            Name::Gemini => Client::Gemini,
            Name::Cursor => Client::Cursor,
        };
        if !self.forms.is_empty() && client != Client::Claude {
            say("error: --forms works only with claude; leave it out");
            return Ok(Exit::Usage);
        }
        if self.permissions && matches!(client, Client::Gemini | Client::Cursor) {
            let title = client.title();
            say(format!(
                "error: {title}'s hooks cannot grant a permission; leave --permissions out"
            ));
            return Ok(Exit::Usage);
        }
        let local = (!self.uninstall).then(|| Local::find(config)).transpose()?;
        if let Some(local) = &local {
            ensure!(
                !has_persons_token(local).await,
                "nothing was changed: ASKBRIDGE_TOKEN is a person's token, with which {} could \
                 answer for them; unset it, or set it to an agent's",
                client.title()
            );
        }
        let named = named_variables(local.as_ref());
        let setup = self.setup(config, &named)?;
        let home = files::home()?;
        let targets = client.targets(&home, variable);
        // Every file is read before any is written, so that a bad one leaves nothing half done.
        let changes = targets.iter().map(|target| {
            let path = target.path.display();
            changed(target, &setup)
                .with_context(|| format!("nothing was changed; mend {path} and run this again"))
        });
        let changes: Vec<Option<String>> = changes.collect::<anyhow::Result<_>>()?;
        for (target, change) in targets.iter().zip(changes) {
            let path = target.path.display();
            print(&match change {
                None => format!("{path} needs no change."),
                Some(_) if self.dry_run && self.uninstall => {
                    format!("Would take askbridge out of {path}.")
                }
                Some(_) if self.dry_run => format!(
                    "Would merge this into {path}:\n{}",
                    target.edit("", &setup)?
                ),
                Some(_) if target.is_ours && self.uninstall => {
                    fs::remove_file(&target.path)
                        .with_context(|| format!("cannot remove {path}"))?;
                    format!("Removed {path}.")
                }
                Some(text) => {
                    files::replace(&target.path, &text)
                        .with_context(|| format!("cannot write {path}"))?;
                    format!("Updated {path}.")
                }
            })?;
        }
        if let Some(local) = local {
            self.explain(client, &setup, &local)?;
            explain_variables(client, &named);
        }
        Ok(Exit::Success)
    }

    fn setup(&self, config: Option<&Path>, named: &Variables) -> anyhow::Result<Setup> {
        let text = |path: PathBuf| {
            let text = path.to_str().map(str::to_owned);
            text.with_context(|| format!("{} is not UTF-8; rename it", path.display()))
        };
        let config = config.filter(|path| !path.as_os_str().is_empty());
        Ok(Setup {
            program: text(std::env::current_exe()?)?,
            config: config
                .map(|path| text(std::path::absolute(path)?))
                .transpose()?,
            variables: passed_on(named),
            permissions: self.permissions,
            follow_ups: self.follow_ups,
            forms: self.forms.clone(),
            uninstall: self.uninstall,
        })
    }

    fn explain(&self, client: Client, setup: &Setup, local: &Local) -> anyhow::Result<()> {
        let (reach, stay) = client.routed_prompts(setup);
        let title = client.title();
        let list = |items: Vec<&str>| format!("\n  - {}", items.join("\n  - "));
        print(&format!("\nThese will reach chat:{}", list(reach)))?;
        print(&format!("These will stay in {title}:{}\n", list(stay)))?;
        if !self.dry_run {
            print(&format!("Restart {title} to use it."))?;
            if client == Client::Codex {
                print("When it asks you to review new hooks, trust them.")?;
            }
        }
        match (variable("ASKBRIDGE_TOKEN"), &local.config) {
            (Some(_), _) => say(format!(
                "No token was saved. Start {title} with the same ASKBRIDGE_ variables set."
            )),
            (None, None) => say(
                "warning: there is no configuration yet, so questions go to no chat; \
                 `askbridge answer` answers them, but grants no permission",
            ),
            (None, Some(file)) if local.server.local_agent.is_none() => say(format!(
                "warning: {title} has no token; name an agent as `local_agent` under [server] in {}",
                file.display()
            )),
            _ => {}
        }
        Ok(())
    }
}

/// The variables in the configuration of the bridge that the client may start. A client that has a
/// token of its own starts none.
fn named_variables(local: Option<&Local>) -> Variables {
    let file = local.and_then(|local| local.config.as_deref());
    let source = file.filter(|_| named_token().is_none()).map(config::source);
    Variables::named_in(&source.and_then(Result::ok).unwrap_or_default())
}

/// The variables that the client is to pass on: those that find the bridge, and those that it needs.
fn passed_on(named: &Variables) -> Vec<String> {
    // Every client passes `HOME` on by itself.
    let usual = VARIABLES.iter().chain(service::VARIABLES);
    let usual = usual.filter(|name| **name != "HOME" && variable(name).is_some());
    let mut names = named.others.clone();
    names.extend(usual.map(|name| name.to_string()));
    names.into_iter().collect()
}

fn explain_variables(client: Client, named: &Variables) {
    let title = client.title();
    let listed = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(", ");
    if !named.personal.is_empty() {
        say(format!(
            "warning: {title} cannot start the bridge, which needs a person's token from {}; \
             run the bridge yourself, or give the token as `token_sha256`",
            listed(&named.personal)
        ));
    } else if !named.others.is_empty() {
        say(format!(
            "So that {title} can start the bridge, start it with these set: {}.",
            listed(&named.others)
        ));
    }
}

/// Whether the configuration or the bridge knows `ASKBRIDGE_TOKEN` as a person's. If neither can
/// say, `mcp` and `hook` still refuse such a token when they run.
async fn has_persons_token(local: &Local) -> bool {
    let Some(token) = named_token() else {
        return false;
    };
    let file = local.config.as_deref();
    let tokens = file
        .and_then(|file| config::load(file).ok())
        .map(|config| config.tokens);
    if let Some(bearer) = tokens.unwrap_or_default().get(&TokenHash::of(&token)) {
        return matches!(bearer, Bearer::Caller(Caller::Person { .. }));
    }
    match client::Client::new(file, Role::Agent).await {
        Ok(bridge) => bridge.is_refused_as(role::AGENT).await,
        Err(_) => false,
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

/// Returns the file's new text, or `None` if it needs no change.
fn changed(target: &Target, setup: &Setup) -> anyhow::Result<Option<String>> {
    let old = match fs::read_to_string(&target.path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read?,
    };
    let new = Some(target.edit(&old, setup)?).filter(|new| *new != old);
    let is_locked = fs::metadata(&target.path).is_ok_and(|file| file.permissions().readonly());
    ensure!(new.is_none() || !is_locked, "it is read-only");
    Ok(new)
}
