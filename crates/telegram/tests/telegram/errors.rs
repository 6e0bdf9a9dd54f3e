use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{Adapter, ChannelError, ErrorKind, Outgoing, Posted, Scope};
use askbridge_core::{Place, Text};
use askbridge_telegram::{Settings, Telegram};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::telegram::TelegramStandIn;
use askbridge_testkit::{Call, Fault, Rule, serve};
use axum::Router;
use axum::http::{StatusCode, header};
use serde_json::json;

use crate::{adapter, adapter_at, rig, setting};

async fn post(adapter: &Telegram) -> Result<Posted, ChannelError> {
    let message = Outgoing {
        text: Text::plain("Hello"),
        ..Outgoing::default()
    };
    adapter.post(&Place::chat("-7"), &message).await
}

/// Posts to a server that gives this response to everything, with a redirect to itself.
async fn post_answered(status: u16, body: String) -> Result<Posted, ChannelError> {
    let headers = [(header::RETRY_AFTER, "9"), (header::LOCATION, "/again")];
    let response = (StatusCode::from_u16(status).unwrap(), headers, body);
    let (url, _server) = serve(|_| Router::new().fallback(|| async { response })).await;
    post(&adapter_at(&url, "1:secret")).await
}

fn limited(seconds: u64, scope: Scope) -> ErrorKind {
    let wait = Duration::from_secs(seconds);
    ErrorKind::RateLimited { wait, scope }
}

#[tokio::test]
async fn telegrams_descriptions_are_classified_and_never_copied() {
    use ErrorKind::{ChatGone, Refused, Unauthorised};
    for (code, words, kind, is_known) in [
        (403, "bot was blocked by the user", ChatGone, true),
        (403, "user is deactivated", ChatGone, true),
        (403, "some new rule", ChatGone, false),
        (400, "chat not found", ChatGone, true),
        (400, "TOPIC_CLOSED", ChatGone, true),
        (400, "not enough rights", ChatGone, true),
        (400, "have no write access", ChatGone, true),
        (400, "message is too long", Refused, true),
        (400, "some new rule", Refused, false),
        (404, "Not Found", Unauthorised, true),
    ] {
        let description = format!("Prefix: {words} echoed");
        let body = json!({"ok": false, "error_code": code, "description": description});
        let error = post_answered(code, body.to_string()).await.unwrap_err();
        assert_eq!((error.kind, error.reason.contains(words)), (kind, is_known));
        assert!(!error.reason.contains("echoed"), "{error}");
    }
}

#[tokio::test]
async fn an_unknown_refusal_keeps_its_code_and_field_but_no_text() {
    for (description, clues) in [
        ("NEW_RULE_2", "[method SendMessage, code NEW_RULE_2]"),
        (
            r#"can't parse "Hello": Field "is_disabled" is wrong"#,
            "[method SendMessage, field link_preview_options.is_disabled]",
        ),
        (r#"no "secret_word" in HELLO_THERE"#, "[method SendMessage]"),
    ] {
        let description = format!("Bad Request: {description}");
        let body = json!({"ok": false, "error_code": 400, "description": description});
        let error = post_answered(400, body.to_string()).await.unwrap_err();
        let reason = format!("Bad Request (400): Telegram refused the request {clues}");
        assert_eq!(error.reason, reason);
    }
}

#[tokio::test]
async fn a_proxys_response_does_not_condemn_the_chat_or_the_message() {
    for (status, kind) in [
        (200, ErrorKind::Uncertain),
        (307, ErrorKind::Unauthorised),
        (400, ErrorKind::NotSent),
        (403, ErrorKind::NotSent),
        (429, limited(9, Scope::Chat)),
        (502, ErrorKind::Uncertain),
    ] {
        let error = post_answered(status, "<html>".to_owned()).await;
        assert_eq!(error.unwrap_err().kind, kind, "{status}");
    }
}

#[tokio::test]
async fn a_result_needs_only_the_messages_id() {
    let result = |result| json!({"ok": true, "result": result}).to_string();
    let posted = post_answered(200, result(json!({"message_id": 3}))).await;
    let posted = posted.unwrap();
    assert_eq!((posted.id, posted.place), ("3".into(), Place::chat("-7")));

    let error = post_answered(200, result(json!(true))).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Uncertain);
}

#[tokio::test]
async fn a_closed_port_means_not_sent() {
    // The socket is bound but not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let error = post(&adapter_at(&url, "1:secret")).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::NotSent);
    assert!(!error.reason.contains("secret"));
}

#[tokio::test]
async fn a_call_that_times_out_is_uncertain() {
    let stand_in = TelegramStandIn::start().await;
    let adapter = adapter(&stand_in).with_timeout(Duration::from_millis(200));
    let rig = Rig::new(&stand_in, Arc::new(adapter));
    let stuck = Fault::Delay(Duration::from_secs(600));
    rig.world().arrange(Rule::new(stuck));
    let (place, card) = (rig.shared.place(), rig.card());
    let post = rig.failure(rig.adapter.post(&place, &card).await);
    let edit = rig.failure(rig.adapter.edit(&place, "1", &card).await);
    assert_eq!([post.kind, edit.kind], [ErrorKind::Uncertain; 2]);
}

#[tokio::test]
async fn a_rate_limit_on_polling_is_the_connections() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let fault = Fault::RateLimit(Duration::from_secs(7));
    rig.world().arrange(Rule::new(fault).on(Call::Listen));
    let error = rig.ended(rig.start_listening()).await;
    assert_eq!(error.kind, limited(7, Scope::Connection));
}

#[tokio::test]
async fn a_wrong_chat_or_topic_is_gone() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let topics = ["ops", "999"].map(|topic| Place {
        thread: Some(topic.to_owned()),
        ..rig.shared.place()
    });
    let chats = ["", "ops", "@ops", "-5"].map(Place::chat);
    for place in chats.into_iter().chain(topics) {
        let error = rig.failure(rig.adapter.post(&place, &rig.card()).await);
        assert_eq!(error.kind, ErrorKind::ChatGone, "{place:?}");
        assert!(error.reason.contains("not found"), "{error}");
    }
}

#[tokio::test]
async fn any_wrong_token_is_unauthorised_and_never_printed() {
    let stand_in = TelegramStandIn::start().await;
    let url = setting(&stand_in, "api_url");
    let huge = "secret".repeat(20_000);
    for token in ["", "1:secret", "../secret?a#b", "1:secret\n\0 界", &huge] {
        let adapter = adapter_at(&url, token);
        let error = post(&adapter).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Unauthorised, "{error}");
        assert!(!format!("{adapter:?} {error:?}").contains("secret"));
    }
}

#[test]
fn api_url_must_be_http() {
    let settings = Settings {
        token: "1:secret".into(),
        api_url: Some("data:text/plain,x".parse().unwrap()),
    };
    assert!(!format!("{settings:?}").contains("1:secret"));
    let error = Telegram::new(settings).unwrap_err();
    assert!(error.reason.contains("api_url"), "{error}");
}
