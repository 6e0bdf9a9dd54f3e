//! How people's files reach the model.

use askbridge_testkit::{ANA_TOKEN, Api, OTHER_AGENT_TOKEN};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::client::{Client, LATEST};
use crate::{Rig, assert_holds};

/// The start of a PNG file of this height, in base 64.
fn png(height: u32) -> String {
    let start = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x10";
    STANDARD.encode([start, &height.to_be_bytes()[..], &[8, 2, 0, 0, 0]].concat())
}

async fn answered_with(rig: &Rig, client: &Client, files: Value) -> Value {
    let ask = client
        .tool("ask_owner", json!({"question": "What do you see?"}))
        .await;
    let answer = json!({"answers": [{"attachments": files}]});
    let ana = rig.bridge.api(ANA_TOKEN);
    let reply = ana.post(&Api::path(&ask, "/answer"), &answer).await;
    assert_eq!(reply.status, 200, "{}", reply.body);
    json!({"id": ask["id"]})
}

#[tokio::test]
async fn pictures_and_short_texts_are_in_the_result_and_every_file_is_a_resource() {
    let rig = Rig::start().await;
    let voice = STANDARD.encode(b"OggS\0\x02\xff");
    let long = "line\n".repeat(5_000);
    let files = json!([
        {"name": "shot.png", "base64": png(16)},
        {"name": "tall.png", "base64": png(9_000)},
        {"name": "error.log", "text": "boom\n"},
        {"name": "long.log", "text": long},
        {"name": "voice.ogg", "base64": voice},
    ]);
    for client in rig.both().await {
        let ask = answered_with(&rig, &client, files.clone()).await;
        let result = client.begin("get_answers", ask).await.reply().await["result"].take();
        let picture = json!({"type": "image", "data": png(16), "mimeType": "image/png"});
        assert_eq!(result["content"].as_array().unwrap()[1..], [picture]);
        let report = &result["structuredContent"];
        assert_holds(&report["message"], r#"-> the file "shot.png", the file"#);
        let listed = report["files"].as_array().unwrap();
        let given: Value = listed
            .iter()
            .map(|f| json!([f["picture"], f["text"]]))
            .collect();
        let neither = json!([null, null]);
        assert_eq!(
            given,
            json!([[1, null], neither, [null, "boom\n"], neither, neither])
        );

        let read = async |client: &Client, uri: &Value| {
            client.request("resources/read", json!({"uri": uri})).await
        };
        for (index, key, content) in [
            (1, "blob", &png(9_000)),
            (3, "text", &long),
            (4, "blob", &voice),
        ] {
            let resource = read(&client, &listed[index]["uri"]).await;
            assert_eq!(resource["result"]["contents"][0][key], **content);
        }
        let other = Client::http(rig.bridge.api(OTHER_AGENT_TOKEN), "", LATEST).await;
        assert_eq!(
            read(&other, &listed[0]["uri"]).await["error"]["code"],
            -32602
        );
        assert_eq!(
            read(&client, &json!("shot.png")).await["error"]["code"],
            -32602
        );
    }
}

#[tokio::test]
async fn a_client_that_would_hide_a_picture_gets_no_structured_content_beside_it() {
    let rig = Rig::start().await;
    let mut client = rig.http(LATEST, "").await;
    client.name = "codex-mcp-client";
    for (file, blocks, is_structured) in [
        (json!({"name": "shot.png", "base64": png(16)}), 2, false),
        (json!({"name": "error.log", "text": "boom"}), 1, true),
    ] {
        let ask = answered_with(&rig, &client, json!([file])).await;
        let result = client.begin("get_answers", ask).await.reply().await["result"].take();
        assert_eq!(result["content"].as_array().unwrap().len(), blocks);
        assert_eq!(result["structuredContent"].is_object(), is_structured);
        assert_holds(&result["content"][0]["text"], r#""status":"answered""#);
    }
}
