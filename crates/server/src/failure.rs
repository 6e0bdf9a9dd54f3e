//! Turning every error into an RFC 9457 problem with a stable code.

use askbridge_api::{AskView, Mistake, Problem};
use askbridge_core::{Ask, Flaw, Refusal, limits};
use askbridge_engine::{Error, MOST_DEFERRED};
use askbridge_store::StoreError;
use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

#[derive(Clone)]
pub struct Failure {
    status: StatusCode,
    problem: Box<Problem>,
}

impl Failure {
    pub fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        let problem = Box::new(Problem {
            code: code.to_owned(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            detail: detail.into(),
            errors: Vec::new(),
            ask: None,
        });
        Self { status, problem }
    }

    pub fn no_such_route() -> Self {
        let detail = "there is no such route; asks are under /v1/asks";
        Self::new(StatusCode::NOT_FOUND, "no_such_route", detail)
    }

    pub fn unauthorized(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)
    }

    pub fn is_unauthorized(&self) -> bool {
        self.status == StatusCode::UNAUTHORIZED
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail)
    }

    pub fn busy(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "busy", detail)
    }

    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// Makes a 409 problem that includes the ask, so that the caller sees the state that caused the
    /// conflict.
    pub fn conflict(code: &str, detail: String, ask: &Ask) -> Self {
        let mut failure = Self::new(StatusCode::CONFLICT, code, detail);
        failure.problem.ask = Some(Box::new(AskView::from(ask)));
        failure
    }

    /// Points at the one field that the whole problem is about.
    fn at(mut self, pointer: &str) -> Self {
        self.problem.errors = vec![Mistake::new(pointer, &self.problem.detail)];
        self
    }

    fn refused(ask: &Ask, refusal: &Refusal) -> Self {
        let conflict = |detail: String| Self::conflict(refusal.name(), detail, ask);
        let invalid = |pointer: &str, mend: String| Self::from(vec![Mistake::new(pointer, mend)]);
        match refusal {
            Refusal::NotPermitted if !ask.policy.inbox => {
                Self::forbidden("this ask can be answered only in chat, as `inbox` is false")
            }
            Refusal::NotPermitted => Self::forbidden(format!(
                "you are not among the `responders` of the binding {}",
                ask.binding
            )),
            Refusal::ForOthers(names) => {
                Self::forbidden(format!("this ask is for {}", names.join(", ")))
            }
            Refusal::Settled => conflict(format!("the ask is already {}", ask.status().name())),
            Refusal::Late => conflict("the ask's deadline has passed".to_owned()),
            Refusal::StillOpen => conflict("the ask has no outcome to collect yet".to_owned()),
            Refusal::Held(_) => conflict(
                "an answer is held for its writer to undo, and nobody else may act meanwhile"
                    .to_owned(),
            ),
            Refusal::NothingToUndo => conflict("no answer of yours is held".to_owned()),
            Refusal::TooManyComments => conflict(format!(
                "the ask has its {} comments; make a new ask",
                limits::COMMENTS
            )),
            Refusal::CommentsClosed => {
                conflict("the ask settled over 7 days ago; send a notification instead".to_owned())
            }
            Refusal::TooManyHandovers => conflict(format!(
                "an ask can be handed over to {} people in all",
                limits::HANDOVERS
            )),
            Refusal::KeyReused => Error::KeyReused.into(),
            Refusal::BadComment => invalid(
                "/text",
                format!("must have 1 to {} characters", limits::COMMENT),
            ),
            Refusal::NotAssignable { index, choices } => invalid(
                &format!("/to/{index}"),
                format!(
                    "must be someone whom the ask's binding permits: [{}]",
                    choices.join(", ")
                ),
            ),
            Refusal::Invalid {
                flaw: Flaw::NoFiles,
                ..
            } => invalid(
                "/attachments",
                "are not taken, as the ask lacks `allow_files`; leave them out".to_owned(),
            ),
            Refusal::Invalid {
                flaw: Flaw::TooManyFiles,
                ..
            } => invalid(
                "/attachments",
                format!(
                    "would give the ask over {} files; send fewer",
                    limits::FILES
                ),
            ),
            _ => vec![Mistake::new("/answers", "does not answer these questions")].into(),
        }
    }
}

impl From<Vec<Mistake>> for Failure {
    fn from(errors: Vec<Mistake>) -> Self {
        let detail = "the input has mistakes, and nothing was stored";
        let mut failure = Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_input", detail);
        failure.problem.errors = errors;
        failure
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let with = |status: StatusCode, code: &str| Self::new(status, code, error.to_string());
        match &error {
            Error::NotFound => with(StatusCode::NOT_FOUND, "not_found"),
            Error::AgentsOnly | Error::PeopleOnly | Error::AdminsOnly => {
                Self::forbidden(error.to_string())
            }
            Error::BindingNotGranted(_) => {
                with(StatusCode::FORBIDDEN, "binding_not_granted").at("/binding")
            }
            Error::TooManyDeferred => {
                let detail = askbridge_mcp::too_many_deferred(MOST_DEFERRED);
                Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many_open", detail)
            }
            Error::TooManyOpen(_) => with(StatusCode::TOO_MANY_REQUESTS, "too_many_open"),
            Error::TooManyUndelivered => {
                with(StatusCode::TOO_MANY_REQUESTS, "too_many_undelivered")
            }
            Error::OverAllowance(_) => with(StatusCode::TOO_MANY_REQUESTS, "over_allowance"),
            Error::KeyReused => with(StatusCode::UNPROCESSABLE_ENTITY, "idempotency_key_reused")
                .at("/Idempotency-Key"),

            Error::Invalid(mistakes) => mistakes.clone().into(),
            Error::Refused(ask, refusal) => Self::refused(ask, refusal),
            Error::Store(cause) => {
                tracing::error!(error = %cause, "a request failed");
                match cause {
                    StoreError::Full => with(StatusCode::SERVICE_UNAVAILABLE, "disk_full"),
                    _ => Self::unavailable(error.to_string()),
                }
            }
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let is_too_soon = self.problem.code == "rate_limited";
        let mut response = (self.status, Json(self.problem)).into_response();
        let extra = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ if is_too_soon => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        for (name, value) in extra
            .into_iter()
            .chain([(CONTENT_TYPE, "application/problem+json")])
        {
            response
                .headers_mut()
                .insert(name, HeaderValue::from_static(value));
        }
        response
    }
}
