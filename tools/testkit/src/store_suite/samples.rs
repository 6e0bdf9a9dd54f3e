//! Things to store, and short ways to store them.

use std::sync::Arc;

use askbridge_core::{Ask, AskId, Entry, EntryKind, EventKind, Outcome, Status, Timestamp};
use askbridge_store::{
    Alias, Batch, Event, Job, JobChange, Key, Lane, Priority, Record, Store, Stored, Task, Version,
};
use serde_json::json;

pub type Shared = Arc<dyn Store>;

pub fn at(millis: i64) -> Timestamp {
    Timestamp::from_millis(millis)
}

pub fn id(number: u32) -> AskId {
    AskId::from_bits(number.into())
}

/// An open ask of the agent `deployer`, with no cards.
pub fn ask(number: u32) -> Ask {
    let ask = json!({
        "id": id(number), "code": format!("K{number}F"), "agent": "deployer", "binding": "ops",
        "request": askbridge_core::Request::default(),
        "policy": {"responders": ["anyone"], "claim": "careful", "inbox": true},
        "created_at": number, "deliveries": [], "responses": [],
    });
    serde_json::from_value(ask).expect("the sample is an ask")
}

pub fn settled(mut ask: Ask, status: Status, millis: i64) -> Ask {
    ask.outcome = Some(Outcome::new(status, at(millis)));
    ask
}

pub fn entry(millis: i64) -> Entry {
    Entry {
        at: at(millis),
        what: EntryKind::Drafted,
        actor: None,
        via: None,
        delivery: None,
    }
}

pub fn event(number: u32) -> Event {
    Event {
        kind: EventKind::Requested,
        ask: id(number),
        at: at(0),
    }
}

/// The deadline of ask `number`.
pub fn job(number: u32, due: i64) -> Job {
    Job {
        lane: Lane::Timers,
        due: at(due),
        task: Task::Deadline { ask: id(number) },
        priority: Priority::Normal,
    }
}

/// The same as [`job`], with a high priority.
pub fn high_job(number: u32, due: i64) -> Job {
    Job {
        priority: Priority::High,
        ..job(number, due)
    }
}

pub fn client_id(agent: &str, id: &str) -> Alias {
    Alias::ClientId {
        agent: agent.into(),
        id: id.into(),
    }
}

pub fn writing(ask: Ask, replaces: Option<Version>) -> Batch {
    Batch {
        records: vec![(Record::Ask(Box::new(ask)), replaces)],
        ..Batch::default()
    }
}

/// A new ask with one of everything that a batch can hold.
pub fn opening(number: u32) -> Batch {
    Batch {
        aliases: vec![(Alias::Code(ask(number).code), id(number))],
        history: vec![(id(number), entry(0))],
        events: vec![event(number)],
        jobs: vec![JobChange::Put(job(number, 0))],
        ..writing(ask(number), None)
    }
}

pub async fn load(store: &dyn Store, id: AskId) -> Option<Stored<Ask>> {
    store.load(&Key::Ask(id)).await.unwrap()?.into_ask()
}

/// Writes an ask over whatever version is there.
pub async fn save(store: &dyn Store, ask: Ask) {
    let version = load(store, ask.id.clone()).await.map(|found| found.version);
    store.commit(writing(ask, version)).await.unwrap();
}

/// Runs `count` tasks at once.
pub async fn race<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    store: &Shared,
    count: u32,
    task: impl Fn(Shared, u32) -> F,
) -> Vec<T> {
    let tasks = (0..count).map(|number| tokio::spawn(task(Arc::clone(store), number)));
    futures::future::try_join_all(tasks).await.unwrap()
}
