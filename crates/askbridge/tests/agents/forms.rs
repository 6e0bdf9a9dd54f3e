//! MCP forms, through Claude Code's hook.

use askbridge_testkit::{ANA_TOKEN, Api, Say};
use serde_json::{Value, json};

use crate::rig::{Rig, decision, silence};

pub fn form(schema: Value) -> Value {
    json!({
        "session_id": "s-1", "hook_event_name": "Elicitation", "mcp_server_name": "travel",
        "message": "Book *the* trip", "mode": "form", "requested_schema": schema,
    })
}

pub fn required(field: &Value) -> Value {
    form(json!({"type": "object", "properties": {"f": field}, "required": ["f"]}))
}

fn typed(text: &str) -> Value {
    json!({"text": text})
}

#[tokio::test]
async fn a_long_form_takes_two_asks_and_gives_typed_values() {
    let rig = Rig::start().await;
    let titled = json!([{"const": "w", "title": "Window"}, {"const": "a", "title": "Aisle"}]);
    let properties = json!({
        "a": {"type": "string", "oneOf": titled},
        "b": {"type": "string", "enum": ["x", "y"], "enumNames": ["Ex", "Other"]},
        "c": {"type": "array", "items": {"anyOf": titled}},
        "d": {"type": "boolean", "default": false},
        "e": {"type": "integer"},
        "f": {"type": "number", "default": 2.5},
        "g": {"type": "string"},
        "h": {"type": "string", "enum": ["Leave empty"]},
        "i": {"type": "array", "items": {"type": "string", "enum": ["x"]}},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["a", "d"]});
    let hook = rig.hook(&form(schema)).await;
    let card = rig.chat.card(&rig.open_ask().await, "1. Window").await;
    assert!(
        card.text.contains("From MCP server travel"),
        "{}",
        card.text
    );
    assert!(card.text.contains("Book *the* trip"), "{}", card.text);
    let both = json!({"selected": ["Window", "Aisle"]});
    let ask = rig
        .answer(json!(["Aisle", "Other", both, "No", typed("1")]))
        .await;
    assert_eq!(ask["questions"][3]["options"][1]["recommended"], true);
    rig.answer(json!([
        {"accept": true},
        typed("-"),
        "(Leave empty)",
        "Leave empty"
    ]))
    .await;
    let content =
        json!({"a": "a", "b": "y", "c": ["w", "a"], "d": false, "e": 1, "f": 2.5, "i": []});
    assert_eq!(
        decision(hook).await,
        json!({"hookEventName": "Elicitation", "action": "accept", "content": content})
    );
}

#[tokio::test]
async fn a_wrong_number_or_date_gets_a_hint_and_no_second_card() {
    let rig = Rig::start().await;
    let chat = &rig.chat;
    let safe = 9_007_199_254_740_991_i64;
    let cases = [
        (
            json!({"type": "integer", "minimum": 0.5, "maximum": 9}),
            "0",
            "1",
            json!({"f": 1}),
        ),
        (
            json!({"type": "integer", "minimum": -safe, "maximum": safe}),
            "1.5",
            "-3",
            json!({"f": -3}),
        ),
        (
            json!({"type": "number"}),
            "1,500",
            "0.25",
            json!({"f": 0.25}),
        ),
        (json!({"type": "number"}), "many", "Leave empty", json!({})),
        (
            json!({"type": "integer", "default": 2}),
            "answer: x",
            "accept",
            json!({"f": 2}),
        ),
        (
            json!({"type": "integer", "default": 2}),
            "answer: 2.5",
            "answer: 3",
            json!({"f": 3}),
        ),
        (
            json!({"type": "string", "format": "date"}),
            "03/04/2031",
            "3 April 2031",
            json!({"f": "2031-04-03"}),
        ),
    ];
    for (count, (field, wrong, right, content)) in cases.into_iter().enumerate() {
        let hook = rig.hook(&form(json!({"properties": {"f": field}}))).await;
        let card = chat.card(&rig.open_ask().await, "Book").await;
        let say = async |text| {
            chat.stand_in
                .say(Say::new(&chat.ana, &chat.shared, text).quoting(&card));
        };
        chat.says_after("", say(wrong)).await;
        say(right).await;
        assert_eq!(decision(hook).await["content"], content, "{field}");
        assert_eq!(rig.asks("").await.len(), count + 1);
    }
}

#[tokio::test]
async fn a_default_text_is_a_proposal_unless_it_is_blank() {
    let rig = Rig::start().await;
    for (default, answer, value) in [
        (" main ", json!({"accept": true}), " main "),
        ("main", typed("-"), "-"),
        ("", typed("-"), ""),
    ] {
        let hook = rig
            .hook(&required(&json!({"type": "string", "default": default})))
            .await;
        rig.answer(json!([answer])).await;
        assert_eq!(decision(hook).await["content"], json!({"f": value}));
    }
}

