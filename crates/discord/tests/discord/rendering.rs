//! What requests look like, and that every one of them is within Discord's limits.

use askbridge_channel::{Feedback, Outgoing, fit};
use askbridge_core::{Form, Style, Text, Timestamp};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::discord::DiscordStandIn;
use askbridge_testkit::{Call, Say, SayKind, StandIn, strategies};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::{a_minute_ago, rig};

#[test]
fn whatever_fits_is_accepted_and_shown_exactly() {
    let runtime = Runtime::new().unwrap();
    let stand_in = runtime.block_on(DiscordStandIn::start());
    let rig = rig(&stand_in);
    let fits = rig.adapter.capabilities().fits;
    let texts = prop_oneof![strategies::text(12, 3), strategies::text(40, 40)];
    let cases = (texts, strategies::any_controls(), any::<bool>());
    let outcome =
        TestRunner::new(strategies::seeded(200)).run(&cases, |(text, controls, plain)| {
            let count = controls.options.len() + controls.actions.len();
            for part in fit::split(&text, fits) {
                let message = Outgoing {
                    plain,
                    controls: Some(controls.clone()),
                    ..rig.outgoing(part)
                };
                let (_, shown) = runtime.block_on(rig.post(&rig.shared, &message));
                // Discord trims a message.
                let expected = message.text.unstyled();
                prop_assert_eq!(
                    shown.text.trim(),
                    expected.trim(),
                    "{}",
                    shown.raw["content"]
                );
                prop_assert_eq!(shown.controls.len(), count);
                prop_assert!(shown.notified.is_empty() && !shown.previews);
            }
            Ok(())
        });
    outcome.unwrap();
    rig.assert_no_violations();
}

#[tokio::test]
async fn four_hundred_characters_fit_in_any_styles() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    let mut text = Text::default();
    for style in [Style::Bold, Style::Strike].into_iter().cycle().take(400) {
        text.push(style, "😀");
    }
    assert!((rig.adapter.capabilities().fits)(&text));
    let (_, shown) = rig.post(&rig.shared, &rig.outgoing(text)).await;
    assert_eq!(shown.text, "😀".repeat(400));
}

#[tokio::test]
async fn options_are_buttons_while_everything_fits_in_five_rows() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    for (options, actions, expected) in [
        (2, 2, vec![2, 2]),
        (20, 5, vec![5, 5, 5, 5, 5]),
        (22, 2, vec![5, 5, 5, 5, 4]),
        (20, 6, vec![1, 5, 1]),
    ] {
        let mut card = rig.card();
        let labels = vec!["Region".to_owned(); options];
        card.controls = Some(strategies::controls(&labels, false, actions));
        let (_, shown) = rig.post(&rig.shared, &card).await;
        let rows = shown.raw["components"].as_array().unwrap().iter();
        let sizes = rows.map(|row| row["components"].as_array().unwrap().len());
        assert_eq!(sizes.collect::<Vec<_>>(), expected);
    }
}

fn last(rig: &Rig<'_>, call: Call) -> Value {
    let mut requests = rig.world().requests().into_iter();
    requests.rfind(|request| request.call == call).unwrap().body
}

/// With `ASKBRIDGE_RECORDING` set, it also writes a file for `tools/xtask/assets/judges/judge_discord.py`.
#[tokio::test]
async fn the_main_payloads() {
    let stand_in = DiscordStandIn::start().await;
    let rig = rig(&stand_in);
    let _listening = rig.listen().await;
    let mut card = rig.card();
    card.text = Text::default()
        .with(Style::Bold, "deployer")
        .with(Style::Plain, " asks #K7F, for ")
        .with(Style::Mention(rig.ana.id.clone()), "Ana")
        .with(
            Style::Plain,
            "\nRename max_conn, as in https://a.example/x_y?\n",
        )
        .with(Style::Pre, "max_conn = 2 * n")
        .with(Style::Plain, "\n1. Staging\n2. Production\nUntil ");
    card.text
        .append(&strategies::time(Timestamp::from_seconds(1_800_000_000)));
    let (posted, shown) = rig.post(&rig.thread, &card).await;
    insta::assert_json_snapshot!("card", last(&rig, Call::Post));

    rig.press(&shown, "1.").await;
    insta::assert_json_snapshot!("quiet", last(&rig, Call::Feedback));
    rig.inlet
        .queue_feedback(Feedback::Tell("Bo answered: *.log".to_owned()));
    rig.press(&shown, "1.").await;
    insta::assert_json_snapshot!("tell", last(&rig, Call::Feedback));
    rig.inlet.queue_feedback(Feedback::Open(Form {
        payload: card.controls.clone().unwrap().actions[1].payload.clone(),
        title: "Your answer".to_owned(),
        label: "Answer".to_owned(),
        question: "Where should\nv1.4 go first?".to_owned(),
        initial: Some("canary".to_owned()),
        max_length: 3000,
    }));
    rig.press(&shown, "Other").await;
    insta::assert_json_snapshot!("form", last(&rig, Call::Feedback));
    let form = rig.world().take_form(&rig.ana.id).unwrap();
    assert!(stand_in.submit(&rig.ana, &form, "canary").await);

    let labels = vec!["Region".to_owned(); 25];
    card.controls = Some(strategies::controls(&labels, true, 1));
    let shown = rig.edit(&posted, &card).await;
    rig.press(&shown, "3.").await;
    let mut select = last(&rig, Call::Edit)["components"][0].take();
    select["components"][0]["options"]
        .as_array_mut()
        .unwrap()
        .truncate(2);
    insta::assert_json_snapshot!("start_of_multi_select", select);

    stand_in.archive(&rig.thread);
    rig.edit(&posted, &rig.outgoing(Text::plain("Answered by Ana")))
        .await;
    insta::assert_json_snapshot!("closed", last(&rig, Call::Edit));

    for kind in [
        SayKind::Text,
        SayKind::Media,
        SayKind::Forward,
        SayKind::Anonymous,
        SayKind::Edit,
    ] {
        stand_in.say(
            Say::new(&rig.ana, &rig.thread, "2")
                .quoting(&shown)
                .kind(kind),
        );
    }
    let replies = rig
        .adapter
        .replies(&posted.place, a_minute_ago())
        .await
        .unwrap();
    for private_to in [None, Some(rig.ana.id.clone())] {
        let hint = Outgoing {
            private_to,
            reply_to: Some(replies[0].id.clone()),
            ..rig.outgoing(Text::plain("That ask is settled."))
        };
        let (_, hint) = rig.post(&rig.thread, &hint).await;
        assert!(hint.notified.is_empty());
    }
    rig.assert_no_violations();
    if let Some(path) = std::env::var_os("ASKBRIDGE_RECORDING") {
        std::fs::write(path, rig.world().recording().to_string()).unwrap();
    }
}
