//! The languages that the bridge speaks, and catalogues of Fluent messages in them.

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};
use fluent_syntax::ast::Entry;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "en")]
    English,
    #[serde(rename = "es")]
    Spanish,
    #[serde(rename = "pt")]
    Portuguese,
    #[serde(rename = "de")]
    German,
}

/// One set of messages in every language.
pub struct Catalogue {
    /// One translation for each language, in the order of [`Language::ALL`].
    translations: [Translation; 4],
}

struct Translation {
    ids: Vec<String>,
    bundle: FluentBundle<FluentResource>,
    is_well_formed: bool,
}

impl Language {
    pub const ALL: [Self; 4] = [Self::English, Self::Spanish, Self::Portuguese, Self::German];

    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Spanish => "es",
            Self::Portuguese => "pt",
            Self::German => "de",
        }
    }

    /// Parses a language tag and ignores its region, so `pt-BR` is Portuguese.
    pub fn parse(tag: &str) -> Option<Self> {
        let primary = tag.trim().split(['-', '_']).next()?;
        Self::ALL
            .into_iter()
            .find(|language| language.tag().eq_ignore_ascii_case(primary))
    }
}

impl Catalogue {
    /// `sources` are Fluent files, in the order of [`Language::ALL`].
    pub fn new(sources: [&str; 4]) -> Self {
        let translate = |language: Language| Translation::new(language, sources[language as usize]);
        Self {
            translations: Language::ALL.map(translate),
        }
    }

    pub fn ids(&self) -> &[String] {
        &self.translations[Language::English as usize].ids
    }

    /// Formats a message, in English if the language lacks it. A variable with no value comes out
    /// as `{$name}`.
    pub fn say(&self, language: Language, id: &str, values: &[(&str, &str)]) -> String {
        let values: FluentArgs<'_> = values.iter().copied().collect();
        let format = |language: Language| self.translations[language as usize].say(id, &values);
        format(language)
            .or_else(|| format(Language::English))
            .unwrap_or_else(|| id.to_owned())
    }

    /// Every way in which a translation fails to match the English.
    pub fn faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for (language, translation) in Language::ALL.into_iter().zip(&self.translations) {
            let mut report = |fault: String| faults.push(format!("{}: {fault}", language.tag()));
            if !translation.is_well_formed {
                report("a message is malformed or given twice".to_owned());
            }
            for id in translation.ids.iter().filter(|id| !self.ids().contains(id)) {
                report(format!("{id} is not among the English messages"));
            }
            for id in self.ids() {
                if !translation.ids.contains(id) {
                    report(format!("{id} is missing"));
                } else if self.variables(language, id) != self.variables(Language::English, id) {
                    report(format!("{id} has other variables than in English"));
                }
            }
        }
        faults
    }

    fn variables(&self, language: Language, id: &str) -> Vec<String> {
        let text = self.say(language, id, &[]);
        let names = text.split("{$").skip(1).filter_map(|s| s.split('}').next());
        let mut names: Vec<String> = names.map(String::from).collect();
        names.sort();
        names.dedup();
        names
    }
}

impl Translation {
    fn new(language: Language, source: &str) -> Self {
        let parsed = FluentResource::try_new(source.to_owned());
        let parses = parsed.is_ok();
        let resource = parsed.unwrap_or_else(|(partial, _)| partial);
        let id = |entry: &Entry<&str>| match entry {
            Entry::Message(message) => Some(message.id.name.to_owned()),
            _ => None,
        };
        let ids = resource.entries().filter_map(id).collect();
        let mut bundle = FluentBundle::new_concurrent(language.tag().parse().into_iter().collect());
        // Isolation marks would show as boxes in some chats, and count against their limits.
        bundle.set_use_isolating(false);
        let is_well_formed = bundle.add_resource(resource).is_ok() && parses;
        Self {
            ids,
            bundle,
            is_well_formed,
        }
    }

    fn say(&self, id: &str, values: &FluentArgs<'_>) -> Option<String> {
        let pattern = self.bundle.get_message(id)?.value()?;
        let text = self
            .bundle
            .format_pattern(pattern, Some(values), &mut Vec::new());
        Some(text.into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_reported_and_falls_back_to_english() {
        let english = "hello = Hello, { $name }\nbye = Bye\n";
        let catalogue = Catalogue::new([
            english,
            "hello = Hola, { $name }\n",
            "hello = Olá, { $nome }\nbye = Tchau\n",
            "hello = Hallo, { $name }\nbye = Tschüss\nextra = Mehr\n= oops\n",
        ]);
        let name = [("name", "{ $bye }")];
        assert_eq!(
            catalogue.say(Language::Spanish, "hello", &name),
            "Hola, { $bye }"
        );
        assert_eq!(catalogue.say(Language::Spanish, "bye", &[]), "Bye");
        assert_eq!(
            catalogue.faults(),
            [
                "es: bye is missing",
                "pt: hello has other variables than in English",
                "de: a message is malformed or given twice",
                "de: extra is not among the English messages",
            ]
        );
    }
}
