//! The HTTP client that the commands share.

mod control;
mod failure;
mod proof;
mod tools;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use askbridge_api::{AnswerView, AskList, AskView, HistoryView, SignInLink};
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::{Host, Url};

pub use failure::Failure;
use failure::send;
pub use tools::Tools;

use crate::local::{self, Local};
use crate::serve::url_of;

/// Under the minute after which proxies commonly drop a quiet request.
pub const LONG_POLL_SECONDS: u64 = 50;
const TIMEOUT: Duration = Duration::from_secs(30);
/// A caller that has its answer is not held up for long by a bridge that has gone away.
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
}

#[derive(Clone)]
enum Address {
    Fixed(Url),
    /// Looked up for each request, since a restarted bridge may have another port.
    Local(Local),
}

/// Whose token to take from the data folder when the environment gives none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Acting {
    /// An agent that starts the bridge if need be.
    Asker,
    Agent,
    Person,
}

impl Client {
    pub async fn new(config: Option<&Path>, acting: Acting) -> anyhow::Result<Self> {
        let (address, token) = match (variable("ASKBRIDGE_URL"), variable("ASKBRIDGE_TOKEN")) {
            (Some(url), Some(token)) => (fixed(&url)?, token),
            (Some(_), None) => bail!("ASKBRIDGE_URL is set, so set ASKBRIDGE_TOKEN too"),
            (None, Some(token)) => match Local::find(config)? {
                local if local.running().is_some() || local.server.listen.port() == 0 => {
                    (Address::Local(local), token)
                }
                // It may run as another user, whose data folder is closed to this one.
                local => (fixed(&url_of(local.server.listen))?, token),
            },
            (None, None) => {
                let local = Local::find(config)?;
                let token = local_token(&local, acting).await?;
                (Address::Local(local), token)
            }
        };
        Self::at(address, token)
    }

    /// With the token in this file of the bridge's data folder.
    pub fn local(local: &Local, token_file: &str) -> anyhow::Result<Self> {
        Self::at(Address::Local(local.clone()), local.token(token_file)?)
    }

