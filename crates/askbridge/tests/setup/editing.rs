use std::fs;

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge, OTHER_AGENT_TOKEN, Platform, Team};
use futures::future::join_all;
use sha2::{Digest, Sha256};

use crate::support::{bridge, choose, listed, request};
use crate::{BINARY, command, saved};

const COMMENTED: &str = r#"
# The team.
[people.ana]  # on call
token = "ana-token-0d84a6f1"  # rotate yearly

[bindings.ops]
responders = [
  "ana",  # the lead
]

# What asks.
[agents.deployer]
# From the vault.
token = "deployer-token-5f1c0e7a"
bindings = ["ops"]  # only this

# The end.
"#;

fn comments(text: &str) -> Vec<&str> {
    let comments = text.lines().filter_map(|line| line.split_once('#'));
    comments.map(|(_, comment)| comment).collect()
}

async fn is_accepted(bridge: &Bridge, token: &str) -> bool {
    bridge.api(token).get("/v1/asks").await.status == 200
}

#[tokio::test]
async fn every_edit_keeps_comments_and_line_ends() {
    for line_end in ["\n", "\r\n"] {
        let bridge = Bridge::prepare(BINARY, COMMENTED);
        let before = saved(&bridge).replace('\n', line_end);
        fs::write(bridge.config_file(), &before).unwrap();
        for line in [
            "person add bo --name Bo --binding ops",
            "binding add desk --responder bo --agent deployer --timeout 4h",
            "binding allow desk ana",
            "binding set desk quorum=2 escalate=1h:ana",
            "binding deny desk ana",
            "agent add tester --binding desk",
            "agent allow tester ops",
            "agent rotate Deployer",
            "person rotate ana",
            "person remove bo",
            "binding remove desk",
            "agent remove tester",
            "check",
        ] {
            command(&bridge, line).await.output();
            let text = saved(&bridge);
            assert_eq!(comments(&text), comments(&before), "{line}");
            assert_eq!(text.matches(line_end).count(), text.lines().count());
        }
        let without_tokens = |text: &str| {
            let lines = text.lines().filter(|line| !line.starts_with("token"));
            lines.collect::<Vec<_>>().join("\n")
        };
        assert_eq!(without_tokens(&saved(&bridge)), without_tokens(&before));
    }
}

#[tokio::test]
async fn a_token_is_shown_once_stored_hashed_and_works_at_once() {
    let bridge = bridge().await;
    for kind in ["agent", "person"] {
        let added = command(&bridge, &format!("{kind} add new --binding desk")).await;
        assert!(is_accepted(&bridge, added.output()).await);
        let rotated = command(&bridge, &format!("{kind} rotate new")).await;
        assert!(is_accepted(&bridge, rotated.output()).await);
        assert!(!is_accepted(&bridge, added.output()).await);
        let list = command(&bridge, &format!("{kind} list")).await;
        let kept = saved(&bridge) + &bridge.log() + list.output();
        assert!(kept.contains(&hex::encode(Sha256::digest(rotated.output()))));
        assert!(!kept.contains(rotated.output()) && !kept.contains(added.output()));
    }
}

#[tokio::test]
async fn lists_say_who_may_do_what() {
    let bridge = Bridge::prepare(BINARY, COMMENTED);
    for (kind, table) in [
        ("agent", "AGENT     BINDINGS  LOCAL\ndeployer  ops       no"),
        (
            "person",
            "PERSON  NAME  ACCOUNTS  BINDINGS  ADMIN  TOKEN\n\
             ana     -     -         ops       no     yes",
        ),
        (
            "binding",
            "BINDING  CHATS  RESPONDERS  AGENTS\nops      -      ana         deployer",
        ),
    ] {
        let list = command(&bridge, &format!("{kind} list")).await;
        assert_eq!(list.output(), table);
    }
}

#[tokio::test]
async fn a_refused_edit_says_why_and_changes_nothing() {
    let bridge = Bridge::prepare(BINARY, COMMENTED);
    let before = saved(&bridge);
    for (line, why) in [
        ("agent add DEPLOYER", "exists already"),
        ("agent add x --binding opps", "did you mean `ops`"),
        ("agent add a/b", "nothing was changed"),
        ("agent rotate nobody", "there is no agent"),
        ("person remove bo", "there is no person"),
        ("person add ana", "exists already"),
        ("person add ana --account tg:1", "names no connection"),
        ("person invite bo", "there is no connection"),
        ("binding deny ops bo", "its responders are: ana"),
        ("binding set ops quorum=2", "quorum cannot be reached"),
        ("binding set ops quorum=two", "write it as quorum=2"),
        ("binding set ops responders=", "responders is missing"),
        ("binding set ops undo=10s timeout=soon", "timeout must be"),
        ("binding set ops escalate=1m", "escalate=4h:cy,dee"),
        ("binding remove ops", "deployer has no other binding"),
        ("binding add b --responder anna", "did you mean `ana`"),
        ("binding add b --responder ana --timeout soon", "timeout"),
    ] {
        command(&bridge, line).await.is(1, "", why);
        assert_eq!(saved(&bridge), before, "{line}");
    }
}

