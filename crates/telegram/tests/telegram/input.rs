use askbridge_channel::{Message, Quote, Unreadable};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::telegram::TelegramStandIn;
use askbridge_testkit::{Call, Control, Fault, Rule, Say, StandIn, eventually};
use serde_json::{Value, json};

use crate::rig;

/// The smallest update that counts as a message, with `more` fields added.
fn message(more: Value) -> Value {
    let mut message = json!({"message_id": 9, "from": {"id": 42}, "chat": {"id": -7}, "text": "2"});
    for (key, value) in more.as_object().unwrap() {
        message[key] = value.clone();
    }
    message
}

/// What the inlet gets from one raw update.
async fn heard(stand_in: &TelegramStandIn, rig: &Rig<'_>, update: Value) -> Option<Message> {
    let before = rig.inlet.messages().len();
    stand_in.send_raw(update);
    rig.inlet.probe().await;
    rig.inlet.messages().into_iter().nth(before)
}

#[tokio::test]
async fn a_topics_implicit_reply_is_no_quote_and_a_reply_chain_is_no_thread() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let bare = rig.say(Say::new(&rig.ana, &rig.thread, "2")).await;
    assert_eq!((bare.place, bare.quote), (rig.thread.place(), None));

    for chat in [rig.thread.clone(), stand_in.shared_chat(2)] {
        let (posted, shown) = rig.post(&chat, &rig.card()).await;
        let reply = rig
            .say(Say::new(&rig.ana, &chat, "2").quoting(&shown))
            .await;
        assert_eq!(reply.place, chat.place());
        assert_eq!(reply.quote.unwrap().id, posted.id);
    }
    let emitted = rig.world().recording()["emitted"].take();
    assert!(emitted[0]["message"]["reply_to_message"].is_object());
    assert!(emitted[2]["message"]["message_thread_id"].is_number());
}

#[tokio::test]
async fn only_the_bots_own_unforwarded_message_is_quoted_as_its_own() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let bot = &card.raw["from"];
    for (quoted, is_own) in [
        (json!({"from": bot, "date": 5}), true),
        (json!({"from": bot, "date": 5, "forward_origin": {}}), false),
        (json!({"from": {"id": 8, "is_bot": true}, "date": 5}), false),
        (json!({"date": 5}), false),
    ] {
        let update = json!({"message": message(json!({"reply_to_message": message(quoted)}))});
        let quote = heard(&stand_in, &rig, update).await.unwrap().quote.unwrap();
        assert_eq!((quote.id.as_str(), quote.own.is_some()), ("9", is_own));
    }

    let elsewhere = json!({"message": message(json!({"external_reply": {"message_id": 9}}))});
    let quote = heard(&stand_in, &rig, elsewhere).await.unwrap().quote;
    assert!(matches!(quote, Some(Quote { id, own: None }) if id != "9"));
}

#[tokio::test]
async fn what_no_person_sent_to_this_bot_is_dropped() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    for more in [
        json!({"from": {"id": 1_087_968_824}}),
        json!({"from": {"id": 136_817_688}}),
        json!({"from": {"id": 777_000}}),
        json!({"from": null}),
        json!({"is_automatic_forward": true}),
        json!({"text": "/help@Other_Bot now"}),
        json!({"text": null, "new_chat_members": [{"id": 8}]}),
        json!({"text": null, "pinned_message": message(json!({}))}),
    ] {
        let update = json!({"message": message(more.clone())});
        assert_eq!(heard(&stand_in, &rig, update).await, None, "{more}");
    }
    for kind in ["channel_post", "business_message"] {
        let update = json!({kind: message(json!({}))});
        assert_eq!(heard(&stand_in, &rig, update).await, None, "{kind}");
    }
}

#[tokio::test]
async fn a_message_is_read_whole_or_marked() {
    use Unreadable::{Anonymous, Forwarded, NoText, WithAttachment, WithQuotation};
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let group = json!({"id": 1_087_968_824, "is_bot": true});
    let entity = |kind| json!({"entities": [{"type": kind, "offset": 0, "length": 1, "custom_emoji_id": "1"}]});
    for (more, text, why) in [
        (
            json!({"sender_chat": {}, "from": group}),
            "2",
            Some(Anonymous),
        ),
        (json!({"via_bot": {"id": 8}}), "2", Some(Forwarded)),
        (json!({"is_from_offline": true}), "2", Some(Forwarded)),
        (json!({"forward_origin": {}}), "2", Some(Forwarded)),
        (
            json!({"text": null, "caption": "1"}),
            "1",
            Some(WithAttachment),
        ),
        (json!({"text": null, "sticker": {}}), "", Some(NoText)),
        (
            json!({"text": null, "animation": {}, "document": {"file_id": "a"}}),
            "",
            Some(NoText),
        ),
        (
            json!({"text": null, "video_note": {"file_id": "a"}}),
            "",
            None,
        ),
        (json!({"text": null, "scent": {}}), "", Some(NoText)),
        (json!({"scent": {"of": "pine"}}), "2", Some(WithAttachment)),
        (entity("sparkle"), "2", Some(WithAttachment)),
        (entity("custom_emoji"), "2", None),
        (
            json!({"quote": {"is_manual": true}}),
            "2",
            Some(WithQuotation),
        ),
        (
            json!({"reply_to_checklist_task_id": 1}),
            "2",
            Some(WithQuotation),
        ),
        (json!({"quote": {"text": "a"}}), "2", None),
        (
            json!({"link_preview_options": {}, "effect_id": "1"}),
            "2",
            None,
        ),
        (json!({"text": "/srv@host"}), "/srv@host", None),
    ] {
        let update = json!({"message": message(more.clone())});
        let read = heard(&stand_in, &rig, update).await.unwrap();
        assert_eq!((read.text.as_str(), read.unreadable), (text, why), "{more}");
    }
}

