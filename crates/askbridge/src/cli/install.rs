//! `askbridge install`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use askbridge_agents::install::{Client, Setup, Target};
use askbridge_api::role;
use askbridge_engine::Caller;
use askbridge_server::{Bearer, TokenHash};
use clap::{Args, ValueEnum};

use crate::client::{self, Role, named_token};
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
    /// Send Claude Code's permission requests and plans to chat too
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
    Gemini,
    Cursor,
}

impl Install {
    pub async fn run(self, config: Option<&Path>) -> anyhow::Result<Exit> {
        let client = match self.client {
            Name::Claude => Client::Claude,
            Name::Codex => Client::Codex,
            Name::Gemini => Client::Gemini,
            Name::Cursor => Client::Cursor,
        };
        if (self.permissions || self.follow_ups || !self.forms.is_empty())
            && client != Client::Claude
        {
            say(
                "error: --permissions, --follow-ups and --forms work only with claude; leave them out",
            );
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
        let setup = self.setup(config)?;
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
                Some(text) => {
                    files::replace(&target.path, &text)
                        .with_context(|| format!("cannot write {path}"))?;
                    format!("Updated {path}.")
                }
            })?;
        }
        if let Some(local) = local {
            self.explain(client, &setup, &local)?;
        }
        Ok(Exit::Success)
    }

    fn setup(&self, config: Option<&Path>) -> anyhow::Result<Setup> {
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
            variables: VARIABLES
                .into_iter()
                .filter(|n| variable(n).is_some())
                .collect(),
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
