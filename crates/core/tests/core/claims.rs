//! Which ask a typed message is for: the table in `docs/reading.md`, row by row.

use askbridge_core::claim::{
    CandidateCards, Card, Claim, CodedAsk, IncomingMessage, claim, codes_in,
};
use askbridge_core::*;

use crate::scene::*;

/// A message from Ana, in the chat of each scene's card number `delivery`.
#[derive(Clone, Copy, Default)]
struct Message {
    direct: bool,
    quote: Option<&'static str>,
    in_thread: bool,
    delivery: usize,
    /// When the message was sent, in milliseconds after the cards were posted.
    after: i64,
}

fn scene(number: u64) -> Scene {
    let mut scene = Scene::new(vec![question(&["Yes", "No"], false)]);
    scene.ask.id = AskId::from_bits(number.into());
    scene.ask.code = Code::parse(&format!("K{number}F")).unwrap();
    scene.ask.expires_at = None;
    scene
}

/// Returns `take`, `hint` or `-` for each text. Quotes and threads are those of the first scene's
/// card.
fn claims(scenes: &[&Scene], message: Message, texts: &[&str]) -> String {
    let cards: Vec<Card<'_>> = scenes
        .iter()
        .map(|scene| Card {
            ask: &scene.ask,
            delivery: message.delivery,
        })
        .collect();
    let at = Timestamp::from_millis(1000 + message.after);
    let one = |text: &&str| {
        let codes = codes_in(text);
        let around = CandidateCards {
            quoted: (message.quote == Some("m0")).then_some(cards[0]),
            coded: cards
                .iter()
                .filter(|card| codes.contains(&card.ask.code))
                .map(|card| CodedAsk {
                    ask: card.ask,
                    delivery: Some(card.delivery),
                })
                .collect(),
            threaded: message.in_thread.then_some(cards[0]),
            nearby: cards.clone(),
            ..CandidateCards::default()
        };
        let said = IncomingMessage {
            actor: &in_chat("ana"),
            text,
            direct: message.direct,
            quote: message.quote,
            thread: message.in_thread.then_some("m0"),
            stamp: Stamp::exact(at),
            received_at: at,
            addresses_bot: false,
            now: at,
            unreadable: None,
            has_files: false,
            starts_with_mention: false,
            can_quote: true,
        };
        match claim(&said, &around, &scenes[0].directory) {
            Claim::Take(..) => "take",
            Claim::Hint { .. } => "hint",
            Claim::Ignore => "-",
        }
    };
    texts.iter().map(one).collect::<Vec<_>>().join(" ")
}

/// A key, a label, free text, and marked free text.
const KINDS: &[&str] = &["2", "yes", "back in 10", "answer: later"];

#[test]
fn one_open_ask_claims_by_where_the_message_stands() {
    let shared = Message::default();
    let direct = Message {
        direct: true,
        ..shared
    };
    for (message, expected) in [
        (
            Message {
                quote: Some("m0"),
                ..shared
            },
            "take take take take",
        ),
        (
            Message {
                in_thread: true,
                ..direct
            },
            "take take take take",
        ),
        (
            Message {
                in_thread: true,
                ..shared
            },
            "take take hint take",
        ),
        (direct, "take take take take"),
        (
            Message {
                after: 3_599_999,
                ..direct
            },
            "take take take take",
        ),
        (
            Message {
                after: 3_600_000,
                ..direct
            },
            "take take hint hint",
        ),
        (
            Message {
                delivery: 1,
                ..shared
            },
            "take hint - hint",
        ),
        (shared, "hint hint - hint"),
        (
            Message {
                quote: Some("another"),
                delivery: 1,
                ..shared
            },
            "- - - -",
        ),
        (
            Message {
                quote: Some("another"),
                ..direct
            },
            "hint hint hint hint",
        ),
        (
            Message {
                after: -1,
                ..direct
            },
            "- - - -",
        ),
    ] {
        assert_eq!(claims(&[&scene(1)], message, KINDS), expected);
    }
}

#[test]
fn several_open_asks_need_a_code_or_a_quote() {
    let (both, shared) = ([&scene(1), &scene(2)], Message::default());
    assert_eq!(claims(&both, shared, KINDS), "hint hint - hint");
    assert_eq!(
        claims(
            &both,
            Message {
                direct: true,
                ..shared
            },
            KINDS
        ),
        "hint hint hint hint"
    );
    assert_eq!(
        claims(&both, shared, &["k2f 1", "#K1F: later", "K3F 1", "see K1F"]),
        "take take hint -"
    );
    let quoting = Message {
        quote: Some("m0"),
        ..shared
    };
    assert_eq!(
        claims(&both, quoting, &["1", "K1F 1", "K2F 1"]),
        "take take hint"
    );
}

