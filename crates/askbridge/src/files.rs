//! Reading text files as editors really save them.

use std::io::{self, Read};
use std::path::Path;

/// Far above any legal request or configuration, so that a wrong path is refused quickly.
const LARGEST: u64 = 8 * 1024 * 1024;

/// Reads UTF-8 or UTF-16, with or without a byte-order mark. `-` is standard input.
pub fn read_text(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(std::fs::File::open(path)?),
    };
    let mut bytes = Vec::new();
    source.take(LARGEST + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST {
        return Err(io::Error::other("it is over 8 MiB"));
    }
    decode(&bytes).ok_or_else(|| io::Error::other("it is not UTF-8 or UTF-16; save it as UTF-8"))
}

/// What a word processor or a web page did to a line that cannot be parsed, to end a message with.
pub fn pasted_cause(text: &str, line: usize) -> &'static str {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let is_odd_space = |c: char| (!c.is_ascii() && c.is_whitespace()) || c == '\u{200B}';
    if line.contains(['“', '”', '„', '‘', '’']) {
        "; the line has curly quotes, so check that its strings are in straight ones (\")"
    } else if line.contains(is_odd_space) {
        "; the line has a non-breaking or invisible space, so type its spaces again"
    } else {
        ""
    }
}

fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| rest.is_empty())
    };
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=255, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=255, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).ok()?,
    };
    Some(text.trim_start_matches('\u{FEFF}').to_owned())
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_common_encoding_gives_the_same_text() {
        let text = "name = \"Zoë 界\"";
        for saved in [text.to_owned(), format!("\u{FEFF}{text}")] {
            let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [saved.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes).as_deref(), Some(text));
            }
        }
        assert_eq!(decode(b"Zo\xEB"), None);
    }
}
