//! Which typed messages are taken for answers.

use std::sync::Arc;
use std::time::Duration;

use askbridge_testkit::telegram::TelegramStandIn;
use askbridge_testkit::{Platform, Say, SayKind};
use serde_json::{Value, json};

use crate::drafts::firsts;
use crate::in_process::InProcess;
use crate::scene::{Scene, code, deploy, now, play, three_questions, troubled, with};

on_each_platform!(
    a_quote_takes_a_key_a_label_or_text,
    a_code_takes_a_key_a_label_or_text,
    a_code_counts_in_no_other_shared_chat,
    a_thread_in_a_direct_chat_takes_anything,
    a_thread_in_a_shared_chat_takes_marked_text,
    a_bare_message_after_ones_own_answer_is_claimed,
    a_direct_chat_with_one_ask_takes_anything,
    a_shared_chat_takes_only_a_key_under_numbered_text: buttons,
    several_open_asks_take_nothing_bare,
    a_card_whose_post_is_in_doubt_counts_as_open,
    claim_all_treats_a_shared_chat_as_direct,
    claim_off_takes_nothing: buttons,
    commands_bots_edits_forwards_and_old_messages_are_never_claimed: forwards,
    a_reply_that_breaks_the_rules_gets_a_hint,
    a_repeated_message_answers_one_question,
    several_questions_as_numbered_text,
    further_questions_follow_a_reply_into_its_thread,
    a_reply_sent_before_its_question_gets_a_hint,
);
on_all_at_once!(
    a_bare_message_within_two_minutes_of_a_settling_gets_a_hint,
    bare_text_under_a_card_an_hour_old_gets_a_hint,
);

const HINT: &str = "not taken as an answer";

/// Checks that `send` can answer an ask by key, by label and in free text.
async fn assert_takes_anything(
    s: &Scene,
    binding: &str,
    send: impl Fn(&Value, &askbridge_testkit::Shown, &str),
) {
    for text in ["2", "production", "the canary first"] {
        let (ask, card) = s.ask(deploy(binding)).await;
        send(&ask, &card, text);
        if text.contains(' ') {
            s.assert_text(&ask, text).await
        } else {
            s.assert_selected(&ask, &["Production"]).await
        }
    }
}

async fn a_quote_takes_a_key_a_label_or_text(s: &mut Scene) {
    // Slack has no quotes, so there only a direct chat's thread does as much.
    let binding = if s.name == "work" { "direct" } else { "ops" };
    let (other, _) = s.ask(deploy(binding)).await;
    assert_takes_anything(s, binding, |_, card, text| s.reply(&s.ana, card, text)).await;
    s.assert_open(&other).await;
}

async fn a_code_takes_a_key_a_label_or_text(s: &mut Scene) {
    let (other, _) = s.ask(deploy("ops")).await;
    for spell in [|code: &str| format!("#{code}"), str::to_lowercase] {
        let send = |ask: &Value, _: &_, text: &str| {
            s.say(&s.ana, &s.shared, &format!("{} {text}", spell(code(ask))));
        };
        assert_takes_anything(s, "ops", send).await;
    }
    s.assert_open(&other).await;
}

async fn a_code_counts_in_no_other_shared_chat(s: &mut Scene) {
    let (ask, _) = s.ask(deploy("direct")).await;
    s.say(&s.ana, &s.shared, &format!("{} 1", code(&ask)));
    s.shown("No ask with that code can be answered in this chat")
        .await;
    s.assert_open(&ask).await;
}

async fn a_thread_in_a_direct_chat_takes_anything(s: &mut Scene) {
    s.ask(deploy("direct")).await;
    assert_takes_anything(s, "direct", |_, card, text| {
        s.stand_in
            .say(Say::new(&s.ana, &s.direct, text).in_thread_of(card));
    })
    .await;
}

