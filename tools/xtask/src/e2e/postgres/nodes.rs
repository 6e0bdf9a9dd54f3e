//! Three nodes while nothing goes wrong.

use std::time::Duration;

use anyhow::Result;
use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, Browser, Call, Fault, Platform, Reply, Rule, Say, Team,
    eventually, until,
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Rig, all_cards_show, question};
use crate::cluster::{self, Frames};

pub async fn any_node(rig: &Rig) -> Result<()> {
    let team = Team::on_all_three().await;
    let url = rig.postgres.database("any_node")?;
    let nodes = cluster::start_three(&rig.binary, &url, &team.config()).await;
    let [a, b, c] = &nodes;

    // An upload to one, an ask at another, and the waiter at the third.
    let log = "a line of the log\n".repeat(9000);
    let upload = a
        .api(AGENT_TOKEN)
        .request(Method::POST, "/v1/attachments?name=build.log");
    let upload = Reply::to(upload.body(log.clone())).await?.body;
    let mut request = question("Where first?");
    request["attachments"] = json!([{"id": upload["id"]}]);
    let ask = b.api(AGENT_TOKEN).ask(request).await;
    let download = c
        .api(ANA_TOKEN)
        .request(Method::GET, &Api::path(&ask, "/attachments/0"));
    assert!(download.send().await?.text().await? == log);
    all_cards_show(&team, &ask, "Where first?").await;
    let slack = &team.platforms[1];
    slack
        .press(&slack.ana, &slack.card(&ask, "Where first?").await, "1. ")
        .await;
    assert_eq!(c.api(AGENT_TOKEN).settled(&ask).await["status"], "answered");
    all_cards_show(&team, &ask, "Answered by").await;

    let first = Frames::after(a.api(AGENT_TOKEN), Frames::START)
        .next()
        .await;
    let second = Frames::after(b.api(AGENT_TOKEN), &first.id).next().await;
    assert_eq!(
        [first.event, second.event],
        ["ask.requested", "ask.delivered"]
    );

    let keys = async |api: Api| api.get("/.well-known/jwks.json").await.body;
    let before = keys(b.api("")).await;
    let rotated = a
        .api(ANA_TOKEN)
        .post("/v1/keys/rotate", &Value::Null)
        .await
        .body;
    assert_eq!(rotated["keys"][1], before["keys"][0]);
    assert_eq!(
        [keys(b.api("")).await, keys(c.api("")).await],
        [rotated.clone(), rotated]
    );

    let link = a.api(ANA_TOKEN).post("/v1/logins", &Value::Null).await.body;
    let link = link["path"].as_str().expect("a link");
    let browser = Browser::open(c, &(b.url() + link)).await;
    assert_eq!(browser.get("/inbox/start").await.status, 200);
    let again = Browser::http().post(a.url() + link).send().await?;
    assert_ne!(again.status(), 303);

    // Only one node hears Telegram, so two of these codes are spent on another than made them.
    let telegram = &team.platforms[0];
    for node in &nodes {
        let control =
            node.api(std::fs::read_to_string(node.home().join("data/control.token"))?.trim());
        let begun = control
            .post("/v1/control/pairings", &json!({"seconds": 600}))
            .await
            .body;
        let [id, code] = ["id", "code"].map(|key| begun[key].as_str().expect("a pairing"));
        telegram
            .stand_in
            .say(Say::new(&telegram.ana, &telegram.direct, code));
        let pairing = format!("/v1/control/pairings/{id}");
        until("the code is spent", async || {
            control.get(&pairing).await.body["status"] == "paired"
        })
        .await;
    }

    let sockets = |platform: &Platform| {
        let requests = platform.world().requests().into_iter();
        requests
            .filter(|request| request.call == Call::Listen)
            .count()
    };
    assert!(sockets(slack) >= 3);
    for platform in &team.platforms {
        assert_eq!(platform.world().violations(), [""; 0]);
    }
    Ok(())
}

/// A group on Telegram takes a burst of five, and then one post every four seconds.
pub async fn pacing(rig: &Rig) -> Result<()> {
    const ASKS: usize = 7;
    let telegram = Platform::telegram().await;
    let config = Team::on(&telegram).config().replace("pace = false", "");
    let nodes = cluster::start_three(&rig.binary, &rig.postgres.database("pacing")?, &config).await;
    for node in nodes.iter().cycle().take(ASKS) {
        node.api(AGENT_TOKEN).ask(question("Paced?")).await;
    }
    let posts = eventually("every card is posted", || {
        let mut posts = telegram.world().requests();
        posts.retain(|request| request.call == Call::Post);
        (posts.len() == ASKS).then_some(posts)
    });
    let posts = posts.await;
    // Three nodes, each with a burst of its own, would have posted them all at once.
    let took = posts[ASKS - 1].at - posts[0].at;
    assert!(took > Duration::from_secs(5), "{took:?}");
    Ok(())
}

/// As in the middle of a rolling change to the configuration.
pub async fn lacking(rig: &Rig) -> Result<()> {
    let telegram = Platform::telegram().await;
    let url = rig.postgres.database("lacking")?;
    let mut old = cluster::node(&rig.binary, &url, &Team::on_none().config());
    let mut new = cluster::node(&rig.binary, &url, &Team::on(&telegram).config());
    tokio::join!(cluster::start(&mut old), cluster::start(&mut new));
    for _ in 0..5 {
        let ask = new.api(AGENT_TOKEN).ask(question("Who posts?")).await;
        telegram.card(&ask, "Who posts?").await;
    }

    // That no node has the connection may be a slip, so its cards wait for one that has it.
    telegram
        .world()
        .arrange(Rule::new(Fault::Down).on(Call::Post));
    let ask = new.api(AGENT_TOKEN).ask(question("And now?")).await;
    new.terminate().await;
    let waited = old.api(AGENT_TOKEN).get(&Api::path(&ask, "?wait=7")).await;
    assert_eq!(waited.body["status"], "pending");
    telegram.world().heal();
    cluster::start(&mut new).await;
    let card = telegram.card(&ask, "And now?").await;
    telegram.press(&telegram.ana, &card, "1. ").await;
    assert_eq!(
        old.api(AGENT_TOKEN).settled(&ask).await["status"],
        "answered"
    );
    Ok(())
}
