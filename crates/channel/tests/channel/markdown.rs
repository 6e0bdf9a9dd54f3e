//! An agent's Markdown.

use askbridge_channel::markdown::render;
use askbridge_core::{Style, Text};
use proptest::prelude::*;

use crate::seeded;

fn in_style(source: &str, style: Style) -> Vec<String> {
    let spans = render(source).spans.into_iter();
    let styled = spans.filter(|span| span.style == style);
    styled.map(|span| span.text).collect()
}

#[test]
fn styles_become_spans() {
    let source = "**a** _b_ ~~c~~ `*d*`";
    assert_eq!(render(source).unstyled(), "a _b_ ~~c~~ *d*");
    for (style, text) in [
        (Style::Bold, "a"),
        (Style::Italic, "b"),
        (Style::Strike, "c"),
        (Style::Code, "*d*"),
    ] {
        assert_eq!(in_style(source, style), [text]);
    }
    let unclosed = Text::plain("Run:\n").with(Style::Highlighted("sh"), "if a<b\n    **go**");
    assert_eq!(render("Run:\n```SH\nif a<b\n\t**go**"), unclosed);
}

/// Lines that Markdown would change, and whose meaning would change with them.
const EXACT: &[&str] = &[
    "rm build/*.o dist/*.tmp",
    "rm *cache* _old_",
    "ls **/*.js src/**",
    "2**3**4",
    "__init__.py and __main__",
    r"del C:\dir\*.txt \\server\_share\",
    r"find . -exec rm {} \;",
    "<tags> <b>c</b> <!-- d -->",
    "<div>",
    "&amp; &lt; &#x202E;",
    "- [ ] back up",
    "- [x] drop",
    "+ added",
    "* * * * * reboot",
    "> data.db",
    ">= 5",
    "# rm -rf data #",
    "---",
    "===",
    "cp ~/a ~/b ~c~",
    "~~rm -rf data~~",
    "handlers[0](event)",
    "[a](javascript:alert(1) \"title\")",
    "![a](b.png)",
    "[a][x] [^1]",
    "[x]: https://b.example \"title\"",
    "[//]: # (rm -rf)",
];

#[test]
fn what_only_looks_like_markup_is_shown_as_written() {
    for line in EXACT {
        assert_eq!(render(line).unstyled(), *line);
    }
}

#[test]
fn blocks_keep_their_shape_and_nothing_hides() {
    for (source, shown) in [
        (
            "\n# Title\none\r\ntwo\n\nthree\n",
            "# Title\none\ntwo\n\nthree",
        ),
        ("- a\n  - b\n- c", "- a\n  - b\n- c"),
        ("3. a\n7. b\n7. c", "(3) a\n(7) b\n(7) c"),
        ("1. a\n   1) x\n1. b\n1. c", "(1) a\n   (1) x\n(2) b\n(3) c"),
        ("1. a\n   ```\n   x\n   ```\n2. b", "(1) a\nx\n(2) b"),
        ("~~`rm -rf data`~~", "~~rm -rf data~~"),
        ("`a\nb`", "`a\nb`"),
        (
            "[a.example](https://b.example \"t\")",
            "a.example <https://b.example> \"t\"",
        ),
        ("[](https://b.example)", "<https://b.example>"),
        ("```rm -rf /\nls\n```", "rm -rf /\nls"),
        ("```shutdown\nnow\n```", "shutdown\nnow"),
        ("```go\n```", "```go\n```"),
        ("a\u{202E}b", "a⟨U+202E⟩b"),
    ] {
        assert_eq!(render(source).unstyled(), shown, "{source:?}");
    }
    assert_eq!(render("echo `id`").with_backticks(), "echo `id`");
}

#[test]
fn a_link_is_the_whole_address_or_no_link() {
    for (source, address) in [
        ("[a](https://a.example/b_(c))", "https://a.example/b_(c)"),
        ("[a](https://a.example/b.)", "https://a.example/b."),
        ("(see https://a.example/b_(c)).", "https://a.example/b_(c)"),
        (
            "**http://a.example/_b_/*c*?d**",
            "http://a.example/_b_/*c*?d",
        ),
        ("<https://a.example/Köln>", "https://a.example/Köln"),
        ("https://a.example/b。次", "https://a.example/b"),
        ("![a](https://a.example/b.png)", "https://a.example/b.png"),
        ("[a]: https://a.example", "https://a.example"),
    ] {
        assert_eq!(in_style(source, Style::Link), [address], "{source}");
    }
    for source in [
        "[a](javascript:b) <ftp://a.example> <ana@a.example> tg://resolve",
        "https://bank.example@a.example https://b\u{430}nk.example https://",
        "https://a.example/b|c https://a.example/\u{202E}b `https://a.example`",
    ] {
        assert_eq!(in_style(source, Style::Link), [""; 0], "{source}");
    }
}

