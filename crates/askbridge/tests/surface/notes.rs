//! Notes, reasons and dissent, through the API, the commands and the inbox.

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, Browser, CY_TOKEN};
use serde_json::{Value, json};

use crate::BINARY;
use crate::support::{
    Running, answer, bridge, choose, config, id, problem, request, request_with, run,
};

async fn bridge_of_three() -> Bridge {
    let three = r#"desk = { responders = ["ana", "bo", "cy"] }"#;
    Bridge::start(
        BINARY,
        &config().replace(r#"desk = { responders = ["bo"] }"#, three),
    )
    .await
}

async fn in_the_inbox(bridge: &Bridge, ask: &Value) -> Value {
    let browser = Browser::sign_in(bridge, BO_TOKEN).await;
    browser.get(&format!("/inbox/asks/{}", id(ask))).await.body
}

#[tokio::test]
async fn ask_refuses_the_notes_that_it_could_not_pass_on() {
    let bridge = bridge().await;
    std::fs::write(bridge.home().join("ask.json"), request().to_string()).unwrap();
    for (flags, kind, allowed) in [
        ("", "question", [false, false]),
        ("--json", "question", [true, true]),
        ("--format codex", "question", [true, true]),
        ("--require Staging", "permission", [false, false]),
        ("--require Staging --json", "permission", [false, true]),
    ] {
        let line = format!("ask --file ask.json {flags}");
        let words: Vec<&str> = line.split_whitespace().collect();
        let asking = Running::start(bridge.client(AGENT_TOKEN, &words));
        let ask = bridge.api(AGENT_TOKEN).reload(&asking.ask().await).await;
        let options = &ask["questions"][0]["options"];
        let found = json!([
            ask["kind"],
            [options[0]["allow_note"], options[1]["allow_note"]]
        ]);
        assert_eq!(found, json!([kind, allowed]), "{flags}");
        let shown = &in_the_inbox(&bridge, &ask).await["questions"][0]["options"];
        assert_eq!(
            [&shown[0]["allows_note"], &shown[1]["allows_note"]],
            allowed.map(Value::from).each_ref()
        );
    }
}

#[tokio::test]
async fn a_refused_note_changes_nothing_and_a_plain_yes_allows() {
    let bridge = bridge().await;
    let line = [
        "ask",
        "Drop it?",
        "-o",
        "Allow",
        "-o",
        "Deny",
        "--require",
        "Allow",
    ];
    let asking = Running::start(bridge.client(AGENT_TOKEN, &line));
    let ask = asking.ask().await;
    let noted = json!({"selected": ["Allow"], "notes": "if green"});
    let refused = answer(&bridge.api(BO_TOKEN), &ask, noted).await;
    assert_eq!(
        problem(&refused, 422, "invalid_input"),
        ["/answers/0/notes"]
    );
    let reply = |text: &str| run(bridge.client(BO_TOKEN, &["answer", id(&ask), text]));
    reply("1 note: if green").await.is(1, "", "takes no note");
    reply("why?").await.is(1, "", "looks like a question");
    reply("yes").await.is(0, "", "answered by Bo");
    asking.finish().await.is(0, "Allow\n", "answered by Bo");
}

#[tokio::test]
async fn an_ask_made_without_waiting_keeps_its_key_and_its_notes() {
    let bridge = bridge().await;
    let ask = |flag: &str| {
        let line = ["ask", "Go?", "-o", "Yes", "--idempotency-key", "k", flag];
        run(bridge.client(AGENT_TOKEN, &line))
    };
    let made = json!({"id": ask("--no-wait").await.output()});
    let noted = json!({"selected": ["Yes"], "notes": "if green"});
    assert_eq!(
        answer(&bridge.api(BO_TOKEN), &made, noted).await.status,
        200
    );
    ask("--require=Yes").await.is(5, "Yes\n", "Note: if green");
}

#[tokio::test]
async fn the_terminal_passes_on_a_reason_and_says_when_no_option_was_chosen() {
    let bridge = bridge().await;
    for (reply, code, printed, said) in [
        (
            "dismiss: frozen until Monday",
            3,
            "",
            "by Bo: frozen until Monday",
        ),
        ("neither", 0, "neither\n", "No option was chosen"),
    ] {
        let asking = Running::start(bridge.client(AGENT_TOKEN, &["ask", "Go?", "-o", "Yes"]));
        let ask = asking.ask().await;
        run(bridge.client(BO_TOKEN, &["answer", id(&ask), reply]))
            .await
            .output();
        asking.finish().await.is(code, printed, said);
    }
}

#[tokio::test]
async fn a_dissenting_vote_and_its_note_are_in_every_record() {
    let bridge = bridge_of_three().await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request_with(json!({"quorum": 2}))).await;
    let against = json!({"selected": ["Staging"], "notes": "drops a table"});
    answer(&bridge.api(CY_TOKEN), &ask, against).await;
    for token in [ANA_TOKEN, BO_TOKEN] {
        choose(&bridge.api(token), &ask, "Production").await;
    }
    let vote = json!({
        "person": "cy", "account": null, "name": "Cy", "via": "api",
        "option": "Staging", "notes": "drops a table",
    });
    assert_eq!(agent.reload(&ask).await["dissent"], json!([vote]));
    let history = agent.get(&Api::path(&ask, "/history")).await.body;
    assert_eq!(history["entries"][1]["notes"], "drops a table");
    for line in [
        &["audit"][..],
        &["audit", "--format", "csv"],
        &["show", id(&ask)],
    ] {
        let ran = run(bridge.client(AGENT_TOKEN, line)).await;
        assert!(ran.output().contains("drops a table"), "{ran:?}");
    }
    let said = "Cy chose otherwise: Staging, note: drops a table";
    run(bridge.client(AGENT_TOKEN, &["wait", id(&ask)]))
        .await
        .is(0, "Production\n", said);
    assert_eq!(
        in_the_inbox(&bridge, &ask).await["votes"][2],
        json!({"name": "Cy", "is_mine": false, "option": 0, "note": "drops a table"})
    );
}

#[tokio::test]
async fn a_responder_is_told_whom_an_ask_is_for() {
    let bridge = bridge_of_three().await;
    let ask = bridge
        .api(AGENT_TOKEN)
        .ask(request_with(json!({"to": ["bo"]})))
        .await;
    let refused = choose(&bridge.api(ANA_TOKEN), &ask, "Staging").await;
    problem(&refused, 403, "forbidden");
    assert_eq!(refused.body["detail"], "this ask is for Bo");
}

#[tokio::test]
async fn the_reason_for_an_expiry_is_given_as_the_bridges() {
    let bridge = bridge().await;
    let risky = request_with(json!({"timeout_seconds": 5, "on_timeout": "recommended"}));
    let ask = bridge.api(AGENT_TOKEN).ask(risky).await;
    choose(&bridge.api(BO_TOKEN), &ask, "Nowhere").await;
    let ran = run(bridge.client(AGENT_TOKEN, &["wait", id(&ask), "--format", "text"])).await;
    assert!(
        ran.code == Some(3) && ran.stderr.contains("expired: a responder sent"),
        "{ran:?}"
    );
    assert!(
        ran.stdout.contains("The bridge adds: a responder sent"),
        "{ran:?}"
    );
    assert_eq!(in_the_inbox(&bridge, &ask).await["expiry"], "refused");
}
