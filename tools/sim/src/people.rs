//! What a person can do: press, type, fill in a form, or call the API.

use std::sync::Arc;

use askbridge_api::NewComment;
use askbridge_channel::{
    Backlog, Feedback, Message, Press, Quote, RemoteFile, Sender, Submission, When,
};
use askbridge_core::{Action, Ask, Button, Field, Place, Stamp, Via};
use askbridge_engine::{Caller, Engine};
use serde_json::{Value, json};

use crate::agent::idempotency;
use crate::ledger::{Deed, Download, Fate, File, Meaning};
use crate::node::{Node, RESPONDERS};
use crate::platform::{Card, Input, Platform, Update, is_direct};

pub const STRANGER: &str = "eve";
/// The labels of the options. They are also a proposal and its corrections.
pub const ANSWERS: [&str; 4] = ["Red", "Green", "Blue", "Wrong"];
/// The index of the answer that is given at most once for an ask, and only by mistake.
pub const SLIP: usize = 3;

/// One person's turn to act on an ask.
pub struct Turn<'a> {
    pub node: &'a Node,
    pub ask: &'a Ask,
    pub person: &'static str,
}

impl<'a> Turn<'a> {
    /// The ask's cards in the chats that the person is in, open or not.
    pub fn cards(&self) -> Vec<(&'a Platform, Card)> {
        let of = |platform: &'a Arc<Platform>| {
            let cards = platform.cards(self.ask).into_iter();
            cards.map(move |card| (&**platform, card))
        };
        let cards = self.node.platforms.iter().flat_map(of);
        cards
            .filter(|(_, (posted, _))| {
                !is_direct(&posted.place.chat) || posted.place.chat == self.person
            })
            .collect()
    }

    /// A comment with words that no other has.
    pub fn new_comment(&self) -> Meaning {
        Meaning::Comment(format!("why {}?", self.node.world.below(1 << 40)))
    }

    /// Answers, comments, undoes or hands over through the API. Only a comment is tried again.
    pub async fn call(&self, meaning: Meaning) {
        let deed = self.record(meaning.clone(), None);
        let caller = &Caller::Person {
            id: self.person.to_owned(),
            via: Via::Api,
        };
        let (id, meaning) = (self.ask.id.as_str(), &meaning);
        let call = |engine: Arc<Engine>| async move {
            let asks = &engine.asks;
            match meaning {
                Meaning::Choose(index) => {
                    let (field, given) = answer(self.ask, *index);
                    let body = json!({"answers": [{field: given}]});
                    let read = |questions: &[_]| askbridge_api::read_answers(&body, questions).ok();
                    asks.answer(caller, id, read)
                        .await
                        .is_ok_and(|ask| !ask.is_open())
                }
                Meaning::Comment(text) => {
                    let comment = NewComment {
                        text: text.clone(),
                        attachments: Vec::new(),
                    };
                    asks.comment(caller, id, comment, idempotency(deed))
                        .await
                        .is_ok()
                }
                Meaning::HandOver(to) => asks
                    .assign(caller, id, vec![(*to).to_owned()])
                    .await
                    .is_ok(),
                _ => asks.undo(caller, id).await.is_ok(),
            }
        };
        for _ in 0..if matches!(meaning, Meaning::Comment(_)) {
            5
        } else {
            1
        } {
            if self.node.request(call).await == Some(true) {
                self.node.world.ledger().deeds[deed].fate = Fate::Acknowledged(Feedback::Quiet);
                return;
            }
        }
    }

    /// Types the answer with this index.
    pub fn reply(&self, platform: &Platform, card: &Card, index: usize) {
        self.say(platform, card, Meaning::Choose(index), None);
    }

    /// Types under the card or in its thread.
    pub fn say(
        &self,
        platform: &Platform,
        card: &Card,
        meaning: Meaning,
        download: Option<Download>,
    ) {
        let (world, now, (posted, shown)) = (&self.node.world, self.node.world.now(), card);
        let question = &self.ask.questions()[0];
        let text = match &meaning {
            Meaning::Choose(0) if question.proposal.is_some() => "accept".to_owned(),
            Meaning::Choose(index) if question.options.is_empty() => {
                format!("answer: {}", self.words(*index))
            }
            Meaning::Choose(index) => (index + 1).to_string(),
            Meaning::Comment(text) => text.clone(),
            Meaning::Dismiss => "dismiss".to_owned(),
            Meaning::Undo => "undo".to_owned(),
            Meaning::HandOver(to) => format!("hand over: {to}"),
            _ if question.value.is_some() => {
                format!("answer: {}", ["1,500", "9", "soon"][world.below(3)])
            }
            _ if question.proposal.is_some() => "answer:".to_owned(),
            _ => "9".to_owned(),
        };
        let deed = self.record(meaning, Some((platform, card)));
        {
            let deed = &mut world.ledger().deeds[deed];
            (deed.fate, deed.typed) = (Fate::Kept, Some(text.clone()));
            deed.file = download.map(|download| File {
                download,
                was_requested: false,
                has_failed: false,
            });
        }
        let file = |_| RemoteFile {
            name: format!("{deed}.bin"),
            size: None,
            handle: deed.to_string(),
        };
        let in_thread = platform.backlog == Backlog::History && world.below(4) > 0;
        let message = Message {
            id: format!("person-{deed}"),
            from: self.sender(),
            place: Place {
                chat: posted.place.chat.clone(),
                thread: in_thread.then(|| posted.id.clone()),
            },
            direct: is_direct(&posted.place.chat),
            text,
            quote: (!in_thread).then(|| Quote {
                id: posted.id.clone(),
                own: Some((shown.text.unstyled(), posted.stamp)),
            }),
            stamp: Stamp::exact(now),
            received_at: now,
            mentions: Vec::new(),
            starts_with_mention: false,
            files: Vec::from_iter(download.map(file)),
            mentions_bot: false,
            unreadable: None,
        };
        self.send(platform, card, Input::Message(message), deed);
    }

    /// Presses the answer with this index, or now and then `Done`. Returns whether the card has such
    /// a button.
    pub fn press(&self, platform: &Platform, card: &Card, index: usize) -> bool {
        let options = card
            .1
            .controls
            .iter()
            .flat_map(|controls| &controls.options);
        let options: Vec<&Button> = options.collect();
        let Some(option) = options.get(index) else {
            return index == 0
                && self.press_control(platform, card, Action::Accept, Meaning::Choose(0));
        };
        let done = actions(card).find(|action| matches!(action, Action::Done(_)));
        let action = done
            .filter(|_| self.node.world.below(2) == 0)
            .unwrap_or(option.payload.action);
        let meaning = match action {
            Action::Choose { .. } => Meaning::Choose(index),
            Action::Done(_) => Meaning::Done((0..SLIP).filter(|at| options[*at].ticked).collect()),
            action => Meaning::Tick(index, matches!(action, Action::Set(_))),
        };
        self.press_control(platform, card, action, meaning)
    }

    /// Presses the next of `More…`, `Hand over…` and a person.
    pub fn press_toward_hand_over(&self, platform: &Platform, card: &Card) {
        let is_on_the_way =
            |action: &Action| matches!(action, Action::More | Action::HandOver | Action::Assign(_));
        if let Some(action) = actions(card).find(is_on_the_way) {
            let person = buttons(card)
                .find(|button| button.payload.action == action)
                .and_then(|button| {
                    RESPONDERS
                        .into_iter()
                        .find(|name| button.label == format!("To {name}"))
                });
            self.press_control(
                platform,
                card,
                action,
                person.map_or(Meaning::Menu, Meaning::HandOver),
            );
        }
    }

    /// Returns whether the card has this control. A gateway has none.
    pub fn press_control(
        &self,
        platform: &Platform,
        card: &Card,
        action: Action,
        meaning: Meaning,
    ) -> bool {
        let button = buttons(card).find(|button| button.payload.action == action);
        let Some(button) = button.filter(|_| platform.backlog != Backlog::Pushed) else {
            return false;
        };
        let (deed, posted) = (self.record(meaning, Some((platform, card))), &card.0);
        let press = Press {
            id: deed.to_string(),
            from: self.sender(),
            chat: posted.place.chat.clone(),
            direct: is_direct(&posted.place.chat),
            message: Some((posted.id.clone(), posted.stamp)),
            payload: button.payload.clone(),
            picked: Vec::new(),
            when: self.when(platform),
        };
        self.send(platform, card, Input::Press(press), deed);
        true
    }

    /// Sends a comment or an answer in a form. Returns whether the card offers that form.
    pub fn submit(&self, platform: &Platform, card: &Card, field: Field, meaning: Meaning) -> bool {
        let Some(button) =
            buttons(card).find(|button| button.payload.action == Action::Open(field))
        else {
            return false;
        };
        let text = match &meaning {
            Meaning::Comment(text) => text.clone(),
            Meaning::Choose(index) => self.words(*index),
            _ => String::new(),
        };
        let (deed, chat) = (
            self.record(meaning, Some((platform, card))),
            &card.0.place.chat,
        );
        let submission = Submission {
            id: deed.to_string(),
            from: self.sender(),
            chat: chat.clone(),
            direct: is_direct(chat),
            payload: button.payload.clone(),
            text,
            when: self.when(platform),
        };
        self.send(platform, card, Input::Submission(submission), deed);
        true
    }

    /// The text of a proposal's or a number's answer with this index.
    fn words(&self, index: usize) -> String {
        askbridge_core::show_value(&answer(self.ask, index).1)
    }

    fn when(&self, platform: &Platform) -> When {
        let is_stamped = platform.backlog == Backlog::History;
        When::now(is_stamped.then(|| Stamp::exact(self.node.world.now())))
    }

    fn send(&self, platform: &Platform, (posted, _): &Card, input: Input, deed: usize) {
        let (world, name, card) = (&self.node.world, platform.name, &posted.id);
        let how = match &input {
            Input::Message(message) if message.quote.is_some() => "quotes",
            Input::Message(_) => "is in the thread of",
            Input::Press(_) => "presses",
            Input::Submission(_) => "is a form of",
        };
        let file = world.ledger().deeds[deed].file.map(|file| file.download);
        world.note(format!(
            "{}: deed {deed} {how} {card} in {name}, with file {file:?}",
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

    fn record(&self, meaning: Meaning, on: Option<(&Platform, &Card)>) -> usize {
        let (world, ask, person) = (&self.node.world, self.ask.id.clone(), self.person);
        world.note(format!("{ask}: {person} means {meaning:?}"));
        let chat = on.map(|(platform, (posted, _))| (platform.name, posted.place.chat.clone()));
        let at = world.now();
        let deeds = &mut world.ledger().deeds;
        deeds.push(Deed {
            ask,
            person,
            at,
            meaning,
            fate: Fate::Unknown,
            chat,
            typed: None,
            file: None,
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

/// The field that holds the ask's answer with this index in JSON, and its value.
pub fn answer(ask: &Ask, index: usize) -> (&'static str, Value) {
    let question = &ask.questions()[0];
    match (&question.proposal, &question.value) {
        (Some(_), _) => ("text", json!(ANSWERS[index])),
        (_, Some(_)) => ("value", json!(index + 1)),
        _ => ("selected", json!([question.options[index].label])),
    }
}

fn buttons((_, shown): &Card) -> impl Iterator<Item = &Button> {
    shown
        .controls
        .iter()
        .flat_map(|controls| controls.options.iter().chain(&controls.actions))
}

fn actions(card: &Card) -> impl Iterator<Item = Action> {
    buttons(card).map(|button| button.payload.action)
}
