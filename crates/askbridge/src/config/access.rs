//! The `[people]` and `[agents]` tables, and the directory that they make with the bindings.

use std::collections::BTreeSet;
use std::time::Duration;

use askbridge_core::{Agent, Directory, Person, Timeout, Unattended, Via};
use askbridge_engine::Caller;
use askbridge_server::Bearer;

use super::connections::{Connections, untrusted};
use super::invitation;
use super::item::Item;
use super::reader::{Reader, is_same_name};
use super::scope::{ANYONE, Scope, look_up};
use super::table::Table;
use super::webhook::{self, Webhooks};

pub const DEFAULT_TIMEOUT: Timeout = Timeout::After(Duration::from_secs(15 * 60));
pub const DEFAULT_MAX_OPEN: u64 = 100;
pub const DEFAULT_MAX_MIB_PER_DAY: u64 = 1024;
const UNATTENDED: [(&str, Unattended); 2] = [
    ("pending", Unattended::Pending),
    ("recommended", Unattended::Recommended),
];

/// Reads the people, bindings and agents, and the token for metrics. It also changes `local_agent`
/// to the letter case of that agent's table.
pub fn read(
    reader: &mut Reader<'_>,
    root: &mut Table<'_>,
    connections: &Connections,
    local_agent: Option<&mut String>,
) -> (Directory, Webhooks) {
    let mut scope = Scope {
        connections,
        directory: Directory {
            untrusted: untrusted(connections),
            ..Directory::default()
        },
        invited: BTreeSet::new(),
    };
    for (id, mut table) in root.named_tables(reader, "people") {
        for (connection, expires) in invitation::read_all(reader, &mut table) {
            scope.invited.insert(id.clone());
            for name in connections
                .keys()
                .filter(|name| is_same_name(name, &connection))
            {
                let until = scope
                    .directory
                    .invited_until
                    .entry(name.clone())
                    .or_default();
                *until = expires.max(*until);
            }
        }
        let person = scope.person(reader, &id, table);
        scope.directory.people.insert(id, person);
    }
    for (name, table) in root.named_tables(reader, "bindings") {
        let binding = scope.binding(reader, table);
        scope.directory.bindings.insert(name, binding);
    }
    let mut webhooks = Webhooks::new();
    for (name, mut table) in root.named_tables(reader, "agents") {
        webhooks.extend(webhook::of_agent(reader, &mut table).map(|to| (name.clone(), to)));
        let is_local = local_agent
            .as_ref()
            .is_some_and(|local| is_same_name(local, &name));
        let agent = scope.agent(reader, &name, table, is_local);
        scope.directory.agents.insert(name, agent);
    }
    if let Some(item) = root.table(reader, "server").get("local_agent")
        && let Some(given) = local_agent
        && let Some((name, _)) = look_up(reader, &item, given, "agent", &scope.directory.agents)
    {
        given.clone_from(name);
    }
    let mut metrics = root.table(reader, "metrics");
    metrics.own_token(reader, Bearer::Metrics);
    metrics.finish(reader);
    (scope.directory, webhooks)
}

impl Scope<'_> {
    fn person(&self, reader: &mut Reader<'_>, id: &str, mut table: Table<'_>) -> Person {
        if id.eq_ignore_ascii_case(ANYONE) {
            reader.mistake::<()>(
                table.at,
                "`anyone` cannot be a person's name; choose another",
            );
        }
        let (id, via) = (id.to_owned(), Via::Api);
        let name = table.get("name").and_then(|item| item.id(reader));
        let name = name.unwrap_or_else(|| id.clone());
        table.own_token(reader, Bearer::Caller(Caller::Person { id, via }));
        let items = table.get("accounts").map(|item| item.list(reader));
        let unowned = |item: Item<'_>| {
            let account = item
                .id(reader)
                .and_then(|text| self.account(reader, &item, &text))?;
            let mut people = self.directory.people.iter();
            match people.find(|(_, person)| person.accounts.contains(&account)) {
                Some((owner, _)) => item.refuse(reader, format!("already belongs to {owner}")),
                None => Some(account),
            }
        };
        let person = Person {
            name,
            accounts: items.into_iter().flatten().filter_map(unowned).collect(),
            admin: table.flag(reader, "admin", false),
        };
        table.finish(reader);
        person
    }

    fn agent(
        &self,
        reader: &mut Reader<'_>,
        name: &str,
        mut table: Table<'_>,
        is_local: bool,
    ) -> Agent {
        let bearer = Bearer::Caller(Caller::Agent(name.to_owned()));
        if !table.own_token(reader, bearer) && !is_local {
            table.missing::<()>(reader, "token", "\"${AGENT_TOKEN}\"");
        }
        let items = table
            .require(reader, "bindings", "[\"a binding's name\"]")
            .map(|item| item.nonempty_list(reader, "list the bindings that it may ask through"));
        let defined = |item: Item<'_>| {
            let name = item.id(reader)?;
            let found = look_up(reader, &item, &name, "binding", &self.directory.bindings);
            found.map(|(name, _)| name.clone())
        };
        let agent = Agent {
            bindings: items.into_iter().flatten().filter_map(defined).collect(),
            max_open: table
                .get("max_open")
                .and_then(|item| item.count(reader))
                .unwrap_or(DEFAULT_MAX_OPEN),
            max_mib_per_day: table
                .get("max_mib_per_day")
                .and_then(|item| item.count(reader))
                .unwrap_or(DEFAULT_MAX_MIB_PER_DAY),
            unattended: table
                .get("unattended")
                .and_then(|item| item.choice(reader, &UNATTENDED)),
        };
        table.finish(reader);
        agent
    }
}
