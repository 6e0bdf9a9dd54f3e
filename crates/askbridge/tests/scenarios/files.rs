//! Photos, files and voice notes that people send as answers and comments.

use std::time::Duration;

use askbridge_api::receipt::verify;
use askbridge_core::limits;
use askbridge_testkit::gateway::{Gateway, TOKEN};
use askbridge_testkit::{Api, Call, Fault, Rule, Say, Shown, eventually};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::time::sleep;

use crate::relay::{ANA, Relayed};
use crate::scene::{
    SOON, Scene, code, deadline, deploy, list, now, risky, three_questions, until, with,
};

on_each_platform!(
    a_screenshot_reaches_the_agent_whole_and_the_receipt_covers_it,
    a_file_is_read_as_its_caption_is,
    several_files_are_one_answer: albums,
    nothing_is_fetched_for_a_stranger_or_without_allow_files,
    a_file_that_is_too_large_changes_nothing,
    a_failed_download_changes_nothing_and_the_person_is_told,
    a_slow_download_holds_up_no_press,
    a_slow_file_never_answers_the_next_question,
    a_kill_during_a_download_loses_nothing: albums,
    a_file_that_was_sent_while_the_bridge_was_down_counts,
);

on_all_at_once!(a_file_that_was_sent_in_time_beats_the_deadline);

const NOT_FETCHED: &str = "A file could not be fetched. Each may have up to 8 MiB.";
const SECOND: Duration = Duration::from_secs(1);

/// A PNG's signature, and then every byte value in an order that depends on `seed`.
fn screenshot(seed: u8) -> Vec<u8> {
    let bytes = (0..=255u8).map(|byte| byte ^ seed).cycle().take(70_000);
    b"\x89PNG\r\n\x1a\n".iter().copied().chain(bytes).collect()
}

fn taking_files(request: Value) -> Value {
    with(request, "allow_files", true)
}

fn show_me(binding: &str) -> Value {
    taking_files(json!({"question": "What do you see?", "binding": binding}))
}

/// Ana's reply to a card, with a screenshot.
fn shot(s: &Scene, card: &Shown, caption: &str) -> Say {
    let say = Say::new(&s.ana, &card.chat, caption).quoting(card);
    say.with_file("screen.png", screenshot(0))
}

fn slow_down(s: &Scene, by: Duration) {
    let slow = Rule::new(Fault::Delay(by)).on(Call::Download);
    s.world().arrange(slow.times(1));
}

async fn download_begins(s: &Scene) {
    eventually("a download", || (s.calls(Call::Download) > 0).then_some(())).await;
}

/// Asserts that an answer or a comment has these files, and that the agent can read each.
async fn assert_files(agent: &Api, holder: &Value, contents: &[Vec<u8>]) {
    let files = list(&holder["attachments"]);
    assert_eq!(files.len(), contents.len(), "{holder}");
    for (file, content) in files.iter().zip(contents) {
        assert_eq!(file["sha256"], format!("{:x}", Sha256::digest(content)));
        assert_eq!(file["size"], content.len());
        let request = agent.request(Method::GET, file["url"].as_str().unwrap());
        let served = request.send().await.unwrap().bytes().await.unwrap();
        assert!(served == *content, "{file} has other bytes");
    }
}

async fn first_comment(s: &Scene, ask: &Value) -> Value {
    let commented = until(&s.agent, ask, |ask| ask["comments"][0].is_object());
    commented.await["comments"][0].take()
}

async fn a_screenshot_reaches_the_agent_whole_and_the_receipt_covers_it(s: &mut Scene) {
    let keys = s.agent.get("/.well-known/jwks.json").await.body;
    let keys = serde_json::from_value(keys).unwrap();
    for binding in ["ops", "thread", "direct"] {
        let (ask, card) = s.ask(show_me(binding)).await;
        // On Slack, a card that is in a thread has no thread of its own to reply in.
        let caption = if binding == "thread" {
            format!("#{}", code(&ask))
        } else {
            String::new()
        };
        s.stand_in.say(shot(s, &card, &caption));
        let ask = s.closed(&ask, "answered", "📎").await;
        let answer = &ask["answers"][0];
        assert_files(&s.agent, answer, &[screenshot(0)]).await;
        assert_eq!(answer["attachments"][0]["media_type"], "image/png");

        let claims = verify(ask["receipt"].as_str().unwrap(), &keys).unwrap();
        assert_eq!(
            json!(claims.answers[0])["attachments"],
            answer["attachments"]
        );
    }
}

