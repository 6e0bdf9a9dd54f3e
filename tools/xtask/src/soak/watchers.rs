//! One event stream and a waiter for every ask, kept up through all the faults.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use askbridge_testkit::{ANA_TOKEN, Api, Reply};
use reqwest::Method;
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::check::{Case, outcome_of};
use super::tally::Tally;
use crate::cluster::Frames;

const PATIENCE: Duration = Duration::from_secs(90);

pub struct Watchers {
    seen: Arc<Mutex<Seen>>,
    _task: AbortOnDropHandle<()>,
}

/// Asks are by their id, as JSON.
#[derive(Default)]
struct Seen {
    ids: Vec<String>,
    /// Each event's name, with the outcome in its data.
    events: HashMap<String, Vec<(String, Value)>>,
    waited: HashMap<String, Value>,
    openings: usize,
}

impl Watchers {
    pub fn start(url: &str) -> Self {
        let seen = Arc::default();
        let task = tokio::spawn(follow(Api::new(url, ANA_TOKEN), Arc::clone(&seen)));
        Self {
            seen,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// Returns the faults that are left once the watchers have had time to catch up.
    pub async fn finish(self, cases: &[Case], tally: &mut Tally) -> Vec<String> {
        let began = Instant::now();
        let faults = || self.seen.lock().unwrap().faults(cases);
        while !faults().is_empty() && began.elapsed() < PATIENCE {
            sleep(Duration::from_secs(1)).await;
        }
        let seen = self.seen.lock().unwrap();
        tally.add("events streamed", seen.ids.len());
        tally.add("stream reopenings", seen.openings.saturating_sub(1));
        tally.add("waiters that got their outcome", seen.waited.len());
        seen.faults(cases)
    }
}

impl Seen {
    fn faults(&self, cases: &[Case]) -> Vec<String> {
        // To clients ids are opaque. On a new PostgreSQL store they count from one.
        let misplaced = self
            .ids
            .iter()
            .zip(1u64..)
            .find(|(id, number)| **id != format!("{number:016x}"));
        let gap = misplaced.map(|(id, number)| format!("event {number} of the stream has id {id}"));
        let mut faults = Vec::from_iter(gap);
        for case in cases {
            let (id, outcome) = (case.story.ask["id"].to_string(), outcome_of(&case.ask));
            let events = self.events.get(&id).map_or(&[][..], Vec::as_slice);
            let named = |name: &'static str| events.iter().filter(move |(event, _)| event == name);
            let resolved: Vec<&Value> = named("ask.resolved").map(|(_, seen)| seen).collect();
            if named("ask.requested").count() != 1 || resolved != [&outcome] {
                faults.push(format!("{id} is {outcome}, and its events were {events:?}"));
            }
            let waited = self.waited.get(&id);
            if waited != Some(&outcome) {
                faults.push(format!("{id} is {outcome}, and its waiter got {waited:?}"));
            }
        }
        faults
    }
}

async fn follow(api: Api, seen: Arc<Mutex<Seen>>) {
    let mut frames = Frames::after(api.clone(), Frames::START);
    let mut waiters = JoinSet::new();
    loop {
        let frame = frames.next().await;
        if frame.event == "ask.requested" {
            waiters.spawn(wait(api.clone(), frame.ask.clone(), Arc::clone(&seen)));
        }
        let mut seen = seen.lock().unwrap();
        seen.openings = frames.openings;
        seen.ids.push(frame.id);
        let events = seen.events.entry(frame.ask["id"].to_string()).or_default();
        events.push((frame.event, outcome_of(&frame.ask)));
    }
}

/// Each wait is far longer than the audit's patience, so one that nothing wakes is noticed.
async fn wait(api: Api, ask: Value, seen: Arc<Mutex<Seen>>) {
    loop {
        match Reply::to(api.request(Method::GET, &Api::path(&ask, "?wait=300"))).await {
            Ok(reply) if reply.body["resolved_at"].is_string() => {
                let waited = &mut seen.lock().unwrap().waited;
                return drop(waited.insert(ask["id"].to_string(), outcome_of(&reply.body)));
            }
            _ => sleep(Duration::from_secs(1)).await,
        }
    }
}
