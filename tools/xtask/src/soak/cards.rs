//! The cards, comments and notifications that the stand-ins show, by ask.

use std::collections::HashMap;

use askbridge_testkit::{Platform, Shown};

use super::plan::{MARK, number_in};

/// By the ask's number, oldest first.
pub fn by_ask(platform: &Platform) -> HashMap<usize, Vec<Shown>> {
    let mut cards: HashMap<usize, Vec<Shown>> = HashMap::new();
    for shown in platform.world().messages().into_iter().filter(is_card) {
        if let Some(number) = number_in(&shown.text) {
            cards.entry(number).or_default().push(shown);
        }
    }
    cards
}

/// The text of the comments and notifications, by the ask's number.
pub fn asides_by_ask(platform: &Platform) -> HashMap<usize, Vec<String>> {
    let mut asides: HashMap<usize, Vec<String>> = HashMap::new();
    for shown in platform.world().messages() {
        let lead = match shown.text.chars().next() {
            Some('💬') => format!("Is {MARK} "),
            _ => format!("Fed {MARK} "),
        };
        let rest = shown.text.split_once(&lead).map(|(_, rest)| rest);
        if let Some(number) = rest.and_then(|rest| rest.split([' ', '.']).next()?.parse().ok()) {
            asides.entry(number).or_default().push(shown.text);
        }
    }
    asides
}

/// A hint may also start with a code and quote a question, but has no such heading.
pub fn is_card(shown: &Shown) -> bool {
    let mut words = shown.text.split(' ');
    words.next().is_some_and(|code| code.starts_with('#')) && words.next() == Some("·")
}

pub fn is_open(card: &Shown) -> bool {
    let heading = card.text.lines().next().unwrap_or_default();
    heading.ends_with(" asks") || !card.controls.is_empty()
}
