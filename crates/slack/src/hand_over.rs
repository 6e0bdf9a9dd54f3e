//! Handing one input to the engine, acknowledging it once it is recorded, and answering its sender.

use std::sync::Arc;

use askbridge_channel::{ChannelError, Feedback, Inlet, NotRecorded, Outgoing, fit};
use askbridge_core::{Language, Text, words};
use serde_json::{Value, json};

use crate::api::{self, Api};
use crate::parse::{Input, Origin};
use crate::socket::{self, Ack};
use crate::{classify, message, render};

/// Fails only if a typed message must be read again.
pub async fn hand_over(
    api: &Arc<Api>,
    inlet: &dyn Inlet,
    input: Input,
    ack: Ack,
) -> Result<(), ChannelError> {
    let (recorded, origin, response) = match input {
        Input::Press(press, origin) => (inlet.press(press).await, origin, None),
        Input::Submission(submission, origin, block) => {
            let recorded = inlet.submit(submission).await;
            let response = match (&recorded, block) {
                (Ok(Feedback::Tell(why)), Some(block)) => Some(keep_form_open(&block, why)),
                _ => None,
            };
            (recorded, origin, response)
        }
        Input::Command(mut command, origin) => {
            // The command also works in people's chats with each other, where the bot cannot post.
            if command.direct {
                let own_chat = api::in_time(api.chat_id(&origin.user)).await;
                command.place.chat = own_chat.unwrap_or_else(|_| origin.user.clone());
            }
            let origin = Origin {
                place: command.place.clone(),
                ..origin
            };
            let recorded = inlet.command(command).await;
            let response = match &recorded {
                Ok(Feedback::Tell(text) | Feedback::Confirm(text)) => {
                    Some(command_reply(&origin, text))
                }
                _ => None,
            };
            (recorded, origin, response)
        }
        Input::Foreign(origin) => {
            let text = words::foreign_button(inlet.language(&origin.place.chat));
            (Ok(Feedback::Tell(text)), origin, None)
        }
        Input::Event {
            chat,
            entry,
            received_at,
        } => {
            let bot_user = api::in_time(api.bot_user(message::needs_bot_user(&entry))).await;
            let bot_user = bot_user.map_err(classify::without_effect)?;
            if let Some(message) = message::read(&chat, &entry, bot_user, received_at) {
                let recorded = inlet.message(api.pastes.mark(message)).await;
                recorded.map_err(|NotRecorded| socket::lost("a message could not be saved"))?;
            }
            ack.send();
            return Ok(());
        }
    };
    let language = inlet.language(&origin.place.chat);
    let feedback = match (recorded, response) {
        // With no acknowledgement Slack marks the input as failed, and keeps a form open with its text.
        (Err(NotRecorded), _) => Feedback::Tell(words::not_recorded(language)),
        (Ok(feedback), Some(response)) => {
            if ack.respond(response) {
                return Ok(());
            }
            feedback
        }
        (Ok(feedback), None) => {
            ack.send();
            feedback
        }
    };
    if feedback != Feedback::Quiet {
        tokio::spawn(give_feedback(api.clone(), origin, feedback, language));
    }
    Ok(())
}

/// Shows why a form was refused under its text box, which keeps what was typed.
fn keep_form_open(block: &str, why: &str) -> Value {
    json!({"response_action": "errors", "errors": {block: why}})
}

fn command_reply(origin: &Origin, text: &str) -> Value {
    let body = render::ephemeral(&origin.place, &origin.user, &notice(origin, text));
    json!({"response_type": "ephemeral", "text": body["text"], "blocks": body["blocks"]})
}

fn notice(origin: &Origin, text: &str) -> Outgoing {
    Outgoing {
        text: fit::shorten_text(&Text::plain(text), render::fits),
        plain: true,
        private_to: Some(origin.user.clone()),
        ..Outgoing::default()
    }
}

async fn give_feedback(api: Arc<Api>, origin: Origin, feedback: Feedback, language: Language) {
    let text = match feedback {
        Feedback::Quiet | Feedback::Toast(_) => return,
        Feedback::Tell(text) | Feedback::Confirm(text) => text,
        Feedback::Open(form) => {
            let trigger = origin.trigger.as_deref().unwrap_or_default();
            match api::in_time(api.open_form(trigger, &origin.place, &form)).await {
                Ok(()) => return,
                Err(error) => tracing::warn!(%error, "could not open a form in Slack"),
            }
            words::form_not_opened(language)
        }
    };
    if let Err(error) = api::in_time(api.post(&origin.place, &notice(&origin, &text))).await {
        tracing::warn!(%error, "could not answer a person in Slack");
    }
}
