//! Only what a permitted person means as an answer is one.

use std::time::Duration;

use askbridge_testkit::{
    ANA_TOKEN, Api, Bridge, Call, Fault, Platform, Reply, Rule, Say, SayKind, Team, eventually,
};
use reqwest::Method;
use serde_json::json;

use crate::BINARY;
use crate::in_process::InProcess;
use crate::scene::{SOON, Scene, checks, code, deploy, with};

on_each_platform!(
    a_stranger_changes_nothing_and_is_told_why: buttons,
    a_responder_who_was_removed_is_refused,
    racing_presses_give_one_outcome,
    small_talk_leaves_the_ask_open,
    a_bare_key_with_two_asks_open_gets_the_codes,
    a_sticker_or_blank_reply_gets_a_hint: buttons,
    fetching_every_url_on_a_card_changes_nothing,
);
on_all_at_once!(a_press_on_an_expired_card_a_day_later,);

async fn a_stranger_changes_nothing_and_is_told_why(s: &mut Scene) {
    // Telegram lets a bot write only to those who have opened a chat with it.
    s.stand_in.direct_chat(&s.cy);
    let (single, card) = s.ask(deploy("ops")).await;
    let (multi, boxes) = s.ask(checks("ops")).await;
    s.tap(&s.cy, &boxes, "1. ").await;
    for label in ["1. ", "Other…", "Note…", "More…"] {
        s.tap(&s.cy, &card, label).await;
    }
    s.reply(&s.cy, &card, "1");
    let mut attempts = 5;
    if !s.is_telegram() {
        s.tap(&s.ana, &card, "Other…").await;
        let form = eventually("a form", || s.world().take_form(&s.ana.id)).await;
        s.stand_in.submit(&s.cy, &form, "mine").await;
        attempts += 1;
    }
    let account = s.account(&s.cy);
    let hint = "An admin can add you to its binding";
    s.shown_times(hint, attempts + 1).await;
    for told in s
        .world()
        .messages()
        .iter()
        .filter(|m| m.text.contains(hint))
    {
        assert_eq!(told.private_to.as_ref(), Some(&s.cy.id));
        assert!(told.text.contains("not a responder"));
    }
    for (ask, card, attempts) in [(&single, &card, attempts), (&multi, &boxes, 1)] {
        s.assert_open(ask).await;
        assert_eq!(s.world().message(&card.id).as_ref(), Some(card));
        let refused = s.history(ask, "refused").await;
        assert_eq!(refused.len(), attempts);
        assert!(
            refused
                .iter()
                .all(|e| e["account"] == account && e["reason"] == "not_permitted")
        );
    }
}

async fn a_responder_who_was_removed_is_refused(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    s.reconfigure(
        r#"responders = ["ana", "bo"]"#,
        r#"responders = ["ana", "cy"]"#,
    )
    .await;
    for user in [&s.bo, &s.cy] {
        s.tap(user, &card, "1. ").await;
        s.told(user, "not a responder").await;
    }
    s.tap(&s.ana, &card, "2. ").await;
    s.assert_selected(&ask, &["Production"]).await;
}

