//! Tool results. Some clients show the model only the structured part, so it says everything.

use std::time::Duration;

use askbridge_api::{AnswerView, AskView, NO_OPTION, ResponderView, VoteView};
use askbridge_core::text::quoted;
use askbridge_core::{DeliveryState, Status};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use crate::bridge::ToolError;
use crate::tools::Tool;

const NO_CONSENT: &str = "This is not an answer or an approval.";

/// The result for one ask. `max_wait` is how long the model is told to wait, if waiting is its next
/// step.
pub fn one(ask: &AskView, max_wait: Option<Duration>) -> Value {
    let questions: Vec<&str> = ask.questions.iter().map(|q| q.question.as_str()).collect();
    let mut report = json!({
        "id": ask.id,
        "code": ask.code,
        "status": ask.status,
        "questions": questions,
        "answers": ask.answers,
        "answered_by": ask.answered_by,
        "message": message(ask, max_wait),
    });
    if !matches!(ask.status, Status::Answered | Status::Pending) {
        report["cancelled"] = true.into();
    }
    if !ask.defaults.is_empty() {
        report["defaults"] = json!(ask.defaults);
    }
    if !ask.dissent.is_empty() {
        report["dissent"] = json!(ask.dissent);
    }
    if !ask.warnings.is_empty() {
        report["warnings"] = json!(ask.warnings);
    }
    report
}

/// The result for a context's asks. `held_back` counts the outcomes that are left for the next
/// call.
pub fn many(settled: &[AskView], open: &[AskView], held_back: usize) -> Value {
    let mut message = match settled.len() {
        0 => "There are no new outcomes.".to_owned(),
        count => format!("Outcomes: {count}. Read the status and message of each under `asks`."),
    };
    if held_back > 0 {
        message += &format!(" {held_back} more are waiting: call get_answers again.");
    }
    if !open.is_empty() {
        message += &format!(" Not answered yet: {}, under `open`.", open.len());
    }
    let asks: Vec<Value> = settled.iter().map(|ask| one(ask, None)).collect();
    let brief = |ask: &AskView| json!({"id": ask.id, "question": ask.questions.first().map(|q| &q.question)});
    let open: Vec<Value> = open.iter().map(brief).collect();
    let mut report = json!({"asks": asks, "open": open, "message": message});
    if !settled.iter().any(|ask| ask.status == Status::Answered) && !settled.is_empty() {
        report["cancelled"] = true.into();
    }
    report
}

pub fn error(tool: Tool, tool_error: &ToolError) -> CallToolResult {
    let name = tool.name();
    let text = match tool_error {
        ToolError::Mistake(what) => {
            format!(
                "{name} was refused: {what}\nA valid call: {name} {}",
                tool.example()
            )
        }
        ToolError::Failure(what) => format!(
            "{name} failed: {what}\n{NO_CONSENT} Once that is mended, the same call is safe to repeat."
        ),
    };
    CallToolResult::error(vec![ContentBlock::text(text)])
}

pub fn waiting(ask: &AskView) -> String {
    format!("Waiting for an answer to #{}.", ask.code)
}

