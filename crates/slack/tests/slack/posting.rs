//! Requests, their limits, and how their failures are classified.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{ErrorKind, Feedback, Outgoing, Scope, fit};
use askbridge_core::{Place, Style, Text, Timestamp};
use askbridge_slack::{Settings, Slack};
use askbridge_testkit::adapter_suite::Rig;
use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{Call, Fault, Rule, eventually, strategies};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use crate::{form, rig, settings};

/// The request for a snapshot, with sorted keys. The hashes in block ids are removed, because they
/// differ between compilers.
fn last_body(rig: &Rig<'_>) -> Value {
    let mut body = rig.world().requests().pop().unwrap().body;
    let blocks = body.get_mut("blocks").and_then(Value::as_array_mut);
    for block in blocks.into_iter().flatten() {
        let (start, _) = block["block_id"]
            .as_str()
            .unwrap()
            .rsplit_once('.')
            .unwrap();
        block["block_id"] = format!("{start}.HASH").into();
    }
    if let Some(ts) = body.get_mut("ts") {
        *ts = "TS".into();
    }
    body.sort_all_objects();
    body
}

#[tokio::test]
async fn the_main_payloads() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let mut card = rig.card();
    card.text = card
        .text
        .with(Style::Plain, "\n")
        .with(Style::Pre, "if a<b && c>d")
        .with(Style::Plain, "\n")
        .with(Style::Mention(rig.ana.id.clone()), "Ana")
        .with(Style::Plain, ", until ");
    card.text
        .append(&strategies::time(Timestamp::from_seconds(1_800_000_000)));
    let (posted, shown) = rig.post(&rig.thread, &card).await;
    insta::assert_json_snapshot!("card", last_body(&rig));

    let _listening = rig.listen().await;
    rig.inlet.queue_feedback(Feedback::Open(form()));
    rig.press(&shown, "Other").await;
    eventually("a form opens", || rig.world().take_form(&rig.ana.id)).await;
    insta::assert_json_snapshot!("form", last_body(&rig)["view"]);

    let closed = Outgoing {
        text: Text::plain("Ana answered: ").with(Style::Code, "Vec<u8>"),
        controls: None,
        ..card
    };
    rig.edit(&posted, &closed).await;
    insta::assert_json_snapshot!("closed", last_body(&rig));

    let plain = Outgoing {
        plain: true,
        ..closed
    };
    rig.post(&rig.shared, &plain).await;
    insta::assert_json_snapshot!("plain", last_body(&rig));
}

#[test]
fn any_text_that_fits_is_shown_exactly_with_any_controls() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let stand_in = runtime.block_on(SlackStandIn::start());
    let rig = rig(&stand_in);
    let (edited, _) = runtime.block_on(rig.post(&rig.shared, &rig.card()));
    let text = prop_oneof![strategies::text(8, 6), strategies::text(12, 200)];
    let controls = prop::option::of(strategies::any_controls());
    let cases = (text, controls, any::<bool>());
    let outcome = TestRunner::new(strategies::seeded(96)).run(&cases, |(text, controls, plain)| {
        let text = fit::split(&text, rig.adapter.capabilities().fits).remove(0);
        let message = Outgoing {
            controls,
            plain,
            ..rig.outgoing(text)
        };
        let controls = message.controls.iter();
        let buttons: Vec<_> = controls
            .flat_map(|c| c.options.iter().chain(&c.actions))
            .collect();
        let (_, posted) = runtime.block_on(rig.post(&rig.shared, &message));
        for shown in [posted, runtime.block_on(rig.edit(&edited, &message))] {
            prop_assert_eq!(&shown.text, &message.text.unstyled());
            prop_assert!(shown.notified.is_empty() && !shown.previews);
            prop_assert_eq!(shown.controls.len(), buttons.len());
            for (control, button) in shown.controls.iter().zip(&buttons) {
                let start = control.label.trim_end_matches([' ', '✓', '…']);
                prop_assert!(button.label.replace('\n', " ").starts_with(start));
                prop_assert!(control.payload.starts_with("slq1:"));
                prop_assert_eq!(control.label.ends_with('✓'), button.ticked);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_mention_notifies_in_plain_text_too_and_a_malformed_one_notifies_nobody() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let text = Text::default()
        .with(Style::Mention(rig.ana.id.clone()), "Ana")
        .with(Style::Mention("U1> <!channel".to_owned()), "Bo");
    for (plain, controls) in [(false, None), (true, None), (true, rig.card().controls)] {
        let message = Outgoing {
            plain,
            controls,
            ..rig.outgoing(text.clone())
        };
        let (_, shown) = rig.post(&rig.shared, &message).await;
        assert_eq!(shown.notified, [rig.ana.id.as_str()]);
    }
}

#[tokio::test]
async fn a_plain_edit_replaces_rich_text_when_markup_is_refused() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let (posted, _) = rig.post(&rig.shared, &rig.card()).await;
    rig.world().arrange(Rule::new(Fault::RefuseMarkup));
    let closed = Outgoing {
        plain: true,
        ..rig.outgoing(Text::default().with(Style::Bold, "Answered"))
    };
    assert_eq!(rig.edit(&posted, &closed).await.text, "Answered");
    rig.assert_no_violations();
}

#[tokio::test]
async fn text_that_is_empty_or_too_long_is_refused_without_a_request() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    for text in [String::new(), "&".repeat(601)] {
        let message = rig.outgoing(Text::plain(text));
        let error = rig.failure(rig.adapter.post(&rig.shared.place(), &message).await);
        assert_eq!(error.kind, ErrorKind::Refused);
    }
    assert!(rig.world().requests().is_empty());
}

#[tokio::test]
async fn a_user_id_addresses_the_direct_chat() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let (to, card) = (Place::chat(&rig.ana.id), rig.card());
    let posted = rig.adapter.post(&to, &card).await.unwrap();
    assert_eq!(posted.place, rig.direct.place());
    rig.adapter.edit(&to, &posted.id, &card).await.unwrap();
    assert_eq!(rig.calls(Call::Other), 0, "the post named the chat");

    let restarted = crate::rig(&stand_in);
    let found = restarted.adapter.find(&to, &card, posted.stamp.at).await;
    assert_eq!(found, Ok(Some(posted)));
    rig.assert_no_violations();
}

