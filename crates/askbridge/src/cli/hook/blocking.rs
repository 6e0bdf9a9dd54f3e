//! The hook for a client that shows nothing, and takes no typing, while a hook runs.
//!
//! Chat is asked only while the person is away. Otherwise the hook ends at once, and a process in the
//! background sends a notification unless the terminal moves on within the delay.

use std::path::Path;

use askbridge_agents::hook::event::{Event, Kind};
use askbridge_agents::hook::{Decision, Prompt, glimpse};
use askbridge_core::{Effect, secrets};
use serde_json::Value;

use super::notes::Note;
use super::{Courier, Ending, Hook, Marker, Terminal, Waiting, background, marker};
use crate::terminal;

pub const TURN_FAILED: &str = "The turn ended early, with an error.";
const FINISHED: &str = "Finished, and waiting in the terminal for its next task.";
const LONGEST_TITLE: usize = 200;

pub struct Run<'a> {
    pub hook: &'a Hook,
    pub config: Option<&'a Path>,
    pub input: &'a [u8],
    /// The client's name on a card.
    pub client: &'static str,
    /// Whether chat hears of the end of a turn even without `--follow-ups`.
    pub tells_of_finish: bool,
    /// What to print, to give the client a decision.
    pub output: fn(&Decision) -> Option<Value>,
}

impl Run<'_> {
    /// `is_attended` is asked only if chat may hear of the event.
    pub async fn handle(&self, event: Event, is_attended: impl Fn() -> bool) -> anyhow::Result<()> {
        let name = event.name();
        let (title, said) = (Note::new(&name, "title"), Note::new(&name, "said"));
        let terminal = Terminal {
            client: self.client.to_owned(),
            session: event.session,
            folder: event.folder,
            title: title.read(),
            is_attended: true,
        };
        let courier = self.hook.courier(self.config, terminal);
        let is_first_run = !self.hook.background;
        let (marker, prompt, text) = match event.kind {
            Kind::Dialog {
                subject,
                permission,
                call,
            } => {
                let permission = permission.filter(|_| self.hook.permissions);
                let text = format!("Waiting in the terminal for {subject}.");
                let prompt = permission.map(|permission| Prompt::Permission(*permission));
                (format!("{name}-call{call}"), prompt, text)
            }
            Kind::TurnEnded(message) if self.hook.follow_ups => {
                let message = message.or_else(|| said.read()).unwrap_or_default();
                let masked = secrets::mask(&message);
                let text = format!("{FINISHED}\n\n{}", masked.as_deref().unwrap_or(&message));
                let text = text.trim_end().to_owned();
                (name, Some(Prompt::FollowUp(message)), text)
            }
            Kind::TurnEnded(_) if self.tells_of_finish => (name, None, FINISHED.to_owned()),
            Kind::TurnFailed => (name, None, TURN_FAILED.to_owned()),
            Kind::TurnBegan(prompt) => {
                marker::end_all(&name, Effect::AnsweredInTerminal);
                said.remove();
                if courier.terminal.title.is_none() {
                    title.write(&glimpse(&prompt, LONGEST_TITLE));
                }
                return Ok(());
            }
            Kind::Ran(call) => {
                marker::end_all(&format!("{name}-call{call}"), Effect::AnsweredInTerminal);
                return Ok(());
            }
            Kind::Said(message) if self.hook.follow_ups => {
                said.write(secrets::mask(&message).as_deref().unwrap_or(&message));
                return Ok(());
            }
            Kind::TurnEnded(_) | Kind::TurnAborted => {
                marker::end_all(&name, Effect::ClosedInTerminal);
                return Ok(());
            }
            Kind::SessionEnded => {
                marker::end_all(&name, Effect::ClosedInTerminal);
                title.remove();
                said.remove();
                return Ok(());
            }
            Kind::Said(_) | Kind::Ignored => return Ok(()),
        };
        if !is_first_run {
            let ending = Ending::default();
            let _marker = Marker::watch(&marker, &ending);
            background::ready();
            return courier.notify(&text, Waiting::Alongside, &ending).await;
        }
        // The end of a turn also ends the dialogs in it, whose names start with its own.
        marker::end_all(&marker, Effect::ClosedInTerminal);
        if !is_attended() {
            return Ok(());
        }
        match prompt {
            Some(prompt) if courier.finds_away().await => {
                self.ask(&courier, &prompt, &marker).await
            }
            _ => background::start(self.input).await,
        }
    }

    async fn ask(&self, courier: &Courier, prompt: &Prompt, marker: &str) -> anyhow::Result<()> {
        let ending = Ending::of_hook()?;
        let _marker = Marker::watch(marker, &ending);
        let Some(decided) = courier.ask(prompt, Waiting::WhileAway, &ending).await? else {
            return Ok(());
        };
        match (self.output)(&decided.decision).map(|output| terminal::print_json(&output)) {
            Some(Ok(())) => decided.applied().await,
            Some(Err(_)) => decided.not_applied(Effect::ClosedInTerminal).await,
            None => decided.not_applied(Effect::LeftToTerminal).await,
        }
        Ok(())
    }
}
