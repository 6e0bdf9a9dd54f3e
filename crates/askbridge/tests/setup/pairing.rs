use std::sync::Arc;

use askbridge_testkit::discord::DiscordStandIn;
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Call, Fault, Platform, Rule, Team};
use serde_json::Value;

use crate::support::{Home, Running, request_with};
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

fn start_init(home: &Home, platform: &Platform) -> Running {
    let mut command = home.command(&["init", "--listen", "127.0.0.1:0"]);
    for (key, value) in platform.stand_in.settings() {
        command.args([format!("--{}", key.replace('_', "-")), value]);
    }
    Running::start(command)
}

#[tokio::test]
async fn init_works_on_a_new_discord_bot_that_has_just_been_used() {
    let stand_in = Arc::new(DiscordStandIn::start().await);
    let (home, discord) = (Home::new(), Platform::new("dc", stand_in.clone()));
    bridge(&discord).await.kill().await;
    let init = start_init(&home, &discord);
    let text = format!("<@{}> {}", stand_in.bot_id(), code_of(&init).await);
    send(&discord, &discord.ana, &discord.shared, &text, TAKEN).await;
    let card = discord.showing("test question").await;
    discord.press(&discord.ana, &card, "1. Yes").await;
    let ran = init.finish().await;
    ran.output();
    assert!(ran.stderr.contains("&scope=bot+applications.commands&"));
    assert_eq!(discord.world().violations(), [""; 0]);
}

#[tokio::test]
async fn init_names_the_cause_when_the_bot_cannot_connect() {
    let (home, discord) = (Home::new(), Platform::discord().await);
    let down = Rule::new(Fault::Down).on(Call::Listen);
    discord.world().arrange(down);
    let ran = start_init(&home, &discord).finish().await;
    let cause = "cannot receive: Discord is unavailable (HTTP 503)\nSo no bot would get the code";
    assert!(ran.stderr.contains(cause), "{ran:?}");
}

/// Starts a pairing, and gives its code after a mention of the bot's role.
async fn pair_by_role(stand_in: DiscordStandIn, reply: &str) {
    let role = stand_in.bot_role_id();
    let discord = Platform::new("dc", Arc::new(stand_in));
    let bridge = bridge(&discord).await;
    let pairing = Running::start(bridge.command(&["pair", "--binding=desk"]));
    let text = format!("<@&{role}> {}", code_of(&pairing).await);
    send(&discord, &discord.ana, &discord.shared, &text, reply).await;
}

#[tokio::test]
async fn a_code_sent_to_the_discord_bots_role_is_taken_with_the_intent() {
    pair_by_role(DiscordStandIn::lenient().await, TAKEN).await;
}

#[tokio::test]
async fn a_code_sent_to_the_discord_bots_role_gets_a_hint_without_the_intent() {
    let hint = "That mentions the bot's role, so the bot cannot see its text. Send it again, and \
                pick the bot itself, which is marked APP.";
    pair_by_role(DiscordStandIn::start().await, hint).await;
}