async fn a_file_is_read_as_its_caption_is(s: &mut Scene) {
    let request = taking_files(with(deploy("direct"), "allow_comments", true));
    let (ask, card) = s.ask(request.clone()).await;
    s.stand_in.say(shot(s, &card, ""));
    s.shown("A file needs your answer as its caption.").await;
    assert_eq!(s.calls(Call::Download), 0);

    s.stand_in.say(shot(s, &card, "is this expected?"));
    let comment = first_comment(s, &ask).await;
    assert_eq!(comment["text"], "is this expected?");
    assert_files(&s.agent, &comment, &[screenshot(0)]).await;
    s.assert_open(&ask).await;

    let voice = Say::new(&s.ana, &s.direct, "2").with_file("voice.ogg", "OggS, and words");
    s.stand_in.say(voice.quoting(&card));
    let answer = s.answers(&ask).await[0].take();
    assert_eq!(answer["selected"], json!(["Production"]));
    assert_files(&s.agent, &answer, &[b"OggS, and words".to_vec()]).await;

    let (ask, card) = s.ask(request).await;
    s.stand_in.say(shot(s, &card, "neither, see this"));
    let answer = s.answers(&ask).await[0].take();
    assert_eq!(answer["text"], "neither, see this");
    assert_files(&s.agent, &answer, &[screenshot(0)]).await;
}

async fn several_files_are_one_answer(s: &mut Scene) {
    let (ask, _) = s.ask(show_me("direct")).await;
    let album = |count: usize| {
        let say = Say::new(&s.ana, &s.direct, "before and after");
        (0..).take(count).fold(say, |say, seed| {
            say.with_file("../log.txt", screenshot(seed))
        })
    };
    s.stand_in.say(album(limits::ATTACHMENTS + 1));
    s.shown("A message takes up to 5 files").await;
    assert_eq!(s.calls(Call::Download), 0);

    s.stand_in.say(album(3));
    let answer = s.answers(&ask).await[0].take();
    assert_eq!(answer["text"], "before and after");
    assert_files(&s.agent, &answer, &[0, 1, 2].map(screenshot)).await;
    let name = answer["attachments"][0]["name"].as_str().unwrap();
    assert!(name.ends_with("log.txt") && !name.contains('/'), "{name}");
    s.drain(&s.direct).await;
    assert_eq!(s.count("Not taken"), 1);
    assert_eq!(list(&s.agent.reload(&ask).await["comments"]).len(), 0);
}

async fn nothing_is_fetched_for_a_stranger_or_without_allow_files(s: &mut Scene) {
    let (ask, card) = s.ask(show_me("ops")).await;
    for caption in ["", "look", "why?"] {
        let by_cy = Say {
            user: s.cy.clone(),
            ..shot(s, &card, caption)
        };
        s.stand_in.say(by_cy);
    }
    s.drain(&s.shared).await;
    s.assert_open(&ask).await;

    let (ask, card) = s.ask(deploy("ops")).await;
    s.stand_in.say(shot(s, &card, "2"));
    s.shown(&format!("Not taken for #{}. Only text", code(&ask)))
        .await;
    s.assert_open(&ask).await;
    assert_eq!(s.calls(Call::Download), 0);
}

async fn a_file_that_is_too_large_changes_nothing(s: &mut Scene) {
    let (ask, _) = s.ask(show_me("direct")).await;
    let mut content = vec![7; limits::ATTACHMENT_BYTES + 1];
    let say = Say::new(&s.ana, &s.direct, "the dump");
    s.stand_in.say(say.clone().with_file("core", &content));
    s.shown(NOT_FETCHED).await;
    s.assert_open(&ask).await;
    assert_eq!(s.calls(Call::Download), 0);

    content.pop();
    s.stand_in.say(say.with_file("core", &content));
    assert_files(&s.agent, &s.answers(&ask).await[0], &[content]).await;
}

