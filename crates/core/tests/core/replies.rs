//! What a typed reply says. The cases in `replies.jsonl` are model-labelled.

use askbridge_core::reply::{Reading, Rules, Unclear, Word, read};
use askbridge_core::text::fold;
use askbridge_core::{Answer, Language, Question};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::scene::question;
use crate::seeded;

const WITH_STEPS: Rules = Rules {
    has_steps: true,
    permission: None,
    has_files: false,
    starts_with_mention: false,
    continues: false,
    agent_has_commented: false,
};

fn outcome(question: &Question, reply: &str) -> Value {
    let mut answer = Answer::default();
    match read(question, reply, Rules::default()) {
        Reading::Choice {
            selected, notes, ..
        } => (answer.selected, answer.notes) = (selected, notes),
        Reading::Text { text, .. } => answer.text = Some(text),
        Reading::Word(word) => return json!({"word": format!("{word:?}")}),
        Reading::Unclear(_) => {}
    }
    match (question.check(&answer), &answer.text, &answer.notes) {
        (Err(_), ..) => json!({"hint": true}),
        (_, Some(text), _) => json!({"text": text}),
        (_, _, Some(notes)) => json!({"selected": question.labels(&answer), "notes": notes}),
        _ => json!({"selected": question.labels(&answer)}),
    }
}

