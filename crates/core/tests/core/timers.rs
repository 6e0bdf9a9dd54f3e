//! Reminders, escalation and quiet hours.

use std::time::Duration;

use askbridge_core::*;

use crate::quorum::team;

const HOUR: i64 = 3_600_000;

fn at(text: &str) -> Timestamp {
    Timestamp::parse_rfc3339(text).unwrap()
}

fn quiet(from: &str, to: &str, zone: &str) -> QuietHours {
    let time = |text| QuietHours::parse_time(text).unwrap();
    QuietHours {
        from: time(from),
        to: time(to),
        zone: zone.into(),
    }
}

#[test]
fn quiet_hours_follow_the_zones_clock() {
    let night = quiet("22:00", "7:00", "Europe/Berlin");
    let early = quiet("01:00", "02:30", "Europe/Berlin");
    for (hours, now, until) in [
        (&night, "2026-01-10T20:59:59Z", None),
        (&night, "2026-01-10T21:00:00Z", Some("2026-01-11T06:00:00Z")),
        (&night, "2026-01-11T05:59:59Z", Some("2026-01-11T06:00:00Z")),
        (&night, "2026-01-11T06:00:00Z", None),
        (&night, "2026-03-28T22:00:00Z", Some("2026-03-29T05:00:00Z")),
        (&early, "2026-01-10T12:00:00Z", None),
        (&early, "2026-10-25T00:15:00Z", Some("2026-10-25T00:30:00Z")),
        (&early, "2026-10-25T01:15:00Z", Some("2026-10-25T01:30:00Z")),
    ] {
        assert_eq!(hours.until(at(now)), until.map(at), "{now}");
    }
    assert_eq!(
        QuietHours::parse_zone("europe/berlin").unwrap(),
        "Europe/Berlin"
    );
    assert_eq!(QuietHours::parse_zone("Berlin"), None);
}

fn alarm_set(decision: &Decision) -> Option<i64> {
    decision.work.iter().find_map(|work| match work {
        Work::SetAlarm(at) => Some(at.millis()),
        _ => None,
    })
}

#[test]
fn a_long_outage_gives_one_reminder_and_one_step() {
    let mut scene = team(1);
    scene.ask.expires_at = None;
    scene.now = 1000 * HOUR;
    let decision = scene.run(&Command::Alarm);
    assert_eq!(
        (scene.ask.chase.reminders, scene.ask.chase.steps_taken),
        (1, 1)
    );
    assert!(alarm_set(&decision) > Some(scene.now));
    assert_eq!(scene.run(&Command::Alarm).next, None);
}

#[test]
fn a_reminder_waits_for_the_quiet_hours_to_end() {
    let mut scene = team(1);
    scene.ask.expires_at = None;
    scene.ask.policy.escalate.clear();
    scene.ask.policy.remind_every = Some(Duration::from_secs(3600));
    scene.ask.policy.quiet_hours = Some(quiet("00:30", "07:00", "UTC"));
    assert_eq!(
        scene.ask.next_alarm(),
        Some(Timestamp::from_millis(7 * HOUR))
    );
    // The reminder was due at the first 07:00, but the bridge was down until the second night.
    scene.now = 26 * HOUR;
    assert_eq!(alarm_set(&scene.run(&Command::Alarm)), Some(31 * HOUR));
    assert_eq!(scene.ask.chase.reminders, 0);
    scene.now = 31 * HOUR;
    scene.run(&Command::Alarm);
    assert_eq!(scene.ask.chase.reminders, 1);
}

#[test]
fn failed_deliveries_escalate_at_once_until_no_step_remains() {
    let mut scene = team(1);
    let mut fail = |delivery| {
        let report = Report::Failed {
            error: "blocked".into(),
        };
        scene.run(&Command::Report { delivery, report });
        (scene.ask.chase.steps_taken, scene.ask.status())
    };
    assert_eq!(fail(0), (0, Status::Pending));
    assert_eq!(fail(1), (1, Status::Pending));
    assert_eq!(fail(2), (2, Status::Undeliverable));
}

#[test]
fn a_chat_that_left_the_binding_gets_no_card_and_a_call_waits_for_a_late_one() {
    let mut scene = team(1);
    scene
        .directory
        .bindings
        .get_mut("ops")
        .unwrap()
        .policy
        .escalate[0]
        .to
        .clear();
    scene.ask.deliveries[0].state = DeliveryState::Queued;
    scene.now = 200_000;
    scene.run(&Command::Alarm);
    assert!(scene.ask.deliveries[2].withheld_since.is_some());
    let [call] = &scene.ask.deliveries[0].wanted_nudges[..] else {
        panic!("no one call")
    };
    assert_eq!(
        (call.occasion, call.mentions[0].id.as_str()),
        (Occasion::Escalation(1), "di")
    );
}