#[tokio::test]
async fn a_private_post_stays_in_its_thread_or_goes_to_the_direct_chat() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let hint = Outgoing {
        private_to: Some(rig.ana.id.clone()),
        ..rig.outgoing(Text::plain("Reply with 1 or 2."))
    };
    assert_eq!(rig.post(&rig.thread, &hint).await.1.chat, rig.thread);
    stand_in.leave(&rig.ana, &rig.shared);
    assert_eq!(rig.post(&rig.thread, &hint).await.1.chat, rig.direct);
}

#[tokio::test]
async fn posts_are_limited_for_a_chat_and_edits_for_the_workspace() {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let (posted, _) = rig.post(&rig.shared, &rig.card()).await;
    let wait = Duration::from_secs(7);
    rig.world().arrange(Rule::new(Fault::RateLimit(wait)));
    let post = rig.failure(rig.adapter.post(&posted.place, &rig.card()).await);
    let edit = rig.failure(
        rig.adapter
            .edit(&posted.place, &posted.id, &rig.card())
            .await,
    );
    let expected =
        [Scope::Chat, Scope::Connection].map(|scope| ErrorKind::RateLimited { wait, scope });
    assert_eq!([post.kind, edit.kind], expected);
}

#[tokio::test]
async fn a_post_that_cannot_connect_was_not_sent() {
    let stand_in = SlackStandIn::start().await;
    // The socket is bound but not listening, so the port refuses and nobody else can take it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let api_url = format!("http://{}/api", closed.local_addr().unwrap());
    let adapter = Slack::new(Settings {
        api_url: Some(api_url.parse().unwrap()),
        ..settings(&stand_in)
    });
    let rig = Rig::new(&stand_in, Arc::new(adapter.unwrap()));
    let error = rig.failure(rig.adapter.post(&rig.shared.place(), &rig.card()).await);
    assert_eq!(error.kind, ErrorKind::NotSent);
}

#[tokio::test]
async fn wrong_settings_say_what_to_mend() {
    let stand_in = SlackStandIn::start().await;
    let right = settings(&stand_in);
    assert!(!format!("{right:?}").contains("xoxb"));
    for token in ["", "two words", "line\nbreak", "界"] {
        let wrong = Settings {
            token: token.into(),
            ..right.clone()
        };
        let error = Slack::new(wrong).err().unwrap();
        assert!(error.reason.starts_with("token is empty or"), "{error}");
    }

    let swapped = Slack::new(Settings {
        token: right.app_token,
        app_token: right.token,
        ..right
    });
    let rig = Rig::new(&stand_in, Arc::new(swapped.unwrap()));
    let post = rig.failure(rig.adapter.post(&rig.shared.place(), &rig.card()).await);
    for error in [post, rig.ended(rig.start_listening()).await] {
        assert_eq!(error.kind, ErrorKind::Unauthorised);
        assert!(error.reason.contains("xapp-"), "{error}");
    }
}
