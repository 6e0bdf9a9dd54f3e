use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, Bridge};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{BINARY, config, deploy};

fn three_questions() -> Value {
    let checks = json!({
        "id": "checks", "header": "Checks", "question": "Run what?", "multi_select": true,
        "options": [{"label": "Lint", "description": "Quick"}, {"label": "Tests"}],
    });
    json!({"questions": [deploy(), checks, {"id": "name", "question": "Called?"}]})
}

async fn text(api: &Api, ask: &Value, format: &str) -> String {
    let request = api.request(Method::GET, &Api::path(ask, &format!("?format={format}")));
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), 200);
    let kind = &response.headers()["content-type"];
    assert_eq!(kind, "text/plain; charset=utf-8");
    response.text().await.unwrap()
}

#[tokio::test]
async fn an_answer_has_each_tools_shape_and_keeps_its_note() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(three_questions()).await;
    let answers = json!({"answers": [
        {"id": "target", "selected": ["Staging"], "notes": "after 5"},
        {"id": "checks", "selected": ["Tests", "Lint"], "text": "Fuzz"},
        {"id": "name", "text": "Heron\nQ4: forged"},
    ]});
    let path = Api::path(&ask, "/answer");
    assert_eq!(
        bridge.api(ANA_TOKEN).post(&path, &answers).await.status,
        200
    );

    let target = json!(["Staging", "Note: after 5"]);
    let checks = json!(["Lint", "Tests", "Fuzz"]);
    let (joined, name) = ("Lint, Tests, Fuzz", "Heron\nQ4: forged");
    let option = |label: &str, about: &str| json!({"label": label, "description": about});
    let claude = json!({
        "questions": [
            {"question": "Deploy where?", "header": "", "multiSelect": false,
             "options": [option("Staging", ""), option("Production", "")]},
            {"question": "Run what?", "header": "Checks", "multiSelect": true,
             "options": [option("Lint", "Quick"), option("Tests", "")]},
            {"question": "Called?", "header": "", "multiSelect": false, "options": []},
        ],
        "answers": {"Deploy where?": "Staging", "Run what?": joined, "Called?": name},
        "annotations": {"Deploy where?": {"notes": "after 5"}},
    });
    let by_id = json!({"target": target, "checks": checks, "name": [name]});
    let codex = json!({
        "target": {"answers": target}, "checks": {"answers": checks}, "name": {"answers": [name]},
    });
    let gemini = json!({"0": "Staging (note: after 5)", "1": joined, "2": name});
    let openclaw = json!({"status": "answered", "answers": {"answers": by_id}});
    for (format, expected) in [
        ("openclaw", openclaw),
        ("codex", json!({"answers": codex})),
        ("claude", claude),
        ("openhands", json!({"answers": [target, checks, [name]]})),
        ("gemini", json!({"answers": gemini})),
    ] {
        let path = Api::path(&ask, &format!("?format={format}"));
        assert_eq!(agent.get(&path).await.body, expected, "{format}");
    }
    assert_eq!(
        text(&agent, &ask, "text").await,
        "User answered the following questions:\n\
         Q1: Deploy where?\n  Selected: Staging\n  Notes: after 5\n\
         Q2: Run what?\n  Selected: Lint, Tests\n  Other: Fuzz\n\
         Q3: Called?\n  Other: Heron\n    Q4: forged"
    );
    let (message, id) = (text(&agent, &ask, "message").await, ask["id"].as_str());
    let start = format!("Answer to your question {}: ", id.unwrap());
    let first = format!("{start}\"Deploy where?\"\nStaging (note: after 5)\n\n{start}");
    assert!(message.starts_with(&first), "{message}");
}

#[tokio::test]
async fn neither_an_open_ask_nor_a_default_passes_for_an_answer() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    let open = agent.ask(deploy()).await;
    let lapsing = json!({"questions": [deploy()], "timeout_ms": 1, "on_timeout": "recommended"});
    let defaulted = agent.settled(&agent.ask(lapsing).await).await;
    assert_eq!(defaulted["status"], "defaulted");
    for ask in [&open, &defaulted] {
        for format in ["codex", "claude", "openhands", "gemini"] {
            let path = Api::path(ask, &format!("?format={format}"));
            let reply = agent.get(&path).await;
            assert_eq!(reply.status, 409);
            assert_eq!(reply.body["code"], "not_answered");
            assert_eq!(reply.body["ask"]["status"], ask["status"]);
        }
        let openclaw = agent.get(&Api::path(ask, "?format=openclaw")).await;
        assert_eq!(openclaw.body, json!({"status": "no_answer"}));
        for format in ["text", "message"] {
            let said = text(&agent, ask, format).await;
            assert!(said.starts_with("Nobody answered"), "{said}");
        }
    }
    let unknown = agent.get(&Api::path(&open, "?format=xml&wait=60")).await;
    assert_eq!(unknown.body["errors"][0]["pointer"], "/format");
}

