//! With pacing on, how long one agent's ask waits behind another's burst in the same chat.

use std::time::Instant;

use anyhow::{Context, Result};

use crate::agents::PATIENCE;
use crate::subject::{self, Kind, Subject};
use crate::telegram::{self, Telegram};
use crate::{Setting, report};

const BURST: usize = 100;
const SECOND_TOKEN: &str = "bench-second-token-9b3e62c4";

pub async fn run(setting: &Setting) -> Result<()> {
    let telegram = Telegram::start().await?;
    let mut subject = Subject::prepare(setting, Kind::Askbridge, &telegram)?;
    let paced = subject::config(&telegram).replace("pace = false", "");
    let second = format!(
        "token = {SECOND_TOKEN:?}\nbindings = [\"c{}\"]",
        telegram::chat(0)
    );
    subject.configure(&format!("{paced}[agents.second]\n{second}\n"))?;
    subject.start(&telegram).await?;
    for _ in 0..BURST {
        subject.agents.ask(0, &telegram.expect().0, 0).await?;
    }
    let (question, card) = telegram.expect();
    let (began, earlier) = (Instant::now(), telegram.messages());
    subject
        .agents
        .with_token(SECOND_TOKEN)
        .ask(0, &question, 0)
        .await?;
    let shown = tokio::time::timeout(PATIENCE, card).await;
    shown.context("the second agent's card never came")??;
    report("burst", "seconds", began.elapsed().as_secs_f64());
    report("burst", "turns", (telegram.messages() - earlier) as f64);
    Ok(())
}
