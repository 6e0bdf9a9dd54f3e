//! The two names of an ask: its id for programs and its code for people.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An ask's id: `ask_` and 26 characters of base 32. Ids sort by creation time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AskId(String);

impl AskId {
    const PREFIX: &str = "ask_";
    const LENGTH: usize = 26;

    /// Makes an id from the 128 bits of a ULID.
    pub fn from_bits(bits: u128) -> Self {
        const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        let digit = |place: usize| char::from(DIGITS[(bits >> (5 * place)) as usize % 32]);
        let body: String = (0..Self::LENGTH).rev().map(digit).collect();
        Self(format!("{}{body}", Self::PREFIX))
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::from_body(text.strip_prefix(Self::PREFIX)?)
    }

    /// Parses an id without its prefix, which is how payloads carry it.
    pub fn from_body(body: &str) -> Option<Self> {
        let is_digit = |byte: u8| byte.is_ascii_digit() || byte.is_ascii_lowercase();
        (body.len() == Self::LENGTH && body.bytes().all(is_digit))
            .then(|| Self(format!("{}{body}", Self::PREFIX)))
    }

    pub fn body(&self) -> &str {
        self.0.strip_prefix(Self::PREFIX).unwrap_or(&self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for AskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A short name such as `K7F`: three or more characters, a letter first, and a digit somewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Code(String);

impl Code {
    const LONGEST: usize = 12;
    const LETTERS: &[u8] = b"ADEFGHJKMNPQRTUVWXYZ";
    const DIGITS: &[u8] = b"35679";

    /// A code of `length` characters, drawn from `entropy`.
    ///
    /// A message that starts with a code is claimed, so a code must not be a word that people
    /// type. Letter-digit-letter rules out `EC2` and `V14`, and the alphabets rule out `K8S`,
    /// `E2E` and `W3C`, along with the characters that are mistaken for each other.
    pub fn draw(mut entropy: u64, length: usize) -> Self {
        const ANY: &[u8] = b"ACDEFGHJKMNPQRTUVWXYZ345679";
        let code = (0..length.clamp(3, Self::LONGEST)).map(|place| {
            let alphabet = [Self::LETTERS, Self::DIGITS, Self::LETTERS]
                .get(place)
                .map_or(ANY, |a| *a);
            let size = alphabet.len() as u64;
            let pick = alphabet[(entropy % size) as usize];
            entropy /= size;
            char::from(pick)
        });
        Self(code.collect())
    }

    /// Reads a code as people type it: in any case, with or without `#`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('#').unwrap_or(text);
        let valid = (3..=Self::LONGEST).contains(&text.len())
            && text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && text.bytes().any(|byte| byte.is_ascii_digit());
        valid.then(|| Self(text.to_ascii_uppercase()))
    }

    /// Whether it has the shape of the short codes that [`Self::draw`] makes, as `EC2` has not.
    pub fn looks_drawn(&self) -> bool {
        let alphabets = [Self::LETTERS, Self::DIGITS, Self::LETTERS];
        let mut places = self.0.bytes().zip(alphabets);
        self.0.len() <= 4 && places.all(|(byte, alphabet)| alphabet.contains(&byte))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

///  Writes the code with its `#`, as cards show it.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_round_trip_and_keep_their_order() {
        let (low, high) = (AskId::from_bits(31), AskId::from_bits(u128::MAX));
        assert!(low < AskId::from_bits(32) && low < high);
        assert_eq!(AskId::parse(high.as_str()), Some(high));
        assert_eq!(AskId::parse("ask_../../etc"), None);
    }

    #[test]
    fn drawn_codes_parse_and_are_no_common_words() {
        let words = [
            "K8S", "K3S", "K9S", "E2E", "B2B", "P2P", "W3C", "H2O", "EC2",
        ];
        for entropy in 0..2000 {
            let code = Code::draw(entropy, 3);
            assert!(!words.contains(&code.as_str()));
            assert_eq!(Code::parse(&code.to_string().to_lowercase()), Some(code));
        }
    }
}
