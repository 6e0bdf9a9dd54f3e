//! `askbridge person`.

use std::path::Path;

use clap::Subcommand;

use super::invite::Invite;
use super::revoke;
use super::table::{print_table, yes_if};
use super::{issue_token, show_token, take_effect};
use crate::config::edit::Section::{Bindings, People};
use crate::config::edit::{Document, literal};
use crate::terminal::{self, say};

#[derive(Subcommand)]
pub enum Person {
    /// Print codes with which people add their own chat accounts, whenever they like
    Invite(Invite),
    /// Add a person, and print their token once. With --account, the person may exist already
    Add {
        id: String,
        /// The name that cards show [default: the id]
        #[arg(long)]
        name: Option<String>,
        /// A binding whose asks they may answer
        #[arg(long = "binding", value_name = "BINDING")]
        bindings: Vec<String>,
        /// A chat account of theirs, as the bot's reply to `whoami` gives it
        #[arg(long = "account", value_name = "CONNECTION:USER", num_args = 1..)]
        accounts: Vec<String>,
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
            Self::Invite(invite) => return invite.run(file).await,
            Self::Add {
                id,
                name,
                bindings,
                accounts,
                admin,
            } => {
                let token = Document::change(file, |config| {
                    for binding in &bindings {
                        config.entry(Bindings, binding)?.include("responders", &id);
                    }
                    let is_new = accounts.is_empty() || !config.has(People, &id);
                    let mut person = if is_new {
                        config.add(People, &id)?
                    } else {
                        config.entry(People, &id)?
                    };
                    if let Some(name) = &name {
                        person.set("name", literal(name));
                    }
                    for account in &accounts {
                        person.include("accounts", account);
                    }
                    if admin {
                        person.set("admin", true);
                    }
                    Ok(is_new.then(|| issue_token(&mut person)))
                })?;
                if let Some(token) = token {
                    show_token(&id, &token)?;
                }
                say(if accounts.is_empty() {
                    let program = terminal::program();
                    format!("To add their chat account, run: {program} person invite {id}")
                } else {
                    format!("{id} now has {}.", accounts.join(" and "))
                });
            }
            Self::Rotate { id } => {
                let rotate =
                    |config: &mut Document| Ok(issue_token(&mut config.entry(People, &id)?));
                show_token(&id, &Document::change(file, rotate)?)?;
            }
            Self::Remove { id } => return revoke::remove_person(file, &id).await,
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
