//! Undoing what Slack does to the text that a person types.

use askbridge_channel::Sender;
use serde_json::Value;

/// The emoji that can choose an option, for a client that sends only their names.
const EMOJI: [(&str, &str); 15] = [
    ("zero", "0️⃣"),
    ("one", "1️⃣"),
    ("two", "2️⃣"),
    ("three", "3️⃣"),
    ("four", "4️⃣"),
    ("five", "5️⃣"),
    ("six", "6️⃣"),
    ("seven", "7️⃣"),
    ("eight", "8️⃣"),
    ("nine", "9️⃣"),
    ("keycap_ten", "🔟"),
    ("+1", "👍"),
    ("thumbsup", "👍"),
    ("-1", "👎"),
    ("thumbsdown", "👎"),
];
/// What Slack writes for a typed `- `, at each depth of a list.
const BULLETS: [&str; 4] = ["• ", "◦ ", "▪\u{fe0e} ", "▪ "];
/// How a mention of a user, of a group or of everyone starts.
const MENTIONS: [&str; 5] = ["<@", "<!subteam^", "<!here", "<!channel", "<!everyone"];

#[derive(Default)]
pub struct Typed {
    pub text: String,
    pub mentions: Vec<Sender>,
    pub mentions_bot: bool,
    pub starts_with_mention: bool,
}

/// Restores the text that the person typed. It starts from the message's `text`, which keeps the
/// `*`, `_`, `>`, backticks and list numbers that the blocks turn into styles. The blocks say which
/// bullets and `:names:` Slack put there.
pub fn as_typed(message: &Value, bot_user: Option<&str>) -> Typed {
    let elements = elements(&message["blocks"]);
    let emoji = emoji(&elements);
    let mut in_code = false;
    let mut words = |text: &str| {
        let replace = |text: String, (name, typed): &(String, String)| text.replace(name, typed);
        let mut words = String::new();
        for run in text.split_inclusive('`') {
            let emoji = emoji.iter().filter(|_| !in_code);
            words += &unescape(&emoji.fold(run.to_owned(), replace));
            in_code ^= run.ends_with('`');
        }
        words
    };

    let mut typed = Typed::default();
    let mut rest = message["text"].as_str().unwrap_or_default();
    if let Some(bot) = bot_user {
        for strip in [after_mention, before_mention] {
            while let Some(stripped) = strip(rest, bot) {
                (rest, typed.mentions_bot) = (stripped, true);
            }
        }
    }
    let is_at_start = |mention: &&str| rest.trim_start().starts_with(mention);
    typed.starts_with_mention = MENTIONS.iter().any(is_at_start);
    while let Some((before, after)) = rest.split_once('<')
        && let Some((inside, after)) = after.split_once('>')
    {
        typed.text += &words(before);
        typed.text += &bracketed(&unescape(inside), &mut typed.mentions);
        rest = after;
    }
    typed.text += &words(rest);
    typed.mentions_bot |= typed
        .mentions
        .iter()
        .any(|user| Some(&*user.id) == bot_user);
    if elements.iter().any(|element| element["style"] == "bullet") {
        typed.text = typed.text.split_inclusive('\n').map(dashed).collect();
    }
    typed
}

fn dashed(line: &str) -> String {
    let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
    let item = BULLETS.iter().find_map(|bullet| rest.strip_prefix(bullet));
    item.map_or_else(|| line.to_owned(), |item| format!("{indent}- {item}"))
}

fn after_mention<'a>(text: &'a str, user: &str) -> Option<&'a str> {
    let (inside, after) = text.trim_start().strip_prefix("<@")?.split_once('>')?;
    let after = after
        .strip_prefix([':', ','])
        .filter(|rest| rest.starts_with(' '))
        .unwrap_or(after);
    (inside.split('|').next() == Some(user)).then(|| after.trim_start())
}

fn before_mention<'a>(text: &'a str, user: &str) -> Option<&'a str> {
    let (before, inside) = text.trim_end().strip_suffix('>')?.rsplit_once('<')?;
    (inside.strip_prefix('@')?.split('|').next() == Some(user)).then(|| before.trim_end())
}

/// Each block, and each element at any depth.
pub fn elements(list: &Value) -> Vec<&Value> {
    let mut all = Vec::new();
    for element in list.as_array().into_iter().flatten() {
        all.push(element);
        all.extend(elements(&element["elements"]));
    }
    all
}

/// Each emoji name and its replacement, in the order to apply them.
fn emoji(elements: &[&Value]) -> Vec<(String, String)> {
    if elements.is_empty() {
        return Vec::from(EMOJI.map(|(name, typed)| (format!(":{name}:"), typed.to_owned())));
    }
    let mut pairs: Vec<_> = elements.iter().filter_map(|e| one_emoji(e)).collect();
    // A name with a skin tone must go before the same name without one.
    pairs.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then_with(|| a.cmp(b)));
    pairs.dedup();
    pairs
}

fn one_emoji(element: &Value) -> Option<(String, String)> {
    let name = element["name"].as_str()?;
    let typed = match element["unicode"].as_str() {
        Some(code_points) => code_points
            .split('-')
            .map(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?))
            .collect::<Option<String>>()?,
        None => EMOJI.iter().find(|(known, _)| *known == name)?.1.to_owned(),
    };
    let tone = element["skin_tone"].as_u64();
    let tone = tone.map(|tone| format!(":skin-tone-{tone}:"));
    Some((format!(":{name}:{}", tone.unwrap_or_default()), typed))
}

/// Restores the text for what stands between `<` and `>`: a mention, a channel, a date or a link.
fn bracketed(inside: &str, mentions: &mut Vec<Sender>) -> String {
    let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
    let name = |id: &str| if label.is_empty() { id } else { label }.to_owned();
    match target.split_at_checked(1) {
        Some(("@", id)) => {
            mentions.push(Sender {
                id: id.to_owned(),
                name: (!label.is_empty()).then(|| label.to_owned()),
            });
            format!("<@{id}>")
        }
        Some(("#", id)) => format!("#{}", name(id)),
        Some(("!", word)) => match word.split_once('^') {
            None => format!("@{word}"),
            Some(("subteam", id)) => format!("@{}", name(id).trim_start_matches('@')),
            Some(_) => name(word),
        },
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
            (":two:, :keycap_ten:", "2️⃣, 🔟"),
            (":+1: :thumbsdown:", "👍 👎"),
            ("&gt; a\n```b :one:``` :one:", "> a\n```b :one:``` 1️⃣"),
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
            ("<@UBOT>:two:", "2️⃣"),
            ("2 <@UBOT> ", "2"),
            ("<!subteam^S1>", "@S1"),
            ("<@UBOT2> 2", "<@UBOT2> 2"),
            ("<#C1|ops> <!here> <!subteam^S1|@sre>", "#ops @here @sre"),
            ("<> <界> <", "<> <界> <"),
        ] {
            assert_eq!(as_typed(&json!({"text": sent}), Some("UBOT")).text, typed);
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
            "text": "• :+1: :+1::skin-tone-2: `a:one:b` • c\n    ◦ d",
            "blocks": [{"type": "rich_text", "elements": [list]}],
        });
        assert_eq!(
            as_typed(&message, None).text,
            "- 👍 👍🏻 `a:one:b` • c\n    - d"
        );
    }
}
