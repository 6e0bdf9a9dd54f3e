//! Files as Bot API requests.

use askbridge_channel::{ChannelError, Outgoing, upload_name};
use askbridge_core::{Attachment, Place};
use serde_json::json;
use teloxide::payloads::{SendDocument, SendPhoto};
use teloxide::types::InputFile;

use crate::client::{File, Request};
use crate::markup::mark;
use crate::render::{quote, recipient, topic};

const PHOTO_BYTES: usize = 10_000_000;
/// Telegram shrinks a photo with a longer side, which makes a screenshot's text unreadable.
const PHOTO_SIDE: usize = 2_560;
/// Telegram refuses a photo whose one side is more than this many times the other.
const PHOTO_RATIO: usize = 20;

/// Whether Telegram would take the file as a photo, and show it at its full size.
pub fn suits_a_photo(file: &Attachment, content: &[u8]) -> bool {
    is_still(file)
        && content.len() <= PHOTO_BYTES
        && imagesize::blob_size(content).is_ok_and(|size| {
            let (short, long) = (size.width.min(size.height), size.width.max(size.height));
            (1..=PHOTO_SIDE).contains(&long) && long <= short * PHOTO_RATIO
        })
}

pub fn photo(
    to: &Place,
    message: &Outgoing,
    file: &Attachment,
    content: &[u8],
) -> Result<Request, ChannelError> {
    let send = SendPhoto::new(recipient(to)?, InputFile::memory(Vec::new()));
    let file = as_field("photo", file, content);
    with_file(Request::new(&send), to, message, file)
}

pub fn document(
    to: &Place,
    message: &Outgoing,
    file: &Attachment,
    content: &[u8],
) -> Result<Request, ChannelError> {
    let mut send = SendDocument::new(recipient(to)?, InputFile::memory(Vec::new()));
    // By default, Telegram turns a GIF into a video, and a WebP into a sticker with no caption.
    send.disable_content_type_detection = Some(!is_still(file));
    let file = as_field("document", file, content);
    with_file(Request::new(&send), to, message, file)
}

/// Adds the parameters that photos and documents share.
fn with_file(
    mut request: Request,
    to: &Place,
    message: &Outgoing,
    file: File,
) -> Result<Request, ChannelError> {
    let marked = mark(&message.without_pings().text, message.plain);
    let entities = Some(marked.entities).filter(|entities| !entities.is_empty());
    let topic = to.thread.as_deref().map(topic).transpose()?;
    for (key, value) in [
        ("message_thread_id", json!(topic)),
        ("caption", json!(marked.text)),
        ("caption_entities", json!(entities)),
        ("reply_parameters", json!(quote(message))),
        (
            "disable_notification",
            json!(message.silent.then_some(true)),
        ),
    ] {
        if !value.is_null() {
            request.body[key] = value;
        }
    }
    request.file = Some(file);
    Ok(request)
}

fn as_field(field: &'static str, file: &Attachment, content: &[u8]) -> File {
    File {
        field,
        name: upload_name(file),
        media_type: file.media_type.clone(),
        content: content.to_vec(),
    }
}

fn is_still(file: &Attachment) -> bool {
    matches!(file.media_type.as_str(), "image/png" | "image/jpeg")
}
