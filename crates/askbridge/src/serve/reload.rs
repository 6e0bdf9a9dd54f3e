//! Applies changes to the configuration file while the bridge runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use askbridge_channel::Adapter;
use askbridge_server::{Server, TokenHash};
use tokio::signal::unix::Signal;
use tokio::sync::Mutex;

use super::{add_local_tokens, connect, senders};
use crate::config::{self, Config, ServerSettings};
use crate::control::Reloaded;

/// How often the file is read and compared. File notifications would miss some editors, links and
/// mounted volumes.
const POLL_EVERY: Duration = Duration::from_millis(400);
/// How many times the open asks are reviewed after a change. One review could miss an ask that was
/// being stored just as its agent was removed.
const REVIEWS: u8 = 3;
const REVIEW_ABSENCES_EVERY: Duration = Duration::from_secs(60);

pub struct Reloader {
    pub server: Arc<Server>,
    file: PathBuf,
    started_with: ServerSettings,
    state: Mutex<State>,
    reviews_due: AtomicU8,
}

struct State {
    /// The text that was last tried, good or bad. `None` if the file could not be read.
    tried: Option<String>,
    connections: BTreeMap<String, RunningConnection>,
}

#[derive(Clone)]
pub struct RunningConnection {
    pub platform: &'static str,
    pub adapter: Arc<dyn Adapter>,
    pub fingerprint: TokenHash,
}

impl Reloader {
    /// `source` is the text that the bridge started from.
    pub fn new(
        server: Arc<Server>,
        (file, source): (PathBuf, String),
        started_with: ServerSettings,
        connections: BTreeMap<String, RunningConnection>,
    ) -> Self {
        Self {
            server,
            file,
            started_with,
            state: Mutex::new(State {
                tried: Some(source),
                connections,
            }),
            reviews_due: AtomicU8::new(1),
        }
    }

    pub async fn watch(self: Arc<Self>, mut hangups: Signal) {
        let (mut previous, mut reviewed_at) = (None, Instant::now());
        loop {
            if self.server.engine.asks.has_absent_agents()
                && reviewed_at.elapsed() > REVIEW_ABSENCES_EVERY
            {
                reviewed_at = Instant::now();
                self.reviews_due.fetch_max(1, Relaxed);
            }
            self.review_if_due().await;
            let got_hangup = tokio::time::timeout(POLL_EVERY, hangups.recv())
                .await
                .is_ok();
            let mut state = self.state.lock().await;
            let source = read(&self.file);
            let seen = source.as_ref().ok().cloned();
            // A change is applied only once two reads agree. A half-written file can be valid, and
            // would refuse the tokens that it lacks.
            if got_hangup || (seen == previous && seen != state.tried) {
                drop(self.try_source(&mut state, source));
            }
            previous = seen;
        }
    }

    /// Returns once the file is in effect. After an error, nothing has changed.
    pub async fn reload(&self) -> anyhow::Result<Reloaded> {
        let reloaded = self.apply_file().await?;
        self.review_if_due().await;
        Ok(reloaded)
    }

    /// Works like [`Self::reload`], but leaves the review of open asks for the next poll.
    pub async fn apply_file(&self) -> anyhow::Result<Reloaded> {
        self.try_source(&mut *self.state.lock().await, read(&self.file))
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub async fn connections(&self) -> BTreeMap<String, RunningConnection> {
        self.state.lock().await.connections.clone()
    }

    fn try_source(
        &self,
        state: &mut State,
        source: anyhow::Result<String>,
    ) -> anyhow::Result<Reloaded> {
        state.tried = source.as_ref().ok().cloned();
        let config = source.and_then(|source| config::parse(&self.file, &source));
        let result = config.and_then(|config| self.swap(state, config));
        match &result {
            Ok(reloaded) => {
                reloaded
                    .warnings
                    .iter()
                    .for_each(|warning| tracing::warn!("{warning}"));
                tracing::info!("reloaded the configuration");
            }
            Err(error) => tracing::error!("not reloaded; the old configuration stays: {error:#}"),
        }
        result
    }

    fn swap(&self, state: &mut State, mut config: Config) -> anyhow::Result<Reloaded> {
        let mut warnings = std::mem::take(&mut config.warnings);
        warnings.extend(
            self.started_with
                .needs_restart_for(&config.server)
                .map(|key| {
                    format!(
                        "{}{key} has changed, and keeps its old value until a restart",
                        if key == "limits" { "" } else { "server." }
                    )
                }),
        );
        config.server.data_dir = self.started_with.data_dir.clone();
        add_local_tokens(&mut config, false).context("cannot write to the data folder")?;
        let (settings, mut wanted) = connect(config.connections)?;
        let webhooks = senders(config.webhooks)?;

        // Nothing below can fail. Connections are added before the bindings that use them, and
        // removed after those bindings.
        let engine = &self.server.engine;
        for connection in settings {
            let name = connection.name.clone();
            match state.connections.remove(&name) {
                Some(old) if old.fingerprint == wanted[&name].fingerprint => {
                    wanted.insert(name, old);
                }
                _ => {
                    tracing::info!(connection = name, "starting with new settings");
                    engine.connect(connection);
                }
            }
        }
        if *engine.directory() != config.directory {
            self.reviews_due.store(REVIEWS, Relaxed);
        }
        engine.retention.change(config.server.retention);
        engine.set_webhooks(webhooks);
        engine.set_directory(config.directory);
        self.server.set_tokens(config.tokens);
        for name in std::mem::replace(&mut state.connections, wanted).keys() {
            tracing::info!(connection = name, "removed");
            engine.disconnect(name);
        }
        Ok(Reloaded {
            file: self.file.clone(),
            warnings,
        })
    }

    async fn review_if_due(&self) {
        let take_one = |owed: u8| owed.checked_sub(1);
        if self
            .reviews_due
            .try_update(Relaxed, Relaxed, take_one)
            .is_err()
        {
            return;
        }
        match self.server.engine.asks.review_open().await {
            Ok(0) => {}
            Ok(asks) => tracing::info!(
                asks,
                "cancelled the open asks of agents that are no longer configured"
            ),
            Err(_) => self.reviews_due.store(REVIEWS, Relaxed),
        }
    }
}

fn read(file: &Path) -> anyhow::Result<String> {
    let name = file.display();
    // Reading a pipe would block.
    ensure!(file.is_file(), "{name} is missing, or is no ordinary file");
    let source = config::source(file)?;
    ensure!(!source.trim().is_empty(), "{name} is empty");
    Ok(source)
}
