//! Each route: its results, its problems, and who may use it.

use askbridge_testkit::{
    AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, CY_TOKEN, OTHER_AGENT_TOKEN, Reply,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    act, answer, bridge, choose, config, id, listed, problem, request, request_with,
};

#[tokio::test]
async fn an_ask_is_answered_once_collected_and_recorded() {
    let bridge = bridge().await;
    let [agent, bo, cy] = [AGENT_TOKEN, BO_TOKEN, CY_TOKEN].map(|token| bridge.api(token));
    let created = agent
        .post("/v1/asks", &request_with(json!({"colour": 1})))
        .await;
    let ask = &created.body;
    assert_eq!((created.status, &ask["status"]), (201, &json!("pending")));
    assert_eq!(created.headers["location"], Api::path(ask, ""));
    assert_eq!(
        (&ask["answers"], &ask["answered_by"]),
        (&json!([]), &json!([]))
    );
    assert!(ask["warnings"][0].as_str().unwrap().contains("colour"));
    assert_eq!(agent.reload(&json!({"id": ask["code"]})).await, *ask);
    problem(&act(&agent, ask, "collect").await, 409, "still_open");
    problem(&choose(&cy, ask, "Staging").await, 404, "not_found");

    let answered = answer(
        &bo,
        ask,
        json!({"id": "q1", "selected": ["Staging"], "notes": "slowly"}),
    )
    .await
    .body;
    let given = json!({"id": "q1", "question": "Deploy where?", "selected": ["Staging"], "text": null, "notes": "slowly"});
    assert_eq!(answered["answers"], json!([given]));
    assert_eq!(
        answered["answered_by"],
        json!([{"person": "bo", "account": null, "name": "Bo", "via": "api"}])
    );
    for late in [
        choose(&bo, ask, "Production").await,
        act(&bo, ask, "dismiss").await,
        act(&agent, ask, "cancel").await,
    ] {
        problem(&late, 409, "already_settled");
        assert_eq!(late.body["ask"], answered);
    }
    let collected = act(&agent, ask, "collect").await.body;
    assert!(collected["collected_at"].is_string());
    assert_eq!(act(&agent, ask, "collect").await.body, collected);

    let history = agent.get(&Api::path(ask, "/history")).await.body;
    let entries = history["entries"].as_array().unwrap();
    let position = |event: &str, key: &str, who: &str| {
        let found = entries
            .iter()
            .position(|e| e["event"] == event && e[key] == who && e["at"].is_string());
        found.unwrap_or_else(|| panic!("no {event} by {who} in {history}"))
    };
    let order = [
        position("requested", "agent", "deployer"),
        position("refused", "person", "cy"),
        position("answered", "person", "bo"),
        position("refused", "person", "bo"),
        position("collected", "agent", "deployer"),
    ];
    assert!(order.is_sorted(), "{history}");
}

#[tokio::test]
async fn only_an_answer_has_answers() {
    let bridge = bridge().await;
    let (agent, bo) = (bridge.api(AGENT_TOKEN), bridge.api(BO_TOKEN));
    let [dismissed, cancelled] = [agent.ask(request()).await, agent.ask(request()).await];
    let reply = bo
        .post(
            &Api::path(&dismissed, "/dismiss"),
            &json!({"reason": "not mine"}),
        )
        .await;
    assert_eq!(reply.body["reason"], "not mine");
    assert_eq!(act(&agent, &cancelled, "cancel").await.status, 200);
    let expired = agent.ask(request_with(json!({"timeout_seconds": 1}))).await;
    let defaulted = agent
        .ask(request_with(
            json!({"timeout_seconds": 1, "on_timeout": "recommended"}),
        ))
        .await;
    for (ask, status) in [
        (&dismissed, "dismissed"),
        (&cancelled, "cancelled"),
        (&expired, "expired"),
        (&defaulted, "defaulted"),
    ] {
        let ask = agent.settled(ask).await;
        assert_eq!(
            json!([ask["status"], ask["answers"], ask["answered_by"]]),
            json!([status, [], []])
        );
    }
    assert_eq!(
        agent.reload(&defaulted).await["defaults"][0]["selected"],
        json!(["Staging"])
    );
}

