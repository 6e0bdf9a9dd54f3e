//! Which `Host` and `Origin` are the bridge's own.

use askbridge_testkit::{AGENT_TOKEN, Bridge, Reply};
use reqwest::Method;
use serde_json::json;

use crate::{BINARY, Rig};

#[tokio::test]
async fn only_the_bridges_own_names_are_served() {
    let rig =
        Rig::configured(|rest| format!("public_url = \"https://ask.example.com\"\n{rest}")).await;
    let api = rig.bridge.api(AGENT_TOKEN);
    for (host, origin, status) in [
        ("localhost:7000", None, 200),
        ("[::1]:7000", None, 200),
        ("192.0.2.7:7000", None, 200),
        ("ASK.example.com", None, 200),
        ("localhost:7000", Some("http://localhost:7000"), 200),
        ("ask.example.com", Some("https://ask.example.com"), 200),
        ("127.0.0.1:7000", Some("https://ask.example.com"), 200),
        ("other.example.com", None, 403),
        ("other.example.com", Some("http://other.example.com"), 403),
        ("localhost:7000", Some("http://localhost:7001"), 403),
        ("localhost:7000", Some("https://other.example.com"), 403),
        ("localhost:7000", Some("null"), 403),
    ] {
        let mut request = api
            .request(Method::POST, "/mcp")
            .header("Host", host)
            .header("Accept", "application/json, text/event-stream")
            .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}));
        if let Some(origin) = origin {
            request = request.header("Origin", origin);
        }
        let reply = Reply::to(request).await.unwrap();
        assert_eq!(reply.status, status, "{host} {origin:?}: {}", reply.body);
    }
}

#[tokio::test]
async fn mistaken_keys_are_named() {
    let config = "public_url = \"https://ask.example.com/bridge\"\n\
        [bindings.b]\nresponders = [\"anyone\"]\n\
        [agents.a]\ntoken = \"a-token-of-some-length\"\nbindings = [\"b\"]\nunattended = \"yes\"\n";
    let bridge = Bridge::prepare(BINARY, config);
    let output = bridge.command(&["check"]).output().await.unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        said.contains("server.public_url must be a scheme"),
        "{said}"
    );
    assert!(said.contains("agents.a.unattended must be"), "{said}");
}
