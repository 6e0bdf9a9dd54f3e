//! Which of an ask's comments are news to the model. The model keeps the count and passes it back,
//! so a result that is lost on its way marks nothing as read.

use askbridge_api::{AskView, Author, CommentView};

/// How many of an ask's comments the model has seen, if it said so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seen(pub Option<usize>);

impl Seen {
    /// A count that is higher than the ask's is a slip, and would hide the next comments.
    pub fn checked(self, ask: &AskView) -> Self {
        Self(self.0.filter(|count| *count <= ask.comments.len()))
    }

    /// For a reply that gave no count. The model has surely seen only the first of the people's
    /// comments before it, because the others may have come while it wrote.
    pub fn before_reply(self, ask: &AskView) -> Self {
        let mut runs = ask.comments.chunk_by(|a, b| a.from == b.from).rev();
        match (self.0, runs.next(), runs.next()) {
            (None, Some([reply]), Some([_, later @ ..]))
                if reply.from == Author::Agent && !later.is_empty() =>
            {
                Self(Some(ask.comments.len() - 1 - later.len()))
            }
            _ => self,
        }
    }

    /// The comments that a result lists: those that were not seen, or all if that is unknown.
    pub fn listed(self, ask: &AskView) -> &[CommentView] {
        let rest = self.0.and_then(|count| ask.comments.get(count..));
        rest.unwrap_or(&ask.comments)
    }

    /// People's comments that were not seen. If that is unknown, those since the agent's last one.
    pub fn unread(self, ask: &AskView) -> Vec<&CommentView> {
        let is_agents = |comment: &CommentView| comment.from == Author::Agent;
        let replied = || ask.comments.iter().rposition(is_agents).map(|at| at + 1);
        let first = self.0.or_else(replied).unwrap_or(0);
        let later = ask.comments.iter().skip(first);
        later.filter(|comment| !is_agents(comment)).collect()
    }

    pub fn has_unread(self, ask: &AskView) -> bool {
        !self.unread(ask).is_empty()
    }
}