#[test]
fn an_ask_that_just_settled_holds_back_bare_replies_unless_they_answered_it() {
    for (by, after, expected) in [
        ("bo", 119_999, "hint"),
        ("bo", 120_000, "take"),
        ("ana", 1, "take"),
    ] {
        let mut settled = scene(2);
        settled.act(by, typed("1", 1000));
        let message = Message {
            direct: true,
            after,
            ..Message::default()
        };
        assert_eq!(claims(&[&scene(1), &settled], message, &["1"]), expected);
    }
}

#[test]
fn commands_are_never_claimed() {
    let direct = Message {
        direct: true,
        ..Message::default()
    };
    let texts = [
        "/start",
        "/whoami@bot",
        "Help",
        "Status?",
        "/etc/hosts",
        "/tmp",
    ];
    assert_eq!(claims(&[&scene(1)], direct, &texts), "- - - - take take");
    assert_eq!(
        claims(
            &[&scene(1)],
            Message {
                quote: Some("m0"),
                ..direct
            },
            &texts
        ),
        "- - take take take take"
    );
}

#[test]
fn a_binding_can_claim_more_or_nothing() {
    let mut scene = scene(1);
    scene.ask.policy.claim = ClaimMode::All;
    assert_eq!(
        claims(&[&scene], Message::default(), KINDS),
        "take take take take"
    );
    scene.ask.policy.claim = ClaimMode::Off;
    let quoting = Message {
        quote: Some("m0"),
        direct: true,
        ..Message::default()
    };
    assert_eq!(claims(&[&scene], quoting, KINDS), "hint hint hint hint");
}

#[test]
fn several_codes_are_taken_only_as_one_line_for_each_open_ask() {
    let (a, b, mut settled) = (scene(3), scene(5), scene(6));
    settled.act("bo", typed("1", 1000));
    for (text, expected) in [
        ("K3F 1\n\n#k5f: no", "take"),
        ("K3F answer: first\nand second", "take"),
        ("K3F 1\nK5F 2\nthanks", "hint"),
        ("here goes\nK3F 1", "hint"),
        ("K3F 1\nK6F 1", "hint"),
        ("K3F 1\nK9F 1", "hint"),
        ("K3F 1\nK3F 2", "hint"),
        ("K3F 1, K5F 2", "hint"),
        ("K3F 1 and #K5F 2", "hint"),
        ("K9F 1", "hint"),
    ] {
        assert_eq!(
            claims(&[&a, &b, &settled], Message::default(), &[text]),
            expected,
            "{text:?}"
        );
    }
}

#[test]
fn talk_among_people_gets_a_hint_only_in_a_direct_chat() {
    let quoting = Message {
        quote: Some("m0"),
        ..Message::default()
    };
    let talk = &["@Cy can you take this one", "K1F @Cy yours"];
    assert_eq!(claims(&[&scene(1)], quoting, talk), "- -");
    assert_eq!(
        claims(
            &[&scene(1)],
            Message {
                direct: true,
                ..quoting
            },
            talk
        ),
        "take take"
    );
    let mut scene = scene(1);
    let refused = Verdict::Refused(Refusal::Unclear(reply::Unclear::Talk));
    assert_eq!(scene.act("ana", typed(talk[0], 1000)), refused);
}

#[test]
fn chatter_gets_one_hint_for_each_person_and_a_likely_answer_always_gets_one() {
    let (mut scene, in_thread) = (
        scene(1),
        Message {
            in_thread: true,
            ..Message::default()
        },
    );
    let texts = &["let me look", "one moment", "prod"];
    let hinted = |name: &str| Command::Hinted {
        actor: in_chat(name),
        is_chatter: true,
    };
    scene.run(&hinted("bo"));
    assert_eq!(claims(&[&scene], in_thread, texts), "hint hint hint");
    scene.run(&hinted("ana"));
    assert_eq!(claims(&[&scene], in_thread, texts), "- - hint");
}

#[test]
fn a_code_is_known_however_it_is_set_and_a_mistyped_one_answers_nothing() {
    let direct = Message {
        direct: true,
        ..Message::default()
    };
    assert_eq!(
        claims(&[&scene(7), &scene(9)], direct, &["`K7F` 2", "**K7F** 2"]),
        "take take"
    );
    assert_eq!(claim::leading_code("K7F — 2").unwrap().1, "2");
    let mistyped = &[
        "K7G 2 note: after five",
        "K7G answer: no",
        "K7G dismiss: not now",
    ];
    assert_eq!(claims(&[&scene(9)], direct, mistyped), "hint hint hint");
}

#[test]
fn a_key_that_may_be_for_a_withheld_card_answers_no_other() {
    let (direct, mut withheld) = (
        Message {
            direct: true,
            ..Message::default()
        },
        scene(7),
    );
    withheld.ask.deliveries[0].withheld_since = Some(Timestamp::from_millis(900));
    assert_eq!(claims(&[&withheld, &scene(9)], direct, &["1"]), "hint");
    assert_eq!(claims(&[&withheld], direct, &["1"]), "hint");
}
