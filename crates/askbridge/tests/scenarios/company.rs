//! Every outgoing connection, behind a company's proxy and certificate authority.

use std::sync::Arc;

use askbridge_testkit::receiver::Receiver;
use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{AGENT_TOKEN, Bridge, Company, Platform, Team, until};
use serde_json::json;

use crate::BINARY;
use crate::scene::deploy;

async fn behind(company: &Company, receiver: &Receiver) -> (Team, Bridge) {
    let slack = SlackStandIn::start().await;
    slack.move_behind_proxy();
    let slack = Platform::new("work", Arc::new(slack));
    let team = Team {
        platforms: vec![Platform::telegram().await, slack, Platform::discord().await],
    };
    let config = Company::behind_proxy(&receiver.subscribe("deployer", &team.config()));
    let mut bridge = Bridge::prepare(BINARY, &config);
    bridge
        .variables
        .push(("HTTPS_PROXY", company.proxy.clone().into()));
    (team, bridge)
}

fn remote_list(bridge: &Bridge) -> tokio::process::Command {
    let mut list = bridge.client(AGENT_TOKEN, &["list"]);
    list.env("ASKBRIDGE_URL", Company::behind_proxy(&bridge.url()));
    list
}

#[tokio::test]
async fn platforms_webhooks_and_commands_all_get_through() {
    let (company, receiver) = (Company::start().await, Receiver::start().await);
    let (team, mut bridge) = behind(&company, &receiver).await;
    bridge
        .variables
        .push(("SSL_CERT_FILE", company.authority().into()));
    bridge.spawn().await;
    bridge.ready().await;
    let agent = bridge.api(AGENT_TOKEN);
    for here in &team.platforms {
        let ask = agent.ask(deploy("ops")).await;
        here.press(&here.ana, &here.card(&ask, "").await, "2. ")
            .await;
        assert_eq!(
            agent.settled(&ask).await["answers"][0]["selected"],
            json!(["Production"])
        );
        let event = receiver.expect("ask.resolved", &ask, Some(204)).await;
        assert!(event.header("user-agent").starts_with("askbridge/"));
    }
    let listed = remote_list(&bridge).output().await.unwrap();
    assert!(listed.status.success(), "{listed:?}");
    assert!(!bridge.log().contains("hunter2"));
}

#[tokio::test]
async fn an_unknown_authority_is_named_everywhere() {
    const CAUSE: &str = "its certificate is from an unknown authority";
    let (company, receiver) = (Company::start().await, Receiver::start().await);
    let (team, mut bridge) = behind(&company, &receiver).await;
    bridge.spawn().await;
    let agent = bridge.api(AGENT_TOKEN);
    for here in &team.platforms {
        let is_named = async || {
            agent.get("/readyz").await.body["connections"][here.name]
                .to_string()
                .contains(CAUSE)
        };
        until(here.name, is_named).await;
    }
    agent.ask(deploy("desk")).await;
    let is_logged = async || {
        bridge
            .log()
            .lines()
            .any(|line| line.contains("webhook") && line.contains(CAUSE))
    };
    until("the webhook's failure is logged", is_logged).await;
    let said = remote_list(&bridge).output().await.unwrap().stderr;
    assert!(String::from_utf8_lossy(&said).contains(CAUSE));
}
