//! Outgoing messages and acknowledgements as Bot API requests.

use std::borrow::Cow;

use askbridge_channel::fit::{self, utf16_len};
use askbridge_channel::{ChannelError, ErrorKind, Feedback, Outgoing, payload};
use askbridge_core::{Button, Controls, Place};
use serde_json::{Value, json};
use teloxide::payloads::{AnswerCallbackQuery, DeleteMessage, EditMessageText, SendMessage};
use teloxide::types::{
    CallbackQueryId, ChatId, ForceReply, InlineKeyboardButton, LinkPreviewOptions, MessageId,
    Recipient, ReplyParameters, ThreadId,
};
use unicode_width::UnicodeWidthStr;

use crate::client::Request;
use crate::markup::mark;
use crate::{PAYLOAD_PREFIX, is_direct};

/// The longest label of a button. Telegram sets no limit, but a phone shows only about this much.
const LABEL_LENGTH: usize = 40;
const MAX_BUTTONS_IN_ROW: usize = 3;
/// The room beside a label. An option always has room for a tick, so that ticking moves no button.
const OPTION_MARGIN: usize = 3;
const ACTION_MARGIN: usize = 1;
const ALERT_LENGTH: usize = 200;
/// A forum's General topic, which Telegram addresses by naming no topic.
pub const GENERAL_TOPIC: &str = "1";

const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

pub fn post(to: &Place, message: &Outgoing) -> Result<Request, ChannelError> {
    let marked = mark(&message.without_pings().text, message.plain);
    let mut send = SendMessage::new(recipient(to)?, marked.text);
    send.message_thread_id = to.thread.as_deref().map(topic).transpose()?;
    send.link_preview_options = Some(NO_PREVIEW);
    send.reply_parameters = quote(message);
    send.disable_notification = message.silent.then_some(true);
    if message.prompt {
        let force_reply = ForceReply {
            selective: !is_direct(to),
            ..ForceReply::new()
        };
        send.reply_markup = Some(force_reply.into());
    }
    let mut request = with_entities(Request::new(&send), marked.entities);
    if let Some(controls) = &message.controls {
        request.body["reply_markup"] = json!({"inline_keyboard": keyboard(controls)});
    }
    Ok(request)
}

pub fn edit(at: &Place, id: &str, message: &Outgoing) -> Result<Request, ChannelError> {
    let id = own_message(id)?;
    let marked = mark(&message.without_pings().text, message.plain);
    let mut edit = EditMessageText::new(recipient(at)?, id, marked.text);
    edit.link_preview_options = Some(NO_PREVIEW);
    let mut request = with_entities(Request::new(&edit), marked.entities);
    let rows = message.controls.as_ref().map(keyboard).unwrap_or_default();
    request.body["reply_markup"] = json!({"inline_keyboard": rows});
    Ok(request)
}

pub fn delete(at: &Place, id: &str) -> Result<Request, ChannelError> {
    let delete = DeleteMessage::new(recipient(at)?, own_message(id)?);
    Ok(Request::new(&delete))
}

/// Builds the acknowledgement of a press. What must be read is shown as an alert, since a toast is
/// gone before a sentence can be read.
pub fn acknowledgement(press: String, feedback: &Feedback) -> Request {
    let (text, show_alert) = match feedback {
        Feedback::Tell(text) | Feedback::Confirm(text) => (Some(text), Some(true)),
        Feedback::Toast(text) => (Some(text), None),
        Feedback::Quiet | Feedback::Open(_) => (None, None),
    };
    let mut answer = AnswerCallbackQuery::new(CallbackQueryId(press));
    answer.text = text.map(|text| fit::shorten(text, ALERT_LENGTH, utf16_len));
    answer.show_alert = show_alert;
    Request::new(&answer)
}

/// Decides where a message goes. A private one goes to its user's direct chat, because a group
/// cannot show a message to a single member.
pub fn address<'a>(to: &Place, message: &'a Outgoing) -> (Place, Cow<'a, Outgoing>) {
    match &message.private_to {
        Some(user) if *user != to.chat => (Place::chat(user), Cow::Owned(without_quote(message))),
        _ => {
            let place = Place {
                chat: to.chat.clone(),
                thread: to.thread.clone().filter(|topic| topic != GENERAL_TOPIC),
            };
            (place, Cow::Borrowed(message))
        }
    }
}

/// Removes the quote from a message that is redirected to another chat, where the quoted id would
/// name a different message.
pub fn without_quote(message: &Outgoing) -> Outgoing {
    Outgoing {
        reply_to: None,
        ..message.clone()
    }
}

pub fn quote(message: &Outgoing) -> Option<ReplyParameters> {
    let id = message_id(message.reply_to.as_deref()?)?;
    Some(ReplyParameters::new(id).allow_sending_without_reply())
}

fn with_entities(mut request: Request, entities: Vec<Value>) -> Request {
    if !entities.is_empty() {
        request.body["entities"] = entities.into();
    }
    request
}

fn keyboard(controls: &Controls) -> Vec<Vec<Value>> {
    [
        (&controls.options, OPTION_MARGIN),
        (&controls.actions, ACTION_MARGIN),
    ]
    .into_iter()
    .flat_map(|(buttons, margin)| buttons.chunks(per_row(buttons, margin)))
    .map(|row| row.iter().map(button).collect())
    .collect()
}

/// How many buttons go in one row. Telegram makes all of a row's buttons equally wide.
fn per_row(buttons: &[Button], margin: usize) -> usize {
    let widest = buttons.iter().map(|button| button.label.width()).max();
    (LABEL_LENGTH / (widest.unwrap_or(0) + margin)).clamp(1, MAX_BUTTONS_IN_ROW)
}

fn button(button: &Button) -> Value {
    let label = fit::button_label(button, LABEL_LENGTH, utf16_len);
    let data = payload::encode(PAYLOAD_PREFIX, &button.payload);
    let mut rendered = json!(InlineKeyboardButton::callback(label, data));
    if button.primary {
        rendered["style"] = "primary".into();
    }
    rendered
}

pub fn recipient(place: &Place) -> Result<Recipient, ChannelError> {
    match place.chat.parse() {
        Ok(id) => Ok(Recipient::Id(ChatId(id))),
        Err(_) if place.chat.starts_with('@') => Ok(Recipient::ChannelUsername(place.chat.clone())),
        Err(_) => Err(ChannelError::new(
            ErrorKind::ChatGone,
            "chat not found: a Telegram chat is a number such as -1001234, or a public @name",
        )),
    }
}

pub fn topic(thread: &str) -> Result<ThreadId, ChannelError> {
    let reason = "message thread not found: a Telegram thread is the number of a forum topic";
    let topic = message_id(thread).map(ThreadId);
    topic.ok_or_else(|| ChannelError::new(ErrorKind::ChatGone, reason))
}

fn own_message(id: &str) -> Result<MessageId, ChannelError> {
    let gone = || ChannelError::new(ErrorKind::MessageGone, "that is no Telegram message id");
    message_id(id).ok_or_else(gone)
}

fn message_id(id: &str) -> Option<MessageId> {
    id.parse().ok().map(MessageId)
}
