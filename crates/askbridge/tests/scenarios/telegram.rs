//! What can go wrong only on Telegram.

use std::sync::Arc;
use std::time::Duration;

use askbridge_testkit::telegram::{TelegramStandIn, split};
use askbridge_testkit::{Call, Fault, Platform, Rule, Say, SayKind, Shown, eventually};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::scene::{SOON, Scene, checks, code, deadline, deploy, now, play, with};

const SPLIT: &str = "That may be only a piece of a long text. Wait a few seconds, then send one \
                     message of up to 3000 characters.";
const SECOND: Duration = Duration::from_secs(1);

async fn on_telegram(scenario: impl AsyncFnOnce(&mut Scene, &TelegramStandIn)) {
    let telegram = Arc::new(TelegramStandIn::start().await);
    let platform = Platform::new("tg", telegram.clone());
    play(platform, async |s: &mut Scene| scenario(s, &telegram).await).await;
}

fn free_text() -> Value {
    json!({"question": "What should I run?", "binding": "direct"})
}

fn risky() -> Value {
    json!({
        "question": "Drop the table?", "options": ["Yes (Recommended)", "No"],
        "on_timeout": "recommended", "timeout_seconds": SOON,
    })
}

/// A paste of about 4,300 characters, whose first piece has `head` of them.
fn paste(head: usize) -> String {
    let start = format!("Do NOT run this:{}", "x".repeat(head - 16));
    format!("{start}\n\n{}drop table", "y ".repeat((4300 - head) / 2))
}

/// Asserts that the ask is open, and that this hint was given once, in exactly these words.
async fn assert_hint(s: &Scene, ask: &Value, why: &str) {
    let hint = s.shown(why).await;
    assert_eq!(hint.text, format!("Not taken for {}. {why}", code_of(ask)));
    // After a long piece, whatever Ana writes next may be one more.
    let user = if hint.chat.direct { &s.ana } else { &s.bo };
    let command = Say::new(user, &hint.chat, "/whoami");
    s.says_after("Your account is", async { s.stand_in.say(command) })
        .await;
    assert_eq!(s.count(&hint.text), 1);
    s.assert_open(ask).await;
}

fn code_of(ask: &Value) -> String {
    format!("#{}", code(ask))
}

