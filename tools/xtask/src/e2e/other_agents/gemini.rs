//! Gemini CLI.

use std::fs;

use anyhow::{Result, ensure};
use askbridge_testkit::eventually;
use serde_json::json;

use super::Programs;
use super::desk::{Desk, questions};
use super::model::Step::{self, Call, Say};

pub async fn run(programs: &Programs) -> Result<()> {
    let mut desk = Desk::new(programs).await?;
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "model": {"name": "gemini-2.5-flash"},
    });
    desk.write(".gemini/settings.json", &settings.to_string())?;
    desk.variables.extend([
        ("GEMINI_API_KEY", "dummy".to_owned()),
        ("GOOGLE_GEMINI_BASE_URL", desk.model.url.clone()),
    ]);
    desk.askbridge(&["install", "gemini", "--follow-ups"])
        .await?;
    in_a_script(&desk).await?;
    in_a_terminal(&desk).await
}

fn command(line: &str) -> Step {
    Call("run_shell_command", json!({"command": line}))
}

async fn in_a_script(desk: &Desk) -> Result<()> {
    println!("Gemini CLI: `-p` asks, starts the bridge, and never waits for a follow-up");
    desk.model.will([
        Call("mcp_askbridge_ask_and_wait", questions()),
        Say("Chosen."),
    ]);
    let gemini = desk.open(&["-p", "Choose"])?;
    let card = desk.card("Which one?").await;
    desk.askbridge(&["away"]).await?;
    desk.reply(&card, "2");
    desk.model.hears(r#""selected":["SQLite"]"#).await;
    gemini.exits().await;
    ensure!(desk.count("Chosen.") == 0);
    Ok(())
}

async fn in_a_terminal(desk: &Desk) -> Result<()> {
    println!(
        "Gemini CLI: ask_user, a notification when it waits, and follow-ups while Ana is away"
    );
    desk.model.will([
        Call("mcp_askbridge_ask_user", questions()),
        command("touch one"),
        Say("Made one."),
    ]);
    let mut terminal = desk.open(&["-i", "Tidy up"])?;
    desk.reply(&desk.card("Which one?").await, "1");
    desk.model.hears(r#""selected":["Postgres"]"#).await;
    let told = desk
        .message(&["Waiting in the terminal", "Run touch one", "Tidy up"])
        .await;
    ensure!(told.controls.is_empty());
    terminal
        .press_until("\r", desk.has_file("shop/one"))
        .await?;
    let closing = desk.card("Made one.").await;
    let read = Call("read_file", json!({"file_path": "src/total.ts"}));
    desk.model.will([read, Say("Read it.")]);
    desk.reply(&closing, "Can you read the totals?");
    desk.model
        .hears(r#"replied: "Can you read the totals?""#)
        .await;
    desk.closes(&closing, "Applied").await;
    let closing = desk.card("Read it.").await;
    desk.askbridge(&["here"]).await?;
    desk.closes(&closing, "in the terminal").await;

    println!(
        "Gemini CLI: nothing for a prompt answered at the desk, and a notification at the end"
    );
    desk.model.will([command("mkdir two"), Say("Made two.")]);
    terminal.press("").await?;
    terminal.enter("once more").await?;
    terminal
        .press_until("\r", desk.has_file("shop/two"))
        .await?;
    // Going away any sooner would make it a follow-up.
    eventually("a notification of the finish waits out the delay", || {
        let mut waiting = fs::read_dir(desk.path(".cache/askbridge/prompts"))
            .ok()?
            .flatten();
        waiting.find(|marker| !marker.file_name().to_string_lossy().contains("call"))
    })
    .await;
    desk.askbridge(&["away"]).await?;
    desk.message(&["Finished", "Made two."]).await;
    ensure!(desk.count("mkdir two") == 0);

    println!("Gemini CLI: with no bridge");
    desk.break_bridge().await?;
    desk.model.will([command("cp one three"), Say("Alone.")]);
    terminal.enter("go on").await?;
    terminal
        .press_until("\r", desk.has_file("shop/three"))
        .await?;
    terminal.shows("Alone.").await;
    terminal.press("").await?;
    terminal.enter("and again").await?;
    desk.model.hears("and again").await;
    Ok(())
}
