//! Each comment is stored once, and is shown in the chats that may see it.

use askbridge_channel::{Backlog, Feedback};
use askbridge_core::{Comment, Delivery, EntryKind, EventKind};

use super::{Case, Promises};
use crate::ledger::{Deed, Fate, Meaning};
use crate::platform::is_direct;

impl Case<'_> {
    pub fn comments(&self) -> Promises {
        let (ask, stored) = (self.ask, &self.ask.comments);
        let replies = self.ledger.replies.iter().filter(|(id, _)| *id == ask.id);
        let mut replies: Vec<&str> = replies.map(|(_, text)| text.as_str()).collect();
        let by_agent = stored.iter().filter(|comment| comment.by.is_none());
        let mut by_agent: Vec<&str> = by_agent.map(|comment| comment.text.as_str()).collect();
        replies.sort_unstable();
        by_agent.sort_unstable();
        let was_made = |comment: &Comment| {
            let same = stored.iter().filter(|other| {
                (&other.by, &other.text, other.files.len())
                    == (&comment.by, &comment.text, comment.files.len())
            });
            comment.by.is_none() || same.count() <= self.sources(comment).len()
        };
        let is_lost = |deed: &&Deed| {
            matches!(&deed.meaning, Meaning::Comment(text) if stored.iter().all(|comment| comment.text != *text))
                && self.must_be_stored(deed)
        };
        let events = self
            .events
            .iter()
            .filter(|event| event.kind == EventKind::Commented);
        let counts = [
            self.count(|what| *what == EntryKind::Commented),
            events.count(),
        ];
        let mut promises = vec![
            (
                replies == by_agent,
                "the agent's comments are not stored once each",
            ),
            (
                stored.iter().all(was_made),
                "a comment is stored twice, or nobody made it",
            ),
            (
                !self.deeds.iter().any(is_lost),
                "a person's comment was lost",
            ),
            (
                stored
                    .iter()
                    .filter_map(|comment| comment.by.as_ref())
                    .all(|by| self.is_addressee(&by.name)),
                "someone who may not answer has commented",
            ),
            (
                counts == [stored.len(); 2],
                "its comments and their events differ",
            ),
        ];
        for delivery in ask
            .deliveries
            .iter()
            .filter(|delivery| delivery.mains().next().is_some())
        {
            let (platform, chat) = (&delivery.destination.connection, &delivery.place.chat);
            let (shown, can_search) = (
                self.shown_in(platform, chat),
                self.node.platform(platform).backlog == Backlog::History,
            );
            for index in 0..stored.len() {
                let heading = format!("💬 {} · comment {},", ask.code, index + 1);
                let copies = shown
                    .iter()
                    .filter(|text| text.starts_with(&heading))
                    .count();
                let is_due = self.is_due(index, delivery);
                promises.extend([
                    (
                        is_due != Some(true) || copies > 0,
                        "a comment is missing under a card",
                    ),
                    (
                        is_due != Some(false) || copies == 0,
                        "a comment is shown in a chat that it is not for",
                    ),
                    (copies < 2 || !can_search, "a comment is shown twice"),
                ]);
            }
        }
        promises
    }

    fn must_be_stored(&self, deed: &Deed) -> bool {
        match (&deed.fate, &deed.chat) {
            (Fate::Acknowledged(feedback), _) => !matches!(feedback, Feedback::Tell(_)),
            (Fate::Kept, Some((platform, _))) => {
                // The bridge reads the history of no card that was closed when it stopped hearing.
                let may_go_unread = self.node.platform(platform).has_only_in_history(deed.at)
                    && self.settled_at() < deed.at;
                self.was_permitted(deed) && self.is_whole(deed) && !may_go_unread
            }
            _ => false,
        }
    }

    /// The deeds that can have made a person's comment. Whatever is typed on a settled card is one.
    fn sources(&self, comment: &Comment) -> Vec<&Deed> {
        let is_source = |deed: &&Deed| {
            let text = match &deed.meaning {
                Meaning::Comment(text) => Some(text),
                _ => deed
                    .typed
                    .as_ref()
                    .filter(|_| self.ask.outcome.is_some() && !self.was_open_for(comment)),
            };
            comment.by.as_ref().is_some_and(|by| by.name == deed.person)
                && text == Some(&comment.text)
                && comment.files.len() == usize::from(deed.file.is_some())
        };
        self.deeds.iter().copied().filter(is_source).collect()
    }

    fn was_open_for(&self, comment: &Comment) -> bool {
        let open = self
            .entries
            .iter()
            .take_while(|(_, entry)| !matches!(entry.what, EntryKind::Settled(_)));
        let count = open
            .filter(|(_, entry)| entry.what == EntryKind::Commented)
            .count();
        self.ask
            .comments
            .iter()
            .take(count)
            .any(|earlier| std::ptr::eq(earlier, comment))
    }

    /// Whether the comment with this index belongs under this card, or `None` if it is not known
    /// where it, or what it replies to, was made.
    fn is_due(&self, index: usize, delivery: &Delivery) -> Option<bool> {
        let comments = &self.ask.comments;
        let is_here = |deed: &Deed| {
            deed.chat.as_ref().is_some_and(|(platform, chat)| {
                *platform == delivery.destination.connection && *chat == delivery.place.chat
            })
        };
        let is_private = |deed: &Deed| deed.chat.as_ref().is_some_and(|(_, chat)| is_direct(chat));
        let source = |comment| match self.sources(comment)[..] {
            [deed] => Some(deed),
            _ => None,
        };
        if comments[index].by.is_some() {
            let deed = source(&comments[index])?;
            return Some(if is_here(deed) {
                deed.typed.is_none()
            } else {
                !is_private(deed)
            });
        }
        // The agent may reply to a row of comments one at a time.
        let earlier = comments[..index].iter().rev();
        let replies = earlier.clone().take_while(|c| c.by.is_none()).count();
        let row = earlier.skip(replies).take_while(|c| c.by.is_some());
        let is_reply = replies < row.clone().count();
        let replied_to = row.filter(|_| is_reply);
        let mut deeds: Vec<&Deed> = replied_to.map(source).collect::<Option<_>>()?;
        deeds.retain(|deed| is_private(deed));
        Some(deeds.is_empty() || deeds.into_iter().any(is_here))
    }
}
