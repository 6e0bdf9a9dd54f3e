//! The messages that show an ask's comments under one of its cards.

use askbridge_core::present::{self, DOT};
use askbridge_core::text::visible;
use askbridge_core::{Role, Text, say};

use super::{Card, Post};
use crate::fit::split;
use crate::markdown;

impl Card<'_> {
    /// The next message of the earliest comment that this chat has yet to get whole.
    pub(super) fn comment(&self) -> Option<Post> {
        let (ask, delivery) = (self.ask, self.delivery);
        let is_missing = |role: &Role| {
            !delivery.skipped.contains(role) && delivery.messages.iter().all(|m| m.role != *role)
        };
        let comments = ask.comments.iter().enumerate();
        // Comments are posted in order, so the earlier ones need not be laid out again.
        let latest = delivery.messages.iter().rev().find_map(|m| match m.role {
            Role::Comment { index, .. } => Some(index),
            _ => None,
        });
        let mut due = comments
            .skip(latest.unwrap_or(0))
            .filter(|(_, comment)| comment.is_due_at(self.index));
        let (role, text) = due.find_map(|(index, comment)| {
            let parts = self.comment_parts(index).into_iter().enumerate();
            let parts = parts.map(|(part, text)| (Role::Comment { index, part }, text));
            // A person's files are not masked, so they are only named in other chats.
            let files = (0..comment.files.len()).filter(|_| comment.by.is_none());
            let files = files.map(|file| {
                (
                    Role::CommentFile { index, file },
                    present::comment_caption(ask, index, file),
                )
            });
            parts.chain(files).find(|(role, _)| is_missing(role))
        })?;
        self.under_card(text, role)
    }

    fn comment_parts(&self, index: usize) -> Vec<Text> {
        let (ask, comment) = (self.ask, &self.ask.comments[index]);
        let body = match comment.by {
            Some(_) => Text::plain(visible(&comment.text)).linked(),
            None => markdown::render(&comment.text),
        };
        let body = Text::join(
            [&body, &present::comment_ending(ask, index, self.delivery)],
            "\n",
        );
        let heading = present::comment_heading(ask, index);
        let with_heading = |number: usize, count: usize, part: &Text| {
            let which = say!(
                ask.policy.language,
                "part-of",
                number = number,
                count = count
            );
            let heading = if count > 1 {
                format!("{heading}{DOT}{which}")
            } else {
                heading.clone()
            };
            Text::join([&Text::plain(heading), part], "\n")
        };
        let parts = split(&body, |part| {
            (self.capabilities.fits)(&with_heading(99, 99, part))
        });
        let numbered = parts.iter().zip(1..);
        numbered
            .map(|(part, number)| with_heading(number, parts.len(), part))
            .collect()
    }
}
