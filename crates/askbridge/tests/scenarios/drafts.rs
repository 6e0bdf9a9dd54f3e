//! Answers that take more than one step.

use askbridge_testkit::{Call, Fault, Rule, Shown, eventually};
use serde_json::{Value, json};

use crate::scene::{Scene, checks, deploy, list, three_questions, with};

on_each_platform!(
    multi_select_ticks_clears_and_keeps_option_order: buttons,
    multi_select_with_25_options: buttons,
    done_on_a_card_that_lags_sends_only_ones_own_ticks: buttons,
    several_questions_with_back_and_start_over: buttons,
    a_double_press_does_not_answer_the_next_question: buttons,
    anothers_draft_is_theirs_until_started_over: buttons,
    a_note_goes_with_the_choice: buttons,
    a_choice_is_refused_if_its_note_was_wiped: buttons,
    ticks_text_and_a_note_go_together: buttons,
);

pub fn firsts(answers: &Value) -> Vec<&Value> {
    list(answers)
        .iter()
        .map(|answer| &answer["selected"][0])
        .collect()
}

/// Presses an option, whatever mark its label has gained.
async fn toggle(s: &Scene, card: &Shown, label: &str) {
    let control = card
        .controls
        .iter()
        .find(|control| control.label.contains(label));
    s.stand_in
        .press(&s.ana, card, control.expect("an option"))
        .await;
}

async fn multi_select_ticks_clears_and_keeps_option_order(s: &mut Scene) {
    let (ask, mut card) = s.ask(checks("ops")).await;
    s.tap(&s.ana, &card, "Done").await;
    s.told(&s.ana, "at least one").await;
    for (label, so_far) in [
        ("Fuzz", "Fuzz"),
        ("Unit", "Unit, Fuzz"),
        ("Lint", "Lint, Unit, Fuzz"),
        ("Unit", "Lint, Fuzz"),
    ] {
        toggle(s, &card, label).await;
        card = s.card(&ask, &format!("So far: {so_far}")).await;
    }
    s.tap(&s.ana, &card, "Done").await;
    s.assert_selected(&ask, &["Lint", "Fuzz"]).await;
}

async fn multi_select_with_25_options(s: &mut Scene) {
    let labels: Vec<String> = ('a'..='y').map(|letter| format!("host-{letter}")).collect();
    let (ask, mut card) = s.ask(with(checks("ops"), "options", labels.clone())).await;
    for (ticked, label) in (1..).zip(&labels) {
        toggle(s, &card, label).await;
        card = s
            .card(&ask, &format!("So far: {}", labels[..ticked].join(", ")))
            .await;
    }
    s.tap(&s.ana, &card, "Done").await;
    assert_eq!(s.answers(&ask).await[0]["selected"], json!(labels));
}

async fn done_on_a_card_that_lags_sends_only_ones_own_ticks(s: &mut Scene) {
    let (ask, card) = s.ask(checks("ops")).await;
    s.tap(&s.ana, &card, "1. ").await;
    let lagging = s.card(&ask, "So far: Lint").await;
    s.world().arrange(Rule::new(Fault::Down).on(Call::Edit));
    s.tap(&s.ana, &lagging, "2. ").await;
    s.tap(&s.ana, &lagging, "Done").await;
    s.world().heal();
    s.assert_selected(&ask, &["Lint", "Unit"]).await;
}

async fn several_questions_with_back_and_start_over(s: &mut Scene) {
    let (ask, first) = s.ask(three_questions("ops")).await;
    assert_eq!(
        (first.control("Back"), first.control("Start over")),
        (None, None)
    );
    let steps = [
        (1, "1. "),
        (2, "1. "),
        (3, "Start over"),
        (1, "2. "),
        (2, "1. "),
        (3, "Back"),
        (2, "2. "),
        (3, "1. "),
    ];
    for (question, label) in steps {
        let card = s.card(&ask, &format!("question {question} of 3")).await;
        assert_eq!(card.id, first.id);
        s.tap(&s.ana, &card, label).await;
    }
    assert_eq!(
        firsts(&s.answers(&ask).await),
        ["Production", "Tonight", "Support"]
    );
}

async fn a_double_press_does_not_answer_the_next_question(s: &mut Scene) {
    let (ask, card) = s.ask(three_questions("ops")).await;
    s.tap(&s.ana, &card, "1. ").await;
    s.tap(&s.ana, &card, "1. ").await;
    s.told(&s.ana, "has changed").await;
    s.card(&ask, "question 2 of 3").await;
    assert_eq!(s.history(&ask, "drafted").await.len(), 1);
}

async fn anothers_draft_is_theirs_until_started_over(s: &mut Scene) {
    let (ask, card) = s.ask(three_questions("ops")).await;
    s.tap(&s.ana, &card, "1. ").await;
    let card = s.card(&ask, "question 2 of 3").await;
    for (times, label) in (1..).zip(["1. ", "Back", "Note…"]) {
        s.tap(&s.bo, &card, label).await;
        let told = s.shown_times("To answer it yourself", times).await;
        assert!(
            told.text.starts_with("Ana is answering") && told.private_to.as_ref() == Some(&s.bo.id)
        );
    }
    s.tap(&s.bo, &card, "Start over").await;
    for question in 1..=3 {
        s.tap(
            &s.bo,
            &s.card(&ask, &format!("question {question} of 3")).await,
            "2. ",
        )
        .await;
    }
    let ask = s.closed(&ask, "answered", "Answered by Bo").await;
    assert_eq!(firsts(&ask["answers"]), ["Production", "Tonight", "Sales"]);
}

async fn a_note_goes_with_the_choice(s: &mut Scene) {
    for (chooser, notes) in [(&s.ana, json!("after 5 pm")), (&s.bo, Value::Null)] {
        let (ask, card) = s.ask(deploy("ops")).await;
        s.type_into(&s.ana, &card, "Note…", "after 5 pm").await;
        s.tap(chooser, &s.card(&ask, "Note: after 5 pm").await, "2. ")
            .await;
        s.assert_selected(&ask, &["Production"]).await;
        assert_eq!(s.answers(&ask).await[0]["notes"], notes);
    }
}

async fn a_choice_is_refused_if_its_note_was_wiped(s: &mut Scene) {
    let (ask, card) = s.ask(deploy("ops")).await;
    s.type_into(&s.ana, &card, "Note…", "only if green").await;
    let noted = s.card(&ask, "Note: only if green").await;
    s.tap(&s.bo, &noted, "Start over").await;
    let is_wiped = || {
        s.world()
            .message(&card.id)
            .filter(|m| !m.text.contains("green"))
    };
    eventually("the note is wiped", is_wiped).await;
    s.tap(&s.ana, &noted, "2. ").await;
    s.told(&s.ana, "has changed").await;
    s.assert_open(&ask).await;
}

async fn ticks_text_and_a_note_go_together(s: &mut Scene) {
    let (ask, card) = s.ask(checks("ops")).await;
    s.tap(&s.ana, &card, "2. ").await;
    s.type_into(
        &s.ana,
        &s.card(&ask, "So far: Unit").await,
        "Other…",
        "Miri",
    )
    .await;
    s.type_into(&s.ana, &s.card(&ask, "Miri").await, "Note…", "nightly")
        .await;
    s.tap(&s.ana, &s.card(&ask, "nightly").await, "Done").await;
    let answer = &s.answers(&ask).await[0];
    let given = json!([answer["selected"], answer["text"], answer["notes"]]);
    assert_eq!(given, json!([["Unit"], "Miri", "nightly"]));
}
