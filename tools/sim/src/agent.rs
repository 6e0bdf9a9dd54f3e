//! An agent that asks, waits, replies to comments and notifies.

use std::sync::Arc;
use std::time::Duration;

use askbridge_api::NewComment;
use askbridge_core::{Ask, Idempotency};
use askbridge_engine::{Caller, Engine, Error};
use serde_json::{Value, json};

use crate::node::{AGENT, Node};
use crate::story;

impl Node {
    /// Makes an ask, and leaves an agent waiting for its outcome.
    pub async fn ask(self: &Arc<Self>, key: usize, request: Value) -> Ask {
        let request = &askbridge_api::read_request(&request).expect("a valid request");
        let (world, began) = (&self.world, self.world.now());
        let create = |engine: Arc<Engine>| async move {
            engine
                .asks
                .create(AGENT, request.clone(), idempotency(key))
                .await
        };
        let ask = self.insist(create).await.ask;
        world.note(format!("{}: acknowledged as {}", ask.id, ask.code));
        let mut ledger = world.ledger();
        ledger.asks.insert(ask.id.clone(), ask.clone());
        ledger
            .delayed_until
            .insert(ask.id.clone(), began + request.delay.unwrap_or_default());
        self.actors.spawn(Arc::clone(self).wait(ask.clone()));
        ask
    }

    pub async fn notify(&self, key: usize, binding: &str) {
        let body = json!({"text": format!("News {key}."), "binding": binding});
        let request = &askbridge_api::read_notification(&body).expect("a valid notification");
        let notify = |engine: Arc<Engine>| async move {
            engine
                .asks
                .notify(AGENT, request.clone(), idempotency(key))
                .await
        };
        let made = self.insist(notify).await.ask;
        self.world.note(format!(
            "{}: acknowledged as notification {}",
            made.id, made.code
        ));
        self.world.ledger().notifications.push(made.id);
    }

    /// `text` must be new to the ask.
    pub async fn comment(&self, ask: &Ask, text: &str) {
        let comment = |engine: Arc<Engine>| async move {
            let comment = NewComment {
                text: text.to_owned(),
                attachments: Vec::new(),
            };
            engine
                .asks
                .comment(&agent(), ask.id.as_str(), comment, idempotency(text))
                .await
        };
        self.insist(comment).await;
        self.world
            .ledger()
            .replies
            .push((ask.id.clone(), text.to_owned()));
    }

    pub async fn cancel(&self, ask: &Ask) {
        self.request(|engine| async move { engine.asks.cancel(&agent(), ask.id.as_str()).await })
            .await;
    }

    pub async fn end_delay(&self, ask: &Ask) {
        let now = self.world.now();
        self.world
            .ledger()
            .delayed_until
            .entry(ask.id.clone())
            .and_modify(|until| *until = now.min(*until));
        self.request(
            |engine| async move { engine.asks.end_delay(&agent(), ask.id.as_str()).await },
        )
        .await;
    }

    /// Some agents that allow comments reply to the first one, and people then act again.
    async fn wait(self: Arc<Self>, mut ask: Ask) {
        let mut will_reply = ask.request.allow_comments && self.world.below(2) == 0;
        while ask.is_open() {
            let (id, seen) = (
                &ask.id,
                ask.request.allow_comments.then_some(ask.comments.len()),
            );
            let wait = |engine: Arc<Engine>| async move {
                engine
                    .asks
                    .wait(&agent(), id, Duration::from_secs(45), seen)
                    .await
            };
            ask = self.insist(wait).await;
            let is_asked = ask.comments.iter().any(|comment| comment.by.is_some());
            if will_reply && is_asked {
                will_reply = false;
                self.comment(&ask, "Because.").await;
                story::go_on(&self, &ask);
            }
        }
        self.world.ledger().asks.insert(ask.id.clone(), ask);
    }

    /// Repeats a request until it succeeds.
    async fn insist<T, F: Future<Output = Result<T, Error>>>(
        &self,
        call: impl Fn(Arc<Engine>) -> F,
    ) -> T {
        loop {
            match self.request(&call).await {
                Some(Ok(reply)) => return reply,
                _ => self.world.dawdle(4_000).await,
            }
        }
    }
}

pub fn agent() -> Caller {
    Caller::Agent(AGENT.to_owned())
}

pub fn idempotency(key: impl ToString) -> Option<Idempotency> {
    Some(Idempotency {
        key: key.to_string(),
        fingerprint: String::new(),
    })
}
