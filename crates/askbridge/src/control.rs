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

#[derive(Serialize, Deserialize)]
pub struct StatusReport {
    pub connections: Vec<ConnectionStatus>,
    pub bindings: Vec<BindingStatus>,
    /// The people who have no chat account yet.
    pub without_account: Vec<String>,
    /// The asks that wait for an answer, nearest deadline first.
    pub waiting: Vec<AskSummary>,
    /// Those of them that too few people are left to answer.
    pub unanswerable: Vec<AskSummary>,
    /// The cards of open asks that are in trouble, and those of the last day's undeliverable asks.
    pub failed: Vec<FailedDelivery>,
}

#[derive(Serialize, Deserialize)]
pub struct ConnectionStatus {
    pub name: String,
    /// The reason why the connection cannot receive, if it cannot.
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct BindingStatus {
    pub name: String,
    pub chats: usize,
    pub responders: usize,
    pub quorum: usize,
    pub waiting: usize,
    pub is_short_of_responders: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AskSummary {
    pub code: String,
    pub agent: String,
    pub binding: String,
    /// The start of the first question.
    pub question: String,
    /// `None` if the ask has no deadline.
    pub seconds_left: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct FailedDelivery {
    pub code: String,
    pub connection: String,
    pub chat: String,
    pub error: String,
    /// Whether the bridge is still trying.
    pub is_retried: bool,
}
