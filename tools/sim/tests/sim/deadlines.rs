//! Deadlines that meet one named trouble each. Every story also passes the simulation's checks.

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, ExpiryCause, Status};
use askbridge_sim::{HISTORY, LOST, Node, Planted, QUEUE, Run, Setting, Trouble, Turn, play};
use serde_json::json;
use tokio::time::sleep;

const NO: usize = 1;
const HOUR: Duration = Duration::from_secs(3600);
const CHATS: [(&str, usize); 2] = [("queue", QUEUE), ("history", HISTORY)];

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

async fn risky(node: &Arc<Node>, key: usize, binding: &str, timeout: u64) -> Ask {
    let request = json!({
        "question": "Drop the table?", "options": ["Yes (Recommended)", "No"],
        "on_timeout": "recommended", "binding": binding, "timeout_seconds": timeout,
    });
    node.ask(key, request).await
}

/// A risky ask whose card is out, and whose deadline is 20 s away.
async fn shown(node: &Arc<Node>, binding: &str) -> Ask {
    let ask = risky(node, 0, binding, 25).await;
    sleep(seconds(5)).await;
    ask
}

/// Ana types or presses No, once `after` seconds have passed.
async fn says_no(node: &Node, ask: &Ask, after: u64, presses: bool) {
    sleep(seconds(after)).await;
    let person = "ana";
    let turn = Turn { node, ask, person };
    let (platform, card) = turn.cards().pop().expect("an open card");
    if presses {
        turn.press(platform, &card, NO);
    } else {
        turn.reply(platform, &card, NO);
    }
}

/// The bridge suffers from 20 s before the deadline, and Ana says No a second before it.
fn no_during(setting: Setting, binding: &str, trouble: Trouble, length: u64, presses: bool) -> Run {
    play(setting, async |node| {
        let ask = shown(node, binding).await;
        let suffer = node.suffer(trouble, seconds(length));
        tokio::join!(suffer, says_no(node, &ask, 19, presses));
    })
}

#[track_caller]
pub fn assert_ends(run: &Run, status: Status, expiry: Option<ExpiryCause>) {
    let trace = run.trace.join("\n");
    assert_eq!(run.broken, [""; 0], "{trace}");
    for ask in &run.asks {
        let ending = ask.outcome.as_ref().map(|end| (end.status, end.expiry));
        assert_eq!(ending, Some((status, expiry)), "{trace}");
    }
}

#[test]
fn a_typed_no_outlasts_any_outage_that_ends_35_seconds_past_the_deadline() {
    let planted = Setting {
        planted: Some(Planted::HoldFor30Seconds),
        ..Setting::default()
    };
    for (binding, platform) in CHATS {
        let outage = Trouble::Outage(platform);
        let silence = Trouble::DeadSocket(platform);
        for trouble in [
            outage,
            silence,
            Trouble::DiskFull,
            Trouble::StoreDown,
            Trouble::Crash,
        ] {
            let run = no_during(Setting::default(), binding, trouble, 55, false);
            assert_ends(&run, Status::Answered, None);
        }
        let run = no_during(planted, binding, outage, 55, false);
        assert!(run.broken.iter().any(|what| what.ends_with(LOST)));
    }
}

#[test]
fn a_gateway_gets_time_to_retry_after_a_restart_or_a_full_disk() {
    for trouble in [Trouble::Crash, Trouble::DiskFull] {
        let run = no_during(Setting::default(), "relay", trouble, 55, false);
        assert_ends(&run, Status::Answered, None);
    }
}

#[test]
fn a_press_counts_if_the_platform_kept_it_and_otherwise_no_default_is_taken() {
    let press =
        |binding, trouble, length| no_during(Setting::default(), binding, trouble, length, true);
    assert_ends(&press("queue", Trouble::Crash, 160), Status::Answered, None);
    for lost in [
        press("queue", Trouble::Crash, 180),
        press("history", Trouble::Crash, 25),
        press("history", Trouble::DeadSocket(HISTORY), 25),
        press("history", Trouble::DiskFull, 22),
    ] {
        assert_ends(&lost, Status::Expired, Some(ExpiryCause::Offline));
    }
}

