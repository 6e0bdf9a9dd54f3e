//! The configurable limits, and the cap on each caller's request rate.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;

use std::time::Duration;

use askbridge_engine::Caller;
use axum::extract::ConnectInfo;
use axum::http::StatusCode;
use axum::http::request::Parts;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::{Bearer, Failure, Server};

/// Once the rate limiter tracks this many senders, it forgets the idle ones.
const MOST_SENDERS: usize = 10_000;

/// The configurable limits. Each applies to one node, and not to a whole cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The rate for each caller, or for each address that presents no valid token. A burst may use
    /// ten seconds' worth at once.
    pub requests_per_second: NonZeroU32,
    pub waiters: usize,
    pub streams: usize,
    pub connections: usize,
    /// How long a client may take over its headers, stay idle, or read nothing.
    pub slow_client: Duration,
}

pub struct Limiters {
    rates: DefaultKeyedRateLimiter<Sender>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Sender {
    Agent(String),
    Person(String),
    Gateway(String),
    Metrics,
    Anonymous(Option<IpAddr>),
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

impl Limiters {
    pub fn new(limits: &Limits) -> Self {
        let rate = limits.requests_per_second;
        let burst = rate.saturating_mul(const { NonZeroU32::new(10).unwrap() });
        Self {
            rates: RateLimiter::keyed(Quota::per_second(rate).allow_burst(burst)),
        }
    }
}

/// Refuses a request that exceeds its sender's rate limit. `bearer` is `None` if the request has no
/// valid credential.
pub fn check_rate(
    server: &Server,
    request: &Parts,
    bearer: Option<&Bearer>,
) -> Result<(), Failure> {
    // The health check is exempt. Behind a proxy, anonymous callers share the load balancer's
    // address, so their flood could get the node taken out of service.
    if request.uri.path() == "/healthz" {
        return Ok(());
    }
    let sender = match bearer.cloned() {
        Some(Bearer::Caller(Caller::Agent(name))) => Sender::Agent(name),
        Some(Bearer::Caller(Caller::Person { id, .. })) => Sender::Person(id),
        Some(Bearer::Gateway(name)) => Sender::Gateway(name),
        Some(Bearer::Metrics) => Sender::Metrics,
        None => {
            let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
            Sender::Anonymous(peer.map(|peer| peer.ip()))
        }
    };
    let rates = &server.limiters.rates;
    if matches!(sender, Sender::Anonymous(_)) && rates.len() > MOST_SENDERS {
        rates.retain_recent();
    }
    if rates.check_key(&sender).is_err() {
        server.engine.monitor.count_refusal("requests_per_second");
        let detail = "too many requests; slow down, or raise `requests_per_second` under [limits]";
        return Err(Failure::new(
            StatusCode::TOO_MANY_REQUESTS,
            "rate_limited",
            detail,
        ));
    }
    Ok(())
}
