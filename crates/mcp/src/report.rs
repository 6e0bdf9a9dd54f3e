//! Tool results. Some clients show the model only the structured part, so it says everything.

use std::time::Duration;

use askbridge_api::{AskView, Author, FileView, NotificationView};
use askbridge_core::Status;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use crate::bridge::{Bridge, ToolError};
use crate::files::{self, File};
use crate::message::{self, NO_CONSENT};
use crate::seen::Seen;
use crate::tools::Tool;

/// A result whose files have not been read yet.
pub struct Report {
    fields: Value,
    message: String,
    files: Vec<File>,
}

impl Report {
    /// The result for one ask. `max_wait` is how long the model is told to wait, if waiting is its
    /// next step.
    pub fn one(ask: &AskView, seen: Seen, max_wait: Option<Duration>) -> Self {
        Self {
            fields: fields(ask, seen),
            message: message::of(ask, seen, max_wait),
            files: new_files(ask, seen),
        }
    }

    /// The result for a context's asks. `held_back` counts the outcomes that are left for the next
    /// call.
    pub fn many(settled: &[AskView], open: &[AskView], held_back: usize) -> Self {
        let seen = Seen::default();
        let mut message = match settled.len() {
            0 => "There are no new outcomes.".to_owned(),
            count => {
                format!("Outcomes: {count}. Read the status and message of each under `asks`.")
            }
        };
        if held_back > 0 {
            message += &format!(" {held_back} more are waiting: call get_answers again.");
        }
        if !open.is_empty() {
            message += &format!(" Not answered yet: {}, under `open`.", open.len());
        }
        if open.iter().any(|ask| seen.has_unread(ask)) {
            message += " People have commented: read the `message` of each open ask that has one.";
        }
        let whole = |ask: &AskView| {
            let mut whole = fields(ask, seen);
            whole["message"] = message::of(ask, seen, None).into();
            whole
        };
        let brief = |ask: &AskView| {
            let question = ask.questions.first().map(|q| &q.question);
            let mut brief = json!({"id": ask.id, "question": question});
            if seen.has_unread(ask) {
                brief["comments"] = json!(ask.comments);
                brief["comments_seen"] = ask.comments.len().into();
                brief["message"] = message::of(ask, seen, None).into();
            }
            brief
        };
        let mut fields = json!({
            "asks": settled.iter().map(whole).collect::<Value>(),
            "open": open.iter().map(brief).collect::<Value>(),
        });
        if !settled.iter().any(|ask| ask.status == Status::Answered) && !settled.is_empty() {
            fields["cancelled"] = true.into();
        }
        // The files that the model has not had yet come first, since room is limited.
        let mut asks: Vec<&AskView> = settled.iter().chain(open).collect();
        asks.sort_by_key(|ask| ask.collected_at.is_some());
        let files = asks.into_iter().flat_map(|ask| new_files(ask, seen));
        Self {
            fields,
            message,
            files: files.collect(),
        }
    }

    pub fn notification(notification: &NotificationView) -> Self {
        Self {
            fields: json!({
                "id": notification.id,
                "deliveries": notification.deliveries,
                "warnings": notification.warnings,
            }),
            message: message::of_notification(notification),
            files: Vec::new(),
        }
    }

    /// Starts the message with `sentence`.
    pub fn prefixed(mut self, sentence: &str) -> Self {
        self.message = format!("{sentence} {}", self.message);
        self
    }

    /// Reads the files and makes the result. A client that `hides_pictures` beside structured
    /// content gets a result that has pictures without it.
    pub async fn finish(self, bridge: &impl Bridge, hides_pictures: bool) -> CallToolResult {
        let (mut fields, mut message) = (self.fields, self.message);
        let handed = files::hand_over(bridge, &self.files).await;
        if !handed.entries.is_empty() {
            fields["files"] = handed.entries.into();
            message += files::GUIDE;
        }
        fields["message"] = message.into();
        let mut result = CallToolResult::structured(fields);
        if hides_pictures && !handed.pictures.is_empty() {
            result.structured_content = None;
        }
        result.content.extend(handed.pictures);
        result
    }
}

fn fields(ask: &AskView, seen: Seen) -> Value {
    let questions: Vec<&str> = ask.questions.iter().map(|q| q.question.as_str()).collect();
    let mut fields = json!({
        "id": ask.id,
        "code": ask.code,
        "status": ask.status,
        "questions": questions,
        "answers": ask.answers,
        "answered_by": ask.answered_by,
        "comments_seen": ask.comments.len(),
    });
    if !matches!(ask.status, Status::Answered | Status::Pending) {
        fields["cancelled"] = true.into();
    }
    if !seen.listed(ask).is_empty() {
        fields["comments"] = json!(seen.listed(ask));
    }
    if !ask.defaults.is_empty() {
        fields["defaults"] = json!(ask.defaults);
    }
    if !ask.dissent.is_empty() {
        fields["dissent"] = json!(ask.dissent);
    }
    if !ask.warnings.is_empty() {
        fields["warnings"] = json!(ask.warnings);
    }
    fields
}

/// The files of the answers, and then those of people's comments that the result lists, latest
/// first.
fn new_files(ask: &AskView, seen: Seen) -> Vec<File> {
    let comments = seen.listed(ask).iter().rev();
    let comments = comments.filter(|comment| comment.from == Author::Person);
    let answered = ask.answers.iter().flat_map(|answer| &answer.attachments);
    let files = answered.chain(comments.flat_map(|comment| &comment.attachments));
    let file = |view: &FileView| File {
        ask: ask.id.clone(),
        view: view.clone(),
    };
    files.map(file).collect()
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
