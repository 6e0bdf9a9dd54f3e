//! Proposals to accept or correct, numbers and dates, and follow-ups.

use askbridge_testkit::eventually;
use serde_json::{Value, json};

use crate::conversation::next_comment;
use crate::scene::{Scene, deploy};

on_each_platform!(
    a_proposal_is_accepted_or_corrected_exactly: buttons,
    a_wrong_value_gets_a_hint_on_the_same_card,
    a_follow_up_is_continued_only_on_purpose,
);

const PROPOSAL: &str = "Fix *totals*\n\n  - round <once>\n";

fn proposing(binding: &str) -> Value {
    json!({"question": "Commit message?", "proposal": PROPOSAL, "binding": binding})
}

async fn a_proposal_is_accepted_or_corrected_exactly(s: &mut Scene) {
    let (ask, card) = s.ask(proposing("direct")).await;
    assert!(card.text.contains(PROPOSAL.trim_end()), "{}", card.text);
    s.say(&s.ana, &s.direct, "looks fine I guess");
    next_comment(s, &ask, 0).await;
    s.tap(&s.ana, &card, "Accept").await;
    let answer = &s.answers(&ask).await[0];
    assert_eq!(
        (&answer["text"], &answer["edited"]),
        (&json!(PROPOSAL), &json!(false))
    );

    let (ask, card) = s.ask(proposing("ops")).await;
    if !s.is_telegram() {
        s.tap(&s.bo, &card, "Edit…").await;
        let form = eventually("a form", || s.world().take_form(&s.bo.id)).await;
        assert_eq!(form.initial.as_deref(), Some(PROPOSAL));
    }
    s.type_into(&s.ana, &card, "Edit…", "Fix totals?\n\n  - round twice")
        .await;
    let answer = &s.answers(&ask).await[0];
    assert_eq!(
        (&answer["text"], &answer["edited"]),
        (&json!("Fix totals?\n\n  - round twice"), &json!(true))
    );

    let (ask, card) = s.ask(proposing("ops_text")).await;
    s.reply(&s.bo, &card, "Accept");
    s.assert_text(&ask, PROPOSAL).await;
}

async fn a_wrong_value_gets_a_hint_on_the_same_card(s: &mut Scene) {
    let questions = json!([
        {"question": "How many?", "type": "integer", "min": 1, "max": 2000},
        {"question": "When?", "type": "date"},
    ]);
    let (ask, _) = s
        .ask(json!({"questions": questions, "binding": "direct"}))
        .await;
    for (text, hint) in [
        ("1,500", "That could be two numbers"),
        ("2001", ". Give a whole number. It must be from 1 to 2000."),
        ("1500", "When?"),
        ("03/04/2027", "That could be two dates"),
    ] {
        s.say(&s.ana, &s.direct, text);
        s.shown(hint).await;
    }
    s.say(&s.ana, &s.direct, "3 April 2027");
    let answers = s.answers(&ask).await;
    assert_eq!(
        (&answers[0]["value"], &answers[1]["value"]),
        (&json!(1500), &json!("2027-04-03"))
    );
}

async fn a_follow_up_is_continued_only_on_purpose(s: &mut Scene) {
    let finished =
        |binding: &str| json!({"question": "All done.", "kind": "follow_up", "binding": binding});
    let (question, _) = s.ask(deploy("direct")).await;
    let (ask, card) = s.ask(finished("direct")).await;
    s.say(&s.ana, &s.direct, "now the docs");
    s.shown("not taken as an answer").await;
    s.say(&s.ana, &s.direct, "2");
    s.assert_selected(&question, &["Production"]).await;
    s.say(&s.ana, &s.direct, "pending");
    s.shown("Nothing is waiting on you").await;
    let text = if s.name == "work" {
        "answer: and the docs?"
    } else {
        "and the docs?"
    };
    s.reply(&s.ana, &card, text);
    s.assert_text(&ask, "and the docs?").await;

    let (ask, card) = s.ask(finished("ops")).await;
    s.reply(&s.bo, &card, "nice work");
    s.shown_times("start", 2).await;
    s.assert_open(&ask).await;
    s.reply(&s.bo, &card, "answer: ship it");
    s.assert_text(&ask, "ship it").await;
}
