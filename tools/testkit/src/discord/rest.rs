//! The REST routes that a bridge needs, and the faults that they can meet.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::Json;
use axum::body::Bytes;
use axum::extract::{self, Query};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::rules::{EPHEMERAL, SUPPRESS_NOTIFICATIONS};
use super::shown::{has_flag, shown, text_of};
use super::state::{BOT, GUILD, Kind, State, id_of, list, merged, time_json};
use super::{INTERACTION_TOKEN, Platform, RESPONSE_LIMIT, TOKEN, markdown, permission, rules};
use crate::upload::{self, Upload};
use crate::{Call, Fault, OpenForm, Shown, drop_connection};

#[derive(Clone, Copy)]
enum Route {
    Gateway,
    Me,
    Application,
    Commands,
    AddCommand,
    Servers,
    Channels,
    Roles,
    Member(u64),
    OpenDirect,
    Channel(u64),
    EditChannel(u64),
    History(u64),
    Message(u64, u64),
    Post(u64),
    Edit(u64, u64),
    Respond(u64),
}

enum Refusal {
    /// Something that the bot could not have known: a status, a code and a message.
    Error(u16, u32, &'static str),
    /// Invalid Form Body, for a reason of Discord's own, at this field.
    Field(&'static str),
    /// The request broke this rule.
    Violation(String),
}

const UNAUTHORISED: Refusal = Refusal::Error(401, 0, "401: Unauthorized");
const UNKNOWN_CHANNEL: Refusal = Refusal::Error(404, 10003, "Unknown Channel");
const UNKNOWN_MESSAGE: Refusal = Refusal::Error(404, 10008, "Unknown Message");
const MISSING_ACCESS: Refusal = Refusal::Error(403, 50001, "Missing Access");
const MISSING_PERMISSIONS: Refusal = Refusal::Error(403, 50013, "Missing Permissions");
const INVALID: Refusal = Refusal::Error(400, 50035, "Invalid Form Body");
const LARGEST_FILE: usize = 10 << 20;

pub async fn handle(
    extract::State(platform): extract::State<Arc<Platform>>,
    verb: Method,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let Some((route, path)) = route(&verb, uri.path()) else {
        let path = uri
            .path()
            .split(INTERACTION_TOKEN)
            .next()
            .unwrap_or_default();
        platform
            .world
            .violation(format!("unknown route {verb} {path}"));
        return Refusal::Error(404, 0, "404: Not Found").into_response();
    };
    let method = format!("{verb} {path}");
    let upload = upload::read(&headers, &body).await;
    let upload = upload.filter(|_| matches!(route, Route::Post(_)));
    let body = match upload.as_ref().map(|form| form.fields.as_slice()) {
        Some([(key, json)]) if key == "payload_json" => {
            serde_json::from_str(json).unwrap_or_default()
        }
        _ if verb == Method::GET => json!(query),
        _ => serde_json::from_slice(&body).unwrap_or_default(),
    };
    let chat = platform.chat_of(route);
    let fault = platform
        .world
        .receive(route.call(), chat.as_deref(), &method, &body);

    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_bot =
        header("authorization").and_then(|value| value.strip_prefix("Bot ")) == Some(TOKEN);
    if !is_bot && !matches!(route, Route::Respond(_)) {
        platform.world.violation(format!("{method}: a wrong token"));
        return UNAUTHORISED.into_response();
    }
    let is_json = verb == Method::GET
        || upload.is_some()
        || header("content-type") == Some("application/json");
    if !is_json || !header("user-agent").is_some_and(|agent| agent.starts_with("DiscordBot (")) {
        platform
            .world
            .violation(format!("{method}: a wrong Content-Type or User-Agent"));
        return INVALID.into_response();
    }

    // A task of its own, so that it is carried out even if the bot is killed meanwhile.
    let answer = tokio::spawn(async move {
        match fault {
            Some(Fault::RateLimit(wait)) => return rate_limited(wait),
            Some(Fault::Down) => return unavailable(),
            Some(Fault::Delay(delay)) => tokio::time::sleep(delay).await,
            _ => {}
        }
        let outcome = platform.answer(route, &body, upload, fault);
        if let Err(Refusal::Violation(rule)) = &outcome {
            platform.world.violation(format!("{method}: {rule}"));
        }
        match outcome {
            _ if fault == Some(Fault::DropAfter) => drop_connection(),
            Ok(Value::Null) => StatusCode::NO_CONTENT.into_response(),
            Ok(json) => Json(json).into_response(),
            Err(refusal) => refusal.into_response(),
        }
    });
    answer.await.unwrap_or_else(|_| unavailable())
}

/// The route, and its path with no token in it.
fn route(verb: &Method, path: &str) -> Option<(Route, String)> {
    let path = path.strip_prefix("/api/v10")?;
    let parts: Vec<&str> = path.split('/').skip(1).collect();
    let id = |text: &str| text.parse::<u64>().ok();
    let route = match (verb.as_str(), parts.as_slice()) {
        ("GET", ["gateway", "bot"]) => Route::Gateway,
        ("GET", ["users", "@me"]) => Route::Me,
        ("GET", ["oauth2", "applications", "@me"]) => Route::Application,
        ("GET", ["applications", app, "commands"]) if id(app)? == BOT => Route::Commands,
        ("POST", ["applications", app, "commands"]) if id(app)? == BOT => Route::AddCommand,
        ("GET", ["guilds", server, "channels"]) if id(server)? == GUILD => Route::Channels,
        ("GET", ["guilds", server, "roles"]) if id(server)? == GUILD => Route::Roles,
        ("GET", ["users", "@me", "guilds"]) => Route::Servers,
        ("GET", ["guilds", server, "members", user]) if id(server)? == GUILD => {
            Route::Member(id(user)?)
        }
        ("POST", ["users", "@me", "channels"]) => Route::OpenDirect,
        ("GET", ["channels", channel]) => Route::Channel(id(channel)?),
        ("PATCH", ["channels", channel]) => Route::EditChannel(id(channel)?),
        ("GET", ["channels", channel, "messages"]) => Route::History(id(channel)?),
        ("GET", ["channels", channel, "messages", message]) => {
            Route::Message(id(channel)?, id(message)?)
        }
        ("POST", ["channels", channel, "messages"]) => Route::Post(id(channel)?),
        ("PATCH", ["channels", channel, "messages", message]) => {
            Route::Edit(id(channel)?, id(message)?)
        }
        ("POST", ["interactions", interaction, token, "callback"])
            if *token == format!("{INTERACTION_TOKEN}-{interaction}") =>
        {
            return Some((
                Route::Respond(id(interaction)?),
                path.replace(token, "TOKEN"),
            ));
        }
        _ => return None,
    };
    Some((route, path.to_owned()))
}

impl Route {
    fn call(self) -> Call {
        match self {
            Self::Post(_) => Call::Post,
            Self::Edit(..) => Call::Edit,
            Self::History(_) => Call::History,
            Self::Respond(_) => Call::Feedback,
            Self::Servers | Self::Channels | Self::Roles | Self::Member(_) => Call::Lookup,
            _ => Call::Other,
        }
    }

    fn channel(self) -> Option<u64> {
        match self {
            Self::Channel(id) | Self::EditChannel(id) | Self::History(id) => Some(id),
            Self::Post(id) | Self::Edit(id, _) | Self::Message(id, _) => Some(id),
            _ => None,
        }
    }
}

impl Platform {
    /// False once a test has deleted a message of the bot's.
    pub(super) fn exists(&self, message: &Value) -> bool {
        let id = message["id"].as_str().unwrap_or_default();
        id_of(&message["author"]["id"]) != Some(BOT) || self.world.message(id).is_some()
    }

    fn chat_of(&self, route: Route) -> Option<String> {
        let state = self.state();
        let channel = match route {
            Route::Respond(id) => state.interactions.get(&id)?.channel,
            route => route.channel()?,
        };
        Some(
            state
                .chat(channel)
                .map_or(channel.to_string(), |chat| chat.id),
        )
    }

    fn answer(
        &self,
        route: Route,
        body: &Value,
        upload: Option<Upload>,
        fault: Option<Fault>,
    ) -> Result<Value, Refusal> {
        let state = &mut *self.state();
        if fault == Some(Fault::Unauthorised) {
            return Err(UNAUTHORISED);
        }
        if let Some(channel) = route.channel() {
            let chat = state.chat(channel).ok_or(UNKNOWN_CHANNEL)?;
            meet_fault(fault, chat.direct, body)?;
            if !state.may(channel, permission::VIEW_CHANNEL) {
                return Err(MISSING_ACCESS);
            }
        } else if route.call() == Call::Lookup {
            meet_fault(fault, false, body)?;
        }
        match route {
            Route::Gateway => Ok(json!({
                "url": self.socket_url("/socket"), "shards": 1,
                "session_start_limit": {
                    "total": 1000, "remaining": state.gateway.session_starts,
                    "reset_after": 3_600_000,
                    "max_concurrency": if state.gateway.limits_identifies { 1 } else { 10_000 },
                },
            })),
            Route::Me => Ok(state.user_json(BOT)),
            Route::Application => Ok(state.application_json()),
            Route::Commands => Ok(json!(state.server.commands)),
            Route::AddCommand => {
                rules::command(body)?;
                Ok(state.add_command(body.clone()))
            }
            Route::Channels => Ok(state.channels_json()),
            Route::Roles => Ok(state.roles_json()),
            Route::Servers => Ok(state.servers_json()),
            Route::Member(user) => {
                state
                    .member_json(user)
                    .ok_or(Refusal::Error(404, 10007, "Unknown Member"))
            }
            Route::OpenDirect => {
                let user = id_of(&body["recipient_id"]).ok_or("no recipient_id")?;
                if !state.names.contains_key(&user) {
                    return Err(Refusal::Error(400, 50033, "Invalid Recipient(s)"));
                }
                let chat = state.open_direct(user);
                let channel = state.channel_of(&chat);
                Ok(state.channel_json(channel))
            }
            Route::Channel(id) => Ok(state.channel_json(id)),
            Route::EditChannel(id) => {
                let channel = state.channel(id);
                if !matches!(channel.kind, Kind::Thread { .. })
                    || *body != json!({"archived": false})
                {
                    return Err("a change that needs Manage Channels or Manage Threads".into());
                }
                channel.archived = false;
                Ok(state.channel_json(id))
            }
            Route::History(channel) => self.history(state, channel, body),
            Route::Message(channel, id) => self.message(state, channel, id),
            Route::Post(channel) => self.post(state, channel, body, upload),
            Route::Edit(channel, id) => self.edit(state, channel, id, body),
            Route::Respond(id) => self.respond(state, id, body),
        }
    }

    fn message(&self, state: &State, channel: u64, id: u64) -> Result<Value, Refusal> {
        if !state.may(channel, permission::READ_MESSAGE_HISTORY) {
            return Err(MISSING_ACCESS);
        }
        let kept = state.channels[&channel].messages.get(&id);
        let mut message = state.as_the_bot_sees(channel, kept.ok_or(UNKNOWN_MESSAGE)?.clone());
        for attachment in message["attachments"].as_array_mut().into_iter().flatten() {
            self.sign(state, attachment);
        }
        Ok(message)
    }

    fn history(&self, state: &State, channel: u64, query: &Value) -> Result<Value, Refusal> {
        rules::only_keys(query, &["limit", "before", "after"])?;
        let number = |key| {
            query
                .get(key)
                .map(|value| id_of(value).ok_or("not a number"))
                .transpose()
        };
        let limit = number("limit")?.unwrap_or(50) as usize;
        if !(1..=100).contains(&limit) {
            return Err("a limit outside 1 to 100".into());
        }
        if !state.may(channel, permission::READ_MESSAGE_HISTORY) {
            return Ok(json!([]));
        }
        let kept = &state.channels[&channel].messages;
        let range: Box<dyn Iterator<Item = (&u64, &Value)>> =
            match (number("after")?, number("before")?) {
                (Some(_), Some(_)) => return Err("both after and before".into()),
                (Some(after), None) => Box::new(kept.range(after.saturating_add(1)..)),
                (None, before) => Box::new(kept.range(..before.unwrap_or(u64::MAX)).rev()),
            };
        let mut page: Vec<_> = range
            .filter(|(_, kept)| self.exists(kept))
            .take(limit)
            .collect();
        page.sort_by_key(|(id, _)| std::cmp::Reverse(**id));
        let seen = |(_, kept): (_, &Value)| state.as_the_bot_sees(channel, kept.clone());
        Ok(page.into_iter().map(seen).collect())
    }

    fn post(
        &self,
        state: &mut State,
        channel: u64,
        body: &Value,
        upload: Option<Upload>,
    ) -> Result<Value, Refusal> {
        rules::new_message(body, upload.as_ref())?;
        let file = upload.map(|upload| upload.file);
        if file
            .as_ref()
            .is_some_and(|file| file.content.len() > LARGEST_FILE)
        {
            return Err(Refusal::Error(413, 40005, "Request entity too large"));
        }
        if !state.may_post(channel, file.is_some()) {
            return Err(MISSING_PERMISSIONS);
        }
        if state.channel(channel).locked {
            return Err(Refusal::Error(403, 160005, "Thread is locked"));
        }
        let nonce = body["nonce"].as_str();
        let earlier = nonce.and_then(|nonce| state.nonces.get(nonce));
        if let Some((channel, id)) = earlier.filter(|_| body["enforce_nonce"] == true) {
            let earlier = &state.channels[channel].messages[id];
            return self
                .exists(earlier)
                .then(|| earlier.clone())
                .ok_or(UNKNOWN_MESSAGE);
        }
        let mut message = with_fields(state.new_message(channel, BOT, None), body);
        let reference = &body["message_reference"];
        if let Some(id) = id_of(&reference["message_id"]) {
            match state
                .channel(channel)
                .messages
                .get(&id)
                .filter(|kept| self.exists(kept))
            {
                Some(quoted) => State::make_reply(&mut message, &id.to_string(), quoted.clone()),
                None if reference["fail_if_not_exists"] == false => {}
                None => return Err("a reply to a message that is not there".into()),
            }
        }
        let id = id_of(&message["id"]).expect("an id");
        if let Some(file) = file {
            let url = format!("{}/attachments/{id}", self.url);
            message["attachments"] = json!([{
                "id": state.new_id(None).to_string(), "filename": file.name,
                "size": file.content.len(), "url": url, "proxy_url": url,
            }]);
            state.files.insert(id.to_string(), file);
        }
        state
            .nonces
            .extend(nonce.map(|nonce| (nonce.to_owned(), (channel, id))));
        self.publish(state, "MESSAGE_CREATE", channel, &message, body);
        Ok(message)
    }

    fn edit(
        &self,
        state: &mut State,
        channel: u64,
        id: u64,
        body: &Value,
    ) -> Result<Value, Refusal> {
        rules::edit(body)?;
        let kept = state.channel(channel);
        let old = kept
            .messages
            .get(&id)
            .filter(|old| self.exists(old))
            .ok_or(UNKNOWN_MESSAGE)?;
        if id_of(&old["author"]["id"]) != Some(BOT) {
            return Err("an edit of someone else's message".into());
        }
        if kept.archived {
            return Err(Refusal::Error(400, 50083, "Thread is archived"));
        }
        let mut message = with_fields(old.clone(), body);
        message["edited_timestamp"] = time_json(SystemTime::now().into());
        self.publish(state, "MESSAGE_UPDATE", channel, &message, body);
        Ok(message)
    }

    /// The bot's own messages come back to it on the gateway, like anyone's.
    fn publish(&self, state: &mut State, name: &str, channel: u64, message: &Value, body: &Value) {
        self.world.show(shown(state, channel, message, body));
        let event = state.keep(channel, message);
        state.gateway.dispatch(name, &event);
    }

    fn respond(&self, state: &mut State, id: u64, body: &Value) -> Result<Value, Refusal> {
        let times_sent = state.gateway.times_sent.get(&id).copied().unwrap_or(0);
        let interaction = state
            .interactions
            .get_mut(&id)
            .ok_or("no such interaction")?;
        rules::response(body, interaction.kind)?;
        interaction.responses += 1;
        if interaction.responses > times_sent {
            return Err("a second response".into());
        }
        if interaction.responded.is_none() {
            return Err(Refusal::Error(
                400,
                40060,
                "Interaction has already been acknowledged.",
            ));
        }
        if interaction.at.elapsed() > RESPONSE_LIMIT {
            return Err(Refusal::Error(404, 10062, "Unknown interaction"));
        }
        let responded = interaction.responded.take();
        let (user, channel) = (interaction.user.clone(), interaction.channel);
        let (source, data) = (interaction.message.take(), &body["data"]);
        if body["type"] == 4 {
            let message = with_fields(state.new_message(channel, BOT, None), data);
            if has_flag(&message, EPHEMERAL) {
                self.world.show(Shown {
                    private_to: Some(user),
                    ..shown(state, channel, &message, data)
                });
            } else {
                self.publish(state, "MESSAGE_CREATE", channel, &message, data);
            }
        } else if body["type"] == 9 {
            let initial = data["components"][0]["component"]["value"].as_str();
            self.world.open_form(OpenForm {
                user,
                chat: state.chat(channel).expect("a known channel"),
                title: text_of(&data["title"]),
                initial: initial.map(str::to_owned),
                raw: json!({"modal": data, "message": source}),
            });
        }
        responded.map(|responded| responded.send(()));
        Ok(Value::Null)
    }
}

fn meet_fault(fault: Option<Fault>, direct: bool, body: &Value) -> Result<(), Refusal> {
    let has_markup = || markdown::show(&text_of(&body["content"]), &HashMap::new()).has_markup;
    match fault {
        Some(Fault::Blocked) if direct => Err(Refusal::Error(
            403,
            50007,
            "Cannot send messages to this user",
        )),
        Some(Fault::Blocked) => Err(MISSING_ACCESS),
        Some(Fault::RefuseFiles) if !list(&body["attachments"]).is_empty() => {
            Err(MISSING_PERMISSIONS)
        }
        Some(Fault::RefuseMarkup) if has_markup() => Err(Refusal::Field("content")),
        Some(Fault::RefuseControls) if !list(&body["components"]).is_empty() => {
            Err(Refusal::Field("components"))
        }
        _ => Ok(()),
    }
}

/// What a request leaves out stays as it was.
fn with_fields(mut message: Value, body: &Value) -> Value {
    if let Some(content) = body["content"].as_str() {
        message["content"] = json!(content.trim());
    }
    if let Some(flags) = body["flags"].as_u64() {
        let lasting = message["flags"].as_u64().unwrap_or(0) & SUPPRESS_NOTIFICATIONS;
        message["flags"] = json!(flags | lasting);
    }
    if body["components"].is_array() {
        message["components"] = numbered(&body["components"], &mut 0);
    }
    message
}

/// Discord gives each component an id.
fn numbered(components: &Value, last_id: &mut u32) -> Value {
    let number = |component: &Value| {
        *last_id += 1;
        let mut component = merged(component.clone(), json!({"id": *last_id}));
        if let Some(children) = component.get_mut("components") {
            *children = numbered(children, last_id);
        }
        component
    };
    list(components).iter().map(number).collect()
}

pub fn rate_limited(wait: Duration) -> Response {
    let seconds = wait.as_secs_f64();
    let body =
        json!({"message": "You are being rate limited.", "retry_after": seconds, "global": false});
    let headers = [
        ("retry-after", seconds.ceil().to_string()),
        ("x-ratelimit-scope", "user".to_owned()),
    ];
    (StatusCode::TOO_MANY_REQUESTS, headers, Json(body)).into_response()
}

pub fn unavailable() -> Response {
    (StatusCode::SERVICE_UNAVAILABLE, "no healthy upstream").into_response()
}

impl<Rule: Into<String>> From<Rule> for Refusal {
    fn from(rule: Rule) -> Self {
        Self::Violation(rule.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        if let Self::Field(field) = self {
            let error = json!({"code": "BASE_TYPE_INVALID", "message": "Not allowed here."});
            let errors = json!({field: {"_errors": [error]}});
            let body = json!({"code": 50035, "message": "Invalid Form Body", "errors": errors});
            return (StatusCode::BAD_REQUEST, Json(body)).into_response();
        }
        let Self::Error(status, code, message) = self else {
            return INVALID.into_response();
        };
        let status = StatusCode::from_u16(status).expect("a status");
        (status, Json(json!({"code": code, "message": message}))).into_response()
    }
}
