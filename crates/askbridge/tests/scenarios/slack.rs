//! What can go wrong only on Slack.

use std::sync::Arc;
use std::time::Duration;

use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{Fault, Platform, Rule, Say, SayKind, StandIn, eventually};
use serde_json::{Value, json};

use crate::scene::{SOON, Scene, code, deadline, deploy, now, play, sent};

async fn on_slack(scenario: impl AsyncFnOnce(&mut Scene, &SlackStandIn)) {
    let slack = Arc::new(SlackStandIn::start().await);
    let here = Platform::new("work", slack.clone());
    play(here, async |s: &mut Scene| scenario(s, &slack).await).await;
}

async fn assert_not_taken(s: &Scene, ask: &Value, why: &str) {
    let words = format!("Not taken for #{}. {why}", code(ask));
    assert_eq!(s.told(&s.ana, &words).await.text, words);
    s.assert_open(ask).await;
}

#[tokio::test]
async fn text_beside_a_table_or_a_canvas_is_no_answer() {
    on_slack(async |s, slack| {
        let why = "Only text can be read, and that came with something else. \
                   Send your answer as text alone.";
        let (ask, _) = s.ask(deploy("direct")).await;
        let say = Say::new(&s.ana, &s.direct, "Use these:");
        slack.paste_table(&say, &[&["host", "port"], &["db1", "5432"]]);
        assert_not_taken(s, &ask, why).await;

        let (ask, card) = s.ask(deploy("ops")).await;
        let canvas = json!({"subtype": "file_share", "files": [{"id": "F1", "mode": "quip"}]});
        slack.say_with(
            &Say::new(&s.ana, &s.shared, "2").in_thread_of(&card),
            &canvas,
        );
        assert_not_taken(s, &ask, why).await;
    })
    .await;
}

#[tokio::test]
async fn a_forward_is_no_answer_and_a_links_preview_spoils_none() {
    on_slack(async |s, slack| {
        let (ask, _) = s.ask(deploy("direct")).await;
        slack.say(Say::new(&s.ana, &s.direct, "2").kind(SayKind::Forward));
        let why =
            "Only what you write yourself counts, not a forward or a message through another bot.";
        assert_not_taken(s, &ask, why).await;

        s.bridge.kill().await;
        let id = slack.say_unheard(&Say::new(&s.ana, &s.direct, "use https://a.example/x"));
        slack.unfurl(&s.direct, &id, "https://a.example/x");
        s.bridge.spawn().await;
        s.assert_text(&ask, "use https://a.example/x").await;
    })
    .await;
}

#[tokio::test]
async fn the_tail_of_a_long_text_is_no_answer() {
    on_slack(async |s, slack| {
        let (ask, _) = s.ask(deploy("direct")).await;
        let at = now() + Duration::from_millis(1);
        for piece in [&"Do NOT run this ".repeat(250), "rm -rf data"] {
            slack.say(Say::new(&s.ana, &s.direct, piece).at(at));
        }
        let why = "That may be only a piece of a long text. Wait a few seconds, \
                   then send one message of up to 3000 characters.";
        s.shown_times("only a piece", 2).await;
        assert_not_taken(s, &ask, why).await;
    })
    .await;
}

#[tokio::test]
async fn a_tail_is_no_answer_though_its_head_went_to_another_process() {
    on_slack(async |s, slack| {
        let (ask, card) = s.ask(deploy("ops")).await;
        s.drain(&s.shared).await;
        let at = now() + Duration::from_millis(1);
        let piece = |text: &str| Say::new(&s.ana, &s.shared, text).in_thread_of(&card).at(at);
        slack.say_unheard(&piece(&"Do NOT run this ".repeat(250)));
        slack.say(piece("answer: rm -rf data"));
        s.shown("only a piece").await;
        s.assert_open(&ask).await;
    })
    .await;
}

#[tokio::test]
async fn a_mention_becomes_a_name_and_the_bots_is_dropped() {
    on_slack(async |s, _| {
        let (ask, _) = s.ask(deploy("direct")).await;
        s.say(&s.ana, &s.direct, "ask @Bo");
        s.assert_text(&ask, "ask @Bo").await;
        for text in ["2 @askbridge", "2\u{fe0f}\u{20e3}"] {
            let (ask, card) = s.ask(deploy("ops")).await;
            s.reply(&s.ana, &card, text);
            s.assert_selected(&ask, &["Production"]).await;
        }
    })
    .await;
}

