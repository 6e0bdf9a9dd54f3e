//! Telling a remark from an answer in the person's own words.

use std::sync::LazyLock;

use regex::Regex;

use super::{Rules, Unclear, pattern};

/// A name after `@`. A path such as `@types/node` is none.
static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[*_~]*@[^\s/@]+(?:\s|$|/?@)"));
static ASK_MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[*_~]*(?i-u:ask) ?[:：]"));
/// A question mark of any script, with only what people put after one: `why?!`, `(why?)`, `why? 🤔`.
/// The Greek question mark counts, but not the semicolon that looks like it.
static ENDS_A_QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:[?？﹖︖؟⸮՞፧᥅⁇⁈⁉‽❓❔꘏꛷⳺⳻𑅃\x{37E}]|՞\p{Armenian}*[։:]?)",
        r#"[\s*_~|`!！"'”’»)）\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Cf}\x{FE0F}]*$"#,
    ))
});

/// Says why unmarked free text is no answer, if it is talk among people or a question back.
pub(super) fn read(reply: &str, rules: Rules) -> Option<Unclear> {
    if ASK_MARK.is_match(reply) {
        Some(Unclear::Comment)
    } else if rules.continues {
        None
    } else if rules.starts_with_mention || MENTION.is_match(reply) {
        Some(Unclear::Talk)
    } else {
        (reply.starts_with('¿') || ENDS_A_QUESTION.is_match(reply)).then_some(Unclear::Comment)
    }
}

/// What a message says as a comment, which is all of it but a leading `ask:`.
pub fn comment_text(reply: &str) -> &str {
    let reply = reply.trim();
    ASK_MARK
        .find(reply)
        .map_or(reply, |mark| reply[mark.end()..].trim_start())
}
