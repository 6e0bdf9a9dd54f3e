//! `export` and `import` on sled, and the store that the first release wrote.

use std::fs;
use std::path::{Path, PathBuf};

use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Call, Platform, Say, Team, eventually,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::BINARY;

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

/// Every later release must pass this, so the fixture never changes.
#[tokio::test]
async fn the_first_format_opens_and_its_posted_cards_still_work() {
    for is_imported in [false, true] {
        let telegram = Platform::telegram().await;
        show_the_posted_cards(&telegram).await;
        let mut bridge = Bridge::prepare(BINARY, &Team::on(&telegram).config());
        if is_imported {
            let file = fs::read(fixture("export.jsonl")).unwrap();
            bridge.import(&file).await.unwrap();
        } else {
            copy(&fixture("data"), &bridge.home().join("data"));
        }
        bridge.spawn().await;
        let api = bridge.api(AGENT_TOKEN);
        let [pressed, typed, answered] = serde_json::from_value(read("asks.json")).unwrap();

        let card = telegram.card(&pressed, "Pressed?").await;
        telegram.press(&telegram.ana, &card, "2. ").await;
        let card = telegram.card(&typed, "Typed?").await;
        telegram
            .stand_in
            .say(Say::new(&telegram.bo, &card.chat, "2").quoting(&card));
        for ask in [&pressed, &typed] {
            assert_eq!(
                api.settled(ask).await["answers"][0]["selected"],
                json!(["Production"])
            );
        }
        telegram.card(&pressed, "Answered by").await;
        assert_eq!(api.reload(&answered).await["receipt"], answered["receipt"]);
        assert_eq!(
            api.get("/.well-known/jwks.json").await.body,
            read("jwks.json")
        );
        let attachment = api.request(Method::GET, &Api::path(&answered, "/attachments/0"));
        assert_eq!(
            attachment.send().await.unwrap().text().await.unwrap(),
            "all green"
        );
    }
}

/// A new stand-in numbers its messages as the old one did.
async fn show_the_posted_cards(telegram: &Platform) {
    let settings = telegram.stand_in.settings();
    let setting = |key: &str| &settings.iter().find(|(name, _)| *name == key).unwrap().1;
    let bot = Api::new(
        &format!("{}/bot{}", setting("api_url"), setting("token")),
        "",
    );
    for post in read("posts.json").as_array().unwrap() {
        assert_eq!(bot.post("/sendMessage", post).await.status, 200);
    }
}

#[tokio::test]
#[ignore = "writes the fixture of a new format; run it once, with FORMAT_FOLDER changed"]
async fn write_the_fixture() {
    fs::create_dir(fixture("")).expect("a format that has no fixture yet");
    let telegram = Platform::telegram().await;
    let mut bridge = Bridge::start(BINARY, &Team::on(&telegram).config()).await;
    let api = bridge.api(AGENT_TOKEN);
    let pressed = api.ask(question("Pressed?")).await;
    let mut request = question("Typed?");
    request["binding"] = "ops_text".into();
    let typed = api.ask(request).await;
    let mut request = question("Answered?");
    request["binding"] = "desk".into();
    request["attachments"] = json!([{"name": "tests.log", "text": "all green"}]);
    let answered = api.ask(request).await;
    let answer = json!({"answers": [{"selected": ["Staging"]}]});
    let answered = bridge
        .api(ANA_TOKEN)
        .post(&Api::path(&answered, "/answer"), &answer)
        .await
        .body;
    assert!(answered["receipt"].is_string());
    let posts = eventually("both cards are posted", || {
        let requests = telegram.world().requests().into_iter();
        let posts: Vec<Value> = requests
            .filter(|r| r.call == Call::Post)
            .map(|r| r.body)
            .collect();
        (posts.len() == 2).then_some(posts)
    });
    let files = [
        ("posts.json", posts.await.into()),
        ("asks.json", json!([pressed, typed, answered])),
        ("jwks.json", api.get("/.well-known/jwks.json").await.body),
    ];
    for (name, value) in files {
        fs::write(fixture(name), format!("{value:#}\n")).unwrap();
    }
    bridge.terminate().await;
    copy(&bridge.home().join("data/sled"), &fixture("data/sled"));
    fs::copy(bridge.home().join("data/format"), fixture("data/format")).unwrap();
    fs::write(fixture("export.jsonl"), bridge.export().await).unwrap();
}

const FORMAT_FOLDER: &str = "tests/surface/store-1";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(FORMAT_FOLDER)
        .join(name)
}

fn read(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()))
        } else {
            drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap())
        }
    }
}
