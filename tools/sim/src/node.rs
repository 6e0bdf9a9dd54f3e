//! The bridge's process, which crashes and starts again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::Backlog;
use askbridge_core::{
    Account, Agent, Binding, Destination, Directory, Escalation, Person, Policy, Responder,
    Timeout, Timestamp,
};
use askbridge_engine::{ConnectionSettings, Engine, Settings};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::MemoryStore;
use crate::adapter::SimAdapter;
use crate::faulty::FaultyStore;
use crate::platform::{CHATS, Platform};
use crate::world::{World, lock};

pub const AGENT: &str = "agent";
pub const RESPONDERS: [&str; 3] = ["ana", "bo", "cy"];
pub const BINDINGS: [&str; 6] = ["both", "chased", "queue", "history", "relay", "direct"];
/// The indexes of the platforms.
pub const QUEUE: usize = 0;
pub const HISTORY: usize = 1;
pub const RELAY: usize = 2;

pub struct Node {
    pub world: Arc<World>,
    pub disk: Arc<MemoryStore>,
    pub platforms: [Arc<Platform>; 3],
    /// The agents and people who have more to do.
    pub(crate) actors: TaskTracker,
    running: Mutex<Option<(Arc<Engine>, Life)>>,
}

/// One run of the process.
#[derive(Clone)]
pub struct Life {
    pub world: Arc<World>,
    pub over: CancellationToken,
    /// When it began, by the bridge's clock.
    pub began_at: Timestamp,
}

impl Life {
    /// Takes up to this many milliseconds, and never returns in a process that has crashed.
    pub async fn pause(&self, most: usize) {
        self.world.dawdle(most).await;
        if self.over.is_cancelled() {
            std::future::pending::<()>().await;
        }
    }
}

impl Node {
    pub fn start(world: &Arc<World>) -> Self {
        let platforms = [
            Platform::new("queue", Backlog::Queue),
            Platform::new("history", Backlog::History),
            Platform::new("relay", Backlog::Pushed),
        ];
        let node = Self {
            world: Arc::clone(world),
            disk: Arc::default(),
            platforms: platforms.map(Arc::new),
            actors: TaskTracker::new(),
            running: Mutex::default(),
        };
        node.boot();
        node
    }

    pub(crate) fn platform(&self, name: &str) -> &Platform {
        let found = self.platforms.iter().find(|platform| platform.name == name);
        found.expect("a platform's name")
    }

    pub(crate) fn crash(&self) {
        if let Some((engine, life)) = lock(&self.running).take() {
            life.over.cancel();
            tokio::spawn(async move { engine.stop().await });
        }
        self.cut_sockets();
        let now = self.world.now();
        self.world.ledger().crashes.push(now);
    }

    pub(crate) fn cut_sockets(&self) {
        for platform in &self.platforms {
            platform.cut_socket(self.world.now());
        }
    }

    /// Makes a request, which gets no reply if the process is down or dies meanwhile.
    pub async fn request<T, F: Future<Output = T>>(
        &self,
        call: impl FnOnce(Arc<Engine>) -> F,
    ) -> Option<T> {
        self.world.dawdle(500).await;
        let (engine, life) = lock(&self.running).clone()?;
        life.over.run_until_cancelled(call(engine)).await
    }

    pub(crate) fn boot(&self) {
        self.world.note("start");
        self.disk.lapse_leases();
        let (world, disk) = (Arc::clone(&self.world), Arc::clone(&self.disk));
        let life = Life {
            world: Arc::clone(&world),
            over: CancellationToken::new(),
            began_at: world.clock(),
        };
        let connect = |platform: &Arc<Platform>| ConnectionSettings {
            name: platform.name.to_owned(),
            adapter: Arc::new(SimAdapter {
                platform: Arc::clone(platform),
                life: life.clone(),
            }),
            pace: true,
        };
        let engine = Engine::start(Settings {
            invitations: None,
            store: Arc::new(FaultyStore {
                disk,
                life: life.clone(),
            }),
            directory: self.directory(),
            connections: self.platforms.iter().map(connect).collect(),
            webhooks: Default::default(),
            address: String::new(),
            seed: world.below(usize::MAX) as u64,
            clock: Arc::new(move || world.clock()),
        });
        *lock(&self.running) = Some((engine, life));
    }

    fn directory(&self) -> Directory {
        let chat = |platform: usize, chat: usize| Destination {
            connection: self.platforms[platform].name.to_owned(),
            chat: CHATS[chat].to_owned(),
            thread: None,
            buttons: true,
        };
        let person = |name: &str| {
            let account = |platform: &Arc<Platform>| Account {
                connection: platform.name.to_owned(),
                user: name.to_owned(),
            };
            let accounts = self.platforms.iter().map(account).collect();
            let name = name.to_owned();
            (
                name.clone(),
                Person {
                    name,
                    accounts,
                    admin: false,
                },
            )
        };
        let plain = Policy {
            responders: RESPONDERS
                .map(|name| Responder::Person(name.to_owned()))
                .into(),
            ..Policy::default()
        };
        let chased = Policy {
            remind_every: Some(Duration::from_secs(12)),
            escalate: vec![Escalation {
                after: Duration::from_secs(8),
                to: vec![chat(QUEUE, 0)],
                responders: Vec::new(),
            }],
            ..plain.clone()
        };
        let direct = RESPONDERS.map(|name| Destination {
            chat: name.to_owned(),
            ..chat(QUEUE, 0)
        });
        let timeout = Timeout::Never;
        let bindings = [
            (vec![chat(QUEUE, 0), chat(HISTORY, 0)], plain.clone()),
            (vec![chat(HISTORY, 0)], chased),
            (vec![chat(QUEUE, 1)], plain.clone()),
            (vec![chat(HISTORY, 1)], plain.clone()),
            (vec![chat(RELAY, 1)], plain.clone()),
            (
                direct.into_iter().chain([chat(HISTORY, 0)]).collect(),
                plain,
            ),
        ]
        .map(|(to, policy)| Binding {
            to,
            timeout,
            policy,
        });
        let agent = Agent {
            bindings: BINDINGS.map(String::from).into(),
            max_open: 1000,
            unattended: None,
            max_mib_per_day: 1024,
        };
        Directory {
            people: RESPONDERS.map(person).into(),
            bindings: BINDINGS
                .map(String::from)
                .into_iter()
                .zip(bindings)
                .collect(),
            agents: [(AGENT.to_owned(), agent)].into(),
            ..Directory::default()
        }
    }
}
