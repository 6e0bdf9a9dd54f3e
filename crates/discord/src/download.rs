//! The files in a person's message, and fetching them.
//!
//! An attachment's URL expires, and Discord gives a new one with each read of its message. So a
//! file's handle is the ids of its channel, its message and itself.

use askbridge_channel::download::FileHosts;
use askbridge_channel::{ChannelError, ErrorKind, RemoteFile};
use serde_json::Value;
use serenity::http::Route;
use serenity::model::id::{AttachmentId, ChannelId, MessageId};

use crate::parse::{self, id_in};
use crate::rest::Rest;

const DOMAINS: [&str; 2] = ["cdn.discordapp.com", "media.discordapp.net"];

/// Returns `None` if the message has an attachment that cannot be fetched.
pub fn files_in(raw: &Value, channel: ChannelId) -> Option<Vec<RemoteFile>> {
    let message: MessageId = id_in(&raw["id"])?;
    let file = |attachment: &Value| {
        let id: AttachmentId = id_in(&attachment["id"])?;
        let size = attachment["size"].as_u64();
        Some(RemoteFile {
            name: attachment["filename"].as_str()?.to_owned(),
            size: size.map(|size| size.try_into().unwrap_or(usize::MAX)),
            handle: format!("{channel}/{message}/{id}"),
        })
    };
    parse::list(&raw["attachments"]).iter().map(file).collect()
}

pub async fn fetch(rest: &Rest, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
    let refused = |reason| ChannelError::new(ErrorKind::Refused, reason);
    let gone = || refused("the file was deleted");
    let (route, id) = read_handle(&file.handle).ok_or_else(gone)?;
    let message = rest.get(route).await;
    let message = message.map_err(|failure| match failure.error.kind {
        ErrorKind::MessageGone => gone(),
        ErrorKind::ChatGone => {
            refused("the bot cannot read the file's message: give it Read Message History")
        }
        _ => failure.error,
    })?;
    let mut attachments = parse::list(&message["attachments"]).iter();
    let attachment = attachments.find(|attachment| id_in(&attachment["id"]) == Some(id));
    let url = attachment.and_then(|attachment| attachment["url"].as_str()?.parse().ok());
    let hosts = FileHosts {
        domains: &DOMAINS,
        api_url: rest.origin.as_ref(),
    };
    Ok(hosts.get(url.ok_or_else(gone)?, None).await?.content)
}

fn read_handle(handle: &str) -> Option<(Route<'static>, AttachmentId)> {
    let mut ids = handle.split('/');
    let route = Route::ChannelMessage {
        channel_id: parse::id(ids.next()?)?,
        message_id: parse::id(ids.next()?)?,
    };
    Some((route, parse::id(ids.next()?)?))
}
