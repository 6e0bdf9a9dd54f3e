//! A slip in a reloaded configuration stops access at once, and destroys nothing.

use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Browser, Call, Fault, Platform, Rule, Team, until,
};
use serde_json::json;

use crate::support::{choose, request};
use crate::{BINARY, command, logs};

async fn reload(bridge: &Bridge, config: &str, times: usize) {
    bridge.configure(config);
    logs(bridge, "reloaded the configuration", times).await;
}

#[tokio::test]
async fn an_agent_that_is_missing_for_a_while_keeps_its_asks() {
    let config = Team::on_none().config();
    let bridge = Bridge::start(BINARY, &config).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request()).await;
    let without = config.replace(
        &format!("deployer]\ntoken = {AGENT_TOKEN:?}"),
        "Deployer]\ntoken = \"another-token-8d21\"",
    );
    reload(&bridge, &without, 1).await;
    assert_eq!(agent.get("/v1/asks").await.status, 401);
    logs(
        &bridge,
        "an agent with open asks is not in the configuration",
        1,
    )
    .await;
    reload(&bridge, &config, 2).await;
    assert_eq!(agent.reload(&ask).await["status"], "pending");
}

#[tokio::test]
async fn an_agent_whose_name_changes_case_for_a_while_loses_no_answer() {
    let config = Team::on_none().config();
    let bridge = Bridge::start(BINARY, &config).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request()).await;
    reload(
        &bridge,
        &config.replace("agents.deployer", "agents.Deployer"),
        1,
    )
    .await;
    logs(
        &bridge,
        "an agent with open asks is not in the configuration",
        1,
    )
    .await;
    let answered = choose(&bridge.api(ANA_TOKEN), &ask, "Staging").await;
    assert_eq!(answered.status, 200, "{}", answered.body);
    reload(&bridge, &config, 2).await;
    assert_eq!(agent.reload(&ask).await["status"], "answered");
}

#[tokio::test]
async fn a_mistyped_bot_token_fails_no_delivery() {
    let here = Platform::telegram().await;
    let config = Team::on(&here).config();
    let bridge = Bridge::start(BINARY, &config).await;
    let token = &here.stand_in.secrets()[0];
    reload(&bridge, &config.replace(token, &format!("{token}x")), 1).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request()).await;
    until("a post is refused", async || {
        agent.reload(&ask).await["deliveries"][0]["error"].is_string()
    })
    .await;
    reload(&bridge, &config, 2).await;
    here.press(&here.ana, &here.card(&ask, "").await, "1. ")
        .await;
    assert_eq!(agent.settled(&ask).await["status"], "answered");
}

#[tokio::test]
async fn an_ask_made_while_a_chat_is_mistyped_reaches_the_right_chat() {
    for here in Team::on_all_three().await.platforms {
        let config = Team::on(&here).config();
        let bridge = Bridge::start(BINARY, &config).await;
        let wrong = here.stand_in.shared_chat(9);
        here.world()
            .arrange(Rule::new(Fault::Blocked).in_chat(&wrong));
        reload(&bridge, &config.replace(&here.shared.id, &wrong.id), 1).await;
        let agent = bridge.api(AGENT_TOKEN);
        let ask = agent.ask(request()).await;
        until("a post is refused", async || {
            agent.reload(&ask).await["deliveries"][0]["error"].is_string()
        })
        .await;
        assert_eq!(agent.reload(&ask).await["status"], "pending");
        reload(&bridge, &config, 2).await;
        let card = here.card(&ask, "").await;
        assert_eq!(card.chat, here.shared);
        here.press(&here.ana, &card, "1. ").await;
        let ask = agent.settled(&ask).await;
        assert_eq!(ask["status"], "answered");
        assert_eq!(ask["deliveries"].as_array().unwrap().len(), 2);
    }
}

#[tokio::test]
async fn a_direct_chat_gets_no_ask_that_was_made_before_its_owner_could_answer() {
    let here = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &with_pair(&here, true)).await;
    let agent = bridge.api(AGENT_TOKEN);
    here.world()
        .arrange(Rule::new(Fault::Down).on(Call::Post).in_chat(&here.direct));
    let ask = agent.ask(request()).await;
    let in_her_place = format!("\"cy\" }}, {}", here.destination(&here.thread, true));
    bridge.configure(&with_pair(&here, true).replace("\"ana\" }", &in_her_place));
    command(&bridge, "binding allow pair cy").await.output();
    let deliveries = async || agent.reload(&ask).await["deliveries"].take();
    until("it is replaced", async || deliveries().await[2].is_object()).await;
    let deliveries = deliveries().await;
    assert_eq!(deliveries[2]["chat"], here.thread.id);
    assert!(deliveries[3].is_null());
}

#[tokio::test]
async fn a_retention_that_is_shortened_by_a_slip_deletes_nothing_even_across_a_restart() {
    let config = Team::on_none().config();
    let mut bridge = Bridge::start(BINARY, &config).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request()).await;
    choose(&bridge.api(ANA_TOKEN), &ask, "Staging").await;
    reload(&bridge, &format!("retention = \"1s\"\n{config}"), 1).await;
    logs(&bridge, "`retention` is shorter now", 1).await;
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    assert_eq!(agent.reload(&ask).await["status"], "answered");
    bridge.crash().await;
    logs(&bridge, "past their `retention` will be deleted in 10", 1).await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(agent.reload(&ask).await["status"], "answered");
}

