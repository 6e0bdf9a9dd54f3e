//! The real binary's receipts, before PyJWT.

use std::fs;

use anyhow::{Result, ensure};
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Bridge, Platform, Say, Team};
use serde_json::{Value, json};

use super::judges::REQUIREMENTS;
use crate::python::Venv;
use crate::step;
use crate::workspace::{Profile, Workspace};

const CORRECTED: &str = "Fix the \"cart\" 界🙂\n\n  It kept C:\\new & <b>, so why?";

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
    let request =
        json!({"question": "Commit as?", "proposal": "Fix teh cart", "details": "1 file"});
    let ask = agent.ask(request).await;
    let card = here.card(&ask, "Fix teh cart").await;
    let edit = Say::new(&here.ana, &here.shared, &format!("answer: {CORRECTED}"));
    here.stand_in.say(edit.quoting(&card));
    let ask = agent.settled(&ask).await;
    let answer = &ask["answers"][0];
    ensure!(
        answer["text"] == CORRECTED,
        "the correction was changed: {answer}"
    );
    let corrected =
        json!({"receipt": ask["receipt"], "proposal": "Fix teh cart", "text": CORRECTED});
    asks.push(ask);
    let jwks = bridge.api("").get("/.well-known/jwks.json").await.body;
    let recording = workspace.folder("recordings")?.join("receipts.json");
    let recorded = json!({"jwks": jwks, "asks": asks, "corrected": corrected});
    fs::write(&recording, recorded.to_string())?;
    let mut judge = venv.python();
    judge
        .arg("tools/xtask/assets/judges/judge_receipts.py")
        .arg(recording);
    step::run("verify the receipts", &mut judge)
}
