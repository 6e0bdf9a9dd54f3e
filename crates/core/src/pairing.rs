//! The code that someone sends to the bot, to show which chat and account are theirs.

use std::fmt;

const INVITATION_GROUPS: usize = 4;

/// A code such as `PAIR-7KQ4-XM9D`. It has no `Debug`, so it cannot be logged by mistake.
#[derive(Clone, PartialEq, Eq)]
pub struct PairingCode(String);

impl PairingCode {
    /// Makes a code from `entropy`. It has no vowels or digits that look like vowels, so that no
    /// word is taken for a code.
    pub fn draw(entropy: u64) -> Self {
        Self::with_groups(entropy.into(), 2)
    }

    /// Makes an invitation's code. It is longer, because it works for days and its hash is in the
    /// configuration.
    pub fn draw_invitation(entropy: u128) -> Self {
        Self::with_groups(entropy, INVITATION_GROUPS)
    }

    fn with_groups(mut entropy: u128, groups: usize) -> Self {
        const ALPHABET: &[u8] = b"BCDFGHJKMNPQRSTVWXZ2345679";
        let mut code = "PAIR".to_owned();
        for place in 0..4 * groups {
            if place % 4 == 0 {
                code.push('-');
            }
            let size = ALPHABET.len() as u128;
            code.push(char::from(ALPHABET[(entropy % size) as usize]));
            entropy /= size;
        }
        Self(code)
    }

    /// Finds a code anywhere in a message, in any case. One with a character wrong, missing or
    /// added is found too, so that it is refused rather than taken for an answer.
    pub fn find(text: &str) -> Option<Self> {
        Self::find_all(text).next()
    }

    pub fn find_all(text: &str) -> impl Iterator<Item = Self> {
        let is_group = |group: &str| {
            (3..=5).contains(&group.len()) && !group.contains(['A', 'E', 'I', 'O', 'U', 'Y'])
        };
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        words.map(str::to_ascii_uppercase).filter_map(move |word| {
            let mut groups = word.strip_prefix("PAIR-")?.split('-');
            let is_code =
                (2..=INVITATION_GROUPS).contains(&groups.clone().count()) && groups.all(is_group);
            is_code.then_some(Self(word))
        })
    }

    pub fn is_invitation(&self) -> bool {
        self.0.matches('-').count() > 2
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for PairingCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::PairingCode;

    #[test]
    fn a_code_is_found_however_it_is_sent() {
        for seed in 0..500u64 {
            let entropy = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let code = match seed % 2 {
                0 => PairingCode::draw(entropy),
                _ => PairingCode::draw_invitation(u128::from(entropy).pow(2)),
            };
            assert_eq!(code.is_invitation(), seed % 2 == 1);
            let lower = code.as_str().to_lowercase();
            for text in [
                format!(" {lower}\n"),
                format!("/start {code}"),
                format!("/pair@ask_bot {code}"),
                format!("here: `{code}`."),
            ] {
                assert!(PairingCode::find(&text) == Some(code.clone()), "{text}");
            }
        }
    }

    #[test]
    fn a_mistyped_code_is_a_code_and_words_are_not() {
        for text in ["PAIR-7KQ-XM9D", "pair-7kq44-xm9d", "PAIR-7KQ1-XM9D"] {
            assert!(PairingCode::find(text).is_some(), "{text}");
        }
        for text in ["pair", "pair-with-anna", "repair-7kq4-xm9d", "pair-1-2"] {
            assert!(PairingCode::find(text).is_none(), "{text}");
        }
    }
}
