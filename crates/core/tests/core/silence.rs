//! Nobody is left to think that they answered.

use askbridge_core::claim::{
    CandidateCards, Card, Claim, CodedAsk, IncomingMessage, claim, codes_in,
};
use askbridge_core::present::ReplyModes;
use askbridge_core::reply::Unreadable;
use askbridge_core::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::scene::*;
use crate::seeded;

/// No command and no mention is among these, since those are not aimed at a card.
const PIECES: &[&str] = &[
    "1",
    "2",
    "7",
    "1,2",
    "red",
    "Yes",
    "no",
    "ok",
    "👍",
    "why?",
    "ask:",
    "answer:",
    "note:",
    "dismiss",
    "dismiss:",
    "back",
    "start over",
    "/tmp",
    "let me look",
    "K3F",
    "K5F",
    "K9F",
    "\n",
    "\u{200B}",
    "",
];
const UNREADABLE: [Unreadable; 8] = [
    Unreadable::NoText,
    Unreadable::WithAttachment,
    Unreadable::WithQuotation,
    Unreadable::Split,
    Unreadable::Edited,
    Unreadable::Forwarded,
    Unreadable::Anonymous,
    Unreadable::Hidden,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Aim {
    Quote,
    Code,
    Thread,
    DirectChat,
    BotMention,
}

fn scenes() -> impl Strategy<Value = Vec<Ask>> {
    let modes = select(
        &[
            ClaimMode::Careful,
            ClaimMode::Careful,
            ClaimMode::All,
            ClaimMode::Off,
        ][..],
    );
    let shape = (
        0..3usize,
        1..3usize,
        any::<[bool; 4]>(),
        modes,
        select(&Language::ALL[..]),
    );
    prop::collection::vec(shape, 1..3).prop_map(|shapes| {
        let ask = |(number, (options, count, flags, mode, language)): (
            usize,
            (usize, usize, [bool; 4], _, _),
        )| {
            let [multi, other, permission, has_draft] = flags;
            let labels = [&[][..], &["red", "green"], &["Allow", "Deny"]][options];
            let asked = Question {
                allow_other: other || labels.is_empty(),
                ..question(labels, multi && options == 1)
            };
            let mut scene = Scene::new(vec![asked; count]);
            if has_draft {
                scene.act(
                    "bo",
                    Act::Submit {
                        question: 0,
                        field: Field::Note,
                        text: "mine".into(),
                    },
                );
            }
            let mut ask = scene.ask;
            (ask.id, ask.code) = (
                AskId::from_bits(number as u128),
                Code::parse(["K3F", "K5F"][number]).unwrap(),
            );
            (ask.policy.claim, ask.policy.language) = (mode, language);
            ask.request.kind = if permission {
                AskKind::Permission
            } else {
                AskKind::Question
            };
            ask
        };
        shapes.into_iter().enumerate().map(ask).collect()
    })
}

proptest! {
    #![proptest_config(seeded(6000))]

    #[test]
    fn a_responders_message_aimed_at_an_open_card_is_taken_or_gets_a_hint(
        asks in scenes(),
        aim in select(&[Aim::Quote, Aim::Code, Aim::Thread, Aim::DirectChat, Aim::BotMention][..]),
        pieces in prop::collection::vec(select(PIECES), 0..4),
        unreadable in prop::option::weighted(0.2, select(&UNREADABLE[..])),
        delivery in 0..2usize,
        direct in any::<bool>(),
    ) {
        let code = if aim == Aim::Code { "K3F " } else { "" };
        let text = format!("{code}{}", pieces.join(" "));
        let (ana, now) = (in_chat("ana"), Timestamp::from_millis(2000));
        let message = IncomingMessage {
            actor: &ana,
            text: &text,
            unreadable,
            direct: direct || aim == Aim::DirectChat,
            addresses_bot: matches!(aim, Aim::Quote | Aim::BotMention),
            quote: (aim == Aim::Quote).then_some("m0"),
            thread: (aim == Aim::Thread).then_some("m0"),
            stamp: Stamp::exact(now),
            received_at: now,
            now, has_files: false, starts_with_mention: false, can_quote: true, };
        let card = |ask| Card { ask, delivery };
        let codes = codes_in(&text);
        let coded = asks.iter().filter(|ask| codes.contains(&ask.code));
        let cards = CandidateCards {
            quoted: message.quote.map(|_| card(&asks[0])),
            coded: coded.map(|ask| CodedAsk { ask, delivery: Some(delivery) }).collect(),
            threaded: message.thread.map(|_| card(&asks[0])),
            nearby: asks.iter().filter(|_| message.thread.is_none()).map(card).collect(), ..CandidateCards::default() };
        let mut scene = Scene::new(vec![question(&["a"], false)]);
        scene.now = now.millis();
        match claim(&message, &cards, &scene.directory.clone()) {
            Claim::Ignore => prop_assert!(false, "silence"),
            Claim::Hint(hint) => {
                let modes = ReplyModes { quotes: true, sees_bare_messages: true, reactions: false };
                let told = words::hint(&hint, modes, Language::English);
                prop_assert!(told.len() > 30 && !told.contains('{'), "{told}");
            }
            Claim::Take(replies) => {
                prop_assert!(unreadable.is_none() && !replies.is_empty());
                for taken in replies {
                    scene.ask = taken.ask.clone();
                    let verdict = scene.run(&on_card("ana", delivery, Act::Reply(taken.typed))).verdict;
                    let draft = |ask: &Ask| ask.deliveries[delivery].draft.clone();
                    let card_changes = !scene.ask.is_open() || draft(&scene.ask) != draft(taken.ask);
                    let told = words::verdict(&scene.ask, Some(delivery), &ana, &verdict);
                    prop_assert!(card_changes || told.is_some(), "{verdict:?} shows nothing");
                }
            }
        }
    }
}
