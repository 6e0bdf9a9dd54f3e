//! Making the job that sends a notice.

use askbridge_api::receipt::sha256;
use askbridge_core::{Account, ListButton, Place, Timestamp};
use askbridge_store::{Job, JobChange, Lane, Notice, Priority, Task};

/// Whom a notice answers.
pub struct Addressee<'a> {
    pub user: &'a str,
    /// The message to reply to. A slash command leaves none.
    pub message: Option<&'a str>,
    pub in_private: bool,
    pub link_for: Option<Account>,
    pub buttons: Vec<ListButton>,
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
    let name = notice_digest(&format!(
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
            buttons: to.map(|to| to.buttons.clone()).unwrap_or_default(),
        }),
    })
}

/// A digest that is short enough to be a post's idempotency key.
pub fn notice_digest(text: &str) -> String {
    sha256(text)[..24].to_owned()
}
