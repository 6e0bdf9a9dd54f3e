//! Approving a plan, and sending it back.

use serde_json::json;

use crate::rig::{Rig, decision, event};

#[tokio::test]
async fn a_plan_is_approved_in_either_mode_or_sent_back() {
    let rig = Rig::start().await;
    let input =
        json!({"plan": "# Plan\n1. Use `PGPASSWORD=Zq7Zq7Zq7Zq7 psql`", "planFilePath": "/p.md"});
    let approved = |mode| {
        let update = json!({"type": "setMode", "mode": mode, "destination": "session"});
        json!({"behavior": "allow", "updatedInput": input, "updatedPermissions": [update]})
    };
    let sent_back = |end| {
        let message = format!(
            "Ana did not approve the plan, and sent it back{end}\nRevise it, and present it again."
        );
        json!({"behavior": "deny", "message": message})
    };
    for (reply, expected) in [
        ("1", approved("default")),
        ("2", approved("acceptEdits")),
        ("3", sent_back(".")),
        ("3 note: add tests", sent_back(r#": "add tests""#)),
        (
            "fine, but add tests",
            sent_back(r#": "fine, but add tests""#),
        ),
    ] {
        let asked = event("PermissionRequest", "ExitPlanMode", input.clone());
        let hook = rig.hook(&asked).await;
        let ask = rig.open_ask().await;
        assert!(!ask.to_string().contains("Zq7") && ask["kind"] == "permission");
        let options = ask["questions"][0]["options"].as_array().unwrap();
        assert!(
            options
                .iter()
                .all(|o| o["allow_note"] == (o["label"] == "Send back"))
        );
        rig.reply(&rig.chat.card(&ask, "3. Send back").await, reply);
        assert_eq!(decision(hook).await["decision"], expected, "{reply}");
        let is_words = reply.starts_with("fine");
        let says = if is_words {
            "approve nothing"
        } else {
            "Applied."
        };
        rig.chat.card(&ask, says).await;
    }
}
