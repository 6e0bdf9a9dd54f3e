//! The bot's menu of commands.

use serde_json::Value;

use super::content::{list, require};
use super::{Platform, Refusal};

pub fn set_my_commands(platform: &Platform, body: &Value) -> Result<Value, Refusal> {
    let language = body["language_code"].as_str().unwrap_or_default();
    require(
        matches!(language.len(), 0 | 2),
        "invalid language code specified",
    )?;
    let mut menu = Vec::new();
    for command in list(&body["commands"])? {
        let [name, description] =
            ["command", "description"].map(|key| command[key].as_str().unwrap_or_default());
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        require(
            (1..=32).contains(&name.len()) && name.chars().all(is_allowed),
            "BOT_COMMAND_INVALID",
        )?;
        require(
            (1..=256).contains(&description.chars().count()),
            "BOT_COMMAND_DESCRIPTION_INVALID",
        )?;
        menu.push((name.to_owned(), description.to_owned()));
    }
    platform.state().menus.insert(language.to_owned(), menu);
    Ok(true.into())
}
