//! Which requests are the same, and for how long. The engine runs here, on a clock of the test's.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use askbridge_api::read_request;
use askbridge_core::{Agent, Binding, ClaimMode, Directory, Policy, Responder, Timeout, Timestamp};
use askbridge_engine::{Caller, Engine, Settings};
use askbridge_store::SledStore;
use serde_json::{Value, json};

use crate::{asking, with};

#[tokio::test]
async fn a_request_joins_its_ask_until_ten_minutes_after_the_outcome() {
    let folder = tempfile::tempdir().unwrap();
    let now = Arc::new(Mutex::new(Timestamp::from(SystemTime::now())));
    let clock = Arc::clone(&now);
    let engine = Engine::start(Settings {
        invitations: None,
        store: Arc::new(SledStore::open(folder.path()).unwrap()),
        directory: directory(),
        connections: Vec::new(),
        address: String::new(),
        seed: rand::random(),
        webhooks: Default::default(),
        clock: Arc::new(move || *clock.lock().unwrap()),
    });
    let pass = |seconds| {
        let mut now = now.lock().unwrap();
        *now = *now + Duration::from_secs(seconds);
    };
    let ask = async |agent: &str, request: Value| {
        let request = read_request(&request).unwrap();
        let created = engine.asks.create_or_join(agent, request).await;
        created.unwrap().ask.id
    };
    let ship = || with(asking("Ship?"), "context", "one");
    let first = ask("a", ship()).await;
    pass(86_400);
    let options = ship()["questions"][0]["options"].take();
    let respelt = json!({"question": "Ship?", "options": options, "context": "one", "source": "x"});
    assert_eq!(ask("a", respelt).await, first);
    assert_ne!(ask("b", ship()).await, first);
    assert_ne!(ask("a", with(ship(), "context", "two")).await, first);
    assert_ne!(ask("a", with(ship(), "details", "v2")).await, first);

    let caller = Caller::Agent("a".to_owned());
    engine.asks.cancel(&caller, first.as_str()).await.unwrap();
    pass(600);
    assert_eq!(ask("a", ship()).await, first);
    pass(1);
    let second = ask("a", ship()).await;
    assert_ne!(second, first);
    assert_eq!(ask("a", ship()).await, second);

    let replacing = || with(ship(), "supersede", true);
    assert_eq!(ask("a", replacing()).await, ask("a", replacing()).await);
    assert!(
        !engine
            .asks
            .get(&caller, second.as_str())
            .await
            .unwrap()
            .is_open()
    );
}

fn directory() -> Directory {
    let binding = Binding {
        to: Vec::new(),
        timeout: Timeout::Never,
        policy: Policy {
            claim: ClaimMode::Careful,
            responders: vec![Responder::Anyone],
            ..Policy::default()
        },
    };
    let agent = Agent {
        bindings: vec!["desk".to_owned()],
        max_open: 10,
        unattended: None,
        max_mib_per_day: 1024,
    };
    Directory {
        bindings: [("desk".to_owned(), binding)].into(),
        agents: ["a", "b"]
            .map(|name| (name.to_owned(), agent.clone()))
            .into(),
        ..Directory::default()
    }
}
