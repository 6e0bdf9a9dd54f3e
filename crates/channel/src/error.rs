//! How adapters classify failures.

use std::time::Duration;

/// A failed call to a platform.
///
/// `reason` is stored, logged and shown in `/readyz`. It is written by the adapter, never copied
/// from an SDK error or a response, since those can hold tokens and echo message text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct ChannelError {
    pub kind: ErrorKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    RateLimited {
        wait: Duration,
        scope: Scope,
    },
    /// The call had no effect, and may work later.
    NotSent,
    /// The call may have taken effect.
    Uncertain,
    /// The message was deleted, or can no longer be edited.
    MessageGone,
    /// The bot cannot use this chat until someone acts.
    ChatGone,
    /// The platform will not take this text or these controls.
    Refused,
    /// The bot's credentials or settings are wrong.
    Unauthorised,
}

/// What a rate limit applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Chat,
    Connection,
}

impl ChannelError {
    pub fn new(kind: ErrorKind, reason: impl Into<String>) -> Self {
        Self {
            kind,
            reason: reason.into(),
        }
    }

    /// Whether the same call may work later, with nobody's help.
    pub fn is_transient(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::RateLimited { .. } | ErrorKind::NotSent | ErrorKind::Uncertain
        )
    }

    pub fn rate_limited(wait: Duration, scope: Scope) -> Self {
        let reason = format!("rate limited for {:.0} s", wait.as_secs_f64().ceil());
        Self::new(ErrorKind::RateLimited { wait, scope }, reason)
    }
}
