//! Runs serenity's requests, once each, and decides which host anything may go to.

use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, UPLOAD_LIMIT};
use reqwest::header::{AUTHORIZATION, HeaderValue};

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::{Value, json};
use serenity::builder::{CreateAttachment, CreateMessage};
use serenity::constants::GATEWAY_VERSION;
use serenity::http::{LightMethod, Multipart, MultipartUpload, Request, Route};
use url::Url;

use crate::Settings;
use crate::classify::{self, Failure};

#[derive(Clone)]
pub struct Rest {
    pub client: reqwest::Client,
    pub token: SecretString,
    /// The configured `api_url`, without the path that serenity's routes add.
    pub origin: Option<Url>,
}

const DISCORD: &str = "https://discord.com";
const CONNECT_LIMIT: Duration = Duration::from_secs(8);
const REQUEST_LIMIT: Duration = Duration::from_secs(15);

impl Rest {
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        let token = settings.token.expose_secret().trim();
        let token = token.strip_prefix("Bot ").unwrap_or(token);
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(misconfigured(
                "the token is empty or holds characters that no Discord token has; \
                 copy it again from the Bot page of the Developer Portal",
            ));
        }
        let origin = settings.api_url.map(origin_of).transpose()?;
        let host = origin.clone().or_else(|| Url::parse(DISCORD).ok());
        let host = host.ok_or_else(classify::unreadable)?;
        // The gateway's upgrade needs HTTP/1.1.
        let client = askbridge_net::client(&host)
            .http1_only()
            .connect_timeout(CONNECT_LIMIT);
        Ok(Self {
            client: client
                .build()
                .map_err(|_| misconfigured("TLS could not be set up"))?,
            token: token.into(),
            origin,
        })
    }

    pub async fn get(&self, route: Route<'_>) -> Result<Value, Failure> {
        self.run(Request::new(route, LightMethod::Get)).await
    }

    pub async fn post(&self, route: Route<'_>, body: &impl Serialize) -> Result<Value, Failure> {
        let body = serde_json::to_vec(body).ok();
        self.run(Request::new(route, LightMethod::Post).body(body))
            .await
    }

    pub async fn patch(&self, route: Route<'_>, body: &impl Serialize) -> Result<Value, Failure> {
        let body = serde_json::to_vec(body).ok();
        self.run(Request::new(route, LightMethod::Patch).body(body))
            .await
    }

    pub async fn upload(
        &self,
        route: Route<'_>,
        message: &CreateMessage,
        file: CreateAttachment,
    ) -> Result<Value, Failure> {
        let mut body = json!(message);
        body["attachments"] = json!([{"id": "0", "filename": file.filename}]);
        let form = Multipart {
            upload: MultipartUpload::Attachments(vec![file]),
            fields: Vec::new(),
            payload_json: Some(body.to_string()),
        };
        let request = Request::new(route, LightMethod::Post).multipart(Some(form));
        self.run_within(request, UPLOAD_LIMIT).await
    }

    /// Sends the request once. Returns the response's JSON, or null if it has none.
    pub async fn run(&self, request: Request<'_>) -> Result<Value, Failure> {
        self.run_within(request, REQUEST_LIMIT).await
    }

    async fn run_within(&self, request: Request<'_>, limit: Duration) -> Result<Value, Failure> {
        let unbuildable = || misconfigured("the request could not be built; check api_url");
        let mut credential = HeaderValue::from_str(&format!("Bot {}", self.token.expose_secret()))
            .map_err(|_| unbuildable())?;
        credential.set_sensitive(true);
        let mut request = request
            .build(&self.client, "", self.origin.as_ref().map(Url::as_str))
            .ok()
            .and_then(|request| request.timeout(limit).build().ok())
            .ok_or_else(unbuildable)?;
        // serenity swaps the host by replacing text, which would fail silently if its routes changed.
        if self
            .origin
            .as_ref()
            .is_some_and(|origin| origin.origin() != request.url().origin())
        {
            return Err(unbuildable().into());
        }
        request.headers_mut().insert(AUTHORIZATION, credential);

        let response = self
            .client
            .execute(request)
            .await
            .map_err(classify::transport)?;
        if !response.status().is_success() {
            return Err(classify::response(response).await);
        }
        let body = response.bytes().await.map_err(classify::transport)?;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    /// The URL at which to open the gateway's WebSocket, given the URL that Discord `offered`.
    ///
    /// With `api_url` set, the offer can choose only the path, and a port on that same host.
    pub fn socket_url(&self, offered: &str) -> Option<Url> {
        let mut offered = Url::parse(offered).ok()?;
        let mut url = match self.origin.clone() {
            Some(mut origin) => {
                if origin.host() == offered.host() {
                    origin.set_port(offered.port_or_known_default()).ok()?;
                    origin.set_path(offered.path());
                } else {
                    let prefix = origin.path().trim_end_matches('/');
                    origin.set_path(&format!("{prefix}{}", offered.path()));
                }
                origin
            }
            None => {
                offered.set_scheme("https").ok()?;
                offered
            }
        };
        url.set_query(Some(&format!("v={GATEWAY_VERSION}&encoding=json")));
        Some(url)
    }
}

fn origin_of(mut api_url: Url) -> Result<Url, ChannelError> {
    if !matches!(api_url.scheme(), "http" | "https") {
        return Err(misconfigured("api_url must start with http:// or https://"));
    }
    let path = api_url.path().trim_end_matches('/');
    let path = path
        .strip_suffix("/api/v10")
        .or(path.strip_suffix("/api"))
        .unwrap_or(path)
        .to_owned();
    api_url.set_path(&path);
    api_url.set_query(None);
    api_url.set_fragment(None);
    Ok(api_url)
}

fn misconfigured(reason: &str) -> ChannelError {
    ChannelError::new(ErrorKind::Unauthorised, reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn socket_url(api_url: Option<&str>, offered: &str) -> String {
        let settings = Settings {
            token: "token".into(),
            api_url: api_url.map(|url| url.parse().unwrap()),
        };
        let url = Rest::new(settings).unwrap().socket_url(offered).unwrap();
        url.as_str().replace("?v=10&encoding=json", "")
    }

    #[test]
    fn no_offer_leads_the_socket_away_from_api_url() {
        let api_url = Some("http://127.0.0.1:81/proxy/api");
        let elsewhere = socket_url(api_url, "wss://gateway.example");
        assert_eq!(elsewhere, "http://127.0.0.1:81/proxy/");
        let other_port = socket_url(api_url, "ws://127.0.0.1:82/ws");
        assert_eq!(other_port, "http://127.0.0.1:82/ws");
    }

    #[test]
    fn no_offer_turns_tls_off() {
        assert_eq!(socket_url(None, "ws://a.example"), "https://a.example/");
        let proxied = socket_url(Some("https://a.example"), "ws://a.example:81");
        assert_eq!(proxied, "https://a.example:81/");
    }
}
