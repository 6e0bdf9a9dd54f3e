//! Reading a claimed message as an answer to one question.

mod options;

use std::sync::LazyLock;

use regex::Regex;

use crate::Question;
use crate::text::{fold, is_blank};
use options::{Options, Selection};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    Choice {
        selected: Vec<usize>,
        notes: Option<String>,
        /// Whether every option was named by its key.
        by_key: bool,
    },
    Text {
        text: String,
        /// Whether the text came after `answer:`.
        marked: bool,
    },
    Word(Word),
    Unclear(Unclear),
}

/// A word that people can type in place of pressing a card's button.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Back,
    StartOver,
    Dismiss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unclear {
    Blank,
    /// The reply looks like a key, but no option has that key.
    NoSuchKey,
    /// The reply could mean two different options.
    Ambiguous,
    /// The reply names several options, where only one may be chosen.
    Several {
        by_key: bool,
    },
    NoteAlone,
    /// The reply is `start over`, but the card has no draft.
    NoDraft,
}

static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?i-u:answer) ?[:：]"));
static NOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[,;]?\s)(?i-u:notes?) ?[:：]"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Reads `reply`. It is left to [`Question::check`] to say whether the question allows the result.
///
/// `has_steps` says whether `back` and `start over` have something to act on.
pub fn read(question: &Question, reply: &str, has_steps: bool) -> Reading {
    let reply = reply.trim();
    let options = Options::of(question);
    let mark = MARK.find(reply).filter(|_| !options.is_label(reply));
    let reply = mark.map_or(reply, |mark| reply[mark.end()..].trim_start());
    if is_blank(reply) {
        return Reading::Unclear(Unclear::Blank);
    }
    let marked = mark.is_some();
    match read_choice(question, &options, reply) {
        // After `answer:`, a number that is not a key is free text.
        Some(Reading::Unclear(unclear)) if marked && unclear != Unclear::Ambiguous => {}
        Some(reading) => return reading,
        None => {}
    }
    match fold(reply).trim_end_matches(['.', '!']) {
        "dismiss" if !marked => Reading::Word(Word::Dismiss),
        "back" if !marked && has_steps => Reading::Word(Word::Back),
        "start over" if !marked && has_steps => Reading::Word(Word::StartOver),
        "start over" if !marked => Reading::Unclear(Unclear::NoDraft),
        _ => Reading::Text {
            text: reply.to_owned(),
            marked,
        },
    }
}

fn read_choice(question: &Question, options: &Options, reply: &str) -> Option<Reading> {
    if question.options.is_empty() {
        return None;
    }
    let note = NOTE.find(reply).filter(|_| !options.is_label(reply));
    let (head, notes) = match note {
        Some(note) if note.start() == 0 => return Some(Reading::Unclear(Unclear::NoteAlone)),
        Some(note) => (&reply[..note.start()], Some(reply[note.end()..].trim())),
        None => (reply, None),
    };
    Some(match options.selection(head, question.multi_select)? {
        Err(unclear) => Reading::Unclear(unclear),
        // `Release notes: not ready` is a sentence, even where `Release` is a label.
        Ok(Selection { by_key: false, .. }) if note.is_some_and(|note| is_noun(note.as_str())) => {
            return None;
        }
        Ok(Selection { count, by_key, .. }) if count > 1 && !question.multi_select => {
            Reading::Unclear(Unclear::Several { by_key })
        }
        Ok(Selection { mask, by_key, .. }) => Reading::Choice {
            selected: (0..question.options.len())
                .filter(|index| mask & (1 << index) != 0)
                .collect(),
            notes: notes.filter(|notes| !is_blank(notes)).map(str::to_owned),
            by_key,
        },
    })
}

fn is_noun(note_mark: &str) -> bool {
    note_mark.starts_with(' ') && note_mark.contains(['s', 'S'])
}

impl Reading {
    /// Whether the reply consists of keys. In a shared chat, only such a bare message is claimed.
    pub fn is_key(&self) -> bool {
        matches!(
            self,
            Self::Choice { by_key: true, .. } | Self::Unclear(Unclear::Several { by_key: true })
        )
    }
}
