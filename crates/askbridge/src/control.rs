//! The requests and responses of the control routes, which `serve` answers and `client` calls.

use std::path::PathBuf;
use std::time::Duration;

use askbridge_store::Paired;
use serde::{Deserialize, Serialize};

pub const LONGEST_PAIRING: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
pub struct Reloaded {
    pub file: PathBuf,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ConnectionView {
    pub name: String,
    /// The name in the platform's descriptor.
    pub platform: String,
    /// The reason why the connection cannot receive, if it cannot.
    pub error: Option<String>,
    /// The bot's id and name.
    pub bot: Option<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct PairingRequest {
    pub seconds: u64,
}

#[derive(Serialize, Deserialize)]
pub struct NewPairing {
    pub id: String,
    pub code: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Pairing {
    Pending,
    Expired,
    Paired(Paired),
}

#[derive(Serialize, Deserialize)]
pub struct AskCount {
    pub asks: usize,
}
