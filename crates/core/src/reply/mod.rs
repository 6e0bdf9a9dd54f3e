//! What a claimed message says about one question.

mod options;

use std::sync::LazyLock;

use regex::Regex;

use crate::Question;
use crate::text::{fold, is_blank};
use options::{Named, Options};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    Choice {
        selected: Vec<usize>,
        notes: Option<String>,
        /// Every option was named by its key.
        by_key: bool,
    },
    Text {
        text: String,
        /// It came after `answer:`.
        marked: bool,
    },
    Word(Word),
    Unclear(Unclear),
}

/// The typed twins of a card's controls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Back,
    StartOver,
    Dismiss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unclear {
    Blank,
    /// It looks like a key, but no option has that key.
    NoSuchKey,
    /// It could mean two different options.
    Ambiguous,
    /// Several options, where only one may be chosen.
    Several {
        by_key: bool,
    },
    NoteAlone,
    /// `start over`, perhaps for a draft that is already gone.
    NoDraft,
}

static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?i-u:answer) ?[:：]"));
static NOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[,;]?\s)(?i-u:notes?) ?[:：]"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Reads `reply`. Whether the question allows what it says is for [`Question::check`].
///
/// `has_steps`: `back` and `start over` have something to act on.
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
        // `answer:` is how to give a number that is no key.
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
    Some(match options.named(head, question.multi_select)? {
        Err(unclear) => Reading::Unclear(unclear),
        // `Release notes: not ready` is a sentence, even where `Release` is a label.
        Ok(Named { by_key: false, .. }) if note.is_some_and(|note| is_noun(note.as_str())) => {
            return None;
        }
        Ok(Named { count, by_key, .. }) if count > 1 && !question.multi_select => {
            Reading::Unclear(Unclear::Several { by_key })
        }
        Ok(Named { mask, by_key, .. }) => Reading::Choice {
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
    /// Whether it consists of keys, which is all that a bare message in a shared chat may be.
    pub fn is_key(&self) -> bool {
        matches!(
            self,
            Self::Choice { by_key: true, .. } | Self::Unclear(Unclear::Several { by_key: true })
        )
    }
}
