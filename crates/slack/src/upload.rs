//! Posting a file: ask for an address, send the bytes there, then share the file in a chat.

use std::time::{Duration, SystemTime};

use askbridge_channel::{ChannelError, Outgoing, Posted, UPLOAD_LIMIT, upload_name};
use askbridge_core::{Attachment, Place, Timestamp};
use serde_json::Value;
use url::Url;

use crate::api::{self, Api};
use crate::classify::{self, Failure};
use crate::{history, render, socket};

const SHARE_LIMIT: Duration = Duration::from_secs(12);
const SEARCH_LIMIT: Duration = Duration::from_secs(6);
/// The pauses, in milliseconds, before each search for a file's message. Slack posts that message a
/// little after the file is shared, and never returns its id.
const PAUSES_BEFORE_LOOKING: [u64; 4] = [0, 500, 1000, 2000];

pub async fn post(
    api: &Api,
    to: &Place,
    message: &Outgoing,
    file: &Attachment,
    content: &[u8],
) -> Result<Posted, ChannelError> {
    let name = upload_name(file);
    let preparing = async {
        Ok((
            api.chat_id(&to.chat).await?,
            upload(api, &name, content).await?,
        ))
    };
    let prepared = api::within(UPLOAD_LIMIT - SHARE_LIMIT - SEARCH_LIMIT, preparing).await;
    let (chat, id) = prepared.map_err(classify::without_effect)?;

    let to = Place {
        chat,
        thread: to.thread.clone(),
    };
    let began = SystemTime::now().into();
    let body = render::share(&to, message, &id, &name);
    api::within(SHARE_LIMIT, api.write(classify::SHARE_FILE, &body)).await?;

    // The file is shared even if the search fails. Its own id is then recorded in place of the
    // message's.
    let found = api::within(SEARCH_LIMIT, find_file_message(api, &to, &id, began)).await;
    Ok(found
        .ok()
        .flatten()
        .unwrap_or_else(|| api::posted(&id, &to.chat, &to)))
}

/// Uploads the bytes and returns the file's id. Nobody sees the file until it is shared.
async fn upload(api: &Api, name: &str, content: &[u8]) -> Result<String, Failure> {
    let length = content.len().to_string();
    let query = [("filename", Some(name)), ("length", Some(length.as_str()))];
    let ticket = api.read("files.getUploadURLExternal", &query).await;
    let ticket = ticket.map_err(|failure| failure.needing("files:write"))?;
    let url = ticket["upload_url"].as_str();
    let url = url.and_then(|url| upload_url(url, api.api_url.as_ref()));
    let (url, id) = url
        .zip(ticket["file_id"].as_str())
        .ok_or_else(classify::unreadable)?;
    api.send_bytes(url, content).await?;
    Ok(id.to_owned())
}

/// The URL to upload to. If the offered one is not allowed, its path and query are used on the host
/// of `api_url`.
fn upload_url(offered: &str, api_url: Option<&Url>) -> Option<Url> {
    let offered = Url::parse(offered).ok()?;
    if socket::is_allowed(&offered, api_url) {
        return Some(offered);
    }
    let mut url = api_url?.clone();
    let prefix = url.path().trim_end_matches('/').trim_end_matches("/api");
    url.set_path(&format!("{prefix}{}", offered.path()));
    url.set_query(offered.query());
    Some(url)
}

async fn find_file_message(
    api: &Api,
    at: &Place,
    file: &str,
    since: Timestamp,
) -> Result<Option<Posted>, Failure> {
    let has_the_file = |entry: &Value, _: Option<&str>| entry["files"][0]["id"] == file;
    for pause in PAUSES_BEFORE_LOOKING {
        tokio::time::sleep(Duration::from_millis(pause)).await;
        if let Some(posted) = history::search(api, at, since, has_the_file).await? {
            return Ok(Some(posted));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upload_stays_with_api_url_and_stays_encrypted() {
        let offer = "https://files.a.example/up?x=1";
        for (offered, api_url, expected) in [
            (offer, None, Some(offer)),
            ("http://files.a.example/up", None, None),
            (offer, Some("https://a.example/api"), Some(offer)),
            (
                offer,
                Some("http://127.0.0.1:1/slack/api/"),
                Some("http://127.0.0.1:1/slack/up?x=1"),
            ),
            (
                "http://a.example/up",
                Some("https://a.example/api"),
                Some("https://a.example/up"),
            ),
        ] {
            let api_url = api_url.map(|url| Url::parse(url).unwrap());
            let url = upload_url(offered, api_url.as_ref());
            assert_eq!(url.as_ref().map(Url::as_str), expected, "{api_url:?}");
        }
    }
}