#[test]
fn every_case_reads_as_labelled() {
    let mut wrong = Vec::new();
    for line in include_str!("../replies.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let labels: Vec<String> = serde_json::from_value(case["options"].clone()).unwrap();
        let mut question = question(&labels, case["multi_select"] == true);
        question.allow_other = case["allow_other"] != false;
        let got = outcome(&question, case["reply"].as_str().unwrap());
        if got != case["expect"] {
            wrong.push(format!("{line}\n  gave {got}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_manuals_examples_read_as_it_says() {
    let manual = include_str!("../../../../docs/reading.md");
    let tables: Vec<&str> = manual.split("| Reply | Read as |\n|---|---|\n").collect();
    for (table, multi_select) in [(tables[1], false), (tables[2], true)] {
        let question = question(&["Staging", "Production", "Skip"], multi_select);
        for row in table.lines().take_while(|line| !line.is_empty()) {
            for reply in row.split('`').skip(1).step_by(2) {
                let got = outcome(&question, reply);
                let meaning = match got["selected"].as_array() {
                    None if read(&question, reply, Rules::default())
                        == Reading::Unclear(Unclear::Comment) =>
                    {
                        "A comment".to_owned()
                    }
                    None if got["hint"] == true => "A hint".to_owned(),
                    None => "Free text".to_owned(),
                    Some(labels) => {
                        let note = got.get("notes").map(|_| "with a note");
                        let labels = labels.iter().filter_map(Value::as_str);
                        labels.chain(note).collect::<Vec<_>>().join(", ")
                    }
                };
                assert!(
                    row.ends_with(&format!("| {meaning} |")),
                    "{reply:?} gave {got}"
                );
            }
        }
    }
}

#[test]
fn control_words_count_only_alone_and_unmarked() {
    let question = question(&["Yes", "No"], false);
    for (reply, word) in [
        ("Dismiss.", Word::Dismiss(None)),
        ("BACK", Word::Back),
        ("start  over", Word::StartOver),
    ] {
        assert_eq!(read(&question, reply, WITH_STEPS), Reading::Word(word));
        for other in [format!("answer: {reply}"), format!("{reply} later")] {
            assert!(matches!(
                read(&question, &other, WITH_STEPS),
                Reading::Text { .. }
            ));
        }
    }
}

#[test]
fn a_dismissal_takes_a_reason() {
    let reason = Reading::Word(Word::Dismiss(Some("freeze until Monday?".to_owned())));
    for start in [
        "dismiss: ",
        "Dismiss :",
        "dismiss note: ",
        "dismiss, note:\n",
    ] {
        for labels in [&["Yes", "No"][..], &[]] {
            assert_eq!(
                read(
                    &question(labels, false),
                    &format!("{start}freeze until Monday?"),
                    WITH_STEPS
                ),
                reason
            );
        }
    }
}

#[test]
fn yes_and_no_decide_a_permission_whose_options_allow_and_deny() {
    let decide = |labels: &[&str], reply: &str, language| {
        let rules = Rules {
            has_steps: false,
            permission: Some(language),
            ..Rules::default()
        };
        match read(&question(labels, false), reply, rules) {
            Reading::Choice { selected, .. } => labels[selected[0]].to_owned(),
            Reading::Unclear(Unclear::NotYesOrNo | Unclear::Comment) => "hint".to_owned(),
            _ => "text".to_owned(),
        }
    };
    let usual = ["Deny", "Allow for this session", "Allow (Recommended)"];
    for (reply, language, expected) in [
        ("Yes!", Language::English, usual[2]),
        ("y", Language::English, usual[2]),
        ("👍🏽", Language::English, usual[2]),
        ("yes", Language::German, usual[2]),
        ("Ja.", Language::German, usual[2]),
        ("¡Sí!", Language::Spanish, usual[2]),
        ("n", Language::English, "Deny"),
        ("No, thanks", Language::English, "Deny"),
        ("no note: use pnpm", Language::English, "Deny"),
        ("👎", Language::English, "Deny"),
        ("não", Language::Portuguese, "Deny"),
        ("ok", Language::English, "hint"),
        ("yes?", Language::English, "hint"),
        ("ja", Language::English, "text"),
        ("yes...", Language::English, "text"),
        ("yes but not in prod", Language::English, "text"),
        ("answer: yes", Language::English, "text"),
    ] {
        assert_eq!(decide(&usual, reply, language), expected, "{reply}");
    }
    for labels in [["Deploy", "Hold"], ["Allow", "Block"], ["Allow", "Approve"]] {
        assert_eq!(decide(&labels, "yes", Language::English), "hint");
    }
    assert_eq!(
        outcome(&question(&usual, false), "yes"),
        json!({"text": "yes"})
    );
}

#[test]
fn free_text_and_notes_stop_at_their_limits() {
    let question = question(&["Yes", "No"], false);
    let is_hint = |reply: String| outcome(&question, &reply) == json!({"hint": true});
    assert!(!is_hint("界".repeat(3000)) && is_hint("界".repeat(3001)));
    let noted = |length: usize| format!("1 note: {}", "界".repeat(length));
    assert!(!is_hint(noted(1000)) && is_hint(noted(1001)));
    assert!(is_hint("1 ".repeat(32 * 1024)));
}

const PIECES: &[&str] = &[
    "1",
    "2",
    "3",
    "a",
    "b",
    "C",
    " ",
    ", ",
    " and ",
    "-",
    ".",
    "!",
    "#",
    "(",
    ")",
    "\"",
    "\n",
    "option ",
    "yes",
    " (Recommended)",
    " note: ",
    "answer: ",
    "dismiss",
    "٢",
    "²",
    "2️⃣",
    "ß",
    "\u{200F}",
    "…",
];

fn confusing(pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 1..=pieces).prop_map(|all| all.concat())
}

fn confusing_question() -> impl Strategy<Value = Question> {
    (prop::collection::vec(confusing(3), 1..8), any::<bool>()).prop_map(|(mut labels, multi)| {
        let mut seen = std::collections::HashSet::new();
        labels.retain(|l| !askbridge_core::text::is_blank(l) && seen.insert(fold(l)));
        question(&labels, multi)
    })
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_key_or_label_is_its_own_option_or_a_hint(question in confusing_question()) {
        for (key, option) in question.keys().iter().zip(&question.options) {
            for reply in [key, &option.label, &format!("{key}. {}", option.label)] {
                let got = outcome(&question, reply);
                let is_own = got == json!({"selected": [option.label]});
                let is_bare = reply == key || *reply == option.label;
                let is_other = got["selected"].as_array().is_some_and(|s| !s.contains(&json!(option.label)));
                prop_assert!(!is_other, "{reply:?} gave {got}");
                prop_assert!(!is_bare || is_own || got["hint"] == true, "{reply:?} gave {got}");
            }
        }
    }

    #[test]
    fn any_text_reads_as_options_that_exist(
        question in confusing_question(),
        reply in prop_oneof![confusing(8), any::<String>()],
    ) {
        if let Reading::Choice { selected, .. } = read(&question, &reply, WITH_STEPS) {
            prop_assert_eq!(question.check(&Answer { selected, ..Answer::default() }), Ok(()));
        }
    }
}

#[test]
fn styles_hide_no_key_no_question_and_no_mention() {
    let question = question(&["Staging", "Production"], false);
    for key in ["*2*", "**2**", "`2`", "\"2\"", "_2_"] {
        assert_eq!(outcome(&question, key), json!({"selected": ["Production"]}));
    }
    let why = |text| read(&question, text, Rules::default());
    for text in ["**why?**", "_why?_", "is it `prod?`", "*ask: which one*"] {
        assert_eq!(why(text), Reading::Unclear(Unclear::Comment), "{text}");
    }
    for text in [
        "@Bo/@Cy take this",
        "@Bo,@Cy look",
        "@Bo@Cy look",
        "*@Bo* look",
    ] {
        assert_eq!(why(text), Reading::Unclear(Unclear::Talk), "{text}");
    }
}

#[test]
fn a_near_miss_of_a_word_is_never_the_answer() {
    let question = question(&["Staging", "Production"], false);
    let reading = |text| read(&question, text, Rules::default());
    for text in [
        "hand over to bo",
        "Hand it over to Bo please",
        "dismiss this",
    ] {
        assert_eq!(reading(text), Reading::Unclear(Unclear::NearWord), "{text}");
    }
    for text in ["undo pls", "Undo that!", "/undo"] {
        assert_eq!(reading(text), Reading::Word(Word::Undo), "{text}");
    }
    assert!(matches!(
        reading("undo the migration"),
        Reading::Text { .. }
    ));
}
