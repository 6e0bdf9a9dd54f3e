//! Files that go with an ask.

use serde::{Deserialize, Serialize};

/// What an ask knows of a file. The content is stored beside the ask.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// The file's name, which is one line and names no folder.
    pub name: String,
    /// The media type. It is detected from the content, and never taken from the agent.
    pub media_type: String,
    pub size: usize,
    /// The SHA-256 of the content that people download, in hex.
    pub sha256: String,
}

/// A file that a request names, before the bridge has looked at it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NewAttachment {
    /// The id of an earlier upload.
    Uploaded(String),
    Inline {
        name: String,
        content: Vec<u8>,
    },
}

impl Attachment {
    /// Detects a file's media type. SVG and HTML count as plain text, so that a browser never runs
    /// them.
    pub fn media_type_of(content: &[u8]) -> &'static str {
        match content {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
            [
                b'R',
                b'I',
                b'F',
                b'F',
                _,
                _,
                _,
                _,
                b'W',
                b'E',
                b'B',
                b'P',
                ..,
            ] => "image/webp",
            _ if !content.contains(&0) && str::from_utf8(content).is_ok() => "text/plain",
            _ => "application/octet-stream",
        }
    }
}
