use std::fs;

use askbridge_testkit::{AGENT_TOKEN, BO_TOKEN, Bridge, Call, Platform, Team, eventually};
use rustix::process::Signal;

use crate::support::{bridge, choose, config, request};
use crate::{BINARY, logs, saved};

const RELOADED: &str = "reloaded the configuration";
const KEPT: &str = "the old configuration stays";

#[tokio::test]
async fn a_changed_file_adds_and_removes_a_connection_and_leaves_the_other_alone() {
    let (slack, telegram) = (Platform::slack().await, Platform::telegram().await);
    let bridge = Bridge::start(BINARY, &Team::on(&slack).config()).await;
    let platforms = vec![slack.clone(), telegram.clone()];
    bridge.configure(&Team { platforms }.config());
    logs(&bridge, RELOADED, 1).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request()).await;
    slack.card(&ask, "Staging").await;
    let card = telegram.card(&ask, "Staging").await;
    telegram.press(&telegram.bo, &card, "1. Staging").await;
    slack.card(&ask, "Answered by Bo").await;
    let requests = slack.world().requests().into_iter();
    assert_eq!(requests.filter(|r| r.call == Call::Listen).count(), 1);

    bridge.configure(&Team::on(&telegram).config());
    let has_left = || (!slack.stand_in.is_listening()).then_some(());
    eventually("the socket closes", has_left).await;
    bridge.ready().await;
}

#[tokio::test]
async fn sighup_reads_secret_files_again() {
    let config = config().replace(&format!("token = {BO_TOKEN:?}"), "token_file = \"bo\"");
    let mut bridge = Bridge::prepare(BINARY, &config);
    fs::write(bridge.home().join("bo"), BO_TOKEN).unwrap();
    bridge.spawn().await;
    fs::write(bridge.home().join("bo"), "bo-rotated-token-1").unwrap();
    bridge.signal(Signal::HUP);
    logs(&bridge, RELOADED, 1).await;
    for (token, status) in [(BO_TOKEN, 401), ("bo-rotated-token-1", 200)] {
        assert_eq!(bridge.api(token).get("/v1/asks").await.status, status);
    }
}

#[tokio::test]
async fn a_bad_empty_or_missing_file_leaves_the_old_one_running() {
    let bridge = bridge().await;
    let (agent, good) = (bridge.api(AGENT_TOKEN), saved(&bridge));
    let ask = agent.ask(request()).await;
    let misspelt = good.replace("responders", "respondents");
    let broken = good.replace(&format!("{BO_TOKEN}\""), BO_TOKEN);
    let texts = [Some(&*misspelt), Some(""), Some(&*broken), None];
    for (count, text) in (1..).zip(texts) {
        match text {
            Some(text) => fs::write(bridge.config_file(), text).unwrap(),
            None => fs::remove_file(bridge.config_file()).unwrap(),
        }
        logs(&bridge, KEPT, count).await;
        assert_eq!(agent.reload(&ask).await["status"], "pending");
    }
    let log = bridge.log();
    assert!(log.contains("did you mean `responders`") && !log.contains(BO_TOKEN));
    let bo = bridge.api(BO_TOKEN);
    assert_eq!(choose(&bo, &ask, "Staging").await.status, 200);
    fs::write(bridge.config_file(), good).unwrap();
    logs(&bridge, RELOADED, 1).await;
}

#[tokio::test]
async fn a_setting_that_needs_a_restart_says_so() {
    let bridge = bridge().await;
    let moved = saved(&bridge).replace("\"data\"", "\"elsewhere\"");
    fs::write(bridge.config_file(), moved).unwrap();
    logs(&bridge, "server.data_dir has changed", 1).await;
    bridge.api(AGENT_TOKEN).ask(request()).await;
    assert!(!bridge.home().join("elsewhere").exists());
}
