//! The page's event stream. It starts with every open ask, so the page never has to fit a list and
//! a stream together, and then gives each ask that changes in any way.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{AskId, Status};
use askbridge_engine::{Change, Changes, Error};
use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use futures::stream;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::row::Row;
use super::{Shared, Visitor, asks};
use crate::{Failure, Server, Tokens};

/// The page takes a longer silence for a dead connection.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// A change may go unannounced, so the whole list is sent again this often.
const RESEND_EVERY: Duration = Duration::from_secs(60);
/// Changes that come within this time of each other are sent together.
const GATHER: Duration = Duration::from_millis(25);

struct Follower {
    server: Arc<Server>,
    visitor: Visitor,
    changes: Changes,
    /// It fires at each reload of the configuration, which may change what the person can read.
    reloads: watch::Receiver<Tokens>,
    resend_at: Instant,
}

pub async fn follow(State(server): Shared, visitor: Visitor) -> Result<impl IntoResponse, Failure> {
    let slot = server.take_one(&server.caps.streams, &visitor.caller)?;
    let follower = Follower {
        changes: server.engine.asks.changes(),
        reloads: server.tokens.subscribe(),
        resend_at: Instant::now(),
        server,
        visitor,
    };
    // After a failure the stream ends, and the page opens another.
    let frames = stream::unfold((follower, slot), |(mut follower, slot)| async {
        let event = Event::default().data(follower.next().await?.ok()?.to_string());
        Some((Ok::<_, Infallible>(event), (follower, slot)))
    });
    // Without this header, nginx holds events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], Sse::new(frames)))
}

impl Follower {
    /// The next update, or `None` when the bridge stops.
    async fn next(&mut self) -> Option<Result<Value, Error>> {
        sleep(GATHER).await;
        let change = tokio::select! {
            biased;
            () = sleep_until(self.resend_at) => Change::Everything,
            _ = self.reloads.changed() => Change::Everything,
            change = self.changes.next() => change?,
            () = sleep(KEEP_ALIVE) => Change::Asks(BTreeSet::new()),
        };
        Some(match change {
            Change::Everything => self.everything().await,
            Change::Asks(ids) => self.changed(&ids).await,
        })
    }

    async fn everything(&mut self) -> Result<Value, Error> {
        let (person, directory) = (&self.visitor.person, self.server.engine.directory());
        let mut rows = Vec::new();
        asks::for_each(&self.server, &self.visitor, Some(Status::Pending), |ask| {
            rows.push(Row::new(ask, person, &directory));
        })
        .await?;
        self.resend_at = Instant::now() + RESEND_EVERY;
        let me = asks::describe(person, &directory).ok_or(Error::NotFound)?;
        Ok(json!({"me": me, "rows": rows}))
    }

    async fn changed(&self, ids: &BTreeSet<AskId>) -> Result<Value, Error> {
        let (engine, mut rows) = (&self.server.engine, Vec::new());
        for id in ids {
            match engine.asks.get(&self.visitor.caller, id.as_str()).await {
                Err(Error::NotFound) => {}
                ask => rows.push(Row::new(&ask?, &self.visitor.person, &engine.directory())),
            }
        }
        Ok(json!({"rows": rows}))
    }
}
