//! The stated limits. Text is counted in code points.

use std::time::Duration;

pub const QUESTIONS: usize = 5;
pub const OPTIONS: usize = 25;
/// A label, id, header, context or source.
pub const NAME: usize = 200;
pub const DESCRIPTION: usize = 500;
pub const QUESTION: usize = 2_000;
/// All the previews of an ask together.
pub const PREVIEWS: usize = 40_000;
pub const DETAILS: usize = 20_000;
pub const FREE_TEXT: usize = 3_000;
/// A note, or the reason for a dismissal.
pub const NOTES: usize = 1_000;
pub const METADATA_BYTES: usize = 16 * 1024;
pub const BODY_BYTES: usize = 1024 * 1024;
pub const JSON_DEPTH: usize = 32;
/// A year, leap years included.
pub const DEADLINE: Duration = Duration::from_secs(366 * 24 * 3600);
pub const ATTACHMENTS: usize = 5;
pub const ATTACHMENT_BYTES: usize = 8 * 1024 * 1024;
pub const FILE_NAME: usize = 100;
/// In one message.
pub const MENTIONS: usize = 10;
/// For one ask, since each is kept with it.
pub const REMINDERS: usize = 100;
/// The names in a request's `to`.
pub const ADDRESSEES: usize = 50;
