//! The engine and the HTTP API inside the test, for scenarios that move the clock.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use askbridge_channel::Adapter;
use askbridge_core::{
    Account, Agent, Binding, ClaimMode, Destination, Directory, Person, Policy, Responder, Timeout,
};
use askbridge_engine::{Caller, ConnectionSettings, Engine, Settings};
use askbridge_server::{Bearer, Server, TokenHash};
use askbridge_store::SledStore;
use askbridge_testkit::{AGENT_TOKEN, Api, Chat, Platform, Say, Shown, User, eventually, serve};
use tempfile::TempDir;
use tokio_util::task::AbortOnDropHandle;

use crate::scene::{Host, Scene, now};

/// It has the bindings `ops`, `ops_text` and `direct`. A jump of its clock is a sleep to it.
pub struct InProcess {
    pub engine: Arc<Engine>,
    pub store: Arc<SledStore>,
    clock_error: Arc<Mutex<ClockError>>,
    _server: AbortOnDropHandle<()>,
    _data: TempDir,
}

#[derive(Default)]
struct ClockError {
    ahead: Duration,
    behind: Duration,
}

impl Host for InProcess {
    async fn serve(here: &Platform) -> (Self, Api) {
        let data = TempDir::new().expect("a scratch folder");
        let store = Arc::new(SledStore::open(data.path()).expect("a store"));
        let clock_error = Arc::default();
        let engine = start(here, &store, &clock_error);
        let agent = Bearer::Caller(Caller::Agent("deployer".to_owned()));
        let site = askbridge_server::Site {
            public: None,
            port: 0,
        };
        let tokens = [(TokenHash::of(AGENT_TOKEN), agent)].into();
        let server = Server::new(Arc::clone(&engine), tokens, site, Default::default());
        let (url, _server) = serve(|_| askbridge_server::router(server)).await;
        eventually("it receives", || {
            engine.monitor.health()[here.name].receiving.then_some(())
        })
        .await;
        let host = Self {
            engine,
            store,
            clock_error,
            _server,
            _data: data,
        };
        (host, Api::new(&url, AGENT_TOKEN))
    }

    async fn finish(self, _: &Platform) {
        self.engine.stop().await;
    }
}

impl Scene<InProcess> {
    pub fn advance(&self, seconds: u64) {
        self.bridge.clock_error.lock().unwrap().ahead += Duration::from_secs(seconds);
    }

    pub fn set_back(&self, seconds: u64) {
        self.bridge.clock_error.lock().unwrap().behind += Duration::from_secs(seconds);
    }

    /// Writes at the moved clock's time.
    pub fn say_later(&self, say: Say) {
        self.stand_in.say(say.at(self.bridge.engine.now()));
    }

    /// Presses again if the press fell into the reconnect that follows a jump.
    pub async fn insist(&self, user: &User, card: &Shown, label: &str) {
        for _ in 0..300 {
            if self.press(user, card, label).await {
                return;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("the press was never acknowledged");
    }

    /// A new engine and adapter on the same store. The API stays with the old one.
    pub async fn restart_engine(&mut self) {
        self.bridge.engine.stop().await;
        self.bridge.engine = start(&self.here, &self.bridge.store, &self.bridge.clock_error);
    }
}

fn start(
    here: &Platform,
    store: &Arc<SledStore>,
    clock_error: &Arc<Mutex<ClockError>>,
) -> Arc<Engine> {
    let clock_error = Arc::clone(clock_error);
    Engine::start(Settings {
        invitations: None,
        store: store.clone(),
        directory: directory(here),
        connections: vec![ConnectionSettings {
            name: here.name.to_owned(),
            adapter: adapter(here),
            pace: false,
        }],
        address: String::new(),
        seed: rand::random(),
        webhooks: Default::default(),
        clock: Arc::new(move || {
            let clock_error = clock_error.lock().unwrap();
            now() + clock_error.ahead - clock_error.behind
        }),
    })
}

fn adapter(here: &Platform) -> Arc<dyn Adapter> {
    let settings: HashMap<&str, String> = here.stand_in.settings().into_iter().collect();
    let token = settings["token"].clone().into();
    let api_url = settings
        .get("api_url")
        .map(|url| url.parse().expect("a URL"));
    match settings["platform"].as_str() {
        "matrix" => {
            let url = settings["url"].parse().expect("a URL");
            Arc::new(
                askbridge_matrix::Matrix::new(askbridge_matrix::Settings { url, token }).unwrap(),
            )
        }
        "telegram" => {
            let settings = askbridge_telegram::Settings { token, api_url };
            Arc::new(askbridge_telegram::Telegram::new(settings).unwrap())
        }
        "discord" => {
            let settings = askbridge_discord::Settings { token, api_url };
            Arc::new(askbridge_discord::Discord::new(settings).unwrap())
        }
        _ => {
            let app_token = settings["app_token"].clone().into();
            let settings = askbridge_slack::Settings {
                token,
                app_token,
                api_url,
            };
            Arc::new(askbridge_slack::Slack::new(settings).unwrap())
        }
    }
}

fn directory(here: &Platform) -> Directory {
    let person = |user: &User| {
        let account = Account {
            connection: here.name.to_owned(),
            user: user.id.clone(),
        };
        let person = Person {
            name: user.name.clone(),
            accounts: vec![account],
            admin: false,
        };
        (user.name.to_lowercase(), person)
    };
    let binding = |(name, chat, buttons): (&str, &Chat, bool)| {
        let to = Destination {
            connection: here.name.to_owned(),
            chat: chat.id.clone(),
            thread: None,
            buttons,
        };
        let responders = ["ana", "bo"].map(|id| Responder::Person(id.to_owned()));
        let binding = Binding {
            to: vec![to],
            timeout: Timeout::Never,
            policy: Policy {
                responders: responders.into(),
                claim: ClaimMode::Careful,
                ..Policy::default()
            },
        };
        (name.to_owned(), binding)
    };
    let bindings = [
        ("ops", &here.shared, true),
        ("ops_text", &here.shared, false),
        ("direct", &here.direct, true),
    ];
    let agent = Agent {
        bindings: bindings.map(|(name, ..)| name.to_owned()).into(),
        max_open: 100,
        unattended: None,
        max_mib_per_day: 1024,
    };
    Directory {
        people: [&here.ana, &here.bo].map(person).into(),
        bindings: bindings.map(binding).into(),
        agents: [("deployer".to_owned(), agent)].into(),
        ..Directory::default()
    }
}
