//! `export` and `import` on sled.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use askbridge_testkit::receiver::Receiver;
use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Bridge, Team, eventually};
use serde_json::{Value, json};

use crate::BINARY;
use crate::support::run;

fn question(text: &str) -> Value {
    json!({"question": text, "options": ["Staging", "Production"], "timeout_seconds": 0})
}

fn without_chat() -> String {
    Team::on_none().config()
}

#[tokio::test]
async fn a_running_or_stopped_bridge_is_exported_and_only_a_whole_file_imported() {
    let mut old = Bridge::start(BINARY, &without_chat()).await;
    let ask = old.api(AGENT_TOKEN).ask(question("Kept?")).await;
    for token in [AGENT_TOKEN, ANA_TOKEN] {
        assert_eq!(old.api(token).get("/v1/control/export").await.status, 401);
    }
    let while_running = old.export().await;
    old.terminate().await;
    for file in [while_running, old.export().await] {
        let mut new = Bridge::prepare(BINARY, &without_chat());
        let refusal = new.import(&file[..file.len() - 10]).await.unwrap_err();
        assert!(refusal.contains("nothing was imported"), "{refusal}");
        assert!(
            new.import(&file)
                .await
                .unwrap()
                .contains("Imported 1 ask into")
        );
        new.spawn().await;
        assert_eq!(new.api(AGENT_TOKEN).reload(&ask).await, ask);
    }
}

#[tokio::test]
async fn a_folder_with_no_store_is_not_taken_for_an_empty_one() {
    let bridge = Bridge::prepare(BINARY, &without_chat());
    let output = bridge.command(&["export"]).output().await.unwrap();
    assert_eq!((output.status.code(), output.stdout), (Some(1), vec![]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("holds no askbridge data"));
}

#[tokio::test]
async fn only_the_bridge_and_backups_need_the_database_url() {
    let config = format!("database_url = \"${{DATABASE_URL}}\"\n{}", without_chat());
    let bridge = Bridge::prepare(BINARY, &config);
    assert!(
        bridge
            .command(&["stop"])
            .output()
            .await
            .unwrap()
            .status
            .success()
    );
    for (url, mend) in [
        (None, "variable DATABASE_URL"),
        (Some("mysql://u:secret@db"), "postgres://"),
    ] {
        let mut export = bridge.command(&["export"]);
        export.envs(url.map(|url| ("DATABASE_URL", url)));
        let said = String::from_utf8(export.output().await.unwrap().stderr).unwrap();
        assert!(said.contains(mend) && !said.contains("secret"), "{said}");
    }
}

#[tokio::test]
async fn an_exported_file_is_private_whatever_the_shell_made_it() {
    let bridge = Bridge::start(BINARY, &without_chat()).await;
    let path = bridge.home().join("backup.jsonl");
    let file = File::create(&path).unwrap();
    file.set_permissions(Permissions::from_mode(0o644)).unwrap();
    let status = bridge.command(&["export"]).stdout(file).status().await;
    assert!(status.unwrap().success());
    let mode = fs::metadata(path).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[tokio::test]
async fn a_restore_must_say_what_becomes_of_open_asks_and_cancelling_closes_their_cards() {
    let team = Team::on_all_three().await;
    let mut old = Bridge::start(BINARY, &team.config()).await;
    let ask = old.api(AGENT_TOKEN).ask(question("Still open?")).await;
    for platform in &team.platforms {
        platform.card(&ask, "Still open?").await;
    }
    old.terminate().await;
    let path = old.home().join("backup.jsonl");
    fs::write(&path, old.export().await).unwrap();

    let receiver = Receiver::start().await;
    let mut new = Bridge::prepare(BINARY, &receiver.subscribe("deployer", &team.config()));
    let import = |arguments: &[&str]| {
        let mut command = new.command(arguments);
        command.stdin(File::open(&path).unwrap());
        run(command)
    };
    import(&["import"])
        .await
        .is(1, "", "add `--open-asks keep`");
    import(&["import", "--open-asks", "cancel"])
        .await
        .is(0, "", "Imported 1 ask");
    new.spawn().await;
    assert_eq!(
        new.api(AGENT_TOKEN).reload(&ask).await["status"],
        "cancelled"
    );
    for platform in &team.platforms {
        platform.card(&ask, "Cancelled").await;
    }
    let told = eventually("the webhook is called", || receiver.received().pop())
        .await
        .json();
    assert_eq!(
        [&told["type"], &told["data"]["id"], &told["data"]["status"]],
        [&json!("ask.resolved"), &ask["id"], &json!("cancelled")]
    );
}