#[tokio::test]
async fn no_piece_of_a_split_paste_is_the_answer() {
    on_telegram(async |s, _| {
        for text in [paste(4000), paste(2500), paste(2100), "word ".repeat(2000)] {
            let (ask, card) = s.ask(with(free_text(), "binding", "ops")).await;
            let before = s.count(SPLIT);
            s.reply(&s.ana, &card, &text);
            s.shown_times(SPLIT, before + 1).await;
            assert_hint(s, &ask, SPLIT).await;
            s.reply(&s.bo, &card, "nothing");
            s.assert_text(&ask, "nothing").await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_head_waits_for_a_tail_that_is_seconds_late() {
    on_telegram(async |s, _| {
        let ((ask, _), text) = (s.ask(free_text()).await, paste(2500));
        s.say(&s.ana, &s.direct, split(&text)[0]);
        sleep(3 * SECOND).await;
        s.say(&s.ana, &s.direct, split(&text)[1]);
        assert_hint(s, &ask, SPLIT).await;
        s.say(&s.ana, &s.direct, "nothing");
        s.assert_text(&ask, "nothing").await;
    })
    .await;
}

#[tokio::test]
async fn a_kill_while_a_head_is_held_takes_neither_piece() {
    on_telegram(async |s, _| {
        let ((ask, _), text) = (s.ask(free_text()).await, paste(2500));
        s.say(&s.ana, &s.direct, split(&text)[0]);
        sleep(SECOND).await;
        s.bridge.kill().await;
        s.say(&s.ana, &s.direct, split(&text)[1]);
        s.bridge.spawn().await;
        assert_hint(s, &ask, SPLIT).await;
    })
    .await;
}

#[tokio::test]
async fn a_tail_is_known_after_its_head_was_confirmed_and_the_bridge_killed() {
    on_telegram(async |s, telegram| {
        let ((ask, _), text) = (s.ask(free_text()).await, paste(4000));
        s.say(&s.ana, &s.direct, split(&text)[0]);
        s.shown("Keep it to 3000 characters.").await;
        let is_confirmed = || (telegram.unconfirmed() == 0).then_some(());
        eventually("the head is confirmed", is_confirmed).await;
        s.bridge.kill().await;
        s.say(&s.ana, &s.direct, split(&text)[1]);
        s.bridge.spawn().await;
        assert_hint(s, &ask, SPLIT).await;
    })
    .await;
}

#[tokio::test]
async fn a_long_single_message_counts_though_it_is_held_past_the_deadline() {
    on_telegram(async |s, _| {
        let (ask, card) = s.ask(risky()).await;
        sleep(deadline(&ask).since(now() + 3 * SECOND)).await;
        let text = "no".repeat(1400);
        s.reply(&s.ana, &card, &text);
        s.assert_text(&ask, &text).await;
    })
    .await;
}

#[tokio::test]
async fn the_comment_on_a_forward_is_no_answer() {
    on_telegram(async |s, _| {
        let (ask, _) = s.ask(free_text()).await;
        s.say(&s.ana, &s.direct, "Use this one:");
        sleep(SECOND / 2).await;
        s.stand_in
            .say(Say::new(&s.ana, &s.direct, "make all").kind(SayKind::Forward));
        s.shown("not a forward").await;
        s.assert_open(&ask).await;
        s.say(&s.ana, &s.direct, "make all");
        s.assert_text(&ask, "make all").await;
    })
    .await;
}

#[tokio::test]
async fn the_agent_gets_the_characters_that_were_typed() {
    on_telegram(async |s, telegram| {
        for text in [
            "edit pkg/__init__.py",
            "2**3**4",
            "a || b || c",
            "run `make`",
            "/tmp",
        ] {
            let (ask, card) = s.ask(free_text()).await;
            s.reply(&s.ana, &card, text);
            s.assert_text(&ask, text).await;
        }
        for text in [
            "**2**",
            "`Production`",
            "**Production**",
            "2 @askbridge_test_bot",
        ] {
            let (ask, card) = s.ask(deploy("ops")).await;
            s.reply(&s.ana, &card, text);
            s.assert_selected(&ask, &["Production"]).await;
        }
        let (ask, card) = s.ask(free_text()).await;
        let bo: i64 = s.bo.id.parse().unwrap();
        let user = json!({"id": bo, "is_bot": false, "first_name": "bobby"});
        let mention = json!({"type": "text_mention", "offset": 4, "length": 5, "user": user});
        let say = Say::new(&s.ana, &s.direct, "ask bobby").quoting(&card);
        telegram.say_with(&say, &json!({"entities": [mention]}));
        s.assert_text(&ask, "ask @Bo").await;
    })
    .await;
}

#[tokio::test]
async fn a_reply_that_cannot_be_read_whole_gets_one_hint() {
    on_telegram(async |s, telegram| {
        let item = |caption| json!({"text": null, "hologram": {}, "media_group_id": "7", "caption": caption});
        let picked = json!({"quote": {"text": "Staging", "position": 9, "is_manual": true}});
        for (kind, messages, why) in [
            (
                SayKind::Text,
                vec![picked],
                "The part that you quoted is not passed on. Reply to the whole card, and put what \
                 you mean in your text.",
            ),
            (
                SayKind::Text,
                vec![item(Some("2")), item(None), item(None)],
                "Only text can be read, and that came with something else. Send your answer as \
                 text alone.",
            ),
            (
                SayKind::Anonymous,
                vec![Value::Null],
                "That was sent anonymously, so the bridge cannot tell who you are. Press a button, \
                 or reply as yourself.",
            ),
            (
                SayKind::Forward,
                vec![Value::Null],
                "Only what you write yourself counts, not a forward or a message through another \
                 bot.",
            ),
        ] {
            let (ask, card) = s.ask(deploy("ops")).await;
            let say = Say::new(&s.ana, &s.shared, "2").quoting(&card).kind(kind);
            for fields in messages {
                telegram.say_with(&say, &fields);
            }
            assert_hint(s, &ask, why).await;
            assert_eq!(s.count(&format!("Not taken for {}", code_of(&ask))), 1);
        }
    })
    .await;
}

#[tokio::test]
async fn an_edit_gets_a_hint_and_another_bots_command_gets_nothing() {
    on_telegram(async |s, telegram| {
        let (ask, card) = s.ask(deploy("ops")).await;
        let before = s.world().messages().len();
        s.reply(&s.ana, &card, "/help@other_bot");
        s.reply(&s.ana, &card, "/stats@other_bot");
        s.assert_ignored(&ask, &s.shared, before).await;

        let id = telegram.say_with(
            &Say::new(&s.ana, &s.shared, "3").quoting(&card),
            &Value::Null,
        );
        s.shown("No option has that key.").await;
        telegram.edit(&s.shared, &id, "2");
        let why = "Edits are not read. Send your answer as a new message.";
        assert_hint(s, &ask, why).await;
    })
    .await;
}

#[tokio::test]
async fn a_used_or_stale_prompt_is_deleted_and_catches_no_later_reply() {
    on_telegram(async |s, _| {
        let prompt = || s.world().find(|shown| shown.prompt);
        for is_used in [true, false] {
            let (old, card) = s.ask(deploy("direct")).await;
            s.tap(&s.ana, &card, "Other…").await;
            eventually("a prompt", prompt).await;
            if is_used {
                s.say(&s.ana, &s.direct, "/tmp");
                s.assert_text(&old, "/tmp").await;
            } else {
                s.tap(&s.ana, &card, "1. ").await;
                s.assert_selected(&old, &["Staging"]).await;
            }
            eventually("it is deleted", || prompt().is_none().then_some(())).await;
            let (new, _) = s.ask(deploy("direct")).await;
            s.say(&s.ana, &s.direct, "2");
            s.assert_selected(&new, &["Production"]).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_slow_chat_does_not_cost_another_its_timely_press() {
    on_telegram(async |s, _| {
        let (ask, card) = s.ask(risky()).await;
        let slow = Rule::new(Fault::Delay(8 * SECOND)).on(Call::Post);
        s.world().arrange(slow.in_chat(&s.direct).times(1));
        sleep(deadline(&ask).since(now() + 5 * SECOND)).await;
        s.agent.ask(deploy("direct")).await;
        eventually("a post begins", || (s.calls(Call::Post) == 2).then_some(())).await;
        for text in ["one", "two", "three", "four"] {
            s.say(&s.ana, &s.direct, text);
        }
        sleep(SECOND).await;
        assert!(s.press(&s.ana, &card, "2. ").await);
        s.assert_selected(&ask, &["No"]).await;
    })
    .await;
}

#[tokio::test]
async fn a_timely_press_during_a_restart_that_spans_the_deadline_counts() {
    on_telegram(async |s, _| {
        let (ask, card) = s.ask(risky()).await;
        sleep(deadline(&ask).since(now() + 4 * SECOND)).await;
        s.bridge.kill().await;
        tokio::join!(s.tap(&s.ana, &card, "2. "), sleep(7 * SECOND));
        s.bridge.spawn().await;
        s.assert_selected(&ask, &["No"]).await;
    })
    .await;
}

#[tokio::test]
async fn a_press_that_telegram_dropped_does_not_leave_the_default() {
    on_telegram(async |s, telegram| {
        let (ask, card) = s.ask(risky()).await;
        s.bridge.kill().await;
        s.tap(&s.ana, &card, "2. ").await;
        telegram.age_queue(151 * SECOND);
        sleep(deadline(&ask).since(now())).await;
        s.bridge.spawn().await;
        let words = "The bridge was offline at the deadline, so the default was not taken.";
        s.closed(&ask, "expired", words).await;
    })
    .await;
}

#[tokio::test]
async fn a_timely_press_behind_a_dead_poll_counts() {
    on_telegram(async |s, _| {
        let (ask, card) = s.ask(risky()).await;
        s.stand_in.go_silent();
        s.tap(&s.ana, &card, "2. ").await;
        s.assert_selected(&ask, &["No"]).await;
    })
    .await;
}

#[tokio::test]
async fn in_a_busy_group_each_tick_gets_a_toast_and_done_takes_them() {
    on_telegram(async |s, _| {
        s.reconfigure("pace = false", "pace = true").await;
        let (ask, card) = s.ask(checks("ops")).await;
        for number in 0..5 {
            let other = with(deploy("ops"), "question", format!("Deploy {number}?"));
            s.agent.ask(other).await;
        }
        for label in ["1. ", "3. ", "Done"] {
            assert!(s.press(&s.ana, &card, label).await);
            sleep(SECOND / 2).await;
        }
        let is_toast = |m: &Shown| m.private_to.is_some() && m.raw["show_alert"].is_null();
        let toasts = s.world().messages().into_iter().filter(is_toast);
        assert_eq!(
            toasts.map(|toast| toast.text).collect::<Vec<_>>(),
            [
                "So far: Lint. Press Done to send it.",
                "So far: Lint, Fuzz. Press Done to send it."
            ]
        );
        let answers = &s.agent.settled(&ask).await["answers"];
        assert_eq!(answers[0]["selected"], json!(["Lint", "Fuzz"]));
    })
    .await;
}
