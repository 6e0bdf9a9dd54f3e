//! The real binary's receipts, before PyJWT.

use std::fs;

use anyhow::Result;
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Bridge, Platform, Team};
use serde_json::{Value, json};

use super::judges::REQUIREMENTS;
use crate::python::Venv;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub async fn run(workspace: &Workspace) -> Result<()> {
    let venv = Venv::new(workspace, REQUIREMENTS)?;
    let here = Platform::telegram().await;
    let bridge = Bridge::start(workspace.binary(Profile::Debug)?, &Team::on(&here).config()).await;
    let (agent, admin) = (bridge.api(AGENT_TOKEN), bridge.api(ANA_TOKEN));
    let mut asks = Vec::new();
    for voters in [&[&here.ana][..], &[&here.ana, &here.bo]] {
        let request = json!({
            "question": "Déployer \"où\"? 界🙂", "options": ["Staging", "Production"],
            "details": "From postgres://app:dummy-pass@db.example/x", "context": "c0ffee",
            "metadata": {"run": 4.5}, "quorum": voters.len(),
            "attachments": [{"name": "change.diff", "text": "+ x"}],
        });
        let ask = agent.ask(request).await;
        let card = here.card(&ask, "Déployer").await;
        for voter in voters {
            here.press(voter, &card, "1. ").await;
        }
        asks.push(agent.settled(&ask).await);
        admin.post("/v1/keys/rotate", &Value::Null).await;
    }
    let jwks = bridge.api("").get("/.well-known/jwks.json").await.body;
    let recording = workspace.folder("recordings")?.join("receipts.json");
    fs::write(&recording, json!({"jwks": jwks, "asks": asks}).to_string())?;
    let mut judge = venv.python();
    judge
        .arg("tools/xtask/assets/judges/judge_receipts.py")
        .arg(recording);
    step::run("verify the receipts", &mut judge)
}