async fn a_thread_in_a_shared_chat_takes_marked_text(s: &mut Scene) {
    for text in ["2", "Production", "answer: the canary"] {
        let (ask, card) = s.ask(deploy("ops")).await;
        if !s.is_telegram() {
            s.stand_in
                .say(Say::new(&s.bo, &s.shared, "let me look").in_thread_of(&card));
        }
        s.stand_in
            .say(Say::new(&s.ana, &s.shared, text).in_thread_of(&card));
        match text.strip_prefix("answer: ") {
            Some(text) => s.assert_text(&ask, text).await,
            None => s.assert_selected(&ask, &["Production"]).await,
        }
    }
}

async fn a_bare_message_within_two_minutes_of_a_settling_gets_a_hint(s: &mut Scene<InProcess>) {
    let (first, card) = s.ask(deploy("ops_text")).await;
    let (second, _) = s.ask(deploy("ops_text")).await;
    s.reply(&s.bo, &card, "1");
    s.assert_selected(&first, &["Staging"]).await;
    s.say_later(Say::new(&s.ana, &s.shared, "1"));
    assert!(s.shown(HINT).await.text.contains("already answered by Bo"));
    s.assert_open(&second).await;
    s.advance(122);
    s.say_later(Say::new(&s.ana, &s.shared, "2"));
    s.assert_selected(&second, &["Production"]).await;
}

async fn a_bare_message_after_ones_own_answer_is_claimed(s: &mut Scene) {
    let (first, _) = s.ask(deploy("ops_text")).await;
    let (second, _) = s.ask(deploy("ops_text")).await;
    s.say(&s.ana, &s.shared, &format!("{} 1", code(&first)));
    s.say(&s.ana, &s.shared, "2");
    s.assert_selected(&first, &["Staging"]).await;
    s.assert_selected(&second, &["Production"]).await;
}

async fn a_direct_chat_with_one_ask_takes_anything(s: &mut Scene) {
    assert_takes_anything(s, "direct", |_, _, text| s.say(&s.ana, &s.direct, text)).await;
}

async fn bare_text_under_a_card_an_hour_old_gets_a_hint(s: &mut Scene<InProcess>) {
    let (ask, _) = s.ask(deploy("direct")).await;
    s.advance(3602);
    s.say_later(Say::new(&s.ana, &s.direct, "off to lunch"));
    s.shown(HINT).await;
    s.assert_open(&ask).await;
    s.say_later(Say::new(&s.ana, &s.direct, "production"));
    s.assert_selected(&ask, &["Production"]).await;
}

async fn a_shared_chat_takes_only_a_key_under_numbered_text(s: &mut Scene) {
    // A topic, or a thread that is itself the destination, is a shared chat.
    for (binding, chat) in [("ops", &s.shared), ("thread", &s.thread)] {
        let (ask, card) = s.ask(deploy(binding)).await;
        // What looks like an answer gets one hint, since it may be only talk.
        s.says_after(HINT, async { s.say(&s.ana, chat, "1") }).await;
        let before = s.count("");
        s.say(&s.ana, chat, "1");
        s.assert_ignored(&ask, chat, before).await;
        s.tap(&s.ana, &card, "1. ").await;
        s.answers(&ask).await;

        let (ask, _) = s.ask(deploy(&format!("{binding}_text"))).await;
        s.says_after(HINT, async { s.say(&s.ana, chat, "Staging") })
            .await;
        let before = s.count("");
        for text in [
            "Staging",
            "the canary",
            "answer: the canary",
            "1 more thing",
        ] {
            s.say(&s.ana, chat, text);
        }
        s.assert_ignored(&ask, chat, before).await;
        s.say(&s.ana, chat, "2");
        s.assert_selected(&ask, &["Production"]).await;
    }
}