/// A configuration whose binding `pair` posts to the shared chat, and perhaps to Ana.
fn with_pair(here: &Platform, has_ana: bool) -> String {
    let (mut to, mut responders) = (vec![here.destination(&here.shared, true)], vec!["bo"]);
    if has_ana {
        to.push("{ person = \"ana\" }".to_owned());
        responders.push("ana");
    }
    let config = Team::on(here).config().replace("[\"ops\", ", "[\"pair\", ");
    format!(
        "{config}\n[bindings.pair]\nto = [{}]\nresponders = {responders:?}\n",
        to.join(", ")
    )
}

async fn both_cards(here: &Platform, agent: &Api) -> serde_json::Value {
    let ask = agent.ask(request()).await;
    let are_sent = async || {
        let deliveries = agent.reload(&ask).await["deliveries"].take();
        deliveries[0]["state"] == "sent" && deliveries[1]["state"] == "sent"
    };
    until(here.name, are_sent).await;
    ask
}

fn seen_by_ana(here: &Platform) -> String {
    let messages = here.world().messages().into_iter();
    messages
        .filter(|shown| shown.chat == here.direct)
        .map(|shown| shown.text)
        .collect()
}

#[tokio::test]
async fn nothing_more_goes_to_a_person_who_has_left_the_binding() {
    for here in Team::on_all_three().await.platforms {
        let bridge = Bridge::start(BINARY, &with_pair(&here, true)).await;
        let agent = bridge.api(AGENT_TOKEN);
        let ask = both_cards(&here, &agent).await;
        let shared = here
            .world()
            .find(|shown| shown.chat == here.shared)
            .unwrap();
        reload(&bridge, &with_pair(&here, false), 1).await;
        here.press(&here.bo, &shared, "2. ").await;
        here.card(&ask, "Answered by Bo").await;
        assert_eq!(
            here.card(&ask, "no longer gets this ask").await.controls,
            []
        );
        assert!(
            !seen_by_ana(&here).contains("Production"),
            "{}",
            seen_by_ana(&here)
        );
    }
}

#[tokio::test]
async fn an_admins_retry_sends_nothing_to_a_person_who_has_been_removed() {
    let here = Platform::telegram().await;
    let config = with_pair(&here, true).replace("person = \"ana\"", "person = \"bo\"");
    let bridge = Bridge::start(BINARY, &config).await;
    let (agent, chat) = (bridge.api(AGENT_TOKEN), here.stand_in.direct_chat(&here.bo));
    here.world()
        .arrange(Rule::new(Fault::Blocked).on(Call::Post).in_chat(&chat));
    let (kept, withheld) = (agent.ask(request()).await, agent.ask(request()).await);
    let state = async |ask| agent.reload(ask).await["deliveries"][1]["state"].take();
    until("both fail", async || {
        state(&kept).await == "failed" && state(&withheld).await == "failed"
    })
    .await;
    here.world().heal();
    let admin = Browser::sign_in(&bridge, ANA_TOKEN).await;
    let retry = async |ask: &serde_json::Value| {
        let path = format!("/inbox/asks/{}/retry", ask["id"].as_str().unwrap());
        assert_eq!(admin.post(&path, &json!({"delivery": 1})).await.status, 200);
    };
    retry(&kept).await;
    until("a retry posts", async || state(&kept).await == "sent").await;

    command(&bridge, "person remove bo").await.output();
    retry(&withheld).await;
    here.card(&kept, "no longer gets this ask").await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    let code = format!("#{}", withheld["code"].as_str().unwrap());
    let sent = here
        .world()
        .find(|shown| shown.chat == chat && shown.text.contains(&code));
    assert_eq!(sent, None);
}

#[tokio::test]
async fn a_queued_delivery_is_not_retried_to_a_person_who_has_left() {
    let here = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &with_pair(&here, true)).await;
    let agent = bridge.api(AGENT_TOKEN);
    here.world()
        .arrange(Rule::new(Fault::Down).on(Call::Post).in_chat(&here.direct));
    let ask = agent.ask(request()).await;
    until("a post fails", async || {
        agent.reload(&ask).await["deliveries"][1]["error"].is_string()
    })
    .await;
    reload(&bridge, &with_pair(&here, false), 1).await;
    here.world().heal();
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    assert_eq!(seen_by_ana(&here), "");

    reload(&bridge, &with_pair(&here, true), 2).await;
    until("her card comes after all", async || {
        seen_by_ana(&here).contains("Production")
    })
    .await;
}

#[tokio::test]
async fn a_card_opens_again_when_its_chat_is_put_back() {
    let here = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &with_pair(&here, true)).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = both_cards(&here, &agent).await;
    reload(&bridge, &with_pair(&here, false), 1).await;
    let closed = here.card(&ask, "no longer gets this ask").await;
    reload(&bridge, &with_pair(&here, true), 2).await;
    let card = || here.world().message(&closed.id).unwrap();
    until("it has its buttons", async || !card().controls.is_empty()).await;
    here.press(&here.ana, &card(), "1. ").await;
    assert_eq!(
        agent.settled(&ask).await["answers"][0]["selected"],
        json!(["Staging"])
    );
}
