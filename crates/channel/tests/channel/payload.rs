//! What buttons carry.

use askbridge_channel::payload::{MAX_BYTES, decode, encode};
use askbridge_core::{Action, AskId, Field, Marks, Payload};
use proptest::prelude::*;

use crate::seeded;

const ASK: &str = "01kd9z7m3qv8x2c5n6p4r0t1wb";

fn done(ticks: u32, text: bool, note: bool) -> Action {
    Action::Done(Marks { ticks, text, note })
}

/// Buttons that are already in chats carry these payloads, so add rows but never change one.
#[test]
fn posted_payloads_keep_their_meaning() {
    for (tail, action) in [
        (
            "o0",
            Action::Choose {
                option: 0,
                noted: false,
            },
        ),
        (
            "o24n",
            Action::Choose {
                option: 24,
                noted: true,
            },
        ),
        ("s10", Action::Set(10)),
        ("c11", Action::Clear(11)),
        ("m", Action::Menu { noted: false }),
        ("mn", Action::Menu { noted: true }),
        ("d0", done(0, false, false)),
        ("ddt", done(0b1101, true, false)),
        ("d10n", done(0b10000, false, true)),
        ("d1fffffftn", done((1 << 25) - 1, true, true)),
        ("t", Action::Open(Field::Other)),
        ("w", Action::Open(Field::Note)),
        ("b", Action::Back),
        ("r", Action::StartOver),
        ("x", Action::Dismiss),
    ] {
        let text = format!("tgq1:{ASK}:12:3:{tail}");
        let ask = AskId::parse(&format!("ask_{ASK}")).unwrap();
        let payload = Payload {
            ask,
            delivery: 12,
            question: 3,
            action,
        };
        assert_eq!(encode("tgq1:", &payload), text);
        assert_eq!(decode("tgq1:", &text), Some(payload));
    }
}

#[test]
fn the_longest_payload_is_within_telegrams_64_bytes() {
    let (ask, action) = (AskId::from_bits(u128::MAX), done(u32::MAX, true, true));
    let text = encode(
        "tgq1:",
        &Payload {
            ask,
            delivery: 999_999,
            question: 4,
            action,
        },
    );
    assert_eq!(MAX_BYTES, 64);
    assert!(text.is_ascii() && text.len() <= MAX_BYTES, "{text}");
}

#[test]
fn near_misses_are_refused() {
    let tails = [
        "",
        "0:0",
        "0:0:",
        "0:0:o",
        "0:0:o01",
        "0:0:o+1",
        "0:0:o1:",
        "0:0:xn",
        "0:0:dF",
        "0:0:d1nt",
        "0:0:é",
        "-1:0:x",
        "0:99999999999999999999:x",
    ];
    let others = [
        format!("slq1:{ASK}:0:0:x"),
        format!("tgq1:{ASK}0:0:0:x"),
        format!("tgq1:{}:0:0:x", ASK.to_uppercase()),
    ];
    for text in tails
        .map(|tail| format!("tgq1:{ASK}:{tail}"))
        .iter()
        .chain(&others)
    {
        assert_eq!(decode("tgq1:", text), None, "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn whatever_decodes_has_one_spelling(tail in "[01]{1,2}:[0+4]:[oscmdtwbrx界][019af]{0,2}[tn]{0,2}") {
        let text = format!("ocq1:{ASK}:{tail}");
        if let Some(payload) = decode("ocq1:", &text) {
            prop_assert_eq!(encode("ocq1:", &payload), text);
        }
    }
}
