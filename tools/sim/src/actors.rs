//! An agent that asks and waits, and the people who press, type and answer.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{Backlog, Message, Press, Quote, Reaction, Sender, When};
use askbridge_core::{Action, Answer, Ask, Place, Stamp, Via};
use askbridge_engine::{Caller, Idempotency};
use serde_json::{Value, json};

use crate::ledger::{Deed, Fate, Meaning};
use crate::node::{AGENT, BINDINGS, Node, RESPONDERS};
use crate::platform::{Card, Input, Platform, Update};

pub const STRANGER: &str = "eve";

impl Node {
    /// Makes an ask, and leaves an agent waiting for its outcome.
    pub async fn ask(self: &Arc<Self>, key: usize, request: Value) -> Ask {
        let request = &askbridge_api::read_request(&request).expect("a valid request");
        let key = &Idempotency {
            key: key.to_string(),
            fingerprint: String::new(),
        };
        let ask = loop {
            let create = self.request(|engine| async move {
                let key = Some(key.clone());
                engine.asks.create(AGENT, request.clone(), key).await
            });
            match create.await {
                Some(Ok(created)) => break created.ask,
                _ => self.world.dawdle(3_000).await,
            }
        };
        let world = &self.world;
        world.note(format!("{}: acknowledged as {}", ask.id, ask.code));
        world.ledger().asks.insert(ask.id.clone(), ask.clone());
        tokio::spawn(Arc::clone(self).wait(ask.clone()));
        ask
    }

    async fn wait(self: Arc<Self>, mut ask: Ask) {
        let agent = &Caller::Agent(AGENT.to_owned());
        while ask.is_open() {
            let id = &ask.id;
            let wait = self.request(|engine| async move {
                engine
                    .asks
                    .wait(agent, id, Duration::from_secs(45), None)
                    .await
            });
            match wait.await {
                Some(Ok(seen)) => ask = seen,
                _ => self.world.dawdle(6_000).await,
            }
        }
        self.world.ledger().asks.insert(ask.id.clone(), ask);
    }
}

/// Makes a random ask, and has people act on it.
pub async fn ask(node: Arc<Node>, number: usize) {
    let world = &node.world;
    world.dawdle(25_000).await;
    let (kind, timeout) = (world.below(5), 20 + world.below(30));
    let request = json!({
        "question": "Which?", "options": ["Red (Recommended)", "Green", "Blue"],
        "multi_select": kind == 0, "quorum": if kind == 1 { 2 } else { 1 },
        "on_timeout": if kind == 1 || world.below(4) == 0 { "no_answer" } else { "recommended" },
        "binding": world.pick(&BINDINGS), "timeout_seconds": timeout,
        "context": "run", "supersede": world.below(20) == 0,
    });
    let ask = node.ask(number, request).await;
    // Some asks get several acts within a moment, so that they race each other or the deadline.
    let left = ask.expires_at.unwrap_or_default().since(world.clock());
    let left = (left.as_millis() as usize).min(timeout * 1000);
    let (start, spread) = match world.below(4) {
        0 => (left.saturating_sub(1_000), 1_200),
        1 => (world.below(left + 1), 100),
        _ => (world.below(left + 1), 15_000),
    };
    for _ in 0..[0, 1, 1, 2, 4, 6][world.below(6)] {
        let wait = Duration::from_millis((start + world.below(spread)) as u64);
        tokio::spawn(act(Arc::clone(&node), ask.clone(), wait));
    }
}

async fn act(node: Arc<Node>, ask: Ask, wait: Duration) {
    tokio::time::sleep(wait).await;
    match node.world.below(24) {
        0 => {
            let (agent, id) = (&Caller::Agent(AGENT.to_owned()), ask.id.as_str());
            node.request(|engine| async move { engine.asks.cancel(agent, id).await })
                .await;
        }
        1..4 => Turn::anyone(&node, &ask).answer(node.world.below(3)).await,
        _ => act_in_chat(&node, &ask),
    }
}

/// Has someone press or type on one of the ask's cards, if any is open.
pub fn act_in_chat(node: &Node, ask: &Ask) {
    let (world, turn) = (&node.world, Turn::anyone(node, ask));
    let cards = turn.cards();
    let Some((platform, card)) = world.pick(&cards) else {
        return;
    };
    match world.below(10) {
        0 => turn.reply(platform, card, None),
        5.. if platform.backlog != Backlog::Pushed => turn.press(platform, card, world.below(3)),
        _ => turn.reply(platform, card, Some(world.below(3))),
    }
}

/// One person's turn to act on an ask.
pub struct Turn<'a> {
    pub node: &'a Node,
    pub ask: &'a Ask,
    pub person: &'static str,
}

impl<'a> Turn<'a> {
    fn anyone(node: &'a Node, ask: &'a Ask) -> Self {
        let person = *RESPONDERS.get(node.world.below(4)).unwrap_or(&STRANGER);
        Self { node, ask, person }
    }

