//! The HTTP client that the commands share.

mod address;
mod control;
mod conversation;
mod failure;
mod proof;
mod terminal;
mod tools;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::bail;
use askbridge_api::{AskList, AskView, HistoryView, SignInLink, role};
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use address::Address;
pub use address::{NoPersonsToken, Role, named_token, named_url};
pub use failure::Failure;
use failure::{accepted, send};
pub use tools::McpBridge;

use crate::local::{self, Local};

/// A long poll ends within the minute after which proxies commonly drop an idle request.
pub const LONG_POLL_SECONDS: u64 = 50;
const TIMEOUT: Duration = Duration::from_secs(30);
const TRANSFER_WITHIN: Duration = Duration::from_secs(24 * 3600);
/// Collecting gives up after this long, so that a bridge that has gone away does not hold up a
/// caller that has its answer.
const COLLECT_WITHIN: Duration = Duration::from_secs(10);
const RETRY_EVERY: Duration = Duration::from_millis(250);
/// How long a request is retried when the bridge certainly never got it.
const RETRY_UNSENT: Duration = Duration::from_secs(5);
/// How long a request is retried when it may have been stored, so that its result is not lost.
const RETRY_UNSURE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    address: Address,
    token: String,
    /// The kind of caller whose token it must be, for the bridge to check.
    role: Option<&'static str>,
}

impl Client {
    pub async fn new(config: Option<&Path>, role: Role) -> anyhow::Result<Self> {
        Self::with_token(config, role, named_token()).await
    }

    /// Like [`Self::new`], with this token in place of the environment's.
    pub async fn with_token(
        config: Option<&Path>,
        role: Role,
        token: Option<String>,
    ) -> anyhow::Result<Self> {
        let (address, token) = Address::find(config, role, token).await?;
        Ok(Self {
            role: (role == Role::Asker).then_some(role::AGENT),
            ..Self::at(address, token)?
        })
    }

    /// Returns a client for the routes that take no token.
    pub async fn anonymous(config: Option<&Path>) -> anyhow::Result<Self> {
        Self::with_token(config, Role::Agent, Some(String::new())).await
    }

    /// Returns a client of the local bridge, with the token from this file in its data folder.
    pub fn local(local: &Local, token_file: &str) -> anyhow::Result<Self> {
        Self::at(Address::Local(local.clone()), local.token(token_file)?)
    }