async fn several_open_asks_take_nothing_bare(s: &mut Scene) {
    let mut asks = Vec::new();
    for binding in ["ops_text", "ops", "direct", "direct"] {
        asks.push(s.ask(deploy(binding)).await.0);
    }
    s.say(&s.ana, &s.shared, "the canary");
    s.assert_ignored(&asks[0], &s.shared, 4).await;
    s.say(&s.ana, &s.direct, "the canary");
    let hint = s.shown(HINT).await.text;
    assert!(
        hint.contains(code(&asks[2])) && hint.contains(code(&asks[3])),
        "{hint}"
    );
    for ask in &asks {
        s.assert_open(ask).await;
    }
}

async fn a_card_whose_post_is_in_doubt_counts_as_open(s: &mut Scene) {
    let (older, _) = s.ask(deploy("direct")).await;
    s.lose_the_next_post();
    let newer = s.agent.ask(deploy("direct")).await;
    s.card(&newer, "").await;
    troubled(&s.agent, &newer).await;
    s.say(&s.ana, &s.direct, "1");
    // Messages are judged in order, and this one leaves a mark that needs no post.
    s.say(&s.ana, &s.direct, &format!("{} 7", code(&older)));
    while s.history(&older, "refused").await.is_empty() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    s.assert_open(&older).await;
    s.world().heal();
    s.shown(HINT).await;
}

async fn claim_all_treats_a_shared_chat_as_direct(s: &mut Scene) {
    s.reconfigure("responders =", "claim = \"all\"\nresponders =")
        .await;
    assert_takes_anything(s, "ops", |_, _, text| s.say(&s.ana, &s.shared, text)).await;
}

async fn claim_off_takes_nothing(s: &mut Scene) {
    s.reconfigure("responders =", "claim = \"off\"\nresponders =")
        .await;
    let (ask, card) = s.ask(deploy("direct")).await;
    s.say(&s.ana, &s.direct, "1");
    s.say(&s.ana, &s.direct, &format!("{} 1", code(&ask)));
    s.reply(&s.ana, &card, "1");
    s.shown("Typed replies are turned off here").await;
    s.drain(&s.direct).await;
    s.assert_open(&ask).await;
    s.type_into(&s.ana, &card, "Other…", "Canary").await;
    s.assert_text(&ask, "Canary").await;
}

async fn commands_bots_edits_forwards_and_old_messages_are_never_claimed(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("direct")).await;
    for text in ["/start", "/status now", "help", "Pending", "inbox"] {
        s.say(&s.ana, &s.direct, text);
    }
    s.reply(&s.ana, &card, "/start");
    for kind in [
        SayKind::FromBot,
        SayKind::Anonymous,
        SayKind::Edit,
        SayKind::Forward,
    ] {
        s.stand_in.say(Say::new(&s.ana, &s.direct, "1").kind(kind));
    }
    // On Discord, what follows a forward at once is the comment that went with it.
    s.say(&s.ana, &s.direct, "help");
    let earlier = now() - Duration::from_secs(600);
    for text in ["1".to_owned(), format!("{} 1", code(&ask))] {
        s.stand_in
            .say(Say::new(&s.ana, &s.direct, &text).at(earlier));
    }
    s.drain(&s.direct).await;
    s.assert_open(&ask).await;

    s.say(&s.ana, &s.direct, "/var/log is full");
    s.assert_text(&ask, "/var/log is full").await;
}

async fn a_reply_that_breaks_the_rules_gets_a_hint(s: &mut Scene) {
    let (ask, _) = s
        .ask(with(deploy("direct_text"), "allow_other", false))
        .await;
    for (text, hint) in [
        ("7", "No option has that key"),
        ("1,2", "Only one option"),
        ("the canary", "no free text"),
    ] {
        s.say(&s.ana, &s.direct, text);
        s.shown(hint).await;
    }
    s.say(&s.ana, &s.direct, "2 note: after 5 pm");
    let answer = &s.answers(&ask).await[0];
    assert_eq!(
        json!([answer["selected"], answer["notes"]]),
        json!([["Production"], "after 5 pm"])
    );
}

