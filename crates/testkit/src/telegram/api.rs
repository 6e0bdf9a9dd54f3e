//! The Bot API over HTTP: routing, faults, and the methods that a bridge needs.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::chats::{Chats, is_the_bots, now};
use super::content::{Content, list, require};
use super::queue::{Interruption, Wake};
use super::{Platform, Refusal, bot_user, token};
use crate::{Call, Chat, Fault, Shown, drop_connection};

const ANOTHER_POLLER: &str =
    "terminated by other getUpdates request; make sure that only one bot instance is running";

struct Method {
    name: &'static str,
    call: Call,
    /// The parameters that the stand-in acts on. Any other is a violation.
    parameters: &'static str,
}

const METHODS: &[Method] = &[
    Method {
        name: "getMe",
        call: Call::Other,
        parameters: "",
    },
    Method {
        name: "getUpdates",
        call: Call::Listen,
        parameters: "offset limit timeout allowed_updates",
    },
    Method {
        name: "sendMessage",
        call: Call::Post,
        parameters: "chat_id message_thread_id text entities link_preview_options \
                     reply_parameters reply_markup",
    },
    Method {
        name: "editMessageText",
        call: Call::Edit,
        parameters: "chat_id message_id text entities link_preview_options reply_markup",
    },
    Method {
        name: "answerCallbackQuery",
        call: Call::React,
        parameters: "callback_query_id text show_alert",
    },
];

pub fn router(platform: Arc<Platform>) -> Router {
    Router::new().fallback(handle).with_state(platform)
}

async fn handle(State(platform): State<Arc<Platform>>, uri: Uri, body: Bytes) -> Response {
    if platform.state().is_stopped {
        return drop_connection();
    }
    let path = uri.path().strip_prefix("/bot");
    let (given, name) = path.and_then(|p| p.split_once('/')).unwrap_or_default();
    if given != token() {
        return refuse(&platform, name, Refusal::new(401, "Unauthorized"));
    }
    let (method, body) = match read(name, &body) {
        Ok(request) => request,
        Err(refusal) => return refuse(&platform, name, refusal),
    };
    let chat = chat_id(&body).map(|id| id.to_string());
    let fault = (platform.world).receive(method.call, chat.as_deref(), method.name, &body);
    if fault == Some(Fault::Down) {
        let page = "<html><h1>503 Service Unavailable</h1></html>";
        return (StatusCode::SERVICE_UNAVAILABLE, page).into_response();
    }
    if let Some(refusal) = fault.and_then(|fault| refusal_for(fault, method.call, &body)) {
        return refuse(&platform, name, refusal);
    }

    let work = async move {
        if let Some(Fault::Delay(delay)) = fault {
            tokio::time::sleep(delay).await;
        }
        match act(&platform, method.call, &body).await {
            Ok(Some(result)) => Json(json!({"ok": true, "result": result})).into_response(),
            Ok(None) => drop_connection(),
            Err(refusal) => refuse(&platform, method.name, refusal),
        }
    };
    // A poll ends with its connection. Anything else is done even if the bot has died meanwhile.
    let response = match method.call {
        Call::Listen => work.await,
        _ => (tokio::spawn(work).await).unwrap_or_else(|_| drop_connection()),
    };
    match fault {
        Some(Fault::DropAfter) => drop_connection(),
        _ => response,
    }
}

fn read(name: &str, body: &[u8]) -> Result<(&'static Method, Value), Refusal> {
    let method = METHODS.iter().find(|m| m.name.eq_ignore_ascii_case(name));
    let method = method.ok_or_else(|| Refusal {
        is_violation: true,
        ..Refusal::new(404, "Not Found")
    })?;
    let body = if body.is_empty() { b"{}" } else { body };
    let Ok(Value::Object(body)) = serde_json::from_slice(body) else {
        return Err(Refusal::violation("the body is no JSON object"));
    };
    for (key, value) in &body {
        let is_known = method.parameters.split(' ').any(|known| known == key);
        require(
            is_known && !value.is_null(),
            &format!("bad parameter {key}"),
        )?;
    }
    Ok((method, Value::Object(body)))
}

/// `None` if the fault cannot strike this request.
fn refusal_for(fault: Fault, call: Call, body: &Value) -> Option<Refusal> {
    let has_any = |value: &Value| value.as_array().is_some_and(|items| !items.is_empty());
    Some(match fault {
        // Answers to presses are not rate limited.
        Fault::RateLimit(wait) if call != Call::React => {
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            let refusal = Refusal::new(429, &format!("retry after {seconds}"));
            refusal.with(json!({"retry_after": seconds}))
        }
        Fault::Blocked if chat_id(body)? > 0 => Refusal::new(403, "bot was blocked by the user"),
        Fault::Blocked => Refusal::new(403, "bot was kicked from the supergroup chat"),
        Fault::Unauthorised => Refusal::new(401, "Unauthorized"),
        // Telegram's descriptions can repeat a piece of the text, which must not reach a log.
        Fault::RefuseMarkup if has_any(&body["entities"]) => {
            Refusal::new(400, &format!("can't parse entities: {}", body["text"]))
        }
        Fault::RefuseControls if has_any(&body["reply_markup"]["inline_keyboard"]) => {
            Refusal::new(400, "BUTTON_DATA_INVALID")
        }
        Fault::Conflict if call == Call::Listen => Refusal::new(409, ANOTHER_POLLER),
        _ => return None,
    })
}

