//! The real binary's webhooks, before the reference verifier.

use std::fs;

use anyhow::Result;
use askbridge_testkit::receiver::{Received, Receiver, WEBHOOK_SECRET};
use askbridge_testkit::{AGENT_TOKEN, Bridge, Platform, Team};
use serde_json::{Value, json};

use super::judges::REQUIREMENTS;
use crate::python::Venv;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub async fn run(workspace: &Workspace) -> Result<()> {
    let venv = Venv::new(workspace, REQUIREMENTS)?;
    let (receiver, telegram) = (Receiver::start().await, Platform::telegram().await);
    let config = receiver.subscribe("deployer", &Team::on(&telegram).config());
    let mut bridge = Bridge::start(workspace.binary(Profile::Debug)?, &config).await;

    receiver.answer(503, &[]);
    let request =
        json!({"question": "Déployer \"où\"? 界🙂", "options": ["Staging", "Production"]});
    let ask = bridge.api(AGENT_TOKEN).ask(request).await;
    receiver.expect("ask.delivered", &ask, Some(503)).await;
    let card = telegram.card(&ask, "Déployer").await;
    telegram.press(&telegram.ana, &card, "1. ").await;
    receiver.expect("ask.resolved", &ask, Some(503)).await;
    bridge.kill().await;
    receiver.answer(204, &[]);
    bridge.spawn().await;
    for kind in ["ask.requested", "ask.delivered", "ask.resolved"] {
        receiver.expect(kind, &ask, Some(204)).await;
    }

    let record = |received: &Received| {
        let names = received.headers.keys().map(|name| name.as_str());
        let headers: Value = names.map(|name| (name, received.header(name))).collect();
        json!({"headers": headers, "body": received.body})
    };
    let requests: Value = receiver.received().iter().map(record).collect();
    let recording = workspace.folder("recordings")?.join("webhooks.json");
    fs::write(&recording, format!("{requests:#}"))?;
    let mut judge = venv.python();
    judge
        .arg("tools/xtask/assets/judges/judge_webhooks.py")
        .arg(recording);
    step::run("verify the webhooks", judge.arg(WEBHOOK_SECRET))
}
