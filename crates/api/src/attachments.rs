//! The `attachments` of a request.

use askbridge_core::text::{is_blank, one_line};
use askbridge_core::{NewAttachment, limits};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::fields::{At, Fields, Notes};

const SHAPES: &str = "must be the id of an upload, or {\"name\": …} with `text` or `base64`";

pub fn read_all(fields: &mut Fields<'_>, notes: &mut Notes) -> Vec<NewAttachment> {
    fields.drop_empty(&["attachments"], notes);
    let list = fields.take(&["attachments"], notes);
    let items = list.and_then(|at| at.list(limits::ATTACHMENTS, notes));
    items
        .iter()
        .flatten()
        .filter_map(|at| read(at, notes))
        .collect()
}

/// Gives the mend for a name that could not be shown or saved as it is.
pub fn check_file_name(name: &str) -> Result<(), String> {
    let is_plain =
        !is_blank(name) && name == one_line(name).trim() && !name.contains(['/', '\\', '"']);
    if is_plain && name.chars().count() <= limits::FILE_NAME && !name.trim_matches('.').is_empty() {
        Ok(())
    } else {
        Err(format!(
            "must be a file's name of up to {} characters, with no folder, quote or hidden character",
            limits::FILE_NAME
        ))
    }
}

fn read(at: &At<'_>, notes: &mut Notes) -> Option<NewAttachment> {
    let object = match &*at.value {
        Value::String(id) => return Some(NewAttachment::Uploaded(id.trim().to_owned())),
        Value::Object(object) => object,
        _ => return at.refuse(notes, SHAPES),
    };
    let mut fields = Fields::new(object, &at.pointer);
    // The reply to an upload may be given back whole.
    if let Some(id) = fields.text(&["id"], limits::NAME, notes) {
        return Some(NewAttachment::Uploaded(id));
    }
    let name = fields.text(&["name", "filename"], usize::MAX, notes);
    let text = fields.text(&["text", "content"], usize::MAX, notes);
    let encoded = fields.text(&["base64"], usize::MAX, notes);
    fields.warn_of_unread(notes);
    let (name, content) = match (name, text, encoded) {
        (Some(name), Some(text), None) => (name, text.into_bytes()),
        (Some(name), None, Some(encoded)) => {
            let content = STANDARD
                .decode(encoded.replace(char::is_whitespace, ""))
                .ok();
            (
                name,
                content
                    .or_else(|| at.refuse(notes, "has `base64` that is not standard base 64"))?,
            )
        }
        _ => return at.refuse(notes, SHAPES),
    };
    if let Err(mend) = check_file_name(&name) {
        notes.mistake(&format!("{}/name", at.pointer), mend);
    }
    Some(NewAttachment::Inline { name, content })
}