#[tokio::test]
async fn only_an_edit_that_changes_the_text_arrives() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let first = rig.say(Say::new(&rig.ana, &rig.direct, "3")).await;
    for text in ["3", "2", "2"] {
        stand_in.edit(&rig.direct, &first.id, text);
    }
    let moved = json!({"edited_message": message(json!({"text": null, "location": {}}))});
    stand_in.send_raw(moved);
    rig.inlet.probe().await;
    let [_, edit] = rig.inlet.messages().try_into().unwrap();
    assert_eq!((edit.id, edit.stamp), (first.id, first.stamp));
    assert_eq!(edit.text, "2");
    assert_eq!(edit.unreadable, Some(Unreadable::Edited));
}

#[tokio::test]
async fn only_the_senders_next_message_to_the_same_card_is_a_tail() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let (bo, split) = (stand_in.user(2, "Bo"), Some(Unreadable::Split));
    let say = |user, text: &str| Say::new(user, &rig.shared, text);
    let head = stand_in.say(say(&rig.ana, &"a".repeat(2049)));
    let by_bo = stand_in.say(say(&bo, "2"));
    let to_a_card = stand_in.say(say(&rig.ana, "2").quoting(&card));
    stand_in.say(say(&rig.ana, "the tail"));
    let next = stand_in.say(say(&rig.ana, "2"));
    let _listening = rig.listen().await;
    let read = rig.inlet.messages().into_iter();
    assert_eq!(
        read.map(|m| (m.id, m.unreadable)).collect::<Vec<_>>(),
        [
            (head.clone(), split),
            (by_bo, None),
            (to_a_card, None),
            (head, split),
            (next, None)
        ]
    );
}

#[tokio::test]
async fn missing_or_odd_fields_that_do_not_matter_lose_nothing() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    stand_in.send_raw(json!({"callback_query": {
        "id": "1", "from": {"id": 42, "language_code": 5}, "data": card.controls[0].payload,
        "message": {"chat": {"id": -7, "type": "holodeck"}},
    }}));
    let _listening = rig.listen().await;
    let press = rig.inlet.presses().pop().unwrap();
    assert_eq!((press.from.id, press.chat), ("42".into(), "-7".into()));

    for more in [
        json!({}),
        json!({"entities": [{"type": "sparkle"}], "is_automatic_forward": false, "via_bot": null}),
    ] {
        let update = json!({"message": message(more)});
        let message = heard(&stand_in, &rig, update).await.unwrap();
        assert_eq!((message.text.as_str(), message.direct), ("2", false));
    }
}

#[tokio::test]
async fn an_update_too_deep_to_parse_does_not_block_the_queue() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let deep = (0..150).fold(json!(0), |inner, _| json!([inner]));
    let _listening = rig.listen().await;
    let update = json!({"message": message(json!({"rich_message": deep}))});
    assert_eq!(heard(&stand_in, &rig, update).await, None);
}

#[tokio::test]
async fn a_mention_of_the_bot_at_either_end_is_removed() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    for (typed, read, mentions_bot) in [
        ("@askbridge_test_bot 2", "2", true),
        ("@AskBridge_Test_Bot, #K7F no", "#K7F no", true),
        ("2, @askbridge_test_bot", "2", true),
        ("@askbridge_test_bot", "", true),
        ("/help@askbridge_test_bot", "/help@askbridge_test_bot", true),
        (
            "is @askbridge_test_bot up",
            "is @askbridge_test_bot up",
            true,
        ),
        (
            "@askbridge_test_bot2 yes",
            "@askbridge_test_bot2 yes",
            false,
        ),
        ("@a界界界界界界界", "@a界界界界界界界", false),
    ] {
        let message = rig.say(Say::new(&rig.ana, &rig.shared, typed)).await;
        assert_eq!((&*message.text, message.mentions_bot), (read, mentions_bot));
    }
}

