//! A one-time link to the inbox, as callers see it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SignInLink {
    pub person: String,
    /// Under `public_url`, if that is configured.
    pub url: Option<String>,
    /// To open at any address of the bridge.
    pub path: String,
    pub expires_at: String,
}
