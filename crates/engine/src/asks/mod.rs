//! What agents and people can do with asks, and which asks are theirs to see.

mod attachments;
mod changes;
mod client_ids;
mod conversation;
mod create;
mod error;
mod feed;
mod ids;
mod join;
mod list;
mod notify;
mod presence;
mod review;
mod shares;
mod target;
mod wait;
mod waiters;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use askbridge_api::GivenAnswer;
use askbridge_core::{
    Actor, Ask, AskId, Code, Command, Effect, Entry, Question, Timestamp, Verdict, Via,
};
use askbridge_store::Alias;

pub use attachments::Uploaded;
pub use changes::{Change, Changes};
pub use create::Created;
pub use error::Error;
pub use feed::{Feed, FeedEvent};
pub use join::MOST_DEFERRED;
pub use list::{Filter, Page};

use crate::connections::Connections;
use crate::ledger::Ledger;
use crate::support::Tasks;
use ids::Ids;
use shares::{Load, Shares, size_of_texts};
use waiters::Waiters;

/// Wherever a method takes an ask's `name`, its code will do as well as its id.
pub struct Asks {
    ledger: Arc<Ledger>,
    connections: Arc<Connections>,
    tasks: Tasks,
    ids: Ids,
    waiters: Waiters,
    shares: Shares,
    /// Since when each agent with open asks has been missing from the directory.
    absent_since: Mutex<BTreeMap<String, Timestamp>>,
    /// Lets one ask at a time hold the contents of its uploads in memory.
    attaching: tokio::sync::Mutex<()>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    Agent(String),
    Person { id: String, via: Via },
}

impl Asks {
    pub(crate) fn new(
        ledger: Arc<Ledger>,
        connections: Arc<Connections>,
        tasks: Tasks,
        seed: u64,
    ) -> Self {
        Self {
            ledger,
            connections,
            tasks,
            ids: Ids::new(seed),
            waiters: Waiters::default(),
            shares: Shares::default(),
            absent_since: Mutex::default(),
            attaching: tokio::sync::Mutex::default(),
        }
    }

    pub async fn get(&self, caller: &Caller, name: &str) -> Result<Ask, Error> {
        let _turn = self.turn(caller, Load::OneAsk).await;
        // The read is boxed so that a caller in the queue takes little memory.
        Box::pin(async {
            let ask = self.read(caller, name).await?;
            self.pace(caller, size_of_texts(&ask)).await;
            Ok(ask)
        })
        .await
    }

    async fn read(&self, caller: &Caller, name: &str) -> Result<Ask, Error> {
        let ask = self.named(name).await?;
        self.may_read(caller, &ask)
            .then_some(ask)
            .ok_or(Error::NotFound)
    }

    pub async fn history(&self, caller: &Caller, name: &str) -> Result<(Ask, Vec<Entry>), Error> {
        let _turn = self.turn(caller, Load::OneAsk).await;
        let ask = self.read(caller, name).await?;
        let entries = self.ledger.store().history(&ask.id).await?;
        Ok((ask, entries))
    }

    /// `read` makes the answers from the ask's questions. If it cannot, the attempt is refused as
    /// invalid, after the checks that come first: who is asking, and whether the ask is open.
    pub async fn answer(
        &self,
        caller: &Caller,
        name: &str,
        read: impl FnOnce(&[Question]) -> Option<Vec<GivenAnswer>>,
    ) -> Result<Ask, Error> {
        let (actor, via) = self.person(caller)?;
        let ask = self.named(name).await?;
        let mut answers = Vec::new();
        for (index, given) in read(ask.questions()).into_iter().flatten().enumerate() {
            let mut answer = given.answer;
            answer.files = self
                .keep_files(caller, &ask, given.files, &format!("/answers/{index}"))
                .await?;
            answers.push(answer);
        }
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
        let Ok((actor, via)) = self.person(caller) else {
            return self.as_its_agent(caller, name, &Command::Cancel).await;
        };
        self.as_admin(caller, name, &Command::CancelAsAdmin { actor, via })
            .await
    }

    pub async fn collect(&self, caller: &Caller, name: &str) -> Result<Ask, Error> {
        self.as_its_agent(caller, name, &Command::Collect).await
    }

    pub async fn report_effect(
        &self,
        caller: &Caller,
        name: &str,
        effect: Effect,
    ) -> Result<Ask, Error> {
        self.as_its_agent(caller, name, &Command::ReportEffect(effect))
            .await
    }

    /// Tries a delivery again that has failed for good, while its ask is open.
    pub async fn retry_delivery(
        &self,
        caller: &Caller,
        name: &str,
        delivery: usize,
    ) -> Result<Ask, Error> {
        self.as_admin(caller, name, &Command::Retry { delivery })
            .await
    }

    /// Has a delayed ask's cards posted now.
    pub async fn end_delay(&self, caller: &Caller, name: &str) -> Result<Ask, Error> {
        match caller {
            Caller::Agent(_) => self.as_its_agent(caller, name, &Command::EndDelay).await,
            Caller::Person { .. } => self.as_admin(caller, name, &Command::EndDelay).await,
        }
    }

    async fn as_admin(&self, caller: &Caller, name: &str, command: &Command) -> Result<Ask, Error> {
        self.require_admin(caller)?;
        let id = self.named(name).await?.id;
        self.command(caller, &id, command).await
    }

    pub fn require_admin(&self, caller: &Caller) -> Result<(), Error> {
        let is_admin =
            matches!(caller, Caller::Person { id, .. } if self.ledger.directory().is_admin(id));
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
        self.decide(caller, id, command).await.map(|(ask, _)| ask)
    }

    async fn decide(
        &self,
        caller: &Caller,
        id: &AskId,
        command: &Command,
    ) -> Result<(Ask, Verdict), Error> {
        let _turn = self.turn(caller, Load::OneAsk).await;
        match self
            .ledger
            .apply(id, command)
            .await?
            .ok_or(Error::NotFound)?
        {
            (ask, _) if !self.may_read(caller, &ask) => Err(Error::NotFound),
            (ask, Verdict::Refused(refusal)) => Err(Error::Refused(Box::new(ask), refusal)),
            decided => Ok(decided),
        }
    }

    async fn named(&self, name: &str) -> Result<Ask, Error> {
        let stored = match (AskId::parse(name), Code::parse(name)) {
            (Some(id), _) => self.ledger.load_ask(&id).await?,
            (_, Some(code)) => self.ledger.find_ask(&Alias::Code(code)).await?,
            _ => None,
        };
        let ask = stored.map(|stored| stored.value);
        ask.filter(|ask| !ask.is_notification())
            .ok_or(Error::NotFound)
    }

    fn may_read(&self, caller: &Caller, ask: &Ask) -> bool {
        match caller {
            Caller::Agent(name) => ask.agent == *name,
            Caller::Person { id, .. } => self.ledger.directory().lets_read(ask, id),
        }
    }

    fn person(&self, caller: &Caller) -> Result<(Actor, Via), Error> {
        let Caller::Person { id, via } = caller else {
            return Err(Error::PeopleOnly);
        };
        let actor = self.ledger.directory().actor_for_person(id);
        Ok((actor.ok_or(Error::NotFound)?, *via))
    }
}
