//! `askbridge pair`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use askbridge_channel::Bot;
use askbridge_core::text::{excerpt, is_blank, one_line};
use askbridge_store::Paired;
use clap::{ArgGroup, Args};

use super::with_bridge;
use crate::client::Client;
use crate::config::edit::Document;
use crate::config::edit::Section::{Bindings, Connections, People};
use crate::config::parse_duration;
use crate::control::{ConnectionView, LONGEST_PAIRING, Pairing};
use crate::platforms;
use crate::terminal::{self, Interrupts, say};

const POLL_EVERY: Duration = Duration::from_millis(200);

#[derive(Args)]
#[command(group(ArgGroup::new("target").required(true).multiple(true)))]
pub struct Pair {
    /// Add the chat that the code is sent in to this binding
    #[arg(long, group = "target")]
    pub binding: Option<String>,
    /// Add the account that sends the code to this person
    #[arg(long, group = "target")]
    pub person: Option<String>,
    /// Offer only this connection's bot [default: every one]
    #[arg(long)]
    pub connection: Option<String>,
    /// How long the code works
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = lifetime)]
    pub expires: Duration,
}

pub fn lifetime(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text)
        .filter(|time| (Duration::from_secs(1)..=LONGEST_PAIRING).contains(time))
        .ok_or("give a duration from 1s to 24h, such as 10m")
}

impl Pair {
    pub async fn run(mut self, file: &Path) -> anyhow::Result<()> {
        let config = Document::read(file)?;
        for (section, name) in [
            (Bindings, &mut self.binding),
            (People, &mut self.person),
            (Connections, &mut self.connection),
        ] {
            if let Some(name) = name {
                *name = config.name_of(section, name)?;
            }
        }
        let mut interrupts = Interrupts::new()?;
        with_bridge(file, async |control| {
            tokio::select! {
                paired = self.pair(file, control) => paired,
                () = interrupts.next() => bail!("interrupted"),
            }
        })
        .await
    }

    /// Shows a code, waits for it, and puts its sender and chat into effect.
    pub async fn pair(&self, file: &Path, control: &Client) -> anyhow::Result<()> {
        let id = self.offer(control).await?;
        let paired = self.wait(control, &id).await?;
        let (account, place) = (&paired.account, &paired.place);
        ensure!(
            self.connection
                .as_ref()
                .is_none_or(|only| *only == account.connection),
            "the code was sent to the bot of another connection, by {account}; nothing was paired"
        );
        let name = paired.name.as_deref().filter(|name| !is_blank(name));
        Document::change(file, |config| {
            if let Some(person) = &self.person {
                config.entry(People, person)?.add_account(account, name);
            }
            if let Some(binding) = &self.binding {
                let owner = config.owner_of(&account.to_string());
                let owner = owner.as_deref().filter(|_| paired.direct);
                config.entry(Bindings, binding)?.include_destination(
                    &account.connection,
                    place,
                    owner,
                );
            }
            Ok(())
        })?;
        let sender = name.map_or(account.to_string(), |name| {
            format!("{} ({account})", excerpt(name, 64))
        });
        let chat = match (paired.direct, &place.thread) {
            (_, Some(_)) => "a thread",
            (true, None) => "a direct chat",
            (false, None) => "a shared chat",
        };
        say(one_line(&format!(
            "The code came from {sender}, in {chat}."
        )));
        if let Some(person) = &self.person {
            say(format!("That account now belongs to `{person}`."));
        }
        if let Some(binding) = &self.binding {
            say(format!("New asks of the binding `{binding}` go there."));
        }
        let warnings = control.reload().await?.warnings;
        terminal::warn(&warnings);
        Ok(())
    }

    /// Begins a pairing, shows its code and how to send it, and returns the pairing's id.
    async fn offer(&self, control: &Client) -> anyhow::Result<String> {
        let mut bots = control.connections().await?;
        bots.retain(|bot| {
            self.connection
                .as_ref()
                .is_none_or(|only| *only == bot.name)
        });
        ensure!(
            !bots.is_empty(),
            "there is no connection; add one with `askbridge init`"
        );
        let fault = |bot: &ConnectionView| {
            Some(format!(
                "{} cannot receive: {}",
                bot.name,
                bot.error.as_ref()?
            ))
        };
        let faults: Vec<String> = bots.iter().filter_map(fault).collect();
        bots.retain(|bot| bot.error.is_none());
        ensure!(
            !bots.is_empty(),
            "{}\nSo no bot would get the code; mend that, and run this command again",
            faults.join("\n")
        );
        terminal::warn(&faults);
        let pairing = control.begin_pairing(self.expires).await?;
        let from = match &self.person {
            Some(person) => format!(",\nfrom the account that is to be `{person}`"),
            None => String::new(),
        };
        let place = match &self.binding {
            Some(_) => " in the chat where questions should go",
            None => "",
        };
        let code = &pairing.code;
        say(format!(
            "\nSend this code to the bot{place}{from}:\n\n    {code}\n"
        ));
        bots.iter().for_each(|bot| say(how_to_send(bot, code)));
        let lifetime = humantime::format_duration(self.expires);
        say(format!(
            "\nWaiting for the code. It works once, within {lifetime}."
        ));
        Ok(pairing.id)
    }

    /// Waits for the code to be sent. The code is in the store, so the wait survives a restart of
    /// the bridge.
    async fn wait(&self, control: &Client, id: &str) -> anyhow::Result<Paired> {
        let give_up = Instant::now() + self.expires;
        loop {
            match control.pairing(id).await {
                Ok(Pairing::Paired(paired)) => return Ok(paired),
                Ok(Pairing::Expired) => {
                    bail!("the code expired; run this command again for a new one")
                }
                Ok(Pairing::Pending) => {}
                Err(failure) if failure.is_transient() && Instant::now() < give_up => {}
                Err(failure) => return Err(failure.into()),
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    }
}

fn how_to_send(connection: &ConnectionView, code: &str) -> String {
    match (platforms::guide(&connection.platform), &connection.bot) {
        (Some(guide), Some((id, name))) => (guide.send_code)(&Bot::new(id, Some(name)), code),
        _ => format!("On {}, send the code as a message.", connection.name),
    }
}