#[tokio::test]
async fn in_privacy_mode_only_replies_arrive_from_a_group() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    drop(rig.listen().await);
    assert!(rig.adapter.capabilities().sees_bare_messages);

    stand_in.turn_on_privacy_mode();
    let _listening = rig.listen().await;
    assert!(!rig.adapter.capabilities().sees_bare_messages);
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let bare = Say::new(&rig.ana, &rig.shared, "2");
    stand_in.say(bare.clone());
    let reply = rig.say(bare.quoting(&card)).await;
    assert_eq!(rig.inlet.messages(), [reply]);
}

#[tokio::test]
async fn quotes_are_recognised_when_get_me_fails() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    rig.world().arrange(Rule::new(Fault::Down).on(Call::Other));
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let reply = Say::new(&rig.ana, &rig.shared, "2").quoting(&card);
    assert!(rig.say(reply).await.quote.unwrap().own.is_some());
    assert!(!rig.adapter.capabilities().sees_bare_messages);
}

#[tokio::test]
async fn a_foreign_button_is_acknowledged_and_not_handed_over() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    let foreign = Control {
        payload: "tgq1:nonsense".to_owned(),
        ..card.controls[0].clone()
    };
    assert!(stand_in.press(&rig.ana, &card, &foreign).await);
    let told = || rig.world().find(|shown| shown.private_to.is_some());
    let told = eventually("the presser is told", told).await;
    assert_eq!(told.text, "This button is not one of this bridge's.");
    assert_eq!(rig.inlet.offered(), 0);
}

#[tokio::test]
async fn a_press_on_a_deleted_card_counts_but_names_no_message() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    rig.world().delete(&card.id);
    let press = rig.press(&card, "1.").await;
    assert_eq!((&press.chat, press.message), (&rig.shared.id, None));
}

#[tokio::test]
async fn markup_that_the_client_took_out_is_put_back() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    for typed in [
        "__init__",
        "🚀 **a __b ~~c~~__** ||d||`e`",
        "**`a b`**",
        "`rm -rf`",
        "2**3**4",
        "run ```make``` first",
        "run\n```sh\nmake\n  all\n```\nfirst",
        "```\nmake\n```",
        "see [**this** one](https://a.example/b)",
    ] {
        let message = rig.say(Say::new(&rig.ana, &rig.direct, typed)).await;
        assert_eq!((message.text.as_str(), message.unreadable), (typed, None));
        let emitted = rig.world().recording()["emitted"].take();
        let sent = &emitted.as_array().unwrap().last().unwrap()["message"];
        assert_ne!(sent["text"], typed);
    }
}

#[tokio::test]
async fn formatting_from_a_clients_menu_is_written_as_markup() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let entity = |kind: &str, offset: u64, length: u64| {
        let mut entity = json!({"type": kind, "offset": offset, "length": length});
        match kind {
            "text_link" => entity["url"] = "https://a.example/".into(),
            "text_mention" => entity["user"] = json!({"id": 8, "first_name": "Bo"}),
            _ => {}
        }
        json!([entity])
    };
    for (text, entities, typed) in [
        (
            "prod staging",
            entity("strikethrough", 0, 4),
            "~~prod~~ staging",
        ),
        (
            "🚀 this one",
            entity("text_link", 3, 4),
            "🚀 [this](https://a.example/) one",
        ),
        (
            "https://a.example",
            entity("text_link", 0, 17),
            "https://a.example",
        ),
        ("2", entity("strikethrough", 0, 1), "~~2~~"),
        ("2", entity("bold", 0, 1), "2"),
        ("1, 3", entity("code", 0, 4), "1, 3"),
        ("2. Prod", entity("bold", 0, 7), "2. Prod"),
        ("a\nb\nno", entity("blockquote", 0, 3), "> a\n> b\nno"),
        ("ask Bo now", entity("text_mention", 4, 2), "ask <@8> now"),
        ("now", entity("underline", 0, 3), "now"),
        ("2", entity("strikethrough", 1, u64::MAX), "2"),
    ] {
        let update = json!({"message": message(json!({"text": text, "entities": entities}))});
        assert_eq!(heard(&stand_in, &rig, update).await.unwrap().text, typed);
    }
}

#[tokio::test]
async fn only_a_real_mention_starts_a_message() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let (_, card) = rig.post(&rig.shared, &rig.card()).await;
    for (typed, expected) in [
        ("@bobby, look", true),
        ("@askbridge_test_bot @bobby look", true),
        ("@askbridge_test_bot 2", false),
        ("ask @bobby", false),
        ("@types/node", false),
        ("`@bobby`", false),
    ] {
        let message = rig
            .say(Say::new(&rig.ana, &rig.shared, typed).quoting(&card))
            .await;
        assert_eq!(message.starts_with_mention, expected, "{typed}");
    }
}
