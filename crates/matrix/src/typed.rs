//! Undoing what clients do to the text that a person types.
//!
//! The text is the message's `body`, which keeps the Markdown that was typed. Its HTML only says
//! where a mention is, and whether the body leaves anything out.

use askbridge_channel::{RemoteFile, Unreadable};
use percent_encoding::percent_decode_str;
use ruma_common::{OwnedUserId, UserId};
use ruma_events::room::MediaSource;
use ruma_events::room::message::sanitize::remove_plain_reply_fallback;
use ruma_events::room::message::{FormattedBody, MessageType, RoomMessageEventContent};

/// Each style that takes words back or hides them, and the marks by which a body can show that.
const RETRACTING: [(&str, &[&str]); 4] = [
    ("<del>", &["~", "<del>"]),
    ("<s>", &["~", "<s>"]),
    ("<strike>", &["~", "<strike>"]),
    (" data-mx-spoiler", &["||", "data-mx-spoiler"]),
];

#[derive(Debug, Default, PartialEq)]
pub struct Typed {
    pub text: String,
    pub files: Vec<RemoteFile>,
    pub mentions_bot: bool,
    pub starts_with_mention: bool,
    pub unreadable: Option<Unreadable>,
}

/// A link to a user, which clients show as their name in a pill.
struct Pill {
    user: OwnedUserId,
    /// The ways in which clients write it in the body, longest first.
    spellings: [String; 4],
}

impl Typed {
    /// `content` is `None` for a sticker, or a message that cannot be read.
    pub fn of(content: Option<&RoomMessageEventContent>, me: &UserId) -> Self {
        let read = content.and_then(|content| Some((content, parts(&content.msgtype)?)));
        let Some((content, (mut text, html, file))) = read else {
            return Self {
                unreadable: Some(Unreadable::NoText),
                ..Self::default()
            };
        };
        let mut html = html.map_or("", |html| &html.body);
        if content.relates_to.is_some() && (html.is_empty() || html.starts_with("<mx-reply>")) {
            text = without_fallback(text);
            html = html.rsplit_once("</mx-reply>").map_or(html, |(_, own)| own);
        }
        let html = html
            .trim()
            .trim_start_matches("<p>")
            .trim_end_matches("</p>");
        let (first, last) = (Pill::at_start(html), Pill::at_end(html));
        let is_mine = |pill: &&Pill| pill.user == me;
        let spellings = |pill: Option<&Pill>| {
            let pill = pill.filter(is_mine).into_iter();
            let mut all: Vec<String> = pill.flat_map(|pill| pill.spellings.clone()).collect();
            all.push(me.to_string());
            all
        };
        let whole = text;
        let rest = spellings(first.as_ref());
        let rest = rest.iter().find_map(|name| after_name(text, name));
        text = rest.unwrap_or(text);
        let rest = spellings(last.as_ref());
        let rest = rest.iter().find_map(|name| before_name(text, name));
        text = rest.unwrap_or(text);
        let is_left_out = |(tag, marks): &(&str, &[&str])| {
            html.contains(tag) && !marks.iter().any(|mark| text.contains(mark))
        };
        let listed = content.mentions.as_ref();
        Self {
            mentions_bot: text != whole || listed.is_some_and(|all| all.user_ids.contains(me)),
            starts_with_mention: first.is_some_and(|pill| pill.user != me),
            unreadable: (RETRACTING.iter().any(is_left_out)).then_some(Unreadable::WithAttachment),
            text: text.to_owned(),
            files: Vec::from_iter(file),
        }
    }
}

/// A message's text or caption, its HTML, and its file.
fn parts(kind: &MessageType) -> Option<(&str, Option<&FormattedBody>, Option<RemoteFile>)> {
    macro_rules! media {
        ($media:expr) => {{
            let MediaSource::Plain(address) = &$media.source else {
                return None;
            };
            let size = $media.info.as_ref().and_then(|info| info.size);
            let file = RemoteFile {
                name: $media.filename().to_owned(),
                size: size.and_then(|size| size.try_into().ok()),
                handle: address.to_string(),
            };
            let caption = $media.caption().unwrap_or_default();
            (caption, $media.formatted_caption(), Some(file))
        }};
    }
    Some(match kind {
        MessageType::Text(text) => (&text.body, text.formatted.as_ref(), None),
        MessageType::Image(image) => media!(image),
        MessageType::File(file) => media!(file),
        MessageType::Audio(audio) => media!(audio),
        MessageType::Video(video) => media!(video),
        _ => return None,
    })
}

/// Older clients start a reply with the message that it quotes, as `> <@user:server> text`.
fn without_fallback(text: &str) -> &str {
    if text.starts_with("> <@") || text.starts_with("> * <@") {
        remove_plain_reply_fallback(text)
    } else {
        text
    }
}

fn after_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let rest = text.trim_start().strip_prefix(name)?;
    let rest = rest.strip_prefix([':', ',']).unwrap_or(rest);
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

