//! Codex, OpenCode, Gemini CLI and Cursor. The events have the shapes that the real programs sent,
//! except Cursor's, which follow its documentation.

mod codex;
mod cursor;
mod gemini;
mod install;
mod opencode;

use askbridge_testkit::{AGENT_TOKEN, eventually};
use serde_json::{Value, json};
use tokio::process::Child;

use crate::rig::{Rig, finished};

async fn go_away(rig: &Rig) {
    let api = rig.bridge.api(AGENT_TOKEN);
    let reply = api.post("/v1/away", &json!({"away": true})).await;
    assert_eq!(reply.status, 200, "{}", reply.body);
}

/// All that a hook prints, which must be one JSON value.
async fn printed(hook: Child) -> Value {
    let output = finished(hook).await;
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).expect("one JSON value")
}

/// Waits until this many prompts are waiting out their delay in the background.
async fn waiting(rig: &Rig, count: usize) {
    let markers = rig.bridge.home().join(".cache/askbridge/prompts");
    let are_waiting = || (markers.read_dir().map_or(0, Iterator::count) == count).then_some(());
    eventually(&format!("{count} prompts wait"), are_waiting).await;
}

#[tokio::test]
async fn input_that_is_no_event_is_named() {
    let rig = Rig::start().await;
    for client in ["codex", "opencode", "gemini", "cursor"] {
        for (input, named) in [(json!([1]), "not a JSON object"), (json!({}), "lacks `")] {
            let output = finished(rig.hook_with(&["--client", client], &input).await).await;
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(
                output.status.code() == Some(1) && said.contains(named),
                "{output:?}"
            );
        }
    }
}
