//! One platform, one bridge, and what people do there.

use std::ops::Deref;
use std::time::{Duration, Instant, SystemTime};

use askbridge_core::Timestamp;
use askbridge_testkit::{
    AGENT_TOKEN, Api, Bridge, Call, Chat, Fault, Platform, Rule, Say, Shown, Team, User, eventually,
};
use serde_json::{Value, json};

use crate::BINARY;

/// A deadline in seconds that a test can wait out, and that a loaded machine posts a card within.
pub const SOON: u64 = 10;

pub struct Scene<H = Bridge> {
    pub here: Platform,
    pub agent: Api,
    pub bridge: H,
}

/// Where the bridge runs.
pub trait Host: Sized {
    async fn serve(here: &Platform) -> (Self, Api);

    async fn finish(self, here: &Platform);
}

/// Runs a scenario, and then checks that the bridge broke no rule of the platform.
pub async fn play<H: Host>(here: Platform, scenario: impl AsyncFnOnce(&mut Scene<H>)) {
    let (bridge, agent) = H::serve(&here).await;
    let mut scene = Scene {
        here,
        agent,
        bridge,
    };
    scenario(&mut scene).await;
    scene.bridge.finish(&scene.here).await;
    assert_eq!(scene.here.world().violations(), [""; 0]);
}

impl Host for Bridge {
    async fn serve(here: &Platform) -> (Self, Api) {
        let bridge = Bridge::start(BINARY, &Team::on(here).config()).await;
        let agent = bridge.api(AGENT_TOKEN);
        (bridge, agent)
    }

    async fn finish(self, here: &Platform) {
        let log = self.log();
        for unwanted in Team::on(here)
            .secrets()
            .iter()
            .map(String::as_str)
            .chain(["panicked"])
        {
            assert!(!log.contains(unwanted), "the log holds {unwanted}");
        }
    }
}

/// The usual request.
pub fn deploy(binding: &str) -> Value {
    json!({"question": "Deploy where?", "options": ["Staging", "Production"], "binding": binding})
}

/// An ask whose default would do harm.
pub fn risky(binding: &str, seconds: u64) -> Value {
    json!({
        "question": "Drop the table?", "options": ["Yes (Recommended)", "No"], "binding": binding,
        "on_timeout": "recommended", "timeout_seconds": seconds,
    })
}

pub fn checks(binding: &str) -> Value {
    let options = ["Lint", "Unit", "Fuzz"];
    json!({"question": "Run which?", "options": options, "multi_select": true, "binding": binding})
}

pub fn three_questions(binding: &str) -> Value {
    json!({"binding": binding, "questions": [
        {"question": "Deploy where?", "options": ["Staging", "Production"]},
        {"question": "Deploy when?", "options": ["Now", "Tonight"]},
        {"question": "Tell whom?", "options": ["Support", "Sales"]},
    ]})
}

pub fn with(mut request: Value, key: &str, value: impl Into<Value>) -> Value {
    request[key] = value.into();
    request
}

pub fn code(ask: &Value) -> &str {
    ask["code"].as_str().expect("an ask")
}

pub fn deadline(ask: &Value) -> Timestamp {
    ask["expires_at"]
        .as_str()
        .and_then(Timestamp::parse_rfc3339)
        .expect("a deadline")
}

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

/// Polls an ask until `wanted` accepts it.
pub async fn until(agent: &Api, ask: &Value, wanted: impl Fn(&Value) -> bool) -> Value {
    let give_up = Instant::now() + Duration::from_secs(180);
    let mut pause = Duration::from_millis(10);
    loop {
        let ask = agent.reload(ask).await;
        if wanted(&ask) {
            return ask;
        }
        assert!(
            Instant::now() < give_up,
            "it stays at {} {}",
            ask["status"],
            ask["deliveries"]
        );
        // Reading a large ask often would slow the bridge that it waits for.
        tokio::time::sleep(pause).await;
        pause = (pause * 3 / 2).min(Duration::from_millis(500));
    }
}

