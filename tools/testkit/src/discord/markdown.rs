//! What Discord makes of a message's `content`.
//!
//! Discord publishes no grammar. This follows the open parsers that imitate its client: at each
//! position, the first rule that matches takes what it matched.

use std::collections::HashMap;

use askbridge_core::Timestamp;
use serde_json::Value;

use super::state::list;

#[derive(Default)]
pub struct Seen {
    pub text: String,
    /// Styles, links or times. Escapes and mentions are part of the simplest form.
    pub has_markup: bool,
    pub has_bare_link: bool,
    pub links: Vec<String>,
}

struct Reader<'a> {
    names: &'a HashMap<u64, String>,
    seen: Seen,
}

const EMOJI: [(&str, &str); 3] = [(":smile:", "😄"), (":x:", "❌"), (":100:", "💯")];

pub fn show(content: &str, names: &HashMap<u64, String>) -> Seen {
    let seen = Seen::default();
    let mut reader = Reader { names, seen };
    reader.read(content);
    reader.seen
}

/// The server finds mentions without reading the Markdown, so neither code nor escapes stop them.
pub fn notified(content: &str, allowed: &Value) -> Vec<String> {
    let parses =
        |kind: &str| allowed.is_null() || list(&allowed["parse"]).iter().any(|k| k == kind);
    let mut notified = Vec::new();
    for word in ["everyone", "here"] {
        if parses("everyone") && content.contains(&format!("@{word}")) {
            notified.push(word.to_owned());
        }
    }
    for (tag, _) in content
        .split("<@")
        .skip(1)
        .filter_map(|rest| rest.split_once('>'))
    {
        let kind = if tag.starts_with('&') {
            "roles"
        } else {
            "users"
        };
        let id = tag.trim_start_matches(['&', '!']);
        let is_allowed = parses(kind) || list(&allowed[kind]).iter().any(|listed| listed == id);
        let who = match kind {
            "roles" => format!("role:{id}"),
            _ => id.to_owned(),
        };
        if id.parse::<u64>().is_ok() && is_allowed && !notified.contains(&who) {
            notified.push(who);
        }
    }
    notified
}

