//! An agent that asks and waits, and the people who press, type and answer.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::{Message, Outgoing, Posted, Press, Quote, Reaction, Sender};
use askbridge_core::{Action, Answer, Ask, Place, Stamp, Via};
use askbridge_engine::{Caller, Idempotency};
use serde_json::json;

use crate::chat::Chat;
use crate::node::{AGENT, BINDINGS, Node, RESPONDERS};
use crate::world::{Given, lock};

pub const STRANGER: &str = "eve";
/// A reply sent later than this before the deadline may fairly lose the race with it.
const GOOD_TIME: Duration = Duration::from_secs(10);

pub async fn ask(node: Arc<Node>, number: usize) {
    let (world, agent) = (&node.world, &Caller::Agent(AGENT.to_owned()));
    world.dawdle(25_000).await;
    let kind = world.below(5);
    let request = json!({
        "question": "Which?", "options": ["Red", "Green", "Blue"],
        "multi_select": kind == 0, "quorum": if kind == 1 { 2 } else { 1 },
        "binding": world.pick(&BINDINGS), "timeout_seconds": 20 + world.below(30),
        "context": "run", "supersede": world.below(12) == 0,
    });
    let request = &askbridge_api::read_request(&request).expect("a valid request");
    let key = &Idempotency {
        key: number.to_string(),
        fingerprint: String::new(),
    };
    let ask = loop {
        let create = node.request(|engine| async move {
            engine
                .asks
                .create(AGENT, request.clone(), Some(key.clone()))
                .await
        });
        if let Some(Ok(created)) = create.await {
            break created.ask;
        }
    };
    world.note(format!("{}: acknowledged as {}", ask.id, ask.code));
    world.ledger().asks.insert(ask.id.clone(), None);
    // Some asks get several acts within a moment, so that they race.
    let (start, spread) = (world.below(25_000), [100, 15_000][world.below(2)]);
    for turn in 0..world.below(7) {
        let wait = Duration::from_millis((start + world.below(spread)) as u64);
        tokio::spawn(act(
            Arc::clone(&node),
            ask.clone(),
            wait,
            format!("{number}-{turn}"),
        ));
    }
    let id = &ask.id;
    loop {
        let wait = node.request(|engine| async move {
            engine.asks.wait(agent, id, Duration::from_secs(45)).await
        });
        if let Some(Ok(ask)) = wait.await
            && !ask.is_open()
        {
            world.ledger().asks.insert(ask.id.clone(), Some(ask));
            return;
        }
    }
}

async fn act(node: Arc<Node>, ask: Ask, wait: Duration, id: String) {
    tokio::time::sleep(wait).await;
    let world = &node.world;
    let person = *RESPONDERS.get(world.below(4)).unwrap_or(&STRANGER);
    let chat = &node.chats[world.below(2)];
    let mut cards = lock(&chat.shown).clone();
    cards.retain(|(_, shown)| {
        shown
            .text
            .unstyled()
            .starts_with(&format!("{} · ", ask.code))
    });
    cards.retain(|(_, shown)| shown.controls.is_some());
    let turn = Turn {
        node: &node,
        ask: &ask,
        person,
        option: world.below(3),
    };
    match (world.below(20), world.pick(&cards)) {
        (0, _) => {
            let (agent, id) = (&Caller::Agent(AGENT.to_owned()), ask.id.as_str());
            node.request(|engine| async move { engine.asks.cancel(agent, id).await })
                .await;
        }
        (1..4, _) | (_, None) => turn.answer().await,
        (4..10, Some(card)) => turn.reply(chat, card),
        (_, Some(card)) => turn.press(chat, card, id).await,
    }
}

struct Turn<'a> {
    node: &'a Node,
    ask: &'a Ask,
    person: &'a str,
    option: usize,
}

impl Turn<'_> {
    async fn answer(&self) {
        let given = self.mean(vec![self.option]);
        let caller = &Caller::Person {
            id: self.person.to_owned(),
            via: Via::Api,
        };
        let (id, answers) = (self.ask.id.as_str(), vec![given.answer.clone()]);
        let answer = self.node.request(|engine| async move {
            engine.asks.answer(caller, id, |_| Some(answers)).await
        });
        if matches!(answer.await, Some(Ok(ask)) if !ask.is_open()) {
            self.node.world.ledger().taken.push(given);
        }
    }

    fn reply(&self, chat: &Chat, (posted, shown): &(Posted, Outgoing)) {
        let (world, now) = (&self.node.world, self.node.world.now());
        self.mean(vec![self.option]);
        world.note(format!(
            "{}: {} replies to {} in {}",
            self.ask.id, self.person, posted.id, chat.name
        ));
        let is_whole = !self.ask.questions()[0].multi_select && self.ask.policy.quorum == 1;
        if is_whole && self.person != STRANGER && !self.ask.is_overdue(now + GOOD_TIME) {
            world.ledger().replied.push(self.ask.id.clone());
        }
        chat.write(|number| Message {
            id: format!("person-{number}"),
            from: self.sender(),
            place: Place::chat(chat.name),
            direct: false,
            text: (self.option + 1).to_string(),
            quote: Some(Quote {
                id: posted.id.clone(),
                own: Some((shown.text.unstyled(), posted.stamp)),
            }),
            stamp: Stamp::exact(now),
            received_at: now,
            mentions: Vec::new(),
            mentions_bot: false,
            unreadable: None,
        });
    }

    /// The press arrives late, so its card may be out of date, and sometimes arrives again.
    async fn press(&self, chat: &Chat, (posted, shown): &(Posted, Outgoing), id: String) {
        let world = &self.node.world;
        let Some(controls) = &shown.controls else {
            return;
        };
        let done = controls.actions.iter().find(|button| button.primary);
        let button = done
            .filter(|_| world.below(2) == 0)
            .unwrap_or(&controls.options[self.option]);
        let given = match button.payload.action {
            Action::Choose { option, .. } => Some(self.mean(vec![option])),
            Action::Done(_) => {
                Some(self.mean((0..3).filter(|at| controls.options[*at].ticked).collect()))
            }
            _ => None,
        };
        let press = Press {
            id,
            from: self.sender(),
            chat: chat.name.to_owned(),
            message: Some((posted.id.clone(), posted.stamp)),
            payload: button.payload.clone(),
            picked: Vec::new(),
            when: askbridge_channel::When::now(None),
        };
        let mut first: Option<Reaction> = None;
        for longest in [300, 5_000].into_iter().take(1 + world.below(2)) {
            world.dawdle(longest).await;
            let Some((inlet, life)) = chat.listener() else {
                continue;
            };
            if let Some(Ok(reaction)) = life
                .over
                .run_until_cancelled(inlet.press(press.clone()))
                .await
            {
                world.note(format!(
                    "{}: {} pressed {}, and got {reaction:?}",
                    self.ask.id, self.person, button.label
                ));
                let is_same = *first.get_or_insert(reaction.clone()) == reaction;
                world.require(is_same, || {
                    format!("{}: a repeat got another verdict", self.ask.id)
                });
            }
        }
        world
            .ledger()
            .taken
            .extend(given.filter(|_| first == Some(Reaction::Quiet)));
    }

    fn mean(&self, selected: Vec<usize>) -> Given {
        let given = Given {
            ask: self.ask.id.clone(),
            person: self.person.to_owned(),
            answer: Answer {
                selected,
                ..Answer::default()
            },
        };
        self.node.world.ledger().meant.push(given.clone());
        given
    }

    fn sender(&self) -> Sender {
        Sender {
            id: self.person.to_owned(),
            name: None,
        }
    }
}