async fn a_failed_download_changes_nothing_and_the_person_is_told(s: &mut Scene) {
    let (ask, card) = s.ask(taking_files(deploy("ops"))).await;
    for fault in [Fault::Blocked, Fault::DropAfter] {
        s.world().arrange(Rule::new(fault).on(Call::Download));
        s.says_after(NOT_FETCHED, async { s.stand_in.say(shot(s, &card, "1")) })
            .await;
        s.assert_open(&ask).await;
        s.world().heal();
    }
    assert_eq!(s.world().message(&card.id), Some(card.clone()));

    s.world()
        .arrange(Rule::new(Fault::Down).on(Call::Download).times(2));
    s.stand_in.say(shot(s, &card, "2"));
    let answer = s.answers(&ask).await[0].take();
    assert_eq!(answer["selected"], json!(["Production"]));
    assert_files(&s.agent, &answer, &[screenshot(0)]).await;
    assert_eq!(s.count(NOT_FETCHED), 2);
}

async fn a_slow_download_holds_up_no_press(s: &mut Scene) {
    let (slow, slow_card) = s.ask(show_me("ops")).await;
    let (pressed, card) = s.ask(deploy("ops")).await;
    let (quick, quick_card) = s.ask(show_me("ops")).await;
    slow_down(s, 600 * SECOND);
    s.stand_in.say(shot(s, &slow_card, ""));
    download_begins(s).await;

    s.tap(&s.ana, &card, "2. ").await;
    s.assert_selected(&pressed, &["Production"]).await;
    s.stand_in.say(shot(s, &quick_card, ""));
    s.answers(&quick).await;
    s.assert_open(&slow).await;
    assert_eq!(s.calls(Call::Download), 2);
}

async fn a_slow_file_never_answers_the_next_question(s: &mut Scene) {
    let (ask, card) = s.ask(taking_files(three_questions("direct"))).await;
    slow_down(s, 4 * SECOND);
    s.stand_in.say(shot(s, &card, "2"));
    download_begins(s).await;
    s.tap(&s.ana, &card, "1. ").await;
    let card = s.card(&ask, "Deploy when?").await;
    s.shown("Please read the question and reply again.").await;
    assert_eq!(s.world().message(&card.id), Some(card));
}

async fn a_kill_during_a_download_loses_nothing(s: &mut Scene) {
    let (ask, card) = s.ask(show_me("ops")).await;
    slow_down(s, 600 * SECOND);
    s.stand_in
        .say(shot(s, &card, "answer: this").with_file("next.png", screenshot(1)));
    download_begins(s).await;
    s.bridge.crash().await;

    let answer = s.answers(&ask).await[0].take();
    assert_eq!(answer["text"], "this");
    assert_files(&s.agent, &answer, &[0, 1].map(screenshot)).await;
    s.drain(&s.shared).await;
    assert_eq!(s.calls(Call::Download), 3);
    assert_eq!(list(&s.agent.reload(&ask).await["comments"]).len(), 0);
}

async fn a_file_that_was_sent_while_the_bridge_was_down_counts(s: &mut Scene) {
    let (ask, card) = s.ask(show_me("ops")).await;
    s.bridge.kill().await;
    s.stand_in.say(shot(s, &card, ""));
    s.bridge.spawn().await;
    assert_files(&s.agent, &s.answers(&ask).await[0], &[screenshot(0)]).await;
}

async fn a_file_that_was_sent_in_time_beats_the_deadline(s: &mut Scene) {
    let (answered, card) = s.ask(taking_files(risky("ops", SOON))).await;
    let (failed, other_card) = s.ask(taking_files(risky("ops", SOON))).await;
    slow_down(s, (deadline(&failed) + 4 * SECOND).since(now()));
    s.stand_in.say(shot(s, &card, "No"));
    download_begins(s).await;
    s.world()
        .arrange(Rule::new(Fault::Blocked).on(Call::Download));
    s.stand_in.say(shot(s, &other_card, "No"));

    sleep((deadline(&answered) + 2 * SECOND).since(now())).await;
    let answer = s.answers(&answered).await[0].take();
    assert_eq!(answer["selected"], json!(["No"]));
    assert_files(&s.agent, &answer, &[screenshot(0)]).await;
    // Someone tried to say no, so the default is not taken.
    s.closed(&failed, "expired", "Someone replied").await;
}

