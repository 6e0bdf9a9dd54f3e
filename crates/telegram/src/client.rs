//! Sending teloxide's requests over HTTP.
//!
//! `teloxide::Bot` is not used for this: it sleeps for ten seconds on a 5xx, has one time limit for
//! calls and long polls alike, and fails a whole response over one field that it does not expect.

use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Scope};
use reqwest::header::RETRY_AFTER;
use reqwest::multipart::{Form, Part};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use teloxide::net::TELEGRAM_API_URL;
use teloxide::requests::Payload;
use url::Url;

use crate::Settings;
use crate::classify::{self, Failure};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    token: SecretString,
    pub timeout: Duration,
}

/// One of teloxide's requests as JSON, so that fields newer than teloxide can be added to it.
pub struct Request {
    pub method: &'static str,
    pub body: Value,
    pub file: Option<File>,
}

pub struct File {
    /// The parameter that the file is given as.
    pub field: &'static str,
    pub name: String,
    pub media_type: String,
    pub content: Vec<u8>,
}

impl Request {
    pub fn new<P: Payload + Serialize>(payload: &P) -> Self {
        Self {
            method: P::NAME,
            body: json!(payload),
            file: None,
        }
    }

    /// Builds the multipart form for an upload. Every value but a string is written as JSON.
    fn form(&self, file: &File) -> reqwest::Result<Form> {
        let fields = self.body.as_object().into_iter().flatten();
        let mut form = Form::new();
        for (key, value) in fields.filter(|(key, _)| *key != file.field) {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            form = form.text(key.clone(), text);
        }
        let part = Part::bytes(file.content.clone()).file_name(file.name.clone());
        Ok(form.part(file.field, part.mime_str(&file.media_type)?))
    }

    /// What a rate limit on this request applies to.
    pub fn scope(&self) -> Scope {
        match self.body.get("chat_id") {
            Some(_) => Scope::Chat,
            None => Scope::Connection,
        }
    }
}

impl Client {
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        let base = settings
            .api_url
            .or_else(|| Url::parse(TELEGRAM_API_URL).ok());
        let base = base.filter(|url| matches!(url.scheme(), "http" | "https"));
        let misconfigured = |reason| ChannelError::new(ErrorKind::Unauthorised, reason);
        let base =
            base.ok_or_else(|| misconfigured("api_url must start with http:// or https://"))?;
        Ok(Self {
            http: askbridge_net::client(&base)
                .connect_timeout(CONNECT_LIMIT)
                .build()
                .map_err(|_| misconfigured("TLS could not be set up for Telegram"))?,
            base,
            token: settings.token,
            timeout: Duration::from_secs(15),
        })
    }

    /// Sends the request, and returns the `result` field of the response.
    pub async fn call(&self, request: &Request) -> Result<Value, Failure> {
        self.call_within(request, self.timeout).await
    }

    pub async fn call_within(&self, request: &Request, limit: Duration) -> Result<Value, Failure> {
        let post = self.http.post(self.url(&[], request.method));
        let post = match &request.file {
            Some(file) => post.multipart(
                request
                    .form(file)
                    .map_err(|error| classify::transport(&error))?,
            ),
            None => post.json(&request.body),
        };
        let response = post.timeout(limit).send().await;
        let response = response.map_err(|error| classify::transport(&error))?;
        let status = response.status().as_u16();
        let retry_after = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|header| header.to_str().ok()?.parse().ok());
        let bytes = response.bytes().await;
        let bytes = bytes.map_err(|error| classify::transport(&error))?;

        let mut body = read_json(&bytes);
        if body["ok"] == true {
            return Ok(body["result"].take());
        }
        Err(classify::response(status, retry_after, &body, request))
    }

    /// The URL of a file, given the path that `getFile` returned. It holds the token.
    pub fn file_url(&self, path: &str) -> Url {
        self.url(&["file"], path)
    }

    fn url(&self, before_bot: &[&str], after_bot: &str) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            let bot = format!("bot{}", self.token.expose_secret());
            path.pop_if_empty().extend(before_bot).push(&bot);
            path.extend(after_bot.split('/'));
        }
        url
    }
}

/// Parses a response's body. Returns null if it is not JSON.
fn read_json(bytes: &[u8]) -> Value {
    let text = String::from_utf8_lossy(bytes);
    let parsed = serde_json::from_str(&text).ok();
    parsed
        .or_else(|| salvage_updates(&text))
        .unwrap_or_default()
}

/// Reads a batch of updates one by one, and reduces an unreadable update to its id so that it can
/// be confirmed. Otherwise an update that is nested too deeply, or holds half a surrogate pair,
/// would block the queue for a day.
fn salvage_updates(text: &str) -> Option<Value> {
    #[derive(Deserialize)]
    struct Batch {
        result: Vec<Box<RawValue>>,
    }
    #[derive(Deserialize, Serialize)]
    struct IdOnly {
        update_id: i64,
    }
    let read = |raw: &RawValue| {
        let id_only = |_| json!(serde_json::from_str::<IdOnly>(raw.get()).ok());
        serde_json::from_str(raw.get()).unwrap_or_else(id_only)
    };
    let batch: Batch = serde_json::from_str(text).ok()?;
    let updates: Vec<Value> = batch.result.iter().map(|raw| read(raw)).collect();
    Some(json!({"ok": true, "result": updates}))
}
