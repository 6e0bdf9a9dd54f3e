//! The inbox's messages, in the language that the browser asks for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use askbridge_core::{Catalogue, Language};
use axum::http::HeaderMap;
use axum::http::header::ACCEPT_LANGUAGE;

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    Catalogue::new([
        include_str!("../../locales/en.ftl"),
        include_str!("../../locales/es.ftl"),
        include_str!("../../locales/pt.ftl"),
        include_str!("../../locales/de.ftl"),
    ])
});

/// The first supported language in `Accept-Language`. Browsers list languages in order of
/// preference, so the weights are ignored.
pub fn preferred(headers: &HeaderMap) -> Language {
    let wanted = headers.get(ACCEPT_LANGUAGE).and_then(|h| h.to_str().ok());
    let mut tags = wanted.unwrap_or_default().split([',', ';']);
    tags.find_map(Language::parse).unwrap_or_default()
}

pub fn say(language: Language, id: &str) -> String {
    CATALOGUE.say(language, id, &[])
}

/// Every message in `language`, with each variable left as `{$name}` for the page to fill in.
pub fn all(language: Language) -> BTreeMap<&'static str, String> {
    let ids = CATALOGUE.ids().iter();
    ids.map(|id| (id.as_str(), say(language, id))).collect()
}

#[cfg(test)]
mod tests {
    use askbridge_core::Status;

    use super::*;
    use crate::inbox::assets::FILES;

    #[test]
    fn no_message_is_missing_in_any_language() {
        assert_eq!(CATALOGUE.faults(), [""; 0]);
    }

    #[test]
    fn every_message_that_the_page_names_exists() {
        let calls = FILES.iter().flat_map(|(_, source)| {
            let starts = source.match_indices("t(\"").map(|(at, _)| at);
            let starts = starts.filter(|at| !source[..*at].ends_with(char::is_alphanumeric));
            starts.filter_map(|at| source[at + 3..].split('"').next().map(String::from))
        });
        let outcomes = Status::ALL[1..].iter().flat_map(|status| {
            ["outcome", "event"].map(|kind| format!("{kind}-{}", status.name()))
        });
        let named: Vec<String> = calls.chain(outcomes).collect();
        assert!(named.len() > 50);
        for id in named {
            assert!(CATALOGUE.ids().contains(&id), "{id} is missing");
        }
    }
}
