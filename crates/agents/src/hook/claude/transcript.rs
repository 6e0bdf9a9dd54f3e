//! What Claude Code's transcript says that no hook event does.
//!
//! Its rows are not documented. If they change, cards lose their titles and close later.

use serde::Deserialize;
use serde_json::Value;

use super::Call;

const LONGEST_TITLE_ROW: usize = 2048;

/// The fields that are read of one line.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Row {
    #[serde(rename = "type")]
    kind: String,
    name: String,
    input: Value,
    prompt_id: Option<String>,
    custom_title: Option<String>,
    ai_title: Option<String>,
    last_prompt: Option<String>,
}

/// The best name for a conversation among the rows so far.
#[derive(Default)]
pub struct Title {
    given: Option<String>,
    generated: Option<String>,
    first_prompt: Option<String>,
}

impl Row {
    pub fn read(line: &[u8]) -> Self {
        serde_json::from_slice(line).unwrap_or_default()
    }

    /// Whether the row says that the call has begun to run.
    pub fn starts(&self, call: &Call) -> bool {
        self.kind == "call-started" && call.is(&self.name, &self.input)
    }

    /// The id of the user's prompt whose turn this row is in.
    pub fn prompt(&self) -> Option<&str> {
        self.prompt_id.as_deref().filter(|_| self.kind == "user")
    }
}

impl Title {
    pub fn note(&mut self, line: &[u8]) {
        // A transcript may have a hundred megabytes, and the rows that hold a title are short.
        if line.len() > LONGEST_TITLE_ROW {
            return;
        }
        let row = Row::read(line);
        self.given = row.custom_title.or(self.given.take());
        self.generated = row.ai_title.or(self.generated.take());
        self.first_prompt = self.first_prompt.take().or(row.last_prompt);
    }

    pub fn best(self) -> Option<String> {
        self.given.or(self.generated).or(self.first_prompt)
    }
}
