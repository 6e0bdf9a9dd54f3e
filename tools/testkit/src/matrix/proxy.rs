//! What stands between the bot and Synapse. It records requests, causes the arranged faults, and
//! copies the messages that Synapse has accepted into the [`World`](crate::World).

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::Url;

use super::homeserver::{self, Login, text};
use super::{Interruption, Rooms, shown};
use crate::{Call, Fault, Shown, ShownFile, drop_connection};

#[derive(Clone)]
struct Request {
    method: Method,
    url: Url,
    headers: HeaderMap,
    bytes: Bytes,
    body: Value,
    /// The path after the API's version.
    path: Vec<String>,
}

pub async fn handle(
    State(rooms): State<Arc<Rooms>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
    let request = Request {
        method,
        url: format!("{}{uri}", homeserver::url())
            .parse()
            .expect("a URL"),
        headers,
        body: serde_json::from_slice(&bytes).unwrap_or_default(),
        bytes,
        path: uri.path().split('/').skip(4).map(decode).collect(),
    };
    let call = request.call();
    let chat = request.room().map(|room| rooms.chat(room, None).id);
    let method = format!("{} {}", request.method, request.path.join("/"));
    let fault = rooms
        .world
        .receive(call, chat.as_deref(), &method, &request.body);
    if let Some(refusal) = fault.and_then(|fault| refusal(fault, &request.body)) {
        return refusal;
    }
    if call == Call::Listen && fault != Some(Fault::DropAfter) {
        return sync(&rooms, request, fault).await;
    }
    // The homeserver goes on with a request whose sender is killed, and so does this task.
    let response = tokio::spawn(async move {
        if let Some(Fault::Delay(delay)) = fault {
            tokio::time::sleep(delay).await;
        }
        rooms.redact_deleted();
        let (status, body) = forward(&rooms, &request).await;
        if status.is_success() {
            mirror(&rooms, &request, &body);
        }
        (status, body)
    });
    match response.await {
        Ok(response) if fault != Some(Fault::DropAfter) => response.into_response(),
        _ => drop_connection(),
    }
}

impl Request {
    fn call(&self) -> Call {
        let path: Vec<&str> = self.path.iter().map(String::as_str).collect();
        match path[..] {
            ["sync"] => Call::Listen,
            ["rooms", _, "messages"] => Call::History,
            ["media", "download", ..] => Call::Download,
            ["rooms", _, "send", "m.room.message", _] => match self.body.get("m.new_content") {
                Some(_) => Call::Edit,
                None => Call::Post,
            },
            _ => Call::Other,
        }
    }

    fn room(&self) -> Option<&str> {
        self.path
            .get(1)
            .filter(|_| self.path[0] == "rooms")
            .map(String::as_str)
    }
}

fn refusal(fault: Fault, body: &Value) -> Option<Response> {
    let error =
        |status: StatusCode, code: &str| (status, Json(json!({"errcode": code}))).into_response();
    Some(match fault {
        Fault::RateLimit(wait) => {
            let body =
                json!({"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": wait.as_millis() as u64});
            let header = [("retry-after", wait.as_secs().to_string())];
            (StatusCode::TOO_MANY_REQUESTS, header, Json(body)).into_response()
        }
        Fault::Down => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        Fault::Blocked => error(StatusCode::FORBIDDEN, "M_FORBIDDEN"),
        Fault::Unauthorised => error(StatusCode::UNAUTHORIZED, "M_UNKNOWN_TOKEN"),
        Fault::RefuseMarkup
            if body
                .get("m.new_content")
                .unwrap_or(body)
                .get("format")
                .is_some() =>
        {
            error(StatusCode::BAD_REQUEST, "M_BAD_JSON")
        }
        Fault::RefuseFiles if body.get("url").is_some() => {
            error(StatusCode::PAYLOAD_TOO_LARGE, "M_TOO_LARGE")
        }
        Fault::Conflict if body.is_null() => error(StatusCode::CONFLICT, "M_UNKNOWN"),
        Fault::Redirect(port) => {
            let to = [(LOCATION, format!("http://127.0.0.1:{port}/"))];
            (StatusCode::TEMPORARY_REDIRECT, to).into_response()
        }
        _ => return None,
    })
}

