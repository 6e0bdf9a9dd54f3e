//! Waits for an ask to settle, even while the bridge restarts.

use std::time::Duration;

use askbridge_api::AskView;
use askbridge_core::{DeliveryState, Status, Timestamp};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};

use super::describe::{comment, deadline, delivery_status, now, place, time_left};
use super::outcome::{Given, Output};
use crate::client::{Client, Failure, LONG_POLL_SECONDS};
use crate::exit::Exit;
use crate::terminal::{self, say};

const RETRY_EVERY: Duration = Duration::from_millis(300);
/// How long a bridge may stay away, once the deadline has passed, before a wait gives up.
const LONGEST_ABSENCE: Duration = Duration::from_secs(300);

#[derive(Args)]
pub struct Wait {
    /// The ask's id or code
    id: String,
    #[command(flatten)]
    output: Output,
}

/// What a wait reports while it runs: the ask's latest state, or that the bridge is away.
pub enum WaitEvent<'a> {
    Ask(&'a AskView),
    Away(&'a Failure),
}

impl Wait {
    pub async fn run(self, client: &Client) -> anyhow::Result<Exit> {
        let settled = showing_progress(client, client.get(&self.id).await?).await?;
        self.output.deliver(client, settled, Given::Elsewhere).await
    }
}

pub async fn until_settled(
    client: &Client,
    mut ask: AskView,
    mut report: impl FnMut(WaitEvent<'_>),
) -> Result<AskView, Failure> {
    let mut away_since: Option<Timestamp> = None;
    while ask.status == Status::Pending {
        let is_going_out = ask
            .deliveries
            .iter()
            .any(|d| d.state == DeliveryState::Queued);
        let seconds = if away_since.is_some() || (is_going_out && !is_delayed(&ask)) {
            1
        } else {
            LONG_POLL_SECONDS
        };
        match client.poll(&ask.id, seconds, ask.comments.len()).await {
            Ok(latest) => {
                (ask, away_since) = (latest, None);
                report(WaitEvent::Ask(&ask));
            }
            Err(failure)
                if is_passing(&failure) && !gives_up(deadline(&ask), away_since, now()) =>
            {
                if away_since.is_none() {
                    away_since = Some(now());
                    report(WaitEvent::Away(&failure));
                }
                tokio::time::sleep(RETRY_EVERY).await;
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(ask)
}

fn is_delayed(ask: &AskView) -> bool {
    let until = ask.delayed_until.as_deref();
    until.and_then(Timestamp::parse_rfc3339) > Some(now())
}

fn is_passing(failure: &Failure) -> bool {
    let is_server_error = matches!(failure, Failure::Problem(problem) if problem.status >= 500);
    is_server_error || failure.is_transient()
}

/// An overdue ask stays open while its chats are read, so an absence that starts after the deadline
/// is counted from its own start.
fn gives_up(deadline: Option<Timestamp>, away_since: Option<Timestamp>, now: Timestamp) -> bool {
    deadline
        .zip(away_since)
        .is_some_and(|(deadline, since)| now >= deadline.max(since) + LONGEST_ABSENCE)
}

/// Waits, and shows on standard error where the question went, its comments and the time left.
pub async fn showing_progress(client: &Client, ask: AskView) -> Result<AskView, Failure> {
    if ask.status != Status::Pending {
        ask.comments.iter().map(comment).for_each(say);
        return Ok(ask);
    }
    introduce(&ask);
    // It draws nothing unless standard error is a terminal.
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let mut reported: Vec<String> = Vec::new();
    let mut comments_shown = 0;
    let mut report = |event: WaitEvent<'_>| {
        if let WaitEvent::Ask(ask) = event {
            for new in ask.comments.iter().skip(comments_shown) {
                spinner.suspend(|| say(comment(new)));
            }
            comments_shown = ask.comments.len();
        }
        let lines = match event {
            WaitEvent::Ask(ask) => ask.deliveries.iter().filter_map(delivery_status).collect(),
            WaitEvent::Away(failure) => vec![format!("Still waiting: {failure}")],
        };
        for line in lines {
            if !reported.contains(&line) {
                spinner.suspend(|| say(&line));
                reported.push(line);
            }
        }
    };
    report(WaitEvent::Ask(&ask));
    let count_down = async {
        while !spinner.is_hidden() {
            spinner.set_message(format!("Waiting for #{}: {}", ask.code, time_left(&ask)));
            spinner.tick();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        settled = until_settled(client, ask.clone(), &mut report) => settled,
        never = count_down => never,
    }
}

pub fn introduce(ask: &AskView) {
    let (code, id, binding) = (&ask.code, &ask.id, &ask.binding);
    let places: Vec<String> = ask.deliveries.iter().map(place).collect();
    let going = if places.is_empty() {
        String::new()
    } else {
        format!(" to {}", places.join(", "))
    };
    say(format!(
        "Asked #{code} ({id}) through {binding}{going}: {}.",
        time_left(ask)
    ));
    if let Some(until) = ask.delayed_until.as_ref().filter(|_| is_delayed(ask)) {
        say(format!("Its cards are held back until {until}."));
    }
    if places.is_empty() {
        let program = terminal::program();
        say(format!("To answer it, run: {program} answer {id}"));
        say(
            "With no terminal, add the reply to that command: an option's label, or your own words.",
        );
    }
}

#[test]
fn a_wait_gives_up_only_after_five_minutes_away_past_the_deadline() {
    let minute = |count: i64| Timestamp::from_seconds(60 * count);
    for (away_since, now, expected) in [
        (None, 24, false),
        (Some(20), 24, false),
        (Some(20), 25, true),
        (Some(1), 14, false),
        (Some(1), 15, true),
    ] {
        let gave_up = gives_up(Some(minute(10)), away_since.map(minute), minute(now));
        assert_eq!(gave_up, expected, "{away_since:?} {now}");
    }
    assert!(!gives_up(None, Some(minute(1)), minute(1000)));
}
