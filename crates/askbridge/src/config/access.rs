//! The `[people]`, `[bindings]` and `[agents]` tables.

use std::collections::BTreeMap;
use std::time::Duration;

use askbridge_core::{
    Account, Agent, Binding, ClaimMode, Destination, Directory, Person, Policy, Responder, Timeout,
    Unattended, Via, limits,
};
use askbridge_engine::Caller;
use askbridge_server::Bearer;

use super::Platform;
use super::connections::Connections;
use super::item::Item;
use super::reader::{Reader, did_you_mean, is_same_name};
use super::table::Table;
use super::webhook::{self, Webhooks};

pub const DEFAULT_TIMEOUT: Timeout = Timeout::After(Duration::from_secs(15 * 60));
pub const DEFAULT_MAX_OPEN: u64 = 100;
const UNATTENDED: [(&str, Unattended); 2] = [
    ("pending", Unattended::Pending),
    ("recommended", Unattended::Recommended),
];
const MOST_DESTINATIONS: usize = 50;
const ANYONE: &str = "anyone";

/// `local_agent` is respelled as its table is.
pub fn read(
    reader: &mut Reader<'_>,
    root: &mut Table<'_>,
    connections: &Connections,
    local_agent: Option<&mut String>,
) -> (Directory, Webhooks) {
    let mut scope = Scope {
        connections,
        directory: Directory::default(),
    };
    for (id, table) in root.named_tables(reader, "people") {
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
        let is_local = (local_agent.as_ref()).is_some_and(|local| is_same_name(local, &name));
        let agent = scope.agent(reader, &name, table, is_local);
        scope.directory.agents.insert(name, agent);
    }
    if let Some(item) = root.table(reader, "server").get("local_agent")
        && let Some(given) = local_agent
        && let Some((name, _)) = look_up(reader, &item, given, "agent", &scope.directory.agents)
    {
        given.clone_from(name);
    }
    (scope.directory, webhooks)
}