fn message(ask: &AskView, max_wait: Option<Duration>) -> String {
    let asked: Vec<String> = ask.questions.iter().map(|q| quoted(&q.question)).collect();
    let asked = asked.join(", ");
    match ask.status {
        Status::Pending => format!(
            "Nobody has answered {asked} yet.{} {}",
            delivery_note(ask),
            next_step(ask, max_wait)
        ),
        Status::Answered => format!(
            "Answered by {}: {}.{} {}{}",
            ResponderView::cite(&ask.answered_by),
            choices(&ask.answers),
            ask.dissent.iter().map(dissent).collect::<String>(),
            after_an_answer(ask),
            ask.doubt().map_or_else(String::new, |doubt| format!(
                " It grants no permission, since {}.",
                doubt.cause()
            ))
        ),
        Status::Defaulted => format!(
            "No person answered, so policy took the default: {}. {NO_CONSENT} Use it only where \
             nobody's consent is needed, and say that you did.",
            choices(&ask.defaults)
        ),
        Status::Expired => format!(
            "Nobody answered {asked} before the deadline.{} {NO_CONSENT} Leave undone what needs \
             their consent and say so, or use ask_owner, which has no deadline.",
            ask.reason
                .as_deref()
                .map_or_else(String::new, |why| format!(" The bridge adds: {why}."))
        ),
        Status::Dismissed => format!(
            "{} declined to answer {asked}{}. {NO_CONSENT} Do not ask the same again.",
            ResponderView::cite(ask.dismissed_by.as_slice()),
            ask.reason
                .as_deref()
                .map_or_else(String::new, |why| format!(", saying {}", quoted(why)))
        ),
        Status::Cancelled => format!("The ask {asked} was withdrawn. {NO_CONSENT}"),
        Status::Superseded => format!(
            "The ask {asked} was replaced by {}. {NO_CONSENT} Call get_answers for that one.",
            ask.superseded_by.as_deref().unwrap_or("a newer one")
        ),
        Status::Undeliverable | Status::Notifying | Status::Notified => format!(
            "The ask {asked} could not be delivered: {}. {NO_CONSENT} Tell the user that the \
             bridge cannot reach its chat.",
            delivery_errors(ask)
        ),
    }
}

fn after_an_answer(ask: &AskView) -> String {
    let unchosen = ask
        .answers
        .iter()
        .filter(|answer| ask.chose_no_option(answer));
    let unchosen: Vec<String> = unchosen.map(|answer| quoted(&answer.question)).collect();
    let has_note = ask.answers.iter().any(|answer| answer.notes.is_some());
    let step = match &unchosen[..] {
        [] => "Go on with this answer".to_owned(),
        _ => format!(
            "For {}: {NO_OPTION} Ask again if it leaves the decision open",
            unchosen.join(", ")
        ),
    };
    let condition = has_note.then_some(", and keep to the note, which may be a condition");
    format!("{step}{}.", condition.unwrap_or_default())
}

fn dissent(vote: &VoteView) -> String {
    format!(
        " {} voted for {} instead{}.",
        ResponderView::cite(std::slice::from_ref(&vote.by)),
        quoted(&vote.option),
        note(vote.by.notes.as_deref())
    )
}

fn note(words: Option<&str>) -> String {
    words.map_or_else(String::new, |words| format!(" (note: {})", quoted(words)))
}

fn next_step(ask: &AskView, max_wait: Option<Duration>) -> String {
    let id = &ask.id;
    match max_wait {
        Some(max_wait) => format!(
            "It is still open, so do not guess and do not reword it. To keep waiting, call \
             get_answers {{\"id\": \"{id}\", \"wait_seconds\": {}}}, as often as it takes.",
            max_wait.as_secs().max(1)
        ),
        None => format!(
            "Go on with work that does not depend on it, and do not guess. Later, call \
             get_answers {{\"id\": \"{id}\"}}."
        ),
    }
}

/// A sentence that says why no card has reached a chat. It is empty if there is nothing to explain.
fn delivery_note(ask: &AskView) -> String {
    let is_sent = ask
        .deliveries
        .iter()
        .any(|d| d.state == DeliveryState::Sent);
    match delivery_errors(ask) {
        _ if ask.deliveries.is_empty() => format!(
            " No chat is set up for it: a person answers by running `askbridge answer {}`.",
            ask.code
        ),
        errors if !is_sent && !errors.is_empty() => {
            format!(" It has not reached a chat, and is being retried: {errors}.")
        }
        _ => String::new(),
    }
}

fn delivery_errors(ask: &AskView) -> String {
    let errors = ask
        .deliveries
        .iter()
        .filter_map(|d| Some(format!("{} {}", d.connection, quoted(d.error.as_ref()?))));
    errors.collect::<Vec<_>>().join("; ")
}

fn choices(answers: &[AnswerView]) -> String {
    let choice = |answer: &AnswerView| {
        let given: Vec<String> = answer.given().map(quoted).collect();
        let (question, note) = (quoted(&answer.question), note(answer.notes.as_deref()));
        format!("{question} -> {}{note}", given.join(", "))
    };
    answers.iter().map(choice).collect::<Vec<_>>().join("; ")
}
