//! Platforms that fail, repeat themselves, or say things that the bridge has never heard.

use std::sync::Arc;
use std::time::Duration;

use askbridge_testkit::discord::DiscordStandIn;
use askbridge_testkit::{AGENT_TOKEN, Bridge, Call, Fault, Platform, Rule, Team, eventually};

use crate::BINARY;
use crate::in_process::InProcess;
use crate::scene::{Scene, checks, code, deploy, play, sent, troubled, until};

on_each_platform!(
    a_post_whose_response_is_lost,
    a_crash_during_a_post,
    a_blocked_destination_is_undeliverable,
    an_ask_that_settles_before_its_first_post_is_never_posted,
    unknown_input_then_a_valid_press,
    a_repeated_toggle_counts_once: buttons,
    everything_stays_in_the_topic,
);

async fn a_post_whose_response_is_lost(s: &mut Scene) {
    for copy in 0..2 {
        s.world()
            .arrange(Rule::new(Fault::DropAfter).on(Call::Post).times(1));
        let (ask, _) = s.ask(deploy("ops")).await;
        let mut copies = s.world().messages();
        copies.retain(|m| m.text.starts_with(&format!("#{} ", code(&ask))));
        assert_eq!(copies.len(), if s.is_telegram() { 2 } else { 1 });
        let pressed = &copies[copy % copies.len()];
        s.tap(&s.ana, pressed, "2. ").await;
        s.assert_selected(&ask, &["Production"]).await;
        let is_closed = || {
            s.world()
                .message(&pressed.id)?
                .controls
                .is_empty()
                .then_some(())
        };
        eventually("the pressed copy closes", is_closed).await;
    }
}

async fn a_crash_during_a_post(s: &mut Scene) {
    s.lose_the_next_post();
    let ask = s.agent.ask(deploy("ops_text")).await;
    let unrecorded = s.card(&ask, "").await;
    s.bridge.kill().await;
    s.world().heal();
    s.reply(&s.ana, &unrecorded, "2");
    s.bridge.spawn().await;
    s.assert_selected(&ask, &["Production"]).await;
}

async fn a_blocked_destination_is_undeliverable(s: &mut Scene) {
    s.world().arrange(Rule::new(Fault::Blocked).on(Call::Post));
    for binding in ["ops", "direct"] {
        let ask = s.agent.settled(&s.agent.ask(deploy(binding)).await).await;
        assert_eq!(ask["status"], "undeliverable");
        assert_eq!(ask["deliveries"][0]["state"], "failed");
        let failures = s.history(&ask, "delivery_failed").await;
        assert!(
            failures[0]["reason"]
                .as_str()
                .is_some_and(|reason| !reason.is_empty())
        );
        assert_eq!(ask["deliveries"][0]["error"], failures[0]["reason"]);
    }
    assert_eq!(s.calls(Call::Post), 2);
}

async fn an_ask_that_settles_before_its_first_post_is_never_posted(s: &mut Scene) {
    let slow = Fault::Delay(Duration::from_millis(300));
    s.world().arrange(Rule::new(Fault::Down).on(Call::Post));
    let ask = s.agent.ask(deploy("ops")).await;
    troubled(&s.agent, &ask).await;
    s.cancel(&ask).await;
    // The lane is serial, so this failure shows that no post of the first ask is in flight.
    let next = s.agent.ask(deploy("ops")).await;
    troubled(&s.agent, &next).await;
    s.world().heal();
    s.world().arrange(Rule::new(slow).on(Call::Post));
    sent(&s.agent, &next).await;
    assert_eq!(s.count(&format!("#{}", code(&ask))), 0);
}

pub async fn a_flood_and_a_30_second_rate_limit(s: &mut Scene) {
    const WAIT: Duration = Duration::from_secs(30);
    let (toggled, card) = s.ask(checks("ops")).await;
    let limit = Rule::new(Fault::RateLimit(WAIT)).on(Call::Post);
    s.world().arrange(limit.in_chat(&s.shared).times(1));
    let mut flood = vec![s.agent.ask(deploy("ops")).await];
    troubled(&s.agent, &flood[0]).await;
    s.ask(deploy("direct")).await;
    for label in ["1. ", "2. "].repeat(10) {
        assert!(
            s.press(&s.ana, &card, label).await,
            "a press waited behind the queue"
        );
    }
    for _ in 1..50 {
        flood.push(s.agent.ask(deploy("ops")).await);
    }
    for ask in &flood {
        sent(&s.agent, ask).await;
    }
    let card = s.card(&toggled, "So far: Lint, Unit").await;
    assert!(card.edits <= 2, "{} edits", card.edits);

    let mut calls = s.world().requests();
    calls.retain(|request| matches!(request.call, Call::Post | Call::Edit));
    let (limited, elsewhere, next) = (&calls[1], &calls[2], &calls[3]);
    assert_eq!(elsewhere.chat.as_ref(), Some(&s.direct.id));
    assert!(next.at - limited.at >= WAIT);
    assert_eq!(s.count("Deploy where?"), 51);
}

