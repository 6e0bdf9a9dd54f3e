//! The files in a person's message, and fetching them. A file's handle is its id.

use askbridge_channel::download::FileHosts;
use askbridge_channel::{ChannelError, ErrorKind, RemoteFile};
use serde_json::Value;

use crate::api::{self, Api};
use crate::classify;
use crate::parse::string;

const DOMAINS: [&str; 3] = ["slack.com", "slack-edge.com", "slack-files.com"];
/// The modes of the files that people upload. A canvas, a list or a file in another service has no
/// bytes to fetch.
const UPLOADED: [&str; 2] = ["hosted", "snippet"];

/// Returns `None` if the message has a file that cannot be fetched.
pub fn files_in(entry: &Value) -> Option<Vec<RemoteFile>> {
    let list = |name| entry[name].as_array().into_iter().flatten();
    let files: Vec<RemoteFile> = list("files").map(remote_file).collect::<Option<_>>()?;
    let is_listed = |id: &Value| files.iter().any(|file| *id == file.handle);
    list("x_files").all(is_listed).then_some(files)
}

fn remote_file(file: &Value) -> Option<RemoteFile> {
    // In a channel that is shared with another workspace, an event gives only a file's id.
    if !is_uploaded(file) && file["file_access"] != "check_file_info" {
        return None;
    }
    let size = file["size"].as_u64();
    Some(RemoteFile {
        name: string(&file["name"]).unwrap_or_else(|| "file".to_owned()),
        size: size.map(|size| size.try_into().unwrap_or(usize::MAX)),
        handle: string(&file["id"])?,
    })
}

fn is_uploaded(file: &Value) -> bool {
    UPLOADED.iter().any(|mode| file["mode"] == *mode)
}

pub async fn fetch(api: &Api, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
    let refused = |reason| ChannelError::new(ErrorKind::Refused, reason);
    let described = api::in_time(async {
        let query = [("file", Some(file.handle.as_str()))];
        match api.read("files.info", &query).await {
            Err(failure) if failure.is("file_not_found") => Err(refused(
                "file_not_found: the file was deleted, or is hidden from the bot",
            )
            .into()),
            read => read.map_err(|failure| failure.needing("files:read")),
        }
    });
    let described = described.await.map_err(classify::without_effect)?;
    let described = &described["file"];
    let url = described["url_private_download"].as_str();
    let url = url.filter(|_| is_uploaded(described));
    let url = url.and_then(|url| url.parse().ok());
    let url = url.ok_or_else(|| refused("Slack does not hold this file's content"))?;
    let hosts = FileHosts {
        domains: &DOMAINS,
        api_url: api.api_url.as_ref(),
    };
    let download = hosts.get(url, Some(api.bot_token())).await?;

    // Slack answers a request that it will not serve with its sign-in page, and the status 200.
    let media_type = described["mimetype"].as_str().unwrap_or_default();
    let may_be_page =
        media_type.starts_with("text/") && described["size"] == download.content.len();
    if download.is_html && !may_be_page {
        return Err(refused(
            "Slack sent a web page in place of the file: check that the app has the scope files:read",
        ));
    }
    Ok(download.content)
}
