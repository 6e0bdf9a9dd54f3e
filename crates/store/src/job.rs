//! Work that must be done even if the process dies first.

use askbridge_core::{Account, Actor, AskId, Language, ListButton, Place, Timestamp, Typed};
use serde::{Deserialize, Serialize};

use crate::Event;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub lane: Lane,
    pub due: Timestamp,
    pub task: Task,
    #[serde(default, skip_serializing_if = "Priority::is_normal")]
    pub priority: Priority,
}

/// Among the jobs of a lane that are due, the higher priority goes first. No priority makes a job
/// run before it is due.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    #[default]
    Normal,
    High,
}

/// Jobs in one lane never hold up another lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    Timers,
    Chat {
        connection: String,
        chat: String,
        /// Whose cards these are. Notices have no agent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        agent: Option<String>,
    },
    Webhook {
        agent: String,
    },
    /// The reading of one connection's cards, nearest deadline first.
    Reads {
        connection: String,
    },
    /// The fetching of the files that people send on one connection.
    Downloads {
        connection: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Make this card match its ask.
    Sync {
        ask: AskId,
        delivery: usize,
    },
    /// Read what people have done on this card.
    Read {
        ask: AskId,
        delivery: usize,
    },
    Deadline {
        ask: AskId,
    },
    /// Send the ask's next reminder, or escalate it.
    Alarm {
        ask: AskId,
    },
    /// Remove the attachments that were stored for an ask whose own commit never followed.
    Sweep {
        ask: AskId,
    },
    /// Remove a file that was stored for an answer or a comment, unless its ask still has it.
    SweepFile {
        ask: AskId,
        index: usize,
    },
    /// Give a held answer its effect.
    Release {
        ask: AskId,
    },
    Download(Box<Download>),
    Notice(Notice),
    Reminder(SharedReminder),
    /// Send this event to its agent's webhook, with this `webhook-id`.
    Webhook {
        id: String,
        event: Event,
    },
}

/// A reply that is decided once its files have been fetched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Download {
    pub ask: AskId,
    /// The delivery that it was typed at, or `None` for a reply by code from another chat.
    pub delivery: Option<usize>,
    pub place: Place,
    /// The id of its message.
    pub message: String,
    pub actor: Actor,
    /// The reply, whose files have only their names.
    pub typed: Typed,
    /// What the adapter needs in order to fetch each of those files.
    pub handles: Vec<String>,
}

impl Download {
    /// The name that tells it from its ask's other downloads.
    pub fn id(&self) -> String {
        format!("{}/{}", self.place.chat, self.message)
    }
}

/// The reminders that fell due together at one place, which go out as one message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedReminder {
    /// The post's idempotency key.
    pub key: String,
    pub place: Place,
    pub language: Language,
    pub created_at: Timestamp,
    pub asks: Vec<DueReminder>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DueReminder {
    pub ask: AskId,
    pub delivery: usize,
    /// Which of the ask's reminders it is. A later one takes its place.
    pub number: usize,
}

/// A message that is no part of a card, such as a hint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// Notices with the same name merge while they wait.
    pub name: String,
    pub place: Place,
    pub text: String,
    pub reply_to: Option<String>,
    pub private_to: Option<String>,
    pub created_at: Timestamp,
    /// A sign-in link for this account's owner goes after the text. It is made when the notice is
    /// sent, so that its secret is never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link_for: Option<Account>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buttons: Vec<ListButton>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobChange {
    /// Replaces any job with the same [`Task::name`].
    Put(Job),
    Remove(Task),
}

#[derive(Clone, Debug, Default)]
pub struct DueJobs {
    pub jobs: Vec<TakenJob>,
    /// The time at which to look again, if the lane holds any other job.
    pub next_at: Option<Timestamp>,
    /// Whether a job was passed over that is still under an earlier lease. It may be free long
    /// before that lease ends.
    pub awaits_lease: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TakenJob {
    pub job: Job,
    /// The number of retries since the job was last put.
    pub attempts: u32,
    /// Whether an earlier run may have begun the job and never released it.
    pub interrupted: bool,
    /// The number that tells this lease from any later put or lease of the same job.
    pub ticket: u64,
}

impl Priority {
    pub(crate) const HIGHEST_FIRST: [Self; 2] = [Self::High, Self::Normal];

    fn is_normal(&self) -> bool {
        *self == Self::Normal
    }
}

impl Task {
    /// The ask whose removal also removes this task's job.
    pub fn ask(&self) -> Option<&AskId> {
        match self {
            Self::Sync { ask, .. }
            | Self::Read { ask, .. }
            | Self::Deadline { ask }
            | Self::Alarm { ask }
            | Self::Sweep { ask }
            | Self::SweepFile { ask, .. }
            | Self::Release { ask } => Some(ask),
            Self::Download(download) => Some(&download.ask),
            Self::Webhook { event, .. } => Some(&event.ask),
            Self::Notice(_) | Self::Reminder(_) => None,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Sync { ask, delivery } => format!("sync/{ask}/{delivery}"),
            Self::Read { ask, delivery } => format!("read/{ask}/{delivery}"),
            Self::Deadline { ask } => format!("deadline/{ask}"),
            Self::Alarm { ask } => format!("alarm/{ask}"),
            Self::Sweep { ask } => format!("sweep/{ask}"),
            Self::SweepFile { ask, index } => format!("sweep/{ask}/{index}"),
            Self::Release { ask } => format!("release/{ask}"),
            Self::Download(download) => format!("download/{}/{}", download.ask, download.id()),
            Self::Reminder(reminder) => format!("reminder/{}", reminder.key),
            Self::Notice(notice) => format!("notice/{}", notice.name),
            Self::Webhook { id, .. } => format!("webhook/{id}"),
        }
    }
}
