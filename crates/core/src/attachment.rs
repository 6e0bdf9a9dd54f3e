//! Files that go with an ask.

use serde::{Deserialize, Serialize};

use crate::limits;
use crate::text::{is_blank, one_line};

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
    /// The index under which the content of an answer's or a comment's file is stored. It comes from
    /// the hash, so that it is known before the commit that adds the file to its ask. The lowest
    /// indexes are those of the request's own attachments.
    pub fn content_index(&self) -> usize {
        let start = self.sha256.get(..15).unwrap_or_default();
        limits::ATTACHMENTS + usize::from_str_radix(start, 16).unwrap_or_default()
    }

    /// Makes a name that a platform gave fit to show and to save under. A long one keeps its end.
    pub fn clean_name(name: &str) -> String {
        let plain: Vec<char> = one_line(name)
            .replace(['/', '\\', '"'], "_")
            .chars()
            .collect();
        let end: String = plain[plain.len().saturating_sub(limits::FILE_NAME)..]
            .iter()
            .collect();
        if is_blank(end.trim_matches(['.', ' '])) {
            "file".to_owned()
        } else {
            end.trim().to_owned()
        }
    }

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
            [b'O', b'g', b'g', b'S', 0, ..] => "audio/ogg",
            [b'I', b'D', b'3', 2..=4, 0, ..] => "audio/mpeg",
            [0, 0, 0, _, b'f', b't', b'y', b'p', b'M', b'4', b'A', ..] => "audio/mp4",
            _ if !content.contains(&0) && str::from_utf8(content).is_ok() => "text/plain",
            _ => "application/octet-stream",
        }
    }
}
