//! schemathesis, with each kind of token, against a bridge that holds asks of every status.

use std::fs;

use anyhow::{Result, ensure};
use askbridge_testkit::receiver::{Receiver, WEBHOOK_SECRET};
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Platform, Team};
use serde_json::{Value, json};

use crate::python::Venv;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub const REQUIREMENTS: &str = "tools/xtask/assets/openapi/requirements.txt";
const RELAY_TOKEN: &str = "relay-token-41c7d09e";
/// Not that bad input is refused: the bridge repairs much of it, on purpose.
const CHECKS: &str = "not_a_server_error,status_code_conformance,content_type_conformance,\
    response_headers_conformance,response_schema_conformance";

/// One run of schemathesis.
struct Pass<'a> {
    token: &'a str,
    /// A pattern of operation ids.
    operations: &'a str,
    /// Which ask each `{id}` names. Otherwise it is generated, or taken from a response.
    ask: Option<&'a Value>,
}

pub async fn run(workspace: &Workspace) -> Result<()> {
    let venv = Venv::new(workspace, REQUIREMENTS)?;
    let (gateway, telegram) = (Receiver::start().await, Platform::telegram().await);
    let relay = format!(
        "\n[connections.sms]\nplatform = \"relay\"\nurl = {:?}\n\
         secret = {WEBHOOK_SECRET:?}\ntoken = {RELAY_TOKEN:?}\n",
        gateway.url()
    );
    let config = Team::on(&telegram).config() + &relay;
    let bridge = Bridge::start(workspace.binary(Profile::Debug)?, &config).await;
    let answered = populate(&bridge).await?;

    let pass = |token, operations, ask| Pass {
        token,
        operations,
        ask,
    };
    // The event stream never ends, so it is left to the binary's own tests.
    for pass in [
        pass(AGENT_TOKEN, "^(?!follow|relay|answer|dismiss)", None),
        pass(ANA_TOKEN, "listAsks|answerAsk|dismissAsk", None),
        pass(AGENT_TOKEN, "getAsk|getHistory|collectAsk", Some(&answered)),
        pass(RELAY_TOKEN, "relayMessage|listAsks", None),
    ] {
        let mut settings = "[parameters]\nwait = 0\nconnection = \"sms\"\n".to_owned();
        settings.extend(pass.ask.map(|ask| format!("id = {}\n", ask["id"])));
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("schemathesis.toml"), settings)?;
        let mut fuzz = venv.module("schemathesis.cli");
        fuzz.current_dir(folder.path()).env_clear();
        fuzz.args(["run", &format!("{}/openapi.json", bridge.url())]);
        fuzz.args(["--header", &format!("Authorization: Bearer {}", pass.token)]);
        fuzz.args(["--include-operation-id-regex", pass.operations]);
        fuzz.args(["--checks", CHECKS, "--seed=1", "--max-examples=20"]);
        fuzz.args(["--max-redirects=0", "--suppress-health-check=all"]);
        fuzz.arg("--request-timeout=60");
        if pass.token == RELAY_TOKEN {
            // No link leads to or from its route, which the stateful phase takes for an error.
            fuzz.arg("--phases=coverage,fuzzing");
        }
        // The stand-ins share this runtime, and must go on answering.
        let printed =
            tokio::task::spawn_blocking(move || step::read("pass schemathesis", &mut fuzz));
        let printed = printed.await??;
        let count = printed.lines().find(|line| line.contains(" generated, "));
        ensure!(count.is_some(), "no case ran:\n{printed}");
        println!("{}:{}", pass.operations, count.unwrap_or_default());
    }
    ensure!(!bridge.log().contains("panicked"), "the bridge panicked");
    Ok(())
}

/// Returns an answered ask.
async fn populate(bridge: &Bridge) -> Result<Value> {
    let (agent, ana) = (bridge.api(AGENT_TOKEN), bridge.api(ANA_TOKEN));
    let request = json!({"question": "Where?", "options": ["Staging", "Production"]});
    let with = |more: Value| {
        let mut request = request.clone();
        for (key, value) in more.as_object().into_iter().flatten() {
            request[key] = value.clone();
        }
        agent.ask(request)
    };
    let answered = with(json!({})).await;
    let answer = json!({"answers": [{"selected": ["Staging"], "notes": "after 5"}]});
    let reply = ana.post(&Api::path(&answered, "/answer"), &answer).await;
    ensure!(reply.status == 200, "cannot answer: {}", reply.body);
    for binding in ["ops", "desk"] {
        for on_timeout in ["no_answer", "recommended"] {
            with(json!({"binding": binding, "timeout_ms": 1, "on_timeout": on_timeout})).await;
        }
        with(json!({"binding": binding, "context": "run", "supersede": true})).await;
    }
    for _ in 0..20 {
        with(json!({"binding": "desk"})).await;
    }
    Ok(answered)
}
