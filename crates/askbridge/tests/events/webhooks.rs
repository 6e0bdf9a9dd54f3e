use std::time::Duration;

use askbridge_testkit::receiver::{Received, Receiver, WEBHOOK_SECRET};
use askbridge_testkit::{AGENT_TOKEN, Bridge, OTHER_AGENT_TOKEN, Platform, Team, eventually};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, Mac};
use serde_json::json;
use sha2::Sha256;

use crate::{BINARY, choose_staging, config, deploy};

async fn subscribed() -> (Receiver, Bridge) {
    let receiver = Receiver::start().await;
    let bridge = Bridge::start(BINARY, &receiver.subscribe("deployer", &config())).await;
    (receiver, bridge)
}

fn assert_signed(received: &Received) {
    let key = STANDARD.decode(&WEBHOOK_SECRET["whsec_".len()..]).unwrap();
    let mut mac = Hmac::<Sha256>::new_from_slice(&key).unwrap();
    let [id, at] = ["webhook-id", "webhook-timestamp"].map(|name| received.header(name));
    mac.update(format!("{id}.{at}.{}", received.body).as_bytes());
    let signature = format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()));
    assert_eq!(received.header("webhook-signature"), signature);
}

#[tokio::test]
async fn an_agent_gets_its_own_events_signed_and_cannot_choose_where() {
    let (receiver, telegram) = (Receiver::start().await, Platform::telegram().await);
    let config = receiver.subscribe("deployer", &Team::on(&telegram).config());
    let bridge = Bridge::start(BINARY, &config).await;
    let naming_a_url = json!({"question": "Why?", "webhook": {"url": bridge.url()}});
    let others = bridge.api(OTHER_AGENT_TOKEN).ask(naming_a_url).await;
    assert_eq!(
        others["warnings"],
        json!(["/webhook: unknown key, ignored"])
    );
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(deploy()).await;
    let requested = receiver.expect("ask.requested", &ask, Some(204)).await;
    assert_eq!(requested.json()["data"], ask);
    receiver.expect("ask.delivered", &ask, Some(204)).await;
    choose_staging(&bridge, &ask).await;
    let resolved = receiver.expect("ask.resolved", &ask, Some(204)).await;
    assert_eq!(resolved.json()["data"], agent.reload(&ask).await);

    let received = receiver.received();
    received.iter().for_each(assert_signed);
    let mut ids: Vec<&str> = received.iter().map(|r| r.header("webhook-id")).collect();
    ids.dedup();
    assert_eq!((received.len(), ids.len()), (3, 3));
}

#[tokio::test]
async fn refused_and_unfinished_events_are_sent_again_unchanged_after_a_kill() {
    let (receiver, mut bridge) = subscribed().await;
    receiver.answer(500, &[]);
    let ask = bridge.api(AGENT_TOKEN).ask(deploy()).await;
    let refused = receiver.expect("ask.requested", &ask, Some(500)).await;
    let has_logged = || bridge.log().contains("answered 500").then_some(());
    eventually("the failure is logged", has_logged).await;
    receiver.hang();
    let hanging = receiver.expect("ask.requested", &ask, None).await;
    choose_staging(&bridge, &ask).await;
    bridge.kill().await;

    receiver.answer(200, &[]);
    bridge.spawn().await;
    let accepted = receiver.expect("ask.requested", &ask, Some(200)).await;
    for again in [&hanging, &accepted] {
        assert_signed(again);
        assert_eq!(again.header("webhook-id"), refused.header("webhook-id"));
        assert_eq!(again.body, refused.body);
    }
    let resolved = receiver.expect("ask.resolved", &ask, Some(200)).await;
    assert_eq!(resolved.json()["data"]["status"], "answered");
    for private in [WEBHOOK_SECRET, "/events", "Deploy where?"] {
        assert!(!bridge.log().contains(private), "{private} is in the log");
    }
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let (receiver, bridge) = subscribed().await;
    receiver.answer(307, &[("location", "/elsewhere")]);
    let ask = bridge.api(AGENT_TOKEN).ask(deploy()).await;
    let retried = || Some(receiver.received()).filter(|all| all.len() > 1);
    let received = eventually("it is sent again", retried).await;
    assert!(received.iter().all(|request| request.path == "/events"));
    receiver.answer(204, &[]);
    receiver.expect("ask.requested", &ask, Some(204)).await;
}

#[tokio::test]
async fn retry_after_holds_back_every_event() {
    let (receiver, bridge) = subscribed().await;
    receiver.answer(429, &[("retry-after", "3")]);
    let ask = bridge.api(AGENT_TOKEN).ask(deploy()).await;
    let limited = receiver.expect("ask.requested", &ask, Some(429)).await;
    receiver.answer(204, &[]);
    choose_staging(&bridge, &ask).await;
    for kind in ["ask.requested", "ask.resolved"] {
        let later = receiver.expect(kind, &ask, Some(204)).await;
        assert!(later.at - limited.at >= Duration::from_secs(3));
    }
}

#[tokio::test]
async fn events_for_a_receiver_that_is_gone_wait_for_a_new_url() {
    let (gone, other) = (Receiver::start().await, Receiver::start().await);
    let both = other.subscribe("reviewer", &gone.subscribe("deployer", &config()));
    let mut bridge = Bridge::start(BINARY, &both).await;
    gone.answer(410, &[]);
    let ask = bridge.api(AGENT_TOKEN).ask(deploy()).await;
    gone.expect("ask.requested", &ask, Some(410)).await;
    choose_staging(&bridge, &ask).await;
    let lapsing = json!({"question": "Why?", "timeout_seconds": 1.5});
    let others = bridge.api(OTHER_AGENT_TOKEN).ask(lapsing).await;
    other.expect("ask.resolved", &others, Some(204)).await;
    assert_eq!(gone.received().len(), 1);

    assert_eq!(bridge.terminate().await, Some(0));
    bridge.configure(&other.subscribe("deployer", &config()));
    bridge.spawn().await;
    for kind in ["ask.requested", "ask.resolved"] {
        other.expect(kind, &ask, Some(204)).await;
    }
}

#[tokio::test]
async fn check_names_what_is_wrong_with_a_webhook() {
    for (webhook, mistake) in [
        (r#"{ secret = "SECRET" }"#, "webhook.url is missing"),
        (r#"{ url = "ftp://a.example" }"#, "webhook.url must be"),
        (r#"{ url = "URL" }"#, "webhook.secret is missing"),
        (r#"{ url = "URL", secret = "short" }"#, "secret must be"),
        (r#"{ url = "URL", secrt = "SECRET" }"#, "unknown key"),
        (r#""URL""#, "webhook must be a table"),
    ] {
        let webhook = webhook.replace("URL", "https://a.example");
        let webhook = webhook.replace("SECRET", WEBHOOK_SECRET);
        let bridge = Bridge::prepare(BINARY, &format!("{}webhook = {webhook}\n", config()));
        let output = bridge.command(&["check"]).output().await.unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{webhook}");
        assert!(said.contains(mistake), "{said}");
        assert!(!said.contains(WEBHOOK_SECRET), "{said}");
    }
}
