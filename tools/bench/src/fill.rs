//! Filling a store with copies of two real asks, far faster than they could be asked.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use askbridge_api::receipt::Signer;
use askbridge_core::{Ask, AskId, Code, Entry};
use askbridge_store::{
    Alias, Batch, Event, Job, JobChange, Lane, Query, Record, SledStore, Store, Task,
};

use crate::subject::CHATS;
use crate::telegram;

pub const ONE_OPEN_IN: usize = 11;
const BATCH: usize = 250;

pub struct Originals {
    open: Original,
    settled: Original,
}

struct Original {
    ask: Ask,
    history: Vec<Entry>,
    events: Vec<Event>,
}

impl Originals {
    pub async fn read(folder: &Path) -> Result<Self> {
        let store = SledStore::open(folder)?;
        let query = Query {
            limit: 2,
            ..Query::default()
        };
        let (asks, events) = (store.list(&query).await?, store.events(None, 100).await?);
        let original = async |is_open: bool| {
            let found = asks.iter().find(|ask| ask.value.is_open() == is_open);
            let ask = found.context("an ask to copy is missing")?.value.clone();
            let events = events.iter().map(|(_, event)| event.clone());
            anyhow::Ok(Original {
                history: store.history(&ask.id).await?,
                events: events.filter(|event| event.ask == ask.id).collect(),
                ask,
            })
        };
        Ok(Self {
            open: original(true).await?,
            settled: original(false).await?,
        })
    }

    pub async fn copy(&self, folder: &Path, copies: Range<usize>) -> Result<()> {
        let (store, signer) = (SledStore::open(folder)?, Signer::new(&[1; 32]));
        for first in copies.clone().step_by(BATCH) {
            let mut batch = Batch::default();
            for copy in first..copies.end.min(first + BATCH) {
                match copy % ONE_OPEN_IN {
                    0 => self.open.add(copy, &signer, &mut batch),
                    _ => self.settled.add(copy, &signer, &mut batch),
                }
            }
            store.commit(batch).await?;
        }
        Ok(())
    }
}

impl Original {
    /// With all that the bridge writes beside an ask, but for the record of its press.
    fn add(&self, copy: usize, signer: &Signer, batch: &mut Batch) {
        let (mut ask, id) = (self.ask.clone(), id(copy));
        let (chat, message) = (telegram::chat(chat(copy)).to_string(), copy + 1);
        (ask.id, ask.code, ask.binding) = (id.clone(), code(copy), format!("c{chat}"));
        let delivery = &mut ask.deliveries[0];
        delivery.place.chat.clone_from(&chat);
        delivery.destination.chat.clone_from(&chat);
        delivery.messages[0].place.chat.clone_from(&chat);
        delivery.messages[0].id = message.to_string();
        let card = Alias::Message {
            connection: delivery.destination.connection.clone(),
            chat,
            id: message.to_string(),
        };
        // Its own, since copies of one would compress better than real receipts do.
        let receipt = signer.sign(&ask);
        if let Some(outcome) = &mut ask.outcome {
            outcome.receipt = receipt;
        }
        let aliases = [Alias::Code(ask.code.clone()), card];
        batch
            .aliases
            .extend(aliases.map(|alias| (alias, id.clone())));
        batch
            .history
            .extend(self.history.iter().map(|entry| (id.clone(), entry.clone())));
        batch.events.extend(self.events.iter().map(|event| Event {
            ask: id.clone(),
            ..event.clone()
        }));
        if let Some(due) = ask.expires_at.filter(|_| ask.is_open()) {
            let (lane, task) = (Lane::Timers, Task::Deadline { ask: id });
            batch.jobs.push(JobChange::Put(Job {
                lane,
                due,
                task,
                priority: Default::default(),
            }));
        }
        batch.records.push((Record::Ask(Box::new(ask)), None));
    }
}

/// Older than any real ask.
pub fn id(copy: usize) -> AskId {
    AskId::from_bits(copy as u128)
}

pub fn chat(copy: usize) -> usize {
    copy % CHATS
}

/// In a scattered order, as the bridge draws them. Shorter codes are left to the real asks.
pub fn code(copy: usize) -> Code {
    const PRIME: u64 = 1_000_003;
    Code::draw(copy as u64 * PRIME, 5)
}
