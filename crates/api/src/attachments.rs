//! The `attachments` of a request.

use askbridge_core::text::{is_blank, one_line};
use askbridge_core::{NewAttachment, limits};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::fields::{Fields, Findings, Located};

const SHAPES: &str = "must be the id of an upload, or {\"name\": …} with `text` or `base64`";

pub fn read_all(fields: &mut Fields<'_>, findings: &mut Findings) -> Vec<NewAttachment> {
    fields.drop_empty(&["attachments"], findings);
    let list = fields.take(&["attachments"], findings);
    let items = list.and_then(|at| at.list(limits::ATTACHMENTS, findings));
    items
        .iter()
        .flatten()
        .filter_map(|at| read(at, findings))
        .collect()
}

/// Checks that a file's name can be shown and saved as it is. The error says how to mend it.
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

fn read(at: &Located<'_>, findings: &mut Findings) -> Option<NewAttachment> {
    let object = match &*at.value {
        Value::String(id) => return Some(NewAttachment::Uploaded(id.trim().to_owned())),
        Value::Object(object) => object,
        _ => return at.refuse(findings, SHAPES),
    };
    let mut fields = Fields::new(object, &at.pointer);
    // The reply to an upload may be given back whole.
    if let Some(id) = fields.text(&["id"], limits::NAME, findings) {
        return Some(NewAttachment::Uploaded(id));
    }
    let name = fields.text(&["name", "filename"], usize::MAX, findings);
    let text = fields.text(&["text", "content"], usize::MAX, findings);
    let encoded = fields.text(&["base64"], usize::MAX, findings);
    fields.warn_of_unread(findings);
    let (name, content) = match (name, text, encoded) {
        (Some(name), Some(text), None) => (name, text.into_bytes()),
        (Some(name), None, Some(encoded)) => {
            let content = STANDARD
                .decode(encoded.replace(char::is_whitespace, ""))
                .ok();
            (
                name,
                content
                    .or_else(|| at.refuse(findings, "has `base64` that is not standard base 64"))?,
            )
        }
        _ => return at.refuse(findings, SHAPES),
    };
    if let Err(mend) = check_file_name(&name) {
        findings.mistake(&format!("{}/name", at.pointer), mend);
    }
    Some(NewAttachment::Inline { name, content })
}
