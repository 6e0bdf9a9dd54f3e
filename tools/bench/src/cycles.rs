//! Cycles a second, and the time from a press to the agent that waits for it.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::task::JoinSet;

use crate::subject::{self, CHATS, Kind, Subject};
use crate::telegram::Telegram;
use crate::{Setting, median, millis, quantile, report};

const KINDS: [Kind; 3] = [Kind::Null, Kind::Askbridge, Kind::ChatSdk];
const HEADLINE: usize = 32;
/// Long enough for a card's post to be over before its press, as it is with people.
const THOUGHT: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
struct Load {
    in_flight: usize,
    chats: usize,
    pause: Duration,
    time: Duration,
}

struct Outcome {
    per_second: f64,
    /// From press to answer, in milliseconds.
    waits: Vec<f64>,
}

pub async fn throughput(setting: &Setting) -> Result<()> {
    for kind in KINDS {
        let (subject, telegram) = setting.start(kind).await?;
        let nodes = [subject];
        let load = Load::headline(setting);
        // Node compiles what is hot.
        drive(&nodes, &telegram, load).await?;

        let cpu = || anyhow::Ok([nodes[0].cpu_time()?, subject::cpu_time(std::process::id())?]);
        let (before, mut rates, mut waits) = (cpu()?, Vec::new(), Vec::new());
        for _ in 0..3 {
            let round = drive(&nodes, &telegram, load).await?;
            rates.push(round.per_second);
            waits.extend(round.waits);
        }
        for (at, (name, after)) in ["cpu", "harness_cpu"].iter().zip(cpu()?).enumerate() {
            report(kind, name, millis(after - before[at]) / waits.len() as f64);
        }
        report(kind, "cycles.lowest", quantile(rates.clone(), 0.0));
        report(kind, "cycles.highest", quantile(rates.clone(), 1.0));
        report(kind, &format!("cycles.{HEADLINE}"), median(rates));
        report_waits(kind, "busy_press", waits);

        let time = setting.time(3);
        for in_flight in [1, 2, 8, CHATS] {
            let load = Load {
                in_flight,
                time,
                ..load
            };
            let round = drive(&nodes, &telegram, load).await?;
            report(kind, &format!("cycles.{in_flight}"), round.per_second);
        }
        let shared = drive(&nodes, &telegram, Load { chats: 1, ..load }).await?;
        report(kind, "cycles.shared", shared.per_second);
    }
    Ok(())
}

pub async fn presses(setting: &Setting) -> Result<()> {
    report("disk", "sync", sync_time(setting, Duration::ZERO)?);
    report("disk", "rested_sync", sync_time(setting, THOUGHT)?);
    for kind in KINDS {
        let (subject, telegram) = setting.start(kind).await?;
        let nodes = [subject];
        let warm_up = Load::headline(setting);
        drive(&nodes, &telegram, warm_up).await?;
        let load = Load {
            in_flight: 1,
            pause: THOUGHT,
            time: setting.time(12),
            ..warm_up
        };
        report_waits(kind, "press", drive(&nodes, &telegram, load).await?.waits);
    }
    Ok(())
}

pub async fn on_postgres(setting: &Setting, url: &str, count: usize) -> Result<()> {
    let (telegram, mut nodes) = (Telegram::start().await?, Vec::new());
    for _ in 0..count {
        let mut node = Subject::prepare(setting, Kind::Askbridge, &telegram)?;
        let config = subject::config(&telegram);
        node.configure(&format!("database_url = {url:?}\n{config}"))?;
        // Only one node polls.
        node.start_until(|| telegram.polls() > 0).await?;
        nodes.push(node);
    }
    let load = Load::headline(setting);
    drive(&nodes, &telegram, load).await?;
    let time = setting.time(10);
    let round = drive(&nodes, &telegram, Load { time, ..load }).await?;
    report("postgres", &format!("cycles.{count}"), round.per_second);
    Ok(())
}

/// Each agent starts its next cycle when its last has ended, and keeps to one node.
async fn drive(nodes: &[Subject], telegram: &Telegram, load: Load) -> Result<Outcome> {
    let (began, mut tasks) = (Instant::now(), JoinSet::new());
    for (number, node) in (0..load.in_flight).zip(nodes.iter().cycle()) {
        let (agents, telegram) = (node.agents.clone(), telegram.clone());
        tasks.spawn(async move {
            let mut waits = Vec::new();
            while began.elapsed() < load.time {
                let cycle = agents.cycle(&telegram, number % load.chats, load.pause);
                waits.push(millis(cycle.await?));
            }
            anyhow::Ok(waits)
        });
    }
    let mut waits = Vec::new();
    while let Some(ended) = tasks.join_next().await {
        waits.extend(ended??);
    }
    let per_second = waits.len() as f64 / began.elapsed().as_secs_f64();
    Ok(Outcome { per_second, waits })
}

fn report_waits(kind: Kind, name: &str, waits: Vec<f64>) {
    report(kind, &format!("{name}.p99"), quantile(waits.clone(), 0.99));
    report(kind, &format!("{name}.median"), median(waits));
}

/// The median `fdatasync` of 4 KiB added to a file `pause` after the last, in milliseconds.
fn sync_time(setting: &Setting, pause: Duration) -> Result<f64> {
    let mut file = tempfile::tempfile_in(&setting.scratch)?;
    let sync = |_| {
        std::thread::sleep(pause);
        file.write_all(&[1; 4096])?;
        let began = Instant::now();
        file.sync_data()?;
        Ok(millis(began.elapsed()))
    };
    Ok(median(
        (0..setting.size(500)).map(sync).collect::<Result<_>>()?,
    ))
}

impl Load {
    fn headline(setting: &Setting) -> Self {
        Self {
            in_flight: HEADLINE,
            chats: CHATS,
            pause: Duration::ZERO,
            time: setting.time(5),
        }
    }
}
