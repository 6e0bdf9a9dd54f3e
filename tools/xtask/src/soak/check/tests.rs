use std::time::Duration;

use super::*;
use crate::soak::plan::{Form, Move, Plan, Step, label};
use crate::soak::talk::{Comment, Undo};

/// Ana pressed option 2 on Slack, and all went well.
fn sound_case() -> Case {
    let ask = json!({
        "id": "ask_1",
        "status": "answered",
        "answers": [{"selected": [label(2)]}],
        "answered_by": [{"person": "ana", "name": "Ana", "account": "work:U1", "via": "button"}],
        "comments": [{"from": "person", "text": "why?"}],
        "created_at": "2027-01-01T00:00:00Z",
        "deliveries": [{"state": "sent"}, {"state": "sent"}],
    });
    let plan = Plan {
        binding: "ops",
        timeout_seconds: 0,
        form: Form::Options,
        undo_seconds: 0,
        delay_seconds: 0,
        talk: Vec::new(),
        reports: false,
        ..Plan::new(1, 0)
    };
    let mut story = Story::new(plan, ask.clone());
    story.comments.push(Comment {
        text: "why?".to_owned(),
        on: Some(0),
        is_in_time: true,
        ..Comment::default()
    });
    story.sightings.push(ask.clone());
    story.attempts.push(press(true, "work:U1"));
    let chat = |connection, allows_copies| Chat {
        connection,
        allows_copies,
        asides: Vec::from_iter((connection == "work").then(|| "💬 why?".to_owned())),
        cards: vec![card(&format!("#A1B · a\nAnswered by Ana.\n{}", label(2)))],
    };
    Case {
        ask,
        history: vec![json!({"event": "requested"}), json!({"event": "answered"})],
        listed: 1,
        chats: vec![chat("tg", true), chat("work", false)],
        ..Case::new(story)
    }
}

fn press(by_ana: bool, account: &str) -> Attempt {
    Attempt {
        made: Move {
            way: Way::Press(1),
            by_ana,
            key: 2,
            has_file: false,
            delay: Duration::ZERO,
        },
        account: Some(account.to_owned()),
        acknowledged: true,
        message: None,
    }
}

fn card(text: &str) -> Shown {
    Shown {
        id: "1".to_owned(),
        chat: askbridge_testkit::Chat {
            id: "1".to_owned(),
            thread: None,
            direct: false,
        },
        text: text.to_owned(),
        ..Shown::default()
    }
}

fn faults(case: &Case) -> String {
    let checks = [
        unfinished,
        outcome,
        recorded_cards,
        single_cards,
        used_copies,
        talk::comments,
        talk::asides,
        talk::holds,
        talk::routing,
    ];
    checks.map(|check| check(case)).concat().join("\n")
}

