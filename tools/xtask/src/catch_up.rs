//! Slack cards that were answered in time while the bridge was down, read at Slack's own limits.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use askbridge_core::Timestamp;
use askbridge_testkit::slack::SlackStandIn;
use askbridge_testkit::{AGENT_TOKEN, Api, Bridge, Call, Platform, Say, Team, until};
use clap::Args;
use serde_json::{Value, json};

/// This is longer than the bridge keeps trying to read an overdue card.
const PATIENCE: Duration = Duration::from_secs(16 * 60);

#[derive(Args)]
pub struct Options {
    /// How many asks get a typed No. Each takes about a second and a half to read
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    cards: u32,
}

pub async fn run(binary: &Path, options: &Options) -> Result<()> {
    let slack = Arc::new(SlackStandIn::start().await);
    let here = Platform::new("work", slack.clone());
    let table = "[agents.deployer]\n";
    let with_room = format!("{table}max_open = {}\n", options.cards);
    let unpaced = Team::on(&here).config().replace(table, &with_room);
    let mut bridge = Bridge::start(binary, &unpaced).await;
    let agent = bridge.api(AGENT_TOKEN);
    let asks = post_cards(&agent, options.cards).await;
    bridge.kill().await;

    for ask in &asks {
        let card = here.card(ask, "").await;
        slack.say_unheard(&Say::new(&here.ana, &here.shared, "No").in_thread_of(&card));
        ensure!(
            !time_left(ask)?.is_zero(),
            "this machine was too slow to answer in time"
        );
    }
    println!("{} cards got a No while the bridge was down", asks.len());
    for ask in &asks {
        tokio::time::sleep(time_left(ask)?).await;
    }

    println!("every deadline has passed, and the bridge starts again with pacing on");
    bridge.configure(&unpaced.replace("pace = false\n", ""));
    let started = Instant::now();
    bridge.spawn().await;
    let mut outcomes = BTreeMap::new();
    for mut ask in asks {
        while ask["status"] == "pending" && started.elapsed() < PATIENCE {
            ask = agent.get(&Api::path(&ask, "?wait=30")).await.body;
        }
        let status = ask["status"].as_str().context("an ask has no status")?;
        let outcome = format!("{status} {}", ask["answers"][0]["selected"]);
        *outcomes.entry(outcome).or_insert(0) += 1;
    }

    let requests = here.world().requests();
    let reads = requests.iter().filter(|r| r.call == Call::History).count();
    let (seconds, refused) = (started.elapsed().as_secs(), slack.refused_reads());
    println!("{seconds} s and {reads} reads, of which Slack refused {refused}");
    for (outcome, count) in &outcomes {
        println!("{count} {outcome}");
    }
    ensure!(
        outcomes.get(r#"answered ["No"]"#) == Some(&options.cards),
        "some answers did not count"
    );
    ensure!(refused == 0, "the bridge read faster than Slack allows");
    let violations = here.world().violations();
    ensure!(violations.is_empty(), "refused requests: {violations:?}");
    Ok(())
}

/// Makes asks that would default to Yes, and waits until their cards are recorded.
async fn post_cards(agent: &Api, count: u32) -> Vec<Value> {
    let mut asks = Vec::new();
    for number in 0..count {
        let request = json!({
            "question": format!("Drop table {number}?"),
            "options": ["Yes (Recommended)", "No"],
            "on_timeout": "recommended",
            "timeout_seconds": 10 + count / 8,
        });
        asks.push(agent.ask(request).await);
    }
    for ask in &asks {
        let is_sent = async || agent.reload(ask).await["deliveries"][0]["state"] == "sent";
        until("the card is posted", is_sent).await;
    }
    asks
}

fn time_left(ask: &Value) -> Result<Duration> {
    let deadline = ask["expires_at"]
        .as_str()
        .and_then(Timestamp::parse_rfc3339);
    let deadline = deadline.context("an ask has no deadline")?;
    Ok(deadline.since(SystemTime::now().into()))
}
