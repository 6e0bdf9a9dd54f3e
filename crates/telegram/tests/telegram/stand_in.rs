//! The other tests mean something only if the stand-in is strict.

use askbridge_channel::examine::Expected;
use askbridge_channel::{ErrorKind, Feedback, Outgoing};
use askbridge_core::{Style, Timestamp};
use askbridge_testkit::telegram::TelegramStandIn;
use askbridge_testkit::{Say, SayKind, StandIn, strategies};
use serde_json::{Value, json};

use crate::{files, rig, setting};

async fn call(stand_in: &TelegramStandIn, method: &str, mut body: Value) -> u16 {
    let (url, token) = (setting(stand_in, "api_url"), setting(stand_in, "token"));
    body["chat_id"] = stand_in.shared_chat(1).id.into();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client.post(format!("{url}/bot{token}/{method}"));
    request.json(&body).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn it_refuses_what_telegram_refuses() {
    let stand_in = TelegramStandIn::start().await;
    let row = |data: String, count: usize| {
        let row = vec![json!({"text": "a", "callback_data": data}); count];
        json!({"text": "a", "reply_markup": {"inline_keyboard": [row]}})
    };
    let bad = [
        json!({"text": " \n"}),
        json!({"text": "a".repeat(4097)}),
        json!({"text": "a", "colour": "red"}),
        json!({"text": "😀", "entities": [{"type": "bold", "offset": 0, "length": 1}]}),
        json!({"text": "a", "entities": [{"type": "blink", "offset": 0, "length": 1}]}),
        row("ж".repeat(33), 1),
        row("a".to_owned(), 9),
    ];
    for body in &bad {
        assert_eq!(call(&stand_in, "sendMessage", body.clone()).await, 400);
    }
    assert_eq!(call(&stand_in, "sendHologram", json!({})).await, 404);
    assert_eq!(stand_in.world().violations().len(), bad.len() + 1);
    assert_eq!(stand_in.world().messages(), []);
}

#[tokio::test]
async fn it_finds_mentions_commands_and_links_in_bare_text() {
    let stand_in = TelegramStandIn::start().await;
    let body = json!({"text": " /stop @someone a.example\n"});
    assert_eq!(call(&stand_in, "sendMessage", body).await, 200);
    let shown = stand_in.world().messages().remove(0);
    assert_eq!(shown.text, "/stop @someone a.example");
    assert_eq!(shown.notified, ["someone"]);
    assert!(shown.previews);
    let command = json!({"type": "bot_command", "offset": 0, "length": 5});
    assert_eq!(shown.raw["entities"][0], command);
}

/// Leaves `telegram-recording.json` in Cargo's `target/tmp`, for the outside judge.
#[tokio::test]
async fn it_records_every_kind_of_request_and_update() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let kinds = [
        SayKind::Text,
        SayKind::Media,
        SayKind::Edit,
        SayKind::Forward,
        SayKind::FromBot,
        SayKind::Anonymous,
    ];
    for kind in kinds {
        stand_in.say(Say::new(&rig.ana, &rig.thread, "2").kind(kind));
    }
    let _listening = rig.listen().await;
    let mut text = strategies::time(Timestamp::from_seconds(1_800_000_000));
    let mention = Style::Mention(rig.ana.id.clone());
    for style in [
        mention,
        Style::Bold,
        Style::Italic,
        Style::Strike,
        Style::Code,
        Style::Pre,
    ] {
        text = text.with(Style::Plain, "\n").with(style, "😀 @someone");
    }
    for chat in [&rig.shared, &rig.thread, &rig.direct] {
        let card = Outgoing {
            controls: Some(strategies::controls(&vec!["界".repeat(200); 25], true, 6)),
            ..rig.outgoing(text.clone())
        };
        let (posted, shown) = rig.post(chat, &card).await;
        rig.say(Say::new(&rig.ana, chat, "2").quoting(&shown)).await;
        rig.inlet
            .queue_feedback(Feedback::Tell("Long ".repeat(100)));
        rig.press(&shown, "Done").await;
        let prompt = Outgoing {
            prompt: true,
            reply_to: Some(posted.id.clone()),
            ..rig.outgoing(text.clone())
        };
        let (prompt, _) = rig.post(chat, &prompt).await;
        let delete = || rig.adapter.delete(&prompt.place, &prompt.id);
        assert_eq!(delete().await, Ok(()));
        assert_eq!(rig.failure(delete().await).kind, ErrorKind::MessageGone);
        rig.edit(&posted, &rig.outgoing(text.clone())).await;
        rig.world().delete(&posted.id);
        rig.inlet
            .queue_feedback(Feedback::Toast("Ticked".to_owned()));
        rig.press(&shown, "Dismiss").await;
    }
    let marked = "**a** __b__ ||c|| `d` [e](https://a.example)\n```sh\nf\n```";
    let marked = rig.say(Say::new(&rig.ana, &rig.direct, marked)).await;
    stand_in.edit(&rig.direct, &marked.id, "2");
    files::post(&rig, &files::png(9, 9)).await;
    files::post(&rig, b"text").await;
    let expected = Expected {
        places: [rig.shared.place()].into(),
        is_in_use: true,
        ..Expected::default()
    };
    rig.adapter.examine(&expected).await;
    rig.assert_no_violations();
    let recording = rig.world().recording();
    assert_eq!(recording["emitted"].as_array().unwrap().len(), 17);
    let recording = recording.to_string();
    assert!(stand_in.secrets().iter().all(|s| !recording.contains(s)));
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/telegram-recording.json");
    std::fs::write(path, recording).unwrap();
}
