//! Which asks belong to the conversation that makes a call.

use crate::tools::Tool;

/// The context of `ask_owner` for HTTP clients that name none.
const SHARED: &str = "mcp";

#[derive(Clone, Debug)]
pub enum Context {
    /// Every ask of the conversation has this context.
    Own(String),
    /// Only `ask_user` is the conversation's own, if it has a name at all. `ask_owner` has a context
    /// that the agent's clients share, so that a later run finds its answers.
    Split { conversation: Option<String> },
}

/// A context that `get_answers` reads.
pub struct Listed<'a> {
    pub name: &'a str,
    pub only_deferred: bool,
}

impl Context {
    pub fn of_new_ask(&self, tool: Tool) -> Option<&str> {
        match self {
            Self::Own(name) => Some(name),
            Self::Split { .. } if tool == Tool::AskOwner => Some(SHARED),
            Self::Split { conversation } => conversation.as_deref(),
        }
    }

    pub fn listed(&self) -> impl Iterator<Item = Listed<'_>> {
        let own = self.of_new_ask(Tool::AskUser).map(|name| Listed {
            name,
            only_deferred: false,
        });
        let shared = matches!(self, Self::Split { .. }).then_some(Listed {
            name: SHARED,
            only_deferred: true,
        });
        own.into_iter().chain(shared)
    }
}
