//! The Bot API over HTTP: routing, faults, and the methods that a bridge needs.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::content::{list, require};
use super::describe::describe;
use super::menu::set_my_commands;
use super::messages::{answer_callback_query, delete_message, edit_message_text, send};
use super::queue::{Interruption, Wake};
use super::{Platform, Refusal, files, token};
use crate::upload::{self, Upload};
use crate::{Call, Fault, ShownFile, drop_connection};

const ANOTHER_POLLER: &str =
    "terminated by other getUpdates request; make sure that only one bot instance is running";

const STUCK: Duration = Duration::from_secs(3);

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
        name: "getWebhookInfo",
        call: Call::Other,
        parameters: "",
    },
    Method {
        name: "getChat",
        call: Call::Other,
        parameters: "chat_id",
    },
    Method {
        name: "getChatMember",
        call: Call::Other,
        parameters: "chat_id user_id",
    },
    Method {
        name: "getChatMemberCount",
        call: Call::Other,
        parameters: "chat_id",
    },
    Method {
        name: "getFile",
        call: Call::Other,
        parameters: "file_id",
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
                     reply_parameters reply_markup disable_notification",
    },
    Method {
        name: "sendDocument",
        call: Call::Post,
        parameters: "chat_id message_thread_id document caption caption_entities \
                     reply_parameters disable_notification disable_content_type_detection",
    },
    Method {
        name: "sendPhoto",
        call: Call::Post,
        parameters: "chat_id message_thread_id photo caption caption_entities \
                     reply_parameters disable_notification",
    },
    Method {
        name: "deleteMessage",
        call: Call::Other,
        parameters: "chat_id message_id",
    },
    Method {
        name: "setMyCommands",
        call: Call::Other,
        parameters: "commands language_code",
    },
    Method {
        name: "editMessageText",
        call: Call::Edit,
        parameters: "chat_id message_id text entities link_preview_options reply_markup",
    },
    Method {
        name: "answerCallbackQuery",
        call: Call::Feedback,
        parameters: "callback_query_id text show_alert",
    },
];

pub fn router(platform: Arc<Platform>) -> Router {
    Router::new().fallback(handle).with_state(platform)
}

async fn handle(
    State(platform): State<Arc<Platform>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if platform.state().is_stopped {
        return drop_connection();
    }
    if let Some(path) = uri.path().strip_prefix("/file/bot") {
        return files::serve(&platform, path).await;
    }
    let path = uri.path().strip_prefix("/bot");
    let (given, name) = path.and_then(|p| p.split_once('/')).unwrap_or_default();
    if given != token() {
        return refuse(&platform, name, Refusal::new(401, "Unauthorized"));
    }
    let upload = upload::read(&headers, &body).await;
    let (method, body) = match read(name, &body, upload.as_ref()) {
        Ok(request) => request,
        Err(refusal) => return refuse(&platform, name, refusal),
    };
    let chat = chat_id(&body).map(|id| id.to_string());
    let fault = platform
        .world
        .receive(method.call, chat.as_deref(), method.name, &body);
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
        match act(&platform, method, &body, upload.map(|upload| upload.file)).await {
            Ok(Some(result)) => Json(json!({"ok": true, "result": result})).into_response(),
            Ok(None) => drop_connection(),
            Err(refusal) => refuse(&platform, method.name, refusal),
        }
    };
    // A poll ends with its connection. Anything else is done even if the bot has died meanwhile.
    let response = match method.call {
        Call::Listen => work.await,
        _ => tokio::spawn(work)
            .await
            .unwrap_or_else(|_| drop_connection()),
    };
    match fault {
        Some(Fault::DropAfter) => drop_connection(),
        _ => response,
    }
}

