//! `askbridge person remove` and `askbridge binding deny`. They work even if too few responders
//! are left, and then say what can no longer be answered.

use std::path::Path;

use anyhow::ensure;
use askbridge_core::text::one_line;

use super::{reload, with_bridge};
use crate::config::edit::Section::{Bindings, People};
use crate::config::edit::{Document, Entry};
use crate::local::Local;
use crate::terminal::{self, say};

/// The ways in which a binding can name one responder.
struct Responder {
    /// The name as it was given, which is a person's id if it is a person's.
    name: String,
    accounts: Vec<String>,
}

pub async fn remove_person(file: &Path, id: &str) -> anyhow::Result<()> {
    let open_to_all = Document::change(file, |config| {
        let responder = Responder::named(config, id);
        config.remove(People, id)?;
        for binding in config.names(Bindings) {
            responder.take_off(&mut config.entry(Bindings, &binding)?);
        }
        Ok(config.names_where(Bindings, is_open_to_all))
    })?;
    say(format!("Removed {id}."));
    finish(file, &open_to_all).await
}

pub async fn deny(file: &Path, binding: &str, name: &str) -> anyhow::Result<()> {
    let is_open = Document::change(file, |config| {
        let responder = Responder::named(config, name);
        let mut entry = config.entry(Bindings, binding)?;
        ensure!(
            responder.take_off(&mut entry),
            "{binding} does not name `{name}`; its responders are: {}",
            entry.list("responders").join(", ")
        );
        Ok(is_open_to_all(&entry))
    })?;
    say(format!("Took {name} off {binding}."));
    finish(file, is_open.then(|| binding.to_owned()).as_slice()).await
}

fn is_open_to_all(binding: &Entry<'_>) -> bool {
    binding.lists("responders", "anyone")
}

/// Puts the change into effect, and names the open asks that nobody is left to settle.
async fn finish(file: &Path, open_to_all: &[String]) -> anyhow::Result<()> {
    if !open_to_all.is_empty() {
        let bindings = open_to_all.join(", ");
        say(format!(
            "warning: `anyone` may answer {bindings} in its chats, so remove them there too"
        ));
    }
    let local = Local::find(Some(file)).ok();
    let status = match local.filter(|local| local.running().is_some()) {
        Some(local) => Ok(reload(&local).await?.status().await?),
        None => with_bridge(file, async |control| Ok(control.status().await?)).await,
    };
    let Ok(status) = status else {
        terminal::warn(&Document::read(file)?.shortfalls()?);
        say(format!(
            "Saved. It takes effect when the bridge reads the file. `{} status` then names any \
             open ask that can no longer be answered.",
            terminal::program()
        ));
        return Ok(());
    };
    for ask in &status.unanswerable {
        say(one_line(&format!(
            "warning: too few people are left to answer #{} of {}, through {}: {}",
            ask.code, ask.agent, ask.binding, ask.question
        )));
    }
    if !status.unanswerable.is_empty() {
        say(
            "A new responder cannot answer an older ask, so cancel those and have them asked again.",
        );
    }
    Ok(())
}

impl Responder {
    fn named(config: &mut Document, name: &str) -> Self {
        let accounts = config.entry(People, name).map(|p| p.list("accounts"));
        Self {
            name: name.to_owned(),
            accounts: accounts.unwrap_or_default(),
        }
    }

    /// Takes them out of a binding and its escalation steps, and returns whether they were in it.
    fn take_off(&self, binding: &mut Entry<'_>) -> bool {
        let mut was_named = self.leave_out(binding);
        binding.keep_tables("escalate", |mut step| {
            was_named |= self.leave_out(&mut step);
            !step.list("responders").is_empty() || !step.tables("to").is_empty()
        });
        was_named
    }

    fn leave_out(&self, entry: &mut Entry<'_>) -> bool {
        let mut was_named = false;
        for name in self.accounts.iter().chain([&self.name]) {
            for key in ["responders", "mention"] {
                was_named |= entry.lists(key, name);
                entry.exclude(key, name);
            }
        }
        entry.keep_tables("to", |to| {
            let is_theirs = self.owns(&to);
            was_named |= is_theirs;
            !is_theirs
        });
        was_named
    }

    /// Whether a destination is their direct chat, which a user's id can name too.
    fn owns(&self, to: &Entry<'_>) -> bool {
        let chat = to.text("chat").unwrap_or_default();
        let is_at = |account: &String| {
            account.split_once(':').is_some_and(|(connection, user)| {
                to.names("connection", connection.trim())
                    && chat.strip_prefix("user:").unwrap_or(&chat) == user.trim()
            })
        };
        to.names("person", &self.name)
            || to.names("owner", &self.name)
            || self.accounts.iter().chain([&self.name]).any(is_at)
    }
}