#[tokio::test]
async fn each_caller_may_do_and_see_only_its_part() {
    let bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    let ask = agent.ask(request()).await;
    for (token, read, decide, withdraw) in [
        ("wrong", Some(401), Some(401), Some(401)),
        (AGENT_TOKEN, None, Some(403), None),
        (OTHER_AGENT_TOKEN, Some(404), Some(403), Some(404)),
        // An admin may cancel, which a scenario shows.
        (ANA_TOKEN, None, Some(403), None),
        (BO_TOKEN, None, None, Some(403)),
        (CY_TOKEN, Some(404), Some(404), Some(403)),
    ] {
        let caller = bridge.api(token);
        for rest in ["", "/history"] {
            assert_eq!(
                caller.get(&Api::path(&ask, rest)).await.status,
                read.unwrap_or(200),
                "{token}"
            );
        }
        if let Some(status) = decide {
            assert_eq!(
                choose(&caller, &ask, "Staging").await.status,
                status,
                "{token}"
            );
            assert_eq!(
                act(&caller, &ask, "dismiss").await.status,
                status,
                "{token}"
            );
        }
        if let Some(status) = withdraw {
            assert_eq!(act(&caller, &ask, "cancel").await.status, status, "{token}");
            assert_eq!(
                act(&caller, &ask, "collect").await.status,
                status,
                "{token}"
            );
        }
    }
    // The mistakes in an answer would show a stranger the labels.
    problem(
        &choose(&bridge.api(CY_TOKEN), &ask, "Mars").await,
        404,
        "not_found",
    );
    assert_eq!(agent.reload(&ask).await, ask);
    problem(
        &bridge.api(ANA_TOKEN).post("/v1/asks", &request()).await,
        403,
        "forbidden",
    );
    let elsewhere = request_with(json!({"binding": "other"}));
    let refused = bridge
        .api(OTHER_AGENT_TOKEN)
        .post("/v1/asks", &elsewhere)
        .await;
    assert_eq!(problem(&refused, 403, "binding_not_granted"), ["/binding"]);
    let chat_only = agent
        .ask(request_with(json!({"binding": "chat_only"})))
        .await;
    problem(
        &choose(&bridge.api(BO_TOKEN), &chat_only, "Staging").await,
        403,
        "forbidden",
    );
    problem(
        &agent.post("/v1/relay/sms/messages", &json!({})).await,
        403,
        "forbidden",
    );
    let nobody = bridge.api("");
    let refused = nobody.get("/v1/asks").await;
    problem(&refused, 401, "unauthorized");
    assert_eq!(refused.headers["www-authenticate"], "Bearer");
    assert_eq!(nobody.get("/healthz").await.status, 200);
    problem(&nobody.get("/v1/questions").await, 404, "no_such_route");
}

