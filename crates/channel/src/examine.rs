//! What `doctor` asks an adapter to look at, and what it finds.

use std::collections::BTreeSet;

use askbridge_core::Place;

use crate::{ChannelError, ErrorKind};

/// What the configuration expects of one connection.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub places: BTreeSet<Place>,
    /// The groups that the configuration names, each as `group:ID` or `role:ID`.
    pub groups: BTreeSet<String>,
    /// The entries of `groups` that a card mentions.
    pub mentioned: BTreeSet<String>,
    /// Whether a running bridge uses the connection, so that the checks must not disturb it.
    pub is_in_use: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub level: Level,
    pub subject: Subject,
    /// What was found and, for a fault, how to mend it. It holds no secret.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Ok,
    /// Asks are posted and can be answered, but something else will not work.
    Warning,
    Broken,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Token,
    /// How presses and messages reach the bridge.
    Input,
    Scopes,
    Gateway,
    Place(Place),
    Group(String),
}

impl Subject {
    pub fn ok(&self, text: impl Into<String>) -> Finding {
        self.finding(Level::Ok, text.into())
    }

    pub fn warning(&self, text: impl Into<String>) -> Finding {
        self.finding(Level::Warning, text.into())
    }

    pub fn broken(&self, text: impl Into<String>) -> Finding {
        self.finding(Level::Broken, text.into())
    }

    pub fn failed(&self, error: impl Into<ChannelError>) -> Finding {
        let error = error.into();
        match error.kind {
            ErrorKind::RateLimited { .. } => self.warning(format!("not checked: {error}")),
            _ => self.broken(error.reason),
        }
    }

    /// Turns a check's result into findings: its faults, or the error that stopped it. If there are
    /// none, the only finding is `ok_text`.
    pub fn verdict(
        &self,
        checked: Result<Vec<Finding>, impl Into<ChannelError>>,
        ok_text: &str,
    ) -> Vec<Finding> {
        match checked {
            Ok(faults) if faults.is_empty() => vec![self.ok(ok_text)],
            Ok(faults) => faults,
            Err(error) => vec![self.failed(error)],
        }
    }

    fn finding(&self, level: Level, text: String) -> Finding {
        Finding {
            level,
            subject: self.clone(),
            text,
        }
    }
}
