//! The Web API methods that a bot like ours uses, and the faults that they can meet.

use std::ops::Bound;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::block_kit::{Reader, Seen};
use super::workspace::{Workspace, micros};
use super::{ACK_LIMIT, APP_ID, APP_TOKEN, BOT_ID, BOT_TOKEN, BOT_USER, Platform, TEAM_ID};
use crate::{Call, Chat, Fault, OpenForm, Shown, drop_connection};

/// Slack may give fewer messages than `limit` asks for.
const LARGEST_PAGE: usize = 200;

pub enum Refusal {
    /// A correct bot can meet this.
    Because(&'static str),
    /// The code for content that a test has Slack refuse, and the text that the complaint echoes.
    Content(&'static str, String),
    /// The code that Slack gives, and what the bot did wrong.
    Violation(&'static str, String),
}

pub type Outcome<T = Value> = Result<T, Refusal>;

pub fn violation<T>(code: &'static str, what: &str) -> Outcome<T> {
    Err(Refusal::Violation(code, what.to_owned()))
}

pub async fn unknown_path(State(platform): State<Arc<Platform>>) -> StatusCode {
    platform.world.violation("a request outside /api");
    StatusCode::NOT_FOUND
}

pub async fn handle(
    State(platform): State<Arc<Platform>>,
    Path(method): Path<String>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if platform.stopped.is_cancelled() {
        return drop_connection();
    }
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_json = header(header::CONTENT_TYPE).is_some_and(|t| t.starts_with("application/json"));
    let token = header(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let body = if is_json {
        serde_json::from_slice(&body).unwrap_or_default()
    } else {
        let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        query.chain(url::form_urlencoded::parse(&body)).collect()
    };
    let request = Request {
        platform,
        method,
        token: token.unwrap_or_default().to_owned(),
        is_json,
        body,
        fault: None,
    };
    // A task of its own finishes the work even if the bot is killed while it waits.
    let responding = tokio::spawn(request.respond());
    responding.await.expect("the stand-in does not panic")
}

pub struct Request {
    pub platform: Arc<Platform>,
    method: String,
    token: String,
    pub is_json: bool,
    pub body: Value,
    pub fault: Option<Fault>,
}

impl Request {
    async fn respond(mut self) -> Response {
        let (world, chat) = (&self.platform.world, self.chat_for_rules());
        self.fault = world.receive(self.call(), chat.as_deref(), &self.method, &self.body);
        if self.fault.is_none() && self.call() == Call::History {
            let wait = self.platform.workspace().read_limit.wait_for(&self.method);
            self.fault = wait.map(Fault::RateLimit);
        }
        let outcome = match self.fault {
            Some(Fault::RateLimit(wait)) => {
                let retry_after = [(header::RETRY_AFTER, wait.as_secs_f64().ceil().to_string())];
                let body = Json(json!({"ok": false, "error": "ratelimited"}));
                return (StatusCode::TOO_MANY_REQUESTS, retry_after, body).into_response();
            }
            Some(Fault::Down) => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
            Some(Fault::Unauthorised) => Err(Refusal::Because("invalid_auth")),
            Some(Fault::Blocked) if chat.is_some() => Err(Refusal::Because("not_in_channel")),
            Some(Fault::Blocked) if self.call() == Call::Lookup => {
                Err(Refusal::Because("no_permission"))
            }
            Some(Fault::RefuseFiles) if self.method.starts_with("files.") => {
                Err(Refusal::Because("file_type_not_allowed"))
            }
            Some(Fault::Delay(wait)) => {
                tokio::time::sleep(wait).await;
                self.perform()
            }
            _ => self.perform(),
        };
        let body = match outcome {
            Ok(mut body) => {
                body["ok"] = true.into();
                body
            }
            Err(Refusal::Because(code)) => json!({"ok": false, "error": code}),
            Err(Refusal::Content(code, text)) => {
                let complaint =
                    format!("[ERROR] cannot show {text} [json-pointer:/blocks/0/elements]");
                json!({"ok": false, "error": code, "response_metadata": {"messages": [complaint]}})
            }
            Err(Refusal::Violation(code, what)) => {
                world.violation(format!("{}: {code}: {what}", self.method));
                json!({"ok": false, "error": code, "response_metadata": {"messages": [what]}})
            }
        };
        match self.fault {
            Some(Fault::DropAfter) => drop_connection(),
            _ => {
                let scopes = self.platform.workspace().scopes.0.join(",");
                ([("x-oauth-scopes", scopes)], Json(body)).into_response()
            }
        }
    }

    fn call(&self) -> Call {
        match self.method.as_str() {
            "chat.postMessage" | "files.completeUploadExternal" => Call::Post,
            "usergroups.users.list" => Call::Lookup,
            "chat.update" => Call::Edit,
            "apps.connections.open" => Call::Listen,
            "conversations.history" | "conversations.replies" => Call::History,
            "chat.postEphemeral" | "views.open" => Call::Feedback,
            _ => Call::Other,
        }
    }

    fn chat_for_rules(&self) -> Option<String> {
        let workspace = self.platform.workspace();
        if let Some(trigger) = self.text("trigger_id") {
            return Some(workspace.triggers.get(trigger)?.chat.id.clone());
        }
        let channel = self.text("channel").or(self.text("channel_id"))?;
        let direct = workspace.direct_chat_of(channel);
        Some(direct.map_or_else(|| channel.to_owned(), |chat| chat.id))
    }

    fn perform(&self) -> Outcome {
        let is_for_socket = self.call() == Call::Listen;
        match self.token.as_str() {
            "" => return violation("not_authed", "no token in the Authorization header"),
            BOT_TOKEN if !is_for_socket => {}
            APP_TOKEN if is_for_socket => {}
            BOT_TOKEN | APP_TOKEN => return Err(Refusal::Because("not_allowed_token_type")),
            _ => return Err(Refusal::Because("invalid_auth")),
        }
        if !self.body.is_object() {
            return violation("invalid_json", "the body is not a JSON object");
        }
        let chat = self.text("channel").unwrap_or_default();
        if !self.platform.workspace().scopes.allow(&self.method, chat) {
            return Err(Refusal::Because("missing_scope"));
        }
        match self.method.as_str() {
            "apps.connections.open" => {
                let turned_away = self.fault == Some(Fault::Conflict);
                let ticket = self.platform.sockets().issue_ticket(turned_away);
                let base = self
                    .platform
                    .public_url
                    .get()
                    .unwrap_or(&self.platform.url)
                    .replacen("http", "ws", 1);
                Ok(json!({"url": format!("{base}/link/{ticket}?app_id={APP_ID}")}))
            }
            "auth.test" => Ok(
                json!({"user": "askbridge", "user_id": BOT_USER, "bot_id": BOT_ID, "team_id": TEAM_ID}),
            ),
            "conversations.open" => {
                let chat = self
                    .platform
                    .workspace()
                    .direct_chat_of(self.required("users")?);
                let chat = chat.ok_or(Refusal::Because("user_not_found"))?;
                Ok(json!({"channel": {"id": chat.id}}))
            }
            "chat.postMessage" => self.post(),
            "chat.postEphemeral" => self.post_ephemeral(),
            "chat.update" => self.update(),
            "files.info" => self.describe_file(),
            "files.getUploadURLExternal" => self.begin_upload(),
            "files.completeUploadExternal" => self.share(),
            "usergroups.users.list" => {
                let workspace = self.platform.workspace();
                let users = workspace.groups.get(self.required("usergroup")?);
                Ok(json!({"users": users.ok_or(Refusal::Because("no_such_subteam"))?}))
            }
            "views.open" => self.open_view(),
            "conversations.history" => self.history(None),
            "conversations.replies" => self.history(Some(self.required("ts")?)),
            _ => violation("unknown_method", "the stand-in does not know it"),
        }
    }

    fn post(&self) -> Outcome {
        let mut workspace = self.platform.workspace();
        let chat = workspace.direct_chat_of(self.required("channel")?);
        let mut chat = chat.map_or_else(|| self.chat(&workspace), Ok)?;
        chat.thread = self.thread(&workspace, &chat)?;
        let seen = self.content(&workspace, 40_000)?;
        let message = self.new_message(&mut workspace, &chat);
        let unfurls = self.body["unfurl_links"] != false || self.body["unfurl_media"] != false;
        let mut shown = shown(&chat, workspace.person_in(&chat.id), &message, seen);
        shown.previews &= unfurls;
        self.platform.world.show(shown);
        workspace.store(&chat.id, message.clone());
        if unfurls {
            workspace
                .unfurling
                .insert(message["ts"].as_str().unwrap_or_default().to_owned());
        }
        drop(workspace);
        self.platform
            .send(&self.platform.event_envelope(&chat.id, message.clone()));
        Ok(json!({"channel": chat.id, "ts": message["ts"], "message": message}))
    }

    fn post_ephemeral(&self) -> Outcome {
        let mut workspace = self.platform.workspace();
        let (mut chat, user) = (self.chat(&workspace)?, self.required("user")?);
        if !workspace.is_member(user, &chat.id) {
            return Err(Refusal::Because("user_not_in_channel"));
        }
        chat.thread = self.thread(&workspace, &chat)?;
        let seen = self.content(&workspace, 40_000)?;
        let mut message = self.new_message(&mut workspace, &chat);
        message["is_ephemeral"] = true.into();
        // Slack accepts one for a thread that has no replies, and shows it to nobody.
        if chat.thread.is_none() || workspace.list(&chat.id, chat.thread.as_deref()).is_some() {
            let mut shown = shown(&chat, Some(user.to_owned()), &message, seen);
            shown.previews = false;
            self.platform.world.show(shown);
        }
        Ok(json!({"message_ts": message["ts"]}))
    }

    fn update(&self) -> Outcome {
        let mut workspace = self.platform.workspace();
        let (mut chat, ts) = (self.chat(&workspace)?, self.required("ts")?);
        let old = workspace.message(&chat.id, ts).filter(|m| self.exists(m));
        let mut message = old.ok_or(Refusal::Because("message_not_found"))?.clone();
        if message["bot_id"] != BOT_ID {
            return Err(Refusal::Because("cant_update_message"));
        }
        let seen = self.content(&workspace, 4000)?;
        if !super::block_kit::may_replace(&message["blocks"], &self.body["blocks"]) {
            return violation("block_mismatch", "rich text is replaced by other blocks");
        }
        let previous = message.clone();
        self.copy_content(&mut message);
        message["edited"] = json!({"user": BOT_ID, "ts": workspace.new_ts(None)});
        chat.thread = message["thread_ts"].as_str().map(str::to_owned);
        let mut shown = shown(&chat, workspace.person_in(&chat.id), &message, seen);
        // An update turns addresses into links unless it repeats `parse`.
        shown.previews &= workspace.unfurling.contains(ts) || self.body["parse"] != "none";
        self.platform.world.show(shown);
        workspace.store(&chat.id, message.clone());
        drop(workspace);
        let event = self.platform.changed(message.clone(), previous);
        self.platform
            .send(&self.platform.event_envelope(&chat.id, event));
        Ok(json!({"channel": chat.id, "ts": ts, "text": message["text"], "message": message}))
    }

    fn open_view(&self) -> Outcome {
        let mut workspace = self.platform.workspace();
        let seen = Reader::new(&workspace.names).modal(&self.body["view"]);
        let seen = seen.map_err(|what| Refusal::Violation("invalid_arguments", what))?;
        let mut view = self.body["view"].clone();
        view["id"] = format!("V{}", workspace.new_ts(None).replace('.', "")).into();
        let trigger = match workspace.triggers.get_mut(self.required("trigger_id")?) {
            None => return violation("invalid_trigger_id", "no press gave this trigger"),
            Some(used) if used.used => return violation("exchanged_trigger_id", "used twice"),
            Some(old) if old.issued.elapsed() > ACK_LIMIT => {
                return Err(Refusal::Because("expired_trigger_id"));
            }
            Some(trigger) => trigger,
        };
        trigger.used = true;
        self.platform.world.open_form(OpenForm {
            user: trigger.user.clone(),
            chat: trigger.chat.clone(),
            title: seen.text,
            initial: seen.initial,
            raw: view.clone(),
        });
        Ok(json!({"view": view}))
    }

    /// A chat comes newest first. A thread comes oldest first, each page after its first message.
    fn history(&self, thread: Option<&str>) -> Outcome {
        if self.is_json {
            return violation("invalid_arguments", "this method takes no JSON");
        }
        let workspace = self.platform.workspace();
        let chat = self.chat(&workspace)?.id;
        let mut page = Vec::new();
        if let Some(thread) = thread {
            let first = workspace.message(&chat, thread);
            page.push(first.ok_or(Refusal::Because("thread_not_found"))?);
        }
        let limit = match self.text("limit").map_or(Ok(100), str::parse) {
            Ok(limit @ 1..=999) => LARGEST_PAGE.min(limit),
            _ => return violation("invalid_arguments", "limit is out of range"),
        };
        let bound = |key: &str, inclusive: bool| match self.text(key).map(micros) {
            None => Ok(Bound::Unbounded),
            Some(None) => violation("invalid_arguments", &format!("{key} is malformed")),
            Some(Some(at)) if inclusive => Ok(Bound::Included(at)),
            Some(Some(at)) => Ok(Bound::Excluded(at)),
        };
        let inclusive = self.is_on("inclusive");
        let mut range = (bound("oldest", inclusive)?, bound("latest", inclusive)?);
        match (bound("cursor", true)?, thread) {
            (Bound::Unbounded, _) => {}
            (cursor, Some(_)) => range.0 = cursor,
            (cursor, None) => range.1 = cursor,
        }
        let list = workspace.list(&chat, thread).into_iter().flatten();
        let within = list.filter(|(at, _)| std::ops::RangeBounds::contains(&range, *at));
        let mut within: Vec<&Value> = within.map(|(_, message)| message).collect();
        if thread.is_none() {
            within.reverse();
        }
        let next = within.get(limit).map_or(json!(""), |m| m["ts"].clone());
        page.extend(within.into_iter().take(limit));
        let messages = page.into_iter().filter(|m| self.exists(m)).map(|message| {
            let mut message = workspace.with_thread_marks(&chat, message);
            if message["metadata"].is_object() && !self.is_on("include_all_metadata") {
                message["metadata"] = json!({"event_type": message["metadata"]["event_type"]});
            }
            message
        });
        Ok(json!({
            "messages": messages.collect::<Value>(),
            "has_more": next != "",
            "response_metadata": {"next_cursor": next},
        }))
    }

    fn content(&self, workspace: &Workspace, longest_text: usize) -> Outcome<Seen> {
        if self.text("text").unwrap_or_default().encode_utf16().count() > longest_text {
            return violation("msg_too_long", "text is over its limit");
        }
        let metadata = &self.body["metadata"];
        let is_name = |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        let is_well_formed = metadata["event_type"].as_str().is_some_and(is_name)
            && metadata["event_payload"].is_object();
        if !metadata.is_null() && !is_well_formed {
            return violation("invalid_metadata_format", "metadata is malformed");
        }
        let seen = Reader::new(&workspace.names).message(&self.body);
        let seen = seen.map_err(|what| Refusal::Violation("invalid_blocks", what))?;
        match self.fault {
            _ if seen.text.is_empty() && seen.controls.is_empty() => {
                violation("no_text", "the message is empty")
            }
            Some(Fault::RefuseMarkup) if seen.has_markup => {
                let code = workspace.markup_error.unwrap_or("invalid_blocks");
                Err(Refusal::Content(code, seen.text))
            }
            Some(Fault::RefuseControls) if !seen.controls.is_empty() => {
                Err(Refusal::Because("invalid_blocks"))
            }
            _ => Ok(seen),
        }
    }

    fn new_message(&self, workspace: &mut Workspace, chat: &Chat) -> Value {
        let mut message = json!({
            "type": "message",
            "user": BOT_USER,
            "bot_id": BOT_ID,
            "app_id": APP_ID,
            "ts": workspace.new_ts(None),
        });
        if let Some(thread) = &chat.thread {
            message["thread_ts"] = thread.as_str().into();
        }
        self.copy_content(&mut message);
        message
    }

    /// Metadata outlives an update that does not repeat it, and blocks do not.
    fn copy_content(&self, message: &mut Value) {
        let fields = message.as_object_mut().expect("an object");
        fields.remove("blocks");
        for key in ["text", "blocks", "metadata"] {
            if let Some(value) = self.body.get(key) {
                fields.insert(key.to_owned(), value.clone());
            }
        }
    }

    /// Tests delete the bot's messages through the world.
    fn exists(&self, message: &Value) -> bool {
        let ts = message["ts"].as_str().unwrap_or_default();
        message["user"] != BOT_USER || self.platform.world.message(ts).is_some()
    }

    fn chat(&self, workspace: &Workspace) -> Outcome<Chat> {
        let chat = workspace.chat(self.required("channel")?);
        chat.ok_or(Refusal::Because("channel_not_found"))
    }

    pub fn thread(&self, workspace: &Workspace, chat: &Chat) -> Outcome<Option<String>> {
        match self.text("thread_ts") {
            Some(ts) if workspace.message(&chat.id, ts).is_none() => {
                Err(Refusal::Because("cannot_reply_to_message"))
            }
            ts => Ok(ts.map(|ts| workspace.root_of(&chat.id, ts))),
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.body[key].as_str()
    }

    pub fn required(&self, key: &str) -> Outcome<&str> {
        let missing = || violation("invalid_arguments", &format!("{key} is missing"));
        self.text(key).map_or_else(missing, Ok)
    }

    fn is_on(&self, key: &str) -> bool {
        matches!(self.text(key), Some("true" | "1"))
    }
}

pub fn shown(chat: &Chat, private_to: Option<String>, message: &Value, seen: Seen) -> Shown {
    Shown {
        id: message["ts"].as_str().expect("a ts").to_owned(),
        chat: chat.clone(),
        text: seen.text,
        controls: seen.controls,
        private_to,
        notified: seen.notified,
        previews: seen.has_link,
        links: seen.links,
        raw: message.clone(),
        ..Shown::default()
    }
}
