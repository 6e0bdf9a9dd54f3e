//! Serving calls, waits and broadcasts to a client that has connected.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{AskId, EventKind};
use askbridge_engine::{Caller, Feed};
use axum::extract::ws::Message;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at};

use super::frames::{self, Refused};
use super::methods::{Methods, Reply};
use super::records;
use super::socket::Socket;

const PING_EVERY: Duration = Duration::from_secs(25);
const MOST_WAITS: usize = 1000;

/// A wait's reply, and its ask if that has settled.
type Waited = Result<(Value, Option<AskId>), Refused>;

/// A connected socket. Its methods give `None` when it should be closed.
pub struct Session<'a> {
    methods: Methods<'a>,
    socket: &'a mut Socket,
    feed: Feed,
    /// The id under which each open ask was broadcast, which its outcome must repeat.
    announced: HashMap<AskId, String>,
    sequence: u64,
}

impl<'a> Session<'a> {
    pub fn new(methods: Methods<'a>, socket: &'a mut Socket, feed: Feed) -> Self {
        Self {
            methods,
            socket,
            feed,
            announced: HashMap::new(),
            sequence: 0,
        }
    }

    pub async fn run(&mut self) -> Option<()> {
        let mut pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        let methods = self.methods.clone();
        // Waits are tasks of their own, or they would hold their caller's turns at the store while
        // this task needs one.
        let mut waits = JoinSet::new();
        loop {
            tokio::select! {
                is_running = self.feed.changed() => {
                    is_running.then_some(())?;
                    self.broadcast().await?;
                }
                Some(Ok((id, waited))) = waits.join_next() => self.finish_wait(&id, waited).await?,
                _ = pings.tick() => self.socket.send_message(Message::Ping(Vec::new().into())).await?,
                received = self.socket.receive() => {
                    let (id, call) = received?;
                    match async { methods.call(call?).await }.await {
                        Ok(Reply::Now(payload)) => self.respond(&id, Ok(payload)).await?,
                        Ok(Reply::List(payload, _slots)) => self.respond(&id, Ok(payload)).await?,
                        Ok(Reply::Wait(..)) if waits.len() >= MOST_WAITS => {
                            let message = format!("this socket has {MOST_WAITS} waits already");
                            self.respond(&id, Err(Refused::invalid(message))).await?;
                        }
                        Ok(Reply::Wait(ask, patience)) => {
                            waits.spawn(wait(&methods, id, ask.id, patience));
                        }
                        Err(refused) => self.respond(&id, Err(refused)).await?,
                    }
                }
            }
        }
    }

    async fn finish_wait(&mut self, id: &Value, waited: Waited) -> Option<()> {
        // A wait that the bridge's shutdown cut short must not be reported as `pending`.
        if self.feed.has_ended() {
            return None;
        }
        let (outcome, settled) = match waited {
            Ok((outcome, settled)) => (Ok(outcome), settled),
            Err(refused) => (Err(refused), None),
        };
        self.respond(id, outcome).await?;
        // These clients have no call to say that the outcome arrived, so the bridge collects the
        // ask for them.
        if let (Some(ask), Caller::Agent(_)) = (settled, &self.methods.caller) {
            let Methods { server, caller } = &self.methods;
            drop(server.engine.asks.collect(caller, ask.as_str()).await);
        }
        Some(())
    }

    /// Sends a response after any pending broadcasts, because clients expect a call's own broadcast
    /// first.
    async fn respond(&mut self, id: &Value, result: Result<Value, Refused>) -> Option<()> {
        self.broadcast().await?;
        self.socket.send(frames::response(id, result)).await
    }

    async fn broadcast(&mut self) -> Option<()> {
        loop {
            for logged in self.feed.read().await.ok()? {
                let ask = &logged.ask;
                let (event, payload) = match logged.kind {
                    EventKind::Delivered
                    | EventKind::Commented
                    | EventKind::Voted
                    | EventKind::Changed => continue,
                    EventKind::Requested => {
                        let id = self.methods.id_of(ask).await.ok()?;
                        self.announced.insert(ask.id.clone(), id.clone());
                        ("question.requested", records::record(ask, &id))
                    }
                    EventKind::Resolved => {
                        let mut payload = records::outcome(ask);
                        payload["id"] = match self.announced.remove(&ask.id) {
                            Some(id) => id.into(),
                            None => self.methods.id_of(ask).await.ok()?.into(),
                        };
                        ("question.resolved", payload)
                    }
                };
                self.sequence += 1;
                let seq = self.sequence;
                let frame =
                    json!({"type": "event", "event": event, "payload": payload, "seq": seq});
                self.socket.send(frame).await?;
            }
            if !self.feed.is_behind() {
                return Some(());
            }
        }
    }
}

fn wait(
    methods: &Methods<'_>,
    call: Value,
    ask: AskId,
    patience: Duration,
) -> impl Future<Output = (Value, Waited)> + use<> {
    let (server, caller) = (Arc::clone(methods.server), methods.caller.clone());
    async move {
        let waited = server
            .get_or_wait::<Refused>(&caller, ask.as_str(), patience, None)
            .await;
        (
            call,
            waited.map(|ask| (records::outcome(&ask), (!ask.is_open()).then_some(ask.id))),
        )
    }
}
