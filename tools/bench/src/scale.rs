//! The same four operations on a large store, and on a tenth of it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::agents::{Agents, CHOICE, Reply};
use crate::fill::{self, Originals};
use crate::subject::{CHATS, Kind};
use crate::telegram::{self, Telegram};
use crate::{Setting, median, millis, report};

/// Lets the card of one operation be dealt with before the next is timed.
const BREATH: Duration = Duration::from_millis(5);
const PAGE: usize = 50;

pub async fn run(setting: &Setting) -> Result<()> {
    let (mut bridge, telegram) = setting.start(Kind::Askbridge).await?;
    bridge.agents.cycle(&telegram, 0, 10 * BREATH).await?;
    ask(&bridge.agents, &telegram, 0).await?;
    bridge.stop().await?;
    let originals = Originals::read(&bridge.data_dir()).await?;

    let (mut filled, samples) = (0, setting.size(200));
    for (name, open) in [("tenth", 10_000), ("full", 100_000)] {
        let open = setting.size(open);
        let copies = filled * fill::ONE_OPEN_IN..open * fill::ONE_OPEN_IN;
        let began = Instant::now();
        originals.copy(&bridge.data_dir(), copies).await?;
        report(name, "fill", began.elapsed().as_secs_f64());
        // sled reads what was written since its last start, so the two differ.
        let first = bridge.start(&telegram).await?;
        report(name, "first_start", first.as_secs_f64());
        report(name, "first_memory", bridge.peak_memory()?);
        bridge.stop().await?;
        report(name, "start", bridge.start(&telegram).await?.as_secs_f64());

        // Spread over this round's copies, so that each is open and none is in the cache.
        let step = (open - filled) / (2 * samples);
        let target = |nth: usize| (filled + nth * step) * fill::ONE_OPEN_IN;
        let (agents, mut times) = (&bridge.agents, [const { Vec::new() }; 4]);
        for sample in 0..samples {
            let taken = [
                ask(agents, &telegram, sample % CHATS).await?,
                answer(agents, target(2 * sample)).await?,
                claim(agents, &telegram, target(2 * sample + 1)).await?,
                list(agents).await?,
            ];
            times
                .iter_mut()
                .zip(taken)
                .for_each(|(all, one)| all.push(millis(one)));
        }
        for (operation, times) in ["ask", "answer", "claim", "list"].iter().zip(times) {
            report(name, operation, median(times));
        }
        report(name, "memory", bridge.memory()?);
        report(name, "peak_memory", bridge.peak_memory()?);
        bridge.stop().await?;
        report(name, "disk", (bytes_in(&bridge.data_dir())? >> 20) as f64);
        filled = open;
    }
    Ok(())
}

fn bytes_in(path: &Path) -> Result<u64> {
    if path.is_dir() {
        path.read_dir()?.map(|entry| bytes_in(&entry?.path())).sum()
    } else {
        Ok(path.metadata()?.len())
    }
}

async fn ask(agents: &Agents, telegram: &Telegram, chat: usize) -> Result<Duration> {
    let ((question, card), began) = (telegram.expect(), Instant::now());
    agents.ask(chat, &question, 0).await?;
    let taken = began.elapsed();
    card.await?;
    tokio::time::sleep(BREATH).await;
    Ok(taken)
}

async fn answer(agents: &Agents, copy: usize) -> Result<Duration> {
    let began = Instant::now();
    let taken = agents.answer(fill::id(copy).as_str()).await? - began;
    tokio::time::sleep(BREATH).await;
    Ok(taken)
}

/// From a typed reply that starts with the ask's code, to the agent that waits.
async fn claim(agents: &Agents, telegram: &Telegram, copy: usize) -> Result<Duration> {
    let path = format!("/v1/asks/{}?wait=30", fill::id(copy));
    let agent = async { agents.get::<Reply>(&path).await?.answered() };
    let person = async {
        tokio::time::sleep(BREATH).await;
        let text = format!("{} {CHOICE}", fill::code(copy));
        anyhow::Ok(telegram.say(telegram::chat(fill::chat(copy)), &text))
    };
    let (answered_at, said_at) = tokio::try_join!(agent, person)?;
    tokio::time::sleep(BREATH).await;
    Ok(answered_at - said_at)
}

async fn list(agents: &Agents) -> Result<Duration> {
    let (path, began) = ("/v1/asks?status=pending&order=oldest", Instant::now());
    let page: Value = agents.get(path).await?;
    let taken = began.elapsed();
    let listed = page["asks"].as_array().map_or(0, Vec::len);
    ensure!(listed == PAGE, "a page held {listed} asks");
    Ok(taken)
}
