//! The cards that the stand-ins show, by ask.

use std::collections::HashMap;

use askbridge_testkit::{Platform, Shown};

use super::plan::number_in;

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

/// A hint may also start with a code and quote a question, but has no such heading.
pub fn is_card(shown: &Shown) -> bool {
    let mut words = shown.text.split(' ');
    words.next().is_some_and(|code| code.starts_with('#')) && words.next() == Some("·")
}

pub fn is_open(card: &Shown) -> bool {
    let heading = card.text.lines().next().unwrap_or_default();
    heading.ends_with(" asks") || !card.controls.is_empty()
}
