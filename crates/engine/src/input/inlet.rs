//! One connection's way into the engine, and what all kinds of input share.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{
    Echo, Feedback, Inlet, Message, NotRecorded, Press, Probe, Reaction, Sender, Submission,
    Welcome,
};
use askbridge_core::{Account, Actor, Binding, Language};
use askbridge_store::{Batch, ConnectionRecord, InputRecord, Key, Record, StoreError};
use async_trait::async_trait;

use super::Input;
use super::messages::Source;
use super::session::Session;
use crate::access::Pairings;
use crate::connections::{Connection, Connections};
use crate::ledger::{Ledger, until_committed};

/// How long an input's id is kept, which is longer than any platform keeps repeating it.
const REMEMBER_INPUT: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct ConnectionInlet {
    pub ledger: Arc<Ledger>,
    pub connections: Arc<Connections>,
    pub pairings: Arc<Pairings>,
    pub connection: Arc<Connection>,
    pub session: Session,
}

#[async_trait]
impl Inlet for ConnectionInlet {
    async fn press(&self, press: Press) -> Result<Feedback, NotRecorded> {
        let ask = press.payload.ask.clone();
        self.recorded(self.take_press(press).await)
            .inspect_err(|_| self.connection.miss_press(ask))
    }

    async fn submit(&self, submission: Submission) -> Result<Feedback, NotRecorded> {
        let ask = submission.payload.ask.clone();
        self.recorded(self.take_submission(submission).await)
            .inspect_err(|_| self.connection.miss_press(ask))
    }

    async fn message(&self, message: Message) -> Result<(), NotRecorded> {
        self.recorded(self.hear(&message, Source::Live).await.map(drop))
    }

    async fn reaction(&self, reaction: Reaction) -> Result<(), NotRecorded> {
        self.recorded(until_committed(|| self.take_reaction(&reaction)).await)
    }

    async fn echo(&self, echo: Echo) -> Result<(), NotRecorded> {
        self.recorded(self.take_echo(&echo).await)
    }

    async fn welcome(&self, chat: &str, user: &str, direct: bool) -> Result<Welcome, NotRecorded> {
        let (directory, name) = (self.ledger.directory(), self.connection.name());
        let bindings = directory.bindings.values();
        let is_bound = bindings
            .flat_map(Binding::all_destinations)
            .any(|to| to.connection == name && to.chat == chat);
        let invited_until = directory.invited_until.get(name);
        let may_be_invited = direct && invited_until.is_some_and(|at| self.ledger.now() < *at);
        let sender = Sender {
            id: user.to_owned(),
            name: None,
        };
        let is_expected =
            is_bound || may_be_invited || self.recorded(self.pairings.is_waiting_on(name).await)?;
        Ok(if is_expected {
            Welcome::Join
        } else if direct && self.actor(&sender).person.is_some() {
            Welcome::OwnChat
        } else {
            Welcome::NotYet
        })
    }

    async fn command(&self, command: Message) -> Result<Feedback, NotRecorded> {
        self.recorded(until_committed(|| self.run_slash_command(&command)).await)
    }

    async fn next_probe(&self) -> Probe {
        self.session.next_probe().await
    }

    fn language(&self, chat: &str) -> Language {
        self.language_at(chat, None)
    }

    fn receiving(&self) {
        self.session.open();
    }

    async fn recall(&self) -> Result<Option<String>, NotRecorded> {
        self.recorded(
            self.ledger
                .connection_record(self.connection.name())
                .await
                .map(|(record, _)| record.note),
        )
    }

    async fn remember(&self, note: String) -> Result<(), NotRecorded> {
        let write = |record: &mut ConnectionRecord| record.note = Some(note.clone());
        let name = self.connection.name();
        self.recorded(
            self.ledger
                .update_connection(name, write, Batch::default())
                .await,
        )
    }
}

impl ConnectionInlet {
    pub fn new(input: &Input, connection: Arc<Connection>) -> Self {
        Self {
            ledger: input.ledger.clone(),
            connections: input.connections.clone(),
            pairings: input.pairings.clone(),
            connection,
            session: Session::default(),
        }
    }

    pub async fn earlier(&self, input: &str) -> Result<Option<InputRecord>, StoreError> {
        let key = Key::Input {
            connection: self.connection.name().to_owned(),
            id: input.to_owned(),
        };
        let stored = self.ledger.store().load(&key).await?;
        Ok(stored.and_then(|stored| match stored.value {
            Record::Input(record) => Some(record),
            _ => None,
        }))
    }

    /// The record that makes a repeat of this input change nothing.
    pub fn input_record(&self, id: String) -> InputRecord {
        InputRecord {
            connection: self.connection.name().to_owned(),
            id,
            told: None,
            taken_as: None,
            keep_until: self.ledger.now() + REMEMBER_INPUT,
        }
    }

    pub fn account(&self, from: &Sender) -> Account {
        Account {
            connection: self.connection.name().to_owned(),
            user: from.id.clone(),
        }
    }

    pub fn actor(&self, from: &Sender) -> Actor {
        self.ledger
            .directory()
            .actor_for_account(self.account(from), from.name.as_deref())
    }

    fn recorded<T>(&self, result: Result<T, StoreError>) -> Result<T, NotRecorded> {
        result.map_err(|error| {
            tracing::error!(connection = self.connection.name(), %error, "input was not recorded");
            self.connection.miss_input();
            NotRecorded
        })
    }
}
