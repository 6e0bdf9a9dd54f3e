//! Masking a file in its own encoding.

use super::{find, is_secrets_file};

/// `content` with a `*` over each unit of each secret, or `None` if nothing is masked. The size
/// stays the same, and so does every other byte.
pub fn mask_file(name: &str, content: &[u8]) -> Option<Vec<u8>> {
    let star = star_in_encoding_of(content);
    let spans = match str::from_utf8(content) {
        Ok(text) if star.len() == 1 => find(text, is_secrets_file(name)).spans,
        _ => find(&as_ascii(content, star)?, is_secrets_file(name)).spans,
    };
    if spans.is_empty() {
        return None;
    }
    let mut masked = content.to_vec();
    for unit in spans.into_iter().flatten() {
        masked[unit * star.len()..][..star.len()].copy_from_slice(star);
    }
    Some(masked)
}

/// UTF-16 is known by its byte order mark, or else by the zero half of each ASCII character.
fn star_in_encoding_of(content: &[u8]) -> &'static [u8] {
    match content {
        [0xFF, 0xFE, ..] | [1..=255, 0, 1..=255, 0, ..] => b"*\0",
        [0xFE, 0xFF, ..] | [0, 1..=255, 0, 1..=255, ..] => b"\0*",
        _ => b"*",
    }
}

/// One ASCII character for each unit, with a letter for whatever is not ASCII. It gives `None` for
/// images and compressed data, which a chance match would damage.
fn as_ascii(content: &[u8], star: &[u8]) -> Option<String> {
    let ascii = |unit: &[u8]| match (unit, star) {
        ([0xFF, 0xFE] | [0xFE, 0xFF], _) => ' ',
        ([byte], _) | ([byte, 0], [_, 0]) | ([0, byte], [0, _]) if byte.is_ascii() => {
            char::from(*byte)
        }
        _ => 'q',
    };
    let text: String = content.chunks_exact(star.len()).map(ascii).collect();
    let is_odd = |byte: &u8| matches!(byte, 1..=8 | 14..=26 | 28..=31);
    (text.bytes().filter(is_odd).count() <= text.len() / 100).then_some(text)
}
