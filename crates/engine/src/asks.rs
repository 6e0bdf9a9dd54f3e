//! What agents and people can do with asks, and which asks are theirs to see.

use std::time::Duration;

use askbridge_api::Mistake;
use askbridge_core::{
    Actor, Answer, Ask, AskId, Code, Command, Entry, Question, Refusal, Status, Verdict, Via,
};
use askbridge_store::{Alias, Query, StoreError};
use tokio::time::Instant;

use crate::Engine;
use crate::tools::MOST_DEFERRED;

/// Hints may be lost, so a waiter also looks for itself now and then.
const LOOK_AGAIN: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    Agent(String),
    Person { id: String, via: Via },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no such ask")]
    NotFound,
    #[error("only an agent's token can do this")]
    AgentsOnly,
    #[error("only a person's token can do this; an agent can never answer")]
    PeopleOnly,
    #[error("only an admin can do this")]
    AdminsOnly,
    #[error("this agent may ask only through: {}", .0.join(", "))]
    BindingNotGranted(Vec<String>),
    #[error("this agent has {0} open asks, which is its `max_open`; wait for one or cancel it")]
    TooManyOpen(u64),
    #[error(
        "ask_owner already has {MOST_DEFERRED} open asks in this context; \
         wait for an answer, or withdraw one with cancel_ask"
    )]
    TooManyDeferred,
    #[error("this idempotency key was used with another request; give a new key")]
    KeyReused,
    #[error("this node has its most `{0}`; try again, or raise that under [limits]")]
    Busy(&'static str),
    #[error("the request does not fit its binding")]
    Invalid(Vec<Mistake>),
    #[error("refused: {}", .1.name())]
    Refused(Box<Ask>, Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub status: Option<Status>,
    pub context: Option<String>,
    pub agent: Option<String>,
    pub binding: Option<String>,
    pub oldest_first: bool,
    pub after: Option<AskId>,
    pub limit: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub asks: Vec<Ask>,
    pub next: Option<AskId>,
}

/// Wherever an ask is named, its code will do as well as its id.
impl Engine {
    pub async fn get(&self, caller: &Caller, name: &str) -> Result<Ask, Error> {
        let ask = self.named(name).await?;
        self.may_read(caller, &ask)
            .then_some(ask)
            .ok_or(Error::NotFound)
    }

    /// The ask as soon as it settles, after `patience`, or when the bridge stops.
    pub async fn wait(&self, caller: &Caller, ask: &Ask, patience: Duration) -> Result<Ask, Error> {
        if !ask.is_open() || patience.is_zero() {
            return Ok(ask.clone());
        }
        self.outlast(caller, &ask.id, patience).await
    }

    /// As [`Self::wait`], without keeping the ask in memory meanwhile.
    pub async fn get_or_wait(
        &self,
        caller: &Caller,
        name: &str,
        patience: Duration,
    ) -> Result<Ask, Error> {
        let id = match Box::pin(self.get(caller, name)).await? {
            ask if !ask.is_open() || patience.is_zero() => return Ok(ask),
            ask => ask.id,
        };
        self.outlast(caller, &id, patience).await
    }

    /// As [`Self::wait`], for an ask that was open a moment ago.
    pub async fn outlast(
        &self,
        caller: &Caller,
        id: &AskId,
        patience: Duration,
    ) -> Result<Ask, Error> {
        let _seat = self.take_seat(&self.seats.waiters, "waiters")?;
        let give_up = Instant::now() + patience;
        let mut waiter = self.waiters.watch(id);
        loop {
            let is_over = Instant::now() >= give_up || self.stopping.is_cancelled();
            // Boxed, so that a waiter does not keep the room for it.
            match Box::pin(self.get(caller, id.as_str())).await? {
                ask if is_over || !ask.is_open() => return Ok(ask),
                _ => {}
            }
            tokio::select! {
                biased;
                () = waiter.changed() => {}
                () = tokio::time::sleep_until(give_up.min(Instant::now() + LOOK_AGAIN)) => {}
                () = self.stopping.cancelled() => {}
            }
        }
    }

    pub async fn list(&self, caller: &Caller, filter: Filter) -> Result<Page, Error> {
        let mut query = Query {
            agent: filter.agent,
            bindings: filter.binding.map(|name| vec![name]),
            context: filter.context,
            status: filter.status,
            oldest_first: filter.oldest_first,
            after: filter.after,
            limit: filter.limit + 1,
        };
        let directory = self.directory();
        match caller {
            Caller::Agent(own) if query.agent.as_ref().is_some_and(|other| other != own) => {
                return Ok(Page::default());
            }
            Caller::Agent(own) => query.agent = Some(own.clone()),
            Caller::Person { id, .. } if directory.is_admin(id) => {}
            Caller::Person { id, .. } => {
                let theirs = directory
                    .bindings
                    .iter()
                    .filter(|(_, b)| b.policy.lists(id));
                let wanted = |name: &String| query.bindings.iter().all(|only| only.contains(name));
                query.bindings = Some(
                    theirs
                        .map(|(name, _)| name.clone())
                        .filter(wanted)
                        .collect(),
                );
            }
        }
        let mut asks = Vec::new();
        loop {
            let found = self.store.list(&query).await?;
            let is_last = found.len() < query.limit;
            query.after = found.last().map(|stored| stored.value.id.clone());
            let found = found.into_iter().map(|stored| stored.value);
            asks.extend(found.filter(|ask| self.may_read(caller, ask)));
            if is_last || asks.len() > filter.limit {
                break;
            }
        }
        let has_more = asks.len() > filter.limit;
        asks.truncate(filter.limit);
        let next = asks.last().filter(|_| has_more).map(|ask| ask.id.clone());
        Ok(Page { asks, next })
    }

    pub async fn history(&self, caller: &Caller, name: &str) -> Result<(Ask, Vec<Entry>), Error> {
        let ask = self.get(caller, name).await?;
        let entries = self.store.history(&ask.id).await?;
        Ok((ask, entries))
    }

    /// `read` makes the answers from the ask's questions. If it cannot, the attempt is refused as
    /// invalid, after the checks that come first: who is asking, and whether the ask is open.
    pub async fn answer(
        &self,
        caller: &Caller,
        name: &str,
        read: impl FnOnce(&[Question]) -> Option<Vec<Answer>>,
    ) -> Result<Ask, Error> {
        let (actor, via) = self.person(caller)?;
        let ask = self.named(name).await?;
        let answers = read(ask.questions()).unwrap_or_default();
        let command = Command::Answer {
            actor,
            via,
            answers,
        };
        self.command(caller, &ask.id, &command).await
    }

    pub async fn dismiss(
        &self,
        caller: &Caller,
        name: &str,
        reason: Option<String>,
    ) -> Result<Ask, Error> {
        let (actor, via) = self.person(caller)?;
        let id = self.named(name).await?.id;
        self.command(caller, &id, &Command::Dismiss { actor, via, reason })
            .await
    }

    pub async fn cancel(&self, caller: &Caller, name: &str) -> Result<Ask, Error> {
        self.as_its_agent(caller, name, &Command::Cancel).await
    }

    pub async fn collect(&self, caller: &Caller, name: &str) -> Result<Ask, Error> {
        self.as_its_agent(caller, name, &Command::Collect).await
    }

    /// Takes up a delivery that has failed for good, while its ask is open.
    pub async fn retry_delivery(
        &self,
        caller: &Caller,
        name: &str,
        delivery: usize,
    ) -> Result<Ask, Error> {
        self.require_admin(caller)?;
        let id = self.named(name).await?.id;
        self.command(caller, &id, &Command::Retry { delivery })
            .await
    }

    pub fn require_admin(&self, caller: &Caller) -> Result<(), Error> {
        let is_admin = matches!(caller, Caller::Person { id, .. } if self.directory().is_admin(id));
        is_admin.then_some(()).ok_or(Error::AdminsOnly)
    }

    async fn as_its_agent(
        &self,
        caller: &Caller,
        name: &str,
        command: &Command,
    ) -> Result<Ask, Error> {
        if !matches!(caller, Caller::Agent(_)) {
            return Err(Error::AgentsOnly);
        }
        let id = self.get(caller, name).await?.id;
        self.command(caller, &id, command).await
    }

    async fn command(&self, caller: &Caller, id: &AskId, command: &Command) -> Result<Ask, Error> {
        match self.apply(id, command).await?.ok_or(Error::NotFound)? {
            (ask, _) if !self.may_read(caller, &ask) => Err(Error::NotFound),
            (ask, Verdict::Refused(refusal)) => Err(Error::Refused(Box::new(ask), refusal)),
            (ask, _) => Ok(ask),
        }
    }

    async fn named(&self, name: &str) -> Result<Ask, Error> {
        let stored = match (AskId::parse(name), Code::parse(name)) {
            (Some(id), _) => self.load_ask(&id).await?,
            (_, Some(code)) => self.find_ask(&Alias::Code(code)).await?,
            _ => None,
        };
        stored.map(|stored| stored.value).ok_or(Error::NotFound)
    }

    fn may_read(&self, caller: &Caller, ask: &Ask) -> bool {
        match caller {
            Caller::Agent(name) => ask.agent == *name,
            Caller::Person { id, .. } => self.directory().lets_read(ask, id),
        }
    }

    fn person(&self, caller: &Caller) -> Result<(Actor, Via), Error> {
        let Caller::Person { id, via } = caller else {
            return Err(Error::PeopleOnly);
        };
        let actor = self.directory().actor_for_person(id);
        Ok((actor.ok_or(Error::NotFound)?, *via))
    }
}
