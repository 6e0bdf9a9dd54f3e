//! Requests to the homeserver's client API.

use std::collections::HashMap;
use std::time::Duration;

use askbridge_channel::download::FileHosts;
use askbridge_channel::{ChannelError, ErrorKind, UPLOAD_LIMIT};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder};
use ruma_common::{OwnedEventId, OwnedMxcUri, OwnedUserId, UserId};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OnceCell};
use url::Url;

use crate::Settings;
use crate::classify::{Failure, if_allowed};
use crate::event::Event;

const CONNECT_LIMIT: Duration = Duration::from_secs(8);
pub const REQUEST_LIMIT: Duration = Duration::from_secs(15);
/// The specification's limit on an id, in bytes.
const LONGEST_ID: usize = 255;
const MOST_LOOK_UPS: u32 = 8;

pub struct Api {
    http: Client,
    url: Url,
    token: SecretString,
    me: OnceCell<OwnedUserId>,
    /// For each room, the event whose look-up last failed, and how often in a row.
    failed_look_ups: Mutex<HashMap<String, (String, u32)>>,
}

impl Api {
    pub fn new(Settings { url, token }: Settings) -> Result<Self, ChannelError> {
        let client = askbridge_net::client(&url).connect_timeout(CONNECT_LIMIT);
        Ok(Self {
            http: client.build().map_err(Failure::of_transport)?,
            url,
            token,
            me: OnceCell::new(),
            failed_look_ups: Mutex::default(),
        })
    }

    /// The bot's user id, which is asked for once.
    pub async fn me(&self) -> Result<&UserId, Failure> {
        Ok(self.me.get_or_try_init(|| self.whoami()).await?)
    }

    pub async fn whoami(&self) -> Result<OwnedUserId, Failure> {
        #[derive(Deserialize)]
        struct Whoami {
            user_id: OwnedUserId,
        }
        let me: Whoami = self.get(&["account", "whoami"], &[]).await?;
        Ok(me.user_id)
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, Failure> {
        let request = self.request(Method::GET, path).query(query);
        call(request).await.map_err(Failure::before_sending)
    }

    /// Makes a change that posts no message.
    pub async fn change<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T, Failure> {
        let request = self.request(method, path).json(body);
        call(request).await.map_err(Failure::before_sending)
    }

    /// Sends an event. The homeserver answers a repeated `transaction` with the first one's event.
    pub async fn send(
        &self,
        room: &str,
        kind: &str,
        transaction: &str,
        content: &impl Serialize,
    ) -> Result<OwnedEventId, Failure> {
        #[derive(Deserialize)]
        struct Sent {
            event_id: OwnedEventId,
        }
        let request = self.request(Method::PUT, &["rooms", room, "send", kind, transaction]);
        let sent: Sent = call(request.json(content)).await?;
        Ok(sent.event_id)
    }

    /// An event, unless the bot may not see it or it cannot be read.
    pub async fn event(&self, room: &str, id: &str) -> Result<Option<Event>, Failure> {
        let found = if_allowed(self.get(&["rooms", room, "event", id], &[]).await)?;
        Ok(found.and_then(|raw| Event::read(&raw)))
    }

    /// An event that a person's own names. Their id can be anything, and a look-up that always
    /// fails must not stop the sync for good.
    pub async fn named_event(&self, room: &str, id: &str) -> Result<Option<Event>, Failure> {
        if id.len() > LONGEST_ID || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(None);
        }
        let found = self.event(room, id).await;
        let mut failures = self.failed_look_ups.lock().await;
        if found.is_ok() {
            failures.remove(room);
            return found;
        }
        let (failed, count) = failures.entry(room.to_owned()).or_default();
        *count = if failed == id { *count + 1 } else { 1 };
        id.clone_into(failed);
        if *count < MOST_LOOK_UPS {
            found
        } else {
            Ok(None)
        }
    }

    pub async fn upload(
        &self,
        name: &str,
        media_type: &str,
        content: &[u8],
    ) -> Result<OwnedMxcUri, Failure> {
        #[derive(Deserialize)]
        struct Uploaded {
            content_uri: OwnedMxcUri,
        }
        let request = self.http.post(self.url_of(&["media", "v3"], &["upload"]));
        let request = request
            .bearer_auth(self.token.expose_secret())
            .timeout(UPLOAD_LIMIT)
            .query(&[("filename", name)])
            .header(CONTENT_TYPE, media_type)
            .body(content.to_vec());
        match call::<Uploaded>(request).await {
            Ok(uploaded) => Ok(uploaded.content_uri),
            Err(failure) if failure.kind() == ErrorKind::ChatGone => Err(Failure::new(
                ErrorKind::Refused,
                "the homeserver takes no files from the bot",
            )),
            Err(failure) => Err(failure.before_sending()),
        }
    }

    /// Fetches a file through the homeserver, whichever server its `mxc://` address names.
    pub async fn download(&self, address: &str) -> Result<Vec<u8>, ChannelError> {
        let address = OwnedMxcUri::from(address);
        let (server, id) = address.parts().map_err(|_| {
            ChannelError::new(ErrorKind::Refused, "the file's address is not valid")
        })?;
        let url = self.url_of(
            &["client", "v1", "media", "download"],
            &[server.as_str(), id],
        );
        let hosts = FileHosts {
            domains: &[],
            api_url: Some(&self.url),
        };
        let download = hosts.get(url, Some(self.token.expose_secret())).await?;
        Ok(download.content)
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let request = self
            .http
            .request(method, self.url_of(&["client", "v3"], path));
        request
            .bearer_auth(self.token.expose_secret())
            .timeout(REQUEST_LIMIT)
    }

    fn url_of(&self, api: &[&str], path: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments
                .pop_if_empty()
                .push("_matrix")
                .extend(api)
                .extend(path);
        }
        url
    }
}

pub async fn call<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Failure> {
    serde_json::from_slice(&body_of(request).await?).map_err(|_| Failure::unreadable())
}

async fn body_of(request: RequestBuilder) -> Result<Vec<u8>, Failure> {
    let response = request.send().await.map_err(Failure::of_transport)?;
    let (status, headers) = (response.status(), response.headers());
    let retry_after = headers
        .get(RETRY_AFTER)
        .and_then(|wait| wait.to_str().ok()?.parse().ok());
    let body = response.bytes().await.map_err(Failure::of_transport)?;
    if status.is_success() {
        Ok(body.into())
    } else {
        Err(Failure::of_response(status.as_u16(), retry_after, &body))
    }
}

/// An id for a request that must not be taken for an earlier one.
pub fn fresh_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
