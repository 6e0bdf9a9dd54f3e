//! `askbridge mcp -- COMMAND`.
//!
//! The server is `cat`. A test plays the server by sending the line that it should say, and reads
//! whatever the server was sent.

use askbridge_testkit::{AGENT_TOKEN, Bridge};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};

use crate::BINARY;
use crate::rig::{Rig, finished, piped, soon};

const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

struct Wrapped {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Wrapped {
    fn start(bridge: &Bridge, token: &str) -> Self {
        let mut child = piped(bridge.client(token, &["mcp", "--", "/bin/cat"]));
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, output }
    }

    async fn write(&mut self, line: &[u8]) {
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(line).await.unwrap();
    }

    async fn read(&mut self) -> Vec<u8> {
        let mut line = Vec::new();
        soon(self.output.read_until(b'\n', &mut line))
            .await
            .unwrap();
        line
    }

    async fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n").as_bytes()).await;
    }

    async fn next(&mut self) -> Value {
        serde_json::from_slice(&self.read().await).unwrap()
    }

    async fn exchange(&mut self, message: &Value) -> Value {
        self.send(message).await;
        self.next().await
    }
}

fn elicit(id: Option<u32>) -> Value {
    let seat = json!({"type": "string", "enum": ["Window", "Aisle"]});
    let schema = json!({"type": "object", "properties": {"seat": seat}, "required": ["seat"]});
    let params = json!({"message": "Book it", "requestedSchema": schema});
    match id {
        Some(id) => request(id, "elicitation/create", params),
        None => json!({"method": "elicitation/create", "params": params}),
    }
}

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn response(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

fn cancel(id: impl Into<Value>) -> Value {
    json!({"method": "notifications/cancelled", "params": {"requestId": id.into()}})
}

fn call(id: u32) -> Value {
    let params = json!({"name": "book", "_meta": {CAPABILITIES: {}}});
    request(id, "tools/call", params)
}

fn input_required(requests: Value) -> Value {
    json!({"resultType": "input_required", "inputRequests": requests, "requestState": "sealed"})
}

fn seat(name: &str) -> Value {
    json!({"action": "accept", "content": {"seat": name}})
}

#[tokio::test]
async fn everything_else_passes_byte_for_byte() {
    let bridge = Bridge::prepare(BINARY, "");
    let mut wrapped = Wrapped::start(&bridge, AGENT_TOKEN);
    let lines: [&[u8]; 7] = [
        br#"{ "id":1, "method":"initialize", "params":{"capabilities":{"elicitation":{}}} }"#,
        br#"{"z":1.0, "id":1, "result":{"n":123456789012345678901234567890}}"#,
        br#"{"id":2, "method":"elicitation/create", "params":{"mode":"url"}}"#,
        br#"{"method":"notifications/cancelled", "params":{"requestId":2}}"#,
        br#"[{"id":3,"method":"ping"}]"#,
        b"not JSON \xFF\r",
        &vec![b'x'; 2_000_000],
    ];
    for line in lines {
        let line = [line, b"\n"].concat();
        wrapped.write(&line).await;
        assert!(wrapped.read().await == line);
    }
    drop(wrapped.child.stdin.take());
    assert!(finished(wrapped.child).await.status.success());
}

#[tokio::test]
async fn a_request_is_answered_from_chat_for_a_client_with_no_forms() {
    let rig = Rig::start().await;
    let mut wrapped = Wrapped::start(&rig.bridge, AGENT_TOKEN);
    let hello = request(0, "initialize", json!({"capabilities": {"roots": {}}}));
    assert_eq!(
        wrapped.exchange(&hello).await["params"]["capabilities"],
        json!({"roots": {}, "elicitation": {"form": {}}})
    );
    let info = json!({"serverInfo": {"name": "travel"}});
    wrapped.exchange(&response(0, info)).await;
    wrapped.send(&elicit(Some(7))).await;
    let ask = rig.open_ask().await;
    rig.chat.card(&ask, "From MCP server travel").await;
    let ping = request(8, "ping", json!({}));
    assert_eq!(wrapped.exchange(&ping).await, ping);
    rig.press(&ask, "2. Aisle").await;
    assert_eq!(wrapped.next().await, response(7, seat("Aisle")));
}

#[tokio::test]
async fn fields_keep_the_servers_order() {
    let rig = Rig::start().await;
    let mut wrapped = Wrapped::start(&rig.bridge, AGENT_TOKEN);
    let schema = r#"{"properties":{"to":{"type":"boolean"},"from":{"type":"boolean"}}}"#;
    let start = r#"{"id":1,"method":"elicitation/create","params":{"requestedSchema":"#;
    wrapped
        .write([start, schema, "}}\n"].concat().as_bytes())
        .await;
    assert_eq!(rig.open_ask().await["questions"][0]["question"], "to");
}

#[tokio::test]
async fn a_form_that_chat_cannot_take_goes_to_a_client_that_can() {
    let rig = Rig::start().await;
    let mut wrapped = Wrapped::start(&rig.bridge, "not-a-token");
    let cancelled = response(1, json!({"action": "cancel"}));
    assert_eq!(wrapped.exchange(&elicit(Some(1))).await, cancelled);
    let capabilities = json!({"capabilities": {"elicitation": {}}});
    wrapped
        .exchange(&request(0, "initialize", capabilities))
        .await;
    assert_eq!(wrapped.exchange(&elicit(Some(2))).await, elicit(Some(2)));

    let mut call = call(3);
    call["params"]["_meta"][CAPABILITIES] = json!({"elicitation": {"form": {}}});
    assert_eq!(wrapped.exchange(&call).await, call);
    let asking = response(3, input_required(json!({"s": elicit(None)})));
    assert_eq!(wrapped.exchange(&asking).await, asking);
}

#[tokio::test]
async fn rounds_are_answered_from_chat_and_the_client_sees_one_result() {
    let rig = Rig::start().await;
    let mut wrapped = Wrapped::start(&rig.bridge, AGENT_TOKEN);
    let mut sent = wrapped.exchange(&call(4)).await;
    let forms = json!({"elicitation": {"form": {}}});
    assert_eq!(sent["params"]["_meta"][CAPABILITIES], forms);
    for (key, name) in [("out", "Window"), ("back", "Aisle")] {
        let asking = input_required(json!({key: elicit(None)}));
        wrapped.send(&response(sent["id"].clone(), asking)).await;
        rig.answer(json!([name])).await;
        let repeat = wrapped.next().await;
        assert_ne!(repeat["id"], sent["id"]);
        let params = json!({
            "name": "book", "_meta": {CAPABILITIES: forms},
            "requestState": "sealed", "inputResponses": {key: seat(name)},
        });
        assert_eq!(repeat["params"], params);
        sent = repeat;
    }
    let done = json!({"resultType": "complete", "content": []});
    let last = response(sent["id"].clone(), done.clone());
    assert_eq!(wrapped.exchange(&last).await, response(4, done));
}

#[tokio::test]
async fn a_mixed_round_is_shared_with_the_client() {
    let rig = Rig::start().await;
    let mut wrapped = Wrapped::start(&rig.bridge, AGENT_TOKEN);
    wrapped.exchange(&call(1)).await;
    let roots = json!({"method": "roots/list"});
    let asking = input_required(json!({"s": elicit(None), "r": roots}));
    wrapped.send(&response(1, asking)).await;
    rig.answer(json!(["Window"])).await;
    let rest = wrapped.next().await;
    assert_eq!(rest["id"], 1);
    assert_eq!(rest["result"]["inputRequests"], json!({"r": roots}));
    let mut repeat = call(2);
    repeat["params"]["requestState"] = rest["result"]["requestState"].clone();
    repeat["params"]["inputResponses"] = json!({"r": {"roots": []}});
    let params = &wrapped.exchange(&repeat).await["params"];
    assert_eq!(params["requestState"], "sealed");
    let all = json!({"r": {"roots": []}, "s": seat("Window")});
    assert_eq!(params["inputResponses"], all);
}

#[tokio::test]
async fn a_cancel_or_a_closed_client_withdraws_the_card() {
    let rig = Rig::start().await;
    let mut wrapped = Wrapped::start(&rig.bridge, AGENT_TOKEN);
    wrapped.send(&elicit(Some(1))).await;
    let ask = rig.open_ask().await;
    wrapped.send(&cancel(1)).await;
    assert_eq!(rig.settled(&ask).await["status"], "cancelled");

    // In a second round, where the server knows the call by another id.
    wrapped.exchange(&call(2)).await;
    let asking = input_required(json!({"s": elicit(None)}));
    wrapped.send(&response(2, asking.clone())).await;
    rig.answer(json!(["Window"])).await;
    let id = wrapped.next().await["id"].clone();
    wrapped.send(&response(id.clone(), asking)).await;
    let ask = rig.open_ask().await;
    assert_eq!(wrapped.exchange(&cancel(2)).await, cancel(id));
    assert_eq!(rig.settled(&ask).await["status"], "cancelled");

    wrapped.send(&elicit(Some(3))).await;
    let ask = rig.open_ask().await;
    drop(wrapped.child.stdin.take());
    assert_eq!(rig.settled(&ask).await["status"], "cancelled");
    assert!(finished(wrapped.child).await.status.success());
}

#[tokio::test]
async fn the_server_gets_no_token_and_its_failure_is_told() {
    let bridge = Bridge::prepare(BINARY, "");
    let script = "echo \"[$ASKBRIDGE_TOKEN]\"; echo oops >&2; exit 3";
    let failing = bridge.client(AGENT_TOKEN, &["mcp", "--", "/bin/sh", "-c", script]);
    let missing = bridge.command(&["mcp", "--", "./no-such-server"]);
    let cases = [
        (failing, "[]\n", "oops\nerror: sh ended with exit status: 3"),
        (missing, "", "error: cannot start ./no-such-server"),
    ];
    for (command, printed, said) in cases {
        let output = finished(piped(command)).await;
        assert_eq!(output.status.code(), Some(1));
        assert_eq!(output.stdout, printed.as_bytes());
        assert!(output.stderr.starts_with(said.as_bytes()), "{output:?}");
    }
}
