//! Several people must agree.

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, Team};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::BINARY;
use crate::scene::{Scene, checks, deploy, list, sent, until, with, with_extra};

on_each_platform!(
    a_change_of_vote_that_comes_too_late_answers_no_other_ask,
    votes_change_and_each_keeps_its_note: buttons,
    a_dismissal_is_a_veto_and_only_named_people_count: buttons
);

fn people(list: &Value) -> Vec<&str> {
    let all = list.as_array().unwrap().iter();
    all.map(|who| who["person"].as_str().unwrap()).collect()
}

fn choice(label: &str) -> Value {
    json!({"answers": [{"selected": [label]}]})
}

#[tokio::test]
async fn one_person_on_two_platforms_is_one_vote() {
    let team = Team::on_all_three().await;
    let to: Vec<String> = team
        .platforms
        .iter()
        .map(|p| p.destination(&p.shared, true))
        .collect();
    let table = format!("quorum = 2\nto = [{}]", to.join(", "));
    let mut bridge = Bridge::start(BINARY, &with_extra(&team, &table)).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = sent(&agent, &agent.ask(deploy("extra")).await).await;
    let [telegram, slack, discord] = &team.platforms[..] else {
        unreachable!()
    };
    for here in [telegram, slack] {
        let card = here.card(&ask, "2 people must choose").await;
        assert!(card.control("Other…").is_none());
        here.press(&here.ana, &card, "2. ").await;
        let is_told =
            |m: &askbridge_testkit::Shown| m.text.contains("is in: 1 of 2 for Production");
        askbridge_testkit::eventually("the vote is confirmed", || here.world().find(is_told)).await;
    }
    bridge.crash().await;
    let open = agent.reload(&ask).await;
    assert_eq!(
        (&open["status"], people(&open["votes"])),
        (&json!("pending"), vec!["ana"])
    );
    assert_eq!(
        (&open["answers"], &open["answered_by"]),
        (&json!([]), &json!([]))
    );
    let card = discord
        .card(&ask, "Votes for 2. Production: 1 of 2 (Ana)")
        .await;
    discord.press(&discord.bo, &card, "2. ").await;
    let ask = agent.settled(&ask).await;
    assert_eq!(people(&ask["answered_by"]), ["ana", "bo"]);
    assert_eq!(ask["answers"][0]["selected"], json!(["Production"]));
    for here in &team.platforms {
        assert_eq!(here.card(&ask, "Answered by Ana, Bo").await.controls, []);
        assert_eq!(here.world().violations(), [""; 0]);
    }
}

async fn votes_change_and_each_keeps_its_note(s: &mut Scene) {
    let (ask, card) = s.ask(with(deploy("ops"), "quorum", 2)).await;
    s.tap(&s.ana, &card, "1. ").await;
    s.reply(&s.bo, &card, "2 note: after lunch");
    let card = s.card(&ask, "Bo · Note: after lunch").await;
    s.assert_open(&ask).await;
    s.type_into(&s.ana, &card, "Note…", "watch the logs").await;
    s.tap(&s.ana, &s.card(&ask, "watch the logs").await, "2. ")
        .await;
    let ask = s.closed(&ask, "answered", "Answered by Bo, Ana").await;
    let notes: Vec<&Value> = list(&ask["answered_by"])
        .iter()
        .map(|who| &who["notes"])
        .collect();
    assert_eq!(notes, ["after lunch", "watch the logs"]);
    assert_eq!(
        ask["answers"][0]["notes"],
        "Bo: after lunch\nAna: watch the logs"
    );
    let votes = s.history(&ask, "voted").await;
    let options: Vec<&Value> = votes.iter().map(|vote| &vote["option"]).collect();
    assert_eq!(options, ["Staging", "Production", "Staging", "Production"]);
}

async fn a_dismissal_is_a_veto_and_only_named_people_count(s: &mut Scene) {
    s.bind("responders = [\"anyone\"]\nquorum = 2").await;
    let (ask, card) = s.ask(deploy("extra")).await;
    let stranger = s.stand_in.user(9, "Ana");
    s.tap(&s.ana, &card, "1. ").await;
    s.tap(&stranger, &card, "1. ").await;
    s.told(&stranger, "Only named people").await;
    s.assert_open(&ask).await;
    s.type_into(&s.bo, &card, "Dismiss", "not today").await;
    let ask = s.closed(&ask, "dismissed", "Dismissed by Bo").await;
    assert_eq!(
        (&ask["answered_by"], &ask["receipt"]),
        (&json!([]), &Value::Null)
    );
}

#[tokio::test]
async fn a_revoked_persons_vote_stops_counting() {
    let config = |responders: &str| {
        with_extra(
            &Team::on_none(),
            &format!("responders = {responders}\nquorum = 2"),
        )
    };
    let bridge = Bridge::start(BINARY, &config(r#"["ana", "bo", "cy"]"#)).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(deploy("extra")).await;
    let path = Api::path(&ask, "/answer");
    assert_eq!(
        bridge
            .api(BO_TOKEN)
            .post(&path, &choice("Staging"))
            .await
            .status,
        202
    );
    bridge.configure(&config(r#"["ana", "cy"]"#));
    bridge.signal(Signal::HUP);
    until(&agent, &ask, |ask| ask["votes"] == json!([])).await;
    let vote = bridge.api(ANA_TOKEN).post(&path, &choice("Staging")).await;
    assert_eq!(
        (vote.status, people(&vote.body["votes"])),
        (202, vec!["ana"])
    );
}

#[tokio::test]
async fn a_request_that_a_quorum_cannot_decide_is_refused() {
    let bridge = Bridge::start(BINARY, &with_extra(&Team::on_none(), "quorum = 2")).await;
    let agent = bridge.api(AGENT_TOKEN);
    for (request, pointer) in [
        (with(deploy("extra"), "quorum", 1), "/quorum"),
        (with(deploy("extra"), "quorum", 3), "/quorum"),
        (with(deploy("extra"), "to", json!(["ana", "ANA"])), "/to"),
        (with(deploy("extra"), "to", json!(["cy"])), "/to/0"),
        (checks("extra"), "/questions"),
        (crate::scene::three_questions("extra"), "/questions"),
        (
            json!({"question": "Why?", "binding": "desk", "quorum": 2}),
            "/questions",
        ),
    ] {
        let reply = agent.post("/v1/asks", &request).await;
        assert_eq!(
            (reply.status, &reply.body["errors"][0]["pointer"]),
            (422, &json!(pointer))
        );
    }
    assert_eq!(agent.get("/v1/asks").await.body["asks"], json!([]));
    let path = Api::path(&agent.ask(deploy("extra")).await, "/answer");
    let typed = json!({"answers": [{"text": "Both"}]});
    assert_eq!(bridge.api(ANA_TOKEN).post(&path, &typed).await.status, 422);
}

async fn a_change_of_vote_that_comes_too_late_answers_no_other_ask(s: &mut Scene) {
    let (voted, card) = s.ask(with(deploy("direct"), "quorum", 2)).await;
    let (other, _) = s.ask(deploy("direct")).await;
    s.tap(&s.ana, &card, "1. ").await;
    s.told(&s.ana, "1 of 2").await;
    s.bridge
        .api(BO_TOKEN)
        .post(&Api::path(&voted, "/answer"), &choice("Staging"))
        .await;
    s.say(&s.ana, &s.direct, "2");
    s.shown("not taken as an answer").await;
    s.assert_open(&other).await;
}
