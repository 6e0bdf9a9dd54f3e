//! The bridge that commands find, start and stop on this machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use askbridge_testkit::BO_TOKEN;
use futures::future::join_all;
use serde_json::json;

use crate::support::{Home, Running, config, id, run};

const USUAL_FILE: &str = ".config/askbridge/config.toml";

fn with_local_agent() -> String {
    format!(
        "[server]\nlisten = \"127.0.0.1:0\"\nlocal_agent = \"reviewer\"\n{}",
        config()
    )
}

#[tokio::test]
async fn with_no_configuration_the_printed_command_answers() {
    let home = Home::new();
    run(home.command(&["list"])).await.is(1, "", "not running");
    let asking = Running::start(home.command(&["ask", "Go?", "-o", "Yes", "-o", "No", "--json"]));
    let printed = asking.says("To answer it, run: ").await;
    run(home.shell(&format!("{printed} No")))
        .await
        .is(0, "", "answered");
    let ask = asking.finish().await.json();
    assert_eq!(ask["answers"][0]["selected"], json!(["No"]));
    assert_eq!(ask["answered_by"][0]["via"], "local");
    for (name, mode) in [("", 0o700), ("agent.token", 0o600), ("admin.token", 0o600)] {
        assert_eq!(
            fs::metadata(home.data().join(name))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            mode
        );
    }
    run(home.command(&["stop"])).await.is(0, "", "Stopped");
    run(home.command(&["stop"])).await.is(0, "", "not running");
    run(home.command(&["ask", "Again?", "--no-wait"]))
        .await
        .output();
    run(home.command(&["wait", id(&ask)]))
        .await
        .is(0, "No\n", "answered");
}

#[tokio::test]
async fn an_answer_that_any_local_program_could_give_meets_no_requirement() {
    let home = Home::new();
    let asking = Running::start(home.command(&["ask", "Go?", "-o", "Yes", "--require", "Yes"]));
    let ask = asking.ask().await;
    run(home.command(&["answer", id(&ask), "Yes"]))
        .await
        .output();
    asking.finish().await.is(5, "Yes\n", "askbridge init");
    run(home.command(&["wait", id(&ask), "--require", "Yes"]))
        .await
        .is(5, "Yes\n", "askbridge init");
}

#[tokio::test]
async fn racing_asks_start_one_bridge() {
    let home = Home::new();
    let all = join_all((0..6).map(|_| run(home.command(&["ask", "Go?", "--no-wait"])))).await;
    let list = run(home.command(&["list"])).await;
    assert_eq!(list.output().lines().count(), 6);
    assert!(all.iter().all(|ran| list.stdout.contains(ran.output())));
    let log = fs::read_to_string(home.data().join("bridge.log")).unwrap();
    assert!(
        log.matches("listening on").count() == 1 && !log.contains("error"),
        "{log}"
    );
}

#[tokio::test]
async fn start_up_errors_are_printed() {
    let home = Home::new();
    let mut asking = home.command(&["ask", "Go?"]);
    asking.env("ASKBRIDGE_LISTEN", "8080");
    run(asking).await.is(1, "", "ASKBRIDGE_LISTEN must be");
    home.write(
        USUAL_FILE,
        with_local_agent().replace(BO_TOKEN, "${BO_TOKEN}"),
    );
    let said = "line 7: people.bo.token needs the environment variable BO_TOKEN";
    run(home.command(&["ask", "Go?"])).await.is(1, "", said);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    home.write(
        USUAL_FILE,
        with_local_agent().replace("127.0.0.1:0", &address),
    );
    run(home.command(&["ask", "Go?"]))
        .await
        .is(1, "", &format!("cannot listen on {address}"));
    home.write(USUAL_FILE, config());
    run(home.command(&["ask", "Go?"]))
        .await
        .is(1, "", "local_agent");
}

#[tokio::test]
async fn with_a_file_the_local_agent_asks_and_only_a_token_answers() {
    let home = Home::new();
    home.write("my team.toml", with_local_agent());
    let asking =
        Running::start(home.command(&["ask", "Go?", "--json", "--config", "my team.toml"]));
    let line = format!("cd / && {} fine", asking.says("To answer it, run: ").await);
    run(home.shell(&line))
        .await
        .is(1, "", "a person's own token");
    home.write("bo.token", format!("{BO_TOKEN}\n"));
    let as_bo = home.shell(&format!("{line} --token-file \"$HOME/bo.token\""));
    run(as_bo).await.is(0, "", "answered by Bo");
    let ask = asking.finish().await.json();
    assert_eq!(
        json!([ask["agent"], ask["answered_by"][0]["via"]]),
        json!(["reviewer", "api"])
    );
}

#[tokio::test]
async fn a_new_file_retires_the_unconfigured_bridge_and_its_admin() {
    let home = Home::new();
    run(home.command(&["ask", "Go?", "--no-wait"]))
        .await
        .output();
    home.write(USUAL_FILE, with_local_agent());
    run(home.command(&["ask", "Go?", "--no-wait"]))
        .await
        .is(1, "", "askbridge stop");
    run(home.command(&["stop"])).await.is(0, "", "Stopped");
    run(home.command(&["ask", "Go?", "--no-wait"]))
        .await
        .output();
    let mut as_admin = home.command(&["list"]);
    as_admin.env(
        "ASKBRIDGE_TOKEN",
        fs::read_to_string(home.data().join("admin.token")).unwrap(),
    );
    run(as_admin)
        .await
        .is(1, "", "not in the bridge's configuration");
}
