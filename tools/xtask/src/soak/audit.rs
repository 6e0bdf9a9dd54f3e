//! Lets things converge, gathers what the bridge and the chats now say, and has it checked.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use askbridge_testkit::{ANA_TOKEN, Api, Platform, Reply, Say, Team};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::cards;
use super::check::{self, Case, Chat};
use super::load::{self, Story};
use super::plan::{content, number_in};
use crate::platform::is_telegram;

/// Expiry may wait 30 s for catching up, and a retry for its back-off.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Audit {
    pub cases: Vec<Case>,
    pub faults: Vec<String>,
    /// Copies on Telegram that were still open until someone used them.
    pub copies: usize,
}

/// What accounts for extra copies of cards. Each can catch one post in each of three chats.
pub struct Excuses {
    /// These leave a post unrecorded, which only Telegram cannot find again.
    pub interruptions: usize,
    /// These send a post late, after another node has looked for it and posted again.
    pub pauses: usize,
}

struct Auditor<'a> {
    team: &'a Team,
    admin: Api,
    agents: [Api; 2],
    cases: Vec<Case>,
    faults: Vec<String>,
}

pub async fn run(team: &Team, url: &str, stories: Vec<Story>, excuses: Excuses) -> Audit {
    let agents = load::agents(url);
    let mut auditor = Auditor {
        team,
        admin: Api::new(url, ANA_TOKEN),
        agents: agents.clone(),
        cases: stories.into_iter().map(Case::new).collect(),
        faults: Vec::new(),
    };
    auditor.converge(check::unfinished).await;
    auditor.count_asks().await;
    for case in &mut auditor.cases {
        if case.ask["status"] == "pending" {
            case.swept = true;
            let cancel = Api::path(&case.ask, "/cancel");
            let reply = agents[case.story.plan.agent]
                .post(&cancel, &json!({}))
                .await;
            case.story.note(Ok(reply));
        }
        if !case.ask.is_null() {
            let again = Reply::to(load::creation(&agents, &case.story.plan)).await;
            case.story.note(Ok(again.expect("a reply")));
        }
    }
    auditor.converge(check::recorded_cards).await;
    let copies = auditor.use_open_copies().await;
    let Excuses {
        interruptions,
        pauses,
    } = excuses;
    if copies > 3 * interruptions {
        let fault =
            format!("{interruptions} faults cannot explain {copies} open copies on Telegram");
        auditor.faults.push(fault);
    }
    auditor.converge(check::used_copies).await;
    auditor.converge(check::talk::comments).await;
    auditor.converge(check::talk::asides).await;

    auditor.read(|_| true).await;
    for check in [check::outcome, check::talk::holds, check::talk::routing] {
        auditor.report(check);
    }
    if auditor.cases.iter().flat_map(check::single_cards).count() > 3 * pauses {
        auditor.report(check::single_cards);
    }
    auditor.compare_files().await;
    Audit {
        cases: auditor.cases,
        faults: auditor.faults,
        copies,
    }
}

type Check = fn(&Case) -> Vec<String>;

