//! Ana answers in the terminal, or nobody answers, and chat is told the truth.

use std::fs;

use anyhow::{Result, ensure};
use askbridge_testkit::eventually;
use serde_json::{Value, json};

use super::desk::Desk;
use super::script::Step::{self, Call, Say};
use crate::e2e::coding_agents::Programs;
use crate::e2e::coding_agents::rig::{ASK_USER, questions};

pub async fn run(programs: &Programs) -> Result<()> {
    let desk = Desk::new(programs, &["--permissions", "--follow-ups"]).await?;
    terminal_first(&desk).await?;
    desk.set_hook_flags("--delay 0s --wait 3s")?;
    tokio::try_join!(background_subagent(&desk), print_mode(&desk))?;
    tokio::try_join!(without_permissions(programs), bridge_down(desk)).map(drop)
}

fn bash(command: &str) -> Step {
    Call("Bash", json!({"command": command}))
}

async fn exists(desk: &Desk, name: &str) {
    let exists = || desk.path(name).exists().then_some(());
    eventually(&format!("{name} exists"), exists).await;
}

async fn terminal_first(desk: &Desk) -> Result<()> {
    println!("Claude Code: answered at the desk, within the delay and after it");
    let task = "Tidy up";
    let slow = "touch begun; until test -e release; do sleep 0.1; done";
    let steps = vec![bash("touch one"), bash(slow), Say("Tidied."), Say("More.")];
    let mut terminal = desk.open("default", task, steps)?;
    let first = desk.ask("an ask", |_| true).await?;
    terminal.confirm_until(exists(desk, "shop/one")).await?;
    let is_withdrawn = |ask: &Value| ask["id"] == first["id"] && ask["status"] == "cancelled";
    desk.ask("a withdrawn ask", is_withdrawn).await?;
    ensure!(desk.chat.world().messages().is_empty());

    desk.askbridge(&["away"]).await?;
    let card = desk.message(&["touch begun", "2. Deny"]).await;
    terminal.confirm_until(exists(desk, "shop/begun")).await?;
    // The command still runs, and Ana's phone has yet to show that the card has closed.
    desk.chat.press(&desk.chat.ana, &card, "2. Deny").await;
    desk.closes(&card, "nswered in the terminal").await;
    let ask = desk
        .ask("the second ask", |ask| ask["id"] != first["id"])
        .await?;
    ensure!(ask["effect"] == "answered_in_terminal" && ask["collected_at"].is_null());
    fs::write(desk.path("shop/release"), "")?;

    let closing = desk.message(&["Tidied.", "What next?"]).await;
    terminal.type_in("one more thing").await?;
    terminal.type_in("\r").await?;
    desk.model.hears(task, "one more thing").await;
    desk.closes(&closing, "went on in the terminal").await;
    desk.askbridge(&["here"]).await
}

async fn background_subagent(desk: &Desk) -> Result<()> {
    println!("Claude Code: a background subagent that chat does not answer");
    let errand = "Run the errand";
    desk.model.script(errand, vec![bash("touch errand")]);
    let input = json!({"description": "Errand", "prompt": errand, "run_in_background": true});
    let mut terminal = desk.open("default", "Hand out an errand", vec![Call("Agent", input)])?;
    desk.message(&["Run touch errand?", "waits in the terminal"])
        .await;
    terminal.confirm_until(exists(desk, "shop/errand")).await
}

async fn print_mode(desk: &Desk) -> Result<()> {
    println!("Claude Code: a run with -p that chat does not answer");
    let task = "Run by night";
    let claude = desk.start(desk.print_mode(task), task, vec![bash("touch night")])?;
    claude.exits().await?;
    desk.message(&["Run touch night?", "Expired"]).await;
    ensure!(!desk.path("shop/night").exists());
    Ok(())
}

async fn without_permissions(programs: &Programs) -> Result<()> {
    println!("Claude Code: an unanswered ask_user, and a prompt that chat cannot decide");
    let desk = Desk::new(programs, &[]).await?;
    desk.askbridge(&["away"]).await?;
    let steps = vec![Call(ASK_USER, questions()), bash("touch private")];
    let _terminal = desk.open("default", "Ship it", steps)?;
    let told = desk
        .message(&["Waiting in the terminal for a permission", "Ship it"])
        .await;
    ensure!(told.controls.is_empty() && !told.text.contains("private"));
    // A call that is moved to the background gives the model no result.
    let heard = desk.model.heard("Ship it");
    ensure!(heard.contains(r#""status":"pending""#), "{heard}");
    Ok(())
}

async fn bridge_down(mut desk: Desk) -> Result<()> {
    println!("Claude Code: every hook, with a bridge that cannot start");
    desk.bridge.kill().await;
    desk.bridge.configure("local_agent = \"nobody\"\n");
    let task = "Work alone";
    let mut terminal = desk.open("default", task, vec![bash("touch alone"), Say("Finished.")])?;
    terminal.confirm_until(exists(&desk, "shop/alone")).await?;
    terminal.shows("Finished.").await;
    terminal.type_in("and again").await?;
    terminal.type_in("\r").await?;
    desk.model.hears(task, "and again").await;
    ensure!(!desk.model.heard(task).contains("left to the terminal"));
    Ok(())
}
