//! The terminal panel, in which a person answers an ask.

mod prompt;
mod screen;

use std::time::Duration;

use askbridge_api::AskView;
use askbridge_channel::markdown;
use askbridge_core::present::shown_label;
use askbridge_core::reply::Word;
use askbridge_core::text::one_line;
use askbridge_core::{Answer, Language, Question, Style, Text, present};
use crossterm::event::EventStream;
use futures::StreamExt;

use super::answer::{AskReply, TypedReply, rules};
use super::describe::time_left;
use prompt::Prompt;
use screen::Screen;

/// The person left without deciding.
pub enum LeftPanel {
    ForLater,
    Interrupted,
}

/// Shows the ask until the person replies or leaves. Dropping the future restores the terminal.
pub async fn show(ask: &AskView) -> anyhow::Result<Result<AskReply, LeftPanel>> {
    let questions: Vec<Question> = ask.questions.iter().map(Question::from).collect();
    let mut screen = Screen::open()?;
    let mut events = EventStream::new();
    screen.keep(&introduction(ask))?;
    let mut answers: Vec<Answer> = Vec::new();
    while let Some(question) = questions.get(answers.len()) {
        let step = format!("\nQuestion {} of {}: ", answers.len() + 1, questions.len());
        let step = Text::plain(if questions.len() > 1 { &step } else { "" });
        screen.keep(&Text::join([&step, &in_full(question, screen.width())], ""))?;
        let mut prompt = Prompt::new(question, rules(ask, questions.len() > 1));
        let typed = loop {
            screen.draw(
                &prompt.lines(screen.width(), screen.height(), &time_left(ask)),
                prompt.input(),
            )?;
            let Ok(event) = tokio::time::timeout(Duration::from_secs(1), events.next()).await
            else {
                continue;
            };
            match event
                .transpose()?
                .map_or(Some(Err(LeftPanel::Interrupted)), |e| prompt.handle(e))
            {
                Some(Ok(typed)) => break typed,
                Some(Err(left)) => return Ok(Err(left)),
                None => {}
            }
        };
        match typed {
            TypedReply::Word(Word::Dismiss(reason)) => return Ok(Ok(AskReply::Dismiss(reason))),
            TypedReply::Word(Word::Back) => drop(answers.pop()),
            TypedReply::Word(Word::StartOver) => answers.clear(),
            TypedReply::Word(Word::Undo | Word::HandOver(_)) => {}
            TypedReply::Answer(answer) => {
                let given = present::answer_lines(Language::English, question, &answer).join(" · ");
                screen.keep(&Text::plain(format!("→ {given}")))?;
                answers.push(answer);
            }
        }
    }
    Ok(Ok(AskReply::Answers(answers)))
}

fn introduction(ask: &AskView) -> Text {
    let source = ask
        .source
        .as_ref()
        .map(|source| format!(" · {}", one_line(source)));
    let heading = format!(
        "#{} · {} asks{}",
        ask.code,
        ask.agent,
        source.unwrap_or_default()
    );
    let heading = Text::default().with(Style::Italic, one_line(&heading));
    let details = ask.details.as_deref().map(markdown::render);
    Text::join([&heading, &details.unwrap_or_default()], "\n")
}

/// Returns the question's text, with its options if the one-line list below cannot show them in
/// full.
fn in_full(question: &Question, width: usize) -> Text {
    let view = present::question_view(Language::English, question);
    let is_brief = question.options.iter().all(|option| {
        option.description.is_none() && screen::columns(&shown_label(&option.label)) + 12 < width
    });
    let mut parts = vec![view.title];
    parts.extend((!is_brief).then_some(view.options));
    for (caption, source) in view.previews {
        parts.extend([caption, markdown::render(&source)]);
    }
    let text = Text::join(&parts, "\n");
    // A blank line keeps the list that follows from reading as more of the same.
    match parts.len() {
        1 => text,
        _ => text.with(Style::Plain, "\n"),
    }
}
