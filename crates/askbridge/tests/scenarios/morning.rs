//! The morning queue: `pending` with many asks, and reminders that fall due together.

use std::time::Duration;

use askbridge_testkit::{Call, Fault, Platform, Rule, Shown, eventually};
use serde_json::{Value, json};

use crate::scene::{Scene, code, deploy, play, sent, three_questions, with};

on_each_platform!(
    a_long_queue_is_paged_and_answered_in_a_direct_chat: buttons,
    a_card_that_scrolled_away_is_posted_again: buttons,
    a_lists_buttons_show_nothing_to_others_or_elsewhere: buttons
);
on_all_at_once!(
    reminders_share_a_message_that_answers_nothing,
    a_kill_loses_no_shared_reminder
);

/// Which of `asks` a list names, in its order.
fn listed(list: &Shown, asks: &[Value]) -> Vec<usize> {
    let named = |line: &str| {
        asks.iter()
            .position(|ask| line.starts_with(&format!("#{} ", code(ask))))
    };
    list.text.lines().filter_map(named).collect()
}

fn open(ask: &Value) -> String {
    format!("Open #{}", code(ask))
}

async fn a_long_queue_is_paged_and_answered_in_a_direct_chat(s: &mut Scene) {
    let mut asks = Vec::new();
    for hours in (1..=10).rev() {
        let request = with(deploy("desk"), "timeout_seconds", hours * 3600 + 1800);
        asks.insert(0, s.agent.ask(request).await);
    }
    asks.push(
        s.agent
            .ask(with(three_questions("desk"), "timeout_seconds", 0))
            .await,
    );
    s.agent
        .ask(json!({"question": "Done.", "kind": "follow_up", "binding": "desk"}))
        .await;
    let told = json!({"text": "Built.", "binding": "ops"});
    assert_eq!(s.agent.post("/v1/notifications", &told).await.status, 201);

    s.say(&s.ana, &s.direct, "pending");
    let first = s.shown("Waiting on you: 11\n").await;
    println!("{}", first.text);
    assert_eq!(listed(&first, &asks), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert!(first.text.contains("Deploy where? · deployer · 1 h 2"));
    s.tap(&s.ana, &first, &open(&asks[1])).await;
    let card = s.card(&asks[1], "Deploy where?").await;
    assert_eq!(card.chat, s.direct);
    s.tap(&s.ana, &card, "2. ").await;
    s.assert_selected(&asks[1], &["Production"]).await;

    // The asks have moved up by one, and the next page skips none of them.
    s.tap(&s.ana, &first, "Next page").await;
    let second = s.shown("These are 8 to 10 of 10.").await;
    assert_eq!(listed(&second, &asks), [8, 9, 10]);
    assert!(second.control("Next page").is_none());
    s.say(&s.ana, &s.direct, "Pending 2");
    assert_eq!(listed(&s.shown("These are 9 to 10").await, &asks), [9, 10]);
    s.say(&s.ana, &s.direct, code(&asks[10]));
    assert_eq!(s.card(&asks[10], "question 1 of 3").await.chat, s.direct);
    s.tap(&s.ana, &first, &open(&asks[1])).await;
    s.told(&s.ana, "already answered").await;
}

async fn a_card_that_scrolled_away_is_posted_again(s: &mut Scene) {
    s.bind("mention = [\"bo\"]").await;
    let (ask, original) = s.ask(deploy("extra")).await;
    s.say(&s.ana, &s.shared, "/pending");
    let list = s.shown("Waiting on you in this chat: 1").await;
    s.tap(&s.ana, &list, &open(&ask)).await;
    let copy = s.shown_times("deployer asks", 2).await;
    assert!(copy.id != original.id && copy.chat == s.shared);
    assert!(copy.silent || copy.notified.is_empty());
    s.drain(&s.shared).await;
    s.tap(&s.ana, &list, &open(&ask)).await;
    s.told(&s.ana, "is above").await;
    s.reply(&s.bo, &copy, "2");
    s.assert_selected(&ask, &["Production"]).await;
    s.shown_times("Answered by Bo", 2).await;
    assert!(s.history(&ask, "refused").await.is_empty());
}

async fn a_lists_buttons_show_nothing_to_others_or_elsewhere(s: &mut Scene) {
    s.bind("responders = [\"anyone\"]").await;
    let (public, _) = s.ask(deploy("extra")).await;
    let private = s
        .agent
        .ask(with(deploy("desk"), "question", "Raise for Bo?"))
        .await;
    s.say(&s.ana, &s.direct, "pending");
    let own_list = s.shown("Waiting on you: 1").await;
    s.say(&s.ana, &s.shared, "/pending");
    let shared_list = s.shown("Waiting on you in this chat: 1").await;
    let stranger = s.stand_in.user(9, "Dee");
    s.say(&stranger, &s.stand_in.direct_chat(&stranger), "pending");
    let strangers_list = s.shown("Nothing is waiting on you").await;

    let (of_private, of_public) = (
        own_list.control(&open(&private)).unwrap(),
        shared_list.control(&open(&public)).unwrap(),
    );
    for (user, message, control, refusal) in [
        (
            &s.ana,
            &shared_list,
            of_private,
            "cannot be opened in this chat",
        ),
        (&s.cy, &shared_list, of_private, "not a responder"),
        (
            &stranger,
            &strangers_list,
            of_public,
            "cannot be opened in this chat",
        ),
    ] {
        let mut message = message.clone();
        message.controls = vec![control.clone()];
        s.stand_in.press(user, &message, control).await;
        s.told(user, refusal).await;
    }
    assert_eq!((s.count("Raise for Bo?"), s.count("deployer asks")), (1, 1));
    assert_eq!(s.agent.reload(&private).await["deliveries"], json!([]));
}

/// Three asks whose reminders fall due within a moment of each other, and one that is settled by then.
async fn three_asks(s: &mut Scene) -> Vec<Value> {
    s.bind("remind_every = \"16s\"").await;
    let mut asks = Vec::new();
    for to in [
        json!(["ana"]),
        json!(["ana", "bo"]),
        json!(["bo"]),
        json!(["bo"]),
    ] {
        asks.push(s.agent.ask(with(deploy("extra"), "to", to)).await);
    }
    for ask in &asks {
        sent(&s.agent, ask).await;
    }
    s.cancel(&asks[3]).await;
    asks
}

async fn reminders_share_a_message_that_answers_nothing(s: &mut Scene) {
    let asks = three_asks(s).await;
    let reminder = s.shown("Reminder").await;
    println!("{}", reminder.text);
    assert_eq!(listed(&reminder, &asks), [0, 1, 2]);
    assert_eq!(reminder.notified, [s.ana.id.clone(), s.bo.id.clone()]);
    s.drain(&s.shared).await;
    assert_eq!(s.count("Reminder"), 1);

    // Even the last of its asks that is open is not answered without its code.
    s.cancel(&asks[1]).await;
    s.cancel(&asks[2]).await;
    s.reply(&s.ana, &reminder, "1");
    s.shown("That was not taken as an answer").await;
    s.assert_open(&asks[0]).await;
    s.reply(&s.ana, &reminder, &format!("{} 2", code(&asks[0])));
    s.assert_selected(&asks[0], &["Production"]).await;
    assert_eq!(s.history(&asks[0], "reminded").await.len(), 1);
}

async fn a_kill_loses_no_shared_reminder(s: &mut Scene) {
    let asks = three_asks(s).await;
    s.bridge.kill().await;
    tokio::time::sleep(Duration::from_secs(16)).await;
    // Where there is history, the post is shown and its response lost. Elsewhere it is refused.
    if s.is_telegram() {
        s.world().arrange(Rule::new(Fault::Down).on(Call::Post));
    } else {
        s.lose_the_next_post();
    }
    let is_tried = || {
        let mut requests = s.here.world().requests().into_iter();
        requests
            .any(|request| request.body.to_string().contains("Reminder"))
            .then_some(())
    };
    s.bridge.spawn().await;
    eventually("the reminder is tried", is_tried).await;
    s.bridge.kill().await;
    s.world().heal();
    s.bridge.spawn().await;
    let reminder = s.shown("Reminder").await;
    assert_eq!(listed(&reminder, &asks), [0, 1, 2]);
    s.drain(&s.shared).await;
    s.bridge.crash().await;
    s.drain(&s.shared).await;
    let rounds = s.history(&asks[0], "reminded").await.len();
    assert!(s.count("Reminder") <= rounds, "on {}", s.name);
}

#[tokio::test]
async fn an_escalated_card_says_why_it_came() {
    play(Platform::telegram().await, async |s: &mut Scene| {
        s.bind("escalate = [{ after = \"2s\", to = [{ person = \"ana\" }] }]")
            .await;
        let (ask, first) = s.ask(deploy("extra")).await;
        assert!(
            s.card(&ask, "Escalated: no answer after 2 s.")
                .await
                .chat
                .direct
        );
        assert!(first.chat.direct || !first.text.contains("Escalated"));
        s.world()
            .arrange(Rule::new(Fault::Blocked).on(Call::Post).in_chat(&s.shared));
        let ask = s.agent.ask(deploy("extra")).await;
        s.card(&ask, "Escalated: the earlier cards could not be delivered.")
            .await;
    })
    .await;
}
