//! Comments, in both directions, before and after the outcome.

use askbridge_testkit::{ANA_TOKEN, Api, CY_TOKEN, Platform, Reply};
use reqwest::Method;
use serde_json::{Value, json};

use crate::scene::{
    SOON, Scene, code, deadline, deploy, list, now, play, risky, sent, until, with,
};

on_each_platform!(
    a_question_back_reaches_the_agent_and_its_reply_every_card: buttons,
    what_is_said_in_a_direct_chat_stays_there,
    after_the_agents_comment_only_a_key_answers,
    a_quote_of_a_settled_card_is_a_comment,
    a_long_comment_and_its_file_arrive_whole,
    the_route_says_what_is_wrong,
);
on_all_at_once!(a_comment_keeps_the_default_away_and_a_reply_buys_time);

pub async fn comment(by: &Api, ask: &Value, text: &str) -> Value {
    let reply = by
        .post(&Api::path(ask, "/comments"), &json!({"text": text}))
        .await;
    assert_eq!(reply.status, 201, "{}", reply.body);
    reply.body
}

/// Waits as an agent does, until the ask has more than `seen` comments, and returns the last.
pub async fn next_comment(s: &Scene, ask: &Value, seen: usize) -> Value {
    let ask = s
        .agent
        .get(&Api::path(ask, &format!("?wait=90&comments={seen}")))
        .await
        .body;
    assert_eq!(list(&ask["comments"]).len(), seen + 1, "{ask}");
    ask["comments"][seen].clone()
}

async fn in_two_chats(s: &mut Scene) -> Value {
    let (shared, direct) = (
        s.destination(&s.shared, true),
        s.destination(&s.direct, true),
    );
    s.bind(&format!("to = [{shared}, {direct}]")).await;
    sent(
        &s.agent,
        &s.agent
            .ask(with(deploy("extra"), "allow_comments", true))
            .await,
    )
    .await
}

fn chats_showing(s: &Scene, text: &str) -> Vec<String> {
    let shown = s
        .world()
        .messages()
        .into_iter()
        .filter(|m| m.text.contains(text));
    let mut chats: Vec<String> = shown.map(|m| m.chat.id).collect();
    chats.sort();
    chats
}

async fn a_question_back_reaches_the_agent_and_its_reply_every_card(s: &mut Scene) {
    let ask = in_two_chats(s).await;
    let card = s.world().find(|m| m.chat == s.shared).unwrap();
    let labels: Vec<&str> = card.controls.iter().map(|c| c.label.as_str()).collect();
    assert_eq!(labels[2..], ["Other…", "Ask back…", "More…"]);
    s.reply(&s.bo, &card, "why?");
    let asked = next_comment(s, &ask, 0).await;
    assert_eq!(
        (&asked["from"], &asked["person"], &asked["text"]),
        (&json!("person"), &json!("bo"), &json!("why?"))
    );
    s.shown("Passed to deployer as a comment").await;
    assert_eq!(s.shown("comment 1, by Bo\nwhy?").await.chat.id, s.direct.id);

    comment(&s.agent, &ask, "Because PGPASSWORD=k9Xv2mQz7 works there").await;
    s.shown_times("comment 2, by deployer\nBecause", 2).await;
    assert_eq!(s.count("k9Xv2mQz7"), 0);
    let reply = s
        .world()
        .find(|m| m.chat.id == s.shared.id && m.text.contains("Because"))
        .unwrap();
    assert_eq!(reply.notified, std::slice::from_ref(&s.bo.id));

    s.type_into(&s.bo, &card, "Ask back…", "2").await;
    assert_eq!(next_comment(s, &ask, 2).await["text"], "2");
    s.assert_open(&ask).await;
    s.tap(&s.bo, &card, "1. ").await;
    s.assert_selected(&ask, &["Staging"]).await;
}

async fn what_is_said_in_a_direct_chat_stays_there(s: &mut Scene) {
    let ask = in_two_chats(s).await;
    s.say(&s.ana, &s.direct, "ask: is Bo's branch to blame");
    let asked = next_comment(s, &ask, 0).await;
    assert_eq!(
        (&asked["text"], &asked["private"]),
        (&json!("is Bo's branch to blame"), &json!(true))
    );
    s.say(&s.ana, &s.direct, "or his review?");
    next_comment(s, &ask, 1).await;
    comment(&s.agent, &ask, "It is to blame").await;
    comment(&s.agent, &ask, "His review is not to blame").await;
    comment(&s.agent, &ask, "Tests are green").await;
    s.shown_times("Tests are green", 2).await;
    assert_eq!(chats_showing(s, "to blame"), [&*s.direct.id; 2]);

    let (elsewhere, _) = s.ask(deploy("ops")).await;
    s.say(
        &s.ana,
        &s.direct,
        &format!("{} which region?", code(&elsewhere)),
    );
    next_comment(s, &elsewhere, 0).await;
    s.shown("deployer may not see it").await;
    comment(&s.agent, &elsewhere, "Frankfurt").await;
    assert_eq!(s.shown("Frankfurt").await.chat.id, s.direct.id);
    s.drain(&s.shared).await;
    assert_eq!(s.count("Frankfurt"), 1);
}

