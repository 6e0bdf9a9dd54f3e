//! `export` and `import` between the two back ends, with cards left open across each move.

use anyhow::Result;
use askbridge_testkit::{AGENT_TOKEN, Bridge, Say, Team};
use serde_json::Value;

use super::{Rig, all_cards_show, question};
use crate::cluster::{self, Frames};

pub async fn there_and_back(rig: &Rig) -> Result<()> {
    let team = Team::on_all_three().await;
    let mut on_sled = Bridge::start(&rig.binary, &team.config()).await;
    let mut asks = Vec::new();
    for _ in 0..6 {
        let mut request = question("After the move?");
        request["metadata"] = serde_json::json!({"awkward": "\0'\\ 界😀"});
        asks.push(on_sled.api(AGENT_TOKEN).ask(request).await);
    }
    let mut frames = Frames::after(on_sled.api(AGENT_TOKEN), Frames::START);
    let mut cursor = String::new();
    for _ in 0..asks.len() * 4 {
        cursor = frames.next().await.id;
    }
    let keys = async |bridge: &Bridge| bridge.api("").get("/.well-known/jwks.json").await.body;
    let first_keys = keys(&on_sled).await;
    let file = on_sled.export().await;
    on_sled.terminate().await;

    let mut on_postgres = cluster::node(
        &rig.binary,
        &rig.postgres.database("moving")?,
        &team.config(),
    );
    let cut = on_postgres
        .import(&file[..file.len() - 40])
        .await
        .unwrap_err();
    assert!(
        cut.contains("nothing was imported") && cut.contains("cut short"),
        "{cut}"
    );
    assert_eq!(
        rig.postgres
            .sql("moving", "SELECT count(*) FROM askbridge.records")?,
        "0"
    );
    cluster::start(&mut on_postgres).await;
    assert!(
        on_postgres
            .import(&file)
            .await
            .unwrap_err()
            .contains("stop every node")
    );
    on_postgres.terminate().await;
    on_postgres.import(&file).await.expect("an import");
    assert!(
        on_postgres
            .import(&file)
            .await
            .unwrap_err()
            .contains("already holds asks")
    );
    assert!(items(&on_postgres.export().await) == items(&file));

    cluster::start(&mut on_postgres).await;
    for (platform, ask) in team.platforms.iter().zip(&asks) {
        platform
            .press(
                &platform.ana,
                &platform.card(ask, "After the move?").await,
                "1. ",
            )
            .await;
        assert_answered(&team, &on_postgres, ask).await;
    }
    let next = Frames::after(on_postgres.api(AGENT_TOKEN), &cursor)
        .next()
        .await;
    assert_eq!(
        (&*next.event, &next.ask["id"]),
        ("ask.resolved", &asks[0]["id"])
    );
    let file = on_postgres.export().await;
    on_postgres.terminate().await;

    let mut back = Bridge::prepare(&rig.binary, &team.config());
    back.import(&file).await.expect("an import");
    assert!(items(&back.export().await) == items(&file));
    cluster::start(&mut back).await;
    for (platform, ask) in team.platforms.iter().zip(&asks[3..]) {
        let card = platform.card(ask, "After the move?").await;
        platform
            .stand_in
            .say(Say::new(&platform.bo, &card.chat, "2").quoting(&card));
        assert_answered(&team, &back, ask).await;
    }
    assert_eq!(keys(&back).await, first_keys);
    Ok(())
}

async fn assert_answered(team: &Team, bridge: &Bridge, ask: &Value) {
    let settled = bridge.api(AGENT_TOKEN).settled(ask).await;
    assert_eq!(
        (&settled["status"], &settled["metadata"]),
        (&"answered".into(), &ask["metadata"])
    );
    all_cards_show(team, ask, "Answered by").await;
}

/// An export's lines, sorted, without the header and the trailer, which hold the time.
fn items(file: &[u8]) -> Vec<&[u8]> {
    let lines: Vec<&[u8]> = file.split_inclusive(|byte| *byte == b'\n').collect();
    let mut items = lines[1..lines.len() - 1].to_vec();
    items.sort_unstable();
    items
}
