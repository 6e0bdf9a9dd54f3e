//! What each kind of message becomes, live and in history.

use std::time::Duration;

use askbridge_channel::Unreadable::{Anonymous, Edited, Forwarded, Hidden, NoText, WithAttachment};
use askbridge_channel::{Message, Sender};
use askbridge_testkit::discord::DiscordStandIn;
use askbridge_testkit::{Say, SayKind, StandIn, eventually};
use serde_json::{Value, json};

use crate::{a_minute_ago, now, rig};

/// Sends a message, and returns it once a new process has read the same from history.
async fn read(stand_in: &DiscordStandIn, rig: &crate::Rig<'_>, say: Say, fields: Value) -> Message {
    let id = stand_in.say_with(&say, fields);
    let live = eventually("the message", || rig.heard(&id)).await;
    let adapter = crate::rig(stand_in).adapter;
    let history = adapter.replies(&live.place, a_minute_ago()).await.unwrap();
    let mut kept = history.into_iter().find(|kept| kept.id == id).unwrap();
    kept.received_at = live.received_at;
    assert_eq!(kept, live);
    live
}

fn sticker() -> Value {
    json!([{"id": "1", "name": "wave", "format_type": 1}])
}

#[tokio::test]
async fn a_message_is_read_whole_or_marked() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (file, paste) = (json!([{"id": "1", "filename": "a"}]), "a".repeat(2001));
    let preview = json!([{"type": "link", "url": "https://a.example"}]);
    #[rustfmt::skip]
    let cases = [
        ("2", json!({"tts": true, "pinned": true, "nonce": "a", "reactions": [{}]}), None),
        ("https://a.example", json!({"embeds": preview}), None),
        ("2", json!({"new_switch": true, "new_id": "12", "new_list": []}), None),
        ("2", json!({"new_list": [{"cell": "a"}]}), Some(WithAttachment)),
        ("2", json!({"new_text": "but not today"}), Some(WithAttachment)),
        ("use this", json!({"attachments": file}), None),
        ("use this", json!({"attachments": [{"filename": "a"}]}), Some(WithAttachment)),
        ("", json!({"attachments": file, "sticker_items": sticker()}), Some(NoText)),
        ("2", json!({"sticker_items": sticker()}), Some(WithAttachment)),
        ("2", json!({"embeds": [{"type": "rich"}]}), Some(WithAttachment)),
        ("2", json!({"activity": {"type": 3}}), Some(WithAttachment)),
        ("", json!({"poll": {"question": {"text": "2"}}}), Some(NoText)),
        ("", json!({"attachments": file, "flags": 1 << 13}), None),
        ("https://tenor.com/view/yes-gif-1", json!({}), Some(NoText)),
        (paste.as_str(), json!({}), None),
    ];
    for (text, fields, expected) in cases {
        let say = Say::new(&rig.ana, &rig.shared, text);
        let message = read(&stand_in, &rig, say, fields.clone()).await;
        assert_eq!(message.unreadable, expected, "{fields}");
        assert_eq!(message.text, if text == paste { "" } else { text });
    }
    let webhook = Say::new(&rig.ana, &rig.shared, "2").kind(SayKind::Anonymous);
    let message = read(&stand_in, &rig, webhook, Value::Null).await;
    assert_eq!(message.unreadable, Some(Anonymous));
}

#[tokio::test]
async fn what_was_picked_from_a_menu_reads_as_it_was_typed() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (bot, own_role) = (stand_in.bot_id(), stand_in.bot_role_id());
    let role = stand_in.group(1, &[]).replace("role:", "");
    let (ana, channel) = (&rig.ana.id, &rig.shared.id);
    #[rustfmt::skip]
    let cases = [
        (format!("<@{bot}> 2"), "2".to_owned(), true),
        (format!("<@{bot}>, 2"), "2".to_owned(), true),
        (format!("<@{bot}> , 2"), "2".to_owned(), true),
        (format!("<@{bot}>: dismiss"), "dismiss".to_owned(), true),
        (format!("<@{bot}>:2"), "2".to_owned(), true),
        (format!("<@{bot}> :)"), ":)".to_owned(), true),
        (format!("<@{bot}> :ship: it"), ":ship: it".to_owned(), true),
        (format!("2, <@{bot}>"), "2".to_owned(), true),
        (format!("2 <@!{bot}>"), "2".to_owned(), true),
        (format!("<@&{own_role}> <@{bot}>\n2 <@&{own_role}>"), "2".to_owned(), true),
        (format!("tell <@&{own_role}> so"), "tell @askbridge so".to_owned(), true),
        (format!("<@&{role}> in <#{channel}>, @here"), "@role in #ops, @here".to_owned(), false),
        (format!("ask <@!{ana}>"), format!("ask <@{ana}>"), false),
        (format!("`<@{bot}> <#{channel}>`"), format!("`<@{bot}> <#{channel}>`"), false),
        ("<:ship:1> <a:go:2> 👍 1️⃣".to_owned(), ":ship: :go: 👍 1️⃣".to_owned(), false),
        ("</tmp:1> <#7> __init__.py".to_owned(), "/tmp <#7> __init__.py".to_owned(), false),
    ];
    for (content, text, mentions_bot) in cases {
        let say = Say::new(&rig.ana, &rig.shared, &content);
        let message = read(&stand_in, &rig, say, Value::Null).await;
        assert_eq!(
            (message.text, message.mentions_bot, message.unreadable),
            (text, mentions_bot, None)
        );
    }
    let say = Say::new(&rig.ana, &rig.shared, &format!("<@{ana}> or <@7>"));
    let sender = |id: &str, name: Option<&str>| Sender {
        id: id.to_owned(),
        name: name.map(str::to_owned),
    };
    let expected = [sender(ana, Some("Ana")), sender("7", None)];
    assert_eq!(rig.say(say).await.mentions, expected);
}