    fn at(address: Address, token: String) -> anyhow::Result<Self> {
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("the token holds a space or a non-ASCII character; paste it again");
        }
        let mut http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .redirect(reqwest::redirect::Policy::none());
        if !matches!(&address, Address::Fixed(url) if !is_loopback(url)) {
            http = http.no_proxy();
        }
        Ok(Self {
            http: http.build()?,
            address,
            token,
        })
    }

    /// The same bridge as its local admin, if it has one: that is, if it has no configuration.
    pub fn as_local_admin(&self) -> Option<Self> {
        let Address::Local(local @ Local { config: None, .. }) = &self.address else {
            return None;
        };
        let token = local.token(local::ADMIN_TOKEN).ok()?;
        Some(Self {
            token,
            ..self.clone()
        })
    }

    /// The key makes it safe to send the request again. With none, one is drawn.
    pub async fn create(&self, request: &Value, key: Option<&str>) -> Result<AskView, Failure> {
        let drawn = hex::encode(rand::random::<[u8; 16]>());
        let key = key.unwrap_or(&drawn);
        let build = |builder: RequestBuilder| builder.header("Idempotency-Key", key).json(request);
        self.persist(Method::POST, &[], build).await
    }

    /// One attempt, which waits up to `seconds` for the ask to settle.
    pub async fn poll(&self, id: &str, seconds: u64) -> Result<AskView, Failure> {
        let builder = self
            .request(Method::GET, &[id])?
            .query(&[("wait", seconds)]);
        send(builder.timeout(Duration::from_secs(seconds) + TIMEOUT)).await
    }

    pub async fn get(&self, id: &str) -> Result<AskView, Failure> {
        self.persist(Method::GET, &[id], |builder| builder).await
    }

    pub async fn history(&self, id: &str) -> Result<HistoryView, Failure> {
        self.persist(Method::GET, &[id, "history"], |builder| builder)
            .await
    }

    pub async fn list(&self, filter: &[(&str, &str)]) -> Result<AskList, Failure> {
        self.persist(Method::GET, &[], |builder| builder.query(filter))
            .await
    }

    pub async fn answer(&self, id: &str, answers: &[AnswerView]) -> Result<AskView, Failure> {
        self.act(id, "answer", &json!({"answers": answers})).await
    }

    pub async fn dismiss(&self, id: &str) -> Result<AskView, Failure> {
        self.act(id, "dismiss", &Value::Null).await
    }

    /// An ask that had settled already is returned as it is.
    pub async fn cancel(&self, id: &str) -> Result<AskView, Failure> {
        let cancelled = self.act(id, "cancel", &Value::Null).await;
        cancelled.or_else(Failure::or_settled)
    }

    pub async fn collect(&self, id: &str) -> Result<AskView, Failure> {
        self.act(id, "collect", &Value::Null).await
    }

    /// The outcome stands whether or not this arrives, and a person's token cannot collect.
    pub async fn try_to_collect(&self, id: &str) {
        drop(tokio::time::timeout(COLLECT_WITHIN, self.collect(id)).await);
    }

    /// Whose token this is, and a one-time link that signs them in to the inbox.
    pub async fn sign_in_link(&self) -> Result<(String, String), Failure> {
        let base = self.base()?;
        let link: SignInLink = send(self.route(Method::POST, &["v1", "logins"])?).await?;
        let here = || format!("{}{}", base.as_str().trim_end_matches('/'), link.path);
        Ok((link.person, link.url.unwrap_or_else(here)))
    }

    async fn act(&self, id: &str, verb: &str, body: &Value) -> Result<AskView, Failure> {
        self.persist(Method::POST, &[id, verb], |builder| builder.json(body))
            .await
    }

    async fn persist<T: DeserializeOwned>(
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
        let began = Instant::now();
        let mut patience = RETRY_UNSENT;
        loop {
            let attempt = async { send(request()?).await };
            match attempt.await {
                Err(failure) if failure.is_passing() && began.elapsed() < patience => {
                    if matches!(
                        failure,
                        Failure::Unreachable {
                            may_have_arrived: true,
                            ..
                        }
                    ) {
                        patience = RETRY_UNSURE;
                    }
                    tokio::time::sleep(RETRY_EVERY).await;
                }
                result => return result,
            }
        }
    }

    fn base(&self) -> Result<Url, Failure> {
        match &self.address {
            Address::Fixed(url) => Ok(url.clone()),
            Address::Local(local) => (local.running().and_then(|found| found.url.parse().ok()))
                .ok_or_else(|| Failure::Unreachable {
                    reason: local.absence(),
                    may_have_arrived: false,
                }),
        }
    }

    /// `path` is under `/v1/asks`.
    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
        self.route(method, &[&["v1", "asks"], path].concat())
    }

    fn route(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
        let mut url = self.base()?;
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        Ok(self
            .http
            .request(method, url)
            .bearer_auth(&self.token)
            .timeout(TIMEOUT))
    }
}

async fn local_token(local: &Local, acting: Acting) -> anyhow::Result<String> {
    let file = match (acting, &local.config, &local.server.local_agent) {
        (Acting::Person, None, _) => local::ADMIN_TOKEN,
        (Acting::Person, Some(_), _) => bail!(
            "answering needs a person's own token: set ASKBRIDGE_TOKEN to a `token` under [people]"
        ),
        (_, Some(config), None) => bail!(
            "set ASKBRIDGE_TOKEN, or name an agent as `local_agent` under [server] in {}",
            config.display()
        ),
        _ => local::AGENT_TOKEN,
    };
    if let Some(config) = &local.config
        && local.running().is_some_and(|bridge| !bridge.is_configured)
    {
        bail!(
            "the running bridge started before there was {}; run `askbridge stop`, then try again",
            config.display()
        );
    }
    if acting == Acting::Asker {
        local.ensure_running().await?;
    }
    local.token(file).map_err(|error| match local.running() {
        Some(_) => error,
        None => anyhow::anyhow!(local.absence()),
    })
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn fixed(url: &str) -> anyhow::Result<Address> {
    let url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Address::Fixed)
        .context("ASKBRIDGE_URL must be a URL, such as http://127.0.0.1:7466")
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
