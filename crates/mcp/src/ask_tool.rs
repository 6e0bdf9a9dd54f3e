//! What the two asking tools make of a request. The bridge applies this on both transports.

use askbridge_core::{Attendance, Request, Timeout, Unattended};

use crate::tools::Tool;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AskTool {
    AskUser,
    AskOwner,
}

impl AskTool {
    pub fn parse(name: &str) -> Option<Self> {
        match Tool::named(name)? {
            Tool::AskUser => Some(Self::AskUser),
            Tool::AskOwner => Some(Self::AskOwner),
            Tool::Reply | Tool::GetAnswers | Tool::CancelAsk | Tool::Notify => None,
        }
    }

    /// Sets what the agent does until the outcome, and what it can take. `unattended` is from the
    /// agent's configuration.
    pub fn apply(self, mut request: Request, unattended: Option<Unattended>) -> Request {
        let has_defaults = request.questions.iter().all(|q| !q.options.is_empty());
        request.attendance = match (self, unattended) {
            (Self::AskOwner, _) => Attendance::Deferred,
            (_, None) => Attendance::Waiting,
            (_, Some(Unattended::Recommended)) if has_defaults => Attendance::TakesDefault,
            (_, Some(_)) => Attendance::Unattended,
        };
        request.allow_comments |= request.attendance == Attendance::Waiting;
        request.allow_files = true;
        if self == Self::AskOwner
            && let Some(Timeout::After(_)) = request.timeout.replace(Timeout::Never)
        {
            let warning = "/timeout_seconds: was ignored, since ask_owner has no deadline";
            request.warnings.push(warning.to_owned());
        }
        request
    }
}

/// What a caller of `ask_owner` is told when its context has `most` open asks already.
pub fn too_many_deferred(most: usize) -> String {
    format!(
        "ask_owner already has {most} open asks in this context; \
         wait for an answer, or withdraw one with cancel_ask"
    )
}