async fn after_the_agents_comment_only_a_key_answers(s: &mut Scene) {
    let request = json!({"question": "Drop it?", "options": ["Yes", "No"], "binding": "direct"});
    let (ask, _) = s.ask(request).await;
    comment(&s.agent, &ask, "Shall I show you the table first?").await;
    s.shown("show you the table").await;
    for (seen, text) in [(1, "yes"), (2, "and the indexes")] {
        s.say(&s.ana, &s.direct, text);
        assert_eq!(next_comment(s, &ask, seen).await["text"], text);
    }
    s.say(&s.ana, &s.direct, "2");
    s.assert_selected(&ask, &["No"]).await;
}

async fn a_quote_of_a_settled_card_is_a_comment(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    s.tap(&s.ana, &card, "2. ").await;
    s.answers(&ask).await;
    s.reply(&s.bo, &card, "wait, not during the sale");
    s.shown("has not collected the answer yet").await;
    s.agent.post(&Api::path(&ask, "/collect"), &json!({})).await;
    s.reply(&s.bo, &card, "stop");
    s.shown("has already collected the answer").await;
    let ask = comment(&s.agent, &ask, "merged as 9f2c").await;
    assert_eq!(s.shown("merged as 9f2c").await.chat.id, s.shared.id);
    assert_eq!(
        (list(&ask["comments"]).len(), &ask["answers"][0]["selected"]),
        (3, &json!(["Production"]))
    );
}

async fn a_long_comment_and_its_file_arrive_whole(s: &mut Scene) {
    let (ask, _) = s.ask(deploy("ops")).await;
    let text = (100..700)
        .map(|n| format!("w{n}"))
        .collect::<Vec<_>>()
        .join(" ");
    let body = json!({"text": text, "attachments": [{"name": "plan.txt", "text": "step one"}]});
    let ask = s
        .agent
        .post(&Api::path(&ask, "/comments"), &body)
        .await
        .body;
    assert_eq!(s.shown("plan.txt").await.file.unwrap().content, b"step one");
    assert!((100..700).all(|n| s.count(&format!("w{n}")) == 1));
    let url = ask["comments"][0]["attachments"][0]["url"]
        .as_str()
        .unwrap();
    let download = s.agent.request(Method::GET, url).send().await.unwrap();
    assert_eq!(download.text().await.unwrap(), "step one");
    assert_eq!(s.bridge.api(CY_TOKEN).get(url).await.status, 404);
}

async fn the_route_says_what_is_wrong(s: &mut Scene) {
    let ask = s.agent.ask(deploy("desk")).await;
    let (path, ana) = (Api::path(&ask, "/comments"), s.bridge.api(ANA_TOKEN));
    let file = json!([{"name": "a.txt", "text": "T"}]);
    for (body, pointer) in [
        (json!({"text": " "}), "/text"),
        (json!({"text": "x".repeat(3001)}), "/text"),
        (json!({"text": "a", "note": "b"}), "/note"),
        (json!({"text": "a", "attachments": file}), "/attachments"),
    ] {
        assert_eq!(
            ana.post(&path, &body).await.body["errors"][0]["pointer"],
            pointer
        );
    }
    assert_eq!(
        s.bridge
            .api(CY_TOKEN)
            .post(&path, &json!({"text": "a"}))
            .await
            .status,
        404
    );
    for (text, status) in [("a", 201), ("a", 200), ("b", 422)] {
        let request = s
            .agent
            .request(Method::POST, &path)
            .header("Idempotency-Key", "k");
        assert_eq!(
            Reply::to(request.json(&json!({"text": text})))
                .await
                .unwrap()
                .status,
            status
        );
    }
    for _ in 1..50 {
        comment(&ana, &ask, "more").await;
    }
    assert_eq!(
        ana.post(&path, &json!({"text": "a"})).await.body["code"],
        "too_many_comments"
    );
}

async fn a_comment_keeps_the_default_away_and_a_reply_buys_time(s: &mut Scene) {
    let (unread, card) = s.ask(risky("ops", SOON)).await;
    s.reply(&s.ana, &card, "which table?");
    let (read, card) = s.ask(risky("ops", SOON)).await;
    s.reply(&s.ana, &card, "which table?");
    next_comment(s, &read, 0).await;
    let read = comment(&s.agent, &read, "orders").await;
    assert!(deadline(&read).since(now()).as_secs() > 200);
    let expired = s.closed(&unread, "expired", "Expired with comments").await;
    assert!(expired["reason"].as_str().unwrap().contains("commented"));
    until(&s.agent, &read, |read| read["status"] == "pending").await;
}

#[tokio::test]
async fn on_telegram_a_prompt_never_turns_other_words_into_the_answer() {
    play(Platform::telegram().await, async |s: &mut Scene| {
        let (ask, card) = s.ask(with(deploy("ops"), "allow_comments", true)).await;
        s.tap(&s.bo, &card, "Dismiss").await;
        s.shown("for everyone").await;
        s.drain(&s.shared).await;
        s.reply(&s.bo, &card, "not needed any more");
        s.shown("a reason or an answer").await;

        s.tap(&s.ana, &card, "Ask back…").await;
        s.shown("with your question").await;
        s.drain(&s.shared).await;
        s.reply(&s.ana, &card, "tell me what staging holds");
        next_comment(s, &ask, 0).await;

        s.tap(&s.ana, &card, "Other…").await;
        let prompt = s.shown("with your answer").await;
        s.drain(&s.shared).await;
        comment(&s.agent, &ask, "Shall I list its tables?").await;
        s.reply(&s.ana, &prompt, "yes");
        assert_eq!(next_comment(s, &ask, 2).await["text"], "yes");
        s.assert_open(&ask).await;
    })
    .await;
}