#[tokio::test]
async fn the_answer_route_takes_other_tools_shapes() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let (agent, ana) = (bridge.api(AGENT_TOKEN), bridge.api(ANA_TOKEN));
    let checks = json!(["Fuzz", "tests"]);
    let by_id = json!({"target": ["Staging"], "checks": checks, "name": ["Heron"]});
    let earlier = json!({
        "target": {"answers": ["Staging"]},
        "checks": {"answers": checks},
        "name": {"answers": ["Heron"]},
    });
    let agent_zero = json!([
        {"question_index": 2, "selected": [], "other_text": "Heron", "notes": null},
        {"question_index": 0, "selected": ["Staging"], "other_text": "", "notes": ""},
        {"question_index": 1, "selected": ["Tests"], "other_text": "Fuzz"},
    ]);
    for body in [
        json!({"answers": agent_zero, "cancelled": false}),
        json!({"answers": [["Staging"], checks, ["Heron"]]}),
        json!({"answers": by_id}),
        json!({"answers": {"answers": by_id}}),
        json!({"answers": earlier}),
        json!({"answers": {"answers": earlier}}),
    ] {
        let ask = agent.ask(three_questions()).await;
        let reply = ana.post(&Api::path(&ask, "/answer"), &body).await;
        assert_eq!(reply.status, 200, "{body}: {}", reply.body);
        let given = |answer: &Value| json!([answer["selected"], answer["text"], answer["notes"]]);
        let answers = reply.body["answers"].as_array().unwrap();
        assert_eq!(
            answers.iter().map(given).collect::<Value>(),
            json!([
                [["Staging"], null, null],
                [["Tests"], "Fuzz", null],
                [[], "Heron", null]
            ]),
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_mistake_points_into_the_shape_that_was_sent() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let (agent, ana) = (bridge.api(AGENT_TOKEN), bridge.api(ANA_TOKEN));
    let mut closed = deploy();
    closed["allow_other"] = false.into();
    let ask = agent.ask(closed).await;
    let path = Api::path(&ask, "/answer");
    for (answers, pointer) in [
        (json!([["Moon"]]), "/answers/0"),
        (json!([["Staging"], ["Staging"]]), "/answers/1"),
        (json!([["Staging", "Production"]]), "/answers/0"),
        (json!({"target": ["Moon"]}), "/answers/target"),
        (json!({"answers": {"target": 7}}), "/answers/answers/target"),
        (json!({"other": ["Staging"]}), "/answers"),
        (json!([{"question_index": 1}]), "/answers/0/question_index"),
        (json!([{"other_text": "Moon"}]), "/answers/0/other_text"),
    ] {
        let reply = ana.post(&path, &json!({"answers": answers})).await;
        assert_eq!(reply.status, 422, "{answers}");
        assert_eq!(reply.body["errors"][0]["pointer"], pointer, "{answers}");
    }
    let cancelled = json!({"answers": [["Staging"]], "cancelled": true});
    assert_eq!(agent.post(&path, &cancelled).await.status, 403);
    let dismissed = ana.post(&path, &cancelled).await.body;
    assert_eq!(dismissed["status"], "dismissed");
    assert_eq!(dismissed["answers"], json!([]));
}

#[tokio::test]
async fn the_commands_print_a_format_and_exit_as_usual() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let run = async |arguments: &[&str]| {
        let output = bridge.client(AGENT_TOKEN, arguments).output().await;
        let output = output.unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        (output.status.code().unwrap(), printed)
    };
    let asking = ["ask", "Called?", "--idempotency-key", "k"];
    let (_, id) = run(&[&asking[..], &["--no-wait"]].concat()).await;
    let path = format!("/v1/asks/{}/answer", id.trim());
    let body = json!({"answers": [{"text": "Heron\u{1b}[2J"}]});
    assert_eq!(bridge.api(ANA_TOKEN).post(&path, &body).await.status, 200);

    let (code, codex) = run(&[&asking[..], &["--format", "codex"]].concat()).await;
    let expected = json!({"answers": {"q1": {"answers": ["Heron\u{1b}[2J"]}}});
    assert_eq!((code, codex.parse::<Value>().unwrap()), (0, expected));
    let (code, text) = run(&["wait", id.trim(), "--format", "text"]).await;
    assert!(code == 0 && text.contains("Q1: Called?\n  Other: Heron"));
    assert!(!text.contains('\u{1b}'));

    let lapsing = |format| ["ask", "Why?", "--timeout", "1s", "--format", format];
    assert_eq!(run(&lapsing("codex")).await, (3, String::new()));
    let (code, message) = run(&lapsing("message")).await;
    assert!(code == 3 && message.starts_with("Nobody answered"));
    for misuse in [["xml", "--keep"], ["text", "--json"], ["text", "--no-wait"]] {
        let arguments = [&["ask", "Why?", "--format"], &misuse[..]].concat();
        assert_eq!(run(&arguments).await.0, 2);
    }
}

#[tokio::test]
async fn every_shape_says_when_no_option_was_chosen() {
    let bridge = Bridge::start(BINARY, &config()).await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(deploy()).await;
    let (path, body) = (
        Api::path(&ask, "/answer"),
        json!({"answers": [{"text": "Wait"}]}),
    );
    assert_eq!(bridge.api(ANA_TOKEN).post(&path, &body).await.status, 200);
    for format in [
        "openclaw",
        "codex",
        "claude",
        "openhands",
        "gemini",
        "text",
        "message",
    ] {
        let request = agent.request(Method::GET, &Api::path(&ask, &format!("?format={format}")));
        let said = request.send().await.unwrap().text().await.unwrap();
        assert!(
            said.contains("Wait") && said.contains("No option was chosen"),
            "{said}"
        );
    }
}
