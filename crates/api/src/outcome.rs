//! Reading a settled ask, for the clients that act on it.

use std::fmt;

use askbridge_core::Via;
use askbridge_core::text::quoted;

use crate::{AnswerView, AskView, ResponderView};

/// What a model is told about text that was given in place of an option.
pub const NO_OPTION: &str = "No option was chosen. Read what the person wrote, and do not take it as choosing or approving one.";

impl AskView {
    /// Whether `answer` is text that was given in place of one of its question's options.
    pub fn chose_no_option(&self, answer: &AnswerView) -> bool {
        let mut asked = self.questions.iter().filter(|q| q.id == answer.id);
        answer.selected.is_empty() && asked.any(|question| !question.options.is_empty())
    }

    /// What goes with `answer` in Claude Code's `annotations`, which has only the field `notes`.
    pub fn annotation(&self, answer: &AnswerView) -> Option<String> {
        let caution = self.chose_no_option(answer).then_some(NO_OPTION);
        let said = caution
            .into_iter()
            .chain(answer.notes.as_deref())
            .map(str::to_owned);
        let parts: Vec<String> = said.chain(answer.file_lines()).collect();
        (!parts.is_empty()).then(|| parts.join("\n"))
    }

    /// Whether the ask was answered in a way that may grant a permission.
    pub fn can_grant(&self) -> bool {
        !self.answered_by.is_empty() && self.doubt().is_none()
    }

    /// Why the ask's answer may not be a person's, if it may not.
    pub fn doubt(&self) -> Option<Doubt> {
        self.answered_by.iter().find_map(|by| match by.via {
            None | Some(Via::Local) => Some(Doubt::Local),
            Some(_) => by.untrusted.then_some(Doubt::Relay),
        })
    }
}

/// Why an answer grants no permission. It is displayed with its mend, which is for an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Local,
    Relay,
}

impl Doubt {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Local => "any program on this machine could have given it",
            Self::Relay => "it came through a relay that is not trusted to say who wrote it",
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mend = match self {
            Self::Local => "run `askbridge init`, so that people answer as themselves",
            Self::Relay => {
                "answer in the inbox or another chat, or set `trusted = true` on that connection \
                 if its senders cannot be forged"
            }
        };
        write!(
            f,
            "that answer grants no permission, since {}; {mend}",
            self.cause()
        )
    }
}

impl ResponderView {
    /// Lists these people for a model to read. A name that the user chose could be anyone's, or
    /// could be an instruction, so it is quoted and given with the account.
    pub fn cite(people: &[Self]) -> String {
        let name = |who: &Self| match (&who.person, &who.account) {
            (None, Some(account)) => format!("{} (account {})", quoted(&who.name), quoted(account)),
            _ => who.name.clone(),
        };
        people.iter().map(name).collect::<Vec<_>>().join(", ")
    }
}

impl AnswerView {
    /// The selected labels, followed by any free text.
    pub fn given(&self) -> impl Iterator<Item = &str> {
        self.selected.iter().chain(&self.text).map(String::as_str)
    }
}
