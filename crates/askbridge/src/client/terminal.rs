//! Calls for agents that also ask in a terminal.

use std::time::Duration;

use askbridge_api::{AskView, Away};
use askbridge_core::Effect;
use reqwest::Method;
use serde_json::json;

use super::{Client, Failure, send};

const AWAY: [&str; 2] = ["v1", "away"];
/// A terminal may be held up while the bridge is asked whether its user is away.
const ASK_AWAY_WITHIN: Duration = Duration::from_secs(3);

impl Client {
    pub async fn report_effect(&self, id: &str, effect: Effect) -> Result<AskView, Failure> {
        self.act(id, "effect", &json!({"effect": effect})).await
    }

    pub async fn set_away(&self, away: bool) -> Result<Away, Failure> {
        self.retrying(|| Ok(self.route(Method::POST, &AWAY)?.json(&Away { away })))
            .await
    }

    /// Makes one attempt.
    pub async fn is_away(&self, binding: Option<&str>) -> Result<bool, Failure> {
        let request = self.route(Method::GET, &AWAY)?.timeout(ASK_AWAY_WITHIN);
        let reply: Away = send(request.query(&[("binding", binding)])).await?;
        Ok(reply.away)
    }
}
