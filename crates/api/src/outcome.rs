//! Reading a settled ask, for the clients that act on it.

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
        let parts: Vec<&str> = caution.into_iter().chain(answer.notes.as_deref()).collect();
        (!parts.is_empty()).then(|| parts.join("\n"))
    }

    /// Whether the ask's answer may grant a permission. The local admin's may not, because any
    /// program of the bridge's OS user, the agent included, can answer as that admin.
    pub fn can_grant(&self) -> bool {
        let is_person = |by: &ResponderView| by.via.is_some_and(|via| via != Via::Local);
        !self.answered_by.is_empty() && self.answered_by.iter().all(is_person)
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
