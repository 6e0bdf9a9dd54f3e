//! Comparing and showing text that came from outside.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// The form in which labels are compared: NFKC, case-folded, trimmed, with single spaces.
pub fn fold(text: &str) -> String {
    let folded: String = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        let compatible: String = text.nfkc().collect();
        caseless::default_case_fold_str(&compatible)
            .nfkc()
            .collect()
    };
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether a person would see nothing.
pub fn is_blank(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_whitespace() || is_deceptive(c) || is_joiner(c))
}

/// Spells out characters that hide or reorder text, or that drive a terminal, as `⟨U+202E⟩`.
pub fn visible(text: &str) -> String {
    if !text.contains(is_deceptive) {
        return text.to_owned();
    }
    let mut shown = String::with_capacity(text.len());
    for grapheme in text.graphemes(true) {
        if grapheme == "\r\n" {
            shown.push('\n');
        } else if is_regional_flag(grapheme) {
            shown.push_str(grapheme);
        } else {
            for c in grapheme.chars() {
                if is_deceptive(c) {
                    shown.push_str(&format!("⟨U+{:04X}⟩", u32::from(c)));
                } else {
                    shown.push(c);
                }
            }
        }
    }
    shown
}

/// Like [`visible`], but on one line, so that a label or a name cannot pass for a line of the card.
pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', "⏎").replace('\t', " ")
}

/// Writes text as a JSON string on one line, so that a model cannot take any of it for the bridge's
/// own words.
pub fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    // JSON allows these raw, but they break a line.
    ['\u{85}', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(json, |json, c| {
            json.replace(c, &format!("\\u{:04x}", u32::from(c)))
        })
}

/// Shortens text to at most `limit` code points. It cuts between graphemes, and ends in `…` if
/// anything was left out.
pub fn excerpt(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit {
        return text.to_owned();
    }
    let mut length = 1;
    let kept = text.graphemes(true).take_while(|grapheme| {
        length += grapheme.chars().count();
        length <= limit
    });
    kept.chain(["…"]).collect()
}

fn is_deceptive(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c,
            '\u{AD}' | '\u{115F}' | '\u{1160}' | '\u{180E}' | '\u{200B}' | '\u{3164}' | '\u{FEFF}'
            | '\u{FFA0}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{FFF9}'..='\u{FFFB}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E007F}')
}

/// Whether a character is invisible by itself but needed by Persian, Hebrew or emoji. Such
/// characters are left as they are.
fn is_joiner(c: char) -> bool {
    matches!(c,
        '\u{34F}' | '\u{61C}' | '\u{17B4}' | '\u{17B5}' | '\u{180B}'..='\u{180F}'
        | '\u{200C}'..='\u{200F}' | '\u{2800}' | '\u{FE00}'..='\u{FE0F}'
        | '\u{E0100}'..='\u{E01EF}')
}

/// Whether a grapheme is a flag such as England's, Scotland's or Wales's. These are the only
/// legitimate use of tag characters.
fn is_regional_flag(grapheme: &str) -> bool {
    grapheme.starts_with("\u{1F3F4}\u{E0067}\u{E0062}")
        && grapheme.ends_with('\u{E007F}')
        && grapheme.chars().count() == 7
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deceptive_characters_are_spelt_out() {
        assert_eq!(visible("a\u{202E}b\u{200B}"), "a⟨U+202E⟩b⟨U+200B⟩");
        assert_eq!(visible("\u{1b}[2J\rx"), "⟨U+001B⟩[2J⟨U+000D⟩x");
        assert_eq!(one_line("Yes\r\n2. No"), "Yes⏎2. No");
    }

    #[test]
    fn honest_scripts_are_untouched() {
        let scotland = "\u{1F3F4}\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}";
        for text in ["שלום\u{200F}", "می\u{200C}خواهم", "👩‍👩‍👧", scotland] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn no_line_break_survives_quoting() {
        let text = "a\"\n\r\u{b}\u{c}\u{85}\u{2028}\u{2029}b";
        assert!(quoted(text).bytes().all(|byte| byte.is_ascii_graphic()));
        assert_eq!(serde_json::from_str::<String>(&quoted(text)).unwrap(), text);
    }

    #[test]
    fn excerpts_keep_graphemes_whole() {
        assert_eq!(excerpt("ab👩‍👩‍👧cd", 5), "ab…");
        assert_eq!(excerpt("abcde", 5), "abcde");
    }
}
