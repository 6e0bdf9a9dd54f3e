//! Each command: its flags, its output and its exit code.

use std::fs::{self, File};

use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, BO_TOKEN, Bridge, Fault, OTHER_AGENT_TOKEN, Platform, Rule, Team,
};
use serde_json::{Value, json};

use crate::BINARY;
use crate::support::{Ran, Running, act, answer, bridge, id, listed, request, run};

async fn as_agent(bridge: &Bridge, arguments: &[&str]) -> Ran {
    run(bridge.client(AGENT_TOKEN, arguments)).await
}

async fn as_bo(bridge: &Bridge, arguments: &[&str]) -> Ran {
    run(bridge.client(BO_TOKEN, arguments)).await
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[tokio::test]
async fn ask_and_wait_print_the_answer_and_exit_by_it() {
    let bridge = bridge().await;
    for (require, given, code, stdout) in [
        ("", json!({"selected": ["No", "Yes"]}), 0, "Yes\nNo\n"),
        ("", json!({"text": "later\nYes"}), 0, "later\\nYes\n"),
        ("--require Yes", json!({"selected": ["Yes"]}), 0, "Yes\n"),
        ("--require Yes", json!({"selected": ["No"]}), 5, "No\n"),
        (
            "--require Yes",
            json!({"selected": ["Yes", "No"]}),
            5,
            "Yes\nNo\n",
        ),
        ("--require Yes", json!({"text": "Yes"}), 5, "Yes\n"),
    ] {
        let line = format!("ask Go? -o Yes -o No --multi {require}");
        let asking = Running::start(bridge.client(AGENT_TOKEN, &words(&line)));
        let ask = asking.ask().await;
        answer(&bridge.api(BO_TOKEN), &ask, given).await;
        asking.finish().await.is(code, stdout, "answered by Bo");
        assert!(bridge.api(AGENT_TOKEN).reload(&ask).await["collected_at"].is_string());
        let line = format!("wait {} {require}", id(&ask));
        as_agent(&bridge, &words(&line))
            .await
            .is(code, stdout, "answered by Bo");
    }
}

#[tokio::test]
async fn no_answer_is_never_exit_zero() {
    let bridge = bridge().await;
    as_agent(&bridge, &words("ask Go? -t 1s"))
        .await
        .is(3, "", "expired");
    let line = "ask Go? -o A -o B --recommended B -t 1s --on-timeout recommended --require B";
    as_agent(&bridge, &words(line))
        .await
        .is(6, "B\n", "default");
    let asking = Running::start(bridge.client(AGENT_TOKEN, &["ask", "Go?"]));
    act(&bridge.api(BO_TOKEN), &asking.ask().await, "dismiss").await;
    asking.finish().await.is(3, "", "dismissed by Bo");
}

#[tokio::test]
async fn ask_says_where_the_question_went_or_why_not() {
    let tg = Platform::telegram().await;
    let bridge = Bridge::start(BINARY, &Team::on(&tg).config()).await;
    let asking = Running::start(bridge.client(AGENT_TOKEN, &["ask", "Go?"]));
    assert_eq!(
        asking.says("Sent to tg chat ").await,
        format!("{}.", tg.shared.id)
    );
    tg.world()
        .arrange(Rule::new(Fault::Blocked).in_chat(&tg.direct));
    as_agent(&bridge, &words("ask Go? -b direct"))
        .await
        .is(4, "", "Cannot reach tg chat");
}

#[tokio::test]
async fn mistakes_ask_nobody() {
    let bridge = bridge().await;
    fs::write(bridge.home().join("bad.json"), "{\n\"question\" 1}").unwrap();
    for (line, code, said) in [
        ("ask", 2, "QUESTION"),
        ("ask Go? --timeout soon", 2, "--timeout"),
        ("ask Go? --file f", 2, "--file"),
        ("ask Go? -o Yes --require yes", 2, "--require"),
        ("ask Go? -o Yes --require Yes --no-wait", 2, "--no-wait"),
        ("ask Go? -o Yes --description No=x", 2, "--description"),
        ("ask Go? -o Yes -o YES", 1, "/questions/0/options/1"),
        ("ask Go? --binding nowhere", 1, "only through: desk"),
        ("ask Go? --metadata {", 1, "--metadata"),
        ("ask --file missing.json", 1, "missing.json"),
        ("ask --file bad.json", 1, "line 2"),
        ("wait K7F", 1, "no such ask"),
        ("list --status open", 2, "pending"),
    ] {
        as_agent(&bridge, &words(line)).await.is(code, "", said);
    }
    run(bridge.client("wrong", &["ask", "Go?"]))
        .await
        .is(1, "", "token");
    run(bridge.client("", &["ask", "Go?"]))
        .await
        .is(1, "", "ASKBRIDGE_TOKEN");
    assert_eq!(listed(&bridge.api(AGENT_TOKEN), "").await.len(), 0);
}

#[tokio::test]
async fn every_request_field_has_a_flag() {
    let bridge = bridge().await;
    let line = r#"ask Go? -o a=b -o -1 --description a=b=c=d --preview=-1=**x** --recommended a=b
        --multi --no-other --id go --header Top --details Why --binding other --context run
        --source repo --supersede --timeout 10m --on-timeout recommended --metadata {"n":1}
        --no-wait --json"#;
    let keyed = format!("{line} --idempotency-key k");
    let ask = as_agent(&bridge, &words(&keyed)).await.json();
    let wanted = json!({
        "questions": [{"id": "go", "header": "Top", "question": "Go?", "multi_select": true, "allow_other": false, "options": [
            {"label": "a=b", "description": "c=d", "preview": null, "recommended": true, "allow_note": true},
            {"label": "-1", "description": null, "preview": "**x**", "recommended": false, "allow_note": true},
        ]}],
        "details": "Why", "binding": "other", "context": "run", "source": "repo",
        "timeout_seconds": 600, "on_timeout": "recommended", "metadata": {"n": 1}, "warnings": [],
    });
    for (key, value) in wanted.as_object().unwrap() {
        assert_eq!(ask[key], *value, "{key}");
    }
    assert_eq!(as_agent(&bridge, &words(&keyed)).await.json(), ask);
    as_agent(&bridge, &words(line)).await.json();
    assert_eq!(
        bridge.api(AGENT_TOKEN).reload(&ask).await["status"],
        "superseded"
    );
}

#[tokio::test]
async fn a_request_comes_from_a_file_or_stdin_and_flags_win() {
    let bridge = bridge().await;
    let text = "\u{FEFF}{\"question\": \"Zoë?\",\r\n\"timeoutMs\": 5000, \"Context\": \"a\"}";
    let file = bridge.home().join("ask.json");
    fs::write(
        &file,
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    )
    .unwrap();
    fs::write(bridge.home().join("why.md"), "Because").unwrap();
    for source in ["ask.json", "-"] {
        let line =
            format!("ask --file {source} -t never --context b --details-file why.md --no-wait");
        let mut command = bridge.client(AGENT_TOKEN, &words(&line));
        command.stdin(File::open(&file).unwrap());
        let ask = bridge
            .api(AGENT_TOKEN)
            .reload(&json!({"id": run(command).await.output()}))
            .await;
        let found = json!([
            ask["questions"][0]["question"],
            ask["expires_at"],
            ask["context"],
            ask["details"]
        ]);
        assert_eq!(found, json!(["Zoë?", null, "b", "Because"]));
    }
}

#[tokio::test]
async fn show_list_and_cancel() {
    let bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    let (first, second) = (agent.ask(request()).await, agent.ask(request()).await);
    assert_eq!(
        as_agent(&bridge, &["show", id(&first), "--json"])
            .await
            .json(),
        first
    );
    let shown = as_bo(
        &bridge,
        &["show", &format!("#{}", first["code"].as_str().unwrap())],
    )
    .await;
    for part in ["Deploy where?", "2. Production", "requested by deployer"] {
        assert!(shown.output().contains(part), "{shown:?}");
    }
    let page = as_agent(&bridge, &words("list --limit 1")).await;
    assert!(page.output().starts_with(id(&second)) && page.stdout.lines().count() == 1);
    let line = format!("list --json {}", page.stderr.split_once("add ").unwrap().1);
    assert_eq!(
        as_agent(&bridge, &words(&line)).await.json()["asks"],
        json!([first])
    );
    as_agent(&bridge, &["cancel", id(&first)])
        .await
        .is(0, "", "cancelled");
    assert_eq!(
        as_agent(&bridge, &["cancel", id(&first), "--json"])
            .await
            .json()["status"],
        "cancelled"
    );
    act(&bridge.api(BO_TOKEN), &second, "dismiss").await;
    as_agent(&bridge, &["cancel", id(&second)])
        .await
        .is(1, "", "too late");
    as_agent(&bridge, &words("list --status pending"))
        .await
        .is(0, "", "No asks");
}

#[tokio::test]
async fn answer_reads_replies_as_chat_does() {
    let bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    as_bo(&bridge, &["answer"])
        .await
        .is(0, "", "Nothing is waiting");
    let first = json!({"question": "Where?", "options": ["A", "B"], "allow_other": false});
    let ask = agent
        .ask(json!({"questions": [first, {"question": "Why?"}]}))
        .await;
    as_bo(&bridge, &["answer"]).await.is(2, "", "REPLY");
    as_bo(&bridge, &["answer", id(&ask), "2"])
        .await
        .is(1, "", "2 questions");
    as_bo(&bridge, &["answer", id(&ask), "9", "x"])
        .await
        .is(1, "", "q1");
    as_agent(&bridge, &["answer", id(&ask), "2", "x"])
        .await
        .is(1, "", "never answer");
    let answers = &as_bo(&bridge, &["answer", id(&ask), "2", "it is safe", "--json"])
        .await
        .json()["answers"];
    assert_eq!(
        json!([answers[0]["selected"], answers[1]["text"]]),
        json!([["B"], "it is safe"])
    );
    as_bo(&bridge, &["answer", id(&ask), "1", "x"])
        .await
        .is(1, "", "too late");
    let ask = agent.ask(request()).await;
    as_bo(&bridge, &["answer", id(&ask), "dismiss"])
        .await
        .is(0, "", "dismissed by Bo");
}

#[tokio::test]
async fn control_characters_never_reach_the_terminal() {
    let bridge = bridge().await;
    let text = "x\u{1b}[2J\u{7}\u{9b}\r\u{202e}y";
    let option = json!({"label": text, "description": text, "preview": text});
    let question =
        json!({"question": text, "header": text, "options": [option], "multi_select": true});
    let request =
        json!({"questions": [question], "details": text, "source": text, "context": text, text: 1});
    fs::write(bridge.home().join("ask.json"), request.to_string()).unwrap();
    let asking =
        Running::start(bridge.client(AGENT_TOKEN, &words("ask --file ask.json --format text")));
    let ask = asking.ask().await;
    let given = json!({"selected": [text], "text": text, "notes": text});
    assert_eq!(answer(&bridge.api(BO_TOKEN), &ask, given).await.status, 200);
    let as_json = as_agent(&bridge, &["show", id(&ask), "--json"]).await;
    assert_eq!(as_json.json()["answers"][0]["text"], Value::from(text));
    for ran in [
        as_json,
        asking.finish().await,
        as_agent(&bridge, &["show", id(&ask)]).await,
        as_agent(&bridge, &["list"]).await,
    ] {
        let all = format!("{}{}", ran.output(), ran.stderr);
        assert!(all.contains("[2J"), "{all}");
        assert!(
            !all.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}']),
            "{all:?}"
        );
    }
}

#[tokio::test]
async fn a_token_file_wins_over_the_environment_and_is_not_for_agents_commands() {
    let bridge = bridge().await;
    fs::write(bridge.home().join("ana"), format!("{ANA_TOKEN}\n")).unwrap();
    let others = bridge.api(OTHER_AGENT_TOKEN).ask(request()).await;
    for (command, printed) in [
        ("list", id(&others)),
        ("audit", id(&others)),
        ("login ana", "/login/"),
        ("keys rotate", "Ed25519"),
    ] {
        let ran = as_agent(&bridge, &words(&format!("{command} --token-file ana"))).await;
        assert!(ran.output().contains(printed), "{ran:?}");
    }
    for (command, code) in [("mcp", 2), ("hook", 1), ("install claude", 2)] {
        as_agent(&bridge, &words(&format!("{command} --token-file ana")))
            .await
            .is(code, "", "--token-file");
    }
}
