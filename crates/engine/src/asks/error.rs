//! Why a caller's request was not carried out.

use askbridge_api::Mistake;
use askbridge_core::{Ask, Refusal, limits};
use askbridge_store::StoreError;

use super::MOST_DEFERRED;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no such ask")]
    NotFound,
    #[error("only an agent's token can do this")]
    AgentsOnly,
    #[error("only a person's token can do this; an agent can never answer")]
    PeopleOnly,
    #[error("only an admin can do this")]
    AdminsOnly,
    #[error("this agent may ask only through: {}", .0.join(", "))]
    BindingNotGranted(Vec<String>),
    #[error("this agent has {0} open asks, which is its `max_open`; wait for one or cancel it")]
    TooManyOpen(u64),
    #[error(
        "this caller has stored its {0} MiB for a day; wait, or have an admin raise an agent's `max_mib_per_day`"
    )]
    OverAllowance(u64),
    #[error("this context already has {MOST_DEFERRED} open asks that nobody waits for")]
    TooManyDeferred,
    #[error(
        "this agent has {} notifications that are yet to be posted; wait for them",
        limits::UNDELIVERED
    )]
    TooManyUndelivered,
    #[error("this idempotency key was used with another request; give a new key")]
    KeyReused,
    #[error("the request does not fit its binding")]
    Invalid(Vec<Mistake>),
    #[error("refused: {}", .1.name())]
    Refused(Box<Ask>, Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
}
