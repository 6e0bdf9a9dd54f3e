//! A reply that a relay's gateway hands to the bridge.

use askbridge_core::{Stamp, Timestamp, limits};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::Mistake;
use crate::fields::{Fields, Findings, Located};

/// The longest text that is accepted. It is well above an answer's limit, so that a long reply gets
/// a hint and is not silently dropped.
const LONGEST_TEXT: usize = 64 * 1024;
/// The longest name that common file systems allow. The engine shortens it further.
const LONGEST_FILE_NAME: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelayReply {
    pub id: String,
    pub chat: String,
    pub from: String,
    pub text: String,
    pub sent_at: Stamp,
    pub direct: bool,
    /// The `message_id` of the message that it quotes.
    pub reply_to: Option<String>,
    pub attachments: Vec<RelayFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelayFile {
    pub name: String,
    /// The size of its content, in bytes.
    pub size: usize,
    /// Its content in standard base 64, with no white space.
    pub base64: String,
}

pub fn read_relay_reply(body: &Value) -> Result<RelayReply, Vec<Mistake>> {
    let object = body.as_object().ok_or_else(|| {
        let detail = "the body must be an object: {id, chat, from, text, sent_at, direct}";
        vec![Mistake::new("", detail)]
    })?;
    let findings = &mut Findings::default();
    let mut fields = Fields::new(object, "");
    for name in ["id", "chat", "from", "text", "sent_at", "direct"] {
        let has_no_caption = name == "text" && fields.has(&["attachments"]);
        if !fields.has(&[name]) && !has_no_caption {
            findings.mistake(&format!("/{name}"), "is missing; add it");
        }
    }
    let mut name = |field: &str| {
        let read =
            |at: &Located<'_>, findings: &mut Findings| match at.text(limits::NAME, findings)? {
                text if text.is_empty() => at.refuse(findings, "is empty; give the gateway's id"),
                text => Some(text),
            };
        fields.read(&[field], findings, read).unwrap_or_default()
    };
    let reply = RelayReply {
        id: name("id"),
        chat: name("chat"),
        from: name("from"),
        text: fields
            .text(&["text"], LONGEST_TEXT, findings)
            .unwrap_or_default(),
        sent_at: fields
            .read(&["sent_at"], findings, stamp)
            .unwrap_or(Stamp::exact(Timestamp::EPOCH)),
        direct: fields.flag(&["direct"], findings).unwrap_or(false),
        reply_to: fields.text(&["reply_to"], limits::NAME, findings),
        attachments: files(&mut fields, findings),
    };
    std::mem::take(findings).into_result(reply)
}

fn files(fields: &mut Fields<'_>, findings: &mut Findings) -> Vec<RelayFile> {
    let list = fields.take(&["attachments"], findings);
    let items = list.and_then(|at| at.list(limits::ATTACHMENTS, findings));
    let items = items.iter().flatten();
    items.filter_map(|at| file(at, findings)).collect()
}

fn file(at: &Located<'_>, findings: &mut Findings) -> Option<RelayFile> {
    let Some(object) = at.value.as_object() else {
        return at.refuse(findings, "must be an object: {name, base64}");
    };
    let mut fields = Fields::new(object, &at.pointer);
    for name in ["name", "base64"] {
        if !fields.has(&[name]) {
            findings.mistake(&format!("{}/{name}", at.pointer), "is missing; add it");
        }
    }
    let name = fields.read(&["name"], findings, |at, findings| {
        at.text(LONGEST_FILE_NAME, findings)
    });
    let (size, base64) = fields.read(&["base64"], findings, content)?;
    Some(RelayFile {
        name: name?,
        size,
        base64,
    })
}

/// Checks a file's content, and returns its size and its base 64.
fn content(at: &Located<'_>, findings: &mut Findings) -> Option<(usize, String)> {
    let Some(text) = at.value.as_str() else {
        return at.refuse(findings, "must be a string");
    };
    let text: String = text.split_ascii_whitespace().collect();
    match STANDARD.decode(&text).map(|content| content.len()) {
        Err(_) => at.refuse(findings, "must be standard base 64, with its padding"),
        Ok(0) => at.refuse(findings, "is empty; give the file's content"),
        Ok(size) if size > limits::ATTACHMENT_BYTES => {
            let most = limits::ATTACHMENT_BYTES >> 20;
            at.refuse(
                findings,
                &format!("holds over {most} MiB; send a smaller file"),
            )
        }
        Ok(size) => Some((size, text)),
    }
}

fn stamp(at: &Located<'_>, findings: &mut Findings) -> Option<Stamp> {
    /// A number from this one up is read as milliseconds, because as seconds it would be the year
    /// 5138.
    const MILLIS_FROM: f64 = 1e11;
    let parsed = match (&*at.value, at.value.as_f64()) {
        (Value::String(text), _) => Timestamp::parse_rfc3339(text),
        (_, Some(millis)) if millis >= MILLIS_FROM => Some(Timestamp::from_millis(millis as i64)),
        (_, seconds) => seconds.map(|seconds| Timestamp::from_millis((seconds * 1000.0) as i64)),
    };
    // A time at either end of the range was clamped. It is refused here, or the reply would be
    // dropped as too early or too late.
    let Some(parsed) = parsed.filter(|at| ![Timestamp::EPOCH, Timestamp::MAX].contains(at)) else {
        return at.refuse(
            findings,
            "must be RFC 3339 with a zone, such as 2026-01-31T09:30:00Z",
        );
    };
    Some(Stamp {
        at: parsed,
        coarse: parsed.millis() % 1000 == 0,
        order: None,
    })
}
