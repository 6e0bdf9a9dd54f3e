//! What a failed request means.

use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, NotRecorded, Scope};
use askbridge_net::NoConnection;
use serde::Deserialize;

const DEFAULT_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub const NOT_IN_ROOM: &str = "the bot is not in the room: invite it";
pub const ENCRYPTED: &str =
    "the room is encrypted, which is not supported: use a room without encryption";

pub struct Failure {
    error: ChannelError,
    /// The homeserver's `errcode`. It is compared, and never shown.
    code: String,
    status: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    errcode: String,
    retry_after_ms: Option<u64>,
}

impl Failure {
    pub fn new(kind: ErrorKind, reason: impl Into<String>) -> Self {
        ChannelError::new(kind, reason).into()
    }

    /// `retry_after` is the header of that name, in seconds.
    pub fn of_response(status: u16, retry_after: Option<u64>, body: &[u8]) -> Self {
        let refusal: Refusal = serde_json::from_slice(body).unwrap_or_default();
        let error = |kind, reason: &str| ChannelError::new(kind, reason);
        let error = match (status, refusal.errcode.as_str()) {
            (429, _) => {
                let wait = refusal.retry_after_ms.map(Duration::from_millis);
                let wait = wait.or(retry_after.map(Duration::from_secs));
                let wait = wait.unwrap_or(DEFAULT_WAIT).min(LONGEST_WAIT);
                ChannelError::rate_limited(wait, Scope::Connection)
            }
            (408 | 500.., _) => ChannelError::new(
                ErrorKind::Uncertain,
                format!("the homeserver answered HTTP {status}"),
            ),
            (_, "M_CONSENT_NOT_GIVEN") => error(
                ErrorKind::Unauthorised,
                "the bot's account has not accepted the homeserver's terms",
            ),
            (_, "M_USER_LOCKED" | "M_USER_SUSPENDED" | "M_RESOURCE_LIMIT_EXCEEDED") => error(
                ErrorKind::Unauthorised,
                "the homeserver has blocked the bot's account: ask its admin",
            ),
            (401, _) => error(
                ErrorKind::Unauthorised,
                "the homeserver refuses the access token: log the bot in again, for a new one",
            ),
            (413, _) => error(ErrorKind::Refused, "it is too large for the homeserver"),
            (_, "" | "M_UNRECOGNIZED") => ChannelError::new(
                ErrorKind::Unauthorised,
                format!("url is not a homeserver's address (HTTP {status}): check it"),
            ),
            (403, _) => error(
                ErrorKind::ChatGone,
                "the bot is not in the room, or its power level there is too low",
            ),
            (404, _) => error(
                ErrorKind::ChatGone,
                "the homeserver knows no such room or user",
            ),
            _ => ChannelError::new(
                ErrorKind::Refused,
                format!("the homeserver refused the request (HTTP {status})"),
            ),
        };
        Self {
            error,
            code: refusal.errcode,
            status: Some(status),
        }
    }

    pub fn of_transport(error: reqwest::Error) -> Self {
        if error.is_connect() {
            let cause = NoConnection::of(&error);
            let reason = format!("cannot connect to the homeserver: {cause}");
            Self::new(ErrorKind::NotSent, reason)
        } else if error.is_builder() {
            let reason = "url or token cannot be sent in a request: check both";
            Self::new(ErrorKind::Unauthorised, reason)
        } else if error.is_timeout() {
            Self::timed_out()
        } else {
            let reason = "the connection to the homeserver broke off";
            Self::new(ErrorKind::Uncertain, reason)
        }
    }

    pub fn timed_out() -> Self {
        Self::new(
            ErrorKind::Uncertain,
            "the homeserver did not answer in time",
        )
    }

    pub fn unreadable() -> Self {
        let reason = "the response is not a homeserver's: check url";
        Self::new(ErrorKind::Uncertain, reason)
    }

    pub fn kind(&self) -> ErrorKind {
        self.error.kind
    }

    pub fn is(&self, code: &str) -> bool {
        self.code == code
    }

    /// Whether the homeserver itself says that a parameter is not valid.
    pub fn is_bad_parameter(&self) -> bool {
        self.status == Some(400) && (self.is("M_UNKNOWN") || self.is("M_INVALID_PARAM"))
    }

    /// For a request that cannot have made a message appear.
    pub fn before_sending(mut self) -> Self {
        if self.error.kind == ErrorKind::Uncertain {
            self.error.kind = ErrorKind::NotSent;
        }
        self
    }
}

/// Gives `None` where the homeserver says that the thing does not exist.
pub fn if_found<T>(result: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match result {
        Err(failure) if failure.is("M_NOT_FOUND") => Ok(None),
        result => result.map(Some),
    }
}

/// Gives `None` where the homeserver will not do or show this one thing, so that asking again is of
/// no use.
pub fn if_allowed<T>(result: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match result {
        Err(failure) if matches!(failure.kind(), ErrorKind::ChatGone | ErrorKind::Refused) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

impl From<ChannelError> for Failure {
    fn from(error: ChannelError) -> Self {
        Self {
            error,
            code: String::new(),
            status: None,
        }
    }
}

impl From<NotRecorded> for Failure {
    fn from(_: NotRecorded) -> Self {
        let reason = "input cannot be saved, so it is left on the homeserver";
        Self::new(ErrorKind::NotSent, reason)
    }
}

impl From<Failure> for ChannelError {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}
