//! Agents and people who carry on while the bridge comes and goes, and note what they were told.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, OTHER_AGENT_TOKEN, Platform, Reply, Say, Shown, Team,
};
use futures::FutureExt;
use futures::future::join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::cards::is_card;
use super::plan::{Form, Move, Plan, Way, content, label};
use super::talk::{Comment, Talk, Undo};

const MOST_ASKS: usize = 50_000;
pub const PATIENCE: Duration = Duration::from_secs(90);
pub const PAUSE: Duration = Duration::from_millis(25);

pub struct Load {
    cast: Arc<Cast>,
    workers: JoinSet<Result<Vec<Story>>>,
}

/// One ask, as those outside the bridge lived it.
#[derive(Clone, Debug)]
pub struct Story {
    pub plan: Plan,
    /// The acknowledgement of its creation.
    pub ask: Value,
    /// The ask, in every reply that held it.
    pub sightings: Vec<Value>,
    pub attempts: Vec<Attempt>,
    pub comments: Vec<Comment>,
    pub undo: Option<Undo>,
    /// The acknowledgement of its agent's notification.
    pub notification: Option<Value>,
    /// Requests that were sent, and cut off by a kill.
    pub cut_off: usize,
    /// Requests that got a 503.
    pub unavailable: usize,
    /// Replies, and silences, that no kill excuses.
    pub surprises: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub made: Move,
    /// `None` through the API.
    pub account: Option<String>,
    /// A 200, or a press that the bot acknowledged. A typed reply never is.
    pub acknowledged: bool,
    /// The message that was pressed.
    pub message: Option<String>,
}

pub struct Cast {
    seed: u64,
    pub platforms: Vec<Platform>,
    pub agents: [Api; 2],
    pub ana: Api,
    bo: Api,
    next: AtomicUsize,
    stopping: AtomicBool,
}

impl Load {
    pub fn start(seed: u64, team: &Team, url: &str, workers: usize) -> Self {
        let cast = Arc::new(Cast {
            seed,
            platforms: team.platforms.clone(),
            agents: agents(url),
            ana: Api::new(url, ANA_TOKEN),
            bo: Api::new(url, BO_TOKEN),
            next: AtomicUsize::new(0),
            stopping: AtomicBool::new(false),
        });
        let workers = (0..workers).map(|_| cast.clone().work()).collect();
        Self { cast, workers }
    }

    pub fn begun(&self) -> usize {
        self.cast.next.load(Ordering::Relaxed)
    }

    /// Lets the asks in hand run their course, for which the bridge must be up.
    pub async fn finish(self) -> Result<Vec<Story>> {
        self.cast.stopping.store(true, Ordering::Relaxed);
        let mut stories = Vec::new();
        for told in self.workers.join_all().await {
            stories.extend(told?);
        }
        stories.sort_by_key(|story| story.plan.number);
        Ok(stories)
    }
}

pub fn agents(url: &str) -> [Api; 2] {
    [AGENT_TOKEN, OTHER_AGENT_TOKEN].map(|token| Api::new(url, token))
}

/// The request that makes the ask, or finds it again.
pub fn creation(agents: &[Api; 2], plan: &Plan) -> RequestBuilder {
    agents[plan.agent]
        .request(Method::POST, "/v1/asks")
        .header("Idempotency-Key", format!("soak-{}", plan.number))
        .json(&plan.request())
}

impl Cast {
    async fn work(self: Arc<Self>) -> Result<Vec<Story>> {
        let mut stories = Vec::new();
        while !self.stopping.load(Ordering::Relaxed) {
            let number = self.next.fetch_add(1, Ordering::Relaxed);
            if number >= MOST_ASKS {
                break;
            }
            stories.push(self.live(Plan::new(self.seed, number)).await?);
            sleep(PAUSE * 4).await;
        }
        Ok(stories)
    }

    async fn live(&self, plan: Plan) -> Result<Story> {
        let began = Instant::now();
        let sends =
            (0..=usize::from(plan.doubled)).map(|_| insist(|| creation(&self.agents, &plan)));
        let mut calls: Vec<Call> = join_all(sends).await.into_iter().flatten().collect();
        let created = calls.iter().flatten().find(|reply| reply.status < 300);
        let ask = created.with_context(|| format!("an ask was never accepted: {calls:?}"))?;
        let ask = ask.body.clone();
        let mut talk = Talk {
            cast: self,
            story: Story::new(plan.clone(), ask.clone()),
            began,
        };
        talk.before_the_moves().await;

        let wait = Api::path(&ask, "?wait=1");
        let waiter = Reply::to(self.agents[plan.agent].request(Method::GET, &wait));
        let is_moved = AtomicBool::new(false);
        let moves = join_all(plan.moves.iter().map(|made| {
            let making = self.make(&plan, &ask, *made, &is_moved);
            making.inspect(|_| is_moved.store(true, Ordering::Relaxed))
        }));
        let (waited, made) = tokio::join!(waiter, moves);
        calls.push(waited);
        if plan.reports {
            talk.report().await;
        }

        let mut story = talk.story;
        for (attempt, call) in made.into_iter().flatten() {
            story.attempts.push(attempt);
            calls.extend(call);
        }
        calls.into_iter().for_each(|call| story.note(call));
        Ok(story)
    }

