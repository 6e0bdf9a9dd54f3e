//! Settings, addresses and failures that are particular to Discord.

use std::time::Duration;

use askbridge_channel::{Adapter, ErrorKind, Outgoing, Scope};
use askbridge_core::{Place, Text};
use askbridge_discord::{Discord, Settings};
use askbridge_testkit::discord::DiscordStandIn;
use askbridge_testkit::{Call, Fault, Rule, StandIn, serve};
use axum::Router;
use axum::http::StatusCode;
use serde_json::json;

use crate::{adapter_at, rig, setting};

#[tokio::test]
async fn api_url_may_end_in_the_apis_path_and_the_token_may_start_with_bot() {
    let stand_in = DiscordStandIn::lenient().await;
    let mut rig = rig(&stand_in);
    let (origin, token) = (setting(&stand_in, "api_url"), setting(&stand_in, "token"));
    for end in ["", "/", "/api", "/api/", "/api/v10"] {
        let adapter = adapter_at(&format!("{origin}{end}"), &format!("Bot {token}\n"));
        rig.adapter = std::sync::Arc::new(adapter);
        rig.post(&rig.shared, &rig.card()).await;
        drop(rig.listen().await);
    }
    rig.assert_no_violations();
}

#[test]
fn a_token_that_cannot_be_one_is_an_error_that_does_not_repeat_it() {
    for token in ["", " ", "hush\nhush", "hush hush", "hush界"] {
        let settings = Settings {
            token: token.into(),
            api_url: None,
        };
        assert!(!format!("{settings:?}").contains("hush"));
        let error = Discord::new(settings).err().unwrap();
        assert_eq!(error.kind, ErrorKind::Unauthorised);
        assert!(!error.reason.contains("hush"));
    }
}

#[tokio::test]
async fn a_user_is_addressed_through_their_direct_chat_which_is_opened_once() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let to = Place::chat(format!("user:{}", rig.ana.id));
    for _ in 0..2 {
        let posted = rig.adapter.post(&to, &rig.card()).await.unwrap();
        assert_eq!(posted.place, rig.direct.place());
    }
    assert_eq!(rig.calls(Call::Other), 1);
}

#[tokio::test]
async fn an_address_that_leads_nowhere_is_a_chat_that_is_gone() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    for chat in [
        "",
        "0",
        "#ops",
        "1/../2",
        "404",
        "user:",
        "user:404",
        "18446744073709551615",
    ] {
        let error = rig.failure(rig.adapter.post(&Place::chat(chat), &rig.card()).await);
        assert_eq!(error.kind, ErrorKind::ChatGone, "{chat:?}");
    }
    rig.assert_no_violations();
}

#[tokio::test]
async fn posting_again_after_a_dropped_connection_leaves_one_card() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let (card, place) = (rig.card(), rig.shared.place());
    rig.world().arrange(Rule::new(Fault::DropAfter).times(1));
    rig.failure(rig.adapter.post(&place, &card).await);
    let (posted, shown) = rig.post(&rig.shared, &card).await;
    assert_eq!(rig.world().messages(), [shown]);

    rig.world().delete(&posted.id);
    let error = rig.failure(rig.adapter.post(&place, &card).await);
    assert_eq!(error.kind, ErrorKind::NotSent);
}

#[tokio::test]
async fn a_card_in_an_archived_thread_closes() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let (posted, _) = rig.post(&rig.thread, &rig.card()).await;
    stand_in.archive(&rig.thread);
    let closed = rig
        .edit(&posted, &rig.outgoing(Text::plain("Expired")))
        .await;
    assert_eq!((&*closed.text, closed.controls.len()), ("Expired", 0));
    assert_eq!(rig.calls(Call::Edit), 2);
    rig.assert_no_violations();
}

