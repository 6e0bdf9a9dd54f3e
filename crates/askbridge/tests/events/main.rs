//! The real binary as other programs see it: events, webhooks and other tools' shapes.

mod formats;
mod openapi;
mod rpc;
mod stream;
mod webhooks;

use askbridge_testkit::{ANA_TOKEN, Bridge, Team};
use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");

/// The usual team, on no platform.
fn config() -> String {
    Team::on_none().config()
}

fn deploy() -> Value {
    json!({"id": "target", "question": "Deploy where?", "options": ["Staging", "Production"]})
}

async fn choose_staging(bridge: &Bridge, ask: &Value) {
    let path = askbridge_testkit::Api::path(ask, "/answer");
    let body = json!({"answers": [{"selected": ["Staging"]}]});
    let reply = bridge.api(ANA_TOKEN).post(&path, &body).await;
    assert_eq!(reply.status, 200, "{}", reply.body);
}
