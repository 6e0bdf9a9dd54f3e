use std::collections::BTreeSet;

use askbridge_channel::{ErrorKind, Feedback, Outgoing, fit};
use askbridge_core::{Place, Style, Text, Timestamp};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::telegram::TelegramStandIn;
use askbridge_testkit::{Call, Say, Shown, StandIn, strategies};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use crate::rig;

fn last_body(rig: &Rig<'_>, call: Call) -> Value {
    let mut requests = rig.world().requests().into_iter();
    requests.rfind(|request| request.call == call).unwrap().body
}

fn entity_kinds(shown: &Shown) -> Vec<&str> {
    let entities = shown.raw["entities"].as_array().into_iter().flatten();
    entities.map(|e| e["type"].as_str().unwrap()).collect()
}

fn assert_exact_and_inert(shown: &Shown, text: &Text) {
    assert_eq!(shown.text, text.unstyled());
    assert_eq!(shown.notified, Vec::<String>::new());
    assert!(!entity_kinds(shown).contains(&"bot_command"), "{text:?}");
    assert!(!shown.previews);
}

#[tokio::test]
async fn the_main_requests_match_their_snapshots() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let ana = Text::default().with(Style::Mention(rig.ana.id.clone()), "Ana");
    let mut text = Text::plain("🚀 deployer asks #K7F\n")
        .with(Style::Bold, "Tell @ops about /deploy?")
        .with(Style::Plain, "\n")
        .with(Style::Pre, "a < b")
        .with(Style::Plain, "\nUntil ");
    text.append(&strategies::time(Timestamp::from_seconds(1_800_000_000)));
    let labels = ["Staging", "Production"].map(str::to_owned);
    let card = Outgoing {
        controls: Some(strategies::controls(&labels, true, 4)),
        ..rig.outgoing(Text::join([&text, &ana], "\n"))
    };
    let (posted, shown) = rig.post(&rig.thread, &card).await;
    insta::assert_json_snapshot!("card", sorted(last_body(&rig, Call::Post)));

    rig.inlet
        .queue_feedback(Feedback::Tell("Bo was first.".to_owned()));
    rig.press(&shown, "1.").await;
    insta::assert_json_snapshot!("alert", sorted(last_body(&rig, Call::Feedback)));

    let prompt = Outgoing {
        prompt: true,
        reply_to: Some(posted.id.clone()),
        ..rig.outgoing(ana.with(Style::Plain, ", reply with your answer."))
    };
    rig.post(&rig.thread, &prompt).await;
    insta::assert_json_snapshot!("prompt", sorted(last_body(&rig, Call::Post)));

    let closed = rig.outgoing(Text::plain("Answered"));
    rig.edit(&posted, &closed).await;
    insta::assert_json_snapshot!("closed", sorted(last_body(&rig, Call::Edit)));
    rig.assert_no_violations();
}

/// Sorts a body's keys, because their order depends on which features other crates turn on in
/// `serde_json`.
fn sorted(mut body: Value) -> Value {
    body.sort_all_objects();
    body
}

#[test]
fn any_text_that_fits_is_shown_exactly_with_any_controls() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let stand_in = runtime.block_on(TelegramStandIn::start());
    let rig = rig(&stand_in);
    let fits = rig.adapter.capabilities().fits;
    let texts = prop_oneof![
        strategies::text(8, 6),
        strategies::text(300, 3),
        strategies::text(6, 900),
    ];
    let cases = (texts, strategies::any_controls(), any::<bool>());
    let outcome = TestRunner::new(strategies::seeded(96)).run(&cases, |(text, controls, plain)| {
        let text = fit::shorten_text(&text, fits);
        let buttons = controls.options.len() + controls.actions.len();
        let message = Outgoing {
            controls: Some(controls),
            plain,
            ..rig.outgoing(text.clone())
        };
        let (_, shown) = runtime.block_on(rig.post(&rig.shared, &message));
        assert_exact_and_inert(&shown, &text);
        let payloads: BTreeSet<_> = shown.controls.iter().map(|c| &c.payload).collect();
        assert_eq!(payloads.len(), buttons);
        assert!(payloads.iter().all(|payload| payload.starts_with("tgq1:")));
        assert!(!plain || entity_kinds(&shown).is_empty());
        Ok(())
    });
    outcome.unwrap();
    rig.assert_no_violations();
}

#[tokio::test]
async fn names_and_commands_become_code_and_paths_and_addresses_do_not() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let across_spans = Text::plain("@").with(Style::Bold, "someone");
    for (text, entities) in [
        (Text::plain("@someone, /stop or /stop@other_bot"), 3),
        (
            Text::plain("/usr/bin a/b ana@a.example https://a.example/x"),
            0,
        ),
        (across_spans, 1),
    ] {
        let (_, shown) = rig.post(&rig.shared, &rig.outgoing(text.clone())).await;
        assert_exact_and_inert(&shown, &text);
        assert_eq!(shown.raw["text"], text.unstyled(), "nothing is inserted");
        assert_eq!(entity_kinds(&shown), vec!["code"; entities]);
    }
}

