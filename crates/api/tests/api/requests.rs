//! Requests. The cases in `asks.jsonl` are model-labelled.

use std::time::Duration;

use askbridge_api::{parse_json, read_answers, read_reason, read_relay_reply, read_request};
use askbridge_core::text::is_blank;
use askbridge_core::{Timeout, limits};
use proptest::prelude::*;
use serde_json::{Map, Value, json};

use crate::seeded;

fn pointers(body: &Value) -> Vec<String> {
    let mistakes = read_request(body).err().unwrap_or_default();
    mistakes
        .into_iter()
        .map(|mistake| mistake.pointer)
        .collect()
}

#[test]
fn every_case_reads_as_labelled() {
    for line in include_str!("../asks.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        if let Some(errors) = case["errors"].as_array() {
            let got = pointers(&case["input"]);
            assert_eq!(got.len(), errors.len(), "{line} gave {got:?}");
            for error in errors {
                let under = format!("{}/", error.as_str().unwrap());
                assert!(
                    got.iter().any(|p| format!("{p}/").starts_with(&under)),
                    "{line} gave {got:?}"
                );
            }
            continue;
        }
        let request = read_request(&case["input"]).expect(line);
        let expected = case["questions"].as_array().unwrap();
        assert_eq!(request.questions.len(), expected.len(), "{line}");
        for (question, expected) in request.questions.iter().zip(expected) {
            let got = json!({
                "id": question.id,
                "question": question.text,
                "labels": question.options.iter().map(|o| &o.label).collect::<Vec<_>>(),
                "recommended": question.options.iter().position(|o| o.recommended),
                "multi_select": question.multi_select,
                "allow_other": question.allow_other,
            });
            for (key, value) in expected.as_object().unwrap() {
                assert_eq!(&got[key], value, "{key} in {line}");
            }
        }
        let seconds = case["timeout_seconds"].as_u64().map(Duration::from_secs);
        assert_eq!(request.timeout, seconds.map(Timeout::After), "{line}");
        if let Some(word) = case["warns"].as_str() {
            assert!(request.warnings.iter().any(|w| w.contains(word)), "{line}");
        }
    }
}

#[test]
fn a_request_in_the_documented_shape_has_no_warnings() {
    let option = json!({"label": "a", "description": "d", "preview": "p", "recommended": true});
    let body = json!({
        "questions": [{"id": "t", "header": "T", "question": "Go?", "options": [option, "b"],
            "multi_select": false, "allow_other": true}],
        "details": "d", "binding": "ops", "context": "c", "source": "s", "supersede": true,
        "timeout_seconds": 0, "on_timeout": "no_answer", "metadata": {},
    });
    let request = read_request(&body).unwrap();
    assert_eq!(
        (request.warnings, request.timeout),
        (vec![], Some(Timeout::Never))
    );
}

#[test]
fn each_limit_holds_at_its_edge_and_not_past_it() {
    let text = |length: usize| "😀".repeat(length);
    let with = |key: &str, value: Value| json!({"question": "Go?", key: value});
    let edge = |pointer: &str, limit: usize, body: &dyn Fn(usize) -> Value| {
        assert_eq!(pointers(&body(limit)), [""; 0], "{pointer}");
        assert_eq!(pointers(&body(limit + 1)), [pointer]);
    };
    for (key, limit) in [
        ("id", 200),
        ("header", 200),
        ("context", 200),
        ("source", 200),
        ("question", 2000),
        ("details", 20_000),
    ] {
        edge(&format!("/{key}"), limit, &|n| with(key, json!(text(n))));
    }
    for (key, limit) in [("label", 200), ("description", 500), ("preview", 40_000)] {
        let body = |n: usize| with("options", json!([{"label": "a", key: text(n)}]));
        edge(&format!("/options/0/{key}"), limit, &body);
    }
    edge("/questions", 40_000, &|n| {
        with(
            "options",
            json!([{"label": "a", "preview": text(n - 9)}, {"label": "b", "preview": text(9)}]),
        )
    });
    edge("/questions", 5, &|n| json!({"questions": vec!["Go?"; n]}));
    edge("/options", 25, &|n| {
        with(
            "options",
            (1..=n).map(text).chain(["Other".into()]).collect(),
        )
    });
    edge("/metadata", 16 * 1024, &|n| {
        with("metadata", json!({"k": "x".repeat(n - 8)}))
    });
    edge("/timeout_seconds", 366 * 86_400, &|n| {
        with("timeout_seconds", json!(n))
    });
    let nested = |n: usize| parse_json(("[".repeat(n) + &"]".repeat(n)).as_bytes());
    assert!(nested(32).is_ok());
    for depth in [33, 500_000] {
        assert!(nested(depth).unwrap_err().detail.contains("32 levels"));
    }
}

