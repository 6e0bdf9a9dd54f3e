//! The test payloads of Slack's own SDKs, sent down a socket to the adapter.

use std::collections::BTreeMap;
use std::path::PathBuf;

use askbridge_channel::{ErrorKind, payload};
use askbridge_core::Place;
use askbridge_testkit::slack::SlackStandIn;
use serde_json::{Value, json};

use crate::{form, rig};

/// The input that a fixture file should give. An interaction is first given our payload.
enum Expected {
    Nothing,
    TurnedAway,
    Message {
        user: &'static str,
        text: &'static str,
    },
    /// The user's id and name, the chat, and the card unless it is ephemeral.
    Press(
        &'static str,
        &'static str,
        &'static str,
        Option<&'static str>,
    ),
    /// The user's id and name, and the text.
    Submission(&'static str, &'static str, &'static str),
}

#[rustfmt::skip]
const FILES: &[(&str, Expected)] = {
    use Expected::{Message, Nothing, Press, Submission, TurnedAway};
    &[
        ("java-BlockActionPayloadTest-0-block_actions", Press("UA8RXUSPL", "jtorrance", "CBR2V3XEX", Some("1548261231.000200"))),
        // A press in a view is in no chat, so it cannot be on a card.
        ("java-BlockActionPayloadTest-1-block_actions", Nothing),
        ("java-BlockActionPayloadTest-2-block_actions", Press("U111", "seratch", "C111", None)),
        ("java-BlockActionPayloadTest-3-block_actions", Press("U111", "seratch", "C111", Some("1661488735.191299"))),
        ("java-BlockActionPayloadTest-4-block_actions", Press("U111", "seratch", "C111", None)),
        ("java-BlockActionPayloadTest-5-block_actions", Press("U03E94MK0", "kaz", "D065ZJQQQAE", Some("1700455285.968429"))),
        ("java-EnvelopeTest-0-hello", Nothing),
        ("java-EnvelopeTest-1-interactive", Press("U111", "test-test-test", "C111", Some("1605853634.000400"))),
        // A mention also comes as a message, and must not count twice.
        ("java-EnvelopeTest-2-events_api", Nothing),
        ("java-ViewSubmissionPayloadTest-0-view_submission", Submission("U12345678", "user-name", "Just amazing!")),
        ("java-ViewSubmissionPayloadTest-1-view_submission", Submission("W111", "primary-owner", "test")),
        ("java-ViewSubmissionPayloadTest-3-view_submission", Submission("U03E94MK0", "kaz", "test")),
        ("py-app_mention", Nothing),
        ("py-block_actions", Nothing),
        ("py-disconnect", TurnedAway),
        ("py-hello", Nothing),
        ("py-message", Message { user: "U222", text: "<@U111> Hi here!" }),
    ]
};

#[tokio::test]
#[ignore = "needs the specs: run cargo xtask e2e"]
async fn outside_envelopes_give_the_right_input() {
    let mut frames = frames();
    for (name, expected) in FILES {
        let frame = frames.remove(*name);
        println!("{name}");
        check(frame.expect("the file exists"), expected).await;
    }
    assert_eq!(
        Vec::from_iter(frames.keys()),
        [""; 0],
        "files with no expectation"
    );
}

/// Some files are bare payloads, which get an envelope here.
fn frames() -> BTreeMap<String, Value> {
    let root = std::env::var_os("ASKBRIDGE_SPECS").expect("ASKBRIDGE_SPECS names the specs");
    let folder = std::fs::read_dir(PathBuf::from(root).join("slack/envelopes"));
    let paths = folder.expect("the specs hold slack/envelopes");
    let paths = paths.map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        let mut frame: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        if frame["type"] == "block_actions" || frame["type"] == "view_submission" {
            frame = json!({"envelope_id": "wrapped", "type": "interactive", "payload": frame});
        }
        (
            path.file_stem().unwrap().to_str().unwrap().to_owned(),
            frame,
        )
    };
    let is_json = |path: &PathBuf| path.extension().is_some_and(|end| end == "json");
    paths.filter(is_json).map(read).collect()
}

async fn check(mut frame: Value, expected: &Expected) {
    let stand_in = SlackStandIn::start().await;
    let rig = rig(&stand_in);
    let listening = rig.listen().await;
    let is_envelope = frame["envelope_id"].is_string();
    assert_eq!(stand_in.send_frame(&frame).await, is_envelope);

    let ours = form().payload;
    if frame["type"] == "interactive" {
        assert_eq!(rig.inlet.offered(), 0, "another app's payload is no input");
        frame["envelope_id"] = "ours".into();
        let (body, encoded) = (&mut frame["payload"], payload::encode("slq1:", &ours));
        if body["type"] == "block_actions" {
            body["actions"][0]["action_id"] = encoded.as_str().into();
            body["actions"][0]["value"] = encoded.into();
        } else {
            body["view"]["callback_id"] = encoded.into();
            body["view"]["private_metadata"] = json!(Place::chat("C1")).to_string().into();
        }
        assert!(stand_in.send_frame(&frame).await);
    }

    match *expected {
        Expected::TurnedAway => {
            let error = rig.ended(listening).await;
            assert_eq!(error.kind, ErrorKind::NotSent);
            assert!(error.reason.starts_with("too_many_websockets"));
        }
        Expected::Nothing => {
            assert!(stand_in.send_frame(&json!({"envelope_id": "next"})).await);
            assert_eq!((rig.inlet.offered(), rig.inlet.times_receiving()), (0, 1));
        }
        Expected::Message { user, text } => {
            let [message] = &rig.inlet.messages()[..] else {
                panic!("not one message")
            };
            assert_eq!((&*message.from.id, &*message.text), (user, text));
            assert_eq!(
                (&message.place, message.direct),
                (&Place::chat("C111"), false)
            );
            assert_eq!(message.stamp.at.seconds(), 1_610_241_741);
        }
        Expected::Press(user, name, chat, card) => {
            let [press] = &rig.inlet.presses()[..] else {
                panic!("not one press")
            };
            assert_eq!(
                (&*press.from.id, press.from.name.as_deref()),
                (user, Some(name))
            );
            assert_eq!((&*press.chat, &press.payload), (chat, &ours));
            assert_eq!(press.message.as_ref().map(|(id, _)| id.as_str()), card);
        }
        Expected::Submission(user, name, text) => {
            let [form] = &rig.inlet.submissions()[..] else {
                panic!("not one submission")
            };
            assert_eq!(
                (&*form.from.id, form.from.name.as_deref()),
                (user, Some(name))
            );
            assert_eq!(
                (&*form.chat, &*form.text, &form.payload),
                ("C1", text, &ours)
            );
        }
    }
}
