//! An agent's webhook, and the secret that signs webhooks.

use std::collections::BTreeMap;

use askbridge_webhook::{Endpoint, Secret};
use secrecy::{ExposeSecret, SecretString};

use super::reader::Reader;
use super::table::Table;

/// The webhook endpoints, by the agent's name.
pub type Webhooks = BTreeMap<String, Endpoint>;

/// Reads the `webhook` key of an agent's table.
pub fn of_agent(reader: &mut Reader<'_>, agent: &mut Table<'_>) -> Option<Endpoint> {
    let mut table = agent.get("webhook")?.table(reader)?;
    let url = table
        .require(reader, "url", "\"https://agent.example/events\"")
        .and_then(|item| item.url(reader));
    let secret = signing_secret(reader, &mut table);
    let types = table
        .get("types")
        .and_then(|item| item.choice(reader, &[("all", true)]));
    table.finish(reader);
    Some(Endpoint {
        all_types: types.unwrap_or(false),
        url: url?,
        secret: secret?.1,
    })
}

/// Reads a table's `secret`, and returns both its text and the key that it holds.
pub fn signing_secret(
    reader: &mut Reader<'_>,
    table: &mut Table<'_>,
) -> Option<(SecretString, Secret)> {
    let given = table.secret(reader, "secret");
    let (item, text) = given.or_else(|| table.missing(reader, "secret", "\"whsec_…\""))?;
    let text = text?;
    let mend = "must be `whsec_` and the output of `openssl rand -base64 32`";
    let secret = Secret::parse(text.expose_secret()).or_else(|| item.refuse(reader, mend))?;
    Some((text, secret))
}
