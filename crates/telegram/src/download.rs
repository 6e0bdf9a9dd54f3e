//! The files in a person's message, and fetching them. A file's handle is its `file_id`.

use askbridge_channel::download::FileHosts;
use askbridge_channel::{ChannelError, ErrorKind, RemoteFile};
use serde_json::Value;
use teloxide::payloads::GetFile;
use teloxide::types::FileId;

use crate::client::{Client, Request};

/// The fields that hold a file, each with the name for a file that has none.
const KINDS: [(&str, &str); 6] = [
    ("photo", "photo.jpg"),
    ("document", "file"),
    ("voice", "voice.ogg"),
    ("audio", "audio.mp3"),
    ("video", "video.mp4"),
    ("video_note", "video.mp4"),
];

/// The file that a message has, with the name of its field. A message has one at most.
pub fn file_in(message: &Value) -> Option<(&'static str, RemoteFile)> {
    KINDS.into_iter().find_map(|(field, unnamed)| {
        let file = match &message[field] {
            Value::Array(sizes) => sizes.iter().max_by_key(|size| pixels(size))?,
            file => file,
        };
        let size = file["file_size"].as_u64();
        let file = RemoteFile {
            name: file["file_name"].as_str().unwrap_or(unnamed).to_owned(),
            size: size.map(|size| size.try_into().unwrap_or(usize::MAX)),
            handle: file["file_id"].as_str()?.to_owned(),
        };
        Some((field, file))
    })
}

fn pixels(size: &Value) -> u64 {
    let side = |name| size[name].as_u64().unwrap_or(0);
    side("width").saturating_mul(side("height"))
}

/// Asks for the file's path each time, since a path is good for only an hour.
pub async fn fetch(client: &Client, file: &RemoteFile) -> Result<Vec<u8>, ChannelError> {
    let request = Request::new(&GetFile::new(FileId(file.handle.clone())));
    let found = client.call(&request).await?;
    let path = found["file_path"].as_str();
    // A Bot API server that runs with `--local` gives a path on its own disk.
    let path = path.filter(|path| !path.starts_with('/')).ok_or_else(|| {
        let reason = "the Bot API server does not serve this file; run it without --local";
        ChannelError::new(ErrorKind::Refused, reason)
    })?;
    let url = client.file_url(path);
    let hosts = FileHosts {
        domains: &[],
        api_url: Some(&url),
    };
    Ok(hosts.get(url.clone(), None).await?.content)
}
