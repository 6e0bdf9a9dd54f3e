//! Calls to the Web API.
//!
//! Bodies are plain JSON in both directions: the SDK's models reject a whole response over one
//! block that they do not know.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use askbridge_channel::{ChannelError, ErrorKind, Outgoing, Posted};
use askbridge_core::{Form, Place, Stamp};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;

use hyper_util::rt::TokioExecutor;
use rustls::ClientConfig;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use slack_morphism::prelude::{
    SlackApiAppsConnectionOpenRequest, SlackApiToken, SlackClient, SlackClientHttpApiUri,
    SlackClientHyperConnector,
};
use tokio_tungstenite::tungstenite::http::Request;
use url::Url;

use crate::classify::{self, Failure};
use crate::dial::Dialer;
use crate::pastes::Pastes;
use crate::{Settings, parse, render};

const CALL_LIMIT: Duration = Duration::from_secs(18);

pub struct Api {
    client: SlackClient<SlackClientHyperConnector<HttpsConnector<Dialer>>>,
    https: HttpsConnector<Dialer>,
    pub dialer: Dialer,
    token: SlackApiToken,
    app_token: SlackApiToken,
    pub api_url: Option<Url>,
    pub tls: Arc<ClientConfig>,
    pub pastes: Pastes,
    bot_user: OnceLock<String>,
    /// The direct chat of each user that has been addressed by user id.
    direct_chats: Mutex<HashMap<String, String>>,
}

/// Puts the usual time limit on one or more calls, since the SDK sets none.
pub async fn in_time<T>(
    calls: impl Future<Output = Result<T, Failure>>,
) -> Result<T, ChannelError> {
    within(CALL_LIMIT, calls).await
}

pub async fn within<T>(
    limit: Duration,
    calls: impl Future<Output = Result<T, Failure>>,
) -> Result<T, ChannelError> {
    match tokio::time::timeout(limit, calls).await {
        Ok(result) => result.map_err(|failure| failure.error),
        Err(_) => Err(ChannelError::new(
            ErrorKind::Uncertain,
            "Slack did not answer in time",
        )),
    }
}

impl Api {
    pub fn new(settings: Settings) -> Result<Self, ChannelError> {
        let tls = tls_config()?;
        let dialer = Dialer::new();
        let https = HttpsConnectorBuilder::new()
            .with_tls_config(tls.clone())
            .https_or_http()
            .enable_http1()
            .wrap_connector(dialer.clone());
        let mut connector = SlackClientHyperConnector::with_connector(https.clone());
        if let Some(url) = &settings.api_url {
            let is_base = url.query().is_none() && url.fragment().is_none();
            if !is_base || !matches!(url.scheme(), "http" | "https") {
                return Err(classify::misconfigured(
                    "api_url must be an http or https address such as https://slack.com/api",
                ));
            }
            connector = connector.with_slack_api_url(url.as_str().trim_end_matches('/'));
        }
        Ok(Self {
            client: SlackClient::new(connector),
            https,
            dialer,
            token: token("token", &settings.token)?,
            app_token: token("app_token", &settings.app_token)?,
            api_url: settings.api_url,
            tls: Arc::new(tls),
            pastes: Pastes::default(),
            bot_user: OnceLock::new(),
            direct_chats: Mutex::default(),
        })
    }

    pub async fn post(&self, to: &Place, message: &Outgoing) -> Result<Posted, Failure> {
        render::check(message)?;
        match &message.private_to {
            Some(user) if *user != to.chat => match self.post_ephemeral(to, user, message).await {
                // People can see a public channel, and press in it, without having joined.
                Err(failure) if failure.is("user_not_in_channel") => {
                    self.post_message(&Place::chat(user), message).await
                }
                result => result,
            },
            _ => self.post_message(to, message).await,
        }
    }

    async fn post_message(&self, to: &Place, message: &Outgoing) -> Result<Posted, Failure> {
        let body = render::post(to, message);
        let response = self.write("chat.postMessage", &body).await?;
        let id = response["ts"].as_str().ok_or_else(classify::unreadable)?;
        let chat = response["channel"].as_str().unwrap_or(&to.chat);
        if is_user(&to.chat) {
            self.direct_chats().insert(to.chat.clone(), chat.to_owned());
        }
        self.learn_bot_user(response["message"]["user"].as_str());
        Ok(posted(id, chat, to))
    }

    async fn post_ephemeral(
        &self,
        to: &Place,
        user: &str,
        message: &Outgoing,
    ) -> Result<Posted, Failure> {
        let body = render::ephemeral(to, user, message);
        let response = self.write("chat.postEphemeral", &body).await?;
        let id = response["message_ts"].as_str().unwrap_or_default();
        Ok(posted(id, &to.chat, to))
    }

    pub async fn edit(&self, at: &Place, id: &str, message: &Outgoing) -> Result<(), Failure> {
        render::check(message)?;
        let body = render::edit(&self.chat_id(&at.chat).await?, id, message);
        self.write("chat.update", &body).await.map(drop)
    }

    pub async fn open_form(&self, trigger: &str, at: &Place, form: &Form) -> Result<(), Failure> {
        let body = json!({"trigger_id": trigger, "view": render::modal(at, form)});
        self.write("views.open", &body).await.map(drop)
    }

    /// The users in `group:ID`. A group that is disabled has none.
    pub async fn members(&self, group: &str) -> Result<Vec<Value>, Failure> {
        let id = group.strip_prefix("group:").ok_or_else(|| {
            ChannelError::new(ErrorKind::Refused, "a Slack user group is written group:ID")
        })?;
        let query = [("usergroup", Some(id))];
        let response = self.read("usergroups.users.list", &query).await;
        let response = response.map_err(|failure| failure.needing("usergroups:read"))?;
        response["users"]
            .as_array()
            .cloned()
            .ok_or_else(classify::unreadable)
    }