#[tokio::test]
async fn without_the_intent_hidden_text_is_told_from_no_text() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let shared = |text: &str| Say::new(&rig.ana, &rig.shared, text);
    let reply = |text: &str| shared(text).quoting(&card);
    #[rustfmt::skip]
    let cases = [
        (shared("2"), json!({}), "", Some(Hidden)),
        (reply("2"), json!({}), "2", None),
        (reply("2"), json!({"mentions": []}), "", Some(Hidden)),
        (reply(""), json!({"mentions": [], "sticker_items": sticker()}), "", Some(NoText)),
        (reply(""), json!({"mentions": [], "flags": 1 << 13}), "", Some(Hidden)),
        (reply(""), json!({"attachments": [{"id": "1"}]}), "", Some(NoText)),
        (shared(&format!("<@{}> K7F 2", stand_in.bot_id())), json!({}), "K7F 2", None),
        (Say::new(&rig.ana, &rig.direct, "2"), json!({}), "2", None),
    ];
    for (say, fields, text, unreadable) in cases {
        let message = read(&stand_in, &rig, say, fields.clone()).await;
        let got = (&*message.text, message.unreadable);
        assert_eq!(got, (text, unreadable), "{fields}");
    }
    let by_role = shared(&format!("<@&{}> K7F 2", stand_in.bot_role_id()));
    let message = read(&stand_in, &rig, by_role, Value::Null).await;
    assert_eq!(
        (message.mentions_bot, message.unreadable),
        (true, Some(Hidden))
    );
}

#[tokio::test]
async fn an_edit_has_the_original_id_and_time_and_a_preview_or_a_pin_is_none() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let first = rig.say(Say::new(&rig.ana, &rig.direct, "3")).await;
    let preview = json!({"embeds": [{"type": "link", "url": "https://a.example"}]});
    stand_in.update(&rig.direct, &first.id, preview);
    stand_in.update(&rig.direct, &first.id, json!({"pinned": true}));
    stand_in.edit(&rig.direct, &first.id, "2");
    let live = eventually("the edit", || rig.inlet.messages().get(1).cloned()).await;
    let history = rig.adapter.replies(&first.place, a_minute_ago()).await;
    for edit in [&live, &history.unwrap()[0]] {
        assert_eq!((&edit.id, edit.stamp), (&first.id, first.stamp));
        assert_eq!((&*edit.text, edit.unreadable), ("2", Some(Edited)));
    }
}

#[tokio::test]
async fn a_forward_and_its_comment_are_marked_and_a_later_message_is_not() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let start = now() - Duration::from_secs(30);
    for (millis, kind, expected) in [
        (0, SayKind::Forward, Some(Forwarded)),
        (300, SayKind::Text, Some(WithAttachment)),
        (1000, SayKind::Forward, Some(Forwarded)),
        (9000, SayKind::Text, None),
    ] {
        let say = Say::new(&rig.ana, &rig.direct, "do this").kind(kind);
        let say = say.at(start + Duration::from_millis(millis));
        let message = read(&stand_in, &rig, say, Value::Null).await;
        assert_eq!((message.unreadable, message.quote), (expected, None));
    }
}

#[tokio::test]
async fn only_a_real_mention_starts_a_message() {
    let stand_in = DiscordStandIn::lenient().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (bot, ana) = (stand_in.bot_id(), &rig.ana.id);
    for (text, pings_all, expected) in [
        (format!("<@{ana}>, look"), false, true),
        (format!("<@{bot}> <@&7> look"), false, true),
        ("@here look".to_owned(), true, true),
        (format!("<@{bot}> 2"), false, false),
        (format!("ask <@{ana}>"), false, false),
        ("@latest".to_owned(), false, false),
    ] {
        let say = Say::new(&rig.ana, &rig.shared, &text);
        let message = read(&stand_in, &rig, say, json!({"mention_everyone": pings_all})).await;
        assert_eq!(message.starts_with_mention, expected, "{text}");
    }
}

#[tokio::test]
async fn a_long_paste_is_a_file_that_a_new_process_can_fetch_a_day_later() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let paste = "界".repeat(2001);
    let say = Say::new(&rig.ana, &rig.shared, &paste).quoting(&card);
    let file = rig.say(say).await.files.remove(0);
    assert_eq!(file.name, "message.txt");

    stand_in.expire_file_urls();
    let adapter = crate::rig(&stand_in).adapter;
    assert_eq!(adapter.download(&file).await, Ok(paste.into_bytes()));

    stand_in.deny(
        &rig.shared,
        askbridge_testkit::discord::permission::READ_MESSAGE_HISTORY,
    );
    let error = rig.failure(adapter.download(&file).await);
    assert!(!error.is_transient() && error.reason.contains("Read Message History"));
}
