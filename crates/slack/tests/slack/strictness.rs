//! The stand-in must catch a careless bot, or the other tests prove nothing.

use askbridge_testkit::StandIn;
use askbridge_testkit::slack::SlackStandIn;
use serde_json::{Value, json};

use crate::setting;

async fn post(stand_in: &SlackStandIn, mut body: Value) -> Value {
    body["channel"] = stand_in.shared_chat(1).id.into();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client.post(setting(stand_in, "api_url") + "/chat.postMessage");
    let request = request.bearer_auth(setting(stand_in, "token")).json(&body);
    request.send().await.unwrap().json().await.unwrap()
}

#[tokio::test]
async fn the_stand_in_refuses_what_slack_refuses() {
    let stand_in = SlackStandIn::start().await;
    let plain = |length: usize| json!({"type": "plain_text", "text": "a".repeat(length)});
    let button = |id: usize, length: usize| json!({"type": "button", "action_id": id.to_string(), "text": plain(length)});
    let actions = |buttons: Vec<Value>| json!({"type": "actions", "elements": buttons});
    let blocks = [
        json!({"type": "section", "text": plain(3001)}),
        json!({"type": "section", "text": plain(0)}),
        json!({"type": "rich_text", "elements": []}),
        actions(vec![button(1, 76)]),
        actions(vec![button(1, 1), button(1, 1)]),
        actions((0..26).map(|id| button(id, 1)).collect()),
    ];
    for block in &blocks {
        let response = post(&stand_in, json!({"text": "a", "blocks": [block]})).await;
        assert_eq!(response["error"], "invalid_blocks", "{block}");
    }
    assert_eq!(stand_in.world().violations().len(), blocks.len());
}

#[tokio::test]
async fn the_stand_in_parses_text_that_was_not_escaped() {
    let stand_in = SlackStandIn::start().await;
    let text = "*a* <!channel> <https://a.example|b> &amp; :smile:";
    post(&stand_in, json!({"text": text})).await;
    let shown = stand_in.world().messages().remove(0);
    assert_eq!(shown.text, "a @channel b & 😄");
    assert_eq!(shown.notified, ["channel"]);
    assert!(shown.previews);
}
