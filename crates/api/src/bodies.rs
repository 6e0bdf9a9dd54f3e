//! Request bodies in their plain form, for the OpenAPI description.
//!
//! The readers take more than this, so they do not use these types. The `openapi` tests of the
//! binary send every field below, and fail if a reader does not know one.

use askbridge_core::{AskKind, OnTimeout, ValueType, limits};
use schemars::JsonSchema;
use serde_json::{Map, Value};

/// Other tools' shapes are accepted too, as is one question's fields at the top level. Each repair or ignored key is listed in the ask's `warnings`. A near miss of a key that guards the ask, such as `quorom`, is an error.
#[derive(JsonSchema)]
#[schemars(example = serde_json::json!({
    "questions": [{"question": "Deploy where?", "options": ["Staging", "Production"]}],
}))]
pub struct NewAsk {
    #[schemars(length(min = 1, max = limits::QUESTIONS))]
    pub questions: Vec<NewQuestion>,
    /// Markdown, shown above the questions.
    #[schemars(length(max = limits::DETAILS))]
    pub details: Option<String>,
    /// The default is the agent's first.
    #[schemars(length(max = limits::NAME))]
    pub binding: Option<String>,
    /// The run or conversation that the ask belongs to.
    #[schemars(length(max = limits::NAME))]
    pub context: Option<String>,
    /// Where the agent is working, for the card.
    #[schemars(length(max = limits::NAME))]
    pub source: Option<String>,
    /// Settles this agent's open asks of the same `context` as `superseded`.
    pub supersede: Option<bool>,
    /// 0 means no deadline. The default is the binding's.
    #[schemars(range(min = 0, max = limits::DEADLINE.as_secs()))]
    pub timeout_seconds: Option<f64>,
    pub on_timeout: Option<OnTimeout>,
    /// Returned as it is. At most 16 KiB.
    pub metadata: Option<Map<String, Value>>,
    /// How many people must agree, if more than the binding needs.
    #[schemars(range(min = 1))]
    pub quorum: Option<u32>,
    /// Some of the binding's responders. Only they may answer, until it escalates.
    #[schemars(length(max = limits::ADDRESSEES))]
    pub to: Option<Vec<String>>,
    #[schemars(length(max = limits::ATTACHMENTS))]
    pub attachments: Option<Vec<NewAttachment>>,
    /// The default is `question`.
    pub kind: Option<AskKind>,
    pub refuse_notes: Option<RefuseNotes>,
    /// Whether the agent will read and answer comments. Only then does the card offer `Ask back…`.
    pub allow_comments: Option<bool>,
    /// Whether people may send files with their answers and comments.
    pub allow_files: Option<bool>,
    /// Whether a chat that refuses an attachment gets no card. Otherwise its card says that the file is missing.
    pub require_attachments: Option<bool>,
    /// How long an answer is held so that its writer can undo it, if longer than the binding's `undo`.
    #[schemars(range(min = 0, max = limits::UNDO.as_secs()))]
    pub undo_seconds: Option<f64>,
    /// Cards are posted only if the ask is still open after this long. The default is the binding's `delay`.
    #[schemars(range(min = 0, max = limits::DEADLINE.as_secs()))]
    pub delay_seconds: Option<f64>,
}

#[derive(JsonSchema)]
#[schemars(example = serde_json::json!({"text": "Staging has last night's data."}))]
pub struct NewComment {
    /// It may be left out if there are attachments. An agent's text is Markdown.
    #[schemars(length(max = limits::COMMENT))]
    pub text: Option<String>,
    #[schemars(length(max = limits::ATTACHMENTS))]
    pub attachments: Option<Vec<NewAttachment>>,
}

#[derive(JsonSchema)]
pub struct Assignment {
    /// People whom both the ask's frozen binding and today's permit.
    #[schemars(length(min = 1, max = limits::HANDOVERS))]
    pub to: Vec<String>,
}

#[derive(JsonSchema)]
#[schemars(example = serde_json::json!({"text": "The build is green."}))]
pub struct NewNotification {
    #[schemars(length(min = 1, max = limits::COMMENT))]
    pub text: String,
    /// Markdown.
    #[schemars(length(max = limits::DETAILS))]
    pub details: Option<String>,
    /// The default is the agent's first.
    #[schemars(length(max = limits::NAME))]
    pub binding: Option<String>,
    #[schemars(length(max = limits::NAME))]
    pub context: Option<String>,
    #[schemars(length(max = limits::NAME))]
    pub source: Option<String>,
    #[schemars(length(max = limits::ATTACHMENTS))]
    pub attachments: Option<Vec<NewAttachment>>,
    /// Posts it with no sound, where the platform can.
    pub silent: Option<bool>,
}

