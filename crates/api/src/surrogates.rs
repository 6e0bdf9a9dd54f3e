//! Repairing JSON in which a string was cut between the two halves of a surrogate pair.

use std::borrow::Cow;

const ESCAPE_LENGTH: usize = 6;

/// Replaces each escape of half a surrogate pair with that of U+FFFD. JSON allows such an escape,
/// and JavaScript writes one for an emoji that was cut in two, but no Rust string can hold it.
pub fn repair_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let mut repaired = Cow::Borrowed(json);
    let mut at = 0;
    while at < json.len() {
        at += match escaped_unit(json, at) {
            Some(0xD800..=0xDBFF)
                if matches!(
                    escaped_unit(json, at + ESCAPE_LENGTH),
                    Some(0xDC00..=0xDFFF)
                ) =>
            {
                2 * ESCAPE_LENGTH
            }
            Some(0xD800..=0xDFFF) => {
                repaired.to_mut()[at + 2..at + ESCAPE_LENGTH].copy_from_slice(b"FFFD");
                ESCAPE_LENGTH
            }
            // The escaped character is skipped, since it may be another backslash.
            _ if json[at] == b'\\' => 2,
            _ => 1,
        };
    }
    repaired
}

fn escaped_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_LENGTH)?.strip_prefix(b"\\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
