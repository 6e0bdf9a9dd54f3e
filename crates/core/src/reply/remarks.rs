//! Telling a remark from an answer in the person's own words.

use std::sync::LazyLock;

use regex::Regex;

use super::{Unclear, pattern};

/// A name after `@`. A path such as `@types/node` is none.
static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^@[^\s/@]+(?:\s|$)"));
static OPENS_A_QUESTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(?i-u:ask) ?[:：]|¿)"));
/// A question mark of any script, with only what people put after one: `why?!`, `(why?)`, `why? 🤔`.
/// The Greek question mark counts, but not the semicolon that looks like it.
static ENDS_A_QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:[?？﹖︖؟⸮՞፧᥅⁇⁈⁉‽❓❔꘏꛷⳺⳻𑅃\x{37E}]|՞\p{Armenian}*[։:]?)",
        r#"[\s!！"'”’»)）\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Cf}\x{FE0F}]*$"#,
    ))
});

/// Says why unmarked free text is no answer, if it is talk among people or a question back.
pub(super) fn read(reply: &str) -> Option<Unclear> {
    if MENTION.is_match(reply) {
        Some(Unclear::Talk)
    } else if OPENS_A_QUESTION.is_match(reply) || ENDS_A_QUESTION.is_match(reply) {
        Some(Unclear::Comment)
    } else {
        None
    }
}
