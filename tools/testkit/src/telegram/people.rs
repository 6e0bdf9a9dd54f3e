//! What people do, as the updates that the bot gets.

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::chats::{Chats, is_the_bots, now, number};
use super::{BOT_USERNAME, State, client, files};
use crate::{Chat, Control, Say, SayKind, Shown, User, World};

/// A press that the bot may answer.
pub struct Query {
    pub user: String,
    pub chat: Chat,
    pub is_answered: bool,
    pub waiter: Option<oneshot::Sender<()>>,
}

/// Returns a receiver that hears when the bot answers.
pub fn press(
    world: &World,
    state: &mut State,
    user: &User,
    card: &Shown,
    control: &Control,
) -> oneshot::Receiver<()> {
    let (waiter, answered) = oneshot::channel();
    let id = (4_000_000_000_000_000_000 + state.queries.len() as u64).to_string();
    let query = Query {
        user: user.id.clone(),
        chat: card.chat.clone(),
        is_answered: false,
        waiter: Some(waiter),
    };
    state.queries.insert(id.clone(), query);

    let message = match state.chats.message(world, &card.chat.id, number(&card.id)) {
        Some(message) => Chats::with_reply(message.clone(), None),
        None => {
            let chat = state.chats.describe(number(&card.chat.id));
            json!({"message_id": number(&card.id), "chat": chat, "date": 0})
        }
    };
    let update = json!({"callback_query": {
        "id": id, "from": person(user), "message": message,
        "chat_instance": card.chat.id, "data": control.payload,
    }});
    deliver(world, state, update);
    answered
}

/// Returns the id of the first message, if the client sends several.
pub fn say(world: &World, state: &mut State, say: &Say, fields: &Value) -> String {
    if say.files.len() > 1 {
        return send_album(world, state, say, fields);
    }
    let send_piece = |text: &str| {
        let piece = Say {
            text: text.to_owned(),
            ..say.clone()
        };
        send(world, state, &piece, fields)
    };
    let pieces = client::split(&say.text).into_iter();
    pieces.map(send_piece).collect::<Vec<_>>().remove(0)
}

/// A client puts the caption on an album's first photo, or under its last document.
fn send_album(world: &World, state: &mut State, say: &Say, fields: &Value) -> String {
    let mut fields = fields.clone();
    fields["media_group_id"] = state.files.len().to_string().into();
    let is_photo = [".png", ".jpg"]
        .iter()
        .any(|end| say.files[0].name.ends_with(end));
    let captioned = if is_photo { 0 } else { say.files.len() - 1 };
    let parts = say.files.iter().enumerate().map(|(index, file)| {
        let part = Say {
            text: if index == captioned { &say.text } else { "" }.to_owned(),
            files: vec![file.clone()],
            ..say.clone()
        };
        send(world, state, &part, &fields)
    });
    parts.collect::<Vec<_>>().remove(0)
}

pub fn edit(world: &World, state: &mut State, chat: &Chat, id: &str, text: &str) {
    let message = state.chats.message(world, &chat.id, number(id));
    let mut message = message.expect("a message to edit").clone();
    client::write(&mut message, text);
    message["edit_date"] = now().seconds().into();
    let quoted = state.quotes.get(id).copied();
    let quoted = quoted.and_then(|id| state.chats.message(world, &chat.id, id));
    let update = json!({"edited_message": Chats::with_reply(message.clone(), quoted.cloned())});
    state.chats.store(&message);
    deliver(world, state, update);
}

/// The prompt that the sender's reply box is open on.
fn armed_prompt(world: &World, state: &State, say: &Say) -> Option<String> {
    let prompt = world.find(|shown| {
        let is_theirs = shown.chat.direct || shown.notified.contains(&say.user.id);
        shown.prompt && shown.chat == say.chat && is_theirs
    });
    let id = prompt.map(|prompt| prompt.id);
    id.filter(|id| !state.closed_prompts.contains(id))
}

fn send(world: &World, state: &mut State, say: &Say, fields: &Value) -> String {
    let armed = armed_prompt(world, state, say);
    let quoted = say
        .quote
        .as_ref()
        .or(say.in_thread_of.as_ref())
        .or(armed.as_ref())
        .and_then(|id| state.chats.message(world, &say.chat.id, number(id)))
        .cloned();
    let mut chat = say.chat.clone();
    // A reply lands in the topic of the message that it quotes.
    if let Some(quoted) = &quoted {
        chat.thread = quoted.get("message_thread_id").map(Value::to_string);
    }
    let mut message = state.chats.compose(person(&say.user), &chat, say.at);
    fill(&mut message, say);
    if let Some(file) = say.files.first() {
        files::attach(state, &mut message, &chat, file);
    }
    let all = message.as_object_mut().expect("a composed message");
    all.extend(fields.as_object().cloned().unwrap_or_default());
    all.retain(|_, value| !value.is_null());
    state.chats.store(&message);
    let id = message["message_id"].to_string();
    let quoted_id = quoted.as_ref().and_then(|q| q["message_id"].as_i64());
    state
        .quotes
        .extend(quoted_id.map(|quoted| (id.clone(), quoted)));

    let is_for_the_bot = quoted.as_ref().is_some_and(is_the_bots) || is_command(&say.text);
    if chat.direct || !state.privacy_mode || is_for_the_bot {
        let kind = match say.kind {
            SayKind::Edit => "edited_message",
            _ => "message",
        };
        let update = json!({kind: Chats::with_reply(message, quoted)});
        deliver(world, state, update);
    }
    id
}

/// The repeat has a new update id, since the bot may have confirmed the old one.
pub fn repeat_last(world: &World, state: &mut State) {
    let update = state.last.clone().expect("something to repeat");
    let press = update["callback_query"]["id"].as_str();
    if let Some(query) = press.and_then(|id| state.queries.get_mut(id)) {
        query.is_answered = false;
    }
    deliver(world, state, update);
}

fn deliver(world: &World, state: &mut State, update: Value) {
    if state.queue.allows(&update) {
        world.emit(&state.queue.push(update.clone()));
    }
    state.last = Some(update);
}

fn fill(message: &mut Value, say: &Say) {
    if say.kind != SayKind::Media {
        client::write(message, &say.text);
    }
    match say.kind {
        SayKind::Text => {}
        SayKind::Media => {
            message["sticker"] = json!({
                "file_id": "sticker", "file_unique_id": "s", "type": "regular", "width": 512,
                "height": 512, "is_animated": false, "is_video": false,
            });
        }
        SayKind::Edit => message["edit_date"] = message["date"].clone(),
        SayKind::Forward => {
            message["forward_origin"] = json!({"type": "hidden_user", "sender_user_name": "Someone", "date": 1_700_000_000});
        }
        SayKind::FromBot => {
            message["from"] = json!({"id": 6_000_000_000_i64, "is_bot": true, "first_name": "CI"});
        }
        SayKind::Anonymous => {
            message["from"] = json!({"id": 1_087_968_824, "is_bot": true, "first_name": "Group"});
            message["sender_chat"] = message["chat"].clone();
        }
    }
}

/// Whether it is a command that names no other bot.
fn is_command(text: &str) -> bool {
    let word = text.split_whitespace().next().unwrap_or_default();
    let addressee = word.split_once('@').map_or(BOT_USERNAME, |(_, bot)| bot);
    word.starts_with('/') && addressee == BOT_USERNAME
}

fn person(user: &User) -> Value {
    json!({"id": number(&user.id), "is_bot": false, "first_name": user.name})
}