#[tokio::test]
async fn nothing_in_a_cards_thread_meets_silence() {
    on_slack(async |s, slack| {
        let (ask, card) = s.ask(deploy("ops")).await;
        let id = slack.say(Say::new(&s.ana, &s.shared, "3").in_thread_of(&card));
        s.told(&s.ana, "No option has that key.").await;
        slack.edit(&s.shared, &id, "2");
        assert_not_taken(
            s,
            &ask,
            "Edits are not read. Send your answer as a new message.",
        )
        .await;

        s.reply(&s.ana, &card, "dismiss: freeze until Monday");
        s.closed(&ask, "dismissed", "Reason: freeze until Monday")
            .await;

        let (ask, card) = s
            .ask(json!({"question": "How many?", "binding": "ops"}))
            .await;
        s.reply(&s.ana, &card, "4");
        assert_not_taken(s, &ask, "In this thread, start your answer with “answer:”.").await;
    })
    .await;
}

#[tokio::test]
async fn a_refused_form_keeps_its_text() {
    on_slack(async |s, slack| {
        let (ask, card) = s.ask(deploy("ops")).await;
        s.tap(&s.ana, &card, "Other").await;
        let form = eventually("a form", || s.world().take_form(&s.ana.id)).await;
        s.cancel(&ask).await;
        slack.submit(&s.ana, &form, "a long thought").await;
        let words = format!("#{} is closed. Cancelled by the agent.", code(&ask));
        assert_eq!(s.told(&s.ana, &words).await.text, words);
        let kept = slack.kept_form(&s.ana).expect("the form stays open");
        assert_eq!(kept.initial.as_deref(), Some("a long thought"));
    })
    .await;
}

#[tokio::test]
async fn the_slash_command_answers_its_sender_alone() {
    on_slack(async |s, slack| {
        let (ask, _) = s.ask(deploy("ops")).await;
        for (chat, text, words) in [
            (&s.shared, "pending", "Waiting on you in this chat:"),
            (&s.shared, "whoami", "Your account is work:U00000001."),
            (&s.shared, "", "To answer a card, tap your choice"),
            (&s.direct, "inbox", "Your sign-in link follows."),
        ] {
            slack.slash(&s.ana, chat, text).await;
            s.told(&s.ana, words).await;
        }
        assert_eq!(s.told(&s.ana, "/login/").await.chat, s.direct);
        s.assert_open(&ask).await;
    })
    .await;
}

#[tokio::test]
async fn an_app_without_the_slash_command_works_and_passes_doctor() {
    on_slack(async |s, slack| {
        slack.remove_scope("commands");
        s.bridge.crash().await;
        let doctor = s.bridge.command(&["doctor"]).output().await.unwrap();
        assert!(doctor.status.success(), "{doctor:?}");
        let (ask, card) = s.ask(deploy("ops")).await;
        s.reply(&s.ana, &card, "1");
        s.assert_selected(&ask, &["Staging"]).await;
    })
    .await;
}

#[tokio::test]
async fn an_unknown_refusal_is_logged_with_its_code_and_path_and_no_text() {
    on_slack(async |s, slack| {
        slack.refuse_markup_as("too_shiny");
        s.world().arrange(Rule::new(Fault::RefuseMarkup));
        s.ask(deploy("ops")).await;
        let log = s.bridge.log();
        let line = log
            .lines()
            .find(|line| line.contains("WARN") && line.contains("too_shiny"));
        let line = line.expect("the code is logged");
        assert!(line.contains("(at /blocks/0/elements)"), "{line}");
        assert!(!log.contains("Deploy where?"));
    })
    .await;
}

#[tokio::test]
async fn more_timely_replies_than_slack_lets_be_read_at_once_all_count() {
    on_slack(async |s, slack| {
        slack.set_read_window(Duration::from_secs(12));
        let risky = json!({
            "question": "Drop the table?",
            "options": ["Yes (Recommended)", "No"],
            "on_timeout": "recommended",
            "timeout_seconds": 2 * SOON,
        });
        let mut asks = Vec::new();
        for _ in 0..60 {
            asks.push(s.agent.ask(risky.clone()).await);
        }
        for ask in &asks {
            sent(&s.agent, ask).await;
        }
        s.bridge.kill().await;
        for ask in &asks {
            let card = s.card(ask, "").await;
            slack.say_unheard(&Say::new(&s.ana, &s.shared, "No").in_thread_of(&card));
        }
        tokio::time::sleep(deadline(&asks[59]).since(now())).await;
        s.bridge.spawn().await;
        for ask in &asks {
            s.assert_selected(ask, &["No"]).await;
        }
        assert!(slack.refused_reads() > 0, "the limit was never met");
    })
    .await;
}
