use std::fs;
use std::os::unix::fs::PermissionsExt;

use askbridge_testkit::{Chat, Fault, Platform, Rule, eventually};
use serde_json::json;
use tokio::process::Command;

use crate::support::{Home, Ran, Running, Terminal, id, run};
use crate::{code_of, send};

const FOLDER: &str = ".config/askbridge";

fn setting(platform: &Platform, key: &str) -> String {
    let mut settings = platform.stand_in.settings().into_iter();
    settings.find(|(name, _)| *name == key).unwrap().1
}

pub fn from_flags(home: &Home, platform: &Platform) -> Command {
    let mut command = home.command(&["init", "--listen", "127.0.0.1:0"]);
    for (key, value) in platform.stand_in.settings() {
        command.args([format!("--{}", key.replace('_', "-")), value]);
    }
    command
}

pub async fn press(platform: &Platform, question: &str, label: &str) {
    let card = eventually("the card arrives", || {
        platform
            .world()
            .find(|shown| shown.text.contains(question) && !shown.controls.is_empty())
    });
    platform.press(&platform.ana, &card.await, label).await;
}

pub async fn pair_and_answer(platform: &Platform, chat: &Chat, code: &str) {
    send(platform, &platform.ana, chat, code, "Got the pairing code").await;
    press(platform, "test question", "1. Yes").await;
}

async fn init(home: &Home, platform: &Platform, chat: &Chat) -> Ran {
    let init = Running::start(from_flags(home, platform));
    pair_and_answer(platform, chat, &code_of(&init).await).await;
    init.finish().await
}

async fn reaches_an_answer(platform: &Platform, chat: &Chat) {
    let home = Home::new();
    let ran = init(&home, platform, chat).await;
    let own_token = ran.output();
    assert!(ran.stderr.contains("was answered by"), "{ran:?}");

    let folder = home.path().join(FOLDER);
    let config = fs::read_to_string(folder.join("config.toml")).unwrap();
    let log = fs::read_to_string(home.data().join("bridge.log")).unwrap();
    for secret in platform
        .stand_in
        .secrets()
        .iter()
        .map(String::as_str)
        .chain([own_token])
    {
        assert!(!format!("{config}{log}{}", ran.stderr).contains(secret));
    }
    for file in fs::read_dir(folder).unwrap() {
        let mode = file.unwrap().metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }

    let asking = Running::start(home.command(&["ask", "Go on?", "-o", "Sure", "--json"]));
    press(platform, "Go on?", "1. Sure").await;
    let ask = asking.finish().await.json();
    assert_eq!(ask["answered_by"][0]["person"], "admin");
    assert_eq!(ask["deliveries"][0]["chat"], chat.id);
    let mut login = home.command(&["login"]);
    login.env("ASKBRIDGE_TOKEN", own_token);
    assert!(run(login).await.output().contains("/login/"));
    assert_eq!(platform.world().violations(), [""; 0]);
}

#[tokio::test]
async fn on_telegram() {
    let telegram = Platform::telegram().await;
    reaches_an_answer(&telegram, &telegram.thread).await;
}

#[tokio::test]
async fn on_slack() {
    let slack = Platform::slack().await;
    reaches_an_answer(&slack, &slack.shared).await;
}

#[tokio::test]
async fn on_discord() {
    let discord = Platform::discord().await;
    reaches_an_answer(&discord, &discord.direct).await;
}

#[tokio::test]
async fn at_a_terminal_a_token_is_hidden_trimmed_and_asked_for_again() {
    let (home, telegram) = (Home::new(), Platform::telegram().await);
    let (url, token) = (setting(&telegram, "api_url"), setting(&telegram, "token"));
    let init = home.command(&["init", "--listen", "127.0.0.1:0", "--api-url", &url]);
    let terminal = Terminal::open(init, 100);
    terminal.at("Type 1, 2, 3 or 4", " TELEGRAM \r").await;
    terminal.at("Paste the bot token", "1:wrong\r").await;
    terminal.shows("That did not work").await;
    let pasted = format!("\u{FEFF} \"{token}\"\u{A0} \r");
    terminal.at("Paste the bot token", &pasted).await;
    assert!(!terminal.shows("PAIR-").await.contains(&token));
    let code = format!("/start PAIR-{}", terminal.shows("\r\n").await);
    pair_and_answer(&telegram, &telegram.direct, &code).await;
    terminal.shows("All set").await;
    assert_eq!(terminal.finish().await.0, Some(0));
}

