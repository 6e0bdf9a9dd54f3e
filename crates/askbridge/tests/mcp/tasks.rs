//! The Tasks extension.

use serde_json::{Value, json};

use crate::client::Client;
use crate::{Rig, asking, assert_chosen};

async fn begin_task(client: &mut Client) -> Value {
    client.tasks = true;
    let call = client.begin("ask_user", asking("Ship?")).await;
    let task = call.reply().await["result"].take();
    assert_eq!([&task["resultType"], &task["status"]], ["task", "working"]);
    json!({"taskId": task["taskId"]})
}

async fn poll(client: &Client, task: &Value) -> Value {
    client.request("tasks/get", task.clone()).await["result"].take()
}

#[tokio::test]
async fn a_task_outlives_its_client_and_a_crash() {
    let mut rig = Rig::start().await;
    for transport in 0..2 {
        let task = begin_task(&mut rig.both().await[transport]).await;
        rig.open_card("Ship?").await;
        rig.bridge.crash().await;
        let client = &mut rig.both().await[transport];
        let undeclared = client.request("tasks/get", task.clone()).await;
        assert_eq!(undeclared["error"]["code"], -32021);
        client.tasks = true;
        assert_eq!(poll(client, &task).await["status"], "working");
        rig.press("Ship?", "1.").await;
        let done = poll(client, &task).await;
        assert_eq!(done["status"], "completed");
        let report = &done["result"]["structuredContent"];
        assert_chosen(report, "Staging");
        assert!(rig.reload(report).await["collected_at"].is_string());
    }
}

#[tokio::test]
async fn a_task_can_be_cancelled_but_not_answered() {
    let rig = Rig::start().await;
    for mut client in rig.both().await {
        let task = begin_task(&mut client).await;
        let answer = json!({"q1": {"action": "accept", "content": {"q1": "Staging"}}});
        let update = crate::with(task.clone(), "inputResponses", answer);
        client.request("tasks/update", update).await;
        assert_eq!(poll(&client, &task).await["status"], "working");
        client.request("tasks/cancel", task.clone()).await;
        assert_eq!(poll(&client, &task).await["status"], "cancelled");
        assert_eq!(rig.asks().await[0]["status"], "cancelled");
        assert_ne!(begin_task(&mut client).await, task);
        let unknown = client.request("tasks/get", json!({"taskId": "x"})).await;
        assert_eq!(unknown["error"]["code"], -32602);
    }
}

#[tokio::test]
async fn a_2025_client_is_neither_offered_a_task_nor_given_one() {
    let rig = Rig::start().await;
    let tasks = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    for client in rig.clients("2025-11-25").await {
        assert_eq!(client.greeting["capabilities"].get("extensions"), None);
        let params = json!({
            "name": "ask_user", "arguments": crate::with(asking("Ship?"), "wait_seconds", 0.1),
            "task": {}, "_meta": {"io.modelcontextprotocol/clientCapabilities": tasks},
        });
        let report = client.send("tools/call", params).await.report().await;
        assert_eq!(report["status"], "pending");
    }
}

#[tokio::test]
async fn claude_code_gets_no_task_since_its_model_would_go_on_without_the_answer() {
    let rig = Rig::start().await;
    for mut client in rig.both().await {
        (client.tasks, client.name) = (true, "claude-code");
        let arguments = crate::with(asking("Ship?"), "wait_seconds", 0.1);
        assert_eq!(
            client.tool("ask_user", arguments).await["status"],
            "pending"
        );
    }
}
