//! Undoing what Slack does to the text that a person types.

use serde_json::Value;

const KEYCAPS: [&str; 11] = [
    ":zero:",
    ":one:",
    ":two:",
    ":three:",
    ":four:",
    ":five:",
    ":six:",
    ":seven:",
    ":eight:",
    ":nine:",
    ":keycap_ten:",
];

/// Restores the text that the person typed. It starts from the message's `text`, which keeps the
/// `*`, `_` and list numbers that the blocks turn into styles. The blocks say which bullets and
/// `:names:` Slack put there.
pub fn as_typed(message: &Value, bot_user: Option<&str>) -> String {
    let mut elements = Vec::new();
    flatten(&message["blocks"], &mut elements);
    let emoji = emoji(&elements);
    let words = |text: &str| {
        let replace = |text: String, (name, typed): &(String, String)| text.replace(name, typed);
        unescape(&emoji.iter().fold(text.to_owned(), replace))
    };

    let mut rest = message["text"].as_str().unwrap_or_default();
    if let Some(after) = bot_user.and_then(|bot| after_mention(rest, bot)) {
        rest = after;
    }
    let mut typed = String::new();
    while let Some((before, after)) = rest.split_once('<')
        && let Some((inside, after)) = after.split_once('>')
    {
        typed += &words(before);
        typed += &bracketed(&unescape(inside));
        rest = after;
    }
    typed += &words(rest);

    if !elements.iter().any(|element| element["style"] == "bullet") {
        return typed;
    }
    let dashed = |line: &str| match line.strip_prefix("• ") {
        Some(item) => format!("- {item}"),
        None => line.to_owned(),
    };
    typed.split_inclusive('\n').map(dashed).collect()
}

fn after_mention<'a>(text: &'a str, user: &str) -> Option<&'a str> {
    let (inside, after) = text.trim_start().strip_prefix("<@")?.split_once('>')?;
    let after = after
        .strip_prefix([':', ','])
        .filter(|rest| rest.starts_with(' '))
        .unwrap_or(after);
    (inside.split('|').next() == Some(user)).then(|| after.trim_start())
}

fn flatten<'a>(list: &'a Value, all: &mut Vec<&'a Value>) {
    for element in list.as_array().into_iter().flatten() {
        all.push(element);
        flatten(&element["elements"], all);
    }
}

/// Each emoji name and its replacement, in the order to apply them. A keycap becomes its digits, so
/// that it counts as an option's key.
fn emoji(elements: &[&Value]) -> Vec<(String, String)> {
    let mut pairs: Vec<_> = elements.iter().filter_map(|e| one_emoji(e)).collect();
    // A name with a skin tone must go before the same name without one.
    pairs.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then_with(|| a.cmp(b)));
    pairs.dedup();
    let is_emoji = |name: &str| {
        let named = |element: &&Value| element["name"] == name.trim_matches(':');
        elements.is_empty() || elements.iter().any(named)
    };
    let keycaps = KEYCAPS
        .iter()
        .enumerate()
        .filter(|(_, name)| is_emoji(name));
    let keycaps = keycaps.map(|(number, name)| (name.to_string(), number.to_string()));
    keycaps.chain(pairs).collect()
}

fn one_emoji(element: &Value) -> Option<(String, String)> {
    let mut name = format!(":{}:", element["name"].as_str()?);
    if let Some(tone) = element["skin_tone"].as_u64() {
        name += &format!(":skin-tone-{tone}:");
    }
    let code_points = element["unicode"].as_str()?.split('-');
    let typed = code_points.map(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?));
    Some((name, typed.collect::<Option<String>>()?))
}

/// Restores the text for what stands between `<` and `>`: a mention, a channel or a link.
fn bracketed(inside: &str) -> String {
    let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
    let name = |id: &str| if label.is_empty() { id } else { label }.to_owned();
    match target.split_at_checked(1) {
        Some((sign @ ("@" | "#"), id)) => format!("{sign}{}", name(id)),
        Some(("!", word)) if !word.contains('^') => format!("@{word}"),
        Some(("!", word)) => name(word),
        _ if target.contains(':') => link(target, label),
        _ => format!("<{inside}>"),
    }
}

fn link(url: &str, label: &str) -> String {
    let completes = |scheme: &str| {
        let rest = url.strip_prefix(scheme);
        rest.is_some_and(|rest| rest.trim_end_matches('/') == label.trim_end_matches('/'))
    };
    let abridges = label
        .split_once('…')
        .is_some_and(|(start, _)| url.contains(start));
    if label.is_empty() || abridges || completes("https://") {
        url.to_owned()
    } else if url.starts_with("tel:") || ["", "http://", "mailto:"].into_iter().any(completes) {
        label.to_owned()
    } else {
        format!("{label} ({url})")
    }
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_arrives_as_typed() {
        for (sent, typed) in [
            ("a&lt;b &amp;&amp; c&gt;d &amp;lt;", "a<b && c>d &lt;"),
            ("a<b and c>d, e<f", "a<b and c>d, e<f"),
            (":two:, :keycap_ten:", "2, 10"),
            (
                "<https://a.example/?x=1&amp;y=:one:>",
                "https://a.example/?x=1&y=:one:",
            ),
            ("<http://setup.py|setup.py>", "setup.py"),
            ("<https://a.example/x|a.example/x>", "https://a.example/x"),
            (
                "<https://a.example/long|a.example/l…>",
                "https://a.example/long",
            ),
            ("<mailto:a@b.example|a@b.example>", "a@b.example"),
            ("<tel:5550100|555-0100>", "555-0100"),
            ("<https://a.example|Staging>", "Staging (https://a.example)"),
            ("<@UBOT> 2", "2"),
            ("<@UBOT|bridge>: 2", "2"),
            ("<@UBOT>:two:", "2"),
            ("<@UBOT2> 2", "@UBOT2 2"),
            ("<#C1|ops> <!here> <!subteam^S1|@sre>", "#ops @here @sre"),
            ("<> <界> <", "<> <界> <"),
        ] {
            assert_eq!(as_typed(&json!({"text": sent}), Some("UBOT")), typed);
        }
    }

    #[test]
    fn blocks_tell_emoji_and_bullets_from_their_look_alikes() {
        let thumb = json!({"type": "emoji", "name": "+1", "unicode": "1f44d"});
        let toned =
            json!({"type": "emoji", "name": "+1", "unicode": "1f44d-1f3fb", "skin_tone": 2});
        let item = json!({"type": "rich_text_section", "elements": [thumb, toned]});
        let list = json!({"type": "rich_text_list", "style": "bullet", "elements": [item]});
        let message = json!({
            "text": "• :+1: :+1::skin-tone-2: `a:one:b` • c",
            "blocks": [{"type": "rich_text", "elements": [list]}],
        });
        assert_eq!(as_typed(&message, None), "- 👍 👍🏻 `a:one:b` • c");
    }
}
