//! Turns a message's content back into what the person typed.
//!
//! Markdown arrives as it was typed, and standard emoji as their characters. The client rewrites
//! only what was picked from one of its menus, and nothing inside code:
//!
//! | Content | Becomes |
//! |---|---|
//! | The bot or its role at either end, with the comma or colon that sets it off | Nothing |
//! | `<@ID>`, `<@!ID>` | `<@ID>`, listed in `mentions` |
//! | `<@&ID>`, `<#ID>` | `@name`, `#name`, or itself if the bot cannot see the name |
//! | `<:name:ID>`, `<a:name:ID>` | `:name:` |
//! | `</name:ID>` | `/name` |
//! | `<t:SECONDS>`, `@everyone`, `@here` | Itself |

use std::sync::LazyLock;

use askbridge_channel::Sender;
use regex::{Captures, Regex};
use serde_json::Value;
use serenity::model::id::UserId;

use crate::names::Names;
use crate::parse;

pub struct Typed {
    pub text: String,
    pub mentions: Vec<Sender>,
    pub mentions_bot: bool,
    pub starts_with_mention: bool,
}

static PICKED: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?xs) ```.+?``` | ``.+?`` | `[^`]+`
        | <@!?(?<user>[0-9]+)> | <(?<sign>@&|\#)(?<named>[0-9]+)>
        | <a?(?<emoji>:[0-9A-Za-z_]+:)[0-9]+> | <(?<command>/[^:<>\n]+):[0-9]+>";
    Regex::new(source).expect("the pattern is valid")
});

pub fn read(raw: &Value, bot: Option<UserId>, names: &Names) -> Typed {
    let is_bots_role = |id| bot.is_some() && names.get(id).is_some_and(|role| role.bot == bot);
    let is_bot = |picked: &Captures<'_>| match (picked.name("user"), picked.name("named")) {
        (Some(user), _) => bot.is_some() && parse::id(user.as_str()) == bot,
        (_, Some(role)) => parse::id(role.as_str()).is_some_and(is_bots_role),
        _ => false,
    };
    let content = raw["content"].as_str().unwrap_or_default();
    let of_bot: Vec<&str> = PICKED
        .captures_iter(content)
        .filter(is_bot)
        .filter_map(|picked| Some(picked.get(0)?.as_str()))
        .collect();
    let mut rest = content;
    while let Some(shorter) = of_bot.iter().find_map(|mention| {
        let after = rest.strip_prefix(mention).map(after_address);
        after.or(rest.strip_suffix(mention).map(before_address))
    }) {
        rest = shorter;
    }

    let mut mentions = Vec::new();
    let text = PICKED.replace_all(rest, |picked: &Captures<'_>| {
        if let Some(user) = picked.name("user") {
            let user = mentioned(raw, user.as_str());
            let written = format!("<@{}>", user.id);
            if !mentions.contains(&user) {
                mentions.push(user);
            }
            return written;
        }
        let named = || {
            let named = names.get(parse::id(picked.name("named")?.as_str())?)?;
            Some(format!("{}{}", &picked["sign"][..1], named.name))
        };
        let typed = picked.name("emoji").or(picked.name("command"));
        named().unwrap_or_else(|| typed.map_or(&picked[0], |typed| typed.as_str()).to_owned())
    });
    // The roles that a message mentions are listed even when its text is hidden.
    let roles = parse::list(&raw["mention_roles"]).iter();
    Typed {
        text: text.into_owned(),
        mentions,
        starts_with_mention: starts_with_mention(rest, raw),
        mentions_bot: !of_bot.is_empty() || roles.filter_map(parse::id_in).any(is_bots_role),
    }
}

/// Drops the comma or colon that follows a name. The mention picker puts a space before it.
fn after_address(text: &str) -> &str {
    let text = text.trim_start();
    // A colon with no space after it may start an emoji's name or a smiley.
    let after_colon = text.strip_prefix(':');
    let after_colon = after_colon.filter(|rest| {
        let word = rest.split_whitespace().next().unwrap_or_default();
        !rest.starts_with(|c: char| c.is_ascii_punctuation()) && !word.ends_with(':')
            || rest.starts_with(char::is_whitespace)
    });
    let rest = text.strip_prefix(',').or(after_colon);
    rest.unwrap_or(text).trim_start()
}

fn before_address(text: &str) -> &str {
    let text = text.trim_end();
    text.strip_suffix(',').unwrap_or(text)
}

fn starts_with_mention(text: &str, raw: &Value) -> bool {
    let is_everyone = ["@everyone", "@here"]
        .iter()
        .any(|all| text.starts_with(all));
    let is_picked = text.starts_with("<@") && PICKED.find(text).is_some_and(|at| at.start() == 0);
    is_picked || (is_everyone && raw["mention_everyone"] == true)
}

/// Whether the message mentions a role or a channel that is not among `names`.
pub fn lacks_names(raw: &Value, names: &Names) -> bool {
    let in_text = PICKED
        .captures_iter(raw["content"].as_str().unwrap_or_default())
        .filter_map(|picked| parse::id(picked.name("named")?.as_str()));
    let roles = parse::list(&raw["mention_roles"]).iter();
    let mut ids = roles.filter_map(parse::id_in).chain(in_text);
    ids.any(|id| names.get(id).is_none())
}

fn mentioned(raw: &Value, id: &str) -> Sender {
    let listed = parse::list(&raw["mentions"]).iter();
    let mut listed = listed.filter_map(parse::sender);
    listed.find(|user| user.id == id).unwrap_or(Sender {
        id: id.to_owned(),
        name: None,
    })
}
