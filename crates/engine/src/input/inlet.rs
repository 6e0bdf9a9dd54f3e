//! One connection's way into the engine, and the presses and forms that come through it.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{Inlet, Message, NotRecorded, Press, Reaction, Sender, Submission};
use askbridge_core::{
    Account, Act, Action, Actor, Ask, AskId, Command, OnCard, Verdict, present, say, words,
};
use askbridge_store::{
    Batch, ConnectionRecord, InputRecord, Key, Record, StoreError, Stored, Version,
};
use async_trait::async_trait;
use tokio::sync::Notify;

use super::Input;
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
    /// Fires when the adapter says that it is receiving.
    pub opened: Notify,
}

#[async_trait]
impl Inlet for ConnectionInlet {
    async fn press(&self, press: Press) -> Result<Reaction, NotRecorded> {
        let payload = press.payload;
        let on_card = OnCard {
            actor: self.actor(&press.from),
            chat: press.chat,
            delivery: payload.delivery,
            message: press.message,
            act: Act::Press {
                question: payload.question,
                action: payload.action,
                picked: press.picked,
                forms: self.connection.capabilities().forms,
            },
            groups_unknown: false,
        };
        self.recorded(until_committed(|| self.act(&press.id, &payload.ask, &on_card)).await)
    }

    async fn submit(&self, submission: Submission) -> Result<Reaction, NotRecorded> {
        let payload = submission.payload;
        let Action::Open(field) = payload.action else {
            return Ok(self.unknown_ask(&submission.chat));
        };
        let on_card = OnCard {
            actor: self.actor(&submission.from),
            chat: submission.chat,
            delivery: payload.delivery,
            message: None,
            act: Act::Submit {
                question: payload.question,
                field,
                text: submission.text,
            },
            groups_unknown: false,
        };
        self.recorded(until_committed(|| self.act(&submission.id, &payload.ask, &on_card)).await)
    }

    async fn message(&self, message: Message) -> Result<(), NotRecorded> {
        self.recorded(self.hear(&message).await)
    }

    fn receiving(&self) {
        self.opened.notify_one();
    }

    async fn recall(&self) -> Result<Option<String>, NotRecorded> {
        self.recorded(
            self.connection_record()
                .await
                .map(|(record, _)| record.note),
        )
    }

    async fn remember(&self, note: String) -> Result<(), NotRecorded> {
        let write = |record: &mut ConnectionRecord| record.note = Some(note.clone());
        self.recorded(self.update_connection(write, Batch::default()).await)
    }
}

impl ConnectionInlet {
    pub fn new(input: &Input, connection: Arc<Connection>) -> Self {
        Self {
            ledger: input.ledger.clone(),
            connections: input.connections.clone(),
            pairings: input.pairings.clone(),
            connection,
            opened: Notify::new(),
        }
    }

    async fn act(&self, input: &str, id: &AskId, on_card: &OnCard) -> Result<Reaction, StoreError> {
        let ledger = &self.ledger;
        let input = format!("press/{input}");
        if let Some(earlier) = self.earlier(&input).await? {
            return Ok(earlier.told.map_or(Reaction::Quiet, Reaction::Tell));
        }
        // Some clients can send any payload from any message, which must not take over its card.
        let holder = match &on_card.message {
            Some((message, _)) => {
                let alias = ledger.message_alias(self.connection.name(), &on_card.chat, message);
                ledger.store().find(&alias).await?
            }
            None => None,
        };
        let mut on_card = on_card.clone();
        on_card
            .message
            .take_if(|_| holder.is_some_and(|holder| holder != *id));
        let Some(stored) = self.load_once_placed(id, &on_card).await? else {
            return Ok(self.unknown_ask(&on_card.chat));
        };
        on_card.actor.groups = self.groups_to_check(&on_card.actor, [&stored.value]);
        on_card.groups_unknown = self.confirm_groups(&mut on_card.actor, &on_card.chat).await;
        let (actor, delivery) = (on_card.actor.clone(), on_card.delivery);
        let mut decided = ledger
            .decide(stored, &Command::OnCard(on_card), Batch::default())
            .await?;
        if let Verdict::OpenForm(field) = decided.verdict {
            ledger.commit(decided.batch).await?;
            return Ok(Reaction::Open(present::form(&decided.ask, delivery, field)));
        }
        let told = words::verdict(&decided.ask, delivery, &actor, &decided.verdict);
        decided
            .batch
            .records
            .push((self.input_record(input, told.clone()), None));
        ledger.commit(decided.batch).await?;
        Ok(told.map_or(Reaction::Quiet, Reaction::Tell))
    }

    /// A direct chat that is addressed by its user's id gets its own id from the first post, and a
    /// press can overtake that post's response.
    async fn load_once_placed(
        &self,
        id: &AskId,
        on_card: &OnCard,
    ) -> Result<Option<Stored<Ask>>, StoreError> {
        let (ledger, connection) = (&self.ledger, &self.connection);
        let stored = ledger.load_ask(id).await?;
        let delivery = stored
            .as_ref()
            .and_then(|ask| ask.value.deliveries.get(on_card.delivery));
        let unplaced = delivery.filter(|d| d.messages.is_empty() && d.place.chat != on_card.chat);
        let Some(chat) = unplaced.map(|delivery| &delivery.place.chat) else {
            return Ok(stored);
        };
        self.connections
            .wait_for_post(connection, chat, ledger.now())
            .await?;
        ledger.load_ask(id).await
    }

    fn unknown_ask(&self, chat: &str) -> Reaction {
        Reaction::Tell(say!(self.language_at(chat, None), "unknown-ask"))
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

    pub fn input_record(&self, id: String, told: Option<String>) -> Record {
        Record::Input(InputRecord {
            connection: self.connection.name().to_owned(),
            id,
            told,
            keep_until: self.ledger.now() + REMEMBER_INPUT,
        })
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

    pub async fn connection_record(
        &self,
    ) -> Result<(ConnectionRecord, Option<Version>), StoreError> {
        let name = self.connection.name().to_owned();
        let stored = self
            .ledger
            .store()
            .load(&Key::Connection(name.clone()))
            .await?;
        let version = stored.as_ref().map(|stored| stored.version);
        Ok(match stored.map(|stored| stored.value) {
            Some(Record::Connection(record)) => (record, version),
            _ => (
                ConnectionRecord {
                    name,
                    ..ConnectionRecord::default()
                },
                version,
            ),
        })
    }

    /// Commits a change to the connection's record, together with `beside`.
    pub async fn update_connection(
        &self,
        change: impl Fn(&mut ConnectionRecord),
        beside: Batch,
    ) -> Result<(), StoreError> {
        until_committed(|| async {
            let (mut record, version) = self.connection_record().await?;
            change(&mut record);
            let mut batch = beside.clone();
            batch.records.push((Record::Connection(record), version));
            self.ledger.commit(batch).await
        })
        .await
    }

    fn recorded<T>(&self, result: Result<T, StoreError>) -> Result<T, NotRecorded> {
        result.map_err(|error| {
            tracing::error!(connection = self.connection.name(), %error, "input was not recorded");
            NotRecorded
        })
    }
}
