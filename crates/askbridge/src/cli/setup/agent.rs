//! `askbridge agent`.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, bail};
use clap::Subcommand;

use super::table::{print_table, yes_if};
use super::{issue_token, show_token, take_effect, with_bridge};
use crate::config::edit::Document;
use crate::config::edit::Section::{Agents, Bindings};
use crate::local::{AGENT_TOKEN, Local};
use crate::terminal::say;

#[derive(Subcommand)]
pub enum Agent {
    /// Add an agent, and print its token once
    Add {
        name: String,
        /// A binding that it may ask through; the first is its default [default: the only one]
        #[arg(long = "binding", value_name = "BINDING")]
        bindings: Vec<String>,
    },
    /// List the agents
    List,
    /// Let an agent ask through one more binding
    Allow { name: String, binding: String },
    /// Replace an agent's token, and print the new one once
    Rotate { name: String },
    /// Remove an agent, and cancel its open asks
    Remove {
        name: String,
        /// Also delete all of its asks and their history
        #[arg(long)]
        purge: bool,
    },
}

impl Agent {
    pub async fn run(self, file: &Path) -> anyhow::Result<()> {
        match self {
            Self::List => return list(&mut Document::read(file)?),
            Self::Add { name, bindings } => {
                let token = Document::change(file, |config| add(config, &name, bindings))?;
                show_token(&name, &token)?;
            }
            Self::Allow { name, binding } => {
                Document::change(file, |config| {
                    config.entry(Bindings, &binding)?;
                    config.entry(Agents, &name)?.include("bindings", &binding);
                    Ok(())
                })?;
                say(format!("{name} may now ask through {binding}."));
            }
            Self::Rotate { name } => {
                let (token, is_local) = Document::change(file, |config| {
                    let token = issue_token(&mut config.entry(Agents, &name)?);
                    Ok((token, config.is_local_agent(&name)))
                })?;
                show_token(&name, &token)?;
                if is_local {
                    revoke_local_token(file)?;
                }
            }
            Self::Remove { name, purge: false } => {
                let name = Document::read(file)?.name_of(Agents, &name)?;
                remove(file, &name)?;
                return cancel_asks(file, &name).await;
            }
            Self::Remove { name, purge: true } => return purge(file, &name).await,
        }
        take_effect(file).await
    }
}

fn add(config: &mut Document, name: &str, mut bindings: Vec<String>) -> anyhow::Result<String> {
    if bindings.is_empty() {
        bindings = config.names(Bindings);
        match bindings.len() {
            0 => bail!("an agent needs a binding; add one with `askbridge binding add`"),
            1 => {}
            _ => bail!("choose with --binding among: {}", bindings.join(", ")),
        }
    }
    for binding in &bindings {
        config.entry(Bindings, binding)?;
    }
    let mut agent = config.add(Agents, name)?;
    bindings
        .iter()
        .for_each(|binding| agent.include("bindings", binding));
    Ok(issue_token(&mut agent))
}

fn list(config: &mut Document) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for name in config.names(Agents) {
        let is_local = config.is_local_agent(&name);
        let bindings = config.entry(Agents, &name)?.list("bindings");
        rows.push([name, bindings.join(", "), yes_if(is_local)]);
    }
    print_table(["AGENT", "BINDINGS", "LOCAL"], rows)
}

fn remove(file: &Path, name: &str) -> anyhow::Result<()> {
    let was_local = Document::change(file, |config| {
        let was_local = config.is_local_agent(name);
        config.remove(Agents, name)?;
        if was_local {
            config.server()?.unset("local_agent");
        }
        Ok(was_local)
    })?;
    say(format!("Removed {name}."));
    if was_local {
        say("It was the local agent, so clients on this machine now need ASKBRIDGE_TOKEN.");
        revoke_local_token(file)?;
    }
    Ok(())
}

async fn cancel_asks(file: &Path, name: &str) -> anyhow::Result<()> {
    let cancelled = with_bridge(file, async |control| Ok(control.cancel_asks(name).await?)).await;
    match cancelled
        .context("its open asks remain, and are cancelled once the bridge has run for an hour")?
        .asks
    {
        0 => {}
        1 => say("Cancelled its open ask."),
        asks => say(format!("Cancelled its {asks} open asks.")),
    }
    Ok(())
}

/// Removes the agent and deletes its asks. This also works for an agent that was removed earlier.
async fn purge(file: &Path, name: &str) -> anyhow::Result<()> {
    let spelled = Document::read(file)?.name_of(Agents, name).ok();
    let (is_configured, name) = (spelled.is_some(), spelled.as_deref().unwrap_or(name));
    if is_configured {
        remove(file, name)?;
    }
    let purged = with_bridge(file, async |control| Ok(control.purge(name).await?)).await;
    match purged
        .context("its history may remain; run this command again")?
        .asks
    {
        0 if !is_configured => bail!("there is no agent `{name}`, and no ask of one"),
        1 => say(format!("Deleted 1 ask of {name}.")),
        asks => say(format!("Deleted {asks} asks of {name}.")),
    }
    Ok(())
}

/// Deletes the local agent's token file. The bridge creates a new one when it reloads.
fn revoke_local_token(file: &Path) -> anyhow::Result<()> {
    let token = Local::find(Some(file))?.server.data_dir.join(AGENT_TOKEN);
    match std::fs::remove_file(&token) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", token.display())),
    }
}
