//! Where signed webhooks go: an agent's events, or a relay's cards.

use std::collections::BTreeMap;

use askbridge_webhook::{Endpoint, Secret};
use secrecy::ExposeSecret;

use super::reader::Reader;
use super::table::Table;

/// By agent.
pub type Webhooks = BTreeMap<String, Endpoint>;

/// The `webhook` key of an agent's table.
pub fn of_agent(reader: &mut Reader<'_>, agent: &mut Table<'_>) -> Option<Endpoint> {
    let mut table = agent.get("webhook")?.table(reader)?;
    let endpoint = endpoint(reader, &mut table, "\"https://agent.example/events\"");
    table.finish(reader);
    endpoint
}

/// The `url` and `secret` of a table.
pub fn endpoint(
    reader: &mut Reader<'_>,
    table: &mut Table<'_>,
    example_url: &str,
) -> Option<Endpoint> {
    let url = table
        .require(reader, "url", example_url)
        .and_then(|item| item.url(reader));
    let given = table.secret(reader, "secret");
    let (item, secret) = given.or_else(|| table.missing(reader, "secret", "\"whsec_…\""))?;
    let mend = "must be `whsec_` and the output of `openssl rand -base64 32`";
    let secret = Secret::parse(secret?.expose_secret()).or_else(|| item.refuse(reader, mend))?;
    Some(Endpoint { url: url?, secret })
}