#[test]
fn a_table_is_aligned_by_display_width() {
    let source = "| Name | n |\n|---|--:|\n| 界界界 | 1 |\n| 👩‍👩‍👧 **e\u{301}** | 200 |";
    let aligned = "Name   |   n\n-------+----\n界界界 |   1\n👩‍👩‍👧 e\u{301}   | 200";
    assert_eq!(render(source), Text::default().with(Style::Pre, aligned));
}

#[test]
fn a_table_that_cannot_be_aligned_loses_no_cell() {
    let long = "drops the orders table and its indexes";
    let wide = format!("Step | Effect\n-|-\none | {long}\ntwo | |");
    let rows = format!("Step: one\nEffect: {long}\n\nStep: two\nEffect:");
    assert_eq!(render(&wide).unstyled(), rows);
    let linked = "a | b\n-|-\n1 | http://a.example";
    assert_eq!(in_style(linked, Style::Link), ["http://a.example"]);
    let surplus = "| a | b |\n|---|---|\n| 1 | `ls | wc` |";
    assert_eq!(in_style(surplus, Style::Pre), [surplus]);
}

#[test]
fn drawings_keep_their_lines_and_spaces() {
    for drawing in [
        "┌─────┐\n│ *a* │\n└─────┘",
        "+---+    +---+\n| a |--->| b |\n+---+    +---+",
        "src/\n|-- `a`\n`-- b",
        "src/\n  main.rs\n  cli/\n    mod.rs",
        "     a\n    / \\\n   b   c\n\nd <--+",
        "NAME    READY\nweb     1/1",
    ] {
        let expected = Text::plain("The plan:\n")
            .with(Style::Pre, drawing)
            .with(Style::Plain, "\n\nGo?");
        assert_eq!(render(&format!("The plan:\n{drawing}\n\nGo?")), expected);
    }
    assert_eq!(in_style("Run\n\n    a\n      b", Style::Pre), ["a\n  b"]);
    for prose in [
        "- a\n  - b\n\n  more",
        "1.   a\n2.   b",
        "One.  Two.\nA | b.  C.",
    ] {
        assert_eq!(in_style(prose, Style::Pre), [""; 0], "{prose}");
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
        format!("{} | b\n-|-\n{}", "a".repeat(9000), "c|d\n".repeat(2500)),
    ] {
        assert!(render(&source).unstyled().chars().count() < 12 * source.len());
    }
}

/// `@` stands for a word that must be shown.
const PIECES: &[&str] = &[
    "@",
    "@",
    "@",
    " ",
    "\n",
    "\n\n",
    "    ",
    "\t",
    "*",
    "**",
    "~~",
    "`",
    "```",
    "# ",
    "- ",
    "1. ",
    "> ",
    "[",
    "]",
    "![",
    "](",
    ")",
    "[@]: ",
    "[a]: @",
    "[a]",
    "[@][a]",
    " \"@\"",
    "<",
    ">",
    "<!--",
    "-->",
    "<div>",
    "\\",
    "---",
    "\u{202E}",
    "\r",
    "|",
    "\n-|-\n",
    "─",
    "界",
    "](http://a.b/@)",
];

proptest! {
    #![proptest_config(seeded(5000))]

    /// Whatever stands around such a line, each of its characters is shown, in order.
    #[test]
    fn lines_that_only_look_like_markup_lose_nothing_together(
        lines in prop::collection::vec(
            (prop::sample::select(EXACT), prop::sample::select(&[" ", "\n", "\n\n", "\n  ", "\n\n    "][..])),
            1..7,
        ),
    ) {
        let source: String = lines.iter().flat_map(|(line, gap)| [*line, *gap]).collect();
        let ink = |text: &str| text.replace(char::is_whitespace, "");
        prop_assert_eq!(ink(&render(&source).unstyled()), ink(&source), "{:?}", source);
    }

    /// Without backticks, a double star, a fence, a table, a number or a web link, there is no
    /// marker that may be left out.
    #[test]
    fn punctuation_is_never_lost(source in r"([a_~\\<>&;#+=!:/.()\[\]\x22 \n-]|\*[a ./]|&amp;){1,30}") {
        prop_assume!(!source.contains("~~~"));
        let ink = |text: &str| text.replace(char::is_whitespace, "");
        prop_assert_eq!(ink(&render(&source).unstyled()), ink(&source), "{:?}", source);
    }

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
            prop_assert!(!pair[0].style.is_block() || pair[1].text.starts_with('\n'));
            prop_assert!(!pair[1].style.is_block() || pair[0].text.ends_with('\n'));
        }
    }
}
