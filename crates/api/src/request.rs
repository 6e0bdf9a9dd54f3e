//! Reading a request in any of the shapes that agents send.

use std::time::Duration;

use askbridge_core::text::is_blank;
use askbridge_core::{AskKind, OnTimeout, Question, Request, Timeout, limits};
use serde_json::{Map, Value};

use crate::fields::{Fields, Findings, Located, depth, is_spelling_of};
use crate::{Mistake, attachments, guards, question, repair_surrogates};

const TIMEOUT: &[&str] = &["timeout_seconds", "timeout", "timeout_ms"];
const TO: &[&str] = &["to", "responders"];

/// Parses a body, which may start with a byte-order mark or hold half a surrogate pair.
pub fn parse_json(body: &[u8]) -> Result<Value, Mistake> {
    let too_deep = || {
        let detail = format!(
            "is nested too deeply; keep to {} levels",
            limits::JSON_DEPTH
        );
        Mistake::new("", format!("the body {detail}"))
    };
    let body = body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body);
    match serde_json::from_slice::<Value>(&repair_surrogates(body)) {
        Ok(value) if depth(&value) > limits::JSON_DEPTH => Err(too_deep()),
        Ok(value) => Ok(value),
        Err(error) if error.to_string().starts_with("recursion") => Err(too_deep()),
        Err(error) => Err(Mistake::new("", format!("the body is not JSON: {error}"))),
    }
}

/// Returns the normalised request with its warnings, or else every mistake in it.
pub fn read_request(body: &Value) -> Result<Request, Vec<Mistake>> {
    let Value::Object(object) = body else {
        let detail = r#"the body must be an object, such as {"question": "Ship today?"}"#;
        return Err(vec![Mistake::new("", detail)]);
    };
    let findings = &mut Findings::default();
    let mut fields = Fields::new(object, "");
    let mut request = Request {
        details: fields.masked_text(&["details"], limits::DETAILS, findings),
        binding: fields.text(&["binding"], limits::NAME, findings),
        context: fields.text(&["context"], limits::NAME, findings),
        source: fields.masked_text(&["source"], limits::NAME, findings),
        supersede: fields.flag(&["supersede"], findings).unwrap_or(false),
        timeout: fields.read(TIMEOUT, findings, timeout),
        on_timeout: fields
            .read(&["on_timeout"], findings, on_timeout)
            .unwrap_or_default(),
        metadata: fields
            .read(&["metadata"], findings, metadata)
            .unwrap_or_default(),
        quorum: fields.read(&["quorum"], findings, quorum),
        kind: fields.read(&["kind"], findings, kind).unwrap_or_default(),
        allow_comments: fields.flag(&["allow_comments"], findings).unwrap_or(false),
        allow_files: fields.flag(&["allow_files"], findings).unwrap_or(false),
        require_attachments: fields
            .flag(&["require_attachments"], findings)
            .unwrap_or(false),
        undo: fields.read(&["undo_seconds"], findings, |at, findings| {
            seconds(at, limits::UNDO, findings)
        }),
        delay: fields.read(&["delay_seconds"], findings, |at, findings| {
            seconds(at, limits::DEADLINE, findings)
        }),
        to: responders(&mut fields, findings),
        new_attachments: attachments::read_all(&mut fields, findings),
        ..Request::default()
    };
    request.questions = question::read_all(&mut fields, findings);
    if let Some(at) = fields.take(&["refuse_notes"], findings) {
        refuse_notes(at, &mut request.questions, findings);
    }
    fields.refuse_near_misses(guards::IN_REQUEST, findings);
    fields.warn_of_unread(findings);
    check_whole(&request, findings);
    request.warnings = std::mem::take(&mut findings.warnings);
    std::mem::take(findings).into_result(request)
}

/// Whether [`read_request`] takes a body's `key` for `field`.
pub fn is_key_of(key: &str, field: &str) -> bool {
    let own = [field];
    let names = [TIMEOUT, TO].into_iter().find(|names| names[0] == field);
    names
        .unwrap_or(&own)
        .iter()
        .any(|name| is_spelling_of(key, name))
}

fn kind(at: &Located<'_>, findings: &mut Findings) -> Option<AskKind> {
    const KINDS: &str = r#""question", "permission" or "follow_up""#;
    match at.value.as_str() {
        Some(word) if is_blank(word) => None,
        Some(word) if is_spelling_of(word, "question") => Some(AskKind::Question),
        Some(word) if is_spelling_of(word, "permission") => Some(AskKind::Permission),
        Some(word) if is_spelling_of(word, "follow_up") => Some(AskKind::FollowUp),
        _ => at.refuse(findings, &format!("must be {KINDS}")),
    }
}

