//! The random part of a run: what is asked, and who does what about it.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::Backlog;
use askbridge_core::{Action, Ask, Field};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::ledger::{Download, Meaning};
use crate::node::{BINDINGS, Node, RESPONDERS};
use crate::people::{ANSWERS, SLIP, STRANGER, Turn};
use crate::platform::{Card, Platform};
use crate::world::World;

/// Makes a random ask, and has people act on it.
pub async fn ask(node: Arc<Node>, number: usize) {
    let world = &node.world;
    world.dawdle(25_000).await;
    let timeout = 20 + world.below(30);
    let ask = node.ask(number, request(world, timeout)).await;
    // Some asks get several acts within a moment, so that they race each other or the deadline.
    let left = ask.expires_at.unwrap_or_default().since(world.clock());
    let left = (left.as_millis() as usize).min(timeout * 1000);
    let (start, spread) = match world.below(4) {
        0 => (left.saturating_sub(1_000), 1_200),
        1 => (world.below(left + 1), 100),
        _ => (world.below(left + 1), 15_000),
    };
    let later = || Duration::from_millis((start + world.below(spread)) as u64);
    for _ in 0..[0, 1, 1, 2, 4, 6][world.below(6)] {
        node.actors
            .spawn(act(Arc::clone(&node), ask.clone(), later()));
    }
    let is_plain = ask.policy.quorum == 1 && !ask.questions()[0].multi_select;
    if is_plain && !ask.policy.undo.is_zero() && world.below(3) > 0 {
        node.actors
            .spawn(slip(Arc::clone(&node), ask.clone(), later()));
    }
    world.dawdle(30_000).await;
    match world.below(8) {
        0 => node.comment(&ask, "One more fact.").await,
        1 => node.notify(number, &ask.binding).await,
        2 if ask.request.delay.is_some() => node.end_delay(&ask).await,
        _ => {}
    }
}

fn request(world: &World, timeout: usize) -> Value {
    let (kind, one_in) = (world.below(7), |count| world.below(count) == 0);
    let mut request = match kind {
        0 => json!({"options": ANSWERS, "multi_select": true}),
        1 => json!({"options": ANSWERS, "quorum": 2}),
        2 => json!({"proposal": ANSWERS[0]}),
        3 => json!({"type": "integer", "min": 1, "max": ANSWERS.len()}),
        _ => json!({"options": ANSWERS}),
    };
    let fields = [
        (true, "question", json!("Which?")),
        (true, "binding", json!(world.pick(&BINDINGS))),
        (true, "timeout_seconds", json!(timeout)),
        (true, "context", json!("run")),
        (one_in(20), "supersede", json!(true)),
        (
            !(1..=3).contains(&kind) && !one_in(4),
            "on_timeout",
            json!("recommended"),
        ),
        (one_in(2), "allow_comments", json!(true)),
        (!one_in(4), "allow_files", json!(true)),
        (one_in(3), "undo_seconds", json!(3 + world.below(15))),
        (one_in(6), "delay_seconds", json!(1 + world.below(15))),
        (kind != 1 && one_in(5), "to", json!([RESPONDERS[0]])),
    ];
    for (_, field, value) in fields.into_iter().filter(|(is_given, ..)| *is_given) {
        request[field] = value;
    }
    request
}

/// Has people act once more, after the agent's reply has given them more time.
pub fn go_on(node: &Arc<Node>, ask: &Ask) {
    for _ in 0..node.world.below(4) {
        let wait = Duration::from_millis(node.world.below(40_000) as u64);
        node.actors.spawn(act(Arc::clone(node), ask.clone(), wait));
    }
}

