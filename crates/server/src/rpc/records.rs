//! Converting asks to and from OpenClaw's shapes. Its clients refuse unknown fields, so none is
//! added.

use askbridge_api::{AskView, Mistake};
use askbridge_core::{Ask, Question, Request, Status, Timestamp, limits};
use serde_json::{Map, Value, json};

/// The key in an ask's `metadata` that holds what the client said about its own run.
const METADATA: &str = "openclaw";
const RUN_FIELDS: [&str; 3] = ["agentId", "sessionKey", "runId"];

/// Reads a request from the `params` of `question.request`.
pub fn request(params: &Value) -> Result<Request, Vec<Mistake>> {
    let mut body = params.as_object().cloned().unwrap_or_default();
    body.remove("id");
    let mut run = Map::new();
    for name in RUN_FIELDS {
        match body.remove(name) {
            None | Some(Value::Null) => {}
            Some(given @ Value::String(_)) => drop(run.insert(name.to_owned(), given)),
            Some(_) => return Err(vec![Mistake::new(format!("/{name}"), "must be a string")]),
        }
    }
    let session = run.get("sessionKey").and_then(Value::as_str);
    if let Some(session) = session.filter(|key| key.chars().count() <= limits::NAME) {
        body.entry("context").or_insert(session.into());
    }
    if !run.is_empty()
        && let Value::Object(metadata) = body.entry("metadata").or_insert(json!({}))
    {
        metadata.insert(METADATA.to_owned(), run.into());
    }
    let Some(Value::Array(questions)) = body.get_mut("questions") else {
        return Err(vec![Mistake::new("/questions", "must be a list")]);
    };
    for question in questions.iter_mut().filter_map(Value::as_object_mut) {
        let options = question.get("options").and_then(Value::as_array);
        if options.is_some_and(|options| !options.is_empty()) {
            let is_other = question.entry("isOther").or_insert(Value::Null);
            if is_other.is_null() {
                *is_other = false.into();
            }
        }
    }
    askbridge_api::read_request(&body.into())
}

pub fn record(ask: &Ask, id: &str) -> Value {
    let mut record = outcome(ask);
    record["id"] = id.into();
    record["questions"] = ask.questions().iter().map(question).collect();
    record["createdAtMs"] = ask.created_at.millis().into();
    record["expiresAtMs"] = expires_at_ms(ask).into();
    let run = ask.request.metadata.get(METADATA).unwrap_or(&Value::Null);
    for name in RUN_FIELDS.into_iter().filter(|name| run[name].is_string()) {
        record[name] = run[name].clone();
    }
    let answerer = ask.answered_by().first().map(|response| &response.actor);
    let dismisser = ask.outcome.as_ref().and_then(|o| o.dismissed_by.as_ref());
    if let Some(actor) = answerer.or(dismisser) {
        // The name that a chat user chose is not used, because it could be anyone's.
        let account = actor.account.as_ref().map(ToString::to_string);
        record["resolvedBy"] = actor.person.clone().or(account).unwrap_or_default().into();
    }
    record
}

/// The ask's outcome in OpenClaw's shape, `{status, answers?}`.
pub fn outcome(ask: &Ask) -> Value {
    let mut outcome = json!({"status": status(ask)});
    if ask.status() == Status::Answered {
        outcome["answers"] = AskView::from(ask).answer_map();
    }
    outcome
}

pub fn status(ask: &Ask) -> &'static str {
    match ask.status() {
        Status::Pending => "pending",
        Status::Answered => "answered",
        Status::Expired | Status::Defaulted => "expired",
        Status::Cancelled
        | Status::Dismissed
        | Status::Superseded
        | Status::Undeliverable
        | Status::Notifying
        | Status::Notified => "cancelled",
    }
}

/// The deadline in milliseconds. The field is required, so an ask with no deadline gives the latest
/// possible time.
pub fn expires_at_ms(ask: &Ask) -> i64 {
    ask.expires_at.unwrap_or(Timestamp::MAX).millis()
}

fn question(question: &Question) -> Value {
    let options = question
        .options
        .iter()
        .map(|option| match &option.description {
            Some(description) => json!({"label": option.label, "description": description}),
            None => json!({"label": option.label}),
        });
    let mut shown = json!({
        "questionId": question.id,
        "header": question.header.as_deref().unwrap_or_default(),
        "question": question.text,
        "options": options.collect::<Vec<_>>(),
    });
    if question.multi_select {
        shown["multiSelect"] = true.into();
    }
    if question.allow_other {
        shown["isOther"] = true.into();
    }
    shown
}
