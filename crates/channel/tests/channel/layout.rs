//! Dividing a card into a main message and its parts.

use askbridge_channel::fit::utf16_len;
use askbridge_channel::layout::{Layout, code_of_main, summary};
use askbridge_core::present::{Presentation, Summary, question_view};
use askbridge_core::{Action, AskId, AskKind, Choice, Code, Controls, Payload, Question, Text};

use crate::escaped_len;

fn small(text: &Text) -> bool {
    escaped_len(&text.unstyled()) <= 2000
}

fn large(text: &Text) -> bool {
    utf16_len(&text.unstyled()) <= 4096
}

fn code() -> Code {
    Code::parse("K7F").unwrap()
}

fn question(text: &str, options: Vec<Choice>) -> Question {
    Question {
        id: "q".into(),
        header: None,
        text: text.into(),
        options,
        multi_select: false,
        allow_other: true,
        ..Question::default()
    }
}

fn option(label: &str, preview: Option<String>) -> Choice {
    Choice {
        label: label.into(),
        preview,
        ..Choice::default()
    }
}

fn view(questions: &[Question]) -> Presentation {
    let menu = Payload {
        ask: AskId::from_bits(1),
        delivery: 0,
        question: 0,
        action: Action::Menu { noted: false },
    };
    Presentation {
        heading: Text::plain("#K7F · deployer asks"),
        action: Text::default(),
        source: Text::default(),
        details: None,
        questions: questions
            .iter()
            .map(|q| question_view(Default::default(), q))
            .collect(),
        remarks: Default::default(),
        language: Default::default(),
        current: 0,
        progress: Text::default(),
        footer: Text::plain("No deadline."),
        controls: Some(Controls {
            options: Vec::new(),
            multi_select: false,
            menu,
            actions: Vec::new(),
        }),
    }
}

/// The main message, and the parts without their first lines, run together.
fn shown(view: &Presentation, fits: fn(&Text) -> bool) -> (String, String) {
    let layout = Layout::new(view, AskKind::Question, fits);
    let (main, parts) = (layout.main(), layout.parts(&code()));
    assert!(fits(&main) && parts.iter().all(fits));
    assert_eq!(code_of_main(&main.unstyled()), Some(code()));
    let mut above = String::new();
    for (part, number) in parts.iter().map(Text::unstyled).zip(1..) {
        let (first, rest) = part.split_once('\n').unwrap();
        assert!(
            first.starts_with("#K7F")
                && first.ends_with(&format!("part {number} of {}", parts.len()))
        );
        assert_eq!(code_of_main(&part), None);
        above.push_str(rest);
    }
    (main.unstyled(), above)
}

#[test]
fn a_small_ask_is_one_message() {
    let mut view = view(&[question(
        "Go?",
        vec![option("Yes", Some("**soon**".into())), option("No", None)],
    )]);
    view.details = Some("Some **details**".into());
    let main = "#K7F · deployer asks\n\nSome details\n\nGo?\n1. Yes\n2. No\n\nPreview of 1. Yes\nsoon\n\nNo deadline.";
    assert_eq!(shown(&view, small), (main.to_owned(), String::new()));
}

#[test]
fn details_move_out_first_then_previews_then_the_question() {
    let long = "x".repeat(1900);
    let mut detailed = view(&[question("Go?", vec![option("Yes", Some("soon".into()))])]);
    detailed.details = Some(long.clone());
    let previewed = view(&[question("Go?", vec![option("Yes", Some(long.clone()))])]);
    let wordy = view(&[question(&long, vec![option("Yes", None)])]);
    for (view, stays, pointer) in [
        (
            detailed,
            "1. Yes\n\nPreview of 1. Yes\nsoon",
            "More is in the messages above.",
        ),
        (previewed, "Go?\n1. Yes", "More is in the messages above."),
        (
            wordy,
            "xxx…",
            "The whole question and its options are in the messages above.",
        ),
    ] {
        let (main, above) = shown(&view, small);
        assert!(main.contains(&format!("{stays}\n\n{pointer}")), "{main}");
        assert!(above.contains(&long));
    }
}

#[test]
fn nothing_is_cut_at_any_size_up_to_the_largest_ask() {
    for (unit, percent) in [
        ("&", 1),
        ("&", 3),
        ("😀", 5),
        ("界", 20),
        ("&", 100),
        ("😀", 100),
    ] {
        let fill = |limit: usize| unit.repeat(limit * percent / 100);
        let option = Choice {
            description: Some(fill(500)),
            ..option(&fill(200), Some(fill(300)))
        };
        let asked = question(&fill(2000), vec![option; (percent / 4).max(2)]);
        let mut view = view(&vec![asked.clone(); 5]);
        view.details = Some(fill(20_000));
        view.source = Text::plain(fill(200));
        view.footer = Text::plain("x".repeat(400));
        view.controls = None;
        let given =
            (20_000 + 200 + 2000 + asked.options.len() * (200 + 500 + 200 + 300)) * percent / 100;
        for fits in [small, large] {
            let (main, above) = shown(&view, fits);
            // A card whose question is above repeats the start of it.
            let repeated = main
                .rsplit("\n\n")
                .find(|block| block.ends_with('…'))
                .unwrap_or_default();
            let count = |text: &str| text.matches(unit).count();
            assert_eq!(
                count(&main) + count(&above) - count(repeated),
                given,
                "{unit} at {percent}%"
            );
        }
    }
}

#[test]
fn with_buttons_the_parts_cover_every_question_and_never_change() {
    let questions =
        ["x", "y", "z"].map(|unit| question(&unit.repeat(1500), vec![option("Yes", None)]));
    let mut view = view(&questions);
    let (_, first) = shown(&view, small);
    assert!(
        ["x", "y", "z"]
            .iter()
            .all(|unit| first.matches(unit).count() == 1500)
    );
    view.current = 2;
    view.progress = Text::plain("&".repeat(9000));
    let (main, later) = shown(&view, small);
    assert!(
        main.contains("zzz") && main.ends_with("&…\n\nNo deadline."),
        "{main}"
    );
    assert_eq!(later, first);
}

#[test]
fn as_numbered_text_each_question_brings_its_own_parts() {
    let mut view = view(&["x", "y"].map(|unit| question(&unit.repeat(1500), Vec::new())));
    (view.controls, view.current, view.details) = (None, 1, Some("zzz".into()));
    assert_eq!(shown(&view, small).1, "y".repeat(1500));
}

#[test]
fn a_summary_keeps_the_outcome_and_marks_each_cut() {
    let closed = |question: String, line: String, count: usize| {
        let (heading, outcome) = (
            Text::plain("#K7F · deployer"),
            Text::plain("Answered by Ana."),
        );
        summary(
            &Summary {
                heading,
                outcome,
                items: vec![(question, vec![line]); count],
            },
            small,
        )
    };
    assert_eq!(
        closed("Go?".into(), "Yes".into(), 1).unstyled(),
        "#K7F · deployer\nAnswered by Ana.\nGo?\n→ Yes"
    );
    let long = closed("&".repeat(2000), "&".repeat(3000), 5);
    assert!(small(&long) && long.unstyled().contains("Answered by Ana."));
    assert_eq!(
        long.unstyled()
            .lines()
            .filter(|line| line.ends_with('…'))
            .count(),
        10
    );
}
