//! The content of the events that the bot sends.

use askbridge_channel::{ErrorKind, Outgoing, upload_name};
use askbridge_core::Attachment;
use ruma_common::{EventId, OwnedEventId, OwnedMxcUri};
use ruma_events::Mentions;
use ruma_events::relation::{Replacement, Reply, Thread};
use ruma_events::room::ImageInfo;
use ruma_events::room::message::{
    FileInfo, FileMessageEventContent, FormattedBody, ImageMessageEventContent, MessageType,
    NoticeMessageEventContent, Relation, RoomMessageEventContent,
    RoomMessageEventContentWithoutRelation, TextMessageEventContent,
};
use serde::Serialize;

use crate::classify::Failure;
use crate::markup;

/// Where a post holds its own transaction id, by which it is found after the homeserver has
/// forgotten that id.
pub const TRANSACTION_FIELD: &str = "askbridge.transaction";

#[derive(Serialize)]
pub struct Post {
    #[serde(flatten)]
    content: RoomMessageEventContent,
    #[serde(rename = "askbridge.transaction")]
    pub transaction: String,
}

/// A card can move to another question while its post is in doubt, and the next post then has the
/// same key. The first line tells the two apart.
pub fn transaction(message: &Outgoing) -> String {
    let text = message.text.unstyled();
    let first_line = text.lines().next().unwrap_or_default();
    format!(
        "{}.{:x}",
        message.key,
        crc32fast::hash(first_line.as_bytes())
    )
}

/// The key that a transaction id was made from.
pub fn key_of(transaction: &str) -> Option<&str> {
    Some(transaction.split_once('.')?.0)
}

pub fn post(kind: MessageType, thread: Option<&str>, message: &Outgoing) -> Result<Post, Failure> {
    let thread = thread.map(event_id).transpose()?;
    let quoted = message.reply_to.as_deref().map(event_id).transpose()?;
    let mut content = RoomMessageEventContent::new(kind);
    content.mentions = Some(mentions(message));
    content.relates_to = match (thread, quoted) {
        (Some(root), Some(quoted)) => Some(Relation::Thread(Thread::reply(root, quoted))),
        (Some(root), None) => Some(Relation::Thread(Thread::plain(root.clone(), root))),
        (None, quoted) => quoted.map(|id| Relation::Reply(Reply::with_event_id(id))),
    };
    Ok(Post {
        content,
        transaction: transaction(message),
    })
}

pub fn edit(id: &str, message: &Outgoing) -> Result<RoomMessageEventContent, Failure> {
    let mut new = RoomMessageEventContentWithoutRelation::new(text(message));
    new.mentions = Some(mentions(message));
    let fallback = format!("* {}", message.text.with_backticks());
    let mut content = RoomMessageEventContent::notice_plain(fallback);
    content.mentions = Some(Mentions::new());
    content.relates_to = Some(Relation::Replacement(Replacement::new(event_id(id)?, new)));
    Ok(content)
}

/// The default push rules make no sound for a notice, even if it mentions someone.
pub fn text(message: &Outgoing) -> MessageType {
    let body = if message.plain {
        message.text.unstyled()
    } else {
        message.text.with_backticks()
    };
    let html = markup::html(&message.without_pings().text);
    let formatted = (!message.plain).then(|| FormattedBody::html(html));
    if message.silent {
        let mut notice = NoticeMessageEventContent::plain(body);
        notice.formatted = formatted;
        MessageType::Notice(notice)
    } else {
        let mut text = TextMessageEventContent::plain(body);
        text.formatted = formatted;
        MessageType::Text(text)
    }
}

pub fn file(caption: &Outgoing, file: &Attachment, content: &[u8], at: OwnedMxcUri) -> MessageType {
    let (body, name) = (caption.text.unstyled(), Some(upload_name(file)));
    let (media_type, size) = (Some(file.media_type.clone()), content.len().try_into().ok());
    if !file.media_type.starts_with("image/") {
        let mut info = FileInfo::new();
        (info.mimetype, info.size) = (media_type, size);
        let mut file = FileMessageEventContent::plain(body, at).info(Box::new(info));
        file.filename = name;
        return MessageType::File(file);
    }
    let mut info = ImageInfo::new();
    (info.mimetype, info.size) = (media_type, size);
    if let Ok(pixels) = imagesize::blob_size(content) {
        (info.width, info.height) = (pixels.width.try_into().ok(), pixels.height.try_into().ok());
    }
    let mut image = ImageMessageEventContent::plain(body, at).info(Box::new(info));
    image.filename = name;
    MessageType::Image(image)
}

/// Every message has this list, since without one a name or `@room` in its text would notify.
fn mentions(message: &Outgoing) -> Mentions {
    let text = message.without_pings().text;
    Mentions::with_user_ids(text.spans.iter().filter_map(markup::mentioned))
}

pub fn event_id(id: &str) -> Result<OwnedEventId, Failure> {
    EventId::parse(id).map_err(|_| Failure::new(ErrorKind::Refused, "that is no event's id"))
}
