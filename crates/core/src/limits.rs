//! The documented limits. Text is counted in code points.

use std::time::Duration;

pub const QUESTIONS: usize = 5;
pub const OPTIONS: usize = 25;
/// The longest label, id, header, context or source.
pub const NAME: usize = 200;
pub const DESCRIPTION: usize = 500;
pub const QUESTION: usize = 2_000;
/// The greatest length of all the previews of an ask together.
pub const PREVIEWS: usize = 40_000;
pub const DETAILS: usize = 20_000;
pub const FREE_TEXT: usize = 3_000;
/// The longest note, or reason for a dismissal.
pub const NOTES: usize = 1_000;
pub const METADATA_BYTES: usize = 16 * 1024;
pub const BODY_BYTES: usize = 1024 * 1024;
pub const JSON_DEPTH: usize = 32;
/// The longest time to a deadline, which is a leap year.
pub const DEADLINE: Duration = Duration::from_secs(366 * 24 * 3600);
pub const ATTACHMENTS: usize = 5;
pub const ATTACHMENT_BYTES: usize = 8 * 1024 * 1024;
pub const FILE_NAME: usize = 100;
/// The most mentions in one message.
pub const MENTIONS: usize = 10;
/// The most asks in one list in a chat.
pub const LISTED: usize = 8;
/// The most reminders for one ask. They are capped because each is stored with the ask.
pub const REMINDERS: usize = 100;
/// The most names in a request's `to`.
pub const ADDRESSEES: usize = 50;
/// The longest comment, proposal or text of a notification.
pub const COMMENT: usize = 3_000;
pub const COMMENTS: usize = 50;
/// How long after its outcome an ask still takes comments.
pub const COMMENTS_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
/// The least time that people get to read the agent's reply to a comment, and to answer.
pub const AFTER_REPLY: Duration = Duration::from_secs(5 * 60);
/// The most files in all of an ask's answers and comments together.
pub const FILES: usize = 50;
/// The most messages about one ask whose files are waiting to be fetched.
pub const DOWNLOADS: usize = 10;
pub const UNDO: Duration = Duration::from_secs(5 * 60);
pub const HANDOVERS: usize = 20;
/// The most notifications of one agent that wait to be posted.
pub const UNDELIVERED: usize = 100;

/// How long a change to the configuration may yet turn out to be a slip. It stops access at once, but
/// nothing is failed, dropped or deleted because of it until this has passed.
pub const SLIP_GRACE: Duration = Duration::from_secs(10 * 60);
/// How long an agent may be missing from the configuration before its open asks are cancelled.
pub const AGENT_ABSENCE: Duration = Duration::from_secs(3600);