    pub async fn send_bytes(&self, url: Url, content: &[u8]) -> Result<(), Failure> {
        let session = self.client.open_session(&self.token).http_session_api;
        let kind = "application/octet-stream".to_owned();
        let sent = session.http_post_uri_binary::<Value>(url, kind, content, None);
        sent.await
            .map(drop)
            .map_err(|error| classify::sdk_error(classify::UPLOAD, &error))
    }

    /// Asks for a socket address, which works once. It holds a ticket, so it is a secret.
    pub async fn socket_url(&self) -> Result<Url, Failure> {
        let session = self.client.open_session(&self.app_token);
        let request = SlackApiAppsConnectionOpenRequest::new();
        match session.apps_connections_open(&request).await {
            Ok(response) => Ok(response.url.0),
            Err(error) => Err(classify::sdk_error(classify::OPEN_SOCKET, &error)),
        }
    }

    /// Turns a user id into the id of that user's direct chat, which every method but a post needs.
    /// If Slack will not give it, `chat` is returned as it is, and the next call fails with the
    /// reason.
    pub async fn chat_id(&self, chat: &str) -> Result<String, Failure> {
        if !is_user(chat) {
            return Ok(chat.to_owned());
        }
        if let Some(known) = self.direct_chats().get(chat) {
            return Ok(known.clone());
        }
        let response = optional(self.open_direct_chat(chat).await)?;
        let Some(id) = response["channel"]["id"].as_str() else {
            return Ok(chat.to_owned());
        };
        self.direct_chats().insert(chat.to_owned(), id.to_owned());
        Ok(id.to_owned())
    }

    pub async fn open_direct_chat(&self, user: &str) -> Result<Value, Failure> {
        self.write("conversations.open", &json!({"users": user}))
            .await
    }

    /// The bot's own user id. Slack is asked only if it is unknown and `needed`.
    pub async fn bot_user(&self, needed: bool) -> Result<Option<&str>, Failure> {
        if needed && self.bot_user.get().is_none() {
            let response = optional(self.own_identity().await)?;
            self.learn_bot_user(response["user_id"].as_str());
        }
        Ok(self.bot_user.get().map(String::as_str))
    }

    pub async fn own_identity(&self) -> Result<Value, Failure> {
        self.write("auth.test", &json!({})).await
    }

    /// The token's scopes. Slack gives them only in a header, which the SDK does not pass on.
    pub async fn scopes(&self) -> Option<Vec<String>> {
        let base = self
            .api_url
            .as_ref()
            .map_or(SlackClientHttpApiUri::SLACK_API_URI_STR, Url::as_str);
        let request = Request::post(format!("{}/auth.test", base.trim_end_matches('/')))
            .header("authorization", format!("Bearer {}", self.bot_token()))
            .header("content-type", "application/json; charset=utf-8");
        let client = Client::builder(TokioExecutor::new()).build(self.https.clone());
        let response = client.request(request.body("{}".to_owned()).ok()?);
        let response = tokio::time::timeout(CALL_LIMIT, response)
            .await
            .ok()?
            .ok()?;
        let scopes = response.headers().get("x-oauth-scopes")?.to_str().ok()?;
        Some(
            scopes
                .split(',')
                .map(|scope| scope.trim().to_owned())
                .collect(),
        )
    }

    pub fn bot_token(&self) -> &str {
        &self.token.token_value.0
    }

    pub fn learn_bot_user(&self, id: Option<&str>) {
        if let Some(id) = id {
            self.bot_user.get_or_init(|| id.to_owned());
        }
    }

    pub async fn read(
        &self,
        method: &str,
        query: &[(&str, Option<&str>)],
    ) -> Result<Value, Failure> {
        let session = self.client.open_session(&self.token).http_session_api;
        let query = query.to_vec();
        classify::response(method, session.http_get(method, &query, None).await)
    }

    pub async fn write(&self, method: &str, body: &Value) -> Result<Value, Failure> {
        let session = self.client.open_session(&self.token).http_session_api;
        classify::response(method, session.http_post(method, body, None).await)
    }

    fn direct_chats(&self) -> MutexGuard<'_, HashMap<String, String>> {
        self.direct_chats
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn posted(id: &str, chat: &str, addressed: &Place) -> Posted {
    Posted {
        id: id.to_owned(),
        place: Place {
            chat: chat.to_owned(),
            thread: addressed.thread.clone(),
        },
        stamp: parse::stamp(id).unwrap_or_else(|| Stamp::exact(SystemTime::now().into())),
    }
}

/// Turns a permanent failure into null, for a call that the adapter can do without.
fn optional(result: Result<Value, Failure>) -> Result<Value, Failure> {
    match result {
        Err(failure) if !failure.is_transient() => Ok(Value::Null),
        result => result,
    }
}

pub fn is_user(id: &str) -> bool {
    id.starts_with(['U', 'W'])
}

fn token(key: &str, secret: &SecretString) -> Result<SlackApiToken, ChannelError> {
    let text = secret.expose_secret().trim();
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(classify::misconfigured(format!(
            "{key} is empty or has characters that no Slack token has: copy it again"
        )));
    }
    Ok(SlackApiToken::new(text.into()))
}

/// Builds the TLS settings. They name their crypto provider, so they work whether or not the
/// process has installed one.
fn tls_config() -> Result<ClientConfig, ChannelError> {
    #[allow(deprecated, reason = "ring is the provider of the whole binary")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|_| classify::misconfigured("this build supports no version of TLS"))?;
    let native = builder.clone().with_native_roots();
    let builder = native.unwrap_or_else(|_| builder.with_webpki_roots());
    Ok(builder.with_no_client_auth())
}
