//! Seeded generators of awkward text and of every legal set of controls.

use askbridge_core::{
    Action, AskId, Button, Controls, Field, Marks, Payload, Style, Text, Timestamp,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Property-test settings that give the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7466),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Pieces that some platform would take for markup, or that measure oddly.
pub const AWKWARD: &[&str] = &[
    "a",
    "word ",
    " ",
    "\n",
    "&",
    "&amp;",
    "<",
    ">",
    "*",
    "**",
    "_",
    "__init__",
    "~~",
    "`",
    "```",
    "\\",
    "|",
    "||",
    "[x](y)",
    "# ",
    "- ",
    "1. ",
    "> ",
    "-# ",
    ":smile:",
    "@everyone",
    "@someone",
    "/start",
    "<!channel>",
    "<@U01>",
    "<@1>",
    "<t:1:R>",
    "https://a.example/x_y_z",
    "界",
    "ж",
    "😀",
    "👩‍👩‍👧",
    "e\u{301}",
    "שלום",
];

/// Up to `pieces` awkward pieces.
pub fn awkward(pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(AWKWARD), 1..=pieces).prop_map(|all| all.concat())
}

/// Text in every style. Like a card, it starts and ends with a plain word.
pub fn text(spans: usize, pieces: usize) -> impl Strategy<Value = Text> {
    let styles = vec![
        Style::Plain,
        Style::Plain,
        Style::Bold,
        Style::Italic,
        Style::Strike,
        Style::Code,
        Style::Pre,
        Style::Highlighted("rust"),
    ];
    let span = (prop::sample::select(styles), awkward(pieces));
    prop::collection::vec(span, 0..=spans).prop_map(|spans| {
        let mut text = Text::plain("start ");
        for (style, content) in spans {
            let edge = if style.is_block() { "\n" } else { "" };
            text = text
                .with(Style::Plain, edge)
                .with(style, content)
                .with(Style::Plain, edge);
        }
        text.with(Style::Plain, " end")
    })
}

/// A span that shows a time.
pub fn time(at: Timestamp) -> Text {
    Text::default().with(Style::Time(at), at.readable())
}

/// The most buttons that a card has beside its options.
pub const MOST_ACTIONS: usize = 20;

/// The controls of a card with these labels, and `actions` other controls.
/// The payloads are the longest that can occur.
pub fn controls(labels: &[String], multi_select: bool, actions: usize) -> Controls {
    let payload = |action: Action| Payload {
        ask: AskId::from_bits(u128::MAX),
        delivery: 999,
        question: 4,
        action,
    };
    let button = |label: String, action: Action| Button {
        label,
        ticked: matches!(action, Action::Clear(_)),
        primary: matches!(action, Action::Done(_)),
        payload: payload(action),
    };
    let options = labels.iter().enumerate().map(|(option, label)| {
        let action = match (multi_select, option % 2) {
            (false, _) => Action::Choose {
                option,
                noted: true,
            },
            (true, 0) => Action::Set(option),
            (true, _) => Action::Clear(option),
        };
        button(format!("{}. {label}", option + 1), action)
    });
    let everything = Marks {
        ticks: (1 << 25) - 1,
        text: true,
        note: true,
    };
    let others = [
        ("Dismiss", Action::Dismiss),
        ("Other…", Action::Open(Field::Other)),
        ("Note…", Action::Open(Field::Note)),
        ("Done", Action::Done(everything)),
        ("Back", Action::Back),
        ("Start over", Action::StartOver),
    ];
    let people = (1..).map(|number| {
        let mut person = button(format!("Person {number:02}"), Action::Dismiss);
        person.payload.delivery -= number;
        person
    });
    Controls {
        options: options.collect(),
        multi_select,
        menu: payload(Action::Menu { noted: true }),
        actions: others
            .into_iter()
            .map(|(label, action)| button(label.to_owned(), action))
            .chain(people)
            .take(actions)
            .collect(),
    }
}

/// Any legal set of controls, with labels of up to 200 code points.
pub fn any_controls() -> impl Strategy<Value = Controls> {
    let label = awkward(120).prop_map(|label| label.chars().take(200).collect::<String>());
    let labels = prop::collection::vec(label, 0..=25);
    (labels, any::<bool>(), 1..=MOST_ACTIONS)
        .prop_map(|(labels, multi_select, actions)| controls(&labels, multi_select, actions))
}