/// Makes every option refuse a note, or else those with the labels in a list.
fn refuse_notes(at: Located<'_>, questions: &mut [Question], findings: &mut Findings) {
    let mut options: Vec<_> = questions.iter_mut().flat_map(|q| &mut q.options).collect();
    if !at.value.is_array() {
        let refuses = at.flag(findings) == Some(true);
        return options
            .iter_mut()
            .for_each(|option| option.refuses_note |= refuses);
    }
    let labels = at.list(limits::QUESTIONS * limits::OPTIONS, findings);
    for label in labels.into_iter().flatten() {
        let mut is_label = false;
        for option in options.iter_mut().filter(|o| *label.value == o.label) {
            (option.refuses_note, is_label) = (true, true);
        }
        if !is_label {
            findings.mistake(&label.pointer, "must be exactly the label of an option");
        }
    }
}

fn quorum(at: &Located<'_>, findings: &mut Findings) -> Option<usize> {
    match at.number(findings)? {
        count if count >= 1.0 && count.fract() == 0.0 => Some(count as usize),
        _ => at.refuse(findings, "must be a whole number of people, 1 or more"),
    }
}

pub(crate) fn responders(fields: &mut Fields<'_>, findings: &mut Findings) -> Vec<String> {
    fields.drop_empty(TO, findings);
    let list = fields.take(TO, findings);
    let items = list.and_then(|at| at.list(limits::ADDRESSEES, findings));
    items
        .iter()
        .flatten()
        .filter_map(|at| at.text(limits::NAME, findings))
        .collect()
}

fn check_whole(request: &Request, findings: &mut Findings) {
    if request.supersede && request.context.is_none() {
        findings.mistake(
            "/supersede",
            "needs a `context`, whose open asks it replaces",
        );
    }
    if request.on_timeout == OnTimeout::Recommended {
        if request.questions.iter().any(|q| q.options.is_empty()) {
            let detail = "\"recommended\" needs options to choose from in every question";
            findings.mistake("/on_timeout", detail);
        } else if request.timeout == Some(Timeout::Never) {
            findings.warn("/on_timeout", "has no effect without a deadline");
        }
    }
    let options = request.questions.iter().flat_map(|q| &q.options);
    let previews = options.filter_map(|option| option.preview.as_ref());
    let length: usize = previews.map(|preview| preview.chars().count()).sum();
    if length > limits::PREVIEWS {
        let most = limits::PREVIEWS;
        let detail =
            format!("the previews have {length} characters in all; shorten them to {most}");
        findings.mistake("/questions", detail);
    }
}

fn timeout(at: &Located<'_>, findings: &mut Findings) -> Option<Timeout> {
    let in_millis = is_spelling_of(at.pointer.trim_start_matches('/'), "timeout_ms");
    let millis = at.number(findings)? * if in_millis { 1.0 } else { 1000.0 };
    if millis < 0.0 {
        at.refuse(findings, "must not be negative; 0 means no deadline")
    } else if millis > limits::DEADLINE.as_millis() as f64 {
        at.refuse(
            findings,
            "is more than a year; shorten it, or give 0 for no deadline",
        )
    } else if millis == 0.0 {
        Some(Timeout::Never)
    } else {
        Some(Timeout::After(Duration::from_millis(millis.ceil() as u64)))
    }
}

fn seconds(at: &Located<'_>, most: Duration, findings: &mut Findings) -> Option<Duration> {
    let given = Duration::try_from_secs_f64(at.number(findings)?).ok();
    given.filter(|given| *given <= most).or_else(|| {
        at.refuse(
            findings,
            &format!("must be from 0 to {} seconds", most.as_secs()),
        )
    })
}

fn on_timeout(at: &Located<'_>, findings: &mut Findings) -> Option<OnTimeout> {
    let word = at.value.as_str().unwrap_or_default();
    let known = [
        ("no_answer", OnTimeout::NoAnswer),
        ("recommended", OnTimeout::Recommended),
    ];
    let Some((name, meaning)) = known
        .into_iter()
        .find(|(name, _)| is_spelling_of(word, name))
    else {
        return at.refuse(findings, r#"must be "no_answer" or "recommended""#);
    };
    if word != name {
        findings.warn(&at.pointer, format!("read as {name:?}"));
    }
    Some(meaning)
}

fn metadata(at: &Located<'_>, findings: &mut Findings) -> Option<Map<String, Value>> {
    let at = at.clone().parse_embedded_json(findings)?;
    let json = at.value.to_string();
    findings.warn_if_repaired(&at.pointer, &json);
    let size = json.len();
    match at.value.as_object() {
        None => at.refuse(findings, "must be an object"),
        Some(_) if size > limits::METADATA_BYTES => {
            let most = limits::METADATA_BYTES;
            at.refuse(
                findings,
                &format!("has {size} bytes as JSON; shorten it to {most}"),
            )
        }
        object => object.cloned(),
    }
}
