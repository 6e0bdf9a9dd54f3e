//! Text of any length in a request: as its details, or else as a file.

use askbridge_api::AskView;
use askbridge_api::receipt::sha256;
use askbridge_core::text::{is_blank, visible};
use askbridge_core::{limits, secrets};
use serde_json::{Value, json};

use super::masking::unmaskable;
use crate::Unsupported;

/// Longer text goes in a file. This much fills three or four of Telegram's messages.
const MOST_IN_MESSAGES: usize = 12_000;
/// The room in a request's body that the bridge needs for the fields that are added later.
const SPARE_BYTES: usize = 4096;

/// Text whose secrets are masked already.
pub struct LongText {
    /// The whole text, as Markdown.
    pub details: String,
    /// The whole text as a file holds it, and the file's name.
    pub content: String,
    pub file: &'static str,
}

impl LongText {
    pub fn markdown(text: &str, file: &'static str) -> Self {
        let masked = visible(secrets::mask(text).as_deref().unwrap_or(text));
        Self {
            details: masked.clone(),
            content: masked,
            file,
        }
    }

    /// Adds the text to `request`, and checks that the bridge would take it unchanged.
    pub fn add_to(self, mut request: Value) -> Result<Value, Unsupported> {
        if self.details.chars().count() > MOST_IN_MESSAGES {
            if secrets::mask_file(self.file, self.content.as_bytes()).is_some() {
                return Err(unmaskable());
            }
            let lines = self.content.lines().count();
            request["details"] = format!(
                "It is too long for chat. All {lines} lines are in `{}`.",
                self.file
            )
            .into();
            request["attachments"] = json!([{"name": self.file, "text": self.content}]);
            // A last message is worth a card even where its file is refused.
            request["require_attachments"] = (request["kind"] == "permission").into();
        } else if !is_blank(&self.details) {
            request["details"] = self.details.into();
        }
        if request.to_string().len() + SPARE_BYTES > limits::BODY_BYTES {
            return Err(Unsupported::because("it is too long, even for a file"));
        }
        // The bridge would mask a secret that shows only once the pieces stand together.
        if Unsupported::check(&request)?.details.as_deref() != request["details"].as_str() {
            return Err(unmaskable());
        }
        Ok(request)
    }
}

/// Whether the ask holds the text exactly as it was sent. A bridge of another version may mask more.
pub fn arrived_whole(request: &Value, ask: &AskView) -> bool {
    let sent = request["attachments"].as_array().into_iter().flatten();
    let sent = sent.filter_map(|file| file["text"].as_str()).map(sha256);
    ask.details.as_deref() == request["details"].as_str()
        && sent.eq(ask.attachments.iter().map(|file| file.sha256.clone()))
}
