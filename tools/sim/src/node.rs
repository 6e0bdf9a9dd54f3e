//! The bridge's process, which crashes and starts again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::Backlog;
use askbridge_core::{
    Account, Agent, Binding, Destination, Directory, Escalation, Person, Policy, Responder, Timeout,
};
use askbridge_engine::{ConnectionSettings, Engine, Settings};
use tokio_util::sync::CancellationToken;

use crate::MemoryStore;
use crate::chat::{Chat, ChatAdapter};
use crate::faulty::FaultyStore;
use crate::world::{World, lock};

pub const AGENT: &str = "agent";
pub const RESPONDERS: [&str; 3] = ["ana", "bo", "cy"];
pub const BINDINGS: [&str; 2] = ["plain", "chased"];

pub struct Node {
    pub world: Arc<World>,
    pub disk: Arc<MemoryStore>,
    pub chats: [Arc<Chat>; 2],
    running: Mutex<Option<(Arc<Engine>, Life)>>,
}

/// One run of the process.
#[derive(Clone)]
pub struct Life {
    pub world: Arc<World>,
    pub over: CancellationToken,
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
        let chats = [
            Chat::new("queue", Backlog::Queue),
            Chat::new("history", Backlog::History),
        ];
        let node = Self {
            world: Arc::clone(world),
            disk: Arc::default(),
            chats: chats.map(Arc::new),
            running: Mutex::default(),
        };
        node.boot();
        node
    }

    pub async fn crash_now_and_then(self: Arc<Self>) {
        loop {
            self.world.dawdle(15_000).await;
            let Some((engine, life)) = lock(&self.running).take_if(|_| self.world.is_stormy())
            else {
                return;
            };
            self.world.note("crash");
            life.over.cancel();
            tokio::spawn(async move { engine.stop().await });
            let longest = [100, 2_000, 25_000][self.world.below(3)];
            self.world.dawdle(longest).await;
            self.boot();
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

    fn boot(&self) {
        self.world.note("start");
        self.disk.lapse_leases();
        let (world, disk) = (Arc::clone(&self.world), Arc::clone(&self.disk));
        let life = Life {
            world: Arc::clone(&world),
            over: CancellationToken::new(),
        };
        let connect = |chat: &Arc<Chat>| ConnectionSettings {
            name: chat.name.to_owned(),
            adapter: Arc::new(ChatAdapter {
                chat: Arc::clone(chat),
                life: life.clone(),
            }),
            pace: true,
        };
        let engine = Engine::start(Settings {
            store: Arc::new(FaultyStore {
                disk,
                life: life.clone(),
            }),
            directory: self.directory(),
            connections: self.chats.iter().map(connect).collect(),
            webhooks: Default::default(),
            address: String::new(),
            seed: world.below(usize::MAX) as u64,
            clock: Arc::new(move || world.now()),
        });
        *lock(&self.running) = Some((engine, life));
    }

    fn directory(&self) -> Directory {
        let [queue, history] = self.chats.each_ref().map(|chat| Destination {
            connection: chat.name.to_owned(),
            chat: chat.name.to_owned(),
            thread: None,
            buttons: true,
        });
        let person = |name: &str| {
            let account = |chat: &Arc<Chat>| Account {
                connection: chat.name.to_owned(),
                user: name.to_owned(),
            };
            let (name, accounts) = (name.to_owned(), self.chats.iter().map(account).collect());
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
                to: vec![queue.clone()],
                responders: Vec::new(),
            }],
            ..plain.clone()
        };
        let timeout = Timeout::Never;
        let bindings = [
            (vec![queue, history.clone()], plain),
            (vec![history], chased),
        ]
        .map(|(to, policy)| Binding {
            to,
            timeout,
            policy,
        });
        let agent = Agent {
            bindings: BINDINGS.map(String::from).into(),
            max_open: 100,
            unattended: None,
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
