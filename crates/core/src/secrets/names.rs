//! The names that secrets go by.

use std::sync::LazyLock;

use regex::Regex;

use super::{is_among, pattern};

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// A secret only if it is long and random, as under `key` or `session`.
    Maybe,
    /// A secret unless it is made of words, which would only name one.
    Token,
    /// A secret, whatever it is.
    Password,
    /// A secret if it is a few digits.
    Digits,
}

/// One of these is in every name that [`holds`] knows.
static STEM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i-u)pass|pw|psk|secret|token|key|auth|cred|cookie|bearer|s[ei][gs]|sid|salt|pin|otp|cv[vc]|mnemonic|identified|senha|pat|login",
    )
});
static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (?-u:\b) (?: (?:verification|security|auth[a-z]*|access|recovery|backup|login|sms|time|digit)\ codes?
            | 2\ ?fa | mfa | two\ factor | (?:seed|recovery)\ (?:phrase|words) | card\ (?:number|no) | credit\ card
            | ssn | social\ security | connection\ string | contraseña | kennwort | passwords | api\ keys ) (?-u:\b)",
    )
});

/// After a secret's name, these make it the name of something about the secret.
const ABOUT: &str = "file files path dir url uri endpoint host name names id ids arn ref type kind \
    length len size count limit budget usage min max ttl expiry expires expiration timeout policy \
    stdin env var field label prompt hint pattern regex format prefix header provider helper store \
    manager method mode command cmd algorithm version enabled required reset error input \
    encryption authentication fingerprint rate";
/// Before a secret's name, these make it a switch, or something that is not secret.
const NOT_SECRET: &str = "no ask with has is show public pub publishable cache idempotency \
    primary foreign sort partition page next continuation recv existing";
const KINDS_OF_KEY: &str = "api access secret private auth signing encryption master license \
    account client app admin service subscription shared preshared";

pub fn holds(name: &str) -> Option<Holds> {
    if name.len() > 100 || !STEM.is_match(name) {
        return None;
    }
    let words = words(name);
    let (index, holds) = (0..words.len())
        .filter_map(|index| Some((index, word_holds(&words, index)?)))
        .max_by_key(|(_, holds)| *holds != Holds::Maybe)?;
    let is_variable = !name.contains(char::is_lowercase);
    Some(match (holds, &words[index + 1..]) {
        (_, after) if after.iter().any(|word| is_among(word, ABOUT)) => return None,
        (Holds::Token, []) if is_variable && is_among(&words[index], "secret pass pwd pw") => {
            Holds::Password
        }
        (holds, []) => holds,
        (Holds::Password, _) => Holds::Token,
        (Holds::Token, _) => Holds::Maybe,
        _ => return None,
    })
}

/// Whether a field's name or a sentence speaks of a secret itself, and not of something about one.
pub fn speaks_of_secret(text: &str) -> bool {
    let words = words(text);
    let is_secret = |index: usize| {
        // In a sentence, these are mostly verbs.
        let is_verb = words.len() > 2
            && is_among(&words[index], "pass pin identified")
            && !text.contains("PIN")
            && !(index > 0 && words[index - 1] == "your");
        word_holds(&words, index).is_some_and(|holds| holds != Holds::Maybe)
            && !is_verb
            && words
                .get(index + 1)
                .is_none_or(|next| !is_among(next, ABOUT))
    };
    (0..words.len()).any(is_secret) || PHRASE.is_match(&words.join(" "))
}

fn word_holds(words: &[String], index: usize) -> Option<Holds> {
    let word = words[index].trim_end_matches(|c: char| c.is_ascii_digit());
    let previous = index.checked_sub(1).map_or("", |index| &words[index]);
    let ends_with = |list: &str| list.split(' ').any(|end| word.ends_with(end));
    let kind_of_key = word
        .strip_suffix("key")
        .map(|kind| if kind.is_empty() { previous } else { kind });
    if is_among(previous, NOT_SECRET) {
        None
    } else if ends_with("password passwd passwort passphrase passcode")
        || is_among(
            word,
            "sshpass storepass keypass requirepass psk mnemonic identified senha",
        )
    {
        Some(Holds::Password)
    } else if ends_with("secret token credential credentials authorization")
        || is_among(word, "pass pwd pw bearer cookie creds")
        || word == "auth" && index > 0
        || kind_of_key.is_some_and(|kind| is_among(kind, KINDS_OF_KEY))
    {
        Some(Holds::Token)
    } else if is_among(word, "pin otp totp cvv cvc") {
        Some(Holds::Digits)
    } else {
        let maybe =
            "key auth sig signature salt session sessionid jsessionid phpsessid sid pat login";
        is_among(word, maybe).then_some(Holds::Maybe)
    }
}

/// The lower-case words of a sentence, or of a name in any style.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        if !c.is_alphanumeric() || previous.is_lowercase() && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase().filter(|c| c.is_alphanumeric()));
        previous = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
