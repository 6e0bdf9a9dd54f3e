//! Messages that are no part of a card: hints, refusals and the word that presses were missed.

use std::time::Duration;

use askbridge_api::receipt::sha256;
use askbridge_channel::{ErrorKind, Outgoing, fit};
use askbridge_core::{Account, Place, Style, Text, Timestamp};
use askbridge_store::{Job, JobChange, Lane, Notice, Priority, Proof, StoreError, TakenJob, Task};

use super::chat::ChatSender;
use crate::access::SignIns;
use crate::ledger::{Ledger, Next};
use crate::support::RunningTime;

/// A notice of this age is dropped, because the talk has moved on and it would only puzzle people.
const STALE_AFTER: Duration = Duration::from_secs(3600);

/// Whom a notice answers.
pub struct Addressee<'a> {
    pub user: &'a str,
    /// The message to reply to. A slash command leaves none.
    pub message: Option<&'a str>,
    pub in_private: bool,
    pub link_for: Option<Account>,
}

/// The job that sends `text` to a chat.
pub fn notice_job(
    connection: &str,
    place: &Place,
    to: Option<Addressee<'_>>,
    text: String,
    now: Timestamp,
) -> JobChange {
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
            agent: None,
        },
        due: now,
        priority: Priority::High,
        task: Task::Notice(Notice {
            name,
            place: place.clone(),
            text,
            reply_to: to.and_then(|to| to.message).map(str::to_owned),
            private_to: to.filter(|to| to.in_private).map(|to| to.user.to_owned()),
            created_at: now,
            link_for: to.and_then(|to| to.link_for.clone()),
        }),
    })
}

pub async fn send(
    ledger: &Ledger,
    sign_ins: &SignIns,
    chat: &ChatSender,
    taken: &TakenJob,
    lane_time: RunningTime,
    notice: &Notice,
) -> Result<Next, StoreError> {
    if ledger.time().certain_now().since(notice.created_at) > STALE_AFTER {
        return Ok(Next::Done);
    }
    let mut text = Text::plain(&notice.text);
    if let Some(account) = &notice.link_for {
        let Some(person) = ledger
            .directory()
            .actor_for_account(account.clone(), None)
            .person
        else {
            return Ok(Next::Done);
        };
        let (secret, _) = sign_ins
            .issue_link(person, Proof::Account(account.clone()))
            .await?;
        text.push(Style::Plain, "\n");
        text.push(Style::Link, sign_ins.url_of(&secret));
    }
    let adapter = chat.connection.adapter();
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
        match chat.call(adapter.post(&notice.place, &message)).await {
            Err(error) if error.is_transient() => {
                return Ok(chat.retry(taken, &error, lane_time.now()));
            }
            Err(error) if error.kind == ErrorKind::Refused && !message.plain => {
                message.plain = true;
            }
            // It is better to tell them in the open than to let them think that their answer counted.
            Err(_) if message.private_to.is_some() => {
                message.private_to = None;
                message.reply_to = notice.reply_to.clone();
            }
            Err(error) => {
                tracing::warn!(connection = chat.connection.name(), %error, "a notice was not sent");
                return Ok(Next::Done);
            }
            Ok(_) => return Ok(Next::Done),
        }
    }
}

fn digest(text: &str) -> String {
    sha256(text)[..24].to_owned()
}