#[tokio::test]
async fn answers_that_the_stand_in_never_gives_are_classified() {
    let limited = |seconds, scope| ErrorKind::RateLimited {
        wait: Duration::from_secs_f64(seconds),
        scope,
    };
    for (status, body, kind) in [
        (
            429,
            r#"{"retry_after":0.25,"global":true}"#,
            limited(0.25, Scope::Connection),
        ),
        (
            429,
            r#"{"retry_after":-1,"code":30046}"#,
            limited(5.0, Scope::Chat),
        ),
        (429, "<html>hush</html>", limited(60.0, Scope::Connection)),
        (403, "<html>hush</html>", ErrorKind::NotSent),
        (
            403,
            r#"{"code":50013,"message":"hush"}"#,
            ErrorKind::ChatGone,
        ),
        (
            400,
            r#"{"code":200000,"message":"hush"}"#,
            ErrorKind::Refused,
        ),
        (
            400,
            r#"{"code":999999,"message":"hush"}"#,
            ErrorKind::Refused,
        ),
        (502, "hush", ErrorKind::Uncertain),
        (200, "hush", ErrorKind::Uncertain),
        (307, "", ErrorKind::NotSent),
    ] {
        let headers = [("retry-after", "60"), ("location", "/moved")];
        let answer = (StatusCode::from_u16(status).unwrap(), headers, body);
        let moved = axum::routing::post(async || r#"{"id":"1"}"#);
        let router = Router::new()
            .route("/moved", moved)
            .fallback(move || async move { answer });
        let (url, _server) = serve(|_| router).await;
        let adapter = adapter_at(&url, "hush");
        let error = adapter
            .post(&Place::chat("1"), &Outgoing::default())
            .await
            .unwrap_err();
        assert_eq!(error.kind, kind, "{status} {body}");
        assert!(!error.reason.contains("hush"), "{error}");
    }
}

/// Discord documents these codes, but not the status that each comes with.
#[tokio::test]
async fn a_passing_limit_or_a_ban_on_files_does_not_condemn_the_chat() {
    let passing = [20022, 20029, 40003, 40004, 40006, 40333, 160006, 160007];
    let passing = passing.map(|code| (code, ErrorKind::NotSent));
    for (code, kind) in passing.into_iter().chain([(400001, ErrorKind::Refused)]) {
        for status in [StatusCode::BAD_REQUEST, StatusCode::FORBIDDEN] {
            let answer = move || async move { (status, format!(r#"{{"code":{code}}}"#)) };
            let (url, _server) = serve(|_| Router::new().fallback(answer)).await;
            let (to, message) = (Place::chat("user:1"), Outgoing::default());
            let posted = adapter_at(&url, "hush").post(&to, &message).await;
            assert_eq!(posted.unwrap_err().kind, kind, "{status} {code}");
        }
    }
}

#[tokio::test]
async fn the_stand_in_refuses_what_discord_refuses() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let too_long = rig.outgoing(Text::plain("a".repeat(2001)));
    let mut repeated_id = rig.card();
    let controls = repeated_id.controls.as_mut().unwrap();
    controls.options[1].payload = controls.options[0].payload.clone();
    for message in [too_long, repeated_id] {
        let error = rig.failure(rig.adapter.post(&rig.shared.place(), &message).await);
        assert_eq!(error.kind, ErrorKind::Refused);
    }
    assert_eq!(stand_in.world().violations().len(), 2);
}

#[tokio::test]
async fn a_refusal_gives_its_code_and_field_and_no_text() {
    let leaf = |code: &str| json!({"_errors": [{"code": code, "message": "hush"}]});
    let long = "hush".repeat(20);
    for (errors, detail) in [
        (
            json!({"components": {"0": {"label": leaf("BASE_TYPE_MAX_LENGTH")}}}),
            "BASE_TYPE_MAX_LENGTH, at components.0.label)",
        ),
        (json!({"hush, hush": {long: leaf("hush\n")}}), "?, at ?.?)"),
    ] {
        let body = json!({"code": 999_999, "message": "hush", "errors": errors}).to_string();
        let answer = move || async move { (StatusCode::BAD_REQUEST, body) };
        let (url, _server) = serve(|_| Router::new().fallback(answer)).await;
        let (to, message) = (Place::chat("1"), Outgoing::default());
        let error = adapter_at(&url, "hush").post(&to, &message).await;
        let reason = format!("Discord refused the request (HTTP 400, code 999999, {detail}");
        assert_eq!(error.unwrap_err().reason, reason);
    }
}
