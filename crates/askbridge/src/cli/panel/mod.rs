//! The terminal panel, in which a person answers an ask.

mod prompt;
mod screen;

use std::time::Duration;

use askbridge_api::{AskView, CommentView};
use askbridge_channel::markdown;
use askbridge_core::present::shown_label;
use askbridge_core::text::one_line;
use askbridge_core::{Answer, Language, Question, Style, Text, present};
use crossterm::event::EventStream;
use futures::StreamExt;
use serde_json::json;
use tokio::sync::watch;

use super::answer::{AskReply, TypedReply, rules};
use super::describe::{self, time_left};
use crate::client::Client;
use prompt::Prompt;
use screen::Screen;

/// The person left without deciding.
pub enum LeftPanel {
    ForLater,
    Interrupted,
}

/// Shows the ask until the person replies or leaves. `comments` is kept up to date by the caller.
/// Dropping the future restores the terminal.
pub async fn show(
    client: &Client,
    ask: &AskView,
    mut comments: watch::Receiver<Vec<CommentView>>,
) -> anyhow::Result<Result<AskReply, LeftPanel>> {
    let questions: Vec<Question> = ask.questions.iter().map(Question::from).collect();
    let mut screen = Screen::open()?;
    let mut events = EventStream::new();
    screen.keep(&introduction(ask))?;
    let mut answers: Vec<Answer> = Vec::new();
    let mut comments_shown = 0;
    while let Some(question) = questions.get(answers.len()) {
        let step = format!("\nQuestion {} of {}: ", answers.len() + 1, questions.len());
        let step = Text::plain(if questions.len() > 1 { &step } else { "" });
        screen.keep(&Text::join([&step, &in_full(question, screen.width())], ""))?;
        let mut prompt = Prompt::new(question, rules(ask, questions.len() > 1));
        loop {
            for comment in comments.borrow_and_update().iter().skip(comments_shown) {
                screen.keep(&Text::plain(describe::comment(comment)))?;
                comments_shown += 1;
            }
            screen.draw(
                &prompt.lines(screen.width(), screen.height(), &time_left(ask)),
                prompt.input(),
            )?;
            let event = tokio::select! {
                event = events.next() => event.transpose()?,
                Ok(()) = comments.changed() => continue,
                () = tokio::time::sleep(Duration::from_secs(1)) => continue,
            };
            match event.map_or(Some(Err(LeftPanel::Interrupted)), |e| prompt.handle(e)) {
                None => continue,
                Some(Err(left)) => return Ok(Err(left)),
                Some(Ok(TypedReply::Comment(text))) => {
                    let sent = client.comment(&ask.id, &json!({"text": text}), None).await;
                    prompt.commented(sent.map(|ask| ask.allow_comments));
                    continue;
                }
                Some(Ok(TypedReply::Dismiss(reason))) => return Ok(Ok(AskReply::Dismiss(reason))),
                Some(Ok(TypedReply::Back)) => drop(answers.pop()),
                Some(Ok(TypedReply::StartOver)) => answers.clear(),
                Some(Ok(TypedReply::Answer(answer))) => {
                    let given = present::answer_lines(Language::English, question, &answer);
                    screen.keep(&Text::plain(format!("→ {}", given.join(" · "))))?;
                    answers.push(answer);
                }
            }
            break;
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

/// Returns the question's text, with its proposal or its type, and with its options if the one-line
/// list below cannot show them in full.
fn in_full(question: &Question, width: usize) -> Text {
    let view = present::question_view(Language::English, question);
    let is_brief = question.options.iter().all(|option| {
        option.description.is_none() && screen::columns(&shown_label(&option.label)) + 12 < width
    });
    let mut parts = vec![view.title];
    let is_typed = question.proposal.is_some() || question.value.is_some();
    parts.extend((is_typed || !is_brief).then_some(view.options));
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