fn relayed(id: &str, from: &str, text: &str, content: &[u8]) -> Value {
    let file = json!({"name": "screen.png", "base64": STANDARD.encode(content)});
    with(Gateway::reply(id, from, text), "attachments", json!([file]))
}

#[tokio::test]
async fn a_relayed_file_reaches_the_agent_whole_across_a_kill() {
    let mut r = Relayed::with("trusted = true").await;
    let ask = r.ask(show_me("ops")).await;
    let by_stranger = relayed("r0", "+15550199", "", &screenshot(9));
    r.hand_in(&with(by_stranger, "chat", ANA)).await;
    let mut largest = screenshot(0);
    largest.resize(limits::ATTACHMENT_BYTES, 7);
    r.hand_in(&with(relayed("r1", ANA, "", &largest), "text", Value::Null))
        .await;
    r.bridge.crash().await;
    let ask = r.agent.settled(&ask).await;
    assert_files(&r.agent, &ask["answers"][0], &[largest]).await;
    let keys = r.agent.get("/.well-known/jwks.json").await.body;
    let keys = serde_json::from_value(keys).unwrap();
    let claims = verify(ask["receipt"].as_str().unwrap(), &keys).unwrap();
    assert_eq!(json!(claims.answers), ask["answers"]);
    r.finish();
}

#[tokio::test]
async fn a_relayed_file_is_read_as_its_caption_is() {
    let r = Relayed::start().await;
    let ask = r.ask(taking_files(deploy("ops"))).await;
    r.hand_in(&relayed("r1", ANA, "", &screenshot(0))).await;
    r.gateway
        .message("A file needs your answer as its caption.")
        .await;
    r.hand_in(&relayed("r2", ANA, "2", &screenshot(1))).await;
    let answer = r.agent.settled(&ask).await["answers"][0].take();
    assert_eq!(answer["selected"], json!(["Production"]));
    assert_files(&r.agent, &answer, &[screenshot(1)]).await;

    let ask = r.ask(deploy("ops")).await;
    r.hand_in(&relayed("r3", ANA, "2", &screenshot(1))).await;
    r.gateway
        .message(&format!("Not taken for #{}. Only text", code(&ask)))
        .await;
    assert_eq!(r.agent.reload(&ask).await["status"], "pending");
    r.finish();
}

#[tokio::test]
async fn a_bad_relayed_file_is_refused_by_its_field() {
    let r = Relayed::start().await;
    let ask = r.ask(show_me("ops")).await;
    let file = |base64: Value| json!({"name": "a.png", "base64": base64});
    let too_large = STANDARD.encode(vec![7; limits::ATTACHMENT_BYTES + 1]);
    for (attachments, pointer) in [
        (json!(["a.png"]), "/attachments/0"),
        (json!([{"base64": "YQ=="}]), "/attachments/0/name"),
        (
            json!([{"name": "a.png", "url": "a"}]),
            "/attachments/0/base64",
        ),
        (
            json!([file("YQ==".into()), file("%".into())]),
            "/attachments/1/base64",
        ),
        (json!([file("".into())]), "/attachments/0/base64"),
        (json!([file(1234.into())]), "/attachments/0/base64"),
        (json!([file(too_large.into())]), "/attachments/0/base64"),
        (json!(vec![file("YQ==".into()); 6]), "/attachments"),
    ] {
        let reply = with(
            Gateway::reply("r1", ANA, "this"),
            "attachments",
            attachments,
        );
        let refused = Gateway::hand_in(&r.bridge.url(), TOKEN, &reply).await;
        assert_eq!(refused.status, 422, "{pointer}");
        assert_eq!(refused.body["errors"][0]["pointer"], pointer);
    }
    let huge = relayed("r1", ANA, "this", &vec![7; 10 << 20]);
    assert_eq!(
        Gateway::hand_in(&r.bridge.url(), TOKEN, &huge).await.status,
        413
    );
    assert_eq!(r.agent.reload(&ask).await["status"], "pending");
    r.finish();
}