fn refuse(platform: &Platform, method: &str, refusal: Refusal) -> Response {
    let Refusal {
        code, description, ..
    } = &refusal;
    if refusal.is_violation {
        platform.world.violation(format!("{method}: {description}"));
    }
    let mut body = json!({"ok": false, "error_code": code, "description": description});
    if let Some(parameters) = &refusal.parameters {
        body["parameters"] = parameters.clone();
    }
    let wait = body["parameters"]["retry_after"].as_u64();
    let headers = wait.map(|seconds| [(header::RETRY_AFTER, seconds)]);
    let status = StatusCode::from_u16(*code).expect("an HTTP status");
    (status, headers, Json(body)).into_response()
}

/// The method's result, or `None` if the connection is to be dropped.
async fn act(platform: &Platform, call: Call, body: &Value) -> Result<Option<Value>, Refusal> {
    match call {
        Call::Listen => get_updates(platform, body).await,
        Call::Post => send_message(platform, body).map(Some),
        Call::Edit => edit_message_text(platform, body).map(Some),
        Call::React => answer_callback_query(platform, body).map(Some),
        Call::History | Call::Other => Ok(Some(get_me(platform))),
    }
}

fn get_me(platform: &Platform) -> Value {
    let mut me = bot_user();
    me["can_join_groups"] = true.into();
    me["can_read_all_group_messages"] = (!platform.state().privacy_mode).into();
    me["supports_inline_queries"] = false.into();
    me["has_main_web_app"] = false.into();
    me
}

async fn get_updates(platform: &Platform, body: &Value) -> Result<Option<Value>, Refusal> {
    let offset = body["offset"].as_i64().unwrap_or(0);
    let limit = body["limit"].as_u64().unwrap_or(100).clamp(1, 100) as usize;
    let hold = Duration::from_secs(body["timeout"].as_u64().unwrap_or(0).min(50));
    require(offset >= 0, "a negative offset discards unread updates")?;

    let (missed, woken, closing) = {
        let mut state = platform.state();
        if state.has_webhook {
            let description = "can't use getUpdates method while webhook is active; \
                               use deleteWebhook to delete the webhook first";
            return Err(Refusal::new(409, description));
        }
        let queue = &mut state.queue;
        if let Some(kinds) = body.get("allowed_updates") {
            let kinds = list(kinds)?.iter().filter_map(Value::as_str);
            queue.allowed = kinds.map(str::to_owned).collect();
        }
        let missed = queue.begin_poll(!hold.is_zero());
        let updates = queue.read(offset, limit);
        if missed.is_none() && (hold.is_zero() || !updates.is_empty()) {
            return Ok(Some(updates.into()));
        }
        (
            missed,
            missed.is_none().then(|| queue.wait()),
            queue.closing(),
        )
    };
    let wake = match woken {
        Some(woken) => tokio::time::timeout(hold, woken)
            .await
            .ok()
            .and_then(Result::ok),
        None => missed.map(Wake::Interrupted),
    };
    match wake {
        None | Some(Wake::Update) => Ok(Some(platform.state().queue.read(offset, limit).into())),
        Some(Wake::AnotherPoll) => Err(Refusal::new(409, ANOTHER_POLLER)),
        Some(Wake::Interrupted(Interruption::Close)) => Ok(None),
        Some(Wake::Interrupted(Interruption::Silence)) => {
            closing.cancelled().await;
            Ok(None)
        }
    }
}