impl Auditor<'_> {
    /// Reads again until `check` finds nothing, or patience ends and its findings are faults.
    async fn converge(&mut self, check: Check) {
        self.read(|_| true).await;
        let began = Instant::now();
        let lags = |case: &Case| !check(case).is_empty();
        while self.cases.iter().any(lags) && began.elapsed() < PATIENCE {
            sleep(Duration::from_millis(500)).await;
            self.read(lags).await;
        }
        self.report(check);
    }

    fn report(&mut self, check: Check) {
        for case in &self.cases {
            let (number, id) = (case.story.plan.number, &case.story.ask["id"]);
            let named = |fault: String| format!("ask {number}, {id}: {fault}");
            self.faults.extend(check(case).into_iter().map(named));
        }
    }

    async fn read(&mut self, wanted: impl Fn(&Case) -> bool) {
        let platforms = &self.team.platforms;
        let by_ask = |platform| (cards::by_ask(platform), cards::asides_by_ask(platform));
        let mut shown: Vec<_> = platforms.iter().map(by_ask).collect();
        for case in self.cases.iter_mut().filter(|case| wanted(case)) {
            let story = &mut case.story;
            let reply = self.admin.get(&Api::path(&story.ask, "")).await;
            let seen = std::mem::take(&mut case.ask);
            if reply.status == 200 {
                case.ask = reply.body;
            }
            if !seen.is_null() && seen != case.ask {
                story.sightings.push(seen);
            }
            let history = self.admin.get(&Api::path(&story.ask, "/history")).await;
            case.history = history.body["entries"]
                .as_array()
                .cloned()
                .unwrap_or_default();
            if let Some(id) = story
                .notification
                .as_ref()
                .and_then(|sent| sent["id"].as_str())
            {
                let (agent, path) = (
                    &self.agents[story.plan.agent],
                    format!("/v1/notifications/{id}"),
                );
                case.notification = agent.get(&path).await.body;
            }
            let chat =
                |(platform, (cards, asides)): (&Platform, &mut (HashMap<_, _>, HashMap<_, _>))| {
                    Chat {
                        connection: platform.name,
                        allows_copies: is_telegram(platform),
                        cards: cards.remove(&story.plan.number).unwrap_or_default(),
                        asides: asides.remove(&story.plan.number).unwrap_or_default(),
                    }
                };
            case.chats = platforms.iter().zip(&mut shown).map(chat).collect();
        }
    }

    /// Has each agent download the files of its asks' answers and comments.
    async fn compare_files(&mut self) {
        for case in &self.cases {
            for file in case.files() {
                let [name, url] =
                    ["name", "url"].map(|field| file[field].as_str().unwrap_or_default());
                let response = self.agents[case.story.plan.agent]
                    .request(Method::GET, url)
                    .send()
                    .await;
                let bytes = response.expect("a reply").bytes().await.unwrap_or_default();
                if bytes != content(name) {
                    self.faults
                        .push(format!("{url} is not {name}, as it was sent"));
                }
            }
        }
    }

    /// Finds asks that a repeated key made and that no caller was told of.
    async fn count_asks(&mut self) {
        let mut listed: HashMap<Option<usize>, usize> = HashMap::new();
        let mut path = "/v1/asks?limit=100".to_owned();
        loop {
            let page = self.admin.get(&path).await.body;
            for ask in page["asks"].as_array().expect("a list of asks") {
                let question = ask["questions"][0]["question"].as_str();
                *listed.entry(question.and_then(number_in)).or_default() += 1;
            }
            let Value::String(cursor) = &page["next_cursor"] else {
                break;
            };
            path = format!("/v1/asks?limit=100&cursor={cursor}");
        }
        for case in &mut self.cases {
            case.listed = listed.remove(&Some(case.story.plan.number)).unwrap_or(0);
        }
        if !listed.is_empty() {
            self.faults.push(format!("asks nobody made: {listed:?}"));
        }
    }

    /// Presses each open copy, or quotes it if it is numbered text.
    async fn use_open_copies(&mut self) -> usize {
        let mut used = 0;
        for case in self.cases.iter_mut().filter(|case| !case.ask.is_null()) {
            let chats = case.chats.iter().zip(&self.team.platforms);
            for (chat, here) in chats.filter(|(chat, _)| chat.allows_copies) {
                for card in chat.cards.iter().filter(|card| cards::is_open(card)) {
                    if card.controls.is_empty() {
                        let say = Say::new(&here.ana, &card.chat, "1").quoting(card);
                        here.stand_in.say(say);
                        case.quoted_copies += 1;
                    } else {
                        here.stand_in
                            .press(&here.ana, card, &card.controls[0])
                            .await;
                    }
                    used += 1;
                }
            }
        }
        used
    }
}
