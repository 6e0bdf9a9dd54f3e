//! Caps on each caller's request rate, and on the memory that bodies take.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use askbridge_engine::Caller;
use axum::extract::ConnectInfo;
use axum::http::StatusCode;
use axum::http::request::Parts;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Bearer, Failure, Server};

/// A body is copied several times on its way to the store, so this stands for far more memory.
const BODY_BYTES_AT_ONCE: usize = 32 << 20;
/// Bodies this small are not counted, so that large ones can never crowd out an answer.
pub const SMALL_BODY: usize = 32 << 10;
const DOWNLOAD_BYTES_AT_ONCE: usize = 48 << 20;
/// The inbox fetches an ask's files side by side, so a download waits a little for its turn.
const DOWNLOAD_QUEUE: Duration = Duration::from_millis(800);
/// Senders that are at rest are forgotten once there are this many.
const MOST_SENDERS: usize = 10_000;

/// Each is for one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// For each caller, or each address that shows no valid token. Ten seconds' worth may come at once.
    pub requests_per_second: NonZeroU32,
    pub waiters: usize,
    pub streams: usize,
    pub connections: usize,
    /// How long a client may take over its headers, stay idle, or read nothing.
    pub slow_client: Duration,
}

pub struct Guards {
    rates: DefaultKeyedRateLimiter<Sender>,
    bodies: Arc<Semaphore>,
    downloads: Arc<Semaphore>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Sender {
    Agent(String),
    Person(String),
    Gateway(String),
    Stranger(Option<IpAddr>),
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            requests_per_second: const { NonZeroU32::new(2_000).unwrap() },
            waiters: 12_000,
            streams: 1_000,
            connections: 15_000,
            slow_client: Duration::from_secs(30),
        }
    }
}

impl Guards {
    pub fn new(limits: &Limits) -> Self {
        let rate = limits.requests_per_second;
        let burst = rate.saturating_mul(const { NonZeroU32::new(10).unwrap() });
        Self {
            rates: RateLimiter::keyed(Quota::per_second(rate).allow_burst(burst)),
            bodies: Arc::new(Semaphore::new(BODY_BYTES_AT_ONCE)),
            downloads: Arc::new(Semaphore::new(DOWNLOAD_BYTES_AT_ONCE)),
        }
    }
}

impl Server {
    /// Room for this many more bytes of a request.
    pub(crate) fn room_for_body(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Failure> {
        let room = Arc::clone(&self.guards.bodies).try_acquire_many_owned(bytes as u32);
        room.map_err(|_| self.no_room())
    }

    pub(crate) async fn room_for_download(
        &self,
        bytes: usize,
    ) -> Result<OwnedSemaphorePermit, Failure> {
        let room = Arc::clone(&self.guards.downloads).acquire_many_owned(bytes as u32);
        let room = tokio::time::timeout(DOWNLOAD_QUEUE, room).await;
        room.ok().and_then(Result::ok).ok_or_else(|| self.no_room())
    }

    fn no_room(&self) -> Failure {
        self.engine.metrics().refused("bodies");
        Failure::busy("too many large bodies are in transit; try again")
    }
}

/// `bearer` is `None` for a request that shows no valid token.
pub fn pace(server: &Server, request: &Parts, bearer: Option<&Bearer>) -> Result<(), Failure> {
    // Behind a proxy, strangers share the balancer's address, and could have the node taken out.
    if request.uri.path() == "/healthz" {
        return Ok(());
    }
    let sender = match bearer.cloned() {
        Some(Bearer::Caller(Caller::Agent(name))) => Sender::Agent(name),
        Some(Bearer::Caller(Caller::Person { id, .. })) => Sender::Person(id),
        Some(Bearer::Gateway(name)) => Sender::Gateway(name),
        None => {
            let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
            Sender::Stranger(peer.map(|peer| peer.ip()))
        }
    };
    let rates = &server.guards.rates;
    if matches!(sender, Sender::Stranger(_)) && rates.len() > MOST_SENDERS {
        rates.retain_recent();
    }
    if rates.check_key(&sender).is_err() {
        server.engine.metrics().refused("requests_per_second");
        let detail = "too many requests; slow down, or raise `requests_per_second` under [limits]";
        return Err(Failure::new(
            StatusCode::TOO_MANY_REQUESTS,
            "rate_limited",
            detail,
        ));
    }
    Ok(())
}
