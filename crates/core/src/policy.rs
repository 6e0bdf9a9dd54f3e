//! Who may ask and who may answer.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Ask, Destination, Timeout, text};

/// Today's people, bindings and agents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Directory {
    pub people: BTreeMap<String, Person>,
    pub bindings: BTreeMap<String, Binding>,
    pub agents: BTreeMap<String, Agent>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Person {
    pub name: String,
    pub accounts: Vec<Account>,
    pub admin: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub to: Vec<Destination>,
    pub timeout: Timeout,
    pub policy: Policy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    /// The first is its default.
    pub bindings: Vec<String>,
    pub max_open: u64,
    pub unattended: Option<Unattended>,
}

/// What an agent that must never block gets in place of a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unattended {
    Pending,
    Recommended,
}

/// The part of a binding that is frozen into each ask.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub responders: Vec<Responder>,
    pub claim: ClaimMode,
    /// False: only chat accounts may answer.
    pub inbox: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Responder {
    /// Any person acting on the card in its chat.
    Anyone,
    Person(String),
    Account(Account),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimMode {
    #[default]
    Careful,
    All,
    Off,
}

/// A user id on one connection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Account {
    pub connection: String,
    pub user: String,
}

/// Someone who did something: a person by their token, an account in a chat, or both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    pub person: Option<String>,
    pub account: Option<Account>,
    pub name: String,
}

impl Directory {
    /// The actor behind an account. A configured name wins over one that the user chose.
    pub fn actor_for_account(&self, account: Account, own_name: Option<&str>) -> Actor {
        let owner = (self.people.iter()).find(|(_, person)| person.accounts.contains(&account));
        let own_name = own_name.filter(|name| !text::is_blank(name));
        Actor {
            person: owner.map(|(id, _)| id.clone()),
            name: match (owner, own_name) {
                (Some((_, person)), _) => person.name.clone(),
                (None, Some(name)) => text::excerpt(name, 64),
                (None, None) => account.to_string(),
            },
            account: Some(account),
        }
    }

    pub fn actor_for_person(&self, id: &str) -> Option<Actor> {
        self.people.get(id).map(|person| Actor {
            person: Some(id.to_owned()),
            account: None,
            name: person.name.clone(),
        })
    }

    /// A responder must be permitted both by the ask's frozen policy and by today's.
    pub fn permits(&self, ask: &Ask, actor: &Actor) -> bool {
        self.under_both_policies(ask, |policy| policy.permits(actor))
    }

    pub fn is_admin(&self, person: &str) -> bool {
        self.people.get(person).is_some_and(|found| found.admin)
    }

    pub fn lets_read(&self, ask: &Ask, person: &str) -> bool {
        self.is_admin(person) || self.under_both_policies(ask, |policy| policy.lists(person))
    }

    fn under_both_policies(&self, ask: &Ask, holds: impl Fn(&Policy) -> bool) -> bool {
        let today = self.bindings.get(&ask.binding);
        holds(&ask.policy) && today.is_some_and(|binding| holds(&binding.policy))
    }
}

impl Policy {
    pub fn lists(&self, person: &str) -> bool {
        (self.responders.iter()).any(|r| matches!(r, Responder::Person(id) if id == person))
    }

    fn permits(&self, actor: &Actor) -> bool {
        let listed = actor.person.as_deref().is_some_and(|id| self.lists(id));
        match &actor.account {
            None => listed && self.inbox,
            Some(account) => {
                listed
                    || self.responders.iter().any(|responder| match responder {
                        Responder::Anyone => true,
                        Responder::Account(permitted) => permitted == account,
                        Responder::Person(_) => false,
                    })
            }
        }
    }
}

impl Actor {
    /// One person with two accounts is the same actor.
    pub fn is(&self, other: &Actor) -> bool {
        (self.person.is_some() && self.person == other.person)
            || (self.account.is_some() && self.account == other.account)
    }

    /// A name that its bearer chose could be anyone's, so it is shown with the account.
    pub fn shown_name(&self) -> String {
        let name = text::excerpt(&text::one_line(&self.name), 64);
        match (&self.person, self.account.as_ref().map(Account::to_string)) {
            (None, Some(account)) if account != self.name => {
                format!("{name} ({})", text::excerpt(&text::one_line(&account), 64))
            }
            _ => name,
        }
    }
}

/// As the configuration writes it.
impl fmt::Display for Responder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anyone => f.write_str("anyone"),
            Self::Person(id) => f.write_str(id),
            Self::Account(account) => account.fmt(f),
        }
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.connection, self.user)
    }
}
