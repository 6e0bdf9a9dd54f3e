//! `askbridge doctor`, which asks each platform whether the configuration will work.

mod running;

use std::path::Path;

use askbridge_channel::examine::{Expected, Finding, Level, Subject};
use askbridge_core::text::{one_line, visible};
use askbridge_core::{Directory, Place, Responder};
use futures::future::join_all;

use self::running::RunningBridge;
use crate::config::{self, Connection};
use crate::exit::Exit;
use crate::terminal::{self, say};

pub async fn run(file: &Path) -> anyhow::Result<Exit> {
    let config = config::load(file)?;
    terminal::warn(&config.warnings);
    if let Some(database) = &config.server.database {
        database.check().await?;
        terminal::print("The database can be used.")?;
    }
    if config.connections.is_empty() && config.shortfalls.is_empty() {
        terminal::print("The configuration is valid, and has no connections to check.")?;
        return Ok(Exit::Success);
    }
    say("Asking each platform. This takes a few seconds, and posts nothing.");
    let running = RunningBridge::find(&config.server).await;
    let (running, directory) = (running.as_ref(), &config.directory);
    let examined = config
        .connections
        .into_iter()
        .map(|(name, connection)| async move {
            let heading = format!("{name} ({})", connection.platform.name);
            (
                heading,
                examine(&name, connection, directory, running).await,
            )
        });
    let reports = join_all(examined).await;

    for (heading, findings) in &reports {
        let lines: Vec<String> = findings.iter().map(line).collect();
        terminal::print(&visible(&format!("{heading}\n{}\n", lines.join("\n"))))?;
    }
    let all = reports.iter().flat_map(|(_, findings)| findings);
    let count = |level| all.clone().filter(|found| found.level == level).count();
    let broken = count(Level::Broken) + config.shortfalls.len();
    let warnings = count(Level::Warning);
    terminal::print(&format!("Broken: {broken}. Warnings: {warnings}."))?;
    Ok(if broken == 0 {
        Exit::Success
    } else {
        Exit::Error
    })
}

async fn examine(
    name: &str,
    connection: Connection,
    directory: &Directory,
    running: Option<&RunningBridge>,
) -> Vec<Finding> {
    let adapter = match connection.adapter() {
        Ok(adapter) => adapter,
        Err(error) => return vec![Subject::Token.failed(error)],
    };
    let running = running.filter(|bridge| bridge.uses(name));
    let expected = Expected {
        is_in_use: running.is_some(),
        ..expected(name, directory)
    };
    let mut findings = adapter.examine(&expected).await;
    let explains_it = |found: &Finding| {
        found.level == Level::Broken && matches!(found.subject, Subject::Token | Subject::Input)
    };
    if let Some(bridge) = running.filter(|_| !findings.iter().any(explains_it)) {
        let seen = bridge.watch(name, connection.platform).await;
        if seen.level != Level::Ok {
            findings.retain(|found| (found.level, &found.subject) != (Level::Ok, &Subject::Input));
        }
        findings.push(seen);
    }
    findings
}

fn expected(connection: &str, directory: &Directory) -> Expected {
    let group_here = |responder: &Responder| match responder {
        Responder::Group(group) if group.connection == connection => Some(group.id.clone()),
        _ => None,
    };
    let mut expected = Expected::default();
    for binding in directory.bindings.values() {
        let (to, policy) = (binding.all_destinations(), &binding.policy);
        let here = to.filter(|to| to.connection == connection);
        expected.places.extend(here.map(|to| Place {
            chat: to.chat.clone(),
            thread: to.thread.clone(),
        }));
        let reminded = policy
            .responders
            .iter()
            .filter(|_| policy.remind_every.is_some());
        let mentioned = policy
            .mention
            .iter()
            .chain(reminded)
            .chain(policy.escalated_to(usize::MAX));
        expected.mentioned.extend(mentioned.filter_map(group_here));
        let named = policy.all_responders().chain(&policy.mention);
        expected.groups.extend(named.filter_map(group_here));
    }
    expected
}

fn line(finding: &Finding) -> String {
    let level = match finding.level {
        Level::Ok => "ok",
        Level::Warning => "warning",
        Level::Broken => "BROKEN",
    };
    let subject = match &finding.subject {
        Subject::Token => "token".to_owned(),
        Subject::Input => "input".to_owned(),
        Subject::Scopes => "scopes".to_owned(),
        Subject::Gateway => "gateway".to_owned(),
        Subject::Group(group) => group.clone(),
        Subject::Place(place) => match &place.thread {
            Some(thread) => format!("chat {}, thread {thread}", place.chat),
            None => format!("chat {}", place.chat),
        },
    };
    format!("  {level:<8} {subject}: {}", one_line(&finding.text))
}
