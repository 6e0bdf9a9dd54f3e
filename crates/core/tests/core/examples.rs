//! Each status, drafts, and who may answer.

use askbridge_core::*;

use crate::scene::*;

const SECOND: Action = Action::Choose {
    option: 1,
    noted: false,
};

fn yes_no() -> Vec<Question> {
    vec![question(&["Yes", "No"], false)]
}

#[test]
fn each_command_gives_its_status() {
    let supersede = Command::Supersede {
        by: AskId::from_bits(2),
    };
    for (now, command, status) in [
        (DEADLINE - 1, TIMER, Status::Pending),
        (
            DEADLINE - 1,
            on_card("ana", 0, press(0, SECOND)),
            Status::Answered,
        ),
        (
            TOO_LATE,
            on_card("ana", 0, press(0, SECOND)),
            Status::Expired,
        ),
        (DEADLINE, TIMER, Status::Expired),
        (
            2000,
            on_card("bo", 1, typed("dismiss", 2000)),
            Status::Dismissed,
        ),
        (2000, Command::Cancel, Status::Cancelled),
        (2000, supersede, Status::Superseded),
    ] {
        let mut scene = Scene {
            now,
            ..Scene::new(yes_no())
        };
        scene.run(&command);
        scene.expire();
        assert_eq!(scene.ask.status(), status, "{command:?} at {now}");
    }
}

#[test]
fn a_default_is_no_answer_and_needs_a_card_that_was_shown() {
    for (mut scene, status, defaults) in [
        (Scene::new(yes_no()), Status::Defaulted, vec![chosen(&[1])]),
        (Scene::unposted(yes_no()), Status::Undeliverable, vec![]),
    ] {
        scene.ask.request.on_timeout = OnTimeout::Recommended;
        scene.ask.request.questions[0].options[1].recommended = true;
        scene.now = DEADLINE;
        scene.expire();
        assert_eq!(
            (scene.ask.status(), scene.ask.defaults()),
            (status, defaults)
        );
        assert!(scene.ask.answers().is_empty() && scene.ask.answered_by().is_empty());
    }
}

#[test]
fn an_ask_is_undeliverable_once_its_last_card_fails() {
    let mut scene = Scene::unposted(yes_no());
    for (delivery, status) in [(0, Status::Pending), (1, Status::Undeliverable)] {
        let report = Report::Failed {
            error: "blocked".into(),
        };
        scene.run(&Command::Report { delivery, report });
        assert_eq!(scene.ask.status(), status);
    }
}

#[test]
fn while_expiry_is_held_only_a_reply_sent_in_time_counts() {
    let mut scene = Scene {
        now: DEADLINE + 5000,
        ..Scene::new(yes_no())
    };
    for late in [press(0, SECOND), typed("2", DEADLINE)] {
        assert_eq!(scene.act("ana", late), Verdict::Refused(Refusal::Late));
    }
    scene.act("ana", typed("1", DEADLINE - 1));
    assert_eq!(scene.ask.answers(), [chosen(&[0])]);
}

#[test]
fn a_draft_is_its_owners_until_another_starts_over() {
    let mut scene = Scene::new(vec![question(&["a", "b"], true)]);
    scene.act("ana", press(0, Action::Set(0)));
    let refused = Verdict::Refused(Refusal::OthersDraft(Box::new(in_chat("ana"))));
    assert_eq!(scene.act("bo", press(0, Action::Set(1))), refused);
    assert_eq!(scene.act("bo", press(0, Action::StartOver)), Verdict::Done);
    for _ in 0..2 {
        assert_eq!(scene.act("bo", press(0, Action::Set(1))), Verdict::Ticked);
    }
    let done = |selected: &[usize]| press(0, Action::Done(chosen(selected).marks()));
    assert_eq!(
        scene.act("bo", done(&[0])),
        Verdict::Refused(Refusal::Stale)
    );
    scene.act("bo", done(&[1]));
    assert_eq!(scene.ask.answers(), [chosen(&[1])]);
}

