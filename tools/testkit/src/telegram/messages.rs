//! The methods that show people something.

use serde_json::{Value, json};

use super::api::known_chat;
use super::chats::{Chats, is_the_bots, now};
use super::content::{Content, require};
use super::{Platform, Refusal, bot_user, photo};
use crate::{Chat, Shown, ShownFile};

/// `sendMessage`, or with a file `sendDocument` or `sendPhoto`.
pub fn send(platform: &Platform, body: &Value, file: Option<ShownFile>) -> Result<Value, Refusal> {
    let content = match &file {
        Some(file) => Content::of_document(body, file)?,
        None => Content::read(body)?,
    };
    let markup = &body["reply_markup"];
    let forces_reply = markup["force_reply"] == true;
    let has_keyboard = markup.get("inline_keyboard").is_some();
    let is_one_kind = markup.is_null() || forces_reply != has_keyboard;
    require(is_one_kind, "can't parse reply keyboard markup JSON object")?;

    let chats = &mut platform.state().chats;
    let chat = chats.writable(known_chat(body)?, body["message_thread_id"].as_i64())?;
    let media = match &file {
        Some(file) if body["photo"].is_string() => {
            chats.check_right(known_chat(body)?, "can_send_photos", "photos")?;
            Some(("photo", photo::sizes(file)?))
        }
        Some(file) => {
            chats.check_right(known_chat(body)?, "can_send_documents", "documents")?;
            Some(("document", document(file)))
        }
        None => None,
    };
    let reply = &body["reply_parameters"];
    let quoted = reply["message_id"]
        .as_i64()
        .and_then(|id| chats.message(&platform.world, &chat.id, id))
        .cloned();
    if !reply.is_null() && quoted.is_none() && reply["allow_sending_without_reply"] != true {
        return Err(Refusal::new(400, "message to be replied not found"));
    }

    let mut message = with_content(chats.compose(bot_user(), &chat, None), &content, markup);
    if let Some((kind, media)) = media {
        make_caption(&mut message);
        message[kind] = media;
    }
    chats.store(&message);
    let has_target = chat.direct || markup["selective"] != true || !content.notified.is_empty();
    let private_to = chat.direct.then(|| chat.id.clone());
    let blank = blank(message["message_id"].to_string(), chat, private_to);
    platform.world.show(Shown {
        silent: body["disable_notification"] == true,
        file,
        prompt: forces_reply && has_target,
        reply_to: quoted.as_ref().map(|q| q["message_id"].to_string()),
        ..showing(blank, content, &message)
    });
    Ok(Chats::with_reply(message, quoted))
}

pub fn edit_message_text(platform: &Platform, body: &Value) -> Result<Value, Refusal> {
    let content = Content::read(body)?;
    let markup = &body["reply_markup"];
    let is_inline = markup.is_null() || markup.get("inline_keyboard").is_some();
    require(is_inline, "inline keyboard expected")?;
    let id = body["message_id"].as_i64();
    let id = id.ok_or_else(|| Refusal::violation("message identifier is not specified"))?;

    let chats = &mut platform.state().chats;
    let chat = chats.writable(known_chat(body)?, None)?;
    let old = chats.message(&platform.world, &chat.id, id);
    let old = old.ok_or_else(|| Refusal::new(400, "message to edit not found"))?;
    let shown = platform.world.message(&id.to_string());
    let shown = shown.filter(|shown| is_the_bots(old) && !shown.prompt);
    let shown = shown.ok_or_else(|| Refusal::new(400, "message can't be edited"))?;

    require(
        shown.file.is_none(),
        "there is no text in the message to edit",
    )?;

    let mut message = with_content(old.clone(), &content, markup);
    if message == *old {
        let description = "message is not modified: specified new message content and reply markup \
                           are exactly the same as a current content and reply markup of the message";
        return Err(Refusal::new(400, description));
    }
    message["edit_date"] = now().seconds().into();
    chats.store(&message);
    platform.world.show(showing(shown, content, &message));
    Ok(Chats::with_reply(message, None))
}

pub fn delete_message(platform: &Platform, body: &Value) -> Result<Value, Refusal> {
    let id = body["message_id"].as_i64();
    let id = id.ok_or_else(|| Refusal::violation("message identifier is not specified"))?;
    let (chats, chat) = (&platform.state().chats, known_chat(body)?);
    chats.reachable(chat)?;
    let message = chats.message(&platform.world, &chat.to_string(), id);
    let message = message.ok_or_else(|| Refusal::new(400, "message to delete not found"))?;
    require(is_the_bots(message), "message can't be deleted")?;
    platform.world.delete(&id.to_string());
    Ok(true.into())
}

pub fn answer_callback_query(platform: &Platform, body: &Value) -> Result<Value, Refusal> {
    let invalid = "query is too old and response timeout expired or query ID is invalid";
    let id = body["callback_query_id"].as_str().unwrap_or_default();
    let text = body["text"].as_str().unwrap_or_default();
    require(!id.is_empty(), invalid)?;
    require(text.chars().count() <= 200, "MESSAGE_TOO_LONG")?;

    // A bot that restarts gets unconfirmed presses again, so a second answer is no violation.
    let mut state = platform.state();
    let query = state.queries.get_mut(id).filter(|query| !query.is_answered);
    let query = query.ok_or_else(|| Refusal::new(400, invalid))?;
    query.is_answered = true;
    if !text.is_empty() {
        let id = format!("toast-{:016x}", rand::random::<u64>());
        platform.world.show(Shown {
            text: text.to_owned(),
            raw: body.clone(),
            ..blank(id, query.chat.clone(), Some(query.user.clone()))
        });
    }
    if let Some(waiter) = query.waiter.take() {
        // The presser may have stopped waiting.
        let _ = waiter.send(());
    }
    Ok(true.into())
}

fn with_content(mut message: Value, content: &Content, markup: &Value) -> Value {
    let fields = message.as_object_mut().expect("a composed message");
    fields.insert("text".to_owned(), content.text.as_str().into());
    fields.remove("entities");
    fields.remove("reply_markup");
    if !content.entities.is_empty() {
        message["entities"] = content.entities.clone().into();
    }
    if !content.controls.is_empty() {
        message["reply_markup"] = markup.clone();
    }
    message
}

fn make_caption(message: &mut Value) {
    let fields = message.as_object_mut().expect("a composed message");
    for (from, to) in [("text", "caption"), ("entities", "caption_entities")] {
        let moved = fields.remove(from).map(|value| (to.to_owned(), value));
        fields.extend(moved);
    }
}

fn document(file: &ShownFile) -> Value {
    json!({
        "file_id": "document", "file_unique_id": "d",
        "file_name": file.name, "file_size": file.content.len(),
    })
}

fn showing(shown: Shown, content: Content, message: &Value) -> Shown {
    Shown {
        text: content.seen,
        controls: content.controls,
        notified: content.notified,
        links: content.links,
        previews: content.previews,
        raw: message.clone(),
        ..shown
    }
}

fn blank(id: String, chat: Chat, private_to: Option<String>) -> Shown {
    Shown {
        id,
        chat,
        private_to,
        ..Shown::default()
    }
}