#[tokio::test]
async fn text_that_breaks_the_schema_is_asked_again() {
    let rig = Rig::start().await;
    let format = |name: &str| json!({"type": "string", "format": name});
    let cases = [
        (
            json!({"type": "string", "minLength": 2, "maxLength": 3}),
            ["é", "abcd"],
            json!("ééé"),
        ),
        (
            json!({"type": "string", "pattern": "^v[0-9]+$"}),
            ["1", "v"],
            json!("v2"),
        ),
        (
            format("email"),
            ["ana", "a b@example.com"],
            json!("ana@example.com"),
        ),
        (
            format("uri"),
            ["example.com", "https://example.com/a b"],
            json!("https://example.com"),
        ),
        (
            format("date-time"),
            ["2030-01-31", "2030-01-31T25:00:00Z"],
            json!("2030-01-31T09:30:00+01:00"),
        ),
    ];
    for (field, wrong, right) in cases {
        let hook = rig.hook(&required(&field)).await;
        for text in wrong {
            rig.answer(json!([typed(text)])).await;
        }
        let text = right.as_str().map_or(right.to_string(), str::to_owned);
        let last = rig.answer(json!([typed(&text)])).await;
        assert!(last["details"].as_str().unwrap().contains("f must be"));
        assert_eq!(decision(hook).await["content"], json!({"f": right}));
    }
}

#[tokio::test]
async fn three_refused_answers_leave_the_form_to_the_terminal() {
    let rig = Rig::start().await;
    let items = json!({"type": "string", "enum": ["a", "b", "c"]});
    let field = json!({"type": "array", "items": items, "minItems": 2, "maxItems": 2});
    let hook = rig.hook(&required(&field)).await;
    rig.answer(json!(["a"])).await;
    rig.answer(json!([{"selected": ["a", "b", "c"]}])).await;
    let noted = json!({"answers": [{"selected": ["a", "b"], "notes": "if cheap"}]});
    let path = Api::path(&rig.open_ask().await, "/answer");
    assert_eq!(
        rig.bridge.api(ANA_TOKEN).post(&path, &noted).await.status,
        422
    );
    let last = rig.answer(json!(["b"])).await;
    assert!(last["details"].as_str().unwrap().contains("exactly 2"));
    silence(hook).await;
}

#[tokio::test]
async fn a_form_with_no_fields_is_a_confirmation() {
    let rig = Rig::start().await;
    let confirmation = form(json!({"type": "object", "properties": {}}));
    for (answer, action) in [("Accept", "accept"), ("Decline", "decline")] {
        let hook = rig.hook(&confirmation).await;
        let ask = rig.answer(json!([answer])).await;
        assert_eq!(ask["questions"][0]["options"][0]["allow_note"], false);
        assert_eq!(decision(hook).await["action"], action);
    }
    let hook = rig.hook(&required(&json!({"type": "boolean"}))).await;
    rig.act(&rig.open_ask().await, "/dismiss", json!({})).await;
    assert_eq!(decision(hook).await["action"], "decline");
}

#[tokio::test]
async fn forms_that_cannot_be_checked_or_shown_stay_in_the_terminal() {
    let rig = Rig::start().await;
    let mut page = form(Value::Null);
    page["mode"] = "url".into();
    let many: Vec<String> = (0..26).map(|n| format!("o{n}")).collect();
    let cases = [
        (page, "not a form"),
        (form(json!(7)), "requested_schema"),
        (form(json!({"required": ["ghost"]})), "does not have"),
        (required(&json!({"type": "object"})), "`type`"),
        (
            required(&json!({"type": "number", "multipleOf": 5})),
            "`multipleOf`",
        ),
        (
            required(&json!({"type": "number", "minimum": "5"})),
            "`minimum`",
        ),
        (
            required(&json!({"type": "string", "format": "password"})),
            "`format`",
        ),
        (
            required(&json!({"type": "string", "title": "API key"})),
            "secret",
        ),
        (
            required(&json!({"type": "string", "enum": ["a", "A"]})),
            "repeats",
        ),
        (
            required(&json!({"type": "string", "enum": many})),
            "too many",
        ),
    ];
    for (event, reason) in cases {
        let said = silence(rig.hook(&event).await).await;
        assert!(said.contains(reason), "{said}");
    }
    assert_eq!(rig.asks("").await.len(), 0);
}

#[tokio::test]
async fn forms_that_ask_for_a_secret_stay_with_the_client() {
    let rig = Rig::start().await;
    let asking = |message: &str, name: &str, field: Value| {
        let mut event = form(json!({"type": "object", "properties": {name: field}}));
        event["message"] = message.into();
        event
    };
    let text = || json!({"type": "string"});
    let titled = json!({"title": "GitHub token", "properties": {"value": text()}});
    for event in [
        asking("Enter your API key", "value", text()),
        asking(
            "Type the 6-digit code that we sent",
            "code",
            json!({"type": "integer"}),
        ),
        asking("Sign in", "otp", text()),
        asking("Pay", "cvv", json!({"type": "integer"})),
        asking("Connect", "clientSecret", text()),
        required(&json!({"type": "string", "description": "The database's password."})),
        form(titled),
    ] {
        let said = silence(rig.hook(&event).await).await;
        assert!(said.contains("ask for a secret"), "{event}: {said}");
    }
    assert_eq!(rig.asks("").await.len(), 0);
    for (event, answer) in [
        (
            asking("Rotate the API key?", "f", json!({"type": "boolean"})),
            json!("Yes"),
        ),
        (
            asking(
                "Set the token limit",
                "max_tokens",
                json!({"type": "integer"}),
            ),
            typed("9"),
        ),
        (
            asking("Pin which version?", "secret_name", text()),
            typed("v2"),
        ),
    ] {
        let hook = rig.hook(&event).await;
        rig.answer(json!([answer])).await;
        assert_eq!(decision(hook).await["action"], "accept");
    }
}
