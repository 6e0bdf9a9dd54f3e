//! Calling a platform for one chat. Every call goes through here, where it is paced, and where a
//! failed one gets its time to be tried again.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::plan::Planner;
use askbridge_channel::{ChannelError, ErrorKind, Scope};
use askbridge_core::Timestamp;
use askbridge_store::TakenJob;
use tokio::sync::OwnedMutexGuard;

use crate::connections::Connection;
use crate::ledger::Next;
use crate::support::{Metrics, Pacer, backoff};

const FIRST_RETRY: Duration = Duration::from_millis(250);
/// After this many failures, a job is tried only once a minute.
const SLOW_DOWN_AFTER: u32 = 400;

pub struct ChatSender {
    pub connection: Arc<Connection>,
    chat: String,
    pub planner: Mutex<Planner>,
    pacer: Pacer,
    metrics: Arc<Metrics>,
    /// The chat's lanes take turns in the order that they ask, so no agent waits behind all of
    /// another's cards.
    turn: Arc<tokio::sync::Mutex<()>>,
    /// Whether the last post was a file or a part, which no other agent's card may follow.
    pub is_mid_card: AtomicBool,
}

impl ChatSender {
    pub fn new(connection: Arc<Connection>, chat: &str, metrics: Arc<Metrics>) -> Self {
        Self {
            pacer: connection.chat_pacer(chat),
            chat: chat.to_owned(),
            planner: Mutex::default(),
            connection,
            metrics,
            turn: Arc::default(),
            is_mid_card: AtomicBool::default(),
        }
    }

    pub async fn turn(&self) -> OwnedMutexGuard<()> {
        self.turn.clone().lock_owned().await
    }

    /// Waits until pacing would allow a call.
    pub async fn ready(&self) {
        let paced = async {
            self.pacer.wait().await;
            self.connection.pacer().wait().await;
        };
        self.connection.until_retired(paced).await;
    }

    /// Like [`Self::call`], for a post or an edit. Only these show whether the connection can send,
    /// because an adapter may do nothing for a search or a deletion.
    pub async fn send<T>(
        &self,
        call: impl Future<Output = Result<T, ChannelError>>,
    ) -> Result<T, ChannelError> {
        self.call(async {
            let result = call.await;
            self.connection.sends().record(result.as_ref().err());
            result
        })
        .await
    }

    /// Makes a call when pacing allows, and holds later calls back if it fails.
    pub async fn call<T>(
        &self,
        call: impl Future<Output = Result<T, ChannelError>>,
    ) -> Result<T, ChannelError> {
        self.pacer.pass().await;
        self.connection.pacer().pass().await;
        if self.connection.leading_since().is_none() {
            return Err(ChannelError::new(
                ErrorKind::NotSent,
                "this node lost its lease",
            ));
        }
        let result = call.await;
        if let Err(error) = &result {
            tracing::debug!(connection = self.connection.name(), %error, "a call failed");
            match error.kind {
                ErrorKind::RateLimited { wait, scope } => match scope {
                    Scope::Chat => self.pacer.pause(wait),
                    Scope::Connection => self.connection.pacer().pause(wait),
                },
                // A long queue must not be fired at a platform that is down.
                ErrorKind::NotSent | ErrorKind::Uncertain => {
                    self.pacer.pause(Duration::from_millis(200));
                }
                _ => {}
            }
        }
        result
    }

    /// Whether a refusal may be due to a slip in the connection's settings or the chat's id.
    pub fn may_have_slipped(&self, error: &ChannelError) -> bool {
        self.connection.may_have_slipped(error, &self.chat)
    }

    /// When to run a job again whose call has failed.
    pub fn retry(&self, taken: &TakenJob, error: &ChannelError, now: Timestamp) -> Next {
        self.metrics.call_failed(self.connection.name());
        let wait = match error.kind {
            // The chat is paused already, so the job keeps its place in the lane.
            ErrorKind::RateLimited { .. } => return Next::At(taken.job.due),
            ErrorKind::Unauthorised | ErrorKind::ChatGone if !self.may_have_slipped(error) => {
                backoff(
                    taken.attempts,
                    Duration::from_secs(2),
                    Duration::from_secs(900),
                )
            }
            _ if taken.attempts > SLOW_DOWN_AFTER => Duration::from_secs(60),
            _ => backoff(taken.attempts, FIRST_RETRY, Duration::from_secs(8)),
        };
        Next::At(now + wait)
    }
}