#[tokio::test]
async fn past_a_hundred_entities_only_the_mention_notifies() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let mut text = Text::default();
    for _ in 0..150 {
        text = text
            .with(Style::Code, "@someone")
            .with(Style::Plain, " /a ");
    }
    text.push(Style::Mention(rig.ana.id.clone()), "Ana");
    let (_, shown) = rig.post(&rig.shared, &rig.outgoing(text.clone())).await;
    assert_eq!(shown.text, text.unstyled());
    assert_eq!(shown.notified, [rig.ana.id.as_str()]);
    assert!(!entity_kinds(&shown).contains(&"bot_command"));

    let _listening = rig.listen().await;
    let reply = Say::new(&rig.ana, &rig.shared, "1").quoting(&shown);
    let quote = rig.say(reply).await.quote.unwrap();
    assert_eq!(quote.own.unwrap().0, text.unstyled());
}

#[tokio::test]
async fn what_telegram_would_refuse_is_still_posted() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let no_user = Text::default().with(Style::Mention("ana".to_owned()), "@someone");
    for text in [Timestamp::EPOCH, Timestamp::MAX]
        .map(strategies::time)
        .into_iter()
        .chain([no_user])
    {
        let (_, shown) = rig.post(&rig.shared, &rig.outgoing(text.clone())).await;
        assert_exact_and_inert(&shown, &text);
    }
    let (_, blank) = rig
        .post(&rig.shared, &rig.outgoing(Text::plain(" \n ")))
        .await;
    assert_eq!(blank.text, "…");
    rig.assert_no_violations();
}

#[tokio::test]
async fn the_general_topic_is_the_chat_itself() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let general = Place {
        thread: Some("1".to_owned()),
        ..rig.shared.place()
    };
    let posted = rig.adapter.post(&general, &rig.card()).await.unwrap();
    assert_eq!(posted.place, rig.shared.place());
}

#[tokio::test]
async fn a_post_follows_its_group_to_a_supergroup() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let (old, _) = rig.post(&rig.shared, &rig.card()).await;
    let supergroup = stand_in.migrate(&rig.shared);
    let reminder = Outgoing {
        reply_to: Some(old.id.clone()),
        ..rig.card()
    };
    let (posted, shown) = rig.post(&rig.shared, &reminder).await;
    assert_eq!((posted.place, shown.chat), (supergroup.place(), supergroup));
    assert_eq!(last_body(&rig, Call::Post).get("reply_parameters"), None);

    let error = rig.failure(rig.adapter.edit(&old.place, &old.id, &rig.card()).await);
    assert_eq!(error.kind, ErrorKind::MessageGone);
}

#[tokio::test]
async fn a_private_post_goes_to_the_users_own_chat_once_they_have_started_the_bot() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    let cy = stand_in.user(3, "Cy");
    let hint = Outgoing {
        private_to: Some(cy.id.clone()),
        reply_to: Some("12".to_owned()),
        ..rig.outgoing(Text::plain("You may not answer this."))
    };
    let error = rig.failure(rig.adapter.post(&rig.thread.place(), &hint).await);
    assert_eq!(error.kind, ErrorKind::ChatGone);
    assert!(error.reason.contains("press Start"), "{error}");
    assert_eq!(rig.world().messages(), []);

    let direct = stand_in.direct_chat(&cy);
    let (posted, shown) = rig.post(&rig.thread, &hint).await;
    assert_eq!((posted.place, shown.chat), (direct.place(), direct));
    assert_eq!(last_body(&rig, Call::Post).get("reply_parameters"), None);
}

#[tokio::test]
async fn three_short_actions_share_a_row() {
    let stand_in = TelegramStandIn::start().await;
    let rig = rig(&stand_in);
    for (labels, rows) in [
        (["Other…", "Ask back…", "More…"], 1),
        (["Andere…", "Nachfragen…", "Mehr…"], 1),
        (["Ana", "Bartholomew Roberts", "Cy"], 2),
    ] {
        let mut controls = strategies::controls(&[], false, 3);
        for (button, label) in controls.actions.iter_mut().zip(labels) {
            button.label = label.to_owned();
        }
        let card = Outgoing {
            controls: Some(controls),
            ..rig.card()
        };
        rig.post(&rig.shared, &card).await;
        let keyboard = last_body(&rig, Call::Post)["reply_markup"]["inline_keyboard"].take();
        assert_eq!(keyboard.as_array().unwrap().len(), rows, "{labels:?}");
    }
}
