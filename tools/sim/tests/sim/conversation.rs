//! Comments, holds and files that meet one named trouble each. Every story also passes the
//! simulation's checks.

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, EntryKind, ExpiryCause, Status};
use askbridge_sim::{Download, HISTORY, Meaning, Node, Setting, Trouble, Turn, play};
use serde_json::json;
use tokio::time::sleep;

use crate::deadlines::{assert_ends, seconds};

const NO: Meaning = Meaning::Choose(1);
const BINDINGS: [&str; 3] = ["queue", "history", "relay"];

/// An ask whose card is out, and whose deadline is 20 s away.
async fn shown(node: &Arc<Node>, binding: &str, undo: u64) -> Ask {
    let request = json!({
        "question": "Drop the table?", "options": ["Yes", "No"], "on_timeout": "recommended",
        "binding": binding, "timeout_seconds": 25, "undo_seconds": undo, "allow_files": true,
    });
    let ask = node.ask(0, request).await;
    sleep(seconds(5)).await;
    ask
}

fn says(node: &Node, ask: &Ask, person: &'static str, meaning: Meaning, file: Option<Download>) {
    let turn = Turn { node, ask, person };
    let (platform, card) = turn.cards().pop().expect("a card");
    turn.say(platform, &card, meaning, file);
}

#[test]
fn a_held_answer_survives_a_crash_and_beats_the_deadline() {
    for binding in BINDINGS {
        let run = play(Setting::default(), async |node| {
            let ask = shown(node, binding, 60).await;
            says(node, &ask, "ana", NO, None);
            sleep(seconds(15)).await;
            node.suffer(Trouble::Crash, seconds(100)).await;
        });
        assert_ends(&run, Status::Answered, None);
    }
}

#[test]
fn an_undo_that_was_typed_in_time_counts_though_the_bridge_was_down() {
    for binding in BINDINGS {
        let run = play(Setting::default(), async |node| {
            let ask = shown(node, binding, 30).await;
            says(node, &ask, "ana", NO, None);
            sleep(seconds(15)).await;
            let undo = async { says(node, &ask, "ana", Meaning::Undo, None) };
            tokio::join!(node.suffer(Trouble::Crash, seconds(100)), undo);
        });
        assert_ends(&run, Status::Expired, Some(ExpiryCause::Undone));
    }
}

#[test]
fn a_hold_lasts_its_time_just_after_a_sleep_or_during_a_jump_of_the_clock() {
    for trouble in [Trouble::Sleep, Trouble::JumpAhead(seconds(86_400))] {
        let run = play(Setting::default(), async |node| {
            let ask = shown(node, "queue", 20).await;
            let answer = async { says(node, &ask, "ana", NO, None) };
            tokio::join!(biased; node.suffer(trouble, seconds(8)), answer);
        });
        assert_ends(&run, Status::Answered, None);
    }
}

#[test]
fn an_undo_counts_while_the_answer_waits_for_its_file() {
    let run = play(Setting::default(), async |node| {
        let ask = shown(node, "queue", 10).await;
        says(node, &ask, "ana", NO, Some(Download::Slow));
        sleep(Duration::from_millis(1)).await;
        says(node, &ask, "ana", Meaning::Undo, None);
    });
    assert_ends(&run, Status::Expired, Some(ExpiryCause::Undone));
}

#[test]
fn an_undo_leaves_a_comment_that_waits_for_its_file() {
    let run = play(Setting::default(), async |node| {
        let ask = shown(node, "queue", 10).await;
        let why = Meaning::Comment("why?".to_owned());
        for (meaning, file) in [
            (NO, None),
            (why, Some(Download::Slow)),
            (Meaning::Undo, None),
        ] {
            says(node, &ask, "ana", meaning, file);
            sleep(Duration::from_millis(1)).await;
        }
    });
    assert_ends(&run, Status::Expired, Some(ExpiryCause::Undone));
    assert_eq!(run.asks[0].comments[0].files.len(), 1);
}

#[test]
fn a_comment_from_an_outage_is_read_though_the_ask_has_settled_meanwhile() {
    let run = play(Setting::default(), async |node| {
        let ask = shown(node, "history", 0).await;
        let meanwhile = async {
            says(node, &ask, "ana", Meaning::Comment("why?".to_owned()), None);
            sleep(seconds(1)).await;
            node.cancel(&ask).await;
        };
        tokio::join!(biased; node.suffer(Trouble::Outage(HISTORY), seconds(10)), meanwhile);
    });
    assert_eq!(run.broken, [""; 0]);
    assert!(
        run.history
            .iter()
            .any(|entry| entry.what == EntryKind::Commented)
    );
}

#[test]
fn a_download_that_never_ends_holds_up_no_other_answer() {
    let run = play(Setting::default(), async |node| {
        let ask = shown(node, "queue", 0).await;
        says(
            node,
            &ask,
            "ana",
            Meaning::Choose(0),
            Some(Download::Endless),
        );
        says(node, &ask, "bo", NO, None);
    });
    assert_ends(&run, Status::Answered, None);
    let (ask, outcome) = (
        &run.asks[0],
        run.asks[0].outcome.as_ref().expect("an outcome"),
    );
    assert_eq!(ask.answered_by()[0].actor.name, "bo");
    assert!(outcome.at.since(ask.created_at) < seconds(7));
}

#[test]
fn a_file_that_is_slow_past_the_deadline_counts_and_is_not_swept() {
    let run = play(Setting::default(), async |node| {
        let ask = shown(node, "history", 0).await;
        sleep(seconds(19)).await;
        says(node, &ask, "ana", NO, Some(Download::Slow));
        sleep(Duration::from_secs(4000)).await;
    });
    assert_ends(&run, Status::Answered, None);
    assert_eq!(run.asks[0].files().count(), 1);
}
