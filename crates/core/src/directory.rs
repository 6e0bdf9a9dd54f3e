//! Who may ask and who may answer.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Ask, Delivery, Destination, Group, Policy, Responder, Timeout, Timestamp, text};

/// The people, bindings and agents of the current configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Directory {
    pub people: BTreeMap<String, Person>,
    pub bindings: BTreeMap<String, Binding>,
    pub agents: BTreeMap<String, Agent>,
    /// The connections whose word on who wrote a message is not good enough to grant anything.
    pub untrusted: BTreeSet<String>,
    /// For each connection that has unused invitations, when the last of them expires.
    pub invited_until: BTreeMap<String, Timestamp>,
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
    /// The bindings that the agent may ask through. The first is its default.
    pub bindings: Vec<String>,
    pub max_open: u64,
    /// How much it may add to the store in a day.
    pub max_mib_per_day: u64,
    pub unattended: Option<Unattended>,
}

/// What an agent that must never block gets in place of a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unattended {
    Pending,
    Recommended,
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
    /// The groups that the platform said the account was in when the actor acted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
}

impl Directory {
    /// The actor behind an account. A configured name wins over one that the user chose.
    pub fn actor_for_account(&self, account: Account, own_name: Option<&str>) -> Actor {
        let owner = self
            .people
            .iter()
            .find(|(_, person)| person.accounts.contains(&account));
        let own_name = own_name.filter(|name| !text::is_blank(name));
        Actor {
            person: owner.map(|(id, _)| id.clone()),
            name: match (owner, own_name) {
                (Some((_, person)), _) => person.name.clone(),
                (None, Some(name)) => text::excerpt(name, 64),
                (None, None) => account.to_string(),
            },
            account: Some(account),
            groups: Vec::new(),
        }
    }

    pub fn actor_for_person(&self, id: &str) -> Option<Actor> {
        self.people.get(id).map(|person| Actor {
            person: Some(id.to_owned()),
            account: None,
            name: person.name.clone(),
            groups: Vec::new(),
        })
    }

    /// Builds an actor whom `responder` covers, for checking whether that responder may still
    /// answer.
    pub(crate) fn example_actor(&self, responder: &Responder) -> Option<Actor> {
        let in_chat = |account: &Account| self.actor_for_account(account.clone(), None);
        match responder {
            Responder::Anyone => None,
            Responder::Person(id) => self.people.get(id)?.accounts.first().map(in_chat),
            Responder::Account(account) => Some(in_chat(account)),
            Responder::Group(group) => Some(Actor {
                groups: vec![group.clone()],
                ..in_chat(&Account {
                    connection: group.connection.clone(),
                    user: group.id.clone(),
                })
            }),
        }
    }

    /// Whether the actor acted through an untrusted connection.
    pub fn distrusts(&self, actor: &Actor) -> bool {
        let account = actor.account.as_ref();
        account.is_some_and(|account| self.untrusted.contains(&account.connection))
    }

    /// Whether the actor is a named person, who still has the account that they acted with.
    pub fn knows(&self, actor: &Actor) -> bool {
        let person = actor.person.as_ref().and_then(|id| self.people.get(id));
        person.is_some_and(|person| actor.account.iter().all(|a| person.accounts.contains(a)))
    }

    /// Whether `actor` may answer `ask`. Both the ask's frozen policy and the current one must
    /// permit them.
    pub fn permits(&self, ask: &Ask, actor: &Actor) -> bool {
        self.bindings.get(&ask.binding).is_some_and(|today| {
            (actor.account.is_some() || (ask.policy.inbox && today.policy.inbox))
                && ask.responders().any(|responder| responder.covers(actor))
                && today.policy.all_responders().any(|r| r.covers(actor))
        })
    }

    /// Whether the actor is permitted by name or as a group's member, and not only through `anyone`.
    pub fn names(&self, ask: &Ask, actor: &Actor) -> bool {
        let is_named = |r: &Responder| *r != Responder::Anyone && r.covers(actor);
        let today = self.bindings.get(&ask.binding);
        self.permits(ask, actor)
            && ask.responders().any(is_named)
            && today.is_some_and(|today| today.policy.all_responders().any(is_named))
    }

    /// The names of those whom an ask is for, if the actor is a responder of its binding but not
    /// one of them.
    pub fn addressees_other_than(&self, ask: &Ask, actor: &Actor) -> Option<Vec<String>> {
        let covers = |r: &Responder| r.covers(actor);
        let today = self.bindings.get(&ask.binding)?;
        let is_left_out = ask.policy.all_responders().any(covers)
            && today.policy.all_responders().any(covers)
            && !ask.responders().any(covers);
        is_left_out.then(|| ask.responders().map(|r| self.name_of(r)).unique().collect())
    }

    pub fn name_of(&self, responder: &Responder) -> String {
        match responder {
            Responder::Person(id) if let Some(person) = self.people.get(id) => person.name.clone(),
            other => other.to_string(),
        }
    }

    /// Whether today's configuration lets anything of an ask go to one of its deliveries.
    pub fn reaches(&self, ask: &Ask, delivery: &Delivery) -> bool {
        if let Some(Actor {
            account: Some(account),
            groups,
            ..
        }) = &delivery.requested_by
        {
            let groups = groups.clone();
            return self.names(
                ask,
                &Actor {
                    groups,
                    ..self.actor_for_account(account.clone(), None)
                },
            );
        }
        // A chat can get a new id, which the admin then writes in place of the old one.
        let renamed = Destination {
            chat: delivery.place.chat.clone(),
            ..delivery.destination.clone()
        };
        let today = self.bindings.get(&ask.binding);
        today.is_some_and(|today| today.posts_at(&delivery.destination) || today.posts_at(&renamed))
    }

    /// Whether an ask has yet to learn which of its deliveries today's configuration withholds.
    pub fn changes_reach(&self, ask: &Ask) -> bool {
        ask.deliveries
            .iter()
            .any(|delivery| self.reaches(ask, delivery) == delivery.withheld_since.is_some())
    }

    pub fn is_admin(&self, person: &str) -> bool {
        self.people.get(person).is_some_and(|found| found.admin)
    }

    /// Whether `person` may read `ask`. Admins and the binding's responders may, even if the ask is
    /// directed to others. Someone whom an escalation step adds may read it only once that step is
    /// taken.
    pub fn lets_read(&self, ask: &Ask, person: &str) -> bool {
        let today = self.bindings.get(&ask.binding);
        let mut listed = ask.policy.responders.iter().chain(ask.responders());
        self.is_admin(person)
            || (listed.any(|responder| responder.is_person(person))
                && today.is_some_and(|binding| binding.policy.lists(person)))
    }
}

impl Binding {
    /// The binding's destinations, including those of every escalation step.
    pub fn all_destinations(&self) -> impl Iterator<Item = &Destination> {
        let later = self.policy.escalate.iter().flat_map(|step| &step.to);
        self.to.iter().chain(later)
    }

    pub fn posts_at(&self, destination: &Destination) -> bool {
        self.all_destinations().any(|to| to.is_at(destination))
    }
}

impl Actor {
    /// Whether both are the same actor. One person with two accounts is one actor.
    pub fn is(&self, other: &Actor) -> bool {
        (self.person.is_some() && self.person == other.person)
            || (self.account.is_some() && self.account == other.account)
    }

    /// The name to show to people. A name that the user chose could be anyone's, so their account
    /// is shown with it.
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

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.connection, self.user)
    }
}
