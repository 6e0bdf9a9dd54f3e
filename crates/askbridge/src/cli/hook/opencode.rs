//! OpenCode's side of the hook. The other side is the plugin, `crates/agents/assets/opencode.js`.

use std::path::Path;

use askbridge_agents::hook::Prompt;
use askbridge_agents::hook::opencode::{Event, Kind};
use askbridge_core::Effect;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::blocking::TURN_FAILED;
use super::{Ending, Hook, Terminal, Waiting};
use crate::terminal;

pub async fn run(hook: &Hook, config: Option<&Path>) -> anyhow::Result<()> {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let event = Event::read(lines.next_line().await?.unwrap_or_default().as_bytes())?;
    let ending = Ending::of_hook()?;
    let told = ending.clone();
    tokio::spawn(async move {
        told.end(match lines.next_line().await.ok().flatten().as_deref() {
            Some("applied") => Effect::Applied,
            Some("refused") => Effect::NotApplied,
            Some("answered") => Effect::AnsweredInTerminal,
            _ => Effect::ClosedInTerminal,
        });
    });
    let terminal = Terminal {
        client: "opencode".to_owned(),
        session: event.session.clone(),
        folder: event.folder.clone(),
        title: event.title.clone(),
        is_attended: true,
    };
    let courier = hook.courier(config, terminal);
    let prompt = match &event.kind {
        Kind::Prompt(prompt) => prompt,
        Kind::Dialog(subject) => return courier.tell_waiting(subject, &ending).await,
        Kind::TurnFailed => {
            return courier
                .notify(TURN_FAILED, Waiting::Alongside, &ending)
                .await;
        }
        Kind::Ignored => return Ok(()),
    };
    if matches!(**prompt, Prompt::Permission(_)) && !hook.permissions {
        return courier.tell_waiting(&prompt.subject(), &ending).await;
    }
    let Some(decided) = courier.ask(prompt, Waiting::Alongside, &ending).await? else {
        return Ok(());
    };
    let call = event.call(&decided.decision);
    if call.is_none_or(|call| terminal::print(&call.to_string()).is_err()) {
        ending.end(Effect::LeftToTerminal);
    }
    ending.token().cancelled().await;
    match ending.effect() {
        Some(Effect::Applied) | None => decided.applied().await,
        Some(effect) => decided.not_applied(effect).await,
    }
    Ok(())
}