async fn a_repeated_message_answers_one_question(s: &mut Scene) {
    let (ask, _) = s.ask(three_questions("ops_text")).await;
    s.say(&s.ana, &s.shared, "1");
    s.card(&ask, "question 2 of 3").await;
    s.stand_in.repeat_last();
    s.assert_ignored(&ask, &s.shared, 2).await;
    assert_eq!(s.history(&ask, "drafted").await.len(), 1);
}

async fn several_questions_as_numbered_text(s: &mut Scene) {
    let (ask, _) = s.ask(three_questions("direct_text")).await;
    for (messages, (text, next)) in (2..).zip([("2", 2), ("1", 3), ("back", 2), ("2", 3)]) {
        s.say(&s.ana, &s.direct, text);
        let card = s
            .shown_times(&format!("#{} · ", code(&ask)), messages)
            .await;
        assert!(
            card.text.contains(&format!("question {next} of 3")),
            "{}",
            card.text
        );
    }
    s.say(&s.ana, &s.direct, "1");
    assert_eq!(
        firsts(&s.answers(&ask).await),
        ["Production", "Tonight", "Support"]
    );
    s.shown_times("Answered by Ana", 5).await;
}

async fn further_questions_follow_a_reply_into_its_thread(s: &mut Scene) {
    let (ask, root) = s.ask(three_questions("ops_text")).await;
    for question in 1..=3 {
        let card = s.card(&ask, &format!("question {question} of 3")).await;
        let under = if s.is_telegram() { &card } else { &root };
        if question > 1 && !s.is_telegram() {
            assert_eq!(card.chat.thread.as_ref(), Some(&root.id));
        }
        s.stand_in
            .say(Say::new(&s.ana, &s.shared, "2").in_thread_of(under));
    }
    assert_eq!(
        firsts(&s.answers(&ask).await),
        ["Production", "Tonight", "Sales"]
    );
}

async fn a_reply_sent_before_its_question_gets_a_hint(s: &mut Scene) {
    let (ask, first) = s.ask(three_questions("direct_text")).await;
    s.bridge.kill().await;
    s.say(&s.ana, &s.direct, "1");
    s.say(&s.ana, &s.direct, "1");
    s.bridge.spawn().await;
    s.shown("before the current question").await;
    s.card(&ask, "question 2 of 3").await;
    s.reply(&s.ana, &first, "2");
    s.shown("has changed").await;
    assert_eq!(s.history(&ask, "drafted").await.len(), 1);
}

#[tokio::test]
async fn a_key_under_a_hint_gets_a_hint() {
    // Slack has no quotes.
    for here in [
        Platform::telegram().await,
        Platform::lenient_discord().await,
    ] {
        play(here, async |s: &mut Scene| {
            let (ask, card) = s.ask(deploy("ops")).await;
            s.reply(&s.ana, &card, "7");
            s.reply(&s.ana, &s.shown("No option has that key").await, "2");
            assert!(s.shown(HINT).await.text.contains(code(&ask)));
            s.assert_open(&ask).await;
        })
        .await;
    }
}

#[tokio::test]
async fn in_privacy_mode_a_card_says_to_quote_it() {
    let telegram = TelegramStandIn::start().await;
    telegram.turn_on_privacy_mode();
    play(
        Platform::new("tg", Arc::new(telegram)),
        async |s: &mut Scene| {
            let (ask, card) = s.ask(deploy("ops_text")).await;
            assert!(card.text.contains("Quote this message"), "{}", card.text);
            s.say(&s.ana, &s.shared, "1");
            s.reply(&s.ana, &card, "2");
            s.assert_selected(&ask, &["Production"]).await;

            let (ask, card) = s.ask(deploy("ops")).await;
            s.type_into(&s.ana, &card, "Other…", "Canary").await;
            s.assert_text(&ask, "Canary").await;
        },
    )
    .await;
}