    fn at(address: Address, token: String) -> anyhow::Result<Self> {
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("the token holds a space or a non-ASCII character; paste it again");
        }
        let http = address
            .http_client()
            .connect_timeout(Duration::from_secs(10));
        Ok(Self {
            http: http.build()?,
            address,
            token,
            role: None,
        })
    }

    /// Returns a client of the same bridge that acts as its local admin. Only a bridge with no
    /// configuration has one.
    pub fn as_local_admin(&self) -> Option<Self> {
        let Address::Local(local @ Local { config: None, .. }) = &self.address else {
            return None;
        };
        let token = local.token(local::ADMIN_TOKEN).ok()?;
        Some(Self {
            token,
            role: None,
            ..self.clone()
        })
    }

    /// Whether the bridge says that the token is not one of this kind of caller.
    pub async fn is_refused_as(&self, role: &'static str) -> bool {
        let listing = async {
            let request = self.request(Method::GET, &[])?.query(&[("limit", 1)]);
            accepted(request.header(role::HEADER, role)).await
        };
        matches!(listing.await, Err(Failure::Problem(problem)) if problem.code == role::WRONG_ROLE)
    }

    /// Creates an ask. The idempotency key makes retries safe, so a random one is used if none is
    /// given.
    pub async fn create(&self, request: &Value, key: Option<&str>) -> Result<AskView, Failure> {
        let key = key_or_random(key);
        let build = |builder: RequestBuilder| builder.header("Idempotency-Key", &key).json(request);
        self.send_with_retries(Method::POST, &[], build).await
    }

    /// Makes one attempt, which waits up to `seconds` for the ask to settle, or to have more
    /// comments than `comments`.
    pub async fn poll(&self, id: &str, seconds: u64, comments: usize) -> Result<AskView, Failure> {
        let builder = self
            .request(Method::GET, &[id])?
            .query(&[("wait", seconds), ("comments", comments as u64)]);
        send(builder.timeout(Duration::from_secs(seconds) + TIMEOUT)).await
    }

    pub async fn get(&self, id: &str) -> Result<AskView, Failure> {
        self.send_with_retries(Method::GET, &[id], |builder| builder)
            .await
    }

    pub async fn history(&self, id: &str) -> Result<HistoryView, Failure> {
        self.send_with_retries(Method::GET, &[id, "history"], |builder| builder)
            .await
    }

    pub async fn list(&self, filter: &[(&str, &str)]) -> Result<AskList, Failure> {
        self.send_with_retries(Method::GET, &[], |builder| builder.query(filter))
            .await
    }

    pub async fn answer(&self, id: &str, answers: &[Value]) -> Result<AskView, Failure> {
        self.act(id, "answer", &json!({"answers": answers})).await
    }

    pub async fn dismiss(&self, id: &str, reason: Option<&str>) -> Result<AskView, Failure> {
        self.act(id, "dismiss", &json!({"reason": reason})).await
    }

    /// An ask that had settled already is returned as it is.
    pub async fn cancel(&self, id: &str) -> Result<AskView, Failure> {
        let cancelled = self.act(id, "cancel", &Value::Null).await;
        cancelled.or_else(Failure::or_settled)
    }

    pub async fn collect(&self, id: &str) -> Result<AskView, Failure> {
        self.act(id, "collect", &Value::Null).await
    }

    /// Collects the outcome and ignores any failure. The outcome is valid either way, and a
    /// person's token is not allowed to collect.
    pub async fn try_to_collect(&self, id: &str) {
        drop(tokio::time::timeout(COLLECT_WITHIN, self.collect(id)).await);
    }

    /// Returns the token's owner, and a one-time link that signs them in to the inbox.
    pub async fn sign_in_link(&self) -> Result<(String, String), Failure> {
        let base = self.address.url()?;
        let link: SignInLink = send(self.route(Method::POST, &["v1", "logins"])?).await?;
        let here = || format!("{}{}", base.as_str().trim_end_matches('/'), link.path);
        Ok((link.person, link.url.unwrap_or_else(here)))
    }

    async fn act(&self, id: &str, verb: &str, body: &Value) -> Result<AskView, Failure> {
        self.send_with_retries(Method::POST, &[id, verb], |builder| builder.json(body))
            .await
    }

    async fn send_with_retries<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        build: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, Failure> {
        self.retrying(|| Ok(build(self.request(method.clone(), path)?)))
            .await
    }

    async fn retrying<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> Result<RequestBuilder, Failure>,
    ) -> Result<T, Failure> {
        with_retries(|| async { send(request()?).await }).await
    }

    /// `path` is under `/v1/asks`.
    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
        self.route(method, &[&["v1", "asks"], path].concat())
    }

    fn route(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
        let mut url = self.address.url()?;
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let mut request = self.http.request(method, url);
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        if let Some(role) = self.role {
            request = request.header(role::HEADER, role);
        }
        Ok(request.timeout(TIMEOUT))
    }
}

async fn with_retries<T, F>(attempt: impl Fn() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let began = Instant::now();
    let mut time_limit = RETRY_UNSENT;
    loop {
        match attempt().await {
            Err(failure) if failure.is_transient() && began.elapsed() < time_limit => {
                if matches!(
                    failure,
                    Failure::Unreachable {
                        may_have_arrived: true,
                        ..
                    }
                ) {
                    time_limit = RETRY_UNSURE;
                }
                tokio::time::sleep(RETRY_EVERY).await;
            }
            result => return result,
        }
    }
}

fn key_or_random(key: Option<&str>) -> String {
    key.map_or_else(|| hex::encode(rand::random::<[u8; 16]>()), str::to_owned)
}
