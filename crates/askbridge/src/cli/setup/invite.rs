//! `askbridge person invite`.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::ensure;
use askbridge_api::receipt::sha256;
use askbridge_core::text::visible;
use askbridge_core::{PairingCode, Timestamp};
use clap::Args;

use super::reload;
use crate::config::edit::Section::{Bindings, Connections, People};
use crate::config::edit::{Document, literal};
use crate::config::invitation::Invitation;
use crate::config::parse_duration;
use crate::control::ConnectionView;
use crate::local::Local;
use crate::platforms;
use crate::terminal::{self, say};

const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Args)]
pub struct Invite {
    /// The people's ids. One that is new is added, and any earlier codes stop working
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// The name that cards show [default: their name in the chat, or else the id]
    #[arg(long)]
    name: Option<String>,
    /// A binding whose asks they may answer
    #[arg(long = "binding", value_name = "BINDING")]
    bindings: Vec<String>,
    /// How long the codes work
    #[arg(long, default_value = "7d", value_name = "DURATION", value_parser = lifetime)]
    expires: Duration,
}

/// A person's id, and their code on each connection.
type Codes = (String, Vec<(String, PairingCode)>);

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text)
        .filter(|time| (Duration::from_secs(1)..=LONGEST).contains(time))
        .ok_or("give a duration from 1s to 30d, such as 7d")
}

impl Invite {
    pub async fn run(self, file: &Path) -> anyhow::Result<()> {
        ensure!(
            self.name.is_none() || self.ids.len() == 1,
            "--name is one person's, so invite them on their own"
        );
        let expires = Timestamp::from(SystemTime::now()) + self.expires;
        let invited = Document::change(file, |config| {
            let mut invited: Vec<Codes> = Vec::new();
            for id in &self.ids {
                let codes = self.invite(config, id, expires)?;
                invited.retain(|(earlier, _)| *earlier != codes.0);
                invited.push(codes);
            }
            Ok(invited)
        })?;
        let local = Local::find(Some(file)).ok();
        let bots = match local.filter(|local| local.running().is_some()) {
            Some(local) => reload(&local).await?.connections().await?,
            None => {
                say("Saved. The codes work only while the bridge is running.");
                Vec::new()
            }
        };
        say(
            "Send each person their own lines, privately. Whoever sends a code first gets their place.\n",
        );
        for (id, codes) in &invited {
            let mut lines = vec![format!(
                "For {id}. Each code works once, in a direct chat, until {}.",
                expires.readable()
            )];
            lines.extend(codes.iter().map(|(on, code)| how_to_send(&bots, on, code)));
            terminal::print(&visible(&format!("{}\n", lines.join("\n  "))))?;
        }
        Ok(())
    }

    fn invite(&self, config: &mut Document, id: &str, expires: Timestamp) -> anyhow::Result<Codes> {
        let draw = |connection| (connection, PairingCode::draw_invitation(rand::random()));
        let codes: Vec<_> = config.names(Connections).into_iter().map(draw).collect();
        ensure!(
            !codes.is_empty(),
            "there is no connection; add one with `askbridge init`"
        );
        let id = config.name_of(People, id).unwrap_or(id.to_owned());
        for binding in &self.bindings {
            config.entry(Bindings, binding)?.include("responders", &id);
        }
        let mut person = config.entry_or_add(People, &id)?;
        if let Some(name) = &self.name {
            person.set("name", literal(name));
        }
        let invitation = |(connection, code): &(String, PairingCode)| Invitation {
            connection: connection.clone(),
            code_sha256: sha256(code.as_str()),
            expires,
            only_for: None,
        };
        person.set_invitations(&codes.iter().map(invitation).collect::<Vec<_>>());
        Ok((id, codes))
    }
}

fn how_to_send(bots: &[ConnectionView], connection: &str, code: &PairingCode) -> String {
    let view = bots.iter().find(|view| view.name == connection);
    let platform = view.and_then(|view| platforms::ALL.iter().find(|p| p.name == view.platform));
    match platform.zip(view.and_then(|view| view.bot.as_ref())) {
        Some((platform, (_, bot))) => format!("On {}, send @{bot}: {code}", platform.title),
        None => format!("On {connection}, send the bot: {code}"),
    }
}
