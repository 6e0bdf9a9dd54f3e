//! Serving calls, waits and broadcasts to a client that has connected.

use std::collections::HashMap;
use std::time::Duration;

use askbridge_core::{Ask, AskId, EventKind};
use askbridge_engine::{Caller, Feed};
use axum::extract::ws::Message;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::time::{Instant, interval_at};

use super::frames::{self, Refused};
use super::methods::{Methods, Reply};
use super::records;
use super::socket::Socket;

const PING_EVERY: Duration = Duration::from_secs(25);
const MOST_WAITS: usize = 1000;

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
        let mut waits = FuturesUnordered::new();
        loop {
            tokio::select! {
                is_running = self.feed.changed() => {
                    is_running.then_some(())?;
                    self.broadcast().await?;
                }
                Some((id, waited)) = waits.next() => self.finish_wait(&id, waited).await?,
                _ = pings.tick() => self.socket.send_message(Message::Ping(Vec::new().into())).await?,
                received = self.socket.receive() => {
                    let (id, call) = received?;
                    match async { methods.call(call?).await }.await {
                        Ok(Reply::Now(payload)) => self.respond(&id, Ok(payload)).await?,
                        Ok(Reply::Wait(..)) if waits.len() >= MOST_WAITS => {
                            let message = format!("this socket has {MOST_WAITS} waits already");
                            self.respond(&id, Err(Refused::invalid(message))).await?;
                        }
                        Ok(Reply::Wait(ask, patience)) => {
                            let Methods { server, caller } = &methods;
                            waits.push(async move {
                                (id, server.get_or_wait(caller, ask.id.as_str(), patience).await)
                            });
                        }
                        Err(refused) => self.respond(&id, Err(refused)).await?,
                    }
                }
            }
        }
    }

    async fn finish_wait(&mut self, id: &Value, waited: Result<Ask, Refused>) -> Option<()> {
        // A wait that the bridge's shutdown cut short must not be reported as `pending`.
        if self.feed.has_ended() {
            return None;
        }
        let result = waited.as_ref().map(records::outcome);
        self.respond(id, result.map_err(Refused::clone)).await?;
        // These clients have no call to say that the outcome arrived, so the bridge collects the
        // ask for them.
        if let (Ok(ask), Caller::Agent(_)) = (waited, &self.methods.caller)
            && !ask.is_open()
        {
            let Methods { server, caller } = &self.methods;
            drop(server.engine.asks.collect(caller, ask.id.as_str()).await);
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
                    EventKind::Delivered => continue,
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
