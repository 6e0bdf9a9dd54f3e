//! What is said and done around an ask's answers: comments, a hand-over, a slip that is undone,
//! and the agent's report.

use std::time::{Duration, Instant};

use askbridge_testkit::{Api, Call as PlatformCall, Fault, Platform, Reply, Rule, Say, Shown};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::load::{Cast, PATIENCE, PAUSE, Story, card_of, insist, use_card};
use super::plan::{Move, Step, Way, content};

/// A comment that was sent.
#[derive(Clone, Debug, Default)]
pub struct Comment {
    pub text: String,
    pub by_agent: bool,
    /// The index of the platform that it was typed on.
    pub on: Option<usize>,
    /// The name of its file.
    pub file: Option<String>,
    /// Whether it was surely sent before any deadline.
    pub is_in_time: bool,
}

/// An attempt to undo a held answer.
#[derive(Clone, Debug)]
pub struct Undo {
    /// Whether the API acknowledged it, or it was surely typed within the hold's time.
    pub must_count: bool,
}

pub struct Talk<'a> {
    pub cast: &'a Cast,
    pub story: Story,
    /// A moment before the ask was made.
    pub began: Instant,
}

impl Talk<'_> {
    /// Each step waits for its effect. They end early if the ask settles.
    pub async fn before_the_moves(&mut self) -> Option<()> {
        for (number, step) in self.story.plan.talk.clone().into_iter().enumerate() {
            match step {
                Step::Comment { on, has_file } => self.comment(number, false, on, has_file).await?,
                Step::AgentComment { has_file } => {
                    self.comment(number, true, None, has_file).await?
                }
                Step::HandOver { on } => self.hand_over(on).await?,
                Step::Slip { made, undo } => self.slip(made, undo).await?,
            }
        }
        Some(())
    }

    /// The agent comments once more, by now mostly on a settled ask, and sends a notification.
    pub async fn report(&mut self) {
        let plan = self.story.plan.clone();
        self.comment(plan.talk.len(), true, None, false).await;
        let body = json!({"text": plan.notification(), "binding": plan.binding});
        let notify = || {
            let request = self.cast.agents[plan.agent].request(Method::POST, "/v1/notifications");
            request
                .header("Idempotency-Key", format!("report-{}", plan.number))
                .json(&body)
        };
        for call in insist(notify).await {
            match call {
                Ok(reply) if reply.status < 300 => self.story.notification = Some(reply.body),
                call => self.story.note(call),
            }
        }
    }

    async fn comment(
        &mut self,
        number: usize,
        by_agent: bool,
        on: Option<usize>,
        has_file: bool,
    ) -> Option<()> {
        let (cast, plan) = (self.cast, self.story.plan.clone());
        let (text, file) = (
            plan.comment(number),
            has_file.then(|| plan.file(number + 1)),
        );
        let failures_before = failed_downloads(&self.history().await);
        if let Some(index) = on {
            let here = &cast.platforms[index];
            let mut say = self.by_code(here, &text).await?;
            if let Some(name) = &file {
                trouble_a_download(here, plan.number + number);
                say = say.with_file(name, content(name));
            }
            here.stand_in.say(say);
        } else {
            let inline =
                |name: &String| json!({"name": name, "base64": STANDARD.encode(content(name))});
            let body =
                json!({"text": text, "attachments": Vec::from_iter(file.iter().map(inline))});
            let writer = if by_agent {
                &cast.agents[plan.agent]
            } else {
                &cast.ana
            };
            self.post(
                writer,
                "/comments",
                &body,
                &format!("comment-{}-{number}", plan.number),
            )
            .await;
        }
        let timeout = Duration::from_secs(plan.timeout_seconds);
        let is_in_time = timeout.is_zero() || self.began.elapsed() < timeout;
        self.story.comments.push(Comment {
            text: text.clone(),
            by_agent,
            on,
            file,
            is_in_time,
        });
        self.until("a comment is stored", |ask, history| {
            let mut comments = ask["comments"].as_array().into_iter().flatten();
            comments.any(|comment| comment["text"] == text)
                || failed_downloads(history) > failures_before
        })
        .await
    }

    async fn hand_over(&mut self, on: Option<usize>) -> Option<()> {
        let cast = self.cast;
        if let Some(index) = on {
            let here = &cast.platforms[index];
            here.stand_in
                .say(self.by_code(here, "hand over: bo").await?);
        } else {
            self.post(&cast.ana, "/assign", &json!({"to": ["bo"]}), "hand-over")
                .await;
        }
        self.until("the ask is handed over", |ask, _| {
            ask["assigned"][0] == "bo"
        })
        .await
    }

    async fn slip(&mut self, made: Move, undo: Way) -> Option<()> {
        let (Way::Press(index) | Way::Type(index)) = made.way else {
            return None;
        };
        let (cast, plan) = (self.cast, self.story.plan.clone());
        let here = &cast.platforms[index];
        let card = self.card(here, |_| true).await?;
        let began = Instant::now();
        let attempt = use_card(here, card, &plan, &self.story.ask, made).await?;
        let may_be_lost = made.way == Way::Press(index) && !attempt.acknowledged;
        self.story.attempts.push(attempt);
        if may_be_lost {
            return Some(());
        }
        self.until("a slip is held", |ask, _| ask["held_until"].is_string())
            .await?;
        let path = Api::path(&self.story.ask, "");
        self.story
            .note(Reply::to(cast.agents[plan.agent].request(Method::GET, &path)).await);

        let must_count = match undo {
            Way::Press(_) => {
                let card = self
                    .card(here, |card| card.control("Undo").is_some())
                    .await?;
                here.press(&here.ana, &card, "Undo").await;
                false
            }
            Way::Type(_) => {
                here.stand_in.say(self.by_code(here, "undo").await?);
                began.elapsed() < Duration::from_secs(plan.undo_seconds)
            }
            _ => self.post(&cast.ana, "/undo", &json!({}), "undo").await,
        };
        self.story.undo = Some(Undo { must_count });
        self.until("a hold ends", |ask, _| ask["held_until"].is_null())
            .await
    }

    /// Repeats a request until there is a reply, and returns whether that was a success.
    async fn post(&mut self, caller: &Api, route: &str, body: &Value, key: &str) -> bool {
        let path = Api::path(&self.story.ask, route);
        let request = || {
            caller
                .request(Method::POST, &path)
                .header("Idempotency-Key", key)
                .json(body)
        };
        let calls = insist(request).await;
        let has_succeeded = calls.iter().flatten().any(|reply| reply.status < 300);
        calls.into_iter().for_each(|call| self.story.note(call));
        has_succeeded
    }

    /// A message from Ana that starts with the ask's code, once its card is there.
    async fn by_code(&mut self, here: &Platform, text: &str) -> Option<Say> {
        let card = self.card(here, |_| true).await?;
        let code = self.story.ask["code"].as_str()?;
        Some(Say::new(&here.ana, &card.chat, &format!("{code} {text}")))
    }

    /// Waits until the bridge has recorded its cards, so that Ana uses no copy that a kill left behind.
    async fn card(&mut self, here: &Platform, is_wanted: impl Fn(&Shown) -> bool) -> Option<Shown> {
        let plan = self.story.plan.clone();
        self.until("a card is shown", |ask, _| {
            let mut deliveries = ask["deliveries"].as_array().into_iter().flatten();
            deliveries
                .any(|delivery| delivery["connection"] == here.name && delivery["state"] == "sent")
                && card_of(here, &plan).is_some_and(|card| is_wanted(&card))
        })
        .await?;
        card_of(here, &plan).filter(is_wanted)
    }

    /// Reads the ask and its history until they pass the test. Returns `None` if the ask settles
    /// first, or they never do.
    async fn until(
        &mut self,
        what: &str,
        has_happened: impl Fn(&Value, &Value) -> bool,
    ) -> Option<()> {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            let ask = self.read("").await;
            if ask["resolved_at"].is_string() {
                return None;
            }
            if has_happened(&ask, &self.history().await) {
                return Some(());
            }
            sleep(PAUSE * 3).await;
        }
        self.story.surprises.push(format!("no sign that {what}"));
        None
    }

    async fn history(&self) -> Value {
        self.read("/history").await["entries"].take()
    }

    async fn read(&self, route: &str) -> Value {
        let path = Api::path(&self.story.ask, route);
        let mut calls = insist(|| self.cast.ana.request(Method::GET, &path)).await;
        calls
            .pop()
            .and_then(Result::ok)
            .map(|reply| reply.body)
            .unwrap_or_default()
    }
}

/// Makes one of every three downloads slow, and has another fail once.
fn trouble_a_download(here: &Platform, number: usize) {
    let fault = match number % 3 {
        0 => Fault::Delay(Duration::from_millis(700)),
        1 => Fault::Down,
        _ => return,
    };
    here.world()
        .arrange(Rule::new(fault).on(PlatformCall::Download).times(1));
}

fn failed_downloads(history: &Value) -> usize {
    let entries = history.as_array().into_iter().flatten();
    entries
        .filter(|entry| entry["reason"] == "download_failed")
        .count()
}
