//! Presses, submitted forms and slash commands, each of which Discord expects a response to.

use askbridge_channel::{Feedback, Inlet, Message, Press, Sender, Submission, When, payload};
use askbridge_core::{Action, AskId, Place, Stamp, words};
use serde::Deserialize;
use serde_json::Value;
use serenity::http::Route;
use serenity::model::application::InteractionType;
use serenity::model::id::{ChannelId, InteractionId};

use crate::classify::code;
use crate::parse::{self, id_in};
use crate::rest::Rest;
use crate::{PAYLOAD_PREFIX, application, now, render};

pub struct Interaction {
    id: InteractionId,
    token: String,
    pub chat: String,
    input: Input,
}

enum Input {
    Press(Press),
    Submission(Submission),
    Command(Message),
    /// It did not come from one of this bridge's controls.
    Foreign,
}

impl Interaction {
    /// Reads an interaction that has just arrived. A command that is not the bridge's is left for
    /// whichever program registered it.
    pub fn read(raw: &Value) -> Option<Self> {
        let id: InteractionId = id_in(&raw["id"])?;
        let stamp = parse::stamp_of_id(id.get());
        let (from, chat) = (actor(raw)?, chat_of(raw)?);
        let data = &raw["data"];
        let payload = || payload::decode(PAYLOAD_PREFIX, data["custom_id"].as_str()?);
        let input = match InteractionType::deserialize(&raw["type"]).ok()? {
            InteractionType::Component => payload().and_then(|payload| {
                Some(Input::Press(Press {
                    id: id.to_string(),
                    from,
                    chat: chat.clone(),
                    direct: is_direct(raw),
                    message: parse::message_id(&raw["message"]).zip(parse::stamp(&raw["message"])),
                    picked: picked(data, &payload.action)?,
                    payload,
                    when: When::now(Some(stamp)),
                }))
            }),
            InteractionType::Modal => payload().and_then(|payload| {
                Some(Input::Submission(Submission {
                    id: id.to_string(),
                    from,
                    chat: chat.clone(),
                    direct: is_direct(raw),
                    payload,
                    text: typed_text(data)?.to_owned(),
                    when: When::now(Some(stamp)),
                }))
            }),
            InteractionType::Command => Some(Input::Command(command(raw, id, from, &chat, stamp)?)),
            _ => return None,
        };
        Some(Self {
            id,
            token: raw["token"].as_str()?.to_owned(),
            chat,
            input: input.unwrap_or(Input::Foreign),
        })
    }

    pub fn ask(&self) -> Option<AskId> {
        match &self.input {
            Input::Press(Press { payload, .. }) | Input::Submission(Submission { payload, .. }) => {
                Some(payload.ask.clone())
            }
            Input::Command(_) | Input::Foreign => None,
        }
    }

    /// Has the input recorded, and then responds to it.
    pub async fn hand_over(self, rest: &Rest, inlet: &dyn Inlet) {
        let language = || inlet.language(&self.chat);
        let feedback = match self.input {
            Input::Press(press) => inlet.press(press).await,
            Input::Submission(submission) => match inlet.submit(submission).await {
                // Discord lets no modal follow a modal.
                Ok(Feedback::Open(_)) => Ok(Feedback::Tell(words::form_not_opened(language()))),
                feedback => feedback,
            },
            Input::Command(command) => inlet.command(command).await,
            Input::Foreign => Ok(Feedback::Tell(words::foreign_button(language()))),
        };
        let feedback = feedback.unwrap_or_else(|_| Feedback::Tell(words::not_recorded(language())));
        let (rest, body) = (rest.clone(), render::feedback(&feedback));
        let (interaction_id, token) = (self.id, self.token);
        // The response gets a task of its own, so that it neither delays the next input nor ends
        // with the socket.
        tokio::spawn(async move {
            let route = Route::InteractionResponse {
                interaction_id,
                token: &token,
            };
            if let Err(failure) = rest.post(route, &body).await
                && failure.code != Some(code::ALREADY_ACKNOWLEDGED)
            {
                tracing::warn!(reason = %failure.error, "input on Discord was not acknowledged");
            }
        });
    }
}

fn picked(data: &Value, action: &Action) -> Option<Vec<usize>> {
    if !matches!(action, Action::Menu { .. }) {
        return Some(Vec::new());
    }
    let values = data["values"].as_array()?.iter();
    values.map(|value| value.as_str()?.parse().ok()).collect()
}

/// Finds a modal's text, which comes back nested in a label or an action row.
fn typed_text(component: &Value) -> Option<&str> {
    let children = parse::list(&component["components"]).iter();
    let mut children = children.chain(component.get("component"));
    component["value"]
        .as_str()
        .or_else(|| children.find_map(typed_text))
}

fn command(
    raw: &Value,
    id: InteractionId,
    from: Sender,
    chat: &str,
    stamp: Stamp,
) -> Option<Message> {
    let name = raw["data"]["name"].as_str();
    let name = name.filter(|name| application::is_own_command(name))?;
    Some(Message {
        id: id.to_string(),
        from,
        place: Place::chat(chat),
        direct: is_direct(raw),
        text: name.to_owned(),
        mentions: Vec::new(),
        starts_with_mention: false,
        files: Vec::new(),
        mentions_bot: true,
        unreadable: None,
        quote: None,
        stamp,
        received_at: now(),
    })
}

/// Context 1 is the bot's own direct chat, and 2 is one among other people.
fn is_direct(interaction: &Value) -> bool {
    interaction["guild_id"].is_null() && interaction["context"] != 2
}

fn actor(interaction: &Value) -> Option<Sender> {
    parse::sender(&interaction["member"]["user"]).or_else(|| parse::sender(&interaction["user"]))
}

fn chat_of(interaction: &Value) -> Option<String> {
    let pointers = ["/channel_id", "/channel/id", "/message/channel_id"];
    let channel: ChannelId = pointers
        .iter()
        .find_map(|at| id_in(interaction.pointer(at)?))?;
    Some(channel.to_string())
}
