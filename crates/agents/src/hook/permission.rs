//! Requests to act. People approve only what they can see whole, apart from literal credentials.

use askbridge_api::{AskView, ResponderView};
use askbridge_core::text::{is_blank, one_line, visible};
use askbridge_core::{limits, secrets};
use serde_json::{Map, Value, json};

use super::action::{Action, within};
use super::long_text::{LongText, arrived_whole};
use super::masking::{masked, names_secrets_file, unmaskable};
use super::{Decision, sentence_end};
use crate::{Unsupported, literal};

const ALLOW: &str = "Allow";
const DENY: &str = "Deny";
const ALLOW_FOR_SESSION: &str = "Allow for this session";
/// The tools that only read the files that they name.
const READERS: [&str; 3] = ["Read", "Grep", "Glob"];

#[derive(Clone, Debug)]
pub struct Permission {
    pub action: Action,
    /// Every argument of the call that `action` does not hold. The card shows them all.
    pub arguments: Map<String, Value>,
    /// The working folder.
    pub folder: Option<String>,
    /// The exact rule that the client can apply for the rest of the session, if it suggests one.
    pub rule: Option<String>,
}

impl Permission {
    /// A request with no further arguments, and no rule.
    pub(super) fn to(action: Action, folder: Option<String>) -> Self {
        Self {
            action,
            arguments: Map::new(),
            folder,
            rule: None,
        }
    }

    pub(super) fn subject(&self) -> String {
        format!("permission: {}", self.headline())
    }

    pub(super) fn request(&self) -> Result<Value, Unsupported> {
        let question = format!("{}?", self.headline());
        let mut options = vec![json!({"label": ALLOW, "allow_note": false}), json!(DENY)];
        options.extend(self.shown_rule().map(
            |rule| json!({"label": ALLOW_FOR_SESSION, "description": rule, "allow_note": false}),
        ));
        self.text(&question)?.add_to(json!({
            "question": question,
            "kind": "permission",
            "options": options,
            "allow_other": false,
        }))
    }

    /// Turns an `answered` ask into a decision.
    pub(super) fn decide(&self, request: &Value, ask: &AskView) -> Option<Decision> {
        let [answer] = ask.answers.as_slice() else {
            return None;
        };
        let words = answer.notes.as_deref().or(answer.text.as_deref());
        let granted = match answer.selected.as_slice() {
            [label] if label == ALLOW && words.is_none() => Decision::Allow,
            [label] if label == ALLOW_FOR_SESSION && words.is_none() => Decision::AllowForSession,
            _ => {
                let who = ResponderView::cite(&ask.answered_by);
                let message = format!("{who} denied this{}", sentence_end(words));
                return Some(Decision::Deny(message));
            }
        };
        (ask.can_grant() && arrived_whole(request, ask)).then_some(granted)
    }

    fn headline(&self) -> String {
        self.action
            .headline(&self.arguments, self.folder.as_deref())
    }

    /// The rule, if a card can show all of it.
    fn shown_rule(&self) -> Option<String> {
        let rule = one_line(self.rule.as_deref()?);
        let fits = !is_blank(&rule) && rule.chars().count() <= limits::DESCRIPTION;
        (fits && secrets::mask(&rule).is_none()).then_some(rule)
    }

    /// Everything about the call that `question` does not already say exactly.
    fn text(&self, question: &str) -> Result<LongText, Unsupported> {
        let arguments = self.masked_arguments()?;
        let folder = self.folder.as_deref();
        let mut pieces: Vec<Piece> = Vec::new();
        let paths = self.action.paths().iter().map(|path| within(folder, path));
        let paths: Vec<&str> = paths.collect();
        if !matches!(paths[..], [path] if says_exactly(question, path)) {
            pieces.extend(paths.iter().map(|path| Piece::named("file", &json!(path))));
        }
        let is_command = matches!(self.action, Action::Run { .. });
        if let Some(body) = self.action.body()?
            && !(is_command && says_exactly(question, &body.text))
        {
            pieces.push(Piece {
                name: None,
                text: body.text,
                language: body.language,
            });
        }
        pieces.extend(arguments.iter().map(|(name, v)| Piece::named(name, v)));
        let place = folder.map(one_line);
        let details = pieces.iter().map(Piece::markdown);
        let details = details.chain(place.iter().map(|place| format!("In {}", literal(place))));
        let content = pieces.iter().map(Piece::plain);
        let content = content.chain(place.iter().map(|place| format!("In {place}\n")));
        Ok(LongText {
            details: details.collect::<Vec<_>>().join("\n"),
            content: content.collect::<Vec<_>>().join("\n"),
            // Phones open a `.txt` file in place, and a `.diff` only in another app.
            file: "request.txt",
        })
    }

    fn masked_arguments(&self) -> Result<Map<String, Value>, Unsupported> {
        let (arguments, paths) = (Value::from(self.arguments.clone()), self.action.paths());
        let only_reads = matches!(&self.action, Action::Use { tool } if READERS.contains(&&**tool));
        if paths.iter().any(|path| secrets::is_secrets_file(path))
            || !only_reads && names_secrets_file(&arguments)
        {
            return Err(Unsupported::because("it may write to a secrets file"));
        }
        let mut places = paths.iter().chain(&self.folder);
        match masked(&arguments) {
            Some(Value::Object(masked)) if places.all(|p| secrets::mask(p).is_none()) => Ok(masked),
            _ => Err(unmaskable()),
        }
    }
}

/// Whether `question` is a verb and then `text`, which is so plain that it cannot be misread there.
fn says_exactly(question: &str, text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " ./_-".contains(c);
    let rest = question.split_once(' ').map(|(_, rest)| rest);
    rest.and_then(|rest| rest.strip_suffix('?')) == Some(text)
        && text.chars().all(is_plain)
        && secrets::mask(question).is_none()
}

/// An action's body, or one argument.
struct Piece {
    name: Option<String>,
    text: String,
    language: &'static str,
}

impl Piece {
    fn named(name: &str, value: &Value) -> Self {
        let text = match value {
            Value::String(text) if !is_blank(text) => visible(text),
            other => visible(&other.to_string()),
        };
        Self {
            name: Some(one_line(name).trim_start().to_owned()),
            text,
            language: "",
        }
    }

    /// The fence is longer than any run of backticks in the text, so the text cannot end it.
    fn markdown(&self) -> String {
        let longest = self.text.split(|c| c != '`').map(str::len).max();
        let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
        let name = self.name.as_ref().map(|name| literal(name) + ":\n");
        let (name, language) = (name.unwrap_or_default(), self.language);
        let text = self.text.strip_suffix('\n').unwrap_or(&self.text);
        format!("{name}{fence}{language}\n{text}\n{fence}")
    }

    fn plain(&self) -> String {
        match &self.name {
            Some(name) => format!("{name}:\n{}\n", self.text),
            None => format!("{}\n", self.text),
        }
    }
}
