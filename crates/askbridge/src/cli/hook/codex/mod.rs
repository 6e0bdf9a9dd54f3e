//! Codex's side of the hook.
//!
//! Codex's terminal is usually a client of a shared app server, which other clients may join. The
//! hook then only starts a watcher that does so. Otherwise Codex is a client that waits for its hooks.

mod prompts;
mod server;
mod watcher;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use askbridge_agents::hook::codex;
use askbridge_agents::hook::event::Kind;

use super::blocking::Run;
use super::notes::Note;
use super::{Hook, background};
use server::Server;

const NAME: &str = "codex";

pub async fn run(hook: &Hook, config: Option<&Path>, input: &[u8]) -> anyhow::Result<()> {
    let (event, transcript) = codex::read(input)?;
    let shared = match event.kind {
        Kind::TurnBegan(_) | Kind::Dialog { .. } | Kind::TurnEnded(_) => {
            Server::running(&event.session).await
        }
        _ => None,
    };
    let Some((server, messages)) = shared else {
        let run = Run {
            hook,
            config,
            input,
            client: NAME,
            tells_of_finish: false,
            output: codex::output,
        };
        return run.handle(event, || !is_headless(&transcript)).await;
    };
    // Each of these events starts a watcher if there is none, so one that was killed is replaced.
    let note = Note::new(&event.name(), "watcher");
    let Some(lock) = note.lock() else {
        return Ok(());
    };
    if !hook.background {
        drop(lock);
        return background::start(input).await;
    }
    background::ready();
    let watched = watcher::watch(hook, config, event.session, server, messages).await;
    note.remove();
    watched
}

fn is_headless(transcript: &Option<String>) -> bool {
    let file = transcript.as_ref().and_then(|path| File::open(path).ok());
    let first = file.and_then(|file| BufReader::new(file).lines().next()?.ok());
    // Only a run for a script goes without a transcript.
    first.is_none_or(|line| codex::is_headless(&line))
}
