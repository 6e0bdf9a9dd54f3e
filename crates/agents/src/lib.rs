//! Turns coding agents' own prompts into asks, and adds askbridge to their settings.
//!
//! Nothing here does I/O: messages, outcomes and the text of files are arguments.

pub mod form;
pub mod hook;
pub mod install;
mod object;
pub mod proxy;

/// Why a prompt is not sent to chat, and is left to the client that raised it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(String);

impl Unsupported {
    fn because(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }

    /// Checks a request before anyone is asked, and fails if the bridge would refuse it.
    fn check(request: &serde_json::Value) -> Result<askbridge_core::Request, Self> {
        askbridge_api::read_request(request).map_err(|mistakes| {
            let each = |m: &askbridge_api::Mistake| format!("{} {}", m.pointer, m.detail);
            let mistakes: Vec<String> = mistakes.iter().map(each).collect();
            Self(format!("no card can hold it: {}", mistakes.join("; ")))
        })
    }
}

/// Markdown that shows every character of this text. A card shows backslashes as they are, so a
/// word that could be markup is written as code.
fn literal(text: &str) -> String {
    let piece = |piece: &str| {
        let word = piece.trim_end();
        if !word.contains(['`', '*', '~', '[', '<', '\\']) {
            return piece.to_owned();
        }
        let longest = word.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let ticks = "`".repeat(longest + 1);
        format!("{ticks} {word} {ticks}{}", &piece[word.len()..])
    };
    text.split_inclusive(char::is_whitespace)
        .map(piece)
        .collect()
}
