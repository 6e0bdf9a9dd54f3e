//! `askbridge person`.

use std::path::Path;

use anyhow::ensure;
use clap::Subcommand;

use super::table::{print_table, yes_if};
use super::{issue_token, show_token, take_effect};
use crate::config::edit::Section::{Bindings, People};
use crate::config::edit::{Document, Entry, literal};
use crate::terminal::{self, say};

#[derive(Subcommand)]
pub enum Person {
    /// Add a person, and print their token once
    Add {
        id: String,
        /// The name that cards show [default: the id]
        #[arg(long)]
        name: Option<String>,
        /// A binding whose asks they may answer
        #[arg(long = "binding", value_name = "BINDING")]
        bindings: Vec<String>,
        /// Let them read every ask
        #[arg(long)]
        admin: bool,
    },
    /// List the people
    List,
    /// Replace a person's token, and print the new one once
    Rotate { id: String },
    /// Remove a person, also from every binding
    Remove { id: String },
}

impl Person {
    pub async fn run(self, file: &Path) -> anyhow::Result<()> {
        match self {
            Self::List => return list(&mut Document::read(file)?),
            Self::Add {
                id,
                name,
                bindings,
                admin,
            } => {
                let token = Document::change(file, |config| {
                    for binding in &bindings {
                        config.entry(Bindings, binding)?.include("responders", &id);
                    }
                    let mut person = config.add(People, &id)?;
                    if let Some(name) = &name {
                        person.set("name", literal(name));
                    }
                    if admin {
                        person.set("admin", true);
                    }
                    Ok(issue_token(&mut person))
                })?;
                show_token(&id, &token)?;
                let program = terminal::program();
                say(format!(
                    "To add their chat account, run: {program} pair --person {id}"
                ));
            }
            Self::Rotate { id } => {
                let rotate =
                    |config: &mut Document| Ok(issue_token(&mut config.entry(People, &id)?));
                show_token(&id, &Document::change(file, rotate)?)?;
            }
            Self::Remove { id } => {
                let open = Document::change(file, |config| remove(config, &id))?;
                say(format!("Removed {id}."));
                if !open.is_empty() {
                    let open = open.join(", ");
                    say(format!(
                        "warning: `anyone` may answer {open} in its chats, so remove them there too"
                    ));
                }
            }
        }
        take_effect(file).await
    }
}

fn list(config: &mut Document) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for id in config.names(People) {
        let answers = config.names_where(Bindings, |b| b.lists("responders", &id));
        let person = config.entry(People, &id)?;
        rows.push([
            id,
            person.text("name").unwrap_or_default(),
            person.list("accounts").join(", "),
            answers.join(", "),
            yes_if(person.is("admin")),
            yes_if(person.has_token()),
        ]);
    }
    let heads = ["PERSON", "NAME", "ACCOUNTS", "BINDINGS", "ADMIN", "TOKEN"];
    print_table(heads, rows)
}

/// Removes the person. Returns the bindings that they could still answer as `anyone`.
fn remove(config: &mut Document, id: &str) -> anyhow::Result<Vec<String>> {
    // A binding may name an account of theirs directly.
    let mut names = config.entry(People, id)?.list("accounts");
    names.push(id.to_owned());
    let leave_out = |entry: &mut Entry<'_>| {
        for name in &names {
            entry.exclude("responders", name);
            entry.exclude("mention", name);
        }
        entry.keep_tables("to", |to| !to.names("person", id));
    };
    for binding in config.names(Bindings) {
        let mut entry = config.entry(Bindings, &binding)?;
        leave_out(&mut entry);
        entry.keep_tables("escalate", |mut step| {
            leave_out(&mut step);
            !step.list("responders").is_empty() || !step.tables("to").is_empty()
        });
        ensure!(
            !entry.list("responders").is_empty(),
            "nobody else may answer {binding}; first run `askbridge binding allow {binding} PERSON`, \
             or remove that binding"
        );
    }
    config.remove(People, id)?;
    Ok(config.names_where(Bindings, |b| b.lists("responders", "anyone")))
}
