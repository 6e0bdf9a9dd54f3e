//! What Gemini CLI's dialogs are called in a notification. Its hook needs a real terminal, and so
//! runs in the end-to-end suite.

use askbridge_agents::hook::event::Kind;
use askbridge_agents::hook::gemini;
use serde_json::json;

#[test]
fn each_dialog_is_named_with_no_secret() {
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    for (details, wanted) in [
        (
            json!({"type": "exec", "command": "npm test"}),
            "permission: Run npm test",
        ),
        (
            json!({"type": "exec", "command": format!("curl -u me:{token} x")}),
            "permission: Run ",
        ),
        (
            json!({"type": "edit", "filePath": "/srv/shop/a.ts"}),
            "permission: Edit a.ts",
        ),
        (
            json!({"type": "mcp", "serverName": "crm", "toolName": "add"}),
            "permission: Use crm.add",
        ),
        (json!({"type": "ask_user"}), "an answer to a question"),
        (json!({"type": "something new"}), "a permission"),
    ] {
        let event = json!({
            "session_id": "s", "cwd": "/srv/shop", "hook_event_name": "Notification",
            "notification_type": "ToolPermission", "details": details,
        });
        let Kind::Dialog { subject, .. } = gemini::read(event.to_string().as_bytes()).unwrap().kind
        else {
            panic!("{details} is no dialog");
        };
        assert!(
            subject.starts_with(wanted) && !subject.contains(&token),
            "{subject}"
        );
    }
}

#[test]
fn a_run_for_a_script_is_known_by_its_flags() {
    assert!(gemini::is_headless("node gemini.js -p fix it\n"));
    assert!(gemini::is_headless("node gemini.js --prompt=fix\n"));
    assert!(!gemini::is_headless(
        "node gemini.js --prompt-interactive fix\n"
    ));
}
