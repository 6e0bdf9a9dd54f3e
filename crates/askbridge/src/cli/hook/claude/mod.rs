//! Claude Code's side of the hook.

mod signs;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use askbridge_agents::hook::claude::{self, Call, Closing, Event, Kind};
use askbridge_agents::hook::{Decision, Prompt, glimpse};
use askbridge_core::Effect;

use super::courier::ToldInChat;
use super::notes::Note;
use super::{Courier, Ending, Hook, Marker, Terminal, Waiting, marker};
use crate::exit::Exit;
use crate::terminal::{self, say};
use signs::Transcript;

/// The status with which a background hook wakes the model, which then reads standard error.
const WAKE: Exit = Exit::Usage;
/// Claude Code reports a dialog once it has been open for a little longer than this.
const DIALOG_EVENT_AFTER: Duration = Duration::from_secs(5);

pub async fn run(hook: &Hook, config: Option<&Path>, input: &[u8]) -> anyhow::Result<Exit> {
    let event = Event::read(input)?;
    let transcript = Transcript::at(event.transcript.as_deref());
    let main = claude::thread_name(&event.session, None);
    // The transcript is written a moment late, and a conversation's first card may not find it.
    let first_prompt = Note::new(&main, "first-prompt");
    let is_attended = signs::is_attended();
    let courier = |client: &str| {
        let terminal = Terminal {
            client: client.to_owned(),
            session: event.session.clone(),
            folder: event.folder.clone(),
            title: transcript.title().or_else(|| first_prompt.read()),
            is_attended,
        };
        hook.courier(config, terminal)
    };
    let own = || courier("claude-code");
    let follow_up = format!("next-{main}");
    match event.kind {
        Kind::Call(call) => {
            // For a subagent, Claude Code opens its dialog only once the hook has ended.
            let waiting = if is_attended && !event.is_subagent && !call.is_early {
                Waiting::Alongside
            } else {
                Waiting::Instead
            };
            ask(own, *call, waiting, &transcript, &main).await?;
        }
        Kind::Elicitation { server, .. } if !hook.forms.contains(&server) => bail!(
            "to send the forms of {server:?} to chat, name it with `askbridge install claude --forms SERVER`"
        ),
        Kind::Elicitation { server, form } => {
            let courier = courier(&format!("MCP server {server}"));
            let forwarder = courier.forwarder(Waiting::Instead, &Ending::of_hook()?);
            if let Some(result) = forwarder.fill(form?).await? {
                terminal::print_json(&claude::elicitation_output(&result))?;
            }
        }
        Kind::Ran(call) => {
            marker::end_all(&call, Effect::AnsweredInTerminal);
            marker::end_all(&told(&main), Effect::LeftToTerminal);
        }
        Kind::SessionEnded => {
            first_prompt.remove();
            marker::end_all(&follow_up, Effect::ClosedInTerminal);
            marker::end_all(&main, Effect::ClosedInTerminal);
        }
        // A dialog whose own hook has it in hand needs no second word.
        Kind::Dialog(_) if marker::is_waiting(&main) => {
            marker::end_all(&told(&main), Effect::LeftToTerminal);
        }
        Kind::Dialog(subject) => {
            let ending = Ending::of_hook()?;
            let _marker = Marker::watch(&format!("dialog-{main}"), &ending);
            ending.on(Effect::AnsweredInTerminal, signs::dialog_closes());
            own().tell_waiting(subject, &ending).await?;
        }
        Kind::TurnBegan(prompt) => {
            if let Some(prompt) = prompt.filter(|_| first_prompt.read().is_none()) {
                first_prompt.write(&glimpse(&prompt, 100));
            }
            marker::end_all(&follow_up, Effect::AnsweredInTerminal);
            marker::end_all(&told(&main), Effect::LeftToTerminal);
        }
        Kind::TurnEnded(closing) => {
            marker::end_all(&event.thread, Effect::ClosedInTerminal);
            // With no terminal, Claude Code would wait for this hook before it exits.
            if let Some(closing) = closing.filter(|_| hook.follow_ups && is_attended) {
                return ask_what_next(own, closing, &transcript, &follow_up).await;
            }
        }
        Kind::TurnFailed if hook.follow_ups && is_attended => {
            let message = "The turn ended early, with an error from the model's API.";
            let ending = Ending::of_hook()?;
            let _marker = Marker::watch(&follow_up, &ending);
            own().notify(message, Waiting::Alongside, &ending).await?;
        }
        Kind::TurnFailed | Kind::Ignored => {}
    }
    Ok(Exit::Success)
}

async fn ask(
    courier: impl Fn() -> Courier,
    call: Call,
    waiting: Waiting,
    transcript: &Transcript,
    main: &str,
) -> anyhow::Result<()> {
    let (call, ending) = (Arc::new(call), Ending::of_hook()?);
    let _marker = Marker::watch(&call.name, &ending);
    if waiting == Waiting::Alongside {
        let starts = transcript.call_starts(call.clone());
        ending.on(Effect::AnsweredInTerminal, starts);
    }
    let (courier, began) = (courier(), Instant::now());
    let asked = match call.prompt() {
        Ok(prompt) => courier.ask(&prompt, waiting, &ending).await,
        Err(why) => courier.cannot_ask("an answer", why, waiting, &ending).await,
    };
    match asked {
        Ok(Some(decided)) => match terminal::print_json(&call.output(&decided.decision)) {
            Ok(()) => decided.applied().await,
            Err(_) => decided.not_applied(Effect::ClosedInTerminal).await,
        },
        Ok(None) => {}
        Err(error) => {
            let is_event_to_come =
                waiting != Waiting::Alongside || began.elapsed() < DIALOG_EVENT_AFTER;
            let is_open = ending.effect().is_none() && courier.terminal.is_attended;
            if error.is::<ToldInChat>() && is_open && is_event_to_come {
                marker::leave(&told(main));
            }
            return Err(error);
        }
    }
    Ok(())
}

async fn ask_what_next(
    courier: impl Fn() -> Courier,
    closing: Closing,
    transcript: &Transcript,
    name: &str,
) -> anyhow::Result<Exit> {
    let ending = Ending::of_hook()?;
    let _marker = Marker::watch(name, &ending);
    // A prompt that was typed during the turn begins the next one with no event.
    let goes_on = transcript.goes_on_from(closing.prompt);
    ending.on(Effect::AnsweredInTerminal, goes_on);
    let wakes = format!("woke-{name}");
    if !closing.was_woken {
        marker::end_all(&wakes, Effect::AnsweredInTerminal);
    }
    if marker::count(&wakes) >= signs::wake_limit() {
        let said = glimpse(&closing.message, 1000);
        let text = format!(
            "Waiting in the terminal, since Claude Code takes no more replies from chat until \
             somebody types there. It last said: {said}"
        );
        courier().notify(&text, Waiting::Alongside, &ending).await?;
        return Ok(Exit::Success);
    }
    let prompt = Prompt::FollowUp(closing.message);
    let Some(decided) = courier().ask(&prompt, Waiting::Alongside, &ending).await? else {
        return Ok(Exit::Success);
    };
    if let Decision::Continue(message) = &decided.decision {
        say(message);
    }
    marker::leave(&format!("{wakes}-{}", std::process::id()));
    decided.applied().await;
    Ok(WAKE)
}

/// The name of the marker which says that chat has heard of the dialog that opens next.
fn told(main: &str) -> String {
    format!("{main}-told")
}
