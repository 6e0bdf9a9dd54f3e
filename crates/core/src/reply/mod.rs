//! Reading a claimed message as an answer to one question.

mod options;
mod permission;
mod remarks;

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{fold, is_blank};
use crate::{Ask, AskKind, Language, Question};
use options::{Options, Selection};

/// What a reading depends on, besides the question.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Whether `back` and `start over` have something to act on.
    pub has_steps: bool,
    /// For a `permission` ask, the language whose "yes" and "no" answer it, as the English ones do.
    pub permission: Option<Language>,
}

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
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    Back,
    StartOver,
    /// With the reason, if one was given.
    Dismiss(Option<String>),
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
    /// The reply asks something back.
    Comment,
    /// The reply starts with a mention of someone, so it is talk among people.
    Talk,
    /// The reply agrees or declines, but does not surely allow or deny.
    NotYesOrNo,
}

/// Why an adapter cannot give a message as the whole of what a person meant to send. Such a message
/// is never an answer or a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// It is a sticker, a voice note, a file or the like, with no text.
    NoText,
    /// Its text goes with something that is not read, such as a picture or a file.
    WithAttachment,
    /// It replies to a part of a message that the person picked out.
    WithQuotation,
    /// It is, or may be, one piece of a long text that the client split.
    Split,
    /// It is an edit of an earlier message, and has that message's id and time.
    Edited,
    /// Someone or something else wrote it: it is a forward, or came through an inline bot.
    Forwarded,
    /// It was sent in the name of a group or a channel.
    Anonymous,
    /// The platform hides its text from the bot, as Discord does without the Message Content Intent.
    Hidden,
}

static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?i-u:answer) ?[:：]"));
static DISMISS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?i-u:dismiss)(?:[,;.]?\s+(?i-u:notes?))? ?[:：]"));
static NOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[,;]?\s)(?i-u:notes?) ?[:：]"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Reads `reply`. It is left to [`Question::check`] to say whether the question allows the result.
pub fn read(question: &Question, reply: &str, rules: Rules) -> Reading {
    let reply = reply.trim_matches(|c: char| c.is_whitespace() || is_direction_mark(c));
    let options = Options::of(question);
    let mark = MARK.find(reply).filter(|_| !options.is_label(reply));
    let reply = mark.map_or(reply, |mark| reply[mark.end()..].trim_start());
    if is_blank(reply) {
        return Reading::Unclear(Unclear::Blank);
    }
    let marked = mark.is_some();
    let text = || Reading::Text {
        text: reply.to_owned(),
        marked,
    };
    // A word may be set in bold or as code.
    let unstyled = ["**", "`"]
        .iter()
        .find_map(|mark| reply.strip_prefix(mark)?.strip_suffix(mark))
        .unwrap_or(reply);
    let yes_or_no = || {
        let (head, notes) = split_note(&options, unstyled);
        permission::read(question, head, notes, rules.permission?)
    };
    match read_choice(question, &options, reply) {
        // After `answer:`, a number that is not a key is free text.
        Some(Reading::Unclear(unclear)) if marked && unclear != Unclear::Ambiguous => text(),
        // `y` and `n` look like keys that no option has.
        Some(reading @ Reading::Unclear(Unclear::NoSuchKey)) => yes_or_no().unwrap_or(reading),
        Some(reading) => reading,
        None if marked => text(),
        None => read_word(unstyled, rules.has_steps)
            .or_else(yes_or_no)
            .or_else(|| remarks::read(reply).map(Reading::Unclear))
            .unwrap_or_else(text),
    }
}

fn read_word(reply: &str, has_steps: bool) -> Option<Reading> {
    if let Some(word) = DISMISS.find(reply) {
        let reason = Some(reply[word.end()..].trim()).filter(|reason| !is_blank(reason));
        return Some(Reading::Word(Word::Dismiss(reason.map(str::to_owned))));
    }
    Some(match fold(reply).trim_end_matches(['.', '!', ' ']) {
        "dismiss" => Reading::Word(Word::Dismiss(None)),
        "back" if has_steps => Reading::Word(Word::Back),
        "start over" if has_steps => Reading::Word(Word::StartOver),
        "start over" => Reading::Unclear(Unclear::NoDraft),
        _ => return None,
    })
}

/// Splits a reply into what comes before `note:`, and the note if it is not blank.
fn split_note<'a>(options: &Options, reply: &'a str) -> (&'a str, Option<&'a str>) {
    match NOTE.find(reply).filter(|_| !options.is_label(reply)) {
        Some(mark) => {
            let note = Some(reply[mark.end()..].trim()).filter(|note| !is_blank(note));
            (&reply[..mark.start()], note)
        }
        None => (reply, None),
    }
}

/// Whether `c` is one of the invisible marks that right-to-left keyboards put around text.
fn is_direction_mark(c: char) -> bool {
    matches!(
        c,
        '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}'
    )
}

fn read_choice(question: &Question, options: &Options, reply: &str) -> Option<Reading> {
    if question.options.is_empty() {
        return None;
    }
    let (head, notes) = split_note(options, reply);
    if head.is_empty() {
        return Some(Reading::Unclear(Unclear::NoteAlone));
    }
    let note = NOTE.find(&reply[head.len()..]);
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
            notes: notes.map(str::to_owned),
            by_key,
        },
    })
}

fn is_noun(note_mark: &str) -> bool {
    note_mark.starts_with(' ') && note_mark.contains(['s', 'S'])
}

impl Rules {
    pub fn of(ask: &Ask, has_draft: bool) -> Self {
        let is_permission = ask.request.kind == AskKind::Permission;
        Self {
            has_steps: has_draft || ask.questions().len() > 1,
            permission: is_permission.then_some(ask.policy.language),
        }
    }
}

impl Reading {
    /// Whether the reply is in a form that only an answer has, unlike free text or a remark.
    pub fn is_deliberate(&self) -> bool {
        !matches!(
            self,
            Self::Text { marked: false, .. }
                | Self::Unclear(
                    Unclear::Blank
                        | Unclear::NoteAlone
                        | Unclear::Comment
                        | Unclear::Talk
                        | Unclear::NotYesOrNo
                )
        )
    }

    /// Whether the reply consists of keys. In a shared chat, only such a bare message is claimed.
    pub fn is_key(&self) -> bool {
        matches!(
            self,
            Self::Choice { by_key: true, .. } | Self::Unclear(Unclear::Several { by_key: true })
        )
    }
}
