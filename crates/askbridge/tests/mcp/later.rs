//! Asking without blocking.

use askbridge_testkit::{AGENT_TOKEN, Api, Bridge, Team};
use serde_json::{Value, json};

use crate::client::{Client, LATEST};
use crate::{BINARY, Rig, asking, assert_chosen, assert_holds, with};

const COLLECTED: &str = "Answered by Ana. The agent has collected it.";

#[tokio::test]
async fn the_answer_comes_later_and_every_card_says_that_it_arrived() {
    let team = Team::on_all_three().await;
    let bridge = Bridge::start(BINARY, &team.config()).await;
    let api = bridge.api(AGENT_TOKEN);
    let client = Client::http(api.clone(), "", LATEST).await;
    let arguments = json!({"question": "Keep v1?", "options": ["Keep", "Drop"], "timeout": 5});
    let asked = client.tool("ask_owner", arguments).await;
    assert_eq!(asked["status"], "pending");
    assert_holds(&asked["warnings"][0], "timeout");
    assert_eq!(api.reload(&asked).await["expires_at"], Value::Null);
    for platform in &team.platforms {
        platform.card(&asked, "No deadline").await;
    }
    let here = &team.platforms[0];
    here.press(&here.ana, &here.card(&asked, "2. Drop").await, "2.")
        .await;
    for platform in &team.platforms {
        let card = platform.card(&asked, "Answered by Ana").await;
        assert!(!card.text.contains(COLLECTED));
    }
    // It is shown again, in case the first result was lost.
    for _ in 0..2 {
        let news = client.tool("get_answers", json!({})).await;
        assert_chosen(&news["asks"][0], "Drop");
        assert_holds(&news["asks"][0]["message"], r#""Keep v1?" -> "Drop""#);
    }
    for platform in &team.platforms {
        assert_eq!(platform.card(&asked, COLLECTED).await.controls, []);
        assert_eq!(platform.world().violations(), [""; 0]);
    }
}

#[tokio::test]
async fn get_answers_waits_for_any_ask_of_its_own_context() {
    let rig = Rig::start().await;
    for client in rig.both().await {
        let nothing = client
            .tool("get_answers", json!({"wait_seconds": 45}))
            .await;
        assert_eq!([&nothing["asks"], &nothing["open"]], [&json!([]); 2]);
        let first = client.tool("ask_owner", asking("First?")).await;
        client.tool("ask_owner", asking("Second?")).await;
        let call = client
            .begin("get_answers", json!({"wait_seconds": 45}))
            .await;
        rig.press("Second?", "1.").await;
        let news = call.report().await;
        assert_eq!(news["asks"].as_array().unwrap().len(), 1);
        assert_chosen(&news["asks"][0], "Staging");
        assert_eq!(
            news["open"],
            json!([{"id": first["id"], "question": "First?"}])
        );
    }
}

async fn unattended(mode: &str) -> Rig {
    let table = "[agents.deployer]\n";
    Rig::configured(|config| config.replace(table, &format!("{table}unattended = {mode:?}\n")))
        .await
}

/// They would wait for longer than a test does.
async fn patient_clients(rig: &Rig) -> [Client; 2] {
    let mut http = rig.http(LATEST, "?wait=600").await;
    http.tasks = true;
    [http, rig.stdio(LATEST, &["--wait", "10m"]).await]
}

#[tokio::test]
async fn an_unattended_agent_gets_pending_at_once_and_the_answer_later() {
    let rig = unattended("pending").await;
    for client in patient_clients(&rig).await {
        let asked = client.tool("ask_user", asking("Ship?")).await;
        assert_eq!(asked["status"], "pending");
        assert_holds(
            &asked["message"],
            "Go on with work that does not depend on it",
        );
        let again = json!({"id": asked["id"], "wait_seconds": 600});
        assert_eq!(
            client.tool("get_answers", again.clone()).await["status"],
            "pending"
        );
        rig.press("Ship?", "1.").await;
        assert_chosen(&client.tool("get_answers", again).await, "Staging");
    }
}

#[tokio::test]
async fn an_unattended_agent_can_take_the_recommended_option() {
    let rig = unattended("recommended").await;
    let api = rig.bridge.api(AGENT_TOKEN);
    for client in patient_clients(&rig).await {
        let taken = client.tool("ask_user", asking("Ship?")).await;
        assert_eq!(taken["status"], "defaulted");
        assert_eq!(taken["cancelled"], true);
        assert_eq!(taken["defaults"][0]["selected"], json!(["Production"]));
        assert_eq!([&taken["answers"], &taken["answered_by"]], [&json!([]); 2]);
        assert_eq!(rig.reload(&taken).await["deliveries"], json!([]));
        let history = api.get(&Api::path(&taken, "/history")).await.body;
        assert_eq!(history["entries"].as_array().unwrap().len(), 3, "{history}");

        let free_text = client.tool("ask_user", json!({"question": "Why?"})).await;
        assert_eq!(free_text["status"], "pending");
        let deferred = client.tool("ask_owner", asking("Later?")).await;
        assert_eq!(deferred["status"], "pending");
    }
    let plain = api.ask(with(asking("Ship?"), "binding", "desk")).await;
    assert_eq!(plain["status"], "pending");
}
