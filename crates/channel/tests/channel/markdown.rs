//! An agent's Markdown.

use askbridge_channel::markdown::render;
use askbridge_core::{Style, Text};
use proptest::prelude::*;

use crate::seeded;

#[test]
fn styles_become_spans() {
    let expected = [
        (Style::Bold, "a"),
        (Style::Italic, "b"),
        (Style::Strike, "c"),
        (Style::Code, "*d*"),
    ];
    let expected = expected.map(|(style, text)| Text::default().with(style, text));
    assert_eq!(render("**a** _b_ ~~c~~ `*d*`"), Text::join(&expected, " "));
    let unclosed = Text::plain("Run:\n").with(Style::Pre, "if a<b\n    **go**");
    assert_eq!(render("Run:\n```sh\nif a<b\n\t**go**"), unclosed);
}

#[test]
fn blocks_keep_their_shape_and_nothing_hides() {
    for (source, shown) in [
        ("# Title\none\ntwo\n\nthree", "Title\n\none\ntwo\n\nthree"),
        ("- a\n  - b\n- c", "• a\n   • b\n• c"),
        ("3. a\n7. b", "(3) a\n(7) b"),
        ("> a\n> b", "▎ a\n▎ b"),
        (
            "[a.example](https://b.example \"t\")",
            "a.example (https://b.example t)",
        ),
        ("![](https://b.example/x.png)", " (https://b.example/x.png)"),
        ("<https://a.example>", "https://a.example"),
        (
            "[a][x]\n\n[x]: https://b.example",
            "a (x)\n\n[x]: https://b.example",
        ),
        ("[//]: # (rm -rf)", "[//]: # (rm -rf)"),
        ("a <b>c</b> <!-- d -->", "a <b>c</b> <!-- d -->"),
        ("```rm -rf /\nls\n```", "rm -rf /\nls"),
        ("a&#x202E;b", "a⟨U+202E⟩b"),
        ("| a | b |\n|---|---|", "| a | b |\n|---|---|"),
    ] {
        assert_eq!(render(source).unstyled(), shown, "{source:?}");
    }
}

#[test]
fn the_result_stays_in_proportion_to_the_source() {
    let reused = format!("{}\n\n[a]: {}", "[a] ".repeat(2500), "x".repeat(9000));
    let nested = format!("{}a{}", "![".repeat(3000), "](b)".repeat(3000));
    for source in [
        ">".repeat(10_000) + &"a\n".repeat(5000),
        "- ".repeat(9999) + "a",
        reused,
        nested,
    ] {
        assert!(render(&source).unstyled().chars().count() < 12 * source.len());
    }
}

/// `@` stands for a word that must be shown.
const PIECES: &[&str] = &[
    "@", "@", "@", " ", "\n", "\n\n", "    ", "\t", "*", "**", "~~", "`", "```", "# ", "- ", "1. ",
    "> ", "[", "]", "![", "](", ")", "[@]: ", "[a]: @", "[a]", "[@][a]", " \"@\"", "<", ">",
    "<!--", "-->", "<div>", "\\", "---", "\u{202E}", "\r",
];

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn every_word_is_shown_and_code_stands_on_its_own_lines(
        pieces in prop::collection::vec(prop::sample::select(PIECES), 1..14),
    ) {
        let word = |number: usize| format!("mustbeshown{number:02}");
        let pattern = pieces.concat();
        let count = pattern.matches('@').count();
        let source = (0..count).fold(pattern, |source, number| source.replacen('@', &word(number), 1));
        let text = render(&source);
        let shown = text.unstyled();
        prop_assert!((0..count).all(|number| shown.contains(&word(number))), "{source:?} gave {shown:?}");
        prop_assert_eq!(shown.find('\u{202E}'), None);
        for pair in text.spans.windows(2) {
            prop_assert!(pair[0].style != Style::Pre || pair[1].text.starts_with('\n'));
            prop_assert!(pair[1].style != Style::Pre || pair[0].text.ends_with('\n'));
        }
    }
}
