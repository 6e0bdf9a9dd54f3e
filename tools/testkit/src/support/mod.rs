//! What the binary's own tests share: a bridge with no chat connection, calls to it, and ways to
//! run its commands.

mod home;
mod running;
mod terminal;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, CY_TOKEN, OTHER_AGENT_TOKEN, Reply};
pub use home::Home;
pub use running::{Ran, Running, exit_code, run, send};
pub use terminal::Terminal;

/// The `askbridge` that cargo built for the running test, which itself lies in `deps`.
fn binary() -> PathBuf {
    let test = std::env::current_exe().expect("the test's path");
    let profile = test.ancestors().nth(2).expect("cargo's target folder");
    profile.join("askbridge")
}

/// Ana is an admin and no responder, Bo is a responder, and Cy answers only `other`.
pub fn config() -> String {
    format!(
        r#"
        [people]
        ana = {{ name = "Ana", token = "{ANA_TOKEN}", admin = true }}
        bo = {{ name = "Bo", token = "{BO_TOKEN}" }}
        cy = {{ name = "Cy", token = "{CY_TOKEN}" }}
        [bindings]
        desk = {{ responders = ["bo"] }}
        other = {{ responders = ["cy"] }}
        chat_only = {{ responders = ["bo"], inbox = false }}
        [agents]
        deployer = {{ token = "{AGENT_TOKEN}", bindings = ["desk", "other", "chat_only"] }}
        reviewer = {{ token = "{OTHER_AGENT_TOKEN}", bindings = ["desk"], max_open = 3 }}
        "#
    )
}

pub async fn bridge() -> Bridge {
    Bridge::start(binary(), &config()).await
}

pub fn request() -> Value {
    json!({"question": "Deploy where?", "options": ["Staging", "Production"]})
}

pub fn request_with(more: Value) -> Value {
    let mut request = request();
    request
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    request
}

pub async fn answer(person: &Api, ask: &Value, answer: Value) -> Reply {
    person
        .post(&Api::path(ask, "/answer"), &json!({"answers": [answer]}))
        .await
}

pub async fn choose(person: &Api, ask: &Value, label: &str) -> Reply {
    answer(person, ask, json!({"selected": [label]})).await
}

pub async fn act(caller: &Api, ask: &Value, verb: &str) -> Reply {
    caller
        .post(&Api::path(ask, &format!("/{verb}")), &Value::Null)
        .await
}

pub async fn listed(caller: &Api, query: &str) -> Vec<Value> {
    let reply = caller.get(&format!("/v1/asks?{query}")).await;
    reply.body["asks"].as_array().expect("a list").clone()
}

pub fn id(ask: &Value) -> &str {
    ask["id"].as_str().expect("an ask")
}

/// Checks the shape of a problem, and returns its pointers in order.
#[track_caller]
pub fn problem(reply: &Reply, status: u16, code: &str) -> Vec<String> {
    let body = &reply.body;
    assert_eq!(
        (reply.status, &body["code"]),
        (status, &json!(code)),
        "{body}"
    );
    assert_eq!(reply.headers["content-type"], "application/problem+json");
    assert!(body["status"] == status && body["title"].is_string() && body["detail"].is_string());
    let errors = body["errors"].as_array().into_iter().flatten();
    let mut pointers: Vec<String> = errors
        .map(|e| e["pointer"].as_str().unwrap().to_owned())
        .collect();
    pointers.sort();
    pointers
}
