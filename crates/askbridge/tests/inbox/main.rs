//! The inbox's routes on the real binary. What the page does with them is in `tools/xtask/assets/node/inbox.test.js`.

mod reading;
mod signing_in;

use askbridge_testkit::Team;
use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");

/// The usual team, on no platform.
fn config() -> String {
    Team::on_none().config()
}

fn question(text: &str) -> Value {
    json!({"question": text, "options": ["Staging", "Production"]})
}

fn staging() -> Value {
    json!({"answers": [{"selected": ["Staging"]}]})
}
