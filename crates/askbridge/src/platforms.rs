//! The list of platforms. The rest of the binary knows them only by their descriptors.

use askbridge_channel::descriptor::{Descriptor, Guide};

/// Menus and messages keep this order, and scripts may choose by number, so add at the end.
pub const ALL: &[&Descriptor] = &[
    &askbridge_telegram::DESCRIPTOR,
    &askbridge_discord::DESCRIPTOR,
    &askbridge_slack::DESCRIPTOR,
    &askbridge_relay::DESCRIPTOR,
    &askbridge_matrix::DESCRIPTOR,
];

/// The platforms that `askbridge init` can set up.
pub fn with_guides() -> impl Iterator<Item = (&'static Descriptor, &'static Guide)> {
    ALL.iter()
        .filter_map(|&platform| Some((platform, platform.guide.as_ref()?)))
}

pub fn guide(name: &str) -> Option<&'static Guide> {
    with_guides().find_map(|(platform, guide)| (platform.name == name).then_some(guide))
}

/// Joins words for a sentence, as in "a, b or c".
pub fn join_words(words: impl Iterator<Item = impl ToString>, conjunction: &str) -> String {
    let mut words: Vec<String> = words.map(|word| word.to_string()).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() {
        last
    } else {
        format!("{} {conjunction} {last}", words.join(", "))
    }
}