#[test]
fn a_hostile_mebibyte_gives_a_small_result() {
    let mut keys: Map<String, Value> = (0..80_000).map(|n| (format!("k{n}"), json!(0))).collect();
    keys.insert("question".into(), json!("Go?"));
    for body in [
        json!(keys),
        json!({"question": "Go?", "options": [keys]}),
        json!({"questions": vec![0; 500_000]}),
        json!({"question": "Go?", "options": vec!["a"; 250_000]}),
        json!({"questions": "[".repeat(1_000_000)}),
        json!({"question": "Go?", "options": ["\u{FDFA}".repeat(340_000)]}),
        json!({"question": "Go?", "x".repeat(1_000_000): 1}),
        json!({"question": "Go?", "details": "://a:".repeat(200_000)}),
    ] {
        assert!(body.to_string().len() <= limits::BODY_BYTES);
        assert!(format!("{:?}", read_request(&body)).len() < 16 * 1024);
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    const KEYS: &[&str] = &[
        "question",
        "questions",
        "options",
        "label",
        "id",
        "type",
        "multiple",
        "custom",
        "timeout",
        "on_timeout",
        "metadata",
        "header",
        "answers",
        "selected",
        "text",
        "notes",
        "reason",
        "sent_at",
        "~/",
    ];
    const WORDS: &[&str] = &[
        "",
        "a",
        "A",
        "q1",
        "Other",
        "yesno",
        "true",
        "[",
        "[\"a\"]",
        "1e999",
        "recommended",
    ];
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        2 => any::<String>().prop_map(Value::from),
        5 => prop::sample::select(WORDS).prop_map(Value::from),
    ];
    let object = |inner: BoxedStrategy<Value>| {
        prop::collection::vec((prop::sample::select(KEYS), inner), 0..4).prop_map(Value::from_iter)
    };
    let value = leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            object(inner)
        ]
    });
    prop_oneof![value.clone(), object(value.boxed())]
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_json_is_refused_or_can_be_answered(body in any_json()) {
        let asked = read_request(&json!({"question": "Go?", "options": ["a"]})).unwrap().questions;
        for given in read_answers(&body, &asked).unwrap_or_default() {
let answer = given.answer;
            prop_assert_eq!(asked[0].check(&answer), Ok(()));
        }
        drop((read_reason(&body), read_relay_reply(&body)));
        match read_request(&body) {
            Err(mistakes) => prop_assert!(!mistakes.is_empty()),
            Ok(request) => {
                prop_assert!((1..=5).contains(&request.questions.len()));
                for question in &request.questions {
                    prop_assert!(!is_blank(&question.text) && !question.id.is_empty());
                    prop_assert!(question.allow_other || !question.options.is_empty());
                }
            }
        }
    }
}