fn send_message(platform: &Platform, body: &Value) -> Result<Value, Refusal> {
    let content = Content::read(body)?;
    let markup = &body["reply_markup"];
    let forces_reply = markup["force_reply"] == true;
    let has_keyboard = markup.get("inline_keyboard").is_some();
    let is_one_kind = markup.is_null() || forces_reply != has_keyboard;
    require(is_one_kind, "can't parse reply keyboard markup JSON object")?;

    let chats = &mut platform.state().chats;
    let chat = chats.writable(known_chat(body)?, body["message_thread_id"].as_i64())?;
    let reply = &body["reply_parameters"];
    let quoted = (reply["message_id"].as_i64())
        .and_then(|id| chats.message(&platform.world, &chat.id, id))
        .cloned();
    if !reply.is_null() && quoted.is_none() && reply["allow_sending_without_reply"] != true {
        return Err(Refusal::new(400, "message to be replied not found"));
    }

    let message = with_content(chats.compose(bot_user(), &chat, None), &content, markup);
    chats.store(&message);
    let has_target = chat.direct || markup["selective"] != true || !content.notified.is_empty();
    let private_to = chat.direct.then(|| chat.id.clone());
    let blank = blank(message["message_id"].to_string(), chat, private_to);
    platform.world.show(Shown {
        prompt: forces_reply && has_target,
        reply_to: quoted.as_ref().map(|q| q["message_id"].to_string()),
        ..showing(blank, content, &message)
    });
    Ok(Chats::with_reply(message, quoted))
}

fn edit_message_text(platform: &Platform, body: &Value) -> Result<Value, Refusal> {
    let content = Content::read(body)?;
    let markup = &body["reply_markup"];
    let is_inline = markup.is_null() || markup.get("inline_keyboard").is_some();
    require(is_inline, "inline keyboard expected")?;
    let id = body["message_id"].as_i64();
    let id = id.ok_or_else(|| Refusal::violation("message identifier is not specified"))?;

    let chats = &mut platform.state().chats;
    let chat = chats.writable(known_chat(body)?, None)?;
    let old = chats.message(&platform.world, &chat.id, id);
    let old = old.ok_or_else(|| Refusal::new(400, "message to edit not found"))?;
    let shown = platform.world.message(&id.to_string());
    let shown = shown.filter(|shown| is_the_bots(old) && !shown.prompt);
    let shown = shown.ok_or_else(|| Refusal::new(400, "message can't be edited"))?;

    let mut message = with_content(old.clone(), &content, markup);
    if message == *old {
        let description = "message is not modified: specified new message content and reply markup \
                           are exactly the same as a current content and reply markup of the message";
        return Err(Refusal::new(400, description));
    }
    message["edit_date"] = now().seconds().into();
    chats.store(&message);
    platform.world.show(showing(shown, content, &message));
    Ok(Chats::with_reply(message, None))
}

fn answer_callback_query(platform: &Platform, body: &Value) -> Result<Value, Refusal> {
    let invalid = "query is too old and response timeout expired or query ID is invalid";
    let id = body["callback_query_id"].as_str().unwrap_or_default();
    let text = body["text"].as_str().unwrap_or_default();
    require(!id.is_empty(), invalid)?;
    require(text.chars().count() <= 200, "MESSAGE_TOO_LONG")?;

    // A bot that restarts gets unconfirmed presses again, so a second answer is no violation.
    let mut state = platform.state();
    let query = state.queries.get_mut(id).filter(|query| !query.is_answered);
    let query = query.ok_or_else(|| Refusal::new(400, invalid))?;
    query.is_answered = true;
    if !text.is_empty() {
        let id = format!("toast-{:016x}", rand::random::<u64>());
        platform.world.show(Shown {
            text: text.to_owned(),
            raw: body.clone(),
            ..blank(id, query.chat.clone(), Some(query.user.clone()))
        });
    }
    if let Some(waiter) = query.waiter.take() {
        // The presser may have stopped waiting.
        let _ = waiter.send(());
    }
    Ok(true.into())
}

fn chat_id(body: &Value) -> Option<i64> {
    let id = &body["chat_id"];
    id.as_i64().or_else(|| id.as_str()?.parse().ok())
}

/// No chat here has a public name.
fn known_chat(body: &Value) -> Result<i64, Refusal> {
    require(body.get("chat_id").is_some(), "chat_id is empty")?;
    chat_id(body).ok_or_else(|| Refusal::new(400, "chat not found"))
}

fn with_content(mut message: Value, content: &Content, markup: &Value) -> Value {
    let fields = message.as_object_mut().expect("a composed message");
    fields.insert("text".to_owned(), content.text.as_str().into());
    fields.remove("entities");
    fields.remove("reply_markup");
    if !content.entities.is_empty() {
        message["entities"] = content.entities.clone().into();
    }
    if !content.controls.is_empty() {
        message["reply_markup"] = markup.clone();
    }
    message
}

fn showing(shown: Shown, content: Content, message: &Value) -> Shown {
    Shown {
        text: content.seen,
        controls: content.controls,
        notified: content.notified,
        previews: content.previews,
        raw: message.clone(),
        ..shown
    }
}

fn blank(id: String, chat: Chat, private_to: Option<String>) -> Shown {
    Shown {
        id,
        chat,
        text: String::new(),
        controls: Vec::new(),
        private_to,
        notified: Vec::new(),
        previews: false,
        prompt: false,
        reply_to: None,
        edits: 0,
        raw: Value::Null,
    }
}
