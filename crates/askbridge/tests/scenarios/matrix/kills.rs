//! Fifty kills under load, judged by what Synapse itself holds afterwards.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use askbridge_testkit::matrix::Synapse;
use askbridge_testkit::{Api, Call, Platform, Reply, Say, eventually};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{ONE, TWO};
use crate::scene::{Scene, code, deploy, with};

const KILLS: usize = 50;
const AGENTS: usize = 3;
const OPTIONS: [(&str, &str, &str); 2] = [("Staging", "1", ONE), ("Production", "2", TWO)];

on_synapse!(fifty_kills_lose_nothing_and_leave_no_second_card);

async fn fifty_kills_lose_nothing_and_leave_no_second_card(s: &mut Scene, mx: &Synapse) {
    let (here, agent, is_over) = (s.here.clone(), s.agent.clone(), AtomicBool::new(false));
    let loads = (0..AGENTS).map(|first| load(&here, mx, &agent, first, &is_over));
    let killing = async {
        let mut rng = StdRng::seed_from_u64(7466);
        for kill in 0..KILLS {
            sleep(Duration::from_millis(rng.random_range(0..900))).await;
            // Every other kill is aimed at a post that is on its way.
            let posts = s.calls(Call::Post);
            while kill % 2 == 0 && s.calls(Call::Post) == posts {
                sleep(Duration::from_millis(2)).await;
            }
            s.bridge.kill().await;
            s.bridge.spawn().await;
        }
        is_over.store(true, SeqCst);
    };
    let (asks, ()) = tokio::join!(futures::future::join_all(loads), killing);
    let asks = asks.concat();
    println!("{} asks through {KILLS} kills", asks.len());
    assert!(asks.len() >= KILLS / 2);

    for ask in &asks {
        s.card(ask, "Answered by").await;
    }
    let rooms = [&s.shared, &s.thread, &s.direct].map(|chat| mx.room(chat));
    let events = rooms.iter().flat_map(|room| mx.bot().history(room));
    let posts: Vec<String> = events
        .filter(|event| event["sender"] == *mx.bot().user)
        .filter(|event| event["content"]["m.new_content"].is_null())
        .filter_map(|event| Some(event["content"]["body"].as_str()?.to_owned()))
        .collect();
    let carded: HashSet<&str> = posts
        .iter()
        .filter_map(|body| body.split(' ').next())
        .collect();
    let asked: HashSet<String> = asks.iter().map(|ask| format!("#{}", code(ask))).collect();
    assert_eq!(carded, asked.iter().map(String::as_str).collect());
    assert_eq!(posts.len(), asks.len());
}

/// Asks and answers, one ask after another, and checks each answer as the agent gets it.
async fn load(
    here: &Platform,
    mx: &Synapse,
    agent: &Api,
    first: usize,
    is_over: &AtomicBool,
) -> Vec<Value> {
    let mut asks = Vec::new();
    while !is_over.load(SeqCst) {
        let number = asks.len();
        let binding = ["ops", "thread", "direct"][(first + number) % 3];
        let request = with(
            deploy(binding),
            "question",
            format!("Deploy {first}-{number}?"),
        );
        let create = || {
            let create = agent.request(Method::POST, "/v1/asks").json(&request);
            create.header("idempotency-key", format!("{first}-{number}"))
        };
        let ask = insist(create, |ask| ask["id"].is_string()).await;
        let heading = format!("#{} ", code(&ask));
        let card = || here.world().find(|shown| shown.text.starts_with(&heading));
        let card = eventually("the card", card).await;
        let (label, key, emoji) = OPTIONS[number / 2 % 2];
        let via = if number % 2 == 0 {
            mx.react(&here.ana, &card, emoji);
            "button"
        } else {
            here.stand_in
                .say(Say::new(&here.ana, &card.chat, key).quoting(&card));
            "text"
        };
        let wait = || agent.request(Method::GET, &Api::path(&ask, "?wait=5"));
        let ask = insist(wait, |ask| ask["resolved_at"].is_string()).await;
        assert_eq!(ask["answers"][0]["selected"], json!([label]), "{ask}");
        assert_eq!(ask["answered_by"][0]["via"], via);
        asks.push(ask);
    }
    asks
}

async fn insist(
    request: impl Fn() -> reqwest::RequestBuilder,
    wanted: fn(&Value) -> bool,
) -> Value {
    let attempts = async {
        loop {
            match Reply::to(request()).await {
                Ok(reply) if wanted(&reply.body) => return reply.body,
                _ => sleep(Duration::from_millis(20)).await,
            }
        }
    };
    let result = tokio::time::timeout(Duration::from_secs(180), attempts).await;
    result.expect("an ask or an answer was lost")
}
