//! Planning a card's messages, also from records that the release wrote.

use std::time::Duration;

use askbridge_channel::fit::utf16_len;
use askbridge_channel::plan::{Step, digest, next_step, posts_in_doubt, unstable_digest};
use askbridge_channel::{Backlog, Capabilities, Outgoing, Pace};
use askbridge_core::{Actor, Ask, AskKind, CardMessage, Held, HeldAct, Role, Style, Text, Via};

const PACE: Pace = Pace {
    burst: 1,
    every: Duration::ZERO,
};
const CHAT: Capabilities = Capabilities {
    fits: |text| utf16_len(&text.unstyled()) <= 2000,
    buttons: true,
    reactions: false,
    forms: true,
    edits: true,
    quotes: true,
    threads_are_chats: false,
    sees_bare_messages: true,
    ephemeral: false,
    backlog: Backlog::Queue,
    chat_pace: |_| PACE,
    connection_pace: PACE,
    read_pace: PACE,
};

/// An ask as the release stored it, with its one message taken out.
fn released(details: &str) -> (Ask, CardMessage) {
    let mut ask: Ask = serde_json::from_str(include_str!("released_ask.json")).unwrap();
    ask.request.details = Some(details.to_owned());
    let main = ask.deliveries[0].messages.remove(0);
    (ask, main)
}

fn long_details() -> String {
    "See https://a.example/log for more.\n".repeat(200)
}

fn part(like: &CardMessage, shows: u64) -> CardMessage {
    CardMessage {
        role: Role::Part,
        shows: Some(shows),
        ..like.clone()
    }
}

/// Follows the plan to its end, and returns what it posted.
fn finish(ask: &mut Ask, like: &CardMessage) -> Vec<Text> {
    let mut posted = Vec::new();
    for _ in 0..20 {
        let step = next_step(ask, 0, &CHAT);
        let messages = &mut ask.deliveries[0].messages;
        match step {
            None => return posted,
            Some(Step::Post(post)) => {
                messages.push(CardMessage {
                    role: post.role,
                    ..part(like, digest(&post.message))
                });
                posted.push(post.message.text);
            }
            Some(Step::Edit(edit)) => {
                let main = messages.iter_mut().rfind(|m| m.role != Role::Part);
                main.unwrap().shows = Some(digest(&edit.message));
            }
            Some(step) => panic!("{step:?}"),
        }
    }
    panic!("the plan has no end");
}

fn posted_afresh(details: &str) -> Vec<Text> {
    let (mut ask, main) = released(details);
    finish(&mut ask, &main)
}

#[test]
fn the_digest_never_changes() {
    let message = Outgoing {
        text: Text::plain("Go").with(Style::Bold, "?"),
        ..Outgoing::default()
    };
    // `a1`, and the start of the SHA-256 hash of `5:plain0:2:Go4:bold0:1:?`.
    assert_eq!(digest(&message), 0x6131_a2d2_1faa_8cc9);
}

#[test]
fn a_digest_that_the_release_stored_is_recognised() {
    let rest = "\n1. Staging\n2. Production\n\nReply with a number, such as 1. If several asks are \
        open: “V6K 1”. In your own words: “V6K answer: …”. To decline: “V6K dismiss”.\nNo deadline.";
    let text = Text::plain("#V6K · deployer asks\n\n")
        .with(Style::Bold, "Where does numbered go?")
        .with(Style::Plain, rest);
    assert_eq!(Some(unstable_digest(&text)), released("").1.shows);
}

#[test]
fn a_card_that_the_release_posted_whole_posts_nothing_again() {
    let (mut ask, main) = released(&long_details());
    ask.deliveries[0].messages = vec![part(&main, 1), part(&main, 2), main.clone()];
    assert_eq!(finish(&mut ask, &main), []);

    // A main message that is deleted later comes back alone.
    ask.deliveries[0].messages[2].gone = true;
    assert_eq!(finish(&mut ask, &main).len(), 1);
}

#[test]
fn a_card_that_the_release_began_is_completed() {
    let all = posted_afresh(&long_details());
    assert!(all.len() > 3);
    for (shows, skipped) in [(unstable_digest(&all[0]), 1), (1, 0)] {
        let (mut ask, main) = released(&long_details());
        ask.deliveries[0].messages = vec![part(&main, shows)];
        assert_eq!(finish(&mut ask, &main), all[skipped..]);
    }
}

#[test]
fn details_that_no_longer_fit_their_card_are_posted_before_it_is_edited() {
    let (mut ask, main) = released(&long_details());
    ask.deliveries[0].messages = vec![main.clone()];
    let all = posted_afresh(&long_details());
    assert_eq!(finish(&mut ask, &main), all[..all.len() - 1]);
}

#[test]
fn only_long_details_are_folded_and_never_those_of_a_permission() {
    let long = "line\n".repeat(20);
    for (details, kind, folded) in [
        (long.as_str(), AskKind::Question, long.trim_end()),
        (long.as_str(), AskKind::Permission, ""),
        ("line", AskKind::Question, ""),
    ] {
        let (mut ask, main) = released(details);
        ask.request.kind = kind;
        let mut card = finish(&mut ask, &main).remove(0);
        card.spans.retain(|span| span.folded);
        assert_eq!(card.unstyled(), folded);
    }
}

#[test]
fn a_post_in_doubt_is_looked_for_as_it_was_before_an_answer_was_held() {
    let (mut ask, _) = released("");
    let Some(Step::Post(posted)) = next_step(&ask, 0, &CHAT) else {
        panic!("no post");
    };
    let actor = Actor {
        person: None,
        account: None,
        name: "Ana".to_owned(),
        groups: Vec::new(),
    };
    ask.held = Some(Held {
        act: HeldAct::Dismissal {
            actor,
            via: Via::Inbox,
            reason: None,
        },
        until: ask.created_at,
        delivery: None,
        stamp: None,
        overdue: None,
        displaced: None,
    });
    let in_doubt = posts_in_doubt(&ask, 0, &CHAT);
    assert_eq!(in_doubt[0].message.text, posted.message.text);
}