#[test]
fn done_on_a_card_that_lags_takes_the_pressers_own_ticks() {
    let mut scene = Scene::new(vec![question(&["a", "b", "c"], true)]);
    for action in [
        Action::Set(0),
        Action::Set(1),
        Action::Clear(0),
        Action::Set(2),
    ] {
        scene.act("ana", press(0, action));
    }
    scene.act("ana", press(0, Action::Done(chosen(&[0]).marks())));
    assert_eq!(scene.ask.answers(), [chosen(&[1, 2])]);
}

#[test]
fn starting_over_twice_is_no_answer() {
    let mut scene = Scene::new(vec![question(&["a", "b"], true)]);
    scene.act("ana", press(0, Action::Set(0)));
    assert_eq!(scene.act("bo", typed("Start over", 1000)), Verdict::Done);
    let hint = Verdict::Refused(Refusal::Unclear(reply::Unclear::NoDraft));
    assert_eq!(scene.act("bo", typed("Start over", 1000)), hint);
    scene.act("bo", typed("answer: start over", 1000));
    assert_eq!(scene.ask.answers()[0].text.as_deref(), Some("start over"));
}

#[test]
fn several_questions_go_in_turn_and_back() {
    let mut scene = Scene::new([yes_no(), yes_no()].concat());
    scene.act("ana", press(0, SECOND));
    assert_eq!(
        scene.act("ana", press(0, SECOND)),
        Verdict::Refused(Refusal::Stale)
    );
    assert_eq!(
        scene.act("ana", typed("1", 1000)),
        Verdict::Refused(Refusal::Early)
    );
    scene.act("ana", press(1, Action::Back));
    scene.run(&scene.posted(0));
    scene.act("ana", typed("yes", 1000));
    scene.act("ana", press(1, SECOND));
    assert_eq!(scene.ask.answers(), [chosen(&[0]), chosen(&[1])]);
}

#[test]
fn a_whole_answer_wins_over_a_draft() {
    let mut scene = Scene::new(vec![question(&["a", "b"], true)]);
    scene.act("ana", press(0, Action::Set(0)));
    scene.act("bo", typed("2", 1000));
    assert_eq!(scene.ask.answers(), [chosen(&[1])]);
    assert_eq!(scene.ask.answered_by()[0].actor, in_chat("bo"));
}

#[test]
fn a_responder_needs_both_the_frozen_policy_and_todays() {
    let policy = |responder: Responder, inbox: bool| Policy {
        responders: vec![responder],
        claim: ClaimMode::Careful,
        inbox,
        ..Policy::default()
    };
    let person = |name: &str| Responder::Person(name.into());
    let ana = policy(person("ana"), true);
    // Each case gives the other policy, and whether Ana may then answer in chat and by token.
    for (other, permitted) in [
        (ana.clone(), [true, true]),
        (policy(person("bo"), true), [false, false]),
        (policy(person("ana"), false), [true, false]),
        (policy(Responder::Anyone, true), [true, false]),
        (
            policy(Responder::Account(in_chat("ana").account.unwrap()), true),
            [true, false],
        ),
    ] {
        for (frozen, today) in [(&ana, &other), (&other, &ana)] {
            let mut scene = Scene::new(yes_no());
            scene.ask.policy = frozen.clone();
            scene.directory.bindings.get_mut("ops").unwrap().policy = today.clone();
            let may =
                [in_chat("ana"), by_token("ana")].map(|a| scene.directory.permits(&scene.ask, &a));
            assert_eq!(may, permitted, "{frozen:?} then {today:?}");
            scene.directory.bindings.clear();
            assert_eq!(
                scene.act("ana", press(0, SECOND)),
                Verdict::Refused(Refusal::Withheld)
            );
        }
    }
}

#[test]
fn an_early_undo_outlasts_a_second_one_and_a_clock_that_is_behind() {
    for undos in [[70_000, 90_000], [90_000, 70_000]] {
        let mut scene = Scene::new(vec![question(&["a", "b"], false)]);
        (scene.ask.policy.undo, scene.ask.expires_at) = (std::time::Duration::from_secs(5), None);
        for at in undos {
            scene.act("ana", typed("undo", at));
        }
        for at in [69_000, 89_000] {
            let verdict = scene.act("ana", typed("1", at));
            assert_eq!(verdict, Verdict::Refused(Refusal::BeforeUndo));
        }
        assert_eq!(scene.act("bo", typed("1", 69_000)), Verdict::Held);
    }
}