#[tokio::test]
async fn missing_empty_or_misspelt_responders_fail_the_check() {
    let config = Team::on(&Platform::telegram().await).config();
    for (responders, exit) in [
        (r#"responders = ["ana"]"#, 0),
        ("", 1),
        ("responders = []", 1),
        (r#"responders = ["anna"]"#, 1),
        (r#"respondres = ["ana"]"#, 1),
    ] {
        let bridge = Bridge::prepare(BINARY, &format!("{config}\n[bindings.new]\n{responders}\n"));
        let output = bridge.command(&["check"]).output().await.unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(exit), "{responders}: {said}");
        assert!(
            exit == 0 || said.contains("responders"),
            "{responders}: {said}"
        );
    }
}

async fn racing_presses_give_one_outcome(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    s.world()
        .arrange(Rule::new(Fault::Delay(Duration::from_millis(500))).on(Call::Edit));
    s.tap(&s.ana, &card, "1. ").await;
    s.tap(&s.bo, &card, "2. ").await;
    s.tap(&s.ana, &card, "1. ").await;
    s.told(&s.bo, "already answered by Ana: Staging").await;
    s.told(&s.ana, "already answered by Ana: Staging").await;
    s.assert_selected(&ask, &["Staging"]).await;
    assert_eq!(s.history(&ask, "answered").await.len(), 1);
}

async fn small_talk_leaves_the_ask_open(s: &mut Scene) {
    let (ask, card) = s
        .ask(with(deploy("ops_text"), "options", ["Yes", "No"]))
        .await;
    // On Telegram a card has no thread, and a reply to it is a quote.
    if !s.is_telegram() {
        s.stand_in
            .say(Say::new(&s.ana, &s.shared, "back in 10").in_thread_of(&card));
        s.shown("In this thread").await;
    }
    s.say(&s.bo, &s.shared, "yes");
    s.shown("not taken as an answer").await;
    let before = s.count("");
    s.say(&s.bo, &s.shared, "yes");
    s.assert_ignored(&ask, &s.shared, before).await;
}

pub async fn an_old_prompt_does_not_answer_a_new_ask(s: &mut Scene) {
    let (old, card) = s.ask(with(deploy("direct"), "timeout_seconds", SOON)).await;
    s.tap(&s.ana, &card, "Other…").await;
    let opened = || {
        if s.is_telegram() {
            s.world().find(|m| m.prompt).map(Err)
        } else {
            s.world().take_form(&s.ana.id).map(Ok)
        }
    };
    let opened = eventually("a form or a prompt", opened).await;
    s.closed(&old, "expired", "Expired").await;
    let (new, _) = s.ask(deploy("direct")).await;
    match opened {
        Ok(form) => drop(s.stand_in.submit(&s.ana, &form, "canary").await),
        Err(prompt) => s.reply(&s.ana, &prompt, "canary"),
    }
    s.told(&s.ana, &format!("Expired: #{}", code(&old))).await;
    s.assert_open(&new).await;
}

async fn a_bare_key_with_two_asks_open_gets_the_codes(s: &mut Scene) {
    let (first, _) = s.ask(deploy("ops_text")).await;
    let (second, _) = s.ask(deploy("ops_text")).await;
    s.say(&s.ana, &s.shared, "1");
    let hint = s.shown("not taken as an answer").await;
    for ask in [&first, &second] {
        assert!(hint.text.contains(code(ask)), "{}", hint.text);
        s.assert_open(ask).await;
    }
}

pub async fn a_bare_key_as_one_of_two_expires_gets_the_codes(s: &mut Scene) {
    let (expiring, _) = s
        .ask(with(deploy("ops_text"), "timeout_seconds", SOON))
        .await;
    let (other, _) = s.ask(deploy("ops_text")).await;
    s.closed(&expiring, "expired", "Expired").await;
    s.say(&s.ana, &s.shared, "1");
    let hint = s.shown("not taken as an answer").await.text;
    assert!(
        hint.contains(code(&expiring)) && hint.contains(code(&other)),
        "{hint}"
    );
    s.assert_open(&other).await;
}

async fn a_sticker_or_blank_reply_gets_a_hint(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    for (times, (kind, text)) in (1..).zip([(SayKind::Media, ""), (SayKind::Text, " \u{200B} ")]) {
        s.stand_in
            .say(Say::new(&s.ana, &s.shared, text).quoting(&card).kind(kind));
        // In a thread these may be only talk, which gets one hint.
        let times = if s.name == "work" { 1 } else { times };
        s.shown_times("Only text can be read", times).await;
    }
    for (times, label) in (1..).zip(["Other…", "Note…"]) {
        s.type_into(&s.ana, &card, label, " \u{200B} ").await;
        s.shown_times("That is empty", times).await;
    }
    s.assert_open(&ask).await;
}

async fn a_press_on_an_expired_card_a_day_later(s: &mut Scene<InProcess>) {
    let (ask, card) = s.ask(with(deploy("ops"), "timeout_seconds", 600)).await;
    s.advance(600);
    s.closed(&ask, "expired", "Expired").await;
    s.advance(24 * 3600);
    s.insist(&s.ana, &card, "1. ").await;
    let told = s.told(&s.ana, "Expired").await;
    assert!(!told.text.contains("answered"), "{}", told.text);
    assert_eq!(
        s.closed(&ask, "expired", "Expired").await["answers"],
        json!([])
    );
}

/// A card has no link of its own, so the agent's links to the bridge stand in for them.
async fn fetching_every_url_on_a_card_changes_nothing(s: &mut Scene) {
    let (earlier, _) = s.ask(deploy("ops")).await;
    let paths = ["", "/answer", "/dismiss", "/cancel", "/collect"].map(|p| Api::path(&earlier, p));
    let links = paths.each_ref().map(|path| s.bridge.url() + path);
    let (ask, card) = s.ask(with(deploy("ops"), "details", links.join(" "))).await;
    let urls: Vec<&str> = card
        .text
        .split_whitespace()
        .filter(|w| w.contains("://"))
        .collect();
    assert_eq!(urls, links);
    for api in [s.bridge.api(""), s.bridge.api(ANA_TOKEN), s.agent.clone()] {
        for path in &paths {
            for method in [Method::GET, Method::HEAD] {
                Reply::to(api.request(method, path)).await.expect("a reply");
            }
        }
    }
    assert_eq!(s.agent.reload(&earlier).await, earlier);
    assert_eq!(s.agent.reload(&ask).await, ask);
}
