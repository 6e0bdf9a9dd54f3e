//! Questions, and what counts as an answer to one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ask::is_default;
use crate::text::{fold, is_blank};
use crate::{Attachment, Language, Marks, ValueRule, limits};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub header: Option<String>,
    pub text: String,
    /// The options to choose from. A free-text question has none.
    pub options: Vec<Choice>,
    pub multi_select: bool,
    pub allow_other: bool,
    /// Text to accept or correct. A question that has it has no options.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proposal: Option<String>,
    /// What the text must be, for a number or a date. An option may be chosen in its place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<ValueRule>,
}

/// One option of a question.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
    /// A preview of the option, in Markdown.
    pub preview: Option<String>,
    pub recommended: bool,
    /// Whether a note is refused with this option, because the agent would not pass it on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refuses_note: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// The indexes of the selected options, in ascending order.
    pub selected: Vec<usize>,
    pub text: Option<String>,
    pub notes: Option<String>,
    /// The number or the date that `text` gives.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<Attachment>,
}

/// How an answer breaks its question's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Empty,
    NoSuchOption,
    OnlyOne,
    NoFreeText,
    TextTooLong,
    NotesTooLong,
    /// The option with this index takes no note.
    NoNote(usize),
    /// The text is not of the question's type.
    NotAValue,
    /// The text could be either of two numbers or dates.
    AmbiguousValue,
    OutOfRange,
    /// The request does not allow files.
    NoFiles,
    TooManyFiles,
}

impl Question {
    /// Whether the options' keys are letters. They are when a label starts with a digit, or a number
    /// or a date may be typed, since that could be mistaken for a key.
    pub fn has_letter_keys(&self) -> bool {
        self.value.is_some()
            || self
                .options
                .iter()
                .any(|option| fold(&option.label).starts_with(char::is_numeric))
    }

    /// What people type or press for each option: `1`, `2`… or `A`, `B`….
    pub fn keys(&self) -> Vec<String> {
        let count = self.options.len();
        if self.has_letter_keys() {
            ('A'..='Z').take(count).map(String::from).collect()
        } else {
            (1..=count).map(|key| key.to_string()).collect()
        }
    }

    /// Whether any option takes a note.
    pub fn takes_notes(&self) -> bool {
        self.options.iter().any(|option| !option.refuses_note)
    }

    /// The first selected option that takes no note, if the answer has a note or a file.
    fn refuser_of_note(&self, answer: &Answer) -> Option<usize> {
        let has_note = answer.notes.is_some() || !answer.files.is_empty();
        let mut selected = answer.selected.iter().copied();
        selected.find(|option| has_note && self.options[*option].refuses_note)
    }

    pub fn labels(&self, answer: &Answer) -> Vec<&str> {
        let selected = answer.selected.iter();
        selected
            .filter_map(|index| Some(self.options.get(*index)?.label.as_str()))
            .collect()
    }

    /// The answer that `on_timeout: "recommended"` takes: the recommended options, or else the
    /// first option.
    pub fn default_answer(&self) -> Answer {
        let most = if self.multi_select { usize::MAX } else { 1 };
        let recommended = (0..self.options.len()).filter(|i| self.options[*i].recommended);
        let mut selected: Vec<usize> = recommended.take(most).collect();
        if selected.is_empty() && !self.options.is_empty() {
            selected.push(0);
        }
        Answer {
            selected,
            ..Answer::default()
        }
    }

    /// Whether files with no text are an answer.
    pub fn takes_files_alone(&self) -> bool {
        self.allow_other && self.proposal.is_none() && self.value.is_none()
    }

    /// Gives a finished answer its value, from the text that a person typed in `language`, and checks it.
    pub fn complete(&self, mut answer: Answer, language: Language) -> Result<Answer, Flaw> {
        // Forms and chats trim text and change its line ends, which is no correction.
        let bare = |text: &str| text.trim().replace("\r\n", "\n");
        let proposal = self.proposal.as_deref();
        let is_proposal =
            proposal.is_some() && proposal.map(bare) == answer.text.as_deref().map(bare);
        if is_proposal {
            answer.text.clone_from(&self.proposal);
        }
        if let (Some(rule), Some(text), None) = (&self.value, &answer.text, &answer.value)
            && !is_blank(text)
        {
            let language = if is_proposal {
                Language::English
            } else {
                language
            };
            answer.value = Some(rule.kind.read(text, language)?);
        }
        self.check(&answer).map(|()| answer)
    }

    pub fn check(&self, answer: &Answer) -> Result<(), Flaw> {
        self.check_unfinished(answer)?;
        let is_files = !answer.files.is_empty() && self.takes_files_alone();
        if answer.selected.is_empty() && answer.text.is_none() && !is_files {
            return Err(Flaw::Empty);
        }
        match self.value.as_ref().filter(|_| answer.selected.is_empty()) {
            Some(rule) => rule.check_range(answer.value.as_ref().ok_or(Flaw::NotAValue)?),
            None => Ok(()),
        }
    }

    /// Like [`Self::check`], but for a draft's answer, which may still be empty.
    pub fn check_unfinished(&self, answer: &Answer) -> Result<(), Flaw> {
        let longer = |text: &Option<String>, limit: usize| {
            text.as_ref().is_some_and(|t| t.chars().count() > limit)
        };
        let given = answer.selected.len() + usize::from(answer.text.is_some());
        let in_order = answer.selected.is_sorted_by(|a, b| a < b);
        if !in_order || answer.selected.last() >= Some(&self.options.len()) {
            Err(Flaw::NoSuchOption)
        } else if answer.text.is_some() && !self.allow_other {
            Err(Flaw::NoFreeText)
        } else if given > 1 && !self.multi_select {
            Err(Flaw::OnlyOne)
        } else if [&answer.text, &answer.notes]
            .into_iter()
            .flatten()
            .any(|t| is_blank(t))
        {
            Err(Flaw::Empty)
        } else if longer(&answer.text, limits::FREE_TEXT) {
            Err(Flaw::TextTooLong)
        } else if longer(&answer.notes, limits::NOTES) {
            Err(Flaw::NotesTooLong)
        } else if let Some(option) = self.refuser_of_note(answer) {
            Err(Flaw::NoNote(option))
        } else {
            Ok(())
        }
    }
}

impl Choice {
    /// Whether the option is recommended and its label does not already say so.
    pub fn needs_recommended_tag(&self) -> bool {
        self.recommended && Self::without_recommendation(&self.label).is_none()
    }

    /// The label without a closing `(Recommended)`, if it has one.
    pub fn without_recommendation(label: &str) -> Option<&str> {
        const SUFFIX: &str = "(recommended)";
        let label = label.trim_end();
        let (name, suffix) = label.split_at_checked(label.len().checked_sub(SUFFIX.len())?)?;
        suffix.eq_ignore_ascii_case(SUFFIX).then(|| name.trim_end())
    }
}

impl Answer {
    pub fn marks(&self) -> Marks {
        let bit = |index: &usize| 1u32.checked_shl(*index as u32).unwrap_or(0);
        Marks {
            ticks: self.selected.iter().map(bit).fold(0, |all, bit| all | bit),
            text: self.text.is_some(),
            note: self.notes.is_some(),
        }
    }

    pub fn select(&mut self, option: usize, selected: bool) {
        match (self.selected.binary_search(&option), selected) {
            (Err(at), true) => self.selected.insert(at, option),
            (Ok(at), false) => drop(self.selected.remove(at)),
            _ => {}
        }
    }
}
