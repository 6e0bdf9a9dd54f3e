//! Answers, dismissals and relay replies.

use askbridge_api::{Mistake, read_answers, read_reason, read_relay_reply, read_request};
use askbridge_core::Answer;
use serde_json::{Value, json};

fn pointers<T>(result: Result<T, Vec<Mistake>>) -> Vec<String> {
    result
        .err()
        .into_iter()
        .flatten()
        .map(|mistake| mistake.pointer)
        .collect()
}

fn read(answers: Value) -> Result<Vec<Answer>, Vec<Mistake>> {
    let request = json!({"questions": [
        {"question": "One?", "options": ["Yes", "[1]"]},
        {"question": "Any?", "options": ["a", "b"], "multi_select": true, "allow_other": false},
    ]});
    read_answers(
        &json!({"answers": answers}),
        &read_request(&request).unwrap().questions,
    )
    .map(|all| all.into_iter().map(|given| given.answer).collect())
}

#[test]
fn answers_come_back_in_the_order_of_questions_and_options() {
    let answers = read(
        json!([{"id": "q2", "selected": ["B", "a", "b"]}, {"id": "q1", "selected": "[1]", "note": "n"}]),
    );
    let answers = answers.unwrap();
    assert_eq!(
        (&answers[0].selected, &answers[1].selected),
        (&vec![1], &vec![0, 1])
    );
    assert_eq!(answers[0].notes.as_deref(), Some("n"));
}

#[test]
fn each_mistake_in_an_answer_is_pointed_at() {
    let text = |length: usize| "界".repeat(length);
    for (mut first, expected) in [
        (json!({"text": text(3000), "notes": text(1000)}), &[][..]),
        (
            json!({"text": text(3001), "notes": text(1001)}),
            &["/text", "/notes"],
        ),
        (json!({"selected": ["Yes", "[1]"]}), &["/selected"]),
        (json!({"selected": ["Yes"], "text": "but"}), &["/selected"]),
        (json!({"selected": [1]}), &["/selected/0"]),
        (
            json!({"selected": ["Ye"], "comment": "if green"}),
            &["/selected/0", "/comment"],
        ),
        (json!({"text": " ", "notes": "n"}), &[""]),
    ] {
        first["id"] = json!("q1");
        let expected: Vec<String> = expected.iter().map(|p| format!("/answers/0{p}")).collect();
        assert_eq!(
            pointers(read(json!([first, {"id": "q2", "selected": ["a"]}]))),
            expected
        );
    }
    let twice = json!([{"id": "q2", "text": "x"}, {"id": "q2", "selected": ["a"]}, {"text": "x"}]);
    assert_eq!(
        pointers(read(twice)),
        ["/answers/0/text", "/answers/1", "/answers/2/id", "/answers"]
    );
}

#[test]
fn a_reason_is_optional_and_limited() {
    assert_eq!(read_reason(&Value::Null), Ok(None));
    let of = |length: usize| read_reason(&json!({"reason": "界".repeat(length)}));
    assert_eq!(of(1000), Ok(Some("界".repeat(1000))));
    assert_eq!(pointers(of(1001)), ["/reason"]);
}

#[test]
fn a_relay_reply_needs_every_field_and_a_real_time() {
    let missing = pointers(read_relay_reply(&json!({})));
    assert_eq!(
        missing,
        ["/id", "/chat", "/from", "/text", "/sent_at", "/direct"]
    );
    let at = |sent_at: Value| {
        read_relay_reply(
            &json!({"id": 7, "chat": "c", "from": "f", "text": "", "direct": true, "sent_at": sent_at}),
        )
    };
    for (given, millis) in [
        (json!("2026-12-25T11:02:40+01:00"), 0),
        (json!(1_798_192_960), 0),
        (json!(1_798_192_960.5), 500),
        (json!(1_798_192_960_746_i64), 746),
    ] {
        let stamp = at(given).unwrap().sent_at;
        assert_eq!(
            (stamp.at.millis(), stamp.coarse),
            (1_798_192_960_000 + millis, millis == 0)
        );
    }
    for bad in [
        json!("2026-12-25T11:02:40"),
        json!(0),
        json!(-1),
        json!(1.8e15),
        json!(true),
    ] {
        assert_eq!(pointers(at(bad)), ["/sent_at"]);
    }
}
