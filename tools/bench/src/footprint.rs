//! Starting, idling and waiting: what a bridge costs when little is happening.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use tokio::task::JoinSet;

use crate::agents::PATIENCE;
use crate::subject::{CHATS, Kind, Subject};
use crate::telegram::Telegram;
use crate::{Setting, median, millis, report};

const KINDS: [Kind; 2] = [Kind::Askbridge, Kind::ChatSdk];

pub async fn start(setting: &Setting) -> Result<()> {
    for kind in KINDS {
        let mut times = Vec::new();
        for _ in 0..setting.size(15) {
            let telegram = Telegram::start().await?;
            let mut subject = Subject::prepare(setting, kind, &telegram)?;
            times.push(millis(subject.start(&telegram).await?));
        }
        report(kind, "start", median(times));
    }
    Ok(())
}

/// Both idle side by side, askbridge with `config` and the peer on Telegram alone.
pub async fn idle(setting: &Setting, config: &str) -> Result<()> {
    let (peer, telegram) = setting.start(Kind::ChatSdk).await?;
    let mut ours = Subject::prepare(setting, Kind::Askbridge, &telegram)?;
    ours.configure(config)?;
    ours.start_until(|| true).await?;
    rest(setting, &[(Kind::Askbridge, ours), (Kind::ChatSdk, peer)]).await
}

pub async fn openclaw(setting: &Setting) -> Result<()> {
    let (kind, telegram) = (Kind::Openclaw, Telegram::start().await?);
    let mut subject = Subject::prepare(setting, kind, &telegram)?;
    report(kind, "start", millis(subject.start(&telegram).await?));
    rest(setting, &[(kind, subject)]).await
}

async fn rest(setting: &Setting, subjects: &[(Kind, Subject)]) -> Result<()> {
    // Node gives memory back after its start.
    tokio::time::sleep(setting.time(10)).await;
    let before = subjects.iter().map(|(_, subject)| subject.cpu_time());
    let before: Vec<Duration> = before.collect::<Result<_>>()?;
    let time = setting.time(20);
    tokio::time::sleep(time).await;
    for ((kind, subject), before) in subjects.iter().zip(before) {
        let share = (subject.cpu_time()? - before).div_duration_f64(time);
        report(kind, "idle.cpu", 100.0 * share);
        report(kind, "idle.memory", subject.memory()?);
        report(kind, "idle.own", subject.own_memory()?);
    }
    Ok(())
}

/// Each agent holds a request open, until every card is pressed at one moment.
pub async fn waiters(setting: &Setting) -> Result<()> {
    for kind in KINDS {
        let (subject, telegram) = setting.start(kind).await?;
        let crowd = crowd(setting, kind, &subject, &telegram);
        let ended = tokio::time::timeout(PATIENCE, crowd).await;
        ended.context("some agent never had a card, or never woke")??;
    }
    Ok(())
}

async fn crowd(
    setting: &Setting,
    kind: Kind,
    subject: &Subject,
    telegram: &Telegram,
) -> Result<()> {
    let (count, mut waiting, mut cards) = (setting.size(10_000), JoinSet::new(), Vec::new());
    while cards.len() < count {
        // A wave at a time, which the listener's backlog can hold.
        let wave = (0..CHATS.min(count - cards.len())).map(|chat| {
            let (agents, (question, card)) = (subject.agents.clone(), telegram.expect());
            waiting.spawn(async move { agents.ask_and_wait(chat, &question).await });
            card
        });
        let wave: Vec<_> = wave.collect();
        cards.extend(try_join_all(wave).await?);
    }
    let (began, mut woken) = (Instant::now(), 0);
    for card in &cards {
        telegram.press(card);
    }
    while let Some(ended) = waiting.join_next().await {
        ended??;
        woken += 1;
    }
    report(kind, "waiters.woken", f64::from(woken));
    report(kind, "waiters.seconds", began.elapsed().as_secs_f64());
    try_join_all(cards.into_iter().map(|card| card.closed)).await?;
    report(kind, "waiters.memory", subject.peak_memory()?);
    Ok(())
}