pub async fn sent(agent: &Api, ask: &Value) -> Value {
    let is_sent = |delivery: &Value| delivery["state"] == "sent";
    until(agent, ask, |ask| {
        list(&ask["deliveries"]).iter().all(is_sent)
    })
    .await
}

pub async fn troubled(agent: &Api, ask: &Value) -> Value {
    until(agent, ask, |ask| ask["deliveries"][0]["error"].is_string()).await
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

impl<H> Deref for Scene<H> {
    type Target = Platform;

    fn deref(&self) -> &Platform {
        &self.here
    }
}

impl Scene {
    /// Restarts the bridge with every `from` in the team's configuration replaced.
    pub async fn reconfigure(&mut self, from: &str, to: &str) {
        let config = Team::on(&self.here).config();
        assert!(config.contains(from));
        self.bridge.configure(&config.replace(from, to));
        self.bridge.crash().await;
    }
}

impl Scene {
    /// Restarts the bridge with a binding `extra`, whose table this is. It posts in the shared chat
    /// and has Ana and Bo as responders, unless the table says otherwise.
    pub async fn bind(&mut self, table: &str) {
        let mut config = with_extra(&Team::on(&self.here), table);
        if !table.lines().any(|line| line.starts_with("to =")) {
            config += &format!("to = [{}]\n", self.destination(&self.shared, true));
        }
        self.bridge.configure(&config);
        self.bridge.crash().await;
    }
}

/// The team's configuration, ending in the table of one more binding, `extra`.
pub fn with_extra(team: &Team, table: &str) -> String {
    let config = team.config().replace("\"desk\"]", "\"desk\", \"extra\"]");
    let responders = if table.lines().any(|line| line.starts_with("responders =")) {
        ""
    } else {
        "responders = [\"ana\", \"bo\"]\n"
    };
    format!("{config}\n[bindings.extra]\n{responders}{table}\n")
}

impl<H> Scene<H> {
    /// Makes an ask, and waits until its card is posted and recorded.
    pub async fn ask(&self, request: Value) -> (Value, Shown) {
        let ask = sent(&self.agent, &self.agent.ask(request).await).await;
        let card = self.card(&ask, "").await;
        (ask, card)
    }

    /// The next post is shown, but until the world is healed the bridge cannot find that out.
    pub fn lose_the_next_post(&self) {
        let world = self.world();
        world.arrange(Rule::new(Fault::DropAfter).on(Call::Post).times(1));
        world.arrange(Rule::new(Fault::Down).on(Call::Post));
        world.arrange(Rule::new(Fault::Down).on(Call::History));
    }

    /// Presses, whether or not the acknowledgement is prompt.
    pub async fn tap(&self, user: &User, card: &Shown, label: &str) {
        self.press(user, card, label).await;
    }

    pub fn say(&self, user: &User, chat: &Chat, text: &str) {
        self.stand_in.say(Say::new(user, chat, text));
    }

    /// Quotes a message, or on Slack writes in its thread.
    pub fn reply(&self, user: &User, to: &Shown, text: &str) {
        self.stand_in
            .say(Say::new(user, &to.chat, text).quoting(to));
    }

    /// Presses `Other…` or `Note…`, and types into the form or under the prompt.
    pub async fn type_into(&self, user: &User, card: &Shown, label: &str, text: &str) {
        if self.is_matrix() && label == "Other…" {
            return self.reply(user, card, &format!("answer: {text}"));
        }
        let seen = self.world().messages();
        self.tap(user, card, label).await;
        if self.is_telegram() {
            let is_new = |m: &Shown| m.prompt && seen.iter().all(|old| old.id != m.id);
            let prompt = eventually("a prompt", || self.world().find(is_new)).await;
            assert_eq!(prompt.chat, card.chat);
            self.reply(user, &prompt, text);
        } else {
            let form = eventually("a form", || self.world().take_form(&user.id)).await;
            self.stand_in.submit(user, &form, text).await;
        }
    }

    /// Waits for a message that holds `text`, and returns the newest.
    pub async fn shown(&self, text: &str) -> Shown {
        self.shown_times(text, 1).await
    }

    pub async fn shown_times(&self, text: &str, times: usize) -> Shown {
        let what = format!("{} shows {text:?} {times} times", self.name);
        eventually(&what, || (self.count(text) >= times).then_some(())).await;
        self.world()
            .find(|m| m.text.contains(text))
            .expect("a message")
    }

    /// Waits until `user` alone is shown `text`. On Matrix, a reaction is answered in the open, by name.
    pub async fn told(&self, user: &User, text: &str) -> Shown {
        let is_theirs = |m: &Shown| {
            m.private_to.as_ref() == Some(&user.id)
                || (self.is_matrix() && m.text.starts_with(&user.name))
        };
        let wanted = |m: &Shown| is_theirs(m) && m.text.contains(text);
        let what = format!("{} tells {} {text:?}", self.name, user.name);
        eventually(&what, || self.world().find(wanted)).await
    }

    pub fn count(&self, text: &str) -> usize {
        self.world()
            .messages()
            .iter()
            .filter(|m| m.text.contains(text))
            .count()
    }

    pub fn calls(&self, call: Call) -> usize {
        self.world()
            .requests()
            .iter()
            .filter(|request| request.call == call)
            .count()
    }

    /// Returns once the bridge has dealt with all that was written in `chat` so far.
    pub async fn drain(&self, chat: &Chat) {
        let before = self.count("Your account is");
        self.say(
            &self.ana,
            chat,
            if self.is_telegram() {
                "/whoami"
            } else {
                "whoami"
            },
        );
        self.shown_times("Your account is", before + 1).await;
    }

    pub async fn assert_open(&self, ask: &Value) {
        assert_eq!(
            self.agent.reload(ask).await["status"],
            "pending",
            "on {}",
            self.name
        );
    }

    /// Asserts that what was written in `chat` since `before` messages were shown had no effect.
    pub async fn assert_ignored(&self, ask: &Value, chat: &Chat, before: usize) {
        self.drain(chat).await;
        self.assert_open(ask).await;
        let since = self.world().messages().split_off(before);
        let texts: Vec<&str> = since.iter().map(|m| m.text.as_str()).collect();
        assert_eq!(texts.len(), 1, "on {}: {texts:?}", self.name);
    }

    /// Waits until the ask has this status and its card says so, with no controls.
    pub async fn closed(&self, ask: &Value, status: &str, words: &str) -> Value {
        let ask = self.agent.settled(ask).await;
        assert_eq!(ask["status"], status, "on {}", self.name);
        assert_eq!(self.card(&ask, words).await.controls, []);
        ask
    }

    /// The answers, once the ask is answered and its card has closed.
    pub async fn answers(&self, ask: &Value) -> Value {
        self.closed(ask, "answered", "Answered by").await["answers"].take()
    }

    pub async fn assert_selected(&self, ask: &Value, labels: &[&str]) {
        assert_eq!(self.answers(ask).await[0]["selected"], json!(labels));
    }

    pub async fn assert_text(&self, ask: &Value, text: &str) {
        let answers = self.answers(ask).await;
        assert_eq!(
            (&answers[0]["text"], &answers[0]["selected"]),
            (&json!(text), &json!([]))
        );
    }

    pub async fn cancel(&self, ask: &Value) {
        assert_eq!(
            self.agent
                .post(&Api::path(ask, "/cancel"), &json!({}))
                .await
                .status,
            200
        );
    }

    /// The entries of an ask's history with this event.
    pub async fn history(&self, ask: &Value, event: &str) -> Vec<Value> {
        let history = self.agent.get(&Api::path(ask, "/history")).await.body;
        list(&history["entries"])
            .iter()
            .filter(|entry| entry["event"] == event)
            .cloned()
            .collect()
    }

    pub fn is_matrix(&self) -> bool {
        self.name == "mx"
    }

    pub fn is_telegram(&self) -> bool {
        self.name == "tg"
    }
}
