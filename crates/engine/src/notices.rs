//! Messages that are no part of a card: hints, refusals and the word that presses were missed.

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_channel::{ErrorKind, Outgoing, fit};
use askbridge_core::{Account, Place, Style, Text};
use askbridge_store::{Job, JobChange, Lane, Notice, Proof, StoreError, TakenJob, Task};

use crate::Engine;
use crate::commit::ahead_of_posts;
use crate::lanes::{Line, Next};

/// By then the talk has moved on, and a hint would only puzzle.
const STALE_AFTER: Duration = Duration::from_secs(3600);

/// Whom a notice answers.
pub struct Addressee<'a> {
    pub user: &'a str,
    pub message: &'a str,
    pub in_private: bool,
    pub link_for: Option<Account>,
}

impl Engine {
    pub(crate) fn notice(
        &self,
        connection: &str,
        place: &Place,
        to: Option<Addressee<'_>>,
        text: String,
    ) -> JobChange {
        let now = self.now();
        let to = to.as_ref();
        let (thread, user) = (&place.thread, to.map(|to| to.user));
        // The same words to the same person are sent once, however fast they come.
        let name = digest(&format!(
            "{:?}",
            (connection, &place.chat, thread, user, &text)
        ));
        JobChange::Put(Job {
            lane: Lane::Chat {
                connection: connection.to_owned(),
                chat: place.chat.clone(),
            },
            due: ahead_of_posts(now),
            task: Task::Notice(Notice {
                name,
                place: place.clone(),
                text,
                reply_to: to.map(|to| to.message.to_owned()),
                private_to: to.filter(|to| to.in_private).map(|to| to.user.to_owned()),
                created_at: now,
                link_for: to.and_then(|to| to.link_for.clone()),
            }),
        })
    }

    pub(crate) async fn send_notice(
        &self,
        line: &Line,
        taken: &TakenJob,
        notice: &Notice,
    ) -> Result<Next, StoreError> {
        if self.now().since(notice.created_at) > STALE_AFTER {
            return Ok(Next::Done);
        }
        let mut text = Text::plain(&notice.text);
        if let Some(account) = &notice.link_for {
            let Some(person) = self
                .directory()
                .actor_for_account(account.clone(), None)
                .person
            else {
                return Ok(Next::Done);
            };
            let (secret, _) = self
                .issue_link(person, Proof::Account(account.clone()))
                .await?;
            text.push(Style::Plain, "\n");
            text.push(Style::Link, format!("{}/login/{secret}", self.address));
        }
        let adapter = &line.connection.adapter;
        let mut message = Outgoing {
            key: digest(&format!("{notice:?}")),
            text: fit::shorten_text(&text, adapter.capabilities().fits),
            reply_to: notice
                .reply_to
                .clone()
                .filter(|_| notice.private_to.is_none()),
            private_to: notice.private_to.clone(),
            ..Outgoing::default()
        };
        loop {
            match line.call(adapter.post(&notice.place, &message)).await {
                Err(error) if error.is_passing() => return Ok(self.retry(taken, &error)),
                Err(error) if error.kind == ErrorKind::Refused && !message.plain => {
                    message.plain = true;
                }
                // Better told in the open than left to think that their answer counted.
                Err(_) if message.private_to.is_some() => {
                    message.private_to = None;
                    message.reply_to = notice.reply_to.clone();
                }
                _ => return Ok(Next::Done),
            }
        }
    }
}

fn digest(text: &str) -> String {
    sha256(text)[..24].to_owned()
}
