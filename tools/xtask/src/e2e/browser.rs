//! The inbox in headless Chromium. The tests start their own bridges, and get stand-ins from here.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use askbridge_testkit::{Chat, Fault, Platform, Rule, Say, eventually, serve};
use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::mcp::PACKAGE;
use crate::node::Node;
use crate::step;
use crate::workspace::{Profile, Workspace};

/// The Slack stand-ins that the tests have started. Each order names one by its index.
#[derive(Clone, Default)]
struct Stage(Arc<Mutex<Vec<Platform>>>);

pub async fn run(workspace: &Workspace) -> Result<()> {
    let mut node = node(workspace, &workspace.binary(Profile::Debug)?)?;
    let (stage_url, _stage) = serve(|_| routes()).await;
    node.args(["--test", "--test-reporter=spec", "inbox.test.js"]);
    node.env("SCREENSHOTS", workspace.folder("screenshots")?);
    node.env("STAGE", stage_url);
    step::run("pass the browser tests", &mut node)
}

/// Times the page with 1,000 open asks.
pub fn bench(workspace: &Workspace) -> Result<()> {
    let mut node = node(workspace, &workspace.binary(Profile::Release)?)?;
    step::run("time the inbox", node.arg("inbox-bench.js"))
}

fn node(workspace: &Workspace, binary: &Path) -> Result<Command> {
    let mut node = Node::new(workspace, PACKAGE)?.command("node");
    node.env("CHROMIUM", find_chromium()?)
        .env("ASKBRIDGE", binary);
    Ok(node)
}

fn routes() -> Router {
    Router::new()
        .route("/start", post(start))
        .route("/press", post(press))
        .route("/block", post(block))
        .route("/link", post(link))
        .with_state(Stage::default())
}

impl Stage {
    async fn slack(&self, order: &Value) -> Platform {
        let index = order["index"].as_u64().expect("a stand-in's index");
        self.0.lock().await[index as usize].clone()
    }
}

/// Starts a stand-in, and gives what a configuration needs to know of it.
async fn start(State(stage): State<Stage>) -> Json<Value> {
    let slack = Platform::slack().await;
    let settings = slack.stand_in.settings().into_iter();
    let settings: Vec<String> = settings
        .map(|(key, value)| format!("{key} = {value:?}"))
        .collect();
    let chats = [1, 2, 3].map(|number| slack.stand_in.shared_chat(number).id);
    let users = json!({"ana": slack.ana.id, "bo": slack.bo.id, "cy": slack.cy.id});
    let mut all = stage.0.lock().await;
    all.push(slack);
    Json(
        json!({"index": all.len() - 1, "settings": settings.join("\n"), "chats": chats, "users": users}),
    )
}

/// Has Ana press a button on an ask's card.
async fn press(State(stage): State<Stage>, Json(order): Json<Value>) {
    let (slack, label) = (
        stage.slack(&order).await,
        order["label"].as_str().expect("a label"),
    );
    let card = slack.card(&order["ask"], label).await;
    slack.press(&slack.ana, &card, label).await;
}

/// Takes the bot out of a chat.
async fn block(State(stage): State<Stage>, Json(order): Json<Value>) {
    let chat = Chat {
        id: order["chat"].as_str().expect("a chat").to_owned(),
        ..Chat::default()
    };
    stage
        .slack(&order)
        .await
        .world()
        .arrange(Rule::new(Fault::Blocked).in_chat(&chat));
}

/// Has Ana ask the bot for a sign-in link, and gives that link.
async fn link(State(stage): State<Stage>, Json(order): Json<Value>) -> Json<String> {
    let slack = stage.slack(&order).await;
    eventually("the bot listens", || {
        slack.stand_in.is_listening().then_some(())
    })
    .await;
    let ask = async {
        slack
            .stand_in
            .say(Say::new(&slack.ana, &slack.direct, "inbox"))
    };
    slack.says_after("/login/", ask).await;
    Json(slack.showing("/login/").await.links.concat())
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
