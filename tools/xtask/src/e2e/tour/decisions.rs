//! The stops that need bindings of their own: files, mentions, timers, quorum and routing.

use std::time::SystemTime;

use askbridge_core::Timestamp;
use askbridge_testkit::{Bridge, Platform, Say, Shown, eventually};
use reqwest::Method;
use serde_json::{Value, json};

use super::Tour;
use super::requests::question;

const TOKEN: &str = "planner-token-6a1d94c0";

/// The agent `planner` and its bindings.
pub fn config(here: &Platform) -> String {
    let hour = Timestamp::from(SystemTime::now()).seconds() / 3600;
    let (from, to) = ((hour - 1) % 24, (hour + 2) % 24);
    let group = group(here).map_or("cy".to_owned(), |id| format!("{}:{id}", here.name));
    let quiet_hours = format!("{{ from = \"{from}:00\", to = \"{to}:00\", zone = \"UTC\" }}");
    let bindings = [
        (
            "chased",
            format!("mention = [\"bo\", {group:?}]\nremind_every = \"1s\""),
        ),
        (
            "escalated",
            "escalate = [{ after = \"1s\", to = [{ person = \"ana\" }] }]".to_owned(),
        ),
        (
            "quiet",
            format!("mention = [\"bo\"]\nquiet_hours = {quiet_hours}"),
        ),
        ("quorum", "quorum = 2".to_owned()),
        ("threaded", "thread_by_context = true".to_owned()),
        ("german", "language = \"de\"".to_owned()),
    ];
    let shared = here.destination(&here.shared, true);
    let common = format!("to = [{shared}]\nresponders = [\"ana\", \"bo\", {group:?}]");
    let mut config = String::new();
    let mut names = vec!["ops", "thread", "direct", "crowded"];
    for (name, keys) in bindings {
        config += &format!("\n[bindings.{name}]\n{common}\n{keys}\n");
        names.push(name);
    }
    let crowd = Vec::from_iter((1..=20).map(|number| format!("person{number}")));
    for (number, id) in (10..).zip(&crowd) {
        let account = here.account(&here.stand_in.user(number, id));
        config += &format!("\n[people.{id}]\naccounts = [{account:?}]\n");
    }
    let responders = [&["ana".to_owned(), "bo".to_owned()], &crowd[..]].concat();
    config += &format!("\n[bindings.crowded]\nto = [{shared}]\nresponders = {responders:?}\n");
    config + &format!("\n[agents.planner]\ntoken = {TOKEN:?}\nbindings = {names:?}\n")
}

/// Cy is its one member.
fn group(here: &Platform) -> Option<String> {
    here.stand_in
        .has_groups()
        .then(|| here.stand_in.group(1, &[&here.cy]))
}

pub async fn run(here: &Platform, bridge: &Bridge) {
    let agent = bridge.api(TOKEN);
    let tour = Tour { here, agent };
    for binding in ["ops", "thread", "direct", "quiet"] {
        tour.files(binding).await;
    }
    tour.mentions_reminders_and_a_group().await;
    tour.escalation_to_a_person().await;
    tour.quorum().await;
    tour.shared_thread().await;
    tour.translated_card().await;
    tour.sign_in_link().await;
    tour.conversation().await;
}

impl Tour<'_> {
    async fn files(&self, binding: &str) {
        let upload = self
            .agent
            .request(Method::POST, "/v1/attachments?name=page");
        let picture = upload
            .body(&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x09\0\0\0\x09"[..])
            .send()
            .await;
        let picture: Value = picture.expect("an upload").json().await.expect("JSON");
        let diff = json!({"name": "@everyone __init__ <b>.diff", "text": "+ x"});
        let more = json!({"binding": binding, "attachments": [picture["id"], diff]});
        let ask = self.ask(question("Is it right?", 2), more).await;
        let card = self.here.card(&ask, "Is it right?").await;
        let file = self.here.card(&ask, "file 2 of 2").await;
        assert_eq!(
            file.file.as_ref().map(|file| &file.content[..]),
            Some(&b"+ x"[..])
        );
        assert_eq!((&card.notified, &file.notified), (&vec![], &vec![]));
        let has_flag = self.here.name != "work";
        assert_eq!(card.silent, binding == "quiet" && has_flag);
        self.here.press(&self.here.ana, &card, "2. ").await;
        assert_eq!(self.answers(&ask).await[0]["selected"], json!(["Option 2"]));
    }

    async fn mentions_reminders_and_a_group(&self) {
        let here = self.here;
        let ask = self.ask_through("chased").await;
        let card = here.card(&ask, "Which?").await;
        let others = group(here).unwrap_or_else(|| here.cy.id.clone());
        assert_eq!(card.notified, [here.bo.id.clone(), others.clone()]);
        assert!(
            self.here
                .showing("Reminder 1")
                .await
                .notified
                .contains(&others)
        );
        here.press(&here.cy, &card, "1. ").await;
        self.closed(&ask, "Answered by Cy").await;
    }

    async fn escalation_to_a_person(&self) {
        let ask = self.ask_through("escalated").await;
        let code = ask["code"].as_str().expect("an ask");
        let is_it = |shown: &Shown| shown.chat.direct && shown.text.contains(code);
        let card = eventually("it escalates", || self.here.world().find(is_it)).await;
        self.here.press(&self.here.ana, &card, "1. ").await;
        self.answers(&ask).await;
    }

    async fn quorum(&self) {
        let here = self.here;
        let ask = self.ask_through("quorum").await;
        self.press(&ask, "2 people must", "2. ").await;
        let card = here.card(&ask, "1 of 2 (Ana)").await;
        here.press(&here.bo, &card, "2. ").await;
        assert_eq!(self.answers(&ask).await[0]["selected"], json!(["Option 2"]));
    }

    async fn shared_thread(&self) {
        let mut cards = Vec::new();
        for text in ["First?", "Second?"] {
            let more = json!({"binding": "threaded", "context": "run-7"});
            let ask = self.ask(question(text, 2), more).await;
            cards.push(self.here.card(&ask, text).await);
            self.press(&ask, text, "1. ").await;
            self.answers(&ask).await;
        }
        let under = cards[1].reply_to.as_ref().or(cards[1].chat.thread.as_ref());
        assert_eq!(under, Some(&cards[0].id));
    }

    async fn translated_card(&self) {
        let ask = self.ask_through("german").await;
        self.fill(&ask, "planner fragt", "Andere…", "später").await;
        self.closed(&ask, "Beantwortet von Ana").await;
    }

    async fn sign_in_link(&self) {
        self.say(Say::new(&self.here.ana, &self.here.direct, "inbox"));
        assert_eq!(self.here.showing("/login/").await.links.len(), 1);
    }

    async fn ask_through(&self, binding: &str) -> Value {
        self.ask(question("Which?", 2), json!({"binding": binding}))
            .await
    }
}