impl Reader<'_> {
    fn read(&mut self, source: &str) {
        let mut rest = source;
        while let Some(first) = rest.chars().next() {
            let before = &source[..source.len() - rest.len()];
            let line = before.trim_end_matches(' ');
            let starts_line = line.is_empty() || line.ends_with('\n');
            let in_word = before.ends_with(is_word);
            rest = self
                .escape(rest)
                .or_else(|| self.mention_or_emoji(rest))
                .or_else(|| {
                    let after = starts_line
                        .then(|| self.block(rest))
                        .flatten()
                        .or_else(|| self.code(rest))
                        .or_else(|| self.link_or_time(rest))
                        .or_else(|| self.style(rest, in_word))?;
                    self.seen.has_markup = true;
                    Some(after)
                })
                .unwrap_or_else(|| {
                    self.seen.text.push(first);
                    &rest[first.len_utf8()..]
                });
        }
    }

    fn put<'s>(&mut self, text: &str, rest: &'s str) -> Option<&'s str> {
        self.seen.text.push_str(text);
        Some(rest)
    }

    fn escape<'s>(&mut self, source: &'s str) -> Option<&'s str> {
        let rest = source.strip_prefix('\\')?;
        let escaped = rest
            .chars()
            .next()
            .filter(|c| !c.is_ascii_alphanumeric() && !c.is_whitespace())?;
        let (escaped, rest) = rest.split_at(escaped.len_utf8());
        self.put(escaped, rest)
    }

    fn mention_or_emoji<'s>(&mut self, source: &'s str) -> Option<&'s str> {
        if let Some((name, emoji)) = EMOJI.iter().find(|(name, _)| source.starts_with(name)) {
            return self.put(emoji, &source[name.len()..]);
        }
        let (tag, rest) = source.strip_prefix('<')?.split_once('>')?;
        let id: u64 = tag
            .strip_prefix(['@', '#'])?
            .trim_start_matches(['!', '&'])
            .parse()
            .ok()?;
        let name = self.names.get(&id).map_or("unknown", String::as_str);
        self.put(&format!("{}{name}", &tag[..1]), rest)
    }

    fn block<'s>(&mut self, source: &'s str) -> Option<&'s str> {
        let hidden = ["# ", "## ", "### ", "-# ", "> ", ">>> "];
        if let Some(rest) = hidden.iter().find_map(|marker| source.strip_prefix(marker)) {
            return Some(rest);
        }
        if let Some(rest) = source.strip_prefix("- ").or(source.strip_prefix("* ")) {
            return self.put("• ", rest);
        }
        // The client numbers a list itself.
        let rest = source.trim_start_matches(|c: char| c.is_ascii_digit());
        self.put("№ ", rest.strip_prefix(". ").filter(|_| rest != source)?)
    }

    fn code<'s>(&mut self, source: &'s str) -> Option<&'s str> {
        if let Some((block, rest)) = source.strip_prefix("```").and_then(|s| s.split_once("```")) {
            let is_language = |line: &str| line.chars().all(|c| is_word(c) || "+-.#".contains(c));
            let code = match block.split_once('\n') {
                Some((language, code)) if is_language(language) && !code.is_empty() => code,
                _ => block,
            };
            return self.put(code.trim_matches('\n'), rest);
        }
        let ticks = ["``", "`"]
            .into_iter()
            .find(|ticks| source.starts_with(ticks))?;
        let inner = &source[ticks.len()..];
        let (end, _) = inner.match_indices(ticks).find(|(at, _)| {
            *at > 0 && !inner[..*at].ends_with('`') && !inner[at + ticks.len()..].starts_with('`')
        })?;
        self.put(&inner[..end], &inner[end + ticks.len()..])
    }

    fn link_or_time<'s>(&mut self, source: &'s str) -> Option<&'s str> {
        if let Some((tag, rest)) = source.strip_prefix('<').and_then(|s| s.split_once('>')) {
            if let Some(time) = tag.strip_prefix("t:") {
                let seconds = time.split(':').next()?.parse().ok()?;
                return self.put(&Timestamp::from_seconds(seconds).readable(), rest);
            }
            let address = Some(tag).filter(|tag| is_link(tag) && !tag.contains(' '))?;
            self.seen.links.push(address.to_owned());
            return self.put(address, rest);
        }
        if let Some((label, rest)) = source.strip_prefix('[').and_then(|s| s.split_once("](")) {
            let (address, rest) = rest.split_once(')')?;
            self.seen.has_bare_link |= is_link(address);
            return self.put(label, rest);
        }
        // A bare address runs to the next space, with any backslashes and markers in it.
        let address = Some(source).filter(|source| is_link(source))?;
        let end = address
            .find(|c: char| c.is_whitespace() || c == '<')
            .unwrap_or(source.len());
        self.seen.has_bare_link = true;
        self.seen.links.push(source[..end].to_owned());
        self.put(&source[..end], &source[end..])
    }

    fn style<'s>(&mut self, source: &'s str, in_word: bool) -> Option<&'s str> {
        let enclosed = |marker: &str| {
            let inner = source.strip_prefix(marker)?;
            let end = closing(inner, marker)?;
            let (inner, rest) = (&inner[..end], &inner[end + marker.len()..]);
            let holds = match marker {
                "*" => inner.trim() == inner,
                "_" => !in_word && !rest.starts_with(is_word),
                _ => true,
            };
            holds.then_some((inner, rest))
        };
        // Of the rules that match, the longest wins.
        let matches = ["**", "__", "~~", "||", "*", "_"]
            .into_iter()
            .filter_map(enclosed);
        let (inner, rest) = matches.min_by_key(|(_, rest)| rest.len())?;
        self.read(inner);
        Some(rest)
    }
}

/// Where the style that `marker` opened ends. Strikes and spoilers pay no heed to escapes.
fn closing(inner: &str, marker: &str) -> Option<usize> {
    let heeds_escapes = marker.starts_with(['*', '_']);
    let doubled = format!("{marker}{}", &marker[..1]);
    let mut characters = inner.char_indices();
    while let Some((at, c)) = characters.next() {
        let is_doubled = heeds_escapes && inner[at..].starts_with(&doubled);
        if (c == '\\' && heeds_escapes) || (is_doubled && marker.len() == 1) {
            characters.next();
        } else if inner[at..].starts_with(marker) && !is_doubled {
            return Some(at).filter(|at| *at > 0);
        }
    }
    None
}

fn is_link(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn markup_that_is_not_escaped_changes_what_people_see() {
        for (content, seen) in [
            ("__init__.py *a* **b** ~~c~~ ||d|| `e`", "init.py a b c d e"),
            ("max_conn_x a * b * c \\* \\n", "max_conn_x a * b * c * \\n"),
            ("# a\n> b\n- c\n7. d", "a\nb\n• c\n№ d"),
            ("```rust\nlet *a*;\n```", "let *a*;"),
            (
                "https://a.example/x\\_y [x](https://b.example)",
                "https://a.example/x\\_y x",
            ),
            ("~~a\\~~~ :smile: <@1>", "a\\~ 😄 @unknown"),
        ] {
            assert_eq!(show(content, &HashMap::new()).text, seen);
        }
    }

    #[test]
    fn only_allowed_mentions_keeps_people_from_being_notified() {
        let content = "\\@everyone `<@1>` <@2>";
        assert_eq!(notified(content, &Value::Null), ["everyone", "1", "2"]);
        assert_eq!(
            notified(content, &json!({"parse": [], "users": ["2"]})),
            ["2"]
        );
    }
}
