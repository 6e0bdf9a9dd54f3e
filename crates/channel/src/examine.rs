//! What `doctor` asks an adapter to look at, and what it finds.

use std::collections::BTreeSet;

use askbridge_core::Place;

use crate::{ChannelError, ErrorKind};

/// What the configuration expects of one connection.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub places: BTreeSet<Place>,
    /// Each is `group:ID` or `role:ID`.
    pub groups: BTreeSet<String>,
    /// Those of `groups` that a card mentions.
    pub mentioned: BTreeSet<String>,
    /// A bridge of ours is using the connection, and must not be disturbed.
    pub is_in_use: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub level: Level,
    pub subject: Subject,
    /// What is so and, unless all is well, how to mend it. It holds no secret.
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
        self.found(Level::Ok, text.into())
    }

    pub fn warning(&self, text: impl Into<String>) -> Finding {
        self.found(Level::Warning, text.into())
    }

    pub fn broken(&self, text: impl Into<String>) -> Finding {
        self.found(Level::Broken, text.into())
    }

    pub fn failed(&self, error: impl Into<ChannelError>) -> Finding {
        let error = error.into();
        match error.kind {
            ErrorKind::RateLimited { .. } => self.warning(format!("not checked: {error}")),
            _ => self.broken(error.reason),
        }
    }

    /// The faults that a check found, or the error that stopped it, or else that all is `well`.
    pub fn verdict(
        &self,
        checked: Result<Vec<Finding>, impl Into<ChannelError>>,
        well: &str,
    ) -> Vec<Finding> {
        match checked {
            Ok(faults) if faults.is_empty() => vec![self.ok(well)],
            Ok(faults) => faults,
            Err(error) => vec![self.failed(error)],
        }
    }

    fn found(&self, level: Level, text: String) -> Finding {
        Finding {
            level,
            subject: self.clone(),
            text,
        }
    }
}
