//! Sending each agent's events to its webhook, from jobs that are committed with the events.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_api::AskView;
use askbridge_store::{Event, Lane, StoreError, TakenJob};
use askbridge_webhook::{Failure, Message, Sender};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::ledger::{Ledger, Next};
use crate::support::{Pacer, RunningTime, backoff, lock};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(600);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);
const GIVE_UP_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
/// A long queue must not be fired at a receiver that is down, or that says it is overloaded.
const REST: Duration = Duration::from_millis(200);
const OVERLOADED_REST: Duration = Duration::from_secs(2);

/// Each agent's webhook, by the agent's name.
#[derive(Default)]
pub struct Webhooks(Mutex<BTreeMap<String, Arc<Webhook>>>);

pub struct Webhook {
    sender: Sender,
    pacer: Pacer,
    /// The receiver answered 410. Its jobs wait in the store for the next start or reload.
    is_gone: AtomicBool,
    retired: CancellationToken,
}

impl Webhook {
    fn new(sender: Sender) -> Self {
        Self {
            sender,
            pacer: Pacer::new(None),
            is_gone: AtomicBool::new(false),
            retired: CancellationToken::new(),
        }
    }

    /// Waits until the receiver may be called.
    pub async fn ready(&self) {
        if self.is_gone.load(Ordering::Relaxed) {
            self.retired.cancelled().await;
        }
        self.retired.run_until_cancelled(self.pacer.wait()).await;
    }

    /// Holds back every event for as long as the failure calls for, and says how long that is.
    fn hold_back(&self, agent: &str, failure: Failure) -> Duration {
        let rest = match failure {
            Failure::Refused { status, .. } if status == 410 => {
                tracing::warn!(agent, "a webhook is gone, and is off until a reload");
                self.is_gone.store(true, Ordering::Relaxed);
                Duration::ZERO
            }
            Failure::Refused {
                retry_after: Some(wait),
                ..
            } => wait.clamp(REST, LONGEST_RETRY_AFTER),
            Failure::Refused { status, .. } if matches!(status.as_u16(), 429 | 502 | 504) => {
                OVERLOADED_REST
            }
            _ => REST,
        };
        self.pacer.pause(rest);
        rest
    }
}

impl Webhooks {
    pub fn replace(&self, senders: BTreeMap<String, Sender>) {
        let start = |(agent, sender)| (agent, Arc::new(Webhook::new(sender)));
        let webhooks = senders.into_iter().map(start).collect();
        let old = std::mem::replace(&mut *lock(&self.0), webhooks);
        old.values().for_each(|webhook| webhook.retired.cancel());
    }

    /// A lane's webhook in today's configuration. So a job follows a changed URL, and ends when the
    /// webhook is removed.
    pub fn of(&self, lane: &Lane) -> Option<Arc<Webhook>> {
        match lane {
            Lane::Webhook { agent } => lock(&self.0).get(agent).cloned(),
            _ => None,
        }
    }

    pub async fn send(
        &self,
        ledger: &Ledger,
        taken: &TakenJob,
        lane_time: RunningTime,
        id: &str,
        event: &Event,
    ) -> Result<Next, StoreError> {
        let webhook = self.of(&taken.job.lane);
        let Some((webhook, stored)) = webhook.zip(ledger.load_ask(&event.ask).await?) else {
            return Ok(Next::Done);
        };
        let ask = ledger.rewind(stored.value, event).await?;
        let message = Message {
            id,
            kind: event.kind.name(),
            at: event.at,
            data: json!(AskView::from(&ask)),
        };
        let Err(failure) = webhook.sender.send(message).await else {
            return Ok(Next::Done);
        };
        let (agent, attempts) = (ask.agent.as_str(), taken.attempts);
        let rest = webhook.hold_back(agent, failure);
        if ledger.now().since(event.at) > GIVE_UP_AFTER {
            tracing::error!(agent, id, %failure, "a webhook has failed for 7 days; event dropped");
            return Ok(Next::Done);
        }
        if (attempts + 1).is_power_of_two() {
            tracing::warn!(agent, id, %failure, "a webhook failed, and will be sent again");
        }
        let wait = backoff(attempts, FIRST_RETRY, SLOWEST_RETRY);
        let jittered = wait.mul_f64(rand::random_range(0.8..=1.0));
        Ok(Next::At(lane_time.now() + jittered.max(rest)))
    }
}
