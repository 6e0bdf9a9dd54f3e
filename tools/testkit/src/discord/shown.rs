//! What people see of a message.

use serde_json::Value;

use super::markdown;
use super::rules::{SUPPRESS_EMBEDS, SUPPRESS_NOTIFICATIONS};
use super::state::{BOT, Kind, State, id_of, list};
use crate::{Control, Shown};

pub fn shown(state: &State, channel: u64, message: &Value, body: &Value) -> Shown {
    let content = text_of(&message["content"]);
    let seen = markdown::show(&content, &state.names);
    let allowed = &body["allowed_mentions"];
    let mut notified = markdown::notified(&content, allowed);
    notified.retain(|who| !(state.server.roles_are_quiet && who.starts_with("role:")));
    if allowed.is_null() || allowed["replied_user"] == true {
        let author = id_of(&message["referenced_message"]["author"]["id"]);
        notified.extend(author.filter(|id| *id != BOT).map(|id| id.to_string()));
    }
    let rows = list(&message["components"]).iter();
    Shown {
        id: text_of(&message["id"]),
        chat: state.chat(channel).expect("a known channel"),
        text: seen.text,
        controls: rows
            .flat_map(|row| list(&row["components"]))
            .flat_map(controls)
            .collect(),
        private_to: match state.channels[&channel].kind {
            Kind::Direct { user } => Some(user.to_string()),
            _ => None,
        },
        notified,
        previews: seen.has_bare_link && !has_flag(message, SUPPRESS_EMBEDS),
        links: seen.links,
        silent: has_flag(message, SUPPRESS_NOTIFICATIONS),
        file: state.files.get(&text_of(&message["id"])).cloned(),
        prompt: false,
        reply_to: message["message_reference"]["message_id"]
            .as_str()
            .map(str::to_owned),
        edits: 0,
        raw: message.clone(),
    }
}

fn controls(component: &Value) -> Vec<Control> {
    let control = |labelled: &Value| Control {
        label: text_of(&labelled["label"]),
        payload: text_of(&component["custom_id"]),
        value: labelled["value"].as_str().map(str::to_owned),
    };
    match component["options"].as_array() {
        Some(options) => options.iter().map(control).collect(),
        None => vec![control(component)],
    }
}

pub fn has_flag(message: &Value, flag: u64) -> bool {
    message["flags"]
        .as_u64()
        .is_some_and(|flags| flags & flag != 0)
}

pub fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
