//! Ana is away, and works from her phone alone.

use std::fs;

use anyhow::{Result, ensure};
use askbridge_testkit::{Shown, eventually};
use serde_json::{Value, json};

use super::desk::Desk;
use super::script::Step::{Call, Say};
use super::script::{LAST_ASK, PLAN_FILE};
use crate::e2e::coding_agents::Programs;

const TASK: &str = "Fix the totals";

pub async fn run(programs: &Programs) -> Result<()> {
    let desk = Desk::new(programs, &["--permissions", "--follow-ups"]).await?;
    whole_task(&desk).await?;
    three_terminals(&desk).await
}

fn lines(word: &str) -> String {
    let line = |number| format!("export const {word}{number} = sum(cart.items, {number});\n");
    (1..=60).map(line).collect()
}

async fn whole_task(desk: &Desk) -> Result<()> {
    println!("Claude Code: a whole task from chat");
    let file = desk.path("shop/src/total.ts");
    fs::write(&file, lines("gross"))?;
    let plan = |text: &str| Call("Write", json!({"file_path": PLAN_FILE, "content": text}));
    let edit = json!({"file_path": file, "old_string": lines("gross"), "new_string": lines("net")});
    let explanation = json!({"id": LAST_ASK, "text": "Tax was counted twice."});
    let mut steps = vec![
        plan("Rewrite the totals"),
        Call("ExitPlanMode", json!({})),
        plan("Rewrite the totals, and test them"),
        Call("ExitPlanMode", json!({})),
        Call("Read", json!({"file_path": file})),
        Call("Edit", edit.clone()),
        Call("mcp__askbridge__reply", explanation),
        Call("Edit", edit),
    ];
    steps.extend(vec![Call("Bash", json!({"command": "npm test"})); 20]);
    steps.push(Say("The totals are fixed."));
    let settings = fs::read(desk.path(".claude/settings.json"))?;
    let _terminal = desk.open("plan", TASK, steps)?;

    let is_delayed = |ask: &Value| ask["delayed_until"].is_string();
    desk.ask("a delayed plan", is_delayed).await?;
    ensure!(desk.chat.world().messages().is_empty());
    desk.say("/away", None);
    let first = desk.message(&["Approve this plan?", "3. Send back"]).await;
    desk.say("Run the tests too", Some(&first));
    desk.model
        .hears(TASK, r#"sent it back: "Run the tests too""#)
        .await;
    let second = desk.press("and test them", "1. Approve, and ask").await;
    desk.closes(&second, "Applied").await;

    let asked = desk.message(&["Edit src/total.ts?", "1. Allow"]).await;
    desk.say("why?", Some(&asked));
    desk.model.hears(TASK, r#"Ana asks first: "why?""#).await;
    desk.closes(&asked, "The agent got the question").await;
    desk.message(&["Tax was counted twice."]).await;
    ensure!(fs::read_to_string(&file)? == lines("gross"));
    let again = desk.press("Edit src/total.ts?", "1. Allow").await;
    let code = again.text.split(' ').next().unwrap_or_default();
    let messages = desk.chat.world().messages();
    let of_card = messages.iter().filter(|shown| shown.text.starts_with(code));
    let seen: String = of_card.map(|shown| format!("{}\n", shown.text)).collect();
    for (sign, word) in [('-', "gross"), ('+', "net")] {
        for line in lines(word).lines() {
            ensure!(seen.contains(&format!("{sign}{line}\n")), "{line}: {seen}");
        }
    }

    let tests = desk
        .press("Run npm test?", "3. Allow for this session")
        .await;
    ensure!(tests.text.contains("Bash(npm test *)"), "{}", tests.text);
    let mut closing = desk.message(&["The totals are fixed.", "What next?"]).await;
    ensure!(fs::read_to_string(&file)? == lines("net"));
    ensure!(fs::read_to_string(desk.path("npm-runs"))? == "test\n".repeat(20));
    let messages = desk.chat.world().messages();
    ensure!(messages.iter().filter(|m| m.text.contains("npm")).count() == 1);
    ensure!(fs::read(desk.path(".claude/settings.json"))? == settings);
    ensure!(!desk.path("shop/.claude/settings.local.json").exists());

    desk.say("Can you add it to the changelog?", Some(&closing));
    desk.model
        .hears(TASK, r#"replied: "Can you add it to the changelog?""#)
        .await;
    // Without the limit that `install` raises, the ninth reply in a row would start no turn.
    for number in 2..=9 {
        let is_next = |shown: &Shown| !shown.controls.is_empty() && shown.id != closing.id;
        closing = eventually("a follow-up", || desk.chat.world().find(is_next)).await;
        desk.say(&format!("reply {number}"), Some(&closing));
        desk.model.hears(TASK, &format!("reply {number}")).await;
    }
    Ok(())
}

/// All three are in one folder and want the same command, so only their titles tell them apart.
async fn three_terminals(desk: &Desk) -> Result<()> {
    println!("Claude Code: three terminals");
    let tasks = ["Mend the cart", "Mend the search", "Mend the login"];
    let steps = vec![Call("Bash", json!({"command": "npm ci"})), Say("Stopped.")];
    let open = |task| desk.open("default", task, steps.clone());
    let _terminals = [open(tasks[0])?, open(tasks[1])?, open(tasks[2])?];
    for task in tasks {
        desk.message(&[task, "Run npm ci?", "2. Deny"]).await;
    }
    for task in tasks {
        let card = desk.message(&[task, "2. Deny"]).await;
        desk.say(&format!("2 note: not for {task}"), Some(&card));
    }
    for task in tasks.into_iter().rev() {
        let card = desk.message(&[task, "What next?"]).await;
        desk.say(&format!("go on, {task}"), Some(&card));
    }
    for task in tasks {
        desk.model.hears(task, &format!("go on, {task}")).await;
        let heard = desk.model.heard(task);
        ensure!(heard.contains(&format!("not for {task}")));
        ensure!(tasks.iter().filter(|any| heard.contains(*any)).count() == 1);
    }
    Ok(())
}
