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

use super::check::talk::shows_too_much;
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
    /// Each event's name, with the ask in its data.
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
        // To clients ids are opaque, but both stores give rising numbers of one width.
        let misplaced = self.ids.windows(2).find(|pair| pair[0] >= pair[1]);
        let mut faults =
            Vec::from_iter(misplaced.map(|pair| format!("the stream's ids went {pair:?}")));
        for case in cases {
            let (id, outcome) = (case.story.ask["id"].to_string(), outcome_of(&case.ask));
            let events = self.events.get(&id).map_or(&[][..], Vec::as_slice);
            let names: Vec<&str> = events.iter().map(|(name, _)| name.as_str()).collect();
            let entries = case
                .history
                .iter()
                .filter_map(|entry| entry["event"].as_str());
            let expected: Vec<&str> = entries.filter_map(|entry| event_of(case, entry)).collect();
            let mut resolved = events.iter().filter(|(name, _)| name == "ask.resolved");
            if names != expected || resolved.any(|(_, seen)| outcome_of(seen) != outcome) {
                faults.push(format!(
                    "{id} is {outcome}, and its events were {names:?}, not {expected:?}"
                ));
            }
            if let Some((name, _)) = events.iter().find(|(_, seen)| shows_too_much(case, seen)) {
                faults.push(format!("{id} had a held or undone answer in {name}"));
            }
            let waited = self.waited.get(&id);
            if waited != Some(&outcome) {
                faults.push(format!("{id} is {outcome}, and its waiter got {waited:?}"));
            }
        }
        faults
    }
}

/// The event that goes with an entry of the ask's history.
fn event_of(case: &Case, entry: &str) -> Option<&'static str> {
    match entry {
        "requested" => Some("ask.requested"),
        "delivered" => Some("ask.delivered"),
        "commented" => Some("ask.commented"),
        "assigned" | "held" | "undone" | "discarded" => Some("ask.changed"),
        _ => (case.ask["status"] == entry).then_some("ask.resolved"),
    }
}

async fn follow(api: Api, seen: Arc<Mutex<Seen>>) {
    let mut frames = Frames::after(api.clone(), Frames::START).of_all_types();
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
        events.push((frame.event, frame.ask));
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