fn before_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let rest = text.trim_end().strip_suffix(name)?;
    rest.ends_with(char::is_whitespace).then(|| rest.trim_end())
}

impl Pill {
    fn at_start(html: &str) -> Option<Self> {
        Self::read(html.strip_prefix("<a ")?.split_once("</a>")?.0)
    }

    fn at_end(html: &str) -> Option<Self> {
        Self::read(html.trim_end().strip_suffix("</a>")?.rsplit_once("<a ")?.1)
    }

    /// Reads what is between `<a ` and `</a>`.
    fn read(inside: &str) -> Option<Self> {
        let (attributes, name) = inside.split_once('>')?;
        let address = attributes.split_once("href=\"")?.1.split_once('"')?.0;
        // ruma's own parser panics on an address with an empty part.
        let user = address
            .strip_prefix("https://matrix.to/#/")?
            .split('?')
            .next()?;
        let user = UserId::parse(percent_decode_str(user).decode_utf8().ok()?).ok()?;
        let entities = [
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&quot;", "\""),
            ("&#39;", "'"),
            ("&amp;", "&"),
        ];
        let unescape =
            |name: String, (entity, character): &(&str, &str)| name.replace(entity, character);
        let name = entities.iter().fold(name.to_owned(), unescape);
        Some(Self {
            spellings: [
                format!("[{name}]({address})"),
                user.to_string(),
                format!("@{name}"),
                name,
            ],
            user,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const BOT: &str = r#"<a href="https://matrix.to/#/@bot:a.example">Bot</a>"#;
    const BO: &str = r#"<a href="https://matrix.to/#/%40bo%3Aa.example">Bo</a>"#;

    fn read(content: Value) -> Typed {
        let me = UserId::parse("@bot:a.example").unwrap();
        Typed::of(serde_json::from_value(content).ok().as_ref(), &me)
    }

    fn reply(body: &str, html: &str) -> Typed {
        let mut content = json!({
            "msgtype": "m.text", "body": body,
            "m.relates_to": {"m.in_reply_to": {"event_id": "$card"}},
        });
        if !html.is_empty() {
            content["format"] = "org.matrix.custom.html".into();
            content["formatted_body"] = html.into();
        }
        read(content)
    }

    #[test]
    fn only_a_mention_of_the_bot_at_either_end_is_dropped() {
        let markdown = "[Bot](https://matrix.to/#/@bot:a.example) 2";
        for (body, html, text, is_talk) in [
            ("Bot: 2", format!("{BOT}: 2"), "2", false),
            (markdown, format!("<p>{BOT} 2</p>\n"), "2", false),
            ("@bot:a.example 2", String::new(), "2", false),
            ("2 Bot", format!("2 {BOT}"), "2", false),
            ("Bot is slow", String::new(), "Bot is slow", false),
            (
                "Bots ask Bo",
                format!("Bots ask {BO}"),
                "Bots ask Bo",
                false,
            ),
            ("Bo: 2?", format!("{BO}: 2?"), "Bo: 2?", true),
        ] {
            let typed = reply(body, &html);
            assert_eq!((&*typed.text, typed.starts_with_mention), (text, is_talk));
            assert_eq!(typed.mentions_bot, text != body, "{body}");
        }
    }

    #[test]
    fn a_clients_quotation_is_dropped_and_a_persons_is_kept() {
        let quoting = "> <@bot:a.example> #K7F\n> 1. Yes\n\n2";
        assert_eq!(reply(quoting, "").text, "2");
        assert_eq!(
            reply(quoting, &format!("<mx-reply>{BO}</mx-reply>2")).text,
            "2"
        );
        let own = "> <b> is wrong\n\nno";
        assert_eq!(reply(own, "").text, own);
    }

    #[test]
    fn struck_words_are_read_only_if_the_body_shows_them_struck() {
        let html = "<del>yes</del> no";
        assert_eq!(reply("~~yes~~ no", html).unreadable, None);
        assert!(reply("yes no", html).unreadable.is_some());
    }

    #[test]
    fn a_link_that_names_no_user_is_text() {
        for address in [
            "",
            "/",
            "//x",
            "x//",
            "@",
            "@:",
            "%",
            "%ff",
            "!room:a.example/$event",
        ] {
            let typed = reply(
                "x",
                &format!(r#"<a href="https://matrix.to/#/{address}">x</a>"#),
            );
            assert_eq!((&*typed.text, typed.starts_with_mention), ("x", false));
        }
    }

    #[test]
    fn a_files_name_is_no_caption() {
        let file = |body: &str, name: Value| {
            read(json!({"msgtype": "m.image", "body": body, "filename": name, "url": "mxc://a/b"}))
        };
        assert_eq!(file("2", Value::Null).text, "");
        assert_eq!(file("2", "2".into()).text, "");
        assert_eq!(file("2", "a.png".into()).text, "2");
        let emote = read(json!({"msgtype": "m.emote", "body": "2"}));
        assert_eq!(emote.unreadable, Some(Unreadable::NoText));
    }
}
