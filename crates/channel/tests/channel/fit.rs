//! Shortening and splitting.

use askbridge_channel::fit::{button_label, shorten, shorten_text, split, utf16_len};
use askbridge_core::{Action, AskId, Button, Payload, Style, Text, Timestamp};
use proptest::prelude::*;
use proptest::sample::select;
use unicode_segmentation::UnicodeSegmentation;

use crate::{escaped_len, seeded};

const FAMILY: &str = "👩‍👩‍👧";

fn parts(text: &Text, limit: usize) -> Vec<String> {
    let parts = split(text, |part| escaped_len(&part.unstyled()) <= limit);
    parts.iter().map(Text::unstyled).collect()
}

#[test]
fn text_is_measured_after_escaping_in_the_given_unit() {
    assert_eq!(shorten("abcd", 4, utf16_len), "abcd");
    assert_eq!(shorten("abcde", 4, utf16_len), "abc…");
    assert_eq!(shorten("😀😀😀", 4, utf16_len), "😀…");
    assert_eq!(shorten("界界界", 8, str::len), "界…");
    assert_eq!(shorten("&&&", 14, escaped_len), "&&…");
    assert_eq!(
        shorten(&FAMILY.repeat(2), 15, utf16_len),
        format!("{FAMILY}…")
    );
    assert_eq!(shorten(FAMILY, 7, utf16_len), "…");
    assert_eq!(shorten("ab", 0, utf16_len), "");
}

#[test]
fn a_button_keeps_its_key_and_its_tick() {
    let button = Button {
        label: "2. two\nlines of text".to_owned(),
        payload: Payload {
            ask: AskId::from_bits(1),
            delivery: 0,
            question: 0,
            action: Action::Clear(1),
        },
        ticked: true,
        primary: false,
    };
    assert_eq!(
        button_label(&button, 80, utf16_len),
        "2. two lines of text ✓"
    );
    assert_eq!(button_label(&button, 12, utf16_len), "2. two li… ✓");
}

#[test]
fn a_shortened_code_block_holds_its_own_mark() {
    let code = |text: &str| Text::default().with(Style::Pre, text);
    assert_eq!(
        shorten_text(&code("abcdef"), |text| utf16_len(&text.unstyled()) <= 4),
        code("abc…")
    );
}

#[test]
fn a_split_prefers_a_line_end_and_then_a_space() {
    assert_eq!(
        parts(&Text::plain("one two\nsix ten"), 12),
        ["one two", "six ten"]
    );
    assert_eq!(
        parts(&Text::plain("one two seventy"), 12),
        ["one two ", "seventy"]
    );
}

#[test]
fn a_time_or_a_mention_is_never_cut() {
    for style in [Style::Time(Timestamp::EPOCH), Style::Mention("7".into())] {
        let atom = Text::default().with(style.clone(), "at some time");
        let text = Text::plain("before").with(style, "at some time");
        let fits = |text: &Text| utf16_len(&text.unstyled()) <= 15;
        assert_eq!(split(&text, fits), [Text::plain("before"), atom]);
        assert_eq!(shorten_text(&text, fits), Text::plain("before…"));
    }
}

#[test]
fn a_grapheme_larger_than_a_message_is_divided_rather_than_lost() {
    let piled = format!("e{}", "\u{301}".repeat(500));
    let parts = parts(&Text::plain(&piled), 100);
    assert!(parts.iter().all(|part| utf16_len(part) <= 100));
    assert_eq!(parts.concat(), piled);
}

fn styled() -> impl Strategy<Value = Text> {
    const PIECES: &[&str] = &[
        "a", "word", " ", "\n", "\n\n", "&", "界", "😀", FAMILY, "e\u{301}", "🇸🇪", " \u{301}", "2️⃣",
    ];
    let style = select(vec![Style::Plain, Style::Bold, Style::Code]);
    let spans = prop::collection::vec((style, prop::collection::vec(select(PIECES), 1..30)), 1..6);
    spans.prop_map(|spans| {
        spans
            .into_iter()
            .fold(Text::default(), |text, (style, pieces)| {
                text.with(style, pieces.concat())
            })
    })
}

/// Each grapheme of the text with its style, leaving out line breaks.
fn graphemes(text: &Text) -> Vec<(&str, &Style)> {
    let all = text.spans.iter().flat_map(|span| {
        span.text
            .graphemes(true)
            .map(|grapheme| (grapheme, &span.style))
    });
    all.filter(|(grapheme, _)| *grapheme != "\n").collect()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn parts_fit_and_keep_every_grapheme_and_style(text in styled(), limit in 24..200usize) {
        let fits = |part: &Text| escaped_len(&part.unstyled()) <= limit;
        let parts = split(&text, fits);
        prop_assert!(parts.iter().all(|part| fits(part) && !part.is_empty()));
        prop_assert_eq!(parts.iter().flat_map(graphemes).collect::<Vec<_>>(), graphemes(&text));
    }

    #[test]
    fn a_shortened_text_is_the_longest_start_that_fits_and_says_so(text in styled(), limit in 1..200usize) {
        let whole = text.unstyled();
        let short = shorten(&whole, limit, escaped_len);
        prop_assert!(escaped_len(&short) <= limit);
        if escaped_len(&whole) <= limit {
            prop_assert_eq!(short, whole);
        } else {
            let kept = short.strip_suffix('…').unwrap();
            let next = whole.grapheme_indices(true).find(|(at, _)| *at == kept.len());
            prop_assert!(whole.starts_with(kept));
            prop_assert!(next.is_some_and(|(_, next)| escaped_len(&short) + escaped_len(next) > limit));
        }
    }
}
