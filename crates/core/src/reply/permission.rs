//! Reading a plain "yes" or "no" as the answer to a `permission` ask.

use super::options::simplify;
use super::{Reading, Unclear};
use crate::{Choice, Language, Question};

struct Vocabulary {
    /// Words that allow. As labels, they also mark the option that allows once.
    yes: &'static [&'static str],
    /// Words that deny. As labels, they also mark the option that denies.
    no: &'static [&'static str],
    /// Words that may only acknowledge something, so that they must not allow an action.
    vague: &'static [&'static str],
}

const ENGLISH: Vocabulary = Vocabulary {
    yes: &[
        "👍",
        "yes",
        "y",
        "yeah",
        "yep",
        "yup",
        "yes please",
        "allow",
        "allow once",
        "approve",
        "approved",
        "go ahead",
    ],
    no: &[
        "👎",
        "no",
        "n",
        "nope",
        "nah",
        "no thanks",
        "deny",
        "denied",
        "reject",
        "decline",
        "don't",
        "don't allow",
    ],
    vague: &[
        "ok", "okay", "k", "sure", "fine", "right", "good", "lgtm", "👌", "✅",
    ],
};
const SPANISH: Vocabulary = Vocabulary {
    yes: &["sí", "si", "permitir", "aprobar", "aprobado", "adelante"],
    no: &["denegar", "rechazar", "no gracias"],
    vague: &["vale", "dale", "bueno", "claro"],
};
const PORTUGUESE: Vocabulary = Vocabulary {
    yes: &["sim", "permitir", "aprovar", "aprovado"],
    no: &["não", "nao", "negar", "recusar", "rejeitar"],
    vague: &["tá", "ta", "beleza", "certo", "claro", "pode"],
};
const GERMAN: Vocabulary = Vocabulary {
    yes: &["ja", "j", "jawohl", "erlauben", "zulassen", "genehmigen"],
    no: &["nein", "nee", "nö", "ablehnen", "verweigern"],
    vague: &["gut", "klar", "passt", "jo"],
};

/// Returns `None` if `reply` is none of these words.
pub(super) fn read(
    question: &Question,
    reply: &str,
    note: Option<&str>,
    language: Language,
) -> Option<Reading> {
    if question.options.is_empty() {
        return None;
    }
    let own = match language {
        Language::English => &ENGLISH,
        Language::Spanish => &SPANISH,
        Language::Portuguese => &PORTUGUESE,
        Language::German => &GERMAN,
    };
    let is_among = |words: fn(&Vocabulary) -> &[&str], text: &str| {
        let word = bare_word(text);
        [own, &ENGLISH]
            .iter()
            .any(|v| words(v).contains(&word.as_str()))
    };
    let sole_option = |words: fn(&Vocabulary) -> &[&str]| {
        let mut found = question.options.iter().enumerate().filter(|(_, option)| {
            let label = Choice::without_recommendation(&option.label);
            is_among(words, label.unwrap_or(&option.label))
        });
        found
            .next()
            .filter(|_| found.next().is_none())
            .map(|(index, _)| index)
    };
    let options = sole_option(|v| v.yes).zip(sole_option(|v| v.no));
    let chosen = if is_among(|v| v.yes, reply) {
        options.map(|(allow, _)| allow)
    } else if is_among(|v| v.no, reply) {
        options.map(|(_, deny)| deny)
    } else if is_among(|v| v.vague, reply) {
        None
    } else {
        return None;
    };
    Some(match chosen.filter(|_| !question.multi_select) {
        Some(option) => Reading::Choice {
            selected: vec![option],
            notes: note.map(str::to_owned),
            by_key: false,
        },
        None => Reading::Unclear(Unclear::NotYesOrNo),
    })
}

/// The text without its case, commas, skin tones and closing stop. Trailing dots show doubt, and stay.
fn bare_word(text: &str) -> String {
    let word = simplify(text).replace(|c| matches!(c, ',' | '¡' | '\u{1F3FB}'..='\u{1F3FF}'), "");
    if word.ends_with("..") {
        return word;
    }
    word.trim_end_matches(['.', '!', ' ']).to_owned()
}
