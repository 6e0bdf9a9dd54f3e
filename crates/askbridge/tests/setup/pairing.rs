use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Platform, Team};
use serde_json::Value;

use crate::support::{Running, request_with};
use crate::{BINARY, code_of, command, saved, send};

const TAKEN: &str = "Got the pairing code";
const REFUSED: &str = "wrong, used or expired";

async fn bridge(platform: &Platform) -> Bridge {
    let config = Team::on(platform).config() + "\n[people.dee]\n";
    Bridge::start(BINARY, &config).await
}

#[tokio::test]
async fn a_code_adds_a_chat_and_an_account_once() {
    let slack = Platform::slack().await;
    let mut bridge = bridge(&slack).await;
    let dee = slack.stand_in.user(4, "Dee");
    let chat = slack.stand_in.shared_chat(7);
    command(&bridge, "binding allow desk dee").await.output();
    let pairing = Running::start(bridge.command(&["pair", "--binding=Desk", "--person=dee"]));
    let code = code_of(&pairing).await;
    bridge.crash().await;
    send(&slack, &slack.cy, &slack.shared, "PAIR-BBBB-BBBB", REFUSED).await;
    send(&slack, &dee, &chat, &code.to_lowercase(), TAKEN).await;
    pairing.finish().await.is(0, "", "now belongs to `dee`");
    let paired = saved(&bridge);
    send(&slack, &slack.cy, &slack.shared, &code, REFUSED).await;
    assert_eq!(saved(&bridge), paired);
    assert!(!bridge.log().contains(&code));

    let agent = bridge.api(AGENT_TOKEN);
    let at_desk = request_with(serde_json::json!({"binding": "desk"}));
    let ask = agent.ask(at_desk).await;
    let card = slack.card(&ask, "Staging").await;
    assert_eq!(card.chat, chat);
    slack.press(&dee, &card, "1. Staging").await;
    assert_eq!(agent.settled(&ask).await["answered_by"][0]["person"], "dee");
}

#[tokio::test]
async fn a_code_expires() {
    let telegram = Platform::telegram().await;
    let bridge = bridge(&telegram).await;
    let before = saved(&bridge);
    let pairing = Running::start(bridge.command(&["pair", "--binding=desk", "--expires=1s"]));
    let code = code_of(&pairing).await;
    pairing.finish().await.is(1, "", "the code expired");
    send(&telegram, &telegram.ana, &telegram.direct, &code, REFUSED).await;
    assert_eq!(saved(&bridge), before);
}

#[tokio::test]
async fn a_code_is_no_answer_and_takes_nobodys_account() {
    let discord = Platform::discord().await;
    let bridge = bridge(&discord).await;
    let (agent, before) = (bridge.api(AGENT_TOKEN), saved(&bridge));
    let direct = request_with(serde_json::json!({"binding": "direct"}));
    let ask = agent.ask(direct).await;
    discord.card(&ask, "Staging").await;
    let pairing = Running::start(bridge.command(&["pair", "--person=dee"]));
    let code = code_of(&pairing).await;
    send(&discord, &discord.ana, &discord.direct, &code, TAKEN).await;
    pairing.finish().await.is(1, "", "nothing was changed");
    assert_eq!(saved(&bridge), before);
    assert_eq!(agent.reload(&ask).await["status"], "pending");
}

#[tokio::test]
async fn a_name_from_a_chat_stays_text() {
    let telegram = Platform::telegram().await;
    let bridge = bridge(&telegram).await;
    let name = "${HOME}\" admin = true #";
    let dee = telegram.stand_in.user(4, name);
    let pairing = Running::start(bridge.command(&["pair", "--person=dee"]));
    let code = code_of(&pairing).await;
    send(&telegram, &dee, &telegram.shared, &code, TAKEN).await;
    pairing.finish().await.output();
    command(&bridge, "binding allow ops dee").await.output();
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(crate::support::request()).await;
    let card = telegram.card(&ask, "Staging").await;
    telegram.press(&dee, &card, "1. Staging").await;
    assert_eq!(agent.settled(&ask).await["answered_by"][0]["name"], name);
}

#[tokio::test]
async fn the_control_token_and_the_others_keep_to_their_own_routes() {
    let bridge = Bridge::start(BINARY, &crate::support::config()).await;
    let control = std::fs::read_to_string(bridge.home().join("data/control.token")).unwrap();
    let reload = async |api: Api| api.post("/v1/control/reload", &Value::Null).await.status;
    for (token, status) in [(AGENT_TOKEN, 401), (ANA_TOKEN, 401), (control.trim(), 200)] {
        assert_eq!(reload(bridge.api(token)).await, status);
    }
    assert_eq!(bridge.api(control.trim()).get("/v1/asks").await.status, 401);
}