async fn sync(rooms: &Rooms, mut request: Request, fault: Option<Fault>) -> Response {
    if let Some(Fault::Delay(delay)) = fault {
        tokio::time::sleep(delay).await;
    }
    let query: Vec<(String, String)> = request.url.query_pairs().into_owned().collect();
    let (since, rest): (Vec<_>, Vec<_>) = query.into_iter().partition(|(key, _)| key == "since");
    if let Some((_, since)) = since.first() {
        rooms.first_token.get_or_init(|| since.clone());
    }
    let synced = rooms.state().syncs.len();
    rooms.state().acknowledged_syncs = synced;
    let mut interruptions = rooms.interruptions.subscribe();
    let interruption = tokio::select! {
        response = forward(rooms, &request) => {
            rooms.state().syncs.push(String::from_utf8_lossy(&response.1).into_owned());
            return response.into_response();
        }
        interruption = interruptions.recv() => interruption,
    };
    drop(interruptions);
    match interruption {
        Ok(Interruption::Silence) => std::future::pending().await,
        Ok(Interruption::Repeat) => {
            let since = rooms.first_token.get().map(|first| ("since", first));
            request
                .url
                .query_pairs_mut()
                .clear()
                .extend_pairs(rest)
                .extend_pairs(since);
            forward(rooms, &request).await.into_response()
        }
        _ => drop_connection(),
    }
}

async fn forward(rooms: &Rooms, request: &Request) -> (StatusCode, Bytes) {
    let mut onward = rooms
        .http
        .request(request.method.clone(), request.url.clone());
    for name in [AUTHORIZATION, CONTENT_TYPE] {
        if let Some(value) = request.headers.get(&name) {
            onward = onward.header(name, value);
        }
    }
    let response = async {
        let response = onward.body(request.bytes.clone()).send().await?;
        reqwest::Result::Ok((response.status(), response.bytes().await?))
    };
    response
        .await
        .unwrap_or((StatusCode::BAD_GATEWAY, Bytes::new()))
}

fn mirror(rooms: &Rooms, request: &Request, response: &[u8]) {
    let response: Value = serde_json::from_slice(response).unwrap_or_default();
    let (content, relation) = (&request.body, &request.body["m.relates_to"]);
    let id = text(&response["event_id"]);
    let (mut shown, content) = match (request.call(), request.room()) {
        (Call::Post, Some(room)) if rooms.is_new_message(room, &id) => {
            let thread = relation["event_id"].as_str().map(str::to_owned);
            let chat = rooms.chat(room, thread);
            let quoted = relation["m.in_reply_to"]["event_id"].as_str();
            let shown = Shown {
                id,
                private_to: chat.direct.then(|| chat.id.clone()),
                chat,
                reply_to: quoted
                    .filter(|_| relation["is_falling_back"] != true)
                    .map(str::to_owned),
                file: content["url"].as_str().map(|address| ShownFile {
                    name: text(&content["filename"]),
                    content: rooms.bot.download(address),
                }),
                ..Shown::default()
            };
            (shown, content)
        }
        (Call::Edit, _) if let Some(shown) = rooms.world.message(&text(&relation["event_id"])) => {
            (shown, &content["m.new_content"])
        }
        _ if request.path == ["createRoom"] => {
            let (room, user) = (text(&response["room_id"]), text(&content["invite"][0]));
            return rooms.accept_direct(&Login::person(&user), &room);
        }
        _ => return,
    };
    if let Err(what) = shown::set_content(&mut shown, content) {
        rooms.world.violation(what);
    }
    rooms.world.show(shown);
}