fn read(
    name: &str,
    body: &[u8],
    upload: Option<&Upload>,
) -> Result<(&'static Method, Value), Refusal> {
    let method = METHODS.iter().find(|m| m.name.eq_ignore_ascii_case(name));
    let method = method.ok_or_else(|| Refusal {
        is_violation: true,
        ..Refusal::new(404, "Not Found")
    })?;
    let body = if body.is_empty() { b"{}" } else { body };
    let takes_a_file = matches!(method.name, "sendDocument" | "sendPhoto");
    require(
        upload.is_some() == takes_a_file,
        "there is no document in the request",
    )?;
    let body = upload.map_or_else(|| serde_json::from_slice(body), |form| Ok(as_json(form)));
    let Ok(Value::Object(body)) = body else {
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

/// A form as the JSON request that would mean the same.
fn as_json(form: &Upload) -> Value {
    let mut body = json!({&form.part: format!("attach://{}", form.part)});
    for (key, text) in &form.fields {
        let parsed = serde_json::from_str(text).ok().filter(|_| key != "caption");
        body[key] = parsed.unwrap_or_else(|| json!(text));
    }
    body
}

/// `None` if the fault cannot strike this request.
fn refusal_for(fault: Fault, call: Call, body: &Value) -> Option<Refusal> {
    let has_any = |value: &Value| value.as_array().is_some_and(|items| !items.is_empty());
    Some(match fault {
        // Answers to presses are not rate limited.
        Fault::RateLimit(wait) if call != Call::Feedback => {
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            let refusal = Refusal::new(429, &format!("retry after {seconds}"));
            refusal.with(json!({"retry_after": seconds}))
        }
        Fault::Blocked if chat_id(body)? > 0 => Refusal::new(403, "bot was blocked by the user"),
        Fault::Blocked => Refusal::new(403, "bot was kicked from the supergroup chat"),
        Fault::Unauthorised => Refusal::new(401, "Unauthorized"),
        // Telegram's descriptions can repeat a piece of the text, which must not reach a log.
        Fault::RefuseMarkup if has_any(&body["entities"]) || has_any(&body["caption_entities"]) => {
            Refusal::new(400, &format!("can't parse entities: {}", body["text"]))
        }
        Fault::RefuseControls if has_any(&body["reply_markup"]["inline_keyboard"]) => {
            Refusal::new(400, "BUTTON_DATA_INVALID")
        }
        Fault::RefuseFiles if body["document"].is_string() => {
            Refusal::new(400, "not enough rights to send documents to the chat")
        }
        Fault::RefuseFiles if body["photo"].is_string() => {
            Refusal::new(400, "not enough rights to send photos to the chat")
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
async fn act(
    platform: &Platform,
    method: &Method,
    body: &Value,
    file: Option<ShownFile>,
) -> Result<Option<Value>, Refusal> {
    match method.call {
        Call::Listen => get_updates(platform, body).await,
        Call::Post => send(platform, body, file).map(Some),
        Call::Edit => edit_message_text(platform, body).map(Some),
        Call::Feedback => answer_callback_query(platform, body).map(Some),
        _ if method.name == "deleteMessage" => delete_message(platform, body).map(Some),
        _ if method.name == "setMyCommands" => set_my_commands(platform, body).map(Some),
        _ if method.name == "getFile" => files::get_file(platform, body).map(Some),
        Call::History | Call::Lookup | Call::Download | Call::Other => {
            describe(platform, method.name, body).map(Some)
        }
    }
}

async fn get_updates(platform: &Platform, body: &Value) -> Result<Option<Value>, Refusal> {
    let offset = body["offset"].as_i64().unwrap_or(0);
    let mut limit = body["limit"].as_u64().unwrap_or(100).clamp(1, 100) as usize;
    let mut hold = Duration::from_secs(body["timeout"].as_u64().unwrap_or(0).min(50));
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
        // Telegram slows down a bot that seems to be stuck in a loop.
        if let Some(since) = queue.repeats(offset).filter(|since| *since < STUCK) {
            hold = hold.max(STUCK);
            if since < Duration::from_millis(500) {
                limit = 1;
            }
        }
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

fn chat_id(body: &Value) -> Option<i64> {
    let id = &body["chat_id"];
    id.as_i64().or_else(|| id.as_str()?.parse().ok())
}

/// No chat here has a public name.
pub fn known_chat(body: &Value) -> Result<i64, Refusal> {
    require(body.get("chat_id").is_some(), "chat_id is empty")?;
    chat_id(body).ok_or_else(|| Refusal::new(400, "chat not found"))
}
