//! The JSON results of other tools.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

/// An ask's result in the shape that `format` names.
#[derive(Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum ToolResult {
    /// `openclaw`
    OpenClaw(OpenClawResult),
    /// `codex`, by question id
    Codex {
        answers: BTreeMap<String, CodexAnswer>,
    },
    /// `claude`, by question text
    Claude {
        questions: Vec<ClaudeQuestion>,
        answers: BTreeMap<String, String>,
        annotations: BTreeMap<String, ClaudeAnnotation>,
    },
    /// `openhands`, by position
    OpenHands { answers: Vec<Vec<String>> },
    /// `gemini`, by position from "0"
    Gemini { answers: BTreeMap<String, String> },
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "status", rename_all = "snake_case", deny_unknown_fields)]
pub enum OpenClawResult {
    Answered { answers: OpenClawAnswers },
    NoAnswer,
}

#[derive(Serialize, JsonSchema)]
pub struct OpenClawAnswers {
    /// By question id.
    pub answers: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct CodexAnswer {
    pub answers: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClaudeQuestion {
    pub question: String,
    pub header: String,
    pub options: Vec<ClaudeOption>,
    pub multi_select: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ClaudeOption {
    pub label: String,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ClaudeAnnotation {
    pub notes: String,
}
