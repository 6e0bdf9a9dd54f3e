//! Codex, on its shared app server and without it.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use askbridge_testkit::eventually;
use serde_json::json;
use tokio::time::timeout;

use super::Programs;
use super::desk::{Desk, Terminal, lines, questions};
use super::model::Step::{self, Call, Say};

const CONFIG: &str = ".codex/config.toml";
/// An MCP server with the one tool `book`.
const TRAVEL: &str = r#"while read -r line; do
  case $line in
    *'"initialize"'*) result='"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"travel","version":"1"}';;
    *'"tools/list"'*) result='"tools":[{"name":"book","inputSchema":{"type":"object"}}]';;
    *'"tools/call"'*) result='"content":[]'; echo booked >> "$HOME/bookings";;
    *) continue;;
  esac
  id=${line#*\"id\":}
  echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":{$result}}"
done
"#;

pub async fn run(programs: &Programs) -> Result<()> {
    let desk = Desk::new(programs).await?;
    desk.write("travel.sh", TRAVEL)?;
    desk.write(CONFIG, &config(&desk))?;
    desk.askbridge(&["install", "codex", "--permissions", "--follow-ups"])
        .await?;
    in_a_script(&desk).await?;

    desk.model.will([Say("Shall I plan it?")]);
    let mut terminal = desk.open(&["Fix the totals"])?;
    trust_hooks(&desk, &mut terminal).await?;
    plan(&desk, &mut terminal).await?;
    work(&desk).await?;
    second_terminal(&desk).await?;
    at_the_desk(&desk).await?;
    without_the_server(&desk).await
}

fn config(desk: &Desk) -> String {
    let (project, travel) = (desk.path("shop"), desk.path("travel.sh"));
    format!(
        "model = 'scripted'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\nfeedback.enabled = false\nsandbox_mode = 'read-only'\n\
         features = {{ plugins = false, apps = false, daemon_updates = false }}\n\
         [model_providers.scripted]\nname = 'Scripted'\nwire_api = 'responses'\n\
         base_url = '{}/v1'\n[projects.{project:?}]\ntrust_level = 'trusted'\n\
         [mcp_servers.travel]\ncommand = 'sh'\nargs = [{travel:?}]\nrequired = true\n",
        desk.model.url
    )
}

fn command(line: &str) -> Step {
    let input = json!({"cmd": line, "sandbox_permissions": "require_escalated", "justification": "To check."});
    Call("exec_command", input)
}

async fn in_a_script(desk: &Desk) -> Result<()> {
    println!("Codex: `exec` starts the bridge with its variables, and never waits for a follow-up");
    desk.model.will([
        Call("mcp__askbridge__ask_user", questions()),
        Say("Chosen."),
    ]);
    let flags = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"];
    let codex = desk.open(&["exec", flags[0], flags[1], "Choose"])?;
    let card = desk.card("Which one?").await;
    desk.askbridge(&["away"]).await?;
    desk.reply(&card, "2");
    desk.model.hears(r#""selected":["SQLite"]"#).await;
    codex.exits().await;
    ensure!(desk.count("Chosen.") == 0);
    Ok(())
}

/// The dialog ignores keys at first. Keys that come after it would be a prompt, so the tries are slow.
async fn trust_hooks(desk: &Desk, terminal: &mut Terminal) -> Result<()> {
    terminal.shows("continue").await;
    for _ in 0..10 {
        terminal.press("").await?;
        terminal.press("2\r").await?;
        let is_trusted = || desk.read(CONFIG).contains("trusted_hash").then_some(());
        let trusting = eventually("Codex trusts the hooks", is_trusted);
        if timeout(Duration::from_secs(5), trusting).await.is_ok() {
            return Ok(());
        }
    }
    bail!("Codex never trusted the hooks")
}

async fn plan(desk: &Desk, terminal: &mut Terminal) -> Result<()> {
    println!("Codex: its own question, asked back and answered, and a plan sent back");
    desk.card("Shall I plan it?").await;
    let question = Call("request_user_input", questions());
    desk.model.will([
        question.clone(),
        question,
        Say("<proposed_plan>\n1. Rewrite the totals\n</proposed_plan>"),
        Say("<proposed_plan>\n1. Rewrite the totals\n2. Run the tests\n</proposed_plan>"),
    ]);
    terminal.enter("/plan").await?;
    terminal.enter("Plan it").await?;
    let asked = desk.card("Which one?").await;
    terminal.shows("Postgres").await;
    desk.reply(&asked, "what is it for?");
    desk.model
        .hears(r#"Ana asks first: "what is it for?""#)
        .await;
    desk.closes(&asked, "got the question").await;
    desk.press("Which one?", "1. Postgres").await;
    desk.model.hears(r#"{"db":{"answers":["Postgres"]}}"#).await;
    desk.reply(&desk.card("Approve this plan?").await, "Run the tests too");
    desk.model
        .hears(r#"sent it back: "Run the tests too""#)
        .await;
    Ok(())
}

async fn work(desk: &Desk) -> Result<()> {
    println!("Codex: the plan approved, a 60-line edit, twenty runs for one tap, and a follow-up");
    let patch = format!(
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: src/total.ts\n@@\n{}{}*** End Patch\nEOF",
        lines("-", "gross"),
        lines("+", "net")
    );
    let book = Call("mcp__travel__book", json!({"to": "Rome"}));
    desk.model.will([
        Call("exec_command", json!({"cmd": patch})),
        command("rm -r src"),
    ]);
    desk.model.will(vec![command("npm test"); 20]);
    desk.model
        .will([book.clone(), book, Say("The totals are fixed.")]);
    let config = desk.read(CONFIG);
    desk.press("(2) Run the tests", "1. Approve").await;
    desk.model.hears("Implement the plan.").await;
    desk.press("Edit src/total.ts?", "1. Allow").await;
    desk.has_shown_the_edit()?;
    desk.reply(&desk.card("Run rm -r src?").await, "2 note: keep it");
    desk.model.hears(r#"denied this: "keep it""#).await;
    desk.press("Run npm test?", "3. Allow for this session")
        .await;
    let booking = desk
        .press("Use travel.book?", "3. Allow for this session")
        .await;
    ensure!(booking.text.contains("Rome"), "{}", booking.text);
    desk.card("The totals are fixed.").await;
    ensure!(desk.read("shop/src/total.ts") == lines("", "net"));
    ensure!(desk.read("npm-runs") == "test\n".repeat(20) && desk.count("npm test") == 1);
    ensure!(desk.read("bookings") == "booked\n".repeat(2) && desk.count("travel.book") == 1);
    ensure!(desk.read(CONFIG) == config && !desk.path(".codex/rules").exists());
    Ok(())
}

async fn second_terminal(desk: &Desk) -> Result<()> {
    println!("Codex: two terminals, a subagent's request, and each reply goes to its own");
    desk.model.will([Say("The cart is mended.")]);
    let mut second = desk.open(&["Mend the cart"])?;
    let cart = desk.card("The cart is mended.").await;
    let totals = desk.card("The totals are fixed.").await;
    // The parent and the subagent ask the model at once, so both are given the same step.
    let errand = json!({"message": "Run the errand"});
    desk.model
        .will([Call("multi_agent_v1__spawn_agent", errand)]);
    desk.model.will(vec![command("touch errand"); 2]);
    desk.reply(&totals, "Can you delegate the rest?");
    let heard = desk.model.hears("Can you delegate the rest?").await;
    ensure!(heard.contains("Fix the totals") && !heard.contains("Mend the cart"));
    desk.closes(&totals, "Applied").await;
    let have_asked = || (desk.count("Run touch errand?") == 2).then_some(());
    eventually("both ask", have_asked).await;
    for _ in 0..2 {
        desk.press("Run touch errand?", "1. Allow").await;
    }
    desk.card("Nothing more.").await;
    second.enter("one more thing").await?;
    desk.closes(&cart, "went on in the terminal").await;
    desk.model.hears("one more thing").await;
    Ok(())
}

async fn at_the_desk(desk: &Desk) -> Result<()> {
    println!("Codex: answered at the desk, within the delay and after it");
    desk.askbridge(&["here"]).await?;
    desk.model
        .will([command("touch one"), command("touch two"), Say("Tidied.")]);
    let mut terminal = desk.open(&["Tidy up"])?;
    desk.has_ask("pending", "touch one").await;
    terminal.shows("proceed").await;
    terminal.press("y").await?;
    desk.has_ask("cancelled", "touch one").await;
    desk.askbridge(&["away"]).await?;
    let card = desk.card("Run touch two?").await;
    terminal
        .press_until("\r", desk.has_file("shop/two"))
        .await?;
    desk.closes(&card, "nswered in the terminal").await;
    desk.card("Tidied.").await;
    ensure!(desk.count("touch one") == 0);
    Ok(())
}

async fn without_the_server(desk: &Desk) -> Result<()> {
    println!("Codex: without its shared server while Ana is away, and then with no bridge");
    desk.model
        .will([command("touch alone"), Say("Made it alone.")]);
    let mut terminal = desk.open(&["--no-daemon", "Work alone"])?;
    desk.press("Run touch alone?", "1. Allow").await;
    let closing = desk.card("Made it alone.").await;
    ensure!(desk.path("shop/alone").exists());
    desk.model.will([Say("Added.")]);
    desk.reply(&closing, "add a note");
    desk.model.hears("add a note").await;
    let closing = desk.card("Added.").await;
    desk.askbridge(&["here"]).await?;
    desk.closes(&closing, "in the terminal").await;

    desk.break_bridge().await?;
    desk.model.will([command("touch three")]);
    terminal.enter("go on").await?;
    terminal.shows("proceed").await;
    terminal
        .press_until("\r", desk.has_file("shop/three"))
        .await?;
    desk.model.hears("touch three").await;
    Ok(())
}
