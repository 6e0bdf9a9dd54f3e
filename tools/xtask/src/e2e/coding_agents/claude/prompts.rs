//! Single prompts of each kind, in print mode and in a terminal.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use askbridge_testkit::eventually;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::{first_run_done, in_pseudo_terminal, use_model};
use crate::e2e::coding_agents::Programs;
use crate::e2e::coding_agents::rig::{ASK_USER, BOOK, Rig, questions};

const QUESTION_TOOL: &str = "AskUserQuestion";

pub async fn run(programs: &Programs) -> Result<()> {
    println!("Claude Code: ask_user");
    let rig = prepare(programs, ASK_USER, questions(), &[]).await?;
    let claude = in_print_mode(programs, &rig, &[])?;
    rig.press("2. SQLite").await;
    rig.finish(claude, r#""selected":["SQLite"]"#, 1).await?;

    own_question(programs).await?;
    permissions(programs).await?;
    forms(programs).await
}

async fn own_question(programs: &Programs) -> Result<()> {
    println!("Claude Code: its own question, answered in chat");
    let rig = prepare(programs, QUESTION_TOOL, questions(), &[]).await?;
    rig.askbridge(&["away"]).await?;
    let claude = in_terminal(programs, &rig)?;
    dialog(&rig).await;
    rig.press("2. SQLite").await;
    rig.finish(claude, r#""Which one?"="SQLite""#, 1).await?;

    println!("Claude Code: its own question, answered in the terminal");
    let rig = prepare(programs, QUESTION_TOOL, questions(), &[]).await?;
    rig.askbridge(&["away"]).await?;
    let mut claude = in_terminal(programs, &rig)?;
    rig.card("2. SQLite").await;
    choose_first(&rig, &mut claude).await?;
    ensure!(
        rig.card("Answered in the terminal")
            .await
            .controls
            .is_empty()
    );
    rig.finish(claude, r#""Which one?"="Postgres""#, 1).await?;

    println!("Claude Code: its own question, refused in the terminal");
    let rig = prepare(programs, QUESTION_TOOL, questions(), &[]).await?;
    rig.askbridge(&["away"]).await?;
    let mut claude = in_terminal(programs, &rig)?;
    rig.card("2. SQLite").await;
    dialog(&rig).await;
    let closed = tokio::select! {
        card = rig.card("Closed in the terminal") => card,
        typed = keep_typing(&mut claude, b"\x1b") => return typed,
    };
    ensure!(closed.controls.is_empty());
    rig.end(claude).await?;

    println!("Claude Code: its own question, with a bridge that cannot start");
    let rig = prepare(programs, QUESTION_TOOL, questions(), &[]).await?;
    rig.bridge.configure("local_agent = \"nobody\"\n");
    let mut claude = in_terminal(programs, &rig)?;
    choose_first(&rig, &mut claude).await?;
    rig.finish(claude, r#""Which one?"="Postgres""#, 0).await
}

async fn permissions(programs: &Programs) -> Result<()> {
    for (label, told) in [("1. Allow", "made it"), ("2. Deny", "Ana denied this")] {
        println!("Claude Code: a permission request, {label}");
        let input = json!({"command": "touch made && echo made it"});
        let rig = prepare(programs, "Bash", input, &["--permissions"]).await?;
        let claude = in_print_mode(programs, &rig, &[])?;
        rig.card("touch made && echo made it").await;
        rig.press(label).await;
        eventually("the model gets a result", || rig.model.result()).await;
        ensure!(rig.path("project/made").exists() == (label == "1. Allow"));
        rig.finish(claude, told, 1).await?;
    }
    Ok(())
}

async fn forms(programs: &Programs) -> Result<()> {
    for is_wrapped in [false, true] {
        let way = if is_wrapped { "wrapper" } else { "hook" };
        println!("Claude Code: a server's form, through the {way}");
        let rig = prepare(programs, BOOK, json!({}), &["--forms", "travel"]).await?;
        let (node, server) = (&programs.node, &programs.form_server);
        let mut travel = json!({"command": node, "args": [server], "alwaysLoad": true});
        if is_wrapped {
            travel["command"] = json!(programs.askbridge);
            travel["args"] = json!([
                "--config",
                rig.bridge.config_file(),
                "mcp",
                "--",
                node,
                server
            ]);
            // Or the hook would make up for a wrapper that let the form through.
            rig.askbridge(&["install", "claude", "--uninstall"]).await?;
        }
        let servers = json!({"mcpServers": {"travel": travel}}).to_string();
        let flags = ["--mcp-config", &servers, "--allowedTools", BOOK];
        let claude = in_print_mode(programs, &rig, &flags)?;
        rig.card("From MCP server travel").await;
        rig.press("2. Aisle").await;
        rig.finish(claude, "Booked Aisle by round trip", 1).await?;
    }
    Ok(())
}

async fn prepare(
    programs: &Programs,
    tool: &'static str,
    input: Value,
    flags: &[&str],
) -> Result<Rig> {
    let rig = Rig::new(programs, tool, input).await;
    rig.write(".claude.json", &first_run_done(&rig.path("project")))?;
    rig.askbridge(&[&["install", "claude"], flags].concat())
        .await?;
    Ok(rig)
}

fn in_print_mode(programs: &Programs, rig: &Rig, flags: &[&str]) -> Result<Child> {
    let mut claude = rig.command(&programs.claude)?;
    claude.args(["-p", "go", "--permission-mode", "default"]);
    start(rig, claude.args(flags))
}

fn in_terminal(programs: &Programs, rig: &Rig) -> Result<Child> {
    let mut script = rig.command("script")?;
    in_pseudo_terminal(&mut script, &programs.claude, "default", "go");
    start(rig, &mut script)
}

fn start(rig: &Rig, command: &mut Command) -> Result<Child> {
    use_model(command, &rig.model.url);
    command.spawn().context("starting Claude Code")
}

async fn dialog(rig: &Rig) {
    let is_shown = || rig.printed().contains("Postgres").then_some(());
    eventually("the terminal shows the question", is_shown).await;
}

async fn choose_first(rig: &Rig, claude: &mut Child) -> Result<()> {
    dialog(rig).await;
    tokio::select! {
        _ = eventually("the model gets a result", || rig.model.result()) => Ok(()),
        typed = keep_typing(claude, b"\r") => typed,
    }
}

/// Again and again, since a dialog ignores keys at first. Returns only if it fails.
async fn keep_typing(claude: &mut Child, key: &[u8]) -> Result<()> {
    let keyboard = claude.stdin.as_mut().context("no keyboard")?;
    loop {
        keyboard.write_all(key).await?;
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
}