#[tokio::test]
async fn at_a_terminal_a_name_is_asked_for_where_the_chat_gives_none() {
    let (home, slack) = (Home::new(), Platform::slack().await);
    let terminal = Terminal::open(from_flags(&home, &slack), 100);
    terminal.shows("PAIR-").await;
    let code = format!("PAIR-{}", terminal.shows("\r\n").await);
    tokio::join!(
        pair_and_answer(&slack, &slack.direct, &code),
        terminal.at("Your name", "Zoë\r")
    );
    terminal.shows("answered by Zoë").await;
    assert_eq!(terminal.finish().await.0, Some(0));
}

#[tokio::test]
async fn it_takes_over_the_open_asks_of_a_bridge_with_no_configuration() {
    let (home, slack) = (Home::new(), Platform::slack().await);
    let waiting = Running::start(home.command(&["ask", "Still there?", "--json"]));
    let ask = waiting.ask().await;
    let old_admin = fs::read_to_string(home.data().join("admin.token")).unwrap();
    let ran = init(&home, &slack, &slack.direct).await;
    assert!(ran.stderr.contains("Taking over"), "{ran:?}");

    let answer = |token: &str| {
        let mut answer = home.command(&["answer", id(&ask), "still here"]);
        answer.env("ASKBRIDGE_TOKEN", token);
        run(answer)
    };
    answer(&old_admin)
        .await
        .is(1, "", "not in the bridge's configuration");
    answer(ran.output()).await.output();
    let ask = waiting.finish().await.json();
    assert_eq!(
        json!([ask["answers"][0]["text"], ask["answered_by"][0]["via"]]),
        json!(["still here", "api"])
    );
}

#[tokio::test]
async fn a_second_run_adds_a_platform_for_the_same_person() {
    let (telegram, slack) = (Platform::telegram().await, Platform::slack().await);
    let home = Home::new();
    init(&home, &telegram, &telegram.shared).await.output();
    init(&home, &slack, &slack.shared)
        .await
        .is(0, "", "All set");
    let people = run(home.command(&["person", "list"])).await;
    let accounts = format!("telegram:{}, slack:{}", telegram.ana.id, slack.ana.id);
    assert!(people.output().contains(&accounts), "{people:?}");
    assert_eq!(people.output().lines().count(), 2);
}

#[tokio::test]
async fn a_refused_token_or_a_bad_flag_writes_nothing() {
    let (home, telegram) = (Home::new(), Platform::telegram().await);
    run(home.command(&["init"]))
        .await
        .is(1, "", "--platform and --token");
    let mut badly_named = from_flags(&home, &telegram);
    badly_named.args(["--person", "a b"]);
    run(badly_named).await.is(1, "", "nothing was changed");
    telegram.world().arrange(Rule::new(Fault::Unauthorised));
    run(from_flags(&home, &telegram))
        .await
        .is(1, "", "nothing was changed");
    assert!(!home.path().join(FOLDER).exists());
}

#[tokio::test]
async fn a_refused_app_token_writes_nothing_and_names_the_mend() {
    let (home, slack) = (Home::new(), Platform::slack().await);
    let mut init = home.command(&["init", "--platform", "slack", "--app-token", "xapp-wrong"]);
    init.args(["--token", &setting(&slack, "token")]);
    init.args(["--api-url", &setting(&slack, "api_url")]);
    let mend = "with the scope connections:write: generate one under Basic Information";
    run(init).await.is(1, "", mend);
    assert!(!home.path().join(FOLDER).exists());
}
