//! The load generator's side of HTTP, and one whole cycle.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::telegram::{self, Telegram};

pub const AGENT_TOKEN: &str = "bench-agent-token-5f1c0e7a";
pub const PERSON_TOKEN: &str = "bench-person-token-0d84a6f1";
/// The first option.
pub const CHOICE: &str = "Staging";
/// Ends a hang, and measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Agents {
    http: Client,
    url: String,
    token: &'static str,
}

#[derive(Deserialize)]
pub struct Reply {
    status: String,
    answers: Vec<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    selected: Vec<String>,
}

impl Agents {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self {
            http: Client::builder().no_proxy().build()?,
            url: format!("http://127.0.0.1:{port}"),
            token: AGENT_TOKEN,
        })
    }

    pub fn with_token(&self, token: &'static str) -> Self {
        Self {
            token,
            ..self.clone()
        }
    }

    /// Asks, presses `pause` after the card appears, and ends when the right answer is back and
    /// the card is closed. Returns the time from the press to the answer.
    pub async fn cycle(
        &self,
        telegram: &Telegram,
        chat: usize,
        pause: Duration,
    ) -> Result<Duration> {
        let (question, card) = telegram.expect();
        let person = async {
            let card = card.await?;
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            let pressed_at = telegram.press(&card);
            card.closed.await?;
            anyhow::Ok(pressed_at)
        };
        let both = async { tokio::try_join!(self.ask_and_wait(chat, &question), person) };
        let ended = tokio::time::timeout(PATIENCE, both).await;
        let (answered_at, pressed_at) = ended.context("a cycle never ended")??;
        Ok(answered_at - pressed_at)
    }

    pub async fn ask_and_wait(&self, chat: usize, question: &str) -> Result<Instant> {
        self.ask(chat, question, 300).await?.answered()
    }

    pub async fn ask(&self, chat: usize, question: &str, wait: u32) -> Result<Reply> {
        let binding = format!("c{}", telegram::chat(chat));
        let ask =
            json!({"question": question, "options": [CHOICE, "Production"], "binding": binding});
        let post = self.http.post(format!("{}/v1/asks?wait={wait}", self.url));
        send(post.bearer_auth(self.token).json(&ask)).await
    }

    pub async fn answer(&self, ask: &str) -> Result<Instant> {
        let answers = json!({"answers": [{"id": "q1", "selected": [CHOICE]}]});
        let post = self.http.post(format!("{}/v1/asks/{ask}/answer", self.url));
        let reply: Reply = send(post.bearer_auth(PERSON_TOKEN).json(&answers)).await?;
        reply.answered()
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let get = self.http.get(format!("{}{path}", self.url));
        send(get.bearer_auth(self.token)).await
    }

    pub async fn is_ready(&self) -> bool {
        let reply = self.http.get(format!("{}/readyz", self.url)).send().await;
        reply.is_ok_and(|reply| reply.status().is_success())
    }
}

impl Reply {
    /// The time now, if the ask has the right answer.
    pub fn answered(&self) -> Result<Instant> {
        let is_right = matches!(&self.answers[..], [answer] if answer.selected == [CHOICE]);
        ensure!(
            self.status == "answered" && is_right,
            "an ask came back {} without its answer",
            self.status
        );
        Ok(Instant::now())
    }
}

async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.send().await?;
    let (status, body) = (response.status(), response.bytes().await?);
    ensure!(
        status.is_success(),
        "{status}: {}",
        String::from_utf8_lossy(&body)
    );
    Ok(serde_json::from_slice(&body)?)
}
