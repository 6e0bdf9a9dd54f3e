//! What an agent wants to do, and how a card shows it.

use std::path::Path;
use std::time::Duration;

use askbridge_core::secrets;
use askbridge_core::text::{excerpt, one_line, visible};
use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};

use super::glimpse;
use super::masking::unmaskable;
use crate::Unsupported;

/// The most characters of a command, or of a tool's target, in a card's first line.
const HEADLINE: usize = 80;
/// After this long, the comparison of two texts settles for a longer diff that is still right.
const COMPARE_WITHIN: Duration = Duration::from_secs(2);
/// The arguments that say what a tool is used on.
const TARGETS: [&str; 4] = ["file_path", "notebook_path", "url", "path"];

#[derive(Clone, Debug)]
pub enum Action {
    /// Run a shell command.
    Run { command: String },
    /// Change files. `diff` is a unified diff or a patch, and `paths` has every file that it touches.
    Edit { paths: Vec<String>, diff: String },
    /// Create a file, or replace all of one.
    Write { path: String, content: String },
    /// Use any other tool.
    Use { tool: String },
}

/// The substance of an action, masked, with each hidden character spelt out.
pub(super) struct Body {
    pub text: String,
    /// The language for a code fence.
    pub language: &'static str,
}

impl Action {
    /// An edit that replaces the text `old` with `new`. The diff keeps every line of both.
    pub fn replacement(path: String, old: &str, new: &str) -> Self {
        // Pieces of a file seldom end in a line break, and the last line should still match.
        let (old, new) = (format!("{old}\n"), format!("{new}\n"));
        let compared = TextDiff::configure()
            .timeout(COMPARE_WITHIN)
            .diff_slices(&lines(&old), &lines(&new))
            .iter_all_changes()
            .map(|change| {
                let sign = match change.tag() {
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                    ChangeTag::Equal => ' ',
                };
                format!("{sign}{}", change.value())
            })
            .collect();
        Self::Edit {
            paths: vec![path],
            diff: compared,
        }
    }

    /// The files that the action writes to, as far as it names them.
    pub(super) fn paths(&self) -> &[String] {
        match self {
            Self::Edit { paths, .. } => paths,
            Self::Write { path, .. } => std::slice::from_ref(path),
            Self::Run { .. } | Self::Use { .. } => &[],
        }
    }

    /// The action in one line, such as `Run npm test`. For a command that cannot be masked safely, it
    /// is `Run a command`.
    pub(super) fn headline(&self, arguments: &Map<String, Value>, folder: Option<&str>) -> String {
        let file = |path: &str| glimpse(within(folder, path), 4 * HEADLINE);
        match self {
            Self::Run { .. } => match self.body() {
                Ok(Some(body)) => format!("Run {}", excerpt(&one_line(body.text.trim()), HEADLINE)),
                _ => "Run a command".to_owned(),
            },
            Self::Edit { paths, .. } => match paths.as_slice() {
                [path] => format!("Edit {}", file(path)),
                [first, second] => format!("Edit {} and {}", file(first), file(second)),
                [first, rest @ ..] => format!("Edit {} and {} more files", file(first), rest.len()),
                [] => "Edit files".to_owned(),
            },
            Self::Write { path, .. } => format!("Write {}", file(path)),
            Self::Use { tool } => {
                let tool = glimpse(tool, HEADLINE);
                let target = TARGETS
                    .iter()
                    .find_map(|name| arguments.get(*name)?.as_str());
                let is_plain = |target: &&str| {
                    secrets::mask_for_approval(target, false).as_deref() == Some(*target)
                };
                match target.filter(is_plain) {
                    Some(target) => {
                        format!(
                            "Use {tool} on {}",
                            glimpse(within(folder, target), HEADLINE)
                        )
                    }
                    None => format!("Use {tool}"),
                }
            }
        }
    }

    pub(super) fn body(&self) -> Result<Option<Body>, Unsupported> {
        let masked = |text: &str, is_command: bool| {
            secrets::mask_for_approval(text, is_command).ok_or_else(unmaskable)
        };
        let (text, language) = match self {
            // A shell takes a carriage return for a part of a word, so it must be seen.
            Self::Run { command } => (masked(command, true)?.replace('\r', "⟨U+000D⟩"), "sh"),
            Self::Edit { diff, .. } => (masked(diff, false)?, "diff"),
            Self::Write { content, .. } => {
                let content = masked(content, false)?;
                let added = lines(&content).into_iter().map(|line| format!("+{line}"));
                (added.collect(), "diff")
            }
            Self::Use { .. } => return Ok(None),
        };
        let text = visible(&text);
        Ok(Some(Body { text, language }))
    }
}

/// The lines of a text, each with its end. Only a line feed ends one, as on a card.
fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// `path` relative to `folder` if it is inside it, and otherwise as it is.
pub(super) fn within<'a>(folder: Option<&str>, path: &'a str) -> &'a str {
    let relative = folder.and_then(|folder| Path::new(path).strip_prefix(folder).ok()?.to_str());
    relative.filter(|rest| !rest.is_empty()).unwrap_or(path)
}