#[tokio::test]
async fn a_removed_person_leaves_destinations_and_escalations_too() {
    let telegram = Platform::telegram().await;
    let late = r#"
[bindings.late]
responders = ["ana"]
to = [{ person = "ana" }]
escalate = [
  { after = "1m", to = [{ person = "cy" }], responders = ["Cy"] },
  { after = "2m", responders = ["cy", "bo"] },
]
"#;
    let bridge = Bridge::prepare(BINARY, &(Team::on(&telegram).config() + late));
    command(&bridge, "person remove cy").await.output();
    let left = "escalate = [\n  { after = \"2m\", responders = [\"bo\"] },\n]\n";
    assert!(saved(&bridge).ends_with(left), "{}", saved(&bridge));
}

#[tokio::test]
async fn every_key_of_a_policy_is_set_and_unset() {
    let telegram = Platform::telegram().await;
    let bridge = Bridge::prepare(BINARY, &Team::on(&telegram).config());
    let before = saved(&bridge);
    let settings = "timeout=8h quorum=2 mention=ana,bo remind_every=1h escalate=2h:cy \
        escalate=3h:tg:77 quiet_hours=22:00-07:00,Europe/Berlin undo=10s delay=2m language=de \
        claim=off inbox=false thread-by-context=TRUE";
    command(&bridge, &format!("binding set OPS {settings}"))
        .await
        .output();
    let written: toml::Table = saved(&bridge).parse().unwrap();
    let mut binding = written["bindings"]["ops"].as_table().unwrap().clone();
    binding.remove("to");
    let expected = r#"
        responders = ["ana", "bo"]
        timeout = "8h"
        quorum = 2
        mention = ["ana", "bo"]
        remind_every = "1h"
        escalate = [
          { after = "2h", responders = ["cy"], to = [{ person = "cy" }] },
          { after = "3h", responders = ["tg:77"] },
        ]
        quiet_hours = { from = "22:00", to = "07:00", zone = "Europe/Berlin" }
        undo = "10s"
        delay = "2m"
        language = "de"
        claim = "off"
        inbox = false
        thread_by_context = true
    "#;
    assert_eq!(binding, expected.parse().unwrap());
    let keys = binding.keys().filter(|key| *key != "responders");
    let unset: String = keys.map(|key| format!(" {key}=")).collect();
    command(&bridge, &format!("binding set ops{unset}"))
        .await
        .output();
    assert_eq!(saved(&bridge), before);
    command(&bridge, "binding set ops quorom=2")
        .await
        .is(2, "", "the keys are");
}

#[tokio::test]
async fn racing_edits_all_count() {
    let bridge = bridge().await;
    let lines: Vec<_> = (0..5).map(|n| format!("person add p{n}")).collect();
    for added in join_all(lines.iter().map(|line| command(&bridge, line))).await {
        assert!(is_accepted(&bridge, added.output()).await);
    }
}

#[tokio::test]
async fn removing_an_agent_cancels_its_asks_and_purging_deletes_them() {
    let slack = Platform::slack().await;
    let bridge = Bridge::start(BINARY, &Team::on(&slack).config()).await;
    let (agent, ana) = (bridge.api(AGENT_TOKEN), bridge.api(ANA_TOKEN));
    let (open, answered) = (agent.ask(request()).await, agent.ask(request()).await);
    let others = bridge.api(OTHER_AGENT_TOKEN).ask(request()).await;
    choose(&ana, &answered, "Staging").await;
    slack.card(&open, "Staging").await;
    slack.card(&others, "Staging").await;

    command(&bridge, "agent remove deployer").await.output();
    assert!(!is_accepted(&bridge, AGENT_TOKEN).await);
    for (ask, status) in [
        (&open, "cancelled"),
        (&answered, "answered"),
        (&others, "pending"),
    ] {
        assert_eq!(ana.reload(ask).await["status"], status);
    }

    let purge = "agent remove deployer --purge";
    command(&bridge, purge).await.is(0, "", "Deleted 2 asks");
    command(&bridge, purge).await.is(1, "", "there is no agent");
    assert_eq!(ana.get(&Api::path(&open, "/history")).await.status, 404);
    assert_eq!(listed(&ana, "").await.len(), 1);
    command(&bridge, "agent remove reviewer --purge")
        .await
        .is(0, "", "Deleted 1 ask");
    assert_eq!(listed(&ana, "").await.len(), 0);
    let has_buttons = slack.world().find(|shown| !shown.controls.is_empty());
    assert_eq!(has_buttons, None);
}

#[tokio::test]
async fn an_agent_removed_while_the_bridge_is_down_has_its_asks_cancelled() {
    let mut bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    bridge.terminate().await;
    command(&bridge, "agent remove deployer")
        .await
        .is(0, "", "Cancelled its open ask");
    bridge.spawn().await;
    let ask = bridge.api(ANA_TOKEN).settled(&ask).await;
    assert_eq!(ask["status"], "cancelled");
}