#[test]
fn each_broken_promise_is_found() {
    assert_eq!(faults(&sound_case()), "");
    type Damage = fn(&mut Case);
    let damages: [(&str, Damage); 27] = [
        ("stored as []", |c| c.ask["comments"] = json!([])),
        ("and stored as", |c| {
            c.ask["comments"] = json!([c.ask["comments"][0], c.ask["comments"][0]]);
        }),
        ("nobody made all", |c| c.story.comments.clear()),
        ("over a comment", |c| c.ask["status"] = json!("defaulted")),
        ("work does not show", |c| c.chats[1].asides.clear()),
        ("work wrongly shows", |c| c.story.plan.binding = "direct"),
        ("twice", |c| c.chats[1].asides.push("💬 why?".to_owned())),
        ("lacks the notification", |c| c.story.plan.reports = true),
        ("did not count", |c| {
            c.story.undo = Some(Undo { must_count: true })
        }),
        ("undone answer was seen", |c| {
            c.story.sightings[0]["status"] = json!("pending")
        }),
        ("undone answer was seen", |c| {
            c.history.push(json!({"event": "undone"}));
            c.ask["answers"][0]["selected"] = json!([label(SLIP)]);
        }),
        ("holds and their ends", |c| {
            c.history.push(json!({"event": "held"}))
        }),
        ("into its delay", |c| {
            c.story.plan.delay_seconds = 1;
            c.history
                .push(json!({"event": "delivered", "at": "2027-01-01T00:00:00.5Z"}));
        }),
        ("handed over 0 times", |c| {
            c.story.plan.talk.push(Step::HandOver { on: Some(0) })
        }),
        ("then lost", |c| c.ask = Value::Null),
        ("not one ask", |c| c.listed = 2),
        ("not one ask", |c| c.story.sightings[0]["id"] = json!("x")),
        ("two outcomes", |c| {
            c.story.sightings[0]["status"] = json!("expired");
        }),
        ("its history has", |c| c.history.push(c.history[1].clone())),
        ("not the outcome", |c| {
            c.story.attempts.push(press(false, "work:U2"));
        }),
        ("nobody gave", |c| c.story.attempts.clear()),
        ("never read", |c| {
            c.ask["status"] = json!("pending");
            c.story.attempts[0].made.way = Way::Type(1);
        }),
        ("after its deadline", |c| {
            c.ask["status"] = json!("pending");
            c.story.plan.timeout_seconds = 1;
        }),
        ("2 cards on work", |c| c.chats[1].cards.push(card("#A1B"))),
        ("no card is closed", |c| c.chats[0].cards.clear()),
        ("on work reads", |c| {
            c.chats[1].cards[0].text = format!("#A1B · a\nAnswered by Ana.\n{}", label(3));
        }),
        ("on tg reads", |c| {
            c.chats[0].cards.push(card("#A1B · a asks"));
        }),
    ];
    for (expected, damage) in damages {
        let mut case = sound_case();
        damage(&mut case);
        let found = faults(&case);
        assert!(found.contains(expected), "no {expected:?} in {found:?}");
    }
}

#[test]
fn a_press_that_lost_the_race_is_no_fault() {
    let mut case = sound_case();
    case.story.attempts.push(press(false, "work:U2"));
    let refused = json!({"event": "refused", "account": "work:U2", "reason": "already_settled"});
    case.history.push(refused);
    assert_eq!(faults(&case), "");
}

#[test]
fn an_unused_copy_may_stay_open_on_telegram() {
    let mut case = sound_case();
    case.chats[0].cards.push(card("#A1B · a asks"));
    assert_eq!(recorded_cards(&case), [""; 0]);
}

#[test]
fn text_and_tokens_are_found_in_the_log() {
    let secrets = ["dummy-token".to_owned()];
    assert_eq!(log("started\n", &secrets), [""; 0]);
    assert_eq!(
        log(&format!("started\n{}\nBot dummy-token", label(1)), &secrets),
        [
            "line 2 of the log holds question or answer text",
            "line 3 of the log holds a token"
        ]
    );
}

#[test]
fn two_private_comments_in_a_row_keep_two_replies_private() {
    let mut case = sound_case();
    case.story.plan.binding = "direct";
    let said = [
        ("why?", false),
        ("how?", false),
        ("so", true),
        ("thus", true),
        ("done", true),
    ];
    case.story.comments = Vec::from(said.map(|(text, by_agent)| Comment {
        text: text.to_owned(),
        by_agent,
        on: (!by_agent).then_some(0),
        ..Comment::default()
    }));
    let from = |by_agent| if by_agent { "agent" } else { "person" };
    case.ask["comments"] = json!(said.map(|(text, by)| json!({"text": text, "from": from(by)})));
    case.chats[0].asides = vec!["so".into(), "thus".into(), "done".into()];
    case.chats[1].asides = vec!["done".into()];
    assert_eq!(talk::asides(&case), [""; 0]);
    case.chats[1].asides.push("thus".into());
    assert!(talk::asides(&case).concat().contains("work wrongly shows"));
}