#[test]
fn a_near_miss_of_a_guard_is_a_mistake_and_any_other_key_a_warning() {
    for key in [
        "quorom",
        "Qourum",
        "bindng",
        "knd",
        "responder",
        "alow_other",
        "allow_note",
    ] {
        assert_eq!(
            pointers(&json!({"question": "Go?", key: 2})),
            [format!("/{key}")]
        );
    }
    let option = json!({"label": "Yes", "alow_note": false});
    let question = json!({"question": "Go?", "options": [option], "quorum": 2});
    assert_eq!(
        pointers(&json!({"questions": [question]})),
        ["/questions/0/options/0/alow_note", "/questions/0/quorum"]
    );
    for key in ["content", "mood", "pending", "run_id", "top"] {
        let request = read_request(&json!({"question": "Go?", key: 2})).unwrap();
        assert_eq!(request.warnings, [format!("/{key}: unknown key, ignored")]);
    }
}

#[test]
fn half_a_surrogate_pair_is_repaired_with_a_warning() {
    for (given, text, warnings) in [
        (r"Go \ud83d", "Go \u{FFFD}", 1),
        (r"\uDE00\ud83d\ud83d\ude00", "\u{FFFD}\u{FFFD}😀", 1),
        (r"\\ud83d \ud83d\ude00", r"\ud83d 😀", 0),
    ] {
        let body = parse_json(format!(r#"{{"question": "{given}"}}"#).as_bytes()).unwrap();
        let request = read_request(&body).unwrap();
        assert_eq!(request.questions[0].text, text);
        assert_eq!(request.warnings.len(), warnings, "{given}");
    }
}

#[test]
fn a_title_stands_in_for_a_missing_question() {
    let questions = json!([{"title": "Go?"}, {"title": "Place", "question": "Where?"}]);
    let request = read_request(&json!({"questions": questions})).unwrap();
    let texts: Vec<&str> = request.questions.iter().map(|q| q.text.as_str()).collect();
    assert_eq!(texts, ["Go?", "Where?"]);
    assert_eq!(
        request.warnings[0],
        "/questions/0/title: read as `question`"
    );
}

#[test]
fn a_kind_and_refused_notes_are_read_or_pointed_at() {
    let with = |key: &str, value: Value| {
        let options = json!(["a", "b", {"label": "c", "allow_note": false}]);
        json!({"question": "Go?", "options": options, key: value})
    };
    for (given, expected) in [
        (json!(false), [false, false, true]),
        (json!(["a"]), [true, false, true]),
        (json!(true), [true; 3]),
    ] {
        let request = read_request(&with("refuse_notes", given)).unwrap();
        let options = request.questions[0].options.iter();
        assert_eq!(
            options.map(|o| o.refuses_note).collect::<Vec<_>>(),
            expected
        );
    }
    assert_eq!(
        pointers(&with("refuse_notes", json!(["A"]))),
        ["/refuse_notes/0"]
    );
    for kind in [json!("notification"), json!("permision"), json!(1)] {
        assert_eq!(pointers(&with("kind", kind)), ["/kind"]);
    }
}

#[test]
fn a_wrong_proposal_type_or_time_is_pointed_at() {
    for (fields, pointer) in [
        (json!({"proposal": "x", "options": ["a"]}), "/proposal"),
        (json!({"proposal": "x".repeat(3001)}), "/proposal"),
        (
            json!({"proposal": "PGPASSWORD=k9Xv2mQz7 psql"}),
            "/proposal",
        ),
        (
            json!({"proposal": "0", "type": "integer", "min": 1}),
            "/proposal",
        ),
        (json!({"type": "integer", "min": 1.5}), "/min"),
        (json!({"type": "number", "min": 2, "max": 1}), "/max"),
        (json!({"type": "date", "max": "soon"}), "/max"),
        (json!({"undo_seconds": 301}), "/undo_seconds"),
        (json!({"undo_second": 5}), "/undo_second"),
        (json!({"delay_seconds": -1}), "/delay_seconds"),
    ] {
        let mut body = fields;
        body["question"] = "Which?".into();
        assert_eq!(pointers(&body), [pointer]);
    }
}