/// What has been read so far, which later tables refer to.
struct Scope<'a> {
    connections: &'a Connections,
    directory: Directory,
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

    fn binding(&self, reader: &mut Reader<'_>, mut table: Table<'_>) -> Binding {
        let claims = [
            ("careful", ClaimMode::Careful),
            ("all", ClaimMode::All),
            ("off", ClaimMode::Off),
        ];
        let responders = (table.require(reader, "responders", "[\"a person or an account\"]"))
            .map(|item| item.filled_list(reader, "list who may answer, or write [\"anyone\"]"));
        let binding = Binding {
            to: (table.get("to").map(|item| self.destinations(reader, &item))).unwrap_or_default(),
            timeout: (table.get("timeout").and_then(|item| timeout(reader, &item)))
                .unwrap_or(DEFAULT_TIMEOUT),
            policy: Policy {
                responders: (responders.into_iter().flatten())
                    .filter_map(|item| self.responder(reader, &item))
                    .collect(),
                claim: (table
                    .get("claim")
                    .and_then(|item| item.choice(reader, &claims)))
                .unwrap_or_default(),
                inbox: table.flag(reader, "inbox", true),
            },
        };
        if let Some(item) = table
            .get("quorum")
            .filter(|item| item.count(reader) > Some(1))
        {
            item.refuse::<()>(
                reader,
                "above 1 is not supported by this release; remove it",
            );
        }
        if let Some(item) = table.get("language") {
            item.choice(reader, &[("en", ())]);
        }
        table.unsupported(reader, &["mention", "remind_every", "escalate"]);
        if !self.is_answerable(&binding) {
            let why = "no responder has an account where it posts, or may answer outside chat";
            reader.warn(table.at, format!("nobody can answer {}: {why}", table.name));
        }
        table.finish(reader);
        binding
    }

    fn is_answerable(&self, binding: &Binding) -> bool {
        let reaches = |account: &Account| {
            binding
                .to
                .iter()
                .any(|to| to.connection == account.connection)
        };
        binding
            .policy
            .responders
            .iter()
            .any(|responder| match responder {
                Responder::Anyone => !binding.to.is_empty(),
                Responder::Account(account) => reaches(account),
                Responder::Person(id) => {
                    binding.policy.inbox || self.directory.people[id].accounts.iter().any(reaches)
                }
            })
    }

    fn destinations(&self, reader: &mut Reader<'_>, list: &Item<'_>) -> Vec<Destination> {
        let mut all: Vec<Destination> = Vec::new();
        for item in list.list(reader) {
            let Some(to) = item
                .table(reader)
                .and_then(|table| self.destination(reader, table))
            else {
                continue;
            };
            let is_same = |other: &Destination| {
                (&other.connection, &other.chat, &other.thread)
                    == (&to.connection, &to.chat, &to.thread)
            };
            if all.iter().any(is_same) {
                item.refuse::<()>(reader, "repeats an earlier destination; remove it");
            }
            all.push(to);
        }
        if all.len() > MOST_DESTINATIONS {
            list.refuse::<()>(reader, format!("is too long; keep to {MOST_DESTINATIONS}"));
        }
        all
    }

    fn destination(&self, reader: &mut Reader<'_>, mut table: Table<'_>) -> Option<Destination> {
        let connection = table.require(reader, "connection", "\"a connection's name\"");
        let chat = table.require(reader, "chat", "\"the chat's id\"");
        let thread = table.get("thread");
        let buttons = table.flag(reader, "buttons", true);
        table.finish(reader);
        let (item, chat) = (connection?, chat?);
        let given = item.id(reader)?;
        let (connection, platform) = self.connection(reader, &item, &given)?;
        let mut checked =
            |item: &Item<'_>, check: fn(&Platform, &str) -> Result<(), &'static str>| {
                let id = item.id(reader)?;
                check(platform, &id).map_or_else(|mend| item.refuse(reader, mend), |()| Some(id))
            };
        Some(Destination {
            connection,
            thread: thread.and_then(|thread| checked(&thread, Platform::check_thread)),
            chat: checked(&chat, Platform::check_chat)?,
            buttons,
        })
    }

    fn responder(&self, reader: &mut Reader<'_>, item: &Item<'_>) -> Option<Responder> {
        match item.id(reader)? {
            name if is_same_name(&name, ANYONE) => Some(Responder::Anyone),
            name if name.contains(':') => self.account(reader, item, &name).map(Responder::Account),
            name => {
                let known = self.directory.people.keys().map(String::as_str);
                if let Some(id) = known.clone().find(|id| is_same_name(id, &name)) {
                    return Some(Responder::Person(id.to_owned()));
                }
                let advice = did_you_mean(&name, known.chain([ANYONE]));
                item.refuse(reader, format!("names no person: `{name}`; {advice}"))
            }
        }
    }

    fn account(&self, reader: &mut Reader<'_>, item: &Item<'_>, text: &str) -> Option<Account> {
        let parts = text.split_once(':').map(|(a, b)| (a.trim(), b.trim()));
        let Some((connection, user)) = parts.filter(|(_, user)| !user.is_empty()) else {
            return item.refuse(
                reader,
                "must be \"connection:user id\", such as \"tg:1001\"",
            );
        };
        if user.starts_with("group:") || user.starts_with("role:") {
            return item.refuse(
                reader,
                "is a group, which this release cannot look up; list people",
            );
        }
        let (connection, platform) = self.connection(reader, item, connection)?;
        if let Err(mend) = platform.check_user(user) {
            return item.refuse(reader, mend);
        }
        Some(Account {
            connection,
            user: user.to_owned(),
        })
    }

    fn connection(
        &self,
        reader: &mut Reader<'_>,
        item: &Item<'_>,
        given: &str,
    ) -> Option<(String, &Platform)> {
        let (name, connection) = look_up(reader, item, given, "connection", self.connections)?;
        Some((name.clone(), &connection.as_ref()?.platform))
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
        let items = (table.require(reader, "bindings", "[\"a binding's name\"]"))
            .map(|item| item.filled_list(reader, "list the bindings that it may ask through"));
        let defined = |item: Item<'_>| {
            let name = item.id(reader)?;
            let found = look_up(reader, &item, &name, "binding", &self.directory.bindings);
            found.map(|(name, _)| name.clone())
        };
        let agent = Agent {
            bindings: items.into_iter().flatten().filter_map(defined).collect(),
            max_open: (table.get("max_open").and_then(|item| item.count(reader)))
                .unwrap_or(DEFAULT_MAX_OPEN),
            unattended: (table.get("unattended")).and_then(|item| item.choice(reader, &UNATTENDED)),
        };
        table.finish(reader);
        agent
    }
}

/// What `name` refers to, with the name as its table spells it.
fn look_up<'a, T>(
    reader: &mut Reader<'_>,
    item: &Item<'_>,
    name: &str,
    kind: &str,
    defined: &'a BTreeMap<String, T>,
) -> Option<(&'a String, &'a T)> {
    let found = defined.iter().find(|(key, _)| is_same_name(key, name));
    found.or_else(|| {
        let advice = did_you_mean(name, defined.keys().map(String::as_str));
        item.refuse(reader, format!("names no {kind}: `{name}`; {advice}"))
    })
}

fn timeout(reader: &mut Reader<'_>, item: &Item<'_>) -> Option<Timeout> {
    let parsed = parse_timeout(&item.id(reader)?);
    parsed.map_or_else(|mend| item.refuse(reader, mend), Some)
}

/// A duration with its unit, or `never`.
pub fn parse_timeout(text: &str) -> Result<Timeout, &'static str> {
    // In lower case, since `15M` would otherwise be fifteen months.
    match text.trim().to_lowercase().as_str() {
        "never" | "0" => Ok(Timeout::Never),
        text => match humantime::parse_duration(text) {
            Ok(Duration::ZERO) => Ok(Timeout::Never),
            Ok(wait) if wait > limits::DEADLINE => {
                Err("is more than a year; shorten it, or use \"never\"")
            }
            Ok(wait) => Ok(Timeout::After(wait)),
            Err(_) => {
                Err("must be a duration with its unit, such as \"15m\" or \"4h\", or \"never\"")
            }
        },
    }
}