    /// `None` if the person never saw a card to use.
    async fn make(
        &self,
        plan: &Plan,
        ask: &Value,
        made: Move,
        is_moved: &AtomicBool,
    ) -> Option<(Attempt, Option<Call>)> {
        let person = if made.by_ana { &self.ana } else { &self.bo };
        let (caller, route, body) = match made.way {
            Way::Press(index) | Way::Type(index) => {
                let here = &self.platforms[index];
                let card = find_card(here, plan, is_moved).await?;
                let attempt = use_card(here, card, plan, ask, made).await?;
                return Some((attempt, None));
            }
            Way::Answer => {
                let (field, given) = plan.answer(made.key);
                (
                    person,
                    "/answer",
                    json!({"answers": [{"id": "q1", field: given}]}),
                )
            }
            Way::Dismiss => (person, "/dismiss", json!({"reason": label(made.key)})),
            Way::Cancel => (&self.agents[plan.agent], "/cancel", json!({})),
        };
        // Cards take a moment to appear, and without this the API would win every race.
        sleep(made.delay * if plan.timeout_seconds == 0 { 4 } else { 1 }).await;
        let request = caller.request(Method::POST, &Api::path(ask, route));
        let call = Reply::to(request.json(&body)).await;
        let attempt = Attempt {
            made,
            account: None,
            acknowledged: call.as_ref().is_ok_and(|reply| reply.status == 200),
            message: None,
        };
        Some((attempt, Some(call)))
    }
}

/// Repeats a request until there is a reply, and returns the calls that reached the bridge.
pub async fn insist(request: impl Fn() -> RequestBuilder) -> Vec<Call> {
    let (mut calls, began) = (Vec::new(), Instant::now());
    while began.elapsed() < PATIENCE {
        let call = Reply::to(request()).await;
        let status = call.as_ref().ok().map(|reply| reply.status);
        if !call.as_ref().is_err_and(reqwest::Error::is_connect) {
            calls.push(call);
        }
        match status {
            None => sleep(PAUSE).await,
            Some(503) => sleep(PAUSE * 10).await,
            Some(_) => break,
        }
    }
    calls
}

pub async fn use_card(
    here: &Platform,
    card: Shown,
    plan: &Plan,
    ask: &Value,
    made: Move,
) -> Option<Attempt> {
    sleep(made.delay).await;
    let user = if made.by_ana { &here.ana } else { &here.bo };
    let mut attempt = Attempt {
        made,
        account: Some(here.account(user)),
        acknowledged: false,
        message: None,
    };
    if matches!(made.way, Way::Press(_)) {
        let control = match plan.form {
            Form::Proposal => card.control("Accept")?,
            _ => card.control(&format!("{}. ", made.key))?,
        };
        // Discord's only way to say that a press was not recorded is to acknowledge it.
        let refusal = || {
            let is_theirs = |shown: &Shown| shown.private_to.as_ref() == Some(&user.id);
            here.world()
                .find(|shown| is_theirs(shown) && shown.text.contains("not recorded"))
        };
        let earlier = refusal();
        attempt.acknowledged =
            here.stand_in.press(user, &card, control).await && refusal() == earlier;
        attempt.message = Some(card.id);
    } else {
        let say = |text: String| Say::new(user, &card.chat, &text);
        // Slack has no quotes, and a card that is in a thread has no thread of its own.
        let can_quote = crate::platform::kind(here) != "slack" || card.chat.thread.is_none();
        let mut say = match made.key % 2 {
            0 if can_quote => say(plan.typed(made.key)).quoting(&card),
            _ => say(format!(
                "{} {}",
                ask["code"].as_str()?,
                plan.typed(made.key)
            )),
        };
        if made.has_file {
            let name = plan.file(0);
            say = say.with_file(&name, content(&name));
        }
        here.stand_in.say(say);
    }
    Some(attempt)
}

/// Gives up soon if the ask may have settled, since it is then never posted.
async fn find_card(here: &Platform, plan: &Plan, is_moved: &AtomicBool) -> Option<Shown> {
    for looks in 0..200 {
        if looks >= 40 && (plan.timeout_seconds > 0 || is_moved.load(Ordering::Relaxed)) {
            break;
        }
        if let Some(card) = card_of(here, plan) {
            return Some(card);
        }
        sleep(PAUSE * (1 + looks / 40)).await;
    }
    None
}

pub fn card_of(here: &Platform, plan: &Plan) -> Option<Shown> {
    let question = plan.question();
    here.world()
        .find(|shown| is_card(shown) && shown.text.contains(&question))
}

pub type Call = reqwest::Result<Reply>;

impl Story {
    pub fn new(plan: Plan, ask: Value) -> Self {
        Self {
            plan,
            ask,
            sightings: Vec::new(),
            attempts: Vec::new(),
            comments: Vec::new(),
            undo: None,
            notification: None,
            cut_off: 0,
            unavailable: 0,
            surprises: Vec::new(),
        }
    }

    pub fn note(&mut self, call: Call) {
        match call {
            Err(error) => self.cut_off += usize::from(!error.is_connect()),
            Ok(mut reply) => match reply.status {
                200 | 201 => self.sightings.push(reply.body),
                409 if reply.body["ask"].is_object() => {
                    self.sightings.push(reply.body["ask"].take());
                }
                // An answer after the deadline is refused while expiry waits for catching up.
                409 if self.plan.timeout_seconds > 0 => {}
                503 => self.unavailable += 1,
                status => self.surprises.push(format!("{status} {}", reply.body)),
            },
        }
    }
}