    pub fn cards(&self) -> Vec<(&'a Platform, Card)> {
        let of = |platform: &'a Arc<Platform>| {
            let cards = platform.open_cards(self.ask).into_iter();
            cards.map(move |card| (&**platform, card))
        };
        self.node.platforms.iter().flat_map(of).collect()
    }

    async fn answer(&self, option: usize) {
        let deed = self.record(Meaning::Choose(option), Fate::Unknown);
        let caller = &Caller::Person {
            id: self.person.to_owned(),
            via: Via::Api,
        };
        let answer = Answer {
            selected: vec![option],
            ..Answer::default()
        };
        let answers = vec![askbridge_api::GivenAnswer {
            answer,
            files: Vec::new(),
        }];
        let id = self.ask.id.as_str();
        let answer = self.node.request(|engine| async move {
            engine.asks.answer(caller, id, |_| Some(answers)).await
        });
        if matches!(answer.await, Some(Ok(ask)) if !ask.is_open()) {
            self.node.world.ledger().deeds[deed].fate = Fate::Acknowledged(Reaction::Quiet);
        }
    }

    /// Types an option's key, or else a question, under the card or in its thread.
    pub fn reply(&self, platform: &Platform, (posted, shown): &Card, option: Option<usize>) {
        let (world, now) = (&self.node.world, self.node.world.now());
        let deed = self.record(option.map_or(Meaning::Doubt, Meaning::Choose), Fate::Kept);
        let in_thread = platform.backlog == Backlog::History && world.below(4) > 0;
        let message = Message {
            id: format!("person-{deed}"),
            from: self.sender(),
            place: Place {
                chat: posted.place.chat.clone(),
                thread: in_thread.then(|| posted.id.clone()),
            },
            direct: false,
            text: option.map_or("why?".to_owned(), |option| (option + 1).to_string()),
            quote: (!in_thread).then(|| Quote {
                id: posted.id.clone(),
                own: Some((shown.text.unstyled(), posted.stamp)),
            }),
            stamp: Stamp::exact(now),
            received_at: now,
            mentions: Vec::new(),
            starts_with_mention: false,
            files: Vec::new(),
            mentions_bot: false,
            unreadable: None,
        };
        self.send(platform, posted.id.as_str(), Input::Message(message), deed);
    }

    /// Presses an option, or now and then `Done` if the card has it.
    pub fn press(&self, platform: &Platform, (posted, shown): &Card, option: usize) {
        let world = &self.node.world;
        let controls = shown.controls.as_ref().expect("an open card");
        let done = controls.actions.iter().find(|button| button.primary);
        let button = done
            .filter(|_| world.below(2) == 0)
            .unwrap_or(&controls.options[option]);
        let meaning = match button.payload.action {
            Action::Choose { .. } => Meaning::Choose(option),
            Action::Done(_) => {
                Meaning::Done((0..3).filter(|at| controls.options[*at].ticked).collect())
            }
            action => Meaning::Tick(option, matches!(action, Action::Set(_))),
        };
        let deed = self.record(meaning, Fate::Unknown);
        let is_stamped = platform.backlog == Backlog::History;
        let press = Press {
            id: deed.to_string(),
            from: self.sender(),
            chat: posted.place.chat.clone(),
            direct: false,
            message: Some((posted.id.clone(), posted.stamp)),
            payload: button.payload.clone(),
            picked: Vec::new(),
            when: When::now(is_stamped.then(|| Stamp::exact(world.now()))),
        };
        self.send(platform, posted.id.as_str(), Input::Press(press), deed);
    }

    fn send(&self, platform: &Platform, card: &str, input: Input, deed: usize) {
        let (world, name) = (&self.node.world, platform.name);
        let how = match &input {
            Input::Message(message) if message.quote.is_some() => "quotes",
            Input::Message(_) => "is in the thread of",
            Input::Press(_) => "presses",
        };
        world.note(format!(
            "{}: deed {deed} {how} {card} in {name}",
            self.ask.id
        ));
        platform.state().updates.push(Update {
            input,
            at: world.now(),
            deed,
            is_acknowledged: false,
        });
        platform.news.notify_one();
    }

    fn record(&self, meaning: Meaning, fate: Fate) -> usize {
        let (world, ask, person) = (&self.node.world, self.ask.id.clone(), self.person);
        world.note(format!("{ask}: {person} means {meaning:?}"));
        let at = world.now();
        let deeds = &mut world.ledger().deeds;
        deeds.push(Deed {
            ask,
            person,
            at,
            meaning,
            fate,
        });
        deeds.len() - 1
    }

    fn sender(&self) -> Sender {
        Sender {
            id: self.person.to_owned(),
            name: None,
        }
    }
}
