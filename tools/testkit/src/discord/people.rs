//! The events that Discord makes of what people do.

use std::collections::BTreeSet;
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::permission;
use super::state::{
    BOT, GUILD, Interaction, Kind, State, id_of, list, member_json, merged, number, time_json,
};
use super::{INTERACTION_TOKEN, Platform};
use crate::download::Hosted;
use crate::{Chat, Control, OpenForm, Say, SayKind, Shown, User};

const LONGEST_MESSAGE: usize = 2000;
const WEBHOOK: &str = "100000000000000003";

pub fn say(platform: &Platform, say: &Say, fields: Value) -> String {
    let mut state = platform.state();
    state.meet(&say.user);
    let mut channel = state.channel_of(&say.chat);
    let mut quote = say.quote.as_ref();
    match &say.in_thread_of {
        Some(start) if state.channel(channel).kind == Kind::Text => {
            state.open(number(start), Kind::Thread { parent: channel });
            channel = number(start);
        }
        start => quote = quote.or(start.as_ref()),
    }

    let mut message = state.new_message(channel, number(&say.user.id), say.at);
    let hosted = |name: &str, content: &[u8]| Hosted::new(&say.chat.id, name, content);
    let mut files = Vec::from_iter(
        say.files
            .iter()
            .map(|file| hosted(&file.name, &file.content)),
    );
    // The client turns a long paste into a file.
    let mut text = say.text.as_str();
    if text.chars().count() > LONGEST_MESSAGE {
        files.push(hosted("message.txt", text.as_bytes()));
        text = "";
    }
    let attachments = files
        .into_iter()
        .map(|file| platform.attach(&mut state, file));
    message["attachments"] = attachments.collect();
    message["content"] = json!(text);
    let roles = ids_after("<@&", text).map(|role| role.to_string());
    message["mention_roles"] = roles.collect();
    let mut mentioned: BTreeSet<u64> = ids_after("<@", text).collect();
    if let Some(id) = quote {
        let kept = state.channel(channel).messages.get(&number(id));
        let quoted = kept
            .filter(|kept| platform.exists(kept))
            .cloned()
            .unwrap_or_default();
        // A reply pings the author unless the person turns that off.
        mentioned.extend(id_of(&quoted["author"]["id"]));
        State::make_reply(&mut message, id, quoted);
    }
    mentioned.retain(|user| *user == BOT || state.names.contains_key(user));
    message["mentions"] = mentioned.iter().map(|id| state.user_json(*id)).collect();
    let name = disguise(&mut message, say.kind);
    let message = merged(message, fields);
    let event = state.keep(channel, &message);
    platform.deliver(&mut state, name, event);
    message["id"].as_str().expect("an id").to_owned()
}

fn ids_after<'a>(opening: &'a str, text: &'a str) -> impl Iterator<Item = u64> + 'a {
    let rests = text.split(opening).skip(1);
    rests.filter_map(|rest| rest.split_once('>')?.0.parse().ok())
}

/// Makes a written message one of `kind`, and returns the name of its event.
fn disguise(message: &mut Value, kind: SayKind) -> &'static str {
    match kind {
        SayKind::Text => {}
        SayKind::Media => {
            message["sticker_items"] = json!([{"id": WEBHOOK, "name": "wave", "format_type": 1}]);
        }
        SayKind::Edit => {
            message["edited_timestamp"] = time_json(SystemTime::now().into());
            return "MESSAGE_UPDATE";
        }
        SayKind::Forward => {
            let original = json!({
                "type": 0, "content": message["content"], "timestamp": message["timestamp"],
                "edited_timestamp": null, "flags": 0, "mentions": [], "mention_roles": [],
                "attachments": message["attachments"], "embeds": [], "components": [],
            });
            let forward = json!({
                "type": 0, "content": "", "flags": 1 << 14, "referenced_message": null,
                "attachments": [], "message_snapshots": [{"message": original}],
                "message_reference":
                    {"type": 1, "channel_id": message["channel_id"], "message_id": WEBHOOK},
            });
            *message = merged(message.take(), forward);
        }
        SayKind::FromBot => message["author"]["bot"] = json!(true),
        SayKind::Anonymous => {
            message["webhook_id"] = json!(WEBHOOK);
            message["author"]["id"] = json!(WEBHOOK);
            message["author"]["bot"] = json!(true);
        }
    }
    "MESSAGE_CREATE"
}

pub fn press(message: &Shown, control: &Control) -> Value {
    let mut data = json!({"component_type": 2, "custom_id": control.payload});
    if let Some(value) = &control.value {
        let rows = list(&message.raw["components"]).iter();
        let mut selects = rows.map(|row| &row["components"][0]);
        let select = selects.find(|select| select["custom_id"] == control.payload.as_str());
        let values: Vec<Value> = match select.filter(|select| is_multi_select(select)) {
            Some(select) => list(&select["options"])
                .iter()
                .filter(|option| (option["default"] == true) != (option["value"] == **value))
                .map(|option| option["value"].clone())
                .collect(),
            None => vec![json!(value)],
        };
        data = merged(data, json!({"component_type": 3, "values": values}));
    }
    json!({"type": 3, "data": data, "message": message.raw})
}

fn is_multi_select(select: &Value) -> bool {
    select["min_values"] == 0 || select["max_values"].as_u64() > Some(1)
}

pub fn submission(form: &OpenForm, text: &str) -> Value {
    let modal = &form.raw["modal"];
    let input = &modal["components"][0]["component"];
    let filled = json!({"type": 4, "id": 2, "custom_id": input["custom_id"], "value": text});
    let labels = json!([{"type": 18, "id": 1, "component": filled}]);
    json!({
        "type": 5, "message": form.raw["message"],
        "data": {"custom_id": modal["custom_id"], "components": labels},
    })
}

/// Panics if the chat's menu does not offer the command.
pub fn command(commands: &[Value], chat: &Chat, name: &str) -> Value {
    let context = json!(u8::from(chat.direct));
    let is_offered = |command: &&Value| {
        let contexts = command["contexts"].as_array();
        command["name"] == name && contexts.is_none_or(|contexts| contexts.contains(&context))
    };
    let command = commands.iter().find(is_offered).expect("it is in the menu");
    json!({"type": 2, "context": context, "data": {"id": command["id"], "name": name, "type": 1}})
}

/// Completes `event`, from [`press`], [`submission`] or [`command`], and starts the wait for its
/// response.
pub fn interaction(
    state: &mut State,
    user: &User,
    chat: &Chat,
    event: Value,
    responded: oneshot::Sender<()>,
) -> Value {
    state.meet(user);
    let (id, channel) = (state.new_id(None), state.channel_of(chat));
    let interaction = Interaction {
        at: Instant::now(),
        user: user.id.clone(),
        channel,
        kind: event["type"].as_u64().expect("a type"),
        message: event["message"].clone(),
        responded: Some(responded),
        responses: 0,
    };
    state.interactions.insert(id, interaction);

    let user = json!({"user": state.user_json(number(&user.id))});
    let who = if chat.direct {
        user
    } else {
        json!({"guild_id": GUILD.to_string(), "member": merged(member_json(), user)})
    };
    let common = json!({
        "id": id.to_string(), "token": format!("{INTERACTION_TOKEN}-{id}"), "version": 1,
        "application_id": BOT.to_string(), "locale": "en-GB", "entitlements": [],
        "app_permissions": permission::INVITED.to_string(), "authorizing_integration_owners": {},
        "attachment_size_limit": 10_485_760,
        "channel_id": channel.to_string(), "channel": state.channel_json(channel),
    });
    merged(merged(event, common), who)
}
