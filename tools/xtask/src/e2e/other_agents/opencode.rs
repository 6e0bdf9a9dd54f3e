//! OpenCode, with the plugin that `install` writes.

use anyhow::{Result, ensure};
use serde_json::json;

use super::Programs;
use super::desk::{Desk, Terminal, lines, questions};
use super::model::Step::{self, Call, Say};

pub async fn run(programs: &Programs) -> Result<()> {
    let mut desk = Desk::new(programs).await?;
    configure(&mut desk)?;
    desk.askbridge(&["install", "opencode", "--permissions", "--follow-ups"])
        .await?;
    desk.model.will([Call("askbridge_ask_user", questions())]);
    let mut terminal = desk.open(&["--agent", "plan", "--prompt", "Fix the totals"])?;
    questions_and_plan(&desk, &mut terminal).await?;
    work(&desk).await?;
    at_the_desk(&desk, &mut terminal).await?;

    println!("OpenCode: with no bridge");
    desk.break_bridge().await?;
    desk.model.will([command("chmod +x src")]);
    terminal.enter("go on").await?;
    terminal
        .press_until("\r", desk.model.hears("chmod +x src"))
        .await
}

fn configure(desk: &mut Desk) -> Result<()> {
    let options = json!({"baseURL": format!("{}/v1", desk.model.url), "apiKey": "dummy"});
    let config = json!({
        "model": "anthropic/claude-sonnet-4-5", "autoupdate": false,
        "provider": {"anthropic": {"options": options}},
        "agent": {"build": {"permission": {"bash": "ask", "edit": "ask"}}},
        "permission": {"bash": "ask"},
    });
    desk.write(".config/opencode/opencode.json", &config.to_string())?;
    desk.variables
        .push(("OPENCODE_DISABLE_MODELS_FETCH", "1".to_owned()));
    // Before it loads any plugin, OpenCode downloads a package, unless these say that it has it.
    let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    desk.write(".config/opencode/package-lock.json", &lock.to_string())?;
    desk.write(".config/opencode/node_modules/.keep", "")
}

fn command(line: &str) -> Step {
    Call("bash", json!({"command": line}))
}

async fn questions_and_plan(desk: &Desk, terminal: &mut Terminal) -> Result<()> {
    println!("OpenCode: ask_user, its own question asked back and answered, and a plan sent back");
    let first = desk.card("Which one?").await;
    let question = Call("question", questions());
    desk.model.will([
        question.clone(),
        question,
        Say("Plan: rewrite them."),
        Say("Plan: and test."),
    ]);
    desk.askbridge(&["away"]).await?;
    desk.reply(&first, "2");
    desk.model.hears(r#""selected":["SQLite"]"#).await;
    desk.closes(&first, "SQLite").await;
    let asked = desk.card("Which one?").await;
    terminal.shows("Postgres").await;
    desk.reply(&asked, "what is it for?");
    desk.model
        .hears(r#"Ana asks first: "what is it for?""#)
        .await;
    desk.closes(&asked, "got the question").await;
    desk.press("Which one?", "1. Postgres").await;
    desk.model.hears(r#""Which one?"="Postgres""#).await;
    desk.reply(&desk.card("Plan: rewrite them.").await, "Run the tests too");
    let heard = desk.model.hears("Run the tests too").await;
    ensure!(
        !heard.contains("from plan to build"),
        "the reply ended Plan mode"
    );

    let closing = desk.card("Plan: and test.").await;
    let file = desk.path("shop/src/total.ts");
    let edit =
        json!({"filePath": file, "oldString": lines("", "gross"), "newString": lines("", "net")});
    desk.model
        .will([Call("read", json!({"filePath": file})), Call("edit", edit)]);
    terminal.press("\t").await?;
    terminal.enter("go ahead").await?;
    desk.closes(&closing, "went on in the terminal").await;
    desk.model.hears("from plan to build").await;
    Ok(())
}

async fn work(desk: &Desk) -> Result<()> {
    println!(
        "OpenCode: a 60-line edit, a subagent's request, twenty runs for one tap, a follow-up"
    );
    desk.card("Edit src/total.ts?").await;
    let errand = json!({"description": "Errand", "prompt": "Clean up", "subagent_type": "general"});
    desk.model.will([
        Call("task", errand),
        command("rm -r src"),
        Say("I left it."),
    ]);
    desk.model.will(vec![command("npm test"); 20]);
    desk.model.will([Say("The totals are fixed.")]);
    desk.press("Edit src/total.ts?", "1. Allow").await;
    desk.has_shown_the_edit()?;
    desk.reply(&desk.card("Run rm -r src?").await, "2 note: keep it");
    desk.model.hears(r#"denied this: "keep it""#).await;
    let tests = desk
        .press("Run npm test?", "3. Allow for this session")
        .await;
    ensure!(tests.text.contains("bash: npm test *"), "{}", tests.text);
    let closing = desk.card("The totals are fixed.").await;
    ensure!(desk.read("shop/src/total.ts") == lines("", "net") && desk.count("I left it.") == 0);
    ensure!(desk.read("npm-runs") == "test\n".repeat(20) && desk.count("npm test") == 1);
    desk.model.will([Say("Added.")]);
    desk.reply(&closing, "Can you add it to the changelog?");
    desk.model
        .hears(r#"replied: "Can you add it to the changelog?""#)
        .await;
    desk.closes(&closing, "Applied").await;
    desk.card("Added.").await;
    Ok(())
}

async fn at_the_desk(desk: &Desk, terminal: &mut Terminal) -> Result<()> {
    println!("OpenCode: answered at the desk, within the delay and after it");
    desk.askbridge(&["here"]).await?;
    desk.model
        .will([command("touch one"), command("touch two"), Say("Tidied.")]);
    terminal.enter("Tidy up").await?;
    desk.has_ask("pending", "touch one").await;
    terminal.shows("touch one").await;
    terminal.press("").await?;
    terminal.press("\r").await?;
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
