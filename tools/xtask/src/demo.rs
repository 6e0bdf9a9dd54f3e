//! The whole job, for someone with no bot token and no terminal.

use std::path::Path;

use anyhow::{Result, ensure};
use askbridge_testkit::{AGENT_TOKEN, Bridge, Platform, Shown, Team};
use serde_json::json;

use crate::platform::kind;

const CHOICE: &str = "1. Staging";

pub async fn run(binary: &Path) -> Result<()> {
    let team = Team::on_all_three().await;
    let bridge = Bridge::start(binary, &team.config()).await;
    println!("The bridge is running against local stand-ins for Telegram, Slack and Discord.");

    let request = json!({
        "question": "Where should v1.4 go first?",
        "options": ["Staging", "Production"],
    });
    println!("\n1. An agent asks: POST /v1/asks\n\n   {request}");
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request).await;

    println!("\n2. The team sees a card in each chat.");
    for platform in &team.platforms {
        let card = platform.card(&ask, CHOICE).await;
        ensure!(card.control(CHOICE).is_some(), "a card has no buttons");
        print_card(platform, &card);
    }

    let here = &team.platforms[1];
    println!("\n3. Ana presses [{CHOICE}] in {}.", title(here));
    let card = here.card(&ask, CHOICE).await;
    // Whether it is acknowledged in time depends on the machine; the outcome does not.
    here.press(&here.ana, &card, CHOICE).await;
    let ask = agent.settled(&ask).await;

    println!("\n4. All three cards close.");
    for platform in &team.platforms {
        let card = platform.card(&ask, "Answered by Ana").await;
        print_card(platform, &card);
        ensure!(card.controls.is_empty(), "a closed card kept its buttons");
        ensure!(card.text.contains("Staging"), "a card lacks the answer");
        let violations = platform.world().violations();
        ensure!(violations.is_empty(), "refused requests: {violations:?}");
    }

    println!("\n5. The agent gets its answer: GET /v1/asks/ID?wait=90\n");
    let (selected, by) = (&ask["answers"][0]["selected"], &ask["answered_by"]);
    println!("   status       {}", ask["status"]);
    println!("   selected     {selected}");
    println!("   answered_by  {by}");
    ensure!(
        ask["status"] == "answered" && *selected == json!(["Staging"]) && by[0]["person"] == "ana",
        "that is not what Ana answered"
    );
    Ok(())
}

fn print_card(platform: &Platform, card: &Shown) {
    println!("\n   ┌ {}", title(platform));
    for line in card.text.lines().filter(|line| !line.trim().is_empty()) {
        println!("   │ {line}");
    }
    let buttons = card.controls.iter().map(|c| format!(" [{}]", c.label));
    println!("   └{}", buttons.collect::<String>());
}

fn title(platform: &Platform) -> String {
    let kind = kind(platform);
    kind[..1].to_uppercase() + &kind[1..]
}
