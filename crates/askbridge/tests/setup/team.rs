//! Runs the commands of `docs/team.md`, and then its CI job.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use askbridge_testkit::{Platform, Shown, User, eventually};
use tokio::process::Command;

use crate::support::{Home, Running, run};
use crate::{BINARY, code_of, send};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/team.md");

fn blocks(language: &str) -> String {
    let page = fs::read_to_string(PAGE).unwrap();
    let fence = format!("```{language}\n");
    let blocks = page.split(&fence).skip(1);
    blocks
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect()
}

fn shell(home: &Home, script: &str) -> Command {
    let mut command = home.shell(script);
    command.env("PATH", Path::new(BINARY).parent().unwrap());
    command
}

async fn card(here: &Platform, text: &str, is_direct: bool) -> Shown {
    let wanted = |shown: &Shown| {
        shown.text.contains(text) && shown.chat.direct == is_direct && !shown.controls.is_empty()
    };
    eventually(text, || here.world().find(wanted)).await
}

/// Runs one of the page's commands as the admin, and returns what it printed.
async fn run_as_admin(home: &Home, platforms: &[(&str, Platform)], line: &str) -> String {
    let Some((_, here)) = platforms.iter().find(|(name, _)| line.ends_with(name)) else {
        // The test cannot wait two hours for its escalation.
        let ran = run(shell(home, &line.replace("=2h:", "=5s:"))).await;
        return ran.output().to_owned();
    };
    let is_init = line.contains(" init ");
    let mut line = line.to_owned();
    for (key, value) in here.stand_in.settings() {
        if is_init && key != "platform" {
            line += &format!(" --{} {value}", key.replace('_', "-"));
        }
    }
    let running = Running::start(shell(home, &line));
    let chat = here.stand_in.shared_chat(if is_init { 1 } else { 2 });
    let code = code_of(&running).await;
    send(here, &here.ana, &chat, &code, "Got the pairing code").await;
    if is_init {
        let test = card(here, "test question", false).await;
        here.press(&here.ana, &test, "1. Yes").await;
    }
    running.finish().await.output().to_owned()
}

fn start_job(home: &Home, runner: &Home, commit: &str) -> Running {
    let read = |path: &Path| fs::read_to_string(path).unwrap();
    let presence: serde_json::Value =
        serde_json::from_str(&read(&home.data().join("bridge.json"))).unwrap();
    let job = blocks("yaml");
    let mut command = shell(runner, job.split_once("run: |\n").unwrap().1);
    command
        .env("ASKBRIDGE_URL", presence["url"].as_str().unwrap())
        .env("ASKBRIDGE_TOKEN", read(&home.path().join("deployer.token")))
        .env("ASKBRIDGE_KEYS", read(&home.path().join("keys.json")))
        .env("GITHUB_SHA", commit);
    Running::start(command)
}

#[tokio::test]
async fn twelve_people_on_two_platforms_gate_a_deployment() {
    let (home, runner) = (Home::new(), Home::new());
    let platforms = [
        ("telegram", Platform::telegram().await),
        ("slack", Platform::slack().await),
    ];
    let commands = blocks("sh");
    assert!(commands.lines().count() <= 16);
    let mut printed = String::new();
    for line in commands.lines() {
        assert!(line.starts_with("askbridge "), "{line}");
        printed += &(run_as_admin(&home, &platforms, line).await + "\n");
    }
    println!("{printed}");

    // The admin has finished. Each colleague now comes alone, to one of the two platforms.
    let mut team: BTreeMap<&str, (&Platform, User)> = BTreeMap::new();
    for (number, invitation) in (10..).zip(printed.split("For ").skip(1)) {
        let id = invitation.split_once('.').unwrap().0;
        let (side, here) = (number as usize % 2, &platforms[number as usize % 2].1);
        let line = invitation.lines().nth(1 + side).unwrap();
        let user = here.stand_in.user(number, id);
        let (chat, code) = (
            here.stand_in.direct_chat(&user),
            line.rsplit(' ').next().unwrap(),
        );
        send(here, &user, &chat, code, "Welcome, ").await;
        team.insert(id, (here, user));
    }
    assert_eq!(team.len() + 1, 12);
    let status = run(shell(&home, "askbridge status --json")).await.json();
    assert_eq!(status["without_account"], serde_json::json!([]));
    run(shell(&home, "askbridge check")).await.output();

    run(shell(&home, "askbridge ask Overnight? --no-wait"))
        .await
        .output();
    let status = run(shell(&home, "askbridge status --json")).await.json();
    assert!(status["waiting"][0]["seconds_left"].as_u64().unwrap() > 23 * 3600);

    runner.write("deploy", "#!/bin/sh\necho \"deployed $1\"\n");
    fs::set_permissions(
        runner.path().join("deploy"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let vote = async |id: &str, commit: &str, label: &str| {
        let (here, user) = &team[id];
        let card = card(here, &format!("Deploy {commit} to"), id == "lee").await;
        here.press(user, &card, label).await;
        card
    };
    let job = start_job(&home, &runner, "1111aaa");
    vote("bo", "1111aaa", "2. Hold").await;
    vote("cy", "1111aaa", "2. Hold").await;
    job.finish().await.is(5, "", "");

    let job = start_job(&home, &runner, "2222bbb");
    vote("cy", "2222bbb", "1. Deploy").await;
    let escalated = vote("lee", "2222bbb", "1. Deploy").await;
    assert!(escalated.text.contains("Escalated: "), "{}", escalated.text);
    job.finish()
        .await
        .is(0, "deployed 2222bbb\n", "Verified: cy, Lee");
    for (_, here) in &platforms {
        assert_eq!(here.world().violations(), [""; 0]);
    }
}