async fn act(node: Arc<Node>, ask: Ask, wait: Duration) {
    sleep(wait).await;
    let (world, turn) = (&node.world, anyone(&node, &ask));
    let hand_over = Meaning::HandOver(RESPONDERS[1 + world.below(2)]);
    match world.below(32) {
        0 => node.cancel(&ask).await,
        1..4 => turn.call(Meaning::Choose(world.below(SLIP))).await,
        4 => turn.call(turn.new_comment()).await,
        5 => turn.call(hand_over).await,
        6 => {
            for _ in 0..3 {
                with_a_card(&turn, |platform, card| {
                    turn.press_toward_hand_over(platform, card)
                });
                world.dawdle(3_000).await;
            }
        }
        7..14 if !ask.request.to.is_empty() => {
            let turn = Turn {
                person: RESPONDERS[0],
                ..turn
            };
            with_a_card(&turn, |platform, card| {
                turn.say(platform, card, hand_over, None)
            });
        }
        _ => {
            turn_in_chat(&turn);
            if !ask.policy.undo.is_zero() && world.below(3) == 0 {
                world
                    .dawdle(ask.policy.undo.as_millis() as usize * 3 / 2)
                    .await;
                undo(&turn, world.pick(&turn.cards())).await;
            }
        }
    }
}

/// Someone gives the one answer that nobody means, and tries to undo it on the same card.
async fn slip(node: Arc<Node>, ask: Ask, wait: Duration) {
    sleep(wait).await;
    let (world, turn) = (
        &node.world,
        Turn {
            node: &node,
            ask: &ask,
            person: RESPONDERS[0],
        },
    );
    let cards = turn.cards();
    let Some((platform, card)) = world.pick(&cards) else {
        return;
    };
    if world.below(2) > 0 || !turn.press(platform, card, SLIP) {
        turn.reply(platform, card, SLIP);
    }
    world
        .dawdle(ask.policy.undo.as_millis() as usize * 5 / 4)
        .await;
    let is_same = |(other, (posted, _)): &&(&Platform, Card)| {
        other.name == platform.name && posted.id == card.0.id
    };
    undo(&turn, turn.cards().iter().find(is_same)).await;
}

async fn undo(turn: &Turn<'_>, card: Option<&(&Platform, Card)>) {
    match (card, turn.node.world.below(6)) {
        (Some((platform, card)), 1..4)
            if turn.press_control(platform, card, Action::Undo, Meaning::Undo) => {}
        (Some((platform, card)), 1..) => turn.say(platform, card, Meaning::Undo, None),
        _ => turn.call(Meaning::Undo).await,
    }
}

/// Has someone press or type on one of the ask's cards.
pub fn act_in_chat(node: &Node, ask: &Ask) {
    turn_in_chat(&anyone(node, ask));
}

fn turn_in_chat(turn: &Turn<'_>) {
    let world = &turn.node.world;
    let downloads = [
        Download::Quick,
        Download::Slow,
        Download::Slow,
        Download::Endless,
        Download::Gone,
    ];
    let (file, answer) = (downloads.get(world.below(20)).copied(), world.below(SLIP));
    with_a_card(turn, |platform, card| {
        let (is_closed, has_forms) = (
            card.1.controls.is_none(),
            platform.backlog != Backlog::Pushed,
        );
        let meaning = match world.below(24) {
            0..4 if is_closed => turn.new_comment(),
            _ if is_closed => return,
            0 => Meaning::Botch,
            1 => Meaning::Dismiss,
            2 if has_forms && turn.submit(platform, card, Field::Comment, turn.new_comment()) => {
                return;
            }
            2..7 => turn.new_comment(),
            14.. if turn.press(platform, card, answer) => return,
            14.. if has_forms
                && turn.ask.questions()[0].options.is_empty()
                && turn.submit(platform, card, Field::Other, Meaning::Choose(answer)) =>
            {
                return;
            }
            _ => Meaning::Choose(answer),
        };
        let takes_file = matches!(meaning, Meaning::Choose(_) | Meaning::Comment(_));
        turn.say(platform, card, meaning, file.filter(|_| takes_file));
    });
}

fn with_a_card(turn: &Turn<'_>, act: impl FnOnce(&Platform, &Card)) {
    if let Some((platform, card)) = turn.node.world.pick(&turn.cards()) {
        act(platform, card);
    }
}

fn anyone<'a>(node: &'a Node, ask: &'a Ask) -> Turn<'a> {
    let person = RESPONDERS.get(node.world.below(7) / 2).unwrap_or(&STRANGER);
    Turn { node, ask, person }
}
