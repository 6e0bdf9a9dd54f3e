//! Nodes and the database going away, one fault at a time.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Result;
use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, Bridge, Call, Fault, Platform, Rule, Say, Team, eventually, until,
};
use futures::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Rig, all_cards_show, question};
use crate::cluster::{self, Balancer, Postgres};

/// Two nodes, of which the first holds every lease.
async fn leader_and_follower(rig: &Rig, url: &str, team: &Team) -> [Bridge; 2] {
    let mut nodes = [(); 2].map(|()| cluster::node(&rig.binary, url, &team.config()));
    for node in &mut nodes {
        cluster::start(node).await;
    }
    nodes
}

async fn all_are_recorded(agent: &Api, ask: &Value) {
    let sent = async || {
        let deliveries = agent.reload(ask).await["deliveries"].clone();
        deliveries
            .as_array()
            .is_some_and(|all| all.iter().all(|one| one["state"] == "sent"))
    };
    until("the cards are recorded", sent).await;
}

pub async fn takeover(rig: &Rig) -> Result<()> {
    let team = Team::on_all_three().await;
    let [mut first, mut second] =
        leader_and_follower(rig, &rig.postgres.database("takeover")?, &team).await;
    let (telegram, agent) = (&team.platforms[0], second.api(AGENT_TOKEN));
    let mut hurried = question("In time?");
    hurried["timeout_seconds"] = 4.into();
    let mut asks = Vec::new();
    for platform in &team.platforms {
        let ask = agent.ask(question("Still there?")).await;
        asks.push((platform, platform.card(&ask, "Still there?").await, ask));
    }
    for (_, _, ask) in &asks {
        all_are_recorded(&agent, ask).await;
    }
    // Its card is shown, and the node dies before it learns so.
    let rule = Rule::new(Fault::DropAfter).on(Call::Post).times(1);
    telegram.world().arrange(rule);
    let hurried = agent.ask(hurried).await;
    let card = telegram.card(&hurried, "In time?").await;

    first.kill().await;
    let killed = Instant::now();
    // Its deadline passes while nobody listens, and expiry must wait for this to be read.
    telegram
        .stand_in
        .say(Say::new(&telegram.ana, &card.chat, "2").quoting(&card));
    let presses = asks.iter().map(async |(platform, card, ask)| {
        let works = async || {
            tokio::select! {
                acknowledged = platform.press(&platform.ana, card, "1. ") => acknowledged,
                () = sleep(Duration::from_millis(500)) => agent.reload(ask).await["status"] == "answered",
            }
        };
        until("a press works", works).await;
        (platform.name, killed.elapsed())
    });
    for (name, took) in join_all(presses).await {
        println!("after a kill, a press on {name} worked in {took:.1?}");
        assert!(took < Duration::from_secs(10));
    }
    assert_eq!(agent.settled(&hurried).await["status"], "answered");
    for (_, _, ask) in &asks {
        all_cards_show(&team, ask, "Answered by").await;
    }

    cluster::start(&mut first).await;
    second.terminate().await;
    let stopped = Instant::now();
    eventually("the lease is handed over", || {
        cluster::leads(&first, "tg").then_some(())
    })
    .await;
    println!(
        "after a clean stop, the lease moved in {:.1?}",
        stopped.elapsed()
    );
    assert!(
        stopped.elapsed() < Duration::from_secs(3),
        "it lapsed instead"
    );
    Ok(())
}

/// A paused leader's edit, which still has buttons, lands after its successor has closed the card.
pub async fn late_edit(rig: &Rig) -> Result<()> {
    let telegram = Platform::telegram().await;
    let url = rig.postgres.database("late_edit")?;
    let [first, second] = leader_and_follower(rig, &url, &Team::on(&telegram)).await;
    let mut request = question("Which ones?");
    request["multi_select"] = true.into();
    let ask = second.api(AGENT_TOKEN).ask(request).await;
    let card = telegram.card(&ask, "Which ones?").await;
    let delay = Fault::Delay(Duration::from_secs(12));
    telegram
        .world()
        .arrange(Rule::new(delay).on(Call::Edit).times(1));
    let first_option = card.controls[0].label.clone();
    telegram.press(&telegram.ana, &card, &first_option).await;
    let is_edit = |request: &askbridge_testkit::Request| request.call == Call::Edit;
    eventually("the edit is sent", || {
        telegram.world().requests().into_iter().find(is_edit)
    })
    .await;
    first.signal(Signal::STOP);

    second
        .api(AGENT_TOKEN)
        .post(&Api::path(&ask, "/cancel"), &json!({}))
        .await;
    let shown = || telegram.world().message(&card.id).expect("the card");
    eventually("both edits land", || (shown().edits >= 2).then_some(())).await;
    first.signal(Signal::CONT);
    eventually("the card closes for good", || {
        shown().controls.is_empty().then_some(())
    })
    .await;
    Ok(())
}

