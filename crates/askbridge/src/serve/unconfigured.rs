//! What a bridge with no configuration file runs with.

use std::collections::BTreeMap;

use askbridge_core::{Agent, Binding, Directory, Person, Policy, Responder};
use askbridge_server::Tokens;

use crate::config::{self, Config, ServerSettings, Webhooks};

pub const LOCAL_AGENT: &str = "agent";
pub const LOCAL_ADMIN: &str = "admin";
pub const LOCAL_BINDING: &str = "default";

/// Returns a configuration with one agent, one admin, and one binding that is answered at the
/// terminal.
pub fn config() -> anyhow::Result<Config> {
    let admin = Person {
        name: std::env::var("USER").unwrap_or_else(|_| LOCAL_ADMIN.to_owned()),
        accounts: Vec::new(),
        admin: true,
    };
    let binding = Binding {
        to: Vec::new(),
        timeout: config::DEFAULT_TIMEOUT,
        policy: Policy {
            responders: vec![Responder::Person(LOCAL_ADMIN.to_owned())],
            ..Policy::default()
        },
    };
    let agent = Agent {
        bindings: vec![LOCAL_BINDING.to_owned()],
        max_open: config::DEFAULT_MAX_OPEN,
        max_mib_per_day: config::DEFAULT_MAX_MIB_PER_DAY,
        unattended: None,
    };
    Ok(Config {
        server: ServerSettings {
            local_agent: Some(LOCAL_AGENT.to_owned()),
            ..ServerSettings::defaults()?
        },
        connections: BTreeMap::new(),
        directory: Directory {
            people: [(LOCAL_ADMIN.to_owned(), admin)].into(),
            bindings: [(LOCAL_BINDING.to_owned(), binding)].into(),
            agents: [(LOCAL_AGENT.to_owned(), agent)].into(),
            ..Directory::default()
        },
        webhooks: Webhooks::new(),
        tokens: Tokens::new(),
        warnings: Vec::new(),
        shortfalls: Vec::new(),
    })
}