#[test]
fn an_undo_after_the_deadline_takes_back_a_timely_answer_that_is_read_later() {
    let mut scene = Scene::new(vec![question(&["a", "b"], false)]);
    (scene.ask.policy.undo, scene.now) = (std::time::Duration::from_secs(10), DEADLINE + 5000);
    let verdict = scene.act("ana", typed("undo", DEADLINE + 1000));
    assert_eq!(verdict, Verdict::Refused(Refusal::Late));
    let verdict = scene.act("ana", typed("1", DEADLINE - 1000));
    assert_eq!(verdict, Verdict::Refused(Refusal::BeforeUndo));
}

#[test]
fn a_card_that_was_recorded_late_is_read_after_the_outcome_if_it_has_history() {
    for has_history in [true, false] {
        let mut scene = Scene::unposted(yes_no());
        let Command::OnCard(mut reply) = on_card("ana", 0, typed("1", 900)) else {
            unreachable!()
        };
        reply.message = Some(("m0".into(), Stamp::exact(Timestamp::from_millis(100))));
        reply.has_history = has_history;
        let work = scene.run(&Command::OnCard(reply)).work;
        assert_eq!(scene.ask.status(), Status::Answered);
        assert_eq!(work.contains(&Work::Read(0)), has_history);
    }
}

/// Decides a reply whose files take until `fetched_at`. As in the engine, the quote is gone by then.
fn with_files(scene: &mut Scene, mut reply: OnCard, fetched_at: i64) -> Verdict {
    let id = "reply".to_owned();
    let awaiting = Command::AwaitFiles {
        id: id.clone(),
        reply: Box::new(Command::OnCard(reply.clone())),
    };
    assert_eq!(scene.run(&awaiting).verdict, Verdict::AwaitingFiles);
    (scene.now, reply.message) = (fetched_at, None);
    let reply = Some(Box::new(Command::OnCard(reply)));
    scene.run(&Command::WithFiles { id, reply }).verdict
}

#[test]
fn a_reply_with_files_counts_under_a_card_whose_post_is_not_recorded() {
    let mut scene = Scene::unposted(yes_no());
    let Command::OnCard(mut reply) = on_card("ana", 0, typed("1", 900)) else {
        unreachable!()
    };
    reply.message = Some(("m0".into(), Stamp::exact(Timestamp::from_millis(100))));
    assert_eq!(with_files(&mut scene, reply, 5000), Verdict::Done);
}

#[test]
fn a_reply_that_arrived_in_time_is_not_made_late_by_its_download() {
    let mut scene = Scene::new(yes_no());
    // The platform's clock is ahead.
    let Command::OnCard(reply) = on_card("ana", 0, typed("1", DEADLINE + 9000)) else {
        unreachable!()
    };
    scene.now = DEADLINE - 1000;
    assert_eq!(
        with_files(&mut scene, reply, DEADLINE + 20_000),
        Verdict::Done
    );
}

#[test]
fn an_answer_from_before_an_undo_never_counts_in_whatever_order_they_are_read() {
    let said = [("1", 2000), ("2", 3000), ("undo", 4000)];
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        let mut scene = Scene::new(vec![question(&["a", "b"], false)]);
        (scene.ask.policy.undo, scene.now) = (std::time::Duration::from_secs(10), 60_000);
        for (text, at) in order.map(|index| said[index]) {
            scene.act("ana", typed(text, at));
        }
        assert!(scene.ask.held.is_none(), "{order:?}");
        assert_eq!(scene.act("ana", typed("2", 5000)), Verdict::Held);
    }
}

#[test]
fn an_undo_never_takes_back_a_later_answer_in_whatever_order_they_are_read() {
    let said = [("1", 2000), ("undo", 3000), ("2", 4000)];
    for order in [[0, 1, 2], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut scene = Scene::new(vec![question(&["a", "b"], false)]);
        (scene.ask.policy.undo, scene.now) = (std::time::Duration::from_secs(10), 60_000);
        for (text, at) in order.map(|index| said[index]) {
            scene.act("ana", typed(text, at));
        }
        let given = scene.ask.held.and_then(|held| held.stamp);
        assert_eq!(
            given.map(|stamp| stamp.at.millis()),
            Some(4000),
            "{order:?}"
        );
    }
}