#[tokio::test]
async fn a_responder_needs_both_the_frozen_policy_and_todays() {
    let mut bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    bridge.configure(&config().replace(r#"["bo"]"#, r#"["cy"]"#));
    bridge.crash().await;
    for token in [BO_TOKEN, CY_TOKEN] {
        problem(
            &choose(&bridge.api(token), &ask, "Staging").await,
            404,
            "not_found",
        );
    }
    assert_eq!(bridge.api(AGENT_TOKEN).reload(&ask).await, ask);
}

#[tokio::test]
async fn bad_input_names_every_field_and_stores_nothing() {
    let bridge = bridge().await;
    let (agent, bo) = (bridge.api(AGENT_TOKEN), bridge.api(BO_TOKEN));
    let send = async |body: Vec<u8>| {
        Reply::to(agent.request(Method::POST, "/v1/asks").body(body))
            .await
            .unwrap()
    };
    let bad =
        json!({"questions": [{"options": ["A", "a"]}], "timeout_seconds": -1, "supersede": true});
    let pointers = problem(
        &agent.post("/v1/asks?wait=soon", &bad).await,
        422,
        "invalid_input",
    );
    assert_eq!(
        pointers,
        [
            "/questions/0/options/1",
            "/questions/0/question",
            "/supersede",
            "/timeout_seconds",
            "/wait"
        ]
    );
    let nested = |depth: usize| {
        let (open, close) = ("[".repeat(depth - 2), "]".repeat(depth - 2));
        format!(r#"{{"question": "Go?", "metadata": {{"a": {open}{close}}}}}"#).into_bytes()
    };
    let padded = |size: usize| {
        let mut body = br#"{"question": "Go?"}"#.to_vec();
        body.resize(size, b' ');
        body
    };
    for body in [
        vec![],
        b"{".to_vec(),
        b"[]".to_vec(),
        b"\"\xFF\"".to_vec(),
        nested(33),
        nested(50_000),
    ] {
        assert_eq!(problem(&send(body).await, 422, "invalid_input"), [""]);
    }
    problem(&send(padded((1 << 20) + 1)).await, 413, "too_large");
    assert_eq!(listed(&agent, "").await.len(), 0);
    assert_eq!(send(padded(1 << 20)).await.status, 201);
    assert_eq!(send(nested(32)).await.status, 201);

    let ask = agent.ask(request_with(json!({"allow_other": false}))).await;
    for (given, pointer) in [
        (json!({"selected": ["Mars"]}), "/answers/0/selected/0"),
        (
            json!({"selected": ["Staging", "Production"]}),
            "/answers/0/selected",
        ),
        (json!({"text": "Mars"}), "/answers/0/text"),
        (
            json!({"selected": ["Staging"], "notes": "n".repeat(1001)}),
            "/answers/0/notes",
        ),
        (
            json!({"selected": ["Staging"], "only_if": "green"}),
            "/answers/0/only_if",
        ),
        (json!({}), "/answers/0"),
    ] {
        assert_eq!(
            problem(&answer(&bo, &ask, given).await, 422, "invalid_input"),
            [pointer]
        );
    }
    assert_eq!(agent.reload(&ask).await, ask);
    for name in ["ask_nothing", "%FF", "K7F7F7F"] {
        problem(
            &agent.get(&format!("/v1/asks/{name}")).await,
            404,
            "not_found",
        );
    }
}

#[tokio::test]
async fn get_and_head_change_nothing() {
    let bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    let (open, settled) = (agent.ask(request()).await, agent.ask(request()).await);
    let settled = choose(&bridge.api(BO_TOKEN), &settled, "Staging")
        .await
        .body;
    for ask in [open, settled] {
        let history = agent.get(&Api::path(&ask, "/history")).await.body;
        for caller in [&agent, &bridge.api(BO_TOKEN)] {
            for (rest, status) in [
                ("", 200),
                ("/history", 200),
                ("/answer", 405),
                ("/dismiss", 405),
                ("/cancel", 405),
                ("/collect", 405),
            ] {
                for method in [Method::GET, Method::HEAD] {
                    let reply = Reply::to(caller.request(method, &Api::path(&ask, rest)))
                        .await
                        .unwrap();
                    assert_eq!(
                        (reply.status, reply.headers.contains_key("allow")),
                        (status, status == 405)
                    );
                }
            }
        }
        assert_eq!(agent.reload(&ask).await, ask);
        assert_eq!(agent.get(&Api::path(&ask, "/history")).await.body, history);
    }
}

#[tokio::test]
async fn lists_are_filtered_paged_and_private() {
    let bridge = bridge().await;
    let (agent, admin) = (bridge.api(AGENT_TOKEN), bridge.api(ANA_TOKEN));
    let asks = [
        agent.ask(request_with(json!({"context": "run 1"}))).await,
        agent
            .ask(request_with(
                json!({"context": "run 12", "binding": "other"}),
            ))
            .await,
        bridge
            .api(OTHER_AGENT_TOKEN)
            .ask(request_with(json!({"context": "run 1"})))
            .await,
        agent.ask(request()).await,
    ];
    act(&agent, &asks[3], "cancel").await;
    for (token, query, wanted) in [
        (
            ANA_TOKEN,
            "status=&context=&agent=&binding=&limit=&cursor=",
            vec![3, 2, 1, 0],
        ),
        (ANA_TOKEN, "order=oldest&status=pending", vec![0, 1, 2]),
        (ANA_TOKEN, "status=cancelled", vec![3]),
        (ANA_TOKEN, "context=run+1", vec![2, 0]),
        (ANA_TOKEN, "agent=deployer&binding=desk", vec![3, 0]),
        (AGENT_TOKEN, "", vec![3, 1, 0]),
        (AGENT_TOKEN, "agent=reviewer", vec![]),
        (BO_TOKEN, "", vec![3, 2, 0]),
        (CY_TOKEN, "", vec![1]),
        (CY_TOKEN, "binding=desk", vec![]),
    ] {
        let wanted: Vec<&str> = wanted
            .into_iter()
            .map(|index: usize| id(&asks[index]))
            .collect();
        let (mut found, mut cursor): (Vec<Value>, String) = (Vec::new(), String::new());
        loop {
            let page = bridge
                .api(token)
                .get(&format!("/v1/asks?{query}&limit=2&cursor={cursor}"))
                .await
                .body;
            let items = page["asks"].as_array().unwrap();
            assert!(items.len() <= 2 && (cursor.is_empty() || !items.is_empty()));
            found.extend(items.clone());
            let Some(next) = page["next_cursor"].as_str() else {
                break;
            };
            cursor = next.to_owned();
        }
        assert_eq!(
            found.iter().map(id).collect::<Vec<_>>(),
            wanted,
            "{token} {query}"
        );
    }
    let refused = admin.get("/v1/asks?status=open&limit=0&cursor=x").await;
    assert_eq!(
        problem(&refused, 422, "invalid_input"),
        ["/cursor", "/limit", "/status"]
    );
    for route in ["/v1/asks", "/v1/audit"] {
        let misspelt = admin.get(&format!("{route}?agnet=deployer")).await;
        assert_eq!(problem(&misspelt, 422, "invalid_input"), ["/agnet"]);
    }
}