pub async fn rolling_restart(rig: &Rig) -> Result<()> {
    let telegram = Platform::telegram().await;
    let url = rig.postgres.database("rolling")?;
    let mut nodes = cluster::start_three(&rig.binary, &url, &Team::on(&telegram).config()).await;
    let balancer = Balancer::before(&nodes).await;
    let mut asking = Vec::new();
    for node in &mut nodes {
        // Through the balancer and to the node itself, just as it is told to stop.
        for url in [balancer.url(), balancer.url(), node.url()] {
            let text = format!("Roll {}?", asking.len());
            let mut ask = node.client(AGENT_TOKEN, &["ask", &text, "-o", "Yes", "-o", "No"]);
            ask.env("ASKBRIDGE_URL", url)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
            asking.push((text, ask.spawn()?));
        }
        assert_eq!(node.terminate().await, Some(0));
        cluster::start(node).await;
    }
    for (text, asker) in asking {
        let cards = || {
            telegram
                .world()
                .messages()
                .into_iter()
                .filter(|shown| shown.text.contains(&text))
        };
        let card = eventually("its card is posted", || cards().next()).await;
        telegram.press(&telegram.ana, &card, "1. ").await;
        let output = asker.wait_with_output().await?;
        assert!(
            output.status.success() && output.stdout == b"Yes\n",
            "{output:?}"
        );
        assert_eq!(cards().count(), 1);
    }
    Ok(())
}

pub async fn hung(rig: &Rig) -> Result<()> {
    let network = Balancer::start(vec![rig.postgres.port]).await;
    let url = rig.postgres.database("hung")?;
    let url = url.replace(
        &format!(":{}/", rig.postgres.port),
        &format!(":{}/", network.port),
    );
    let mut node = cluster::node(&rig.binary, &url, &Team::on_none().config());
    cluster::start(&mut node).await;
    let ask = node.api(AGENT_TOKEN).ask(question("Hung?")).await;
    network.stall(true);
    let mut took = Vec::new();
    for _ in 0..4 {
        let began = Instant::now();
        assert_eq!(
            node.api(AGENT_TOKEN).get(&Api::path(&ask, "")).await.status,
            503
        );
        took.push(began.elapsed());
    }
    println!("a hung database gave 503s in {took:.1?}");
    assert!(took[0] < Duration::from_secs(6) && took[3] < Duration::from_secs(2));
    network.stall(false);
    node.ready().await;
    assert_eq!(
        node.api(AGENT_TOKEN).reload(&ask).await["status"],
        "pending"
    );
    Ok(())
}

pub async fn down(rig: &mut Rig) -> Result<()> {
    let team = Team::on_all_three().await;
    let nodes = leader_and_follower(rig, &rig.postgres.database("down")?, &team).await;
    let agent = nodes[1].api(AGENT_TOKEN);
    let (pressed, typed) = (
        agent.ask(question("Pressed?")).await,
        agent.ask(question("Typed?")).await,
    );
    all_cards_show(&team, &typed, "Typed?").await;
    let slack = &team.platforms[1];
    all_are_recorded(&agent, &typed).await;

    rig.postgres.stop().await;
    let answer = json!({"answers": [{"selected": ["Staging"]}]});
    let began = Instant::now();
    for node in &nodes {
        for reply in [
            node.api(AGENT_TOKEN)
                .post("/v1/asks", &question("New?"))
                .await,
            node.api(AGENT_TOKEN)
                .get(&Api::path(&pressed, "?wait=60"))
                .await,
            node.api(ANA_TOKEN)
                .post(&Api::path(&pressed, "/answer"), &answer)
                .await,
            node.api("").get("/readyz").await,
        ] {
            assert_eq!(reply.status, 503, "{}", reply.body);
            assert!(!reply.body.to_string().contains(Postgres::PASSWORD));
        }
    }
    println!(
        "a stopped database gave eight 503s in {:.1?}",
        began.elapsed()
    );
    assert!(began.elapsed() < Duration::from_secs(8));
    for platform in [&team.platforms[2], slack] {
        // Without an acknowledgement, the platform itself shows that the press failed.
        if platform
            .press(
                &platform.ana,
                &platform.card(&pressed, "Pressed?").await,
                "1. ",
            )
            .await
        {
            let told = platform
                .world()
                .find(|shown| shown.text.contains("not recorded"));
            assert!(told.is_some(), "{} acknowledged a press", platform.name);
        }
    }
    let telegram = &team.platforms[0];
    let card = telegram.card(&pressed, "Pressed?").await;
    assert!(
        !telegram.press(&telegram.bo, &card, "2. ").await,
        "it was acknowledged"
    );
    slack
        .stand_in
        .say(Say::new(&slack.ana, &slack.shared, "1").quoting(&slack.card(&typed, "Typed?").await));
    for platform in &team.platforms {
        assert_eq!(
            platform
                .world()
                .find(|shown| shown.text.contains("Answered")),
            None
        );
    }

    // Telegram has kept its press, and Slack its message.
    rig.postgres.start().await?;
    nodes[1].ready().await;
    assert_eq!(
        agent.settled(&pressed).await["answered_by"][0]["person"],
        "bo"
    );
    assert_eq!(agent.settled(&typed).await["answered_by"][0]["via"], "text");
    all_cards_show(&team, &pressed, "Answered by").await;
    assert!(
        nodes
            .iter()
            .all(|node| !node.log().contains(Postgres::PASSWORD))
    );
    Ok(())
}