/// A number, or a date as `YYYY-MM-DD`.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum NumberOrDate {
    Number(f64),
    Date(String),
}

/// Sets `allow_note: false` on every option, or on those with these labels.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum RefuseNotes {
    All(bool),
    Labels(#[schemars(length(max = limits::QUESTIONS * limits::OPTIONS))] Vec<String>),
}

#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum NewAttachment {
    /// The id of an upload.
    Uploaded(String),
    /// With `text` or `base64`.
    Inline {
        #[schemars(length(min = 1, max = limits::FILE_NAME))]
        name: String,
        text: Option<String>,
        base64: Option<String>,
    },
}

#[derive(JsonSchema)]
pub struct NewQuestion {
    /// The default is `q1`, `q2` and so on.
    #[schemars(length(max = limits::NAME))]
    pub id: Option<String>,
    #[schemars(length(max = limits::NAME))]
    pub header: Option<String>,
    #[schemars(length(min = 1, max = limits::QUESTION))]
    pub question: String,
    /// With none, the answer is free text.
    #[schemars(length(max = limits::OPTIONS))]
    pub options: Option<Vec<NewOption>>,
    pub multi_select: Option<bool>,
    /// Whether free text is an answer. The default is true.
    pub allow_other: Option<bool>,
    /// Text for a person to accept or correct, in place of options.
    #[schemars(length(max = limits::COMMENT))]
    pub proposal: Option<String>,
    /// What the answer must be, in place of options.
    #[schemars(rename = "type")]
    pub value_type: Option<ValueType>,
    pub min: Option<NumberOrDate>,
    pub max: Option<NumberOrDate>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum NewOption {
    Label(#[schemars(length(min = 1, max = limits::NAME))] String),
    Described {
        #[schemars(length(min = 1, max = limits::NAME))]
        label: String,
        #[schemars(length(max = limits::DESCRIPTION))]
        description: Option<String>,
        /// Markdown. The limit is for all of an ask's previews together.
        #[schemars(length(max = limits::PREVIEWS))]
        preview: Option<String>,
        recommended: Option<bool>,
        /// Whether a note may go with this option. The default is true.
        allow_note: Option<bool>,
    },
}

/// The shapes of Agent Zero, OpenHands and OpenClaw are accepted too.
#[derive(JsonSchema)]
#[schemars(example = serde_json::json!({"answers": [{"selected": ["Staging"]}]}))]
pub struct NewAnswers {
    /// One for each question.
    #[schemars(length(min = 1, max = limits::QUESTIONS))]
    pub answers: Vec<NewAnswer>,
}

#[derive(JsonSchema)]
pub struct NewAnswer {
    /// The question's id. It may be left out if the ask has only one.
    pub id: Option<String>,
    /// Labels.
    #[schemars(length(max = limits::OPTIONS))]
    pub selected: Option<Vec<String>>,
    #[schemars(length(max = limits::FREE_TEXT))]
    pub text: Option<String>,
    #[schemars(length(max = limits::NOTES))]
    pub notes: Option<String>,
    /// For a question with a `type`, in place of `text`.
    pub value: Option<NumberOrDate>,
    /// Takes the question's `proposal` as the `text`.
    pub accept: Option<bool>,
    /// Only if the ask has `allow_files`.
    #[schemars(length(max = limits::ATTACHMENTS))]
    pub attachments: Option<Vec<NewAttachment>>,
}

#[derive(JsonSchema)]
pub struct Dismissal {
    #[schemars(length(max = limits::NOTES))]
    pub reason: Option<String>,
}

#[derive(JsonSchema)]
pub struct RelayMessage {
    /// A repeated id changes nothing.
    #[schemars(length(min = 1, max = limits::NAME))]
    pub id: String,
    #[schemars(length(min = 1, max = limits::NAME))]
    pub chat: String,
    /// The sender's user id.
    #[schemars(length(min = 1, max = limits::NAME))]
    pub from: String,
    /// It may be left out only beside `attachments`.
    pub text: Option<String>,
    #[schemars(extend("format" = "date-time"))]
    pub sent_at: String,
    /// Whether the chat is with this person alone.
    pub direct: bool,
    /// The `message_id` of the message that it quotes.
    #[schemars(length(max = limits::NAME))]
    pub reply_to: Option<String>,
    /// The files that came with it. The whole body may have 12 MiB.
    #[schemars(length(max = limits::ATTACHMENTS))]
    pub attachments: Option<Vec<RelayAttachment>>,
}

#[derive(JsonSchema)]
pub struct RelayAttachment {
    #[schemars(length(max = 255))]
    pub name: String,
    /// Up to 8 MiB, in standard base 64.
    #[schemars(length(min = 1))]
    pub base64: String,
}