#[tokio::test]
async fn answered_on_telegram_while_slack_is_down() {
    let (telegram, slack) = (Platform::telegram().await, Platform::slack().await);
    let team = Team {
        platforms: vec![slack.clone(), telegram.clone()],
    };
    let mut bridge = Bridge::start(BINARY, &team.config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = sent(&agent, &agent.ask(deploy("ops")).await).await;
    slack.world().arrange(Rule::new(Fault::Down));
    slack.stand_in.disconnect();
    telegram
        .press(&telegram.ana, &telegram.card(&ask, "").await, "1. ")
        .await;
    telegram.card(&ask, "Answered by Ana").await;
    troubled(&agent, &ask).await;
    bridge.kill().await;
    bridge.spawn().await;
    assert_ne!(slack.card(&ask, "").await.controls, []);
    slack.world().heal();
    assert_eq!(slack.card(&ask, "Answered by Ana").await.controls, []);
    until(&agent, &ask, |ask| ask["deliveries"][0]["error"].is_null()).await;
    for platform in [telegram, slack] {
        assert_eq!(platform.world().violations(), [""; 0]);
    }
}

async fn unknown_input_then_a_valid_press(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    s.stand_in.send_unknown();
    s.tap(&s.ana, &card, "2. ").await;
    s.assert_selected(&ask, &["Production"]).await;
}

async fn a_repeated_toggle_counts_once(s: &mut Scene) {
    let (ask, card) = s.ask(checks("ops")).await;
    s.tap(&s.ana, &card, "1. ").await;
    s.stand_in.repeat_last();
    s.drain(&s.shared).await;
    assert_eq!(s.history(&ask, "drafted").await.len(), 1);
    s.tap(&s.ana, &s.card(&ask, "So far: Lint").await, "Done")
        .await;
    s.assert_selected(&ask, &["Lint"]).await;
}

async fn everything_stays_in_the_topic(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("thread")).await;
    s.say(&s.ana, &s.thread, &format!("{} 7", code(&ask)));
    s.shown("No option has that key").await;
    s.type_into(&s.ana, &card, "Other…", "Canary").await;
    s.assert_text(&ask, "Canary").await;
    for shown in s.world().messages() {
        assert_eq!(shown.chat, s.thread, "{}", shown.text);
    }
}

pub async fn telegram_returns_409_for_30_seconds(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    s.world()
        .arrange(Rule::new(Fault::Conflict).on(Call::Listen));
    s.stand_in.disconnect();
    s.bridge.readyz_says(503).await;
    s.reply(&s.ana, &card, "2");
    tokio::time::sleep(Duration::from_secs(30)).await;
    let health = s.bridge.api("").get("/readyz").await;
    let error = health.body["connections"]["tg"]["error"].to_string();
    assert!(health.status == 503 && error.contains("another"), "{error}");
    s.world().heal();
    s.bridge.ready().await;
    s.assert_selected(&ask, &["Production"]).await;
}

pub async fn a_socket_goes_silent(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    eventually("it listens", || s.stand_in.is_listening().then_some(())).await;
    s.stand_in.go_silent();
    // Otherwise it could be back between two looks at `/readyz`.
    s.world().arrange(Rule::new(Fault::Down).on(Call::Listen));
    s.reply(&s.ana, &card, "2");
    let health = s.bridge.readyz_says(503).await.body;
    assert!(
        health["connections"][s.name]["error"].is_string(),
        "{health}"
    );
    s.world().heal();
    s.bridge.ready().await;
    s.assert_selected(&ask, &["Production"]).await;
}

#[tokio::test]
async fn a_crash_loop_with_discord_limits_identifies() {
    let discord = Arc::new(DiscordStandIn::lenient().await);
    play(
        Platform::new("dc", discord.clone()),
        async |s: &mut Scene<InProcess>| {
            loop {
                // Discord's own count stays out of it, so that only the stored one can end the loop.
                discord.set_session_starts(1000);
                s.restart_engine().await;
                let is_held_back = || {
                    let health = s.bridge.engine.monitor.health().remove("dc")?;
                    let held = health
                        .error
                        .is_some_and(|error| error.contains("crash loop"));
                    (held || health.receiving).then_some(held)
                };
                if eventually("it connects or holds back", is_held_back).await {
                    break;
                }
                assert!(discord.identifies() < 500);
            }
        },
    )
    .await;
}
