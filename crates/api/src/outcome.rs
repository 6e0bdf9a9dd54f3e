//! Reading a settled ask, for the clients that act on it.

use askbridge_core::Via;
use askbridge_core::text::quoted;

use crate::{AnswerView, AskView, ResponderView};

impl AskView {
    /// Whether its answer may grant a permission. Any program of the bridge's OS user can answer
    /// as the local admin, the agent included.
    pub fn can_grant(&self) -> bool {
        let is_person = |by: &ResponderView| by.via.is_some_and(|via| via != Via::Local);
        !self.answered_by.is_empty() && self.answered_by.iter().all(is_person)
    }
}

impl ResponderView {
    /// These people, for a model to read. A name that its bearer chose could be anyone's, or a
    /// sentence, so it is quoted with the account.
    pub fn cite(people: &[Self]) -> String {
        let name = |who: &Self| match (&who.person, &who.account) {
            (None, Some(account)) => format!("{} (account {})", quoted(&who.name), quoted(account)),
            _ => who.name.clone(),
        };
        people.iter().map(name).collect::<Vec<_>>().join(", ")
    }
}

impl AnswerView {
    /// The labels, and then any free text.
    pub fn given(&self) -> impl Iterator<Item = &str> {
        self.selected.iter().chain(&self.text).map(String::as_str)
    }
}
