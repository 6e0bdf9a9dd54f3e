//! `askbridge binding`.

use std::path::Path;

use anyhow::ensure;
use askbridge_core::Place;
use clap::Subcommand;

use super::policy::{self, Setting};
use super::table::print_table;
use super::{revoke, take_effect};
use crate::config::edit::Section::{Agents, Bindings};
use crate::config::edit::{Document, literal};
use crate::terminal::{self, say};

#[derive(Subcommand)]
pub enum Binding {
    /// Add a binding, which `pair` then gives its chats
    Add {
        name: String,
        /// Who may answer: a person, an account, or `anyone` in its chats
        #[arg(long = "responder", value_name = "RESPONDER", required = true)]
        responders: Vec<String>,
        /// An agent that may ask through it
        #[arg(long = "agent", value_name = "AGENT")]
        agents: Vec<String>,
        /// For asks that name none, such as 4h, or `never` [default: 15m]
        #[arg(long)]
        timeout: Option<String>,
    },
    /// List the bindings
    List,
    /// Let one more responder answer a binding's new asks
    Allow { name: String, responder: String },
    /// Take a responder off a binding, also for its open asks
    Deny { name: String, responder: String },
    /// Change a binding's policy, for its new asks
    #[command(after_help = policy::help())]
    Set {
        name: String,
        #[arg(value_name = "KEY=VALUE", required = true, value_parser = policy::parse_setting)]
        settings: Vec<Setting>,
    },
    /// Remove a binding, also from every agent
    Remove { name: String },
}

impl Binding {
    pub async fn run(self, file: &Path) -> anyhow::Result<()> {
        match self {
            Self::List => return list(&mut Document::read(file)?),
            Self::Add {
                name,
                responders,
                agents,
                timeout,
            } => {
                Document::change(file, |config| {
                    let mut binding = config.add(Bindings, &name)?;
                    responders
                        .iter()
                        .for_each(|who| binding.include("responders", who));
                    if let Some(timeout) = &timeout {
                        binding.set("timeout", literal(timeout));
                    }
                    for agent in &agents {
                        config.entry(Agents, agent)?.include("bindings", &name);
                    }
                    Ok(())
                })?;
                let program = terminal::program();
                say(format!(
                    "Added {name}. To give it a chat, run: {program} pair --binding {name}"
                ));
            }
            Self::Allow { name, responder } => {
                Document::change(file, |config| {
                    config
                        .entry(Bindings, &name)?
                        .include("responders", &responder);
                    Ok(())
                })?;
                say(format!("{responder} may answer new asks of {name}."));
            }
            Self::Deny { name, responder } => return revoke::deny(file, &name, &responder).await,
            Self::Set { name, settings } => {
                Document::change(file, |config| policy::set(config, &name, &settings))?;
                say(format!("Changed {name}. Its open asks keep their policy."));
            }
            Self::Remove { name } => {
                let defaults = Document::change(file, |config| remove(config, &name))?;
                say(format!(
                    "Removed {name}. Nobody can answer its open asks any more."
                ));
                for (agent, binding) in defaults {
                    say(format!("{agent} now asks through {binding} by default."));
                }
            }
        }
        take_effect(file).await
    }
}

fn list(config: &mut Document) -> anyhow::Result<()> {
    let shown = |(connection, place): (String, Place)| match place.thread {
        Some(thread) => format!("{connection}:{}/{thread}", place.chat),
        None => format!("{connection}:{}", place.chat),
    };
    let mut rows = Vec::new();
    for name in config.names(Bindings) {
        let agents = config.names_where(Agents, |agent| agent.lists("bindings", &name));
        let binding = config.entry(Bindings, &name)?;
        let chats: Vec<String> = binding.destinations().into_iter().map(shown).collect();
        let responders = binding.list("responders").join(", ");
        rows.push([name, chats.join(", "), responders, agents.join(", ")]);
    }
    print_table(["BINDING", "CHATS", "RESPONDERS", "AGENTS"], rows)
}

/// Removes the binding. Returns each agent whose default it was, with that agent's new default.
fn remove(config: &mut Document, name: &str) -> anyhow::Result<Vec<(String, String)>> {
    config.remove(Bindings, name)?;
    let mut defaults = Vec::new();
    for agent in config.names(Agents) {
        let mut entry = config.entry(Agents, &agent)?;
        let default = entry.list("bindings").into_iter().next();
        entry.exclude("bindings", name);
        let mut left = entry.list("bindings");
        ensure!(
            !left.is_empty(),
            "{agent} has no other binding; first run `askbridge agent allow {agent} BINDING`, \
             or remove that agent"
        );
        if left.first() != default.as_ref() {
            defaults.push((agent, left.remove(0)));
        }
    }
    Ok(defaults)
}
