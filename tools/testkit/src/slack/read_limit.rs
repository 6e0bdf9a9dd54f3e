//! Slack's limit on reading history, which is counted for each method.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

const READS_IN_WINDOW: usize = 50;

pub struct ReadLimit {
    pub window: Duration,
    pub refused: usize,
    reads: HashMap<String, VecDeque<Instant>>,
}

impl Default for ReadLimit {
    fn default() -> Self {
        Self {
            window: Duration::from_secs(60),
            refused: 0,
            reads: HashMap::new(),
        }
    }
}

impl ReadLimit {
    /// Counts a read, or refuses it and returns how long to wait.
    pub fn wait_for(&mut self, method: &str) -> Option<Duration> {
        let now = Instant::now();
        let reads = self.reads.entry(method.to_owned()).or_default();
        reads.retain(|at| now < *at + self.window);
        if reads.len() < READS_IN_WINDOW {
            reads.push_back(now);
            return None;
        }
        self.refused += 1;
        Some(reads[0] + self.window - now)
    }
}
