//! The rule that gives an overdue ask its outcome.

use std::time::Duration;

use askbridge_core::*;

use crate::scene::*;

/// An ask whose default is Yes, just after its deadline.
fn risky() -> Scene {
    let mut scene = Scene::new(vec![question(&["Yes", "No"], false)]);
    scene.ask.request.on_timeout = OnTimeout::Recommended;
    scene.now = DEADLINE + 1;
    scene
}

fn ending(scene: &Scene) -> (Status, Option<ExpiryCause>) {
    let outcome = scene.ask.outcome.as_ref();
    assert!(outcome.is_none_or(|o| o.reason.is_some() == o.expiry.is_some()));
    (
        scene.ask.status(),
        outcome.and_then(|outcome| outcome.expiry),
    )
}

#[test]
fn an_overdue_ask_is_open_until_every_card_is_read() {
    let mut scene = risky();
    let work = scene.run(&TIMER).work;
    assert!(work.contains(&Work::Read(0)) && work.contains(&Work::Read(1)));
    scene.run(&scene.read(0, true));
    let early = ReadUpTo {
        until: Timestamp::from_millis(DEADLINE - 1),
        was_heard: true,
        was_refused: false,
    };
    let work = scene
        .run(&Command::Report {
            delivery: 1,
            report: Report::Read(early),
        })
        .work;
    assert_eq!(
        (work, scene.ask.status()),
        (vec![Work::Read(1)], Status::Pending)
    );
    scene.run(&scene.read(1, true));
    assert_eq!(ending(&scene), (Status::Defaulted, None));
}

#[test]
fn no_default_is_taken_over_a_silence_that_may_not_be_the_responders() {
    let offline = (Status::Expired, Some(ExpiryCause::Offline));
    let mut scene = risky();
    scene.run(&Command::Deadline {
        awake_for: Duration::ZERO,
    });
    scene.expire();
    assert_eq!(ending(&scene), offline);

    let mut scene = risky();
    scene.run(&TIMER);
    scene.run(&scene.read(0, false));
    scene.run(&scene.read(1, true));
    assert_eq!(ending(&scene), offline);

    let hinted = Command::Hinted {
        actor: in_chat("ana"),
        is_chatter: false,
    };
    for (said, cause) in [
        (
            on_card("ana", 0, typed("why?", 1000)),
            ExpiryCause::Commented,
        ),
        (on_card("ana", 0, typed("7", 1000)), ExpiryCause::Refused),
        (hinted, ExpiryCause::Refused),
        (
            on_card(
                "ana",
                0,
                Act::Submit {
                    question: 0,
                    field: Field::Note,
                    text: "do not".into(),
                },
            ),
            ExpiryCause::Unfinished,
        ),
    ] {
        let mut scene = risky();
        scene.run(&said);
        scene.expire();
        assert_eq!(ending(&scene), (Status::Expired, Some(cause)));
    }

    let mut scene = risky();
    scene.act("cy", typed("2", 1000));
    scene.expire();
    assert_eq!(ending(&scene), (Status::Defaulted, None));
}

#[test]
fn reading_is_tried_for_fifteen_minutes_and_downtime_is_not_counted() {
    let mut scene = risky();
    for wait in [0, 86_400_000].into_iter().chain([30_000; 28]) {
        scene.now += wait;
        scene.run(&TIMER);
    }
    assert!(scene.ask.is_open());
    scene.now += 30_000;
    scene.run(&TIMER);
    assert_eq!(ending(&scene), (Status::Expired, Some(ExpiryCause::Unread)));
}

#[test]
fn a_press_with_no_stamp_counts_if_it_can_have_been_made_in_time() {
    for (age, is_read, status) in [
        (150, false, Status::Answered),
        (4, false, Status::Pending),
        (150, true, Status::Pending),
    ] {
        let mut scene = risky();
        scene.run(&TIMER);
        if is_read {
            scene.run(&scene.read(0, true));
        }
        scene.now += 5000;
        let Command::OnCard(on_card) = on_card(
            "ana",
            0,
            press(
                0,
                Action::Choose {
                    option: 1,
                    noted: false,
                },
            ),
        ) else {
            unreachable!()
        };
        scene.run(&Command::OnCard(OnCard {
            age: Duration::from_secs(age),
            ..on_card
        }));
        assert_eq!(scene.ask.status(), status);
    }
}

#[test]
fn a_reply_is_judged_by_the_clock_difference_that_its_cards_post_showed() {
    const AHEAD: i64 = 20 * 60 * 1000;
    for (sent_at, status) in [
        (DEADLINE - 1, Status::Answered),
        (DEADLINE, Status::Pending),
    ] {
        let mut scene = Scene::unposted(vec![question(&["Yes", "No"], false)]);
        let mut posted = scene.posted(0);
        if let Command::Report {
            report: Report::Posted { message, .. },
            ..
        } = &mut posted
        {
            message.stamp.at = Timestamp::from_millis(scene.now + AHEAD);
        }
        scene.run(&posted);
        scene.now = DEADLINE + 5000;
        scene.act("ana", typed("2", sent_at + AHEAD));
        assert_eq!(scene.ask.status(), status);
    }
}

#[test]
fn a_chat_that_has_left_the_binding_holds_the_deadline_and_then_takes_no_default() {
    let mut scene = risky();
    scene
        .directory
        .bindings
        .get_mut("ops")
        .unwrap()
        .to
        .remove(0);
    assert_eq!(
        scene.act("ana", typed("2", DEADLINE - 1)),
        Verdict::Refused(Refusal::Withheld)
    );
    scene.ask.refusals = Refusals::default();
    scene.run(&TIMER);
    scene.run(&scene.read(1, true));
    assert_eq!(
        (scene.ask.status(), scene.ask.must_read(0)),
        (Status::Pending, false)
    );
    let report = Report::Failed {
        error: "gone".into(),
    };
    scene.run(&Command::Report {
        delivery: 0,
        report,
    });
    scene.run(&TIMER);
    assert_eq!(
        ending(&scene),
        (Status::Expired, Some(ExpiryCause::Offline))
    );
}
