//! Reading a claimed message as an answer to one question.

mod options;
mod permission;
mod remarks;

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{fold, is_blank};
use crate::{Ask, AskKind, Language, Question};
pub(crate) use options::simplify;
use options::{Options, Selection};
pub use remarks::comment_text;

/// What a reading depends on, besides the question.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Whether `back` and `start over` have something to act on.
    pub has_steps: bool,
    /// For a `permission` ask, the language whose "yes" and "no" answer it, as the English ones do.
    pub permission: Option<Language>,
    /// Whether files came with the text.
    pub has_files: bool,
    /// Whether the platform says that the text starts with a mention.
    pub starts_with_mention: bool,
    /// Whether the reply continues a follow-up, so that a question in it is its answer.
    pub continues: bool,
    /// Whether the agent has commented. A `yes` may then be meant for what it said.
    pub agent_has_commented: bool,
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
    Undo,
    /// With the names of those to hand over to.
    HandOver(Vec<String>),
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
    /// The reply is a comment, such as a question back.
    Comment,
    /// The reply starts with a mention of someone, so it is talk among people.
    Talk,
    /// The reply agrees or declines, but does not surely allow or deny.
    NotYesOrNo,
    /// The reply is nearly `dismiss` or `hand over: NAME`.
    NearWord,
    /// Files came with no text, or with a word that cannot take them along.
    FilesAlone,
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
static HAND_OVER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?i-u:hand ?over)(?: (?i-u:to))? ?[:：]"));
static UNDO: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^/?undo(?: (?:that|this|it))?(?:,? (?:pls|please))?$"));
/// What people type when they mean one of the words, and do not know its form.
static NEAR_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:dismiss (?:that|this|it|pls|please)|hand ?(?:it |this )?over(?: to)? [^ ]+)(?:,? (?:pls|please))?$",
    )
});
static NOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[,;]?\s)(?i-u:notes?) ?[:：]"));

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Reads `reply`. It is left to [`Question::check`] to say whether the question allows the result.
pub fn read(question: &Question, reply: &str, rules: Rules) -> Reading {
    let reply = reply.trim_matches(|c: char| c.is_whitespace() || is_direction_mark(c));
    let options = Options::of(question);
    if let Some(mark) = MARK.find(reply).filter(|_| !options.is_label(reply)) {
        return read_marked(question, &options, &reply[mark.end()..], rules);
    }
    if question.proposal.is_some() && bare_word(unstyled(reply)) == "accept" {
        return Reading::Text {
            text: question.proposal.clone().unwrap_or_default(),
            marked: true,
        };
    }
    match read_unmarked(question, &options, reply, rules) {
        Reading::Word(_) if rules.has_files => Reading::Unclear(Unclear::FilesAlone),
        Reading::Choice { by_key: false, .. }
        | Reading::Text { .. }
        | Reading::Unclear(Unclear::NotYesOrNo | Unclear::NoteAlone | Unclear::FilesAlone)
            if rules.agent_has_commented =>
        {
            Reading::Unclear(Unclear::Comment)
        }
        Reading::Text { .. } if question.proposal.is_some() => Reading::Unclear(Unclear::Comment),
        reading => reading,
    }
}

pub fn is_undo(reply: &str) -> bool {
    UNDO.is_match(&bare_word(unstyled(reply.trim())))
}

/// Reads what follows `answer:`.
fn read_marked(question: &Question, options: &Options, rest: &str, rules: Rules) -> Reading {
    // A correction that starts on a line of its own keeps its indentation.
    let own_lines = rest.trim_start_matches(' ').strip_prefix('\n');
    let text = own_lines
        .filter(|_| question.proposal.is_some())
        .unwrap_or(rest.trim_start());
    let as_text = |text: &str| Reading::Text {
        text: text.to_owned(),
        marked: true,
    };
    if is_blank(text) {
        return if rules.has_files {
            as_text("")
        } else {
            Reading::Unclear(Unclear::Blank)
        };
    }
    match read_choice(question, options, text) {
        // After `answer:`, a number that is not a key is free text.
        Some(Reading::Unclear(unclear)) if unclear != Unclear::Ambiguous => as_text(text),
        reading => reading.unwrap_or_else(|| as_text(text)),
    }
}

fn read_unmarked(question: &Question, options: &Options, reply: &str, rules: Rules) -> Reading {
    let as_text = |text: &str| Reading::Text {
        text: text.to_owned(),
        marked: false,
    };
    if is_blank(reply) {
        return match rules.has_files {
            true if question.options.is_empty() && question.takes_files_alone() => as_text(""),
            true => Reading::Unclear(Unclear::FilesAlone),
            false => Reading::Unclear(Unclear::Blank),
        };
    }
    let yes_or_no = || {
        let (head, notes) = split_note(options, unstyled(reply));
        permission::read(question, head, notes, rules.permission?)
    };
    match read_choice(question, options, reply) {
        // `y` and `n` look like keys that no option has.
        Some(reading @ Reading::Unclear(Unclear::NoSuchKey)) => yes_or_no().unwrap_or(reading),
        Some(reading) => reading,
        None => read_word(unstyled(reply), rules.has_steps)
            .or_else(yes_or_no)
            .or_else(|| remarks::read(reply, rules).map(Reading::Unclear))
            .unwrap_or_else(|| as_text(reply)),
    }
}

/// A word without the marks that set it in bold, in italics or as code.
fn unstyled(reply: &str) -> &str {
    let within = |mark: &&str| reply.strip_prefix(*mark)?.strip_suffix(*mark);
    ["**", "__", "*", "_", "`"]
        .iter()
        .find_map(within)
        .unwrap_or(reply)
}

fn bare_word(reply: &str) -> String {
    fold(reply).trim_end_matches(['.', '!', ' ']).to_owned()
}

fn read_word(reply: &str, has_steps: bool) -> Option<Reading> {
    if let Some(word) = DISMISS.find(reply) {
        let reason = Some(reply[word.end()..].trim()).filter(|reason| !is_blank(reason));
        return Some(Reading::Word(Word::Dismiss(reason.map(str::to_owned))));
    }
    if let Some(word) = HAND_OVER.find(reply) {
        let names = reply[word.end()..]
            .split(',')
            .map(|name| name.trim().to_owned());
        return Some(Reading::Word(Word::HandOver(names.collect())));
    }
    Some(match bare_word(reply).as_str() {
        word if UNDO.is_match(word) => Reading::Word(Word::Undo),
        word if NEAR_WORD.is_match(word) => Reading::Unclear(Unclear::NearWord),
        "hand over" => Reading::Word(Word::HandOver(Vec::new())),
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
    if question.value.is_some() && head.contains(char::is_numeric) && !options.is_label(head) {
        return None;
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
            ..Self::default()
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
                        | Unclear::FilesAlone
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