#[test]
fn every_card_that_was_answered_in_downtime_is_read_within_the_limit_on_reads() {
    for count in [60, 200] {
        let run = play(Setting::default(), async |node| {
            let mut asks = Vec::new();
            for key in 0..count {
                asks.push(risky(node, key, "history", 120).await);
            }
            sleep(seconds(20)).await;
            let answer = async {
                for ask in &asks {
                    says_no(node, ask, 0, false).await;
                }
            };
            tokio::join!(biased; node.suffer(Trouble::Crash, seconds(130)), answer);
        });
        assert_eq!(run.asks.len(), count);
        assert_ends(&run, Status::Answered, None);
    }
}

#[test]
fn queued_cards_go_out_after_the_clock_is_set_back_an_hour() {
    for restarts in [false, true] {
        let run = play(Setting::default(), async |node| {
            let mut asks = Vec::new();
            let queue_up = async {
                asks.push(risky(node, 0, "queue", 120).await);
                sleep(seconds(5)).await;
                node.suffer(Trouble::SetBack(HOUR), Duration::ZERO).await;
                asks.push(risky(node, 1, "queue", 120).await);
                if restarts {
                    node.suffer(Trouble::Crash, seconds(10)).await;
                }
            };
            tokio::join!(node.suffer(Trouble::Outage(QUEUE), seconds(10)), queue_up);
            for ask in &asks {
                says_no(node, ask, 15, false).await;
            }
        });
        assert_ends(&run, Status::Answered, None);
    }
}

#[test]
fn a_clock_that_is_20_minutes_wrong_loses_no_reply() {
    for (binding, _) in CHATS {
        for skew in [-1200, 1200] {
            let setting = Setting {
                skew,
                ..Setting::default()
            };
            for downtime in [1, 55] {
                let run = no_during(setting, binding, Trouble::Crash, downtime, false);
                assert_ends(&run, Status::Answered, None);
            }
        }
    }
}

#[test]
fn nothing_rests_on_a_clock_that_jumps_ahead_for_8_seconds() {
    for (binding, _) in CHATS {
        for after in [4, 19] {
            let run = play(Setting::default(), async |node| {
                let ask = shown(node, binding).await;
                let jump = node.suffer(Trouble::JumpAhead(HOUR), seconds(8));
                tokio::join!(jump, says_no(node, &ask, after, false));
            });
            assert_ends(&run, Status::Answered, None);
        }
    }
}

#[test]
fn a_deadline_that_passes_in_a_sleep_takes_no_default() {
    for before_it in [3, 18] {
        let run = play(Setting::default(), async |node| {
            shown(node, "history").await;
            sleep(seconds(20 - before_it)).await;
            node.suffer(Trouble::Sleep, seconds(60)).await;
        });
        assert_ends(&run, Status::Expired, Some(ExpiryCause::Offline));
    }
}

#[test]
fn silence_takes_the_default_when_all_is_well() {
    for binding in ["queue", "history", "relay", "both"] {
        let run = play(Setting::default(), async |node| {
            shown(node, binding).await;
        });
        assert_ends(&run, Status::Defaulted, None);
    }
}

#[test]
fn an_ask_whose_chat_cannot_be_read_expires_after_15_minutes_and_says_why() {
    for (binding, platform) in CHATS {
        let run = no_during(
            Setting::default(),
            binding,
            Trouble::Outage(platform),
            1000,
            false,
        );
        assert_ends(&run, Status::Expired, Some(ExpiryCause::Unread));
        let ask = &run.asks[0];
        let (outcome, deadline) = ask.outcome.clone().zip(ask.expires_at).unwrap();
        assert!((900..=930).contains(&outcome.at.since(deadline).as_secs()));
        assert_eq!(
            outcome.reason.unwrap(),
            "a chat could not be read up to the deadline, so the default was not taken"
        );
    }
}

#[test]
fn a_quick_reply_counts_though_the_clock_was_just_set_back() {
    let run = play(Setting::default(), async |node| {
        let ask = risky(node, 0, "queue", 25).await;
        sleep(seconds(1)).await;
        node.suffer(Trouble::SetBack(HOUR), Duration::ZERO).await;
        says_no(node, &ask, 0, false).await;
    });
    assert_ends(&run, Status::Answered, None);
}

#[test]
fn a_press_that_was_not_saved_stops_the_default_though_the_clock_was_set_back() {
    let run = play(Setting::default(), async |node| {
        let ask = shown(node, "history").await;
        node.suffer(Trouble::SetBack(seconds(60)), seconds(5)).await;
        let full = node.suffer(Trouble::DiskFull, seconds(3));
        tokio::join!(full, says_no(node, &ask, 1, true));
    });
    assert_ends(&run, Status::Expired, Some(ExpiryCause::Offline));
}
