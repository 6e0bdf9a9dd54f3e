//! Files as people really save and type them.

use askbridge_testkit::{AGENT_TOKEN, BO_TOKEN};
use serde_json::json;

use crate::support::{Home, bridge, id, run};

/// The same text as Windows editors and PowerShell save it.
fn encodings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    [
        text.into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ]
}

#[tokio::test]
async fn a_configuration_means_the_same_however_it_is_saved_and_typed() {
    let text = r#"
        [Server]
        Local_Agent = "DEPLOYER"
        [PEOPLE.zoe]
        Name = "Zoë"
        Token_File = "zoe.token"
        [Bindings.desk]
        RESPONDERS = [" Zoe "]
        Timeout = "15M"
        Claim = "Careful"
        [Agents.deployer]
        Bindings = ["Desk"]
    "#;
    let token = format!(" {BO_TOKEN}\u{A0}\n");
    for (saved, saved_token) in encodings(text).into_iter().zip(encodings(&token)) {
        let home = Home::new();
        home.write(".config/askbridge/config.toml", saved);
        home.write(".config/askbridge/zoe.token", saved_token);
        let asking = home.command(&["ask", "Go?", "--no-wait", "--json"]);
        let ask = run(asking).await.json();
        assert_eq!(
            json!([ask["agent"], ask["binding"], ask["timeout_seconds"]]),
            json!(["deployer", "desk", 900])
        );
        let mut answering = home.command(&["answer", id(&ask), "yes", "--json"]);
        answering.env("ASKBRIDGE_TOKEN", &token);
        let by = &run(answering).await.json()["answered_by"][0];
        assert_eq!(json!([by["person"], by["name"]]), json!(["zoe", "Zoë"]));
    }
}

#[tokio::test]
async fn a_request_means_the_same_however_it_is_saved() {
    let bridge = bridge().await;
    let text = "{\n\"Question\": \"Zoë 界?\",\n\"OPTIONS\": [\"Sí\", \"No\"]\n}\n";
    for saved in encodings(text) {
        std::fs::write(bridge.home().join("ask.json"), saved).unwrap();
        let arguments = ["ask", "--file", "ask.json", "--no-wait", "--json"];
        let ask = run(bridge.client(AGENT_TOKEN, &arguments)).await.json();
        let question = &ask["questions"][0];
        assert_eq!(
            json!([question["question"], question["options"][0]["label"]]),
            json!(["Zoë 界?", "Sí"])
        );
    }
}

#[tokio::test]
async fn what_cannot_be_read_for_sure_has_its_cause_named() {
    let home = Home::new();
    let (check, ask) = (["check", "--config", "f"], ["ask", "--file", "f"]);
    for (arguments, saved, cause) in [
        (check, &b"[people.a]\nname = \"Zo\xEB\""[..], "as UTF-8"),
        (check, "[people.a]\nname = “A”".as_bytes(), "curly quotes"),
        (
            check,
            "[people.a]\nname =\u{A0}\"A\"".as_bytes(),
            "non-breaking",
        ),
        (ask, b"{\"question\": \"Zo\xEB?\"}", "as UTF-8"),
        (check, b"[\0a\0]\0", "as UTF-8"),
        (check, b"```toml\n[people.a]\n```", "code fence"),
        (ask, b"```json\n{}\n```", "code fence"),
        (ask, b"{\n  // why\n}", "comment"),
        (ask, b"\r\n", "is empty"),
        (ask, "{“question”: “Go?”}".as_bytes(), "curly quotes"),
    ] {
        home.write("f", saved);
        run(home.command(&arguments)).await.is(1, "", cause);
    }
}
