//! Fitting a presentation into messages, so that nothing is cut silently.

use askbridge_core::present::{DOT, Presentation, QuestionView, Summary};
use askbridge_core::text::excerpt;
use askbridge_core::{AskKind, Code, Style, Text, say};

use crate::fit::{shorten_text, split, utf16_len};
use crate::markdown;

type Fits = fn(&Text) -> bool;

/// The number of characters kept free on every card for the footer and the draft. The layout
/// measures this fixed amount in their place, so a change to the draft never moves text into or out
/// of the parts.
const RESERVED_CHARS: usize = 560;
const LONGEST_SOURCE: usize = 405;
/// Details with more lines or characters than these push the question off a phone's screen.
const UNFOLDED_LINES: usize = 15;
const UNFOLDED_CHARS: usize = 700;
const GAP: &str = "\n\n";

/// An open ask, divided into a main message and the parts that go before it.
pub struct Layout<'a> {
    view: &'a Presentation,
    fits: Fits,
    /// The heading, the source and the remarks.
    top: Text,
    /// What the main message holds of the current question.
    body: Text,
    overflow: Vec<Text>,
}

impl<'a> Layout<'a> {
    pub fn new(view: &'a Presentation, kind: AskKind, fits: Fits) -> Self {
        let whole_source = view.source.linked();
        let source = shorten_text(&whole_source, |text| {
            utf16_len(&text.unstyled()) <= LONGEST_SOURCE
        });
        let mut layout = Self {
            view,
            fits,
            top: Text::join([&view.heading.linked(), &source, &view.remarks], "\n"),
            body: Text::default(),
            overflow: Vec::new(),
        };
        if source != whole_source {
            layout.overflow.push(whole_source);
        }
        // A card with controls is edited in place, so the overflow of every question goes first.
        let covered = match view.controls {
            Some(_) => 0..view.questions.len(),
            None => view.current..view.current + 1,
        };
        let details = view
            .details
            .as_deref()
            .filter(|_| covered.start == 0)
            .map(|source| details(source, kind))
            .unwrap_or_default();
        let whole: Vec<Text> = view.questions[covered.clone()]
            .iter()
            .map(|question| Text::join([&title_and_options(question), &previews(question)], GAP))
            .collect();
        if whole
            .iter()
            .all(|whole| layout.main_fits(&[&details, whole]))
        {
            layout.body = Text::join([&details, &whole[view.current - covered.start]], GAP);
            return layout;
        }
        layout.overflow.push(if details.is_empty() {
            details
        } else {
            Text::join([&view.action.linked(), &details], "\n")
        });
        for (index, whole) in covered.zip(whole) {
            let body = layout.place_question(&view.questions[index], whole);
            if index == view.current {
                layout.body = body;
            }
        }
        layout
    }

    pub fn main(&self) -> Text {
        let with =
            |progress: &Text| Text::join([&self.top, &self.body, progress, &self.view.footer], GAP);
        with(&shorten_text(&self.view.progress, |progress| {
            (self.fits)(&with(progress))
        }))
    }

    /// The messages that go before the main one. Each starts with a line that holds the ask's code.
    pub fn parts(&self, code: &Code) -> Vec<Text> {
        if self.overflow.is_empty() {
            return Vec::new();
        }
        let (view, language) = (self.view, self.view.language);
        let with_heading = |number: usize, count: usize, part: &Text| {
            let question = view.current + 1;
            let which = match (&view.controls, view.questions.len()) {
                (None, 2..) => say!(
                    language,
                    "question-part-of",
                    question = question,
                    number = number,
                    count = count
                ),
                _ => say!(language, "part-of", number = number, count = count),
            };
            let mut text = Text::plain(format!("{code}{DOT}{which}\n"));
            text.append(part);
            text
        };
        let parts = split(&Text::join(&self.overflow, GAP), |part| {
            (self.fits)(&with_heading(9999, 9999, part))
        });
        parts
            .iter()
            .zip(1..)
            .map(|(part, number)| with_heading(number, parts.len(), part))
            .collect()
    }

    /// Moves as little of a question into the overflow as it must, and returns what stays.
    fn place_question(&mut self, question: &QuestionView, whole: Text) -> Text {
        let language = self.view.language;
        let more = Text::default().with(Style::Italic, say!(language, "more-is-above"));
        if self.main_fits(&[&whole, &more]) {
            let has_overflow = self.overflow.first().is_some_and(|text| !text.is_empty());
            return Text::join(
                [&whole].into_iter().chain(has_overflow.then_some(&more)),
                GAP,
            );
        }
        let title_and_options = title_and_options(question);
        if self.main_fits(&[&title_and_options, &more]) {
            self.overflow.push(previews(question));
            return Text::join([&title_and_options, &more], GAP);
        }
        self.overflow.push(whole);
        let above = Text::default().with(Style::Italic, say!(language, "text-is-above"));
        let start = shorten_text(&question.title.linked(), |start| {
            utf16_len(&start.unstyled()) <= 300 && self.main_fits(&[start, &above])
        });
        Text::join([&start, &above], GAP)
    }

    fn main_fits(&self, body: &[&Text]) -> bool {
        let reserve = Text::plain("x".repeat(RESERVED_CHARS));
        let all = [&self.top].into_iter().chain(body.iter().copied());
        (self.fits)(&Text::join(all.chain([&reserve]), GAP))
    }
}

/// Long details are folded where they are only the background to a question.
fn details(source: &str, kind: AskKind) -> Text {
    let mut details = markdown::render(source);
    let shown = details.unstyled();
    let is_long = shown.lines().count() > UNFOLDED_LINES || shown.chars().count() > UNFOLDED_CHARS;
    for span in &mut details.spans {
        span.folded = is_long && kind == AskKind::Question;
    }
    details
}

fn title_and_options(question: &QuestionView) -> Text {
    Text::join([&question.title, &question.options], "\n").linked()
}

fn previews(question: &QuestionView) -> Text {
    let rendered: Vec<Text> = question
        .previews
        .iter()
        .map(|(caption, source)| Text::join([caption, &markdown::render(source)], "\n"))
        .collect();
    Text::join(&rendered, GAP)
}

/// Fits a summary into one message, by lowering one limit on all its lines until the whole fits.
pub fn summary(summary: &Summary, fits: Fits) -> Text {
    let with_limit = |limit: usize| {
        let mut text = Text::join([&summary.heading, &summary.outcome], "\n");
        for (question, lines) in &summary.items {
            if !question.is_empty() {
                let question = excerpt(question, limit.min(400));
                text.push(Style::Plain, format!("\n{question}"));
            }
            for line in lines {
                text.push(Style::Plain, format!("\n→ {}", excerpt(line, limit)));
            }
        }
        text.linked()
    };
    let mut candidates = [1000, 400, 150, 60].into_iter().map(with_limit);
    candidates
        .find(fits)
        .unwrap_or_else(|| shorten_text(&with_limit(30), fits))
}

/// Reads the ask's code from the first line of a card's main message. Parts, files, prompts and
/// hints give `None`.
pub fn code_of_main(text: &str) -> Option<Code> {
    let (code, rest) = text.lines().next()?.split_once(DOT)?;
    // In every language a part ends in its count, and an agent's name holds no space.
    let is_part =
        rest.contains(' ') && !rest.contains(DOT) && rest.ends_with(|c: char| c.is_ascii_digit());
    Code::parse(code).filter(|_| code.starts_with('#') && !is_part)
}
