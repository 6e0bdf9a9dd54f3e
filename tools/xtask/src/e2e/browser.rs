//! The inbox in headless Chromium, while people also answer on a stand-in.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, BO_TOKEN, Bridge, Fault, OTHER_AGENT_TOKEN, Platform, Rule, Team, serve,
};
use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;

use super::mcp::PACKAGE;
use crate::node::Node;
use crate::step;
use crate::workspace::{Profile, Workspace};

const CHASED: &str = "[bindings.thread]\n";
const CHASING: &str = r#"remind_every = "2s"
escalate = [{ after = "3s", responders = ["cy"] }]
"#;

pub async fn run(workspace: &Workspace) -> Result<()> {
    let chromium = find_chromium()?;
    let package = Node::new(workspace, PACKAGE)?;
    let slack = Platform::slack().await;
    let platforms = vec![Platform::telegram().await, slack.clone()];
    let team = Team { platforms };
    let config = team.config().replace(CHASED, &format!("{CHASED}{CHASING}"));
    let bridge = Bridge::start(workspace.binary(Profile::Debug)?, &config).await;
    let (stage_url, _stage) = serve(|_| stage(slack)).await;
    let mut node = package.command("node");
    node.args(["--test", "--test-reporter=spec", "inbox.test.js"]);
    node.env("CHROMIUM", chromium);
    node.env("SCREENSHOTS", workspace.folder("screenshots")?);
    node.envs([
        ("BRIDGE", bridge.url().as_str()),
        ("STAGE", &stage_url),
        ("AGENT_TOKEN", AGENT_TOKEN),
        ("OTHER_AGENT_TOKEN", OTHER_AGENT_TOKEN),
        ("ANA_TOKEN", ANA_TOKEN),
        ("BO_TOKEN", BO_TOKEN),
    ]);
    step::run("pass the browser tests", &mut node)
}

/// What the tests can have happen on Slack.
fn stage(slack: Platform) -> Router {
    let press = async |State(slack): State<Platform>, Json(order): Json<Value>| {
        let label = order["label"].as_str().expect("a label");
        let card = slack.card(&order["ask"], label).await;
        assert!(slack.press(&slack.bo, &card, label).await);
    };
    let block = async |State(slack): State<Platform>| {
        slack
            .world()
            .arrange(Rule::new(Fault::Blocked).in_chat(&slack.shared));
    };
    let heal = async |State(slack): State<Platform>| slack.world().heal();
    Router::new()
        .route("/press", post(press))
        .route("/block", post(block))
        .route("/heal", post(heal))
        .with_state(slack)
}

fn find_chromium() -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let candidates = env::split_paths(&path).flat_map(|folder| names.map(|n| folder.join(n)));
    env::var_os("CHROMIUM")
        .map(PathBuf::from)
        .into_iter()
        .chain(candidates)
        .find(|file| file.is_file())
        .context("Chromium is missing: install it, or set CHROMIUM to its path")
}
