//! The neutral view of an ask: text and controls, with no platform in them.

use crate::text::{one_line, visible};
use crate::{
    Action, Answer, Ask, Button, Choice, Controls, Delivery, Field, Form, OnTimeout, Payload,
    Prompt, Question, Style, Text, limits, words,
};

/// An open ask, as one card shows it.
#[derive(Clone, Debug)]
pub struct Presentation {
    /// One line that starts with the code.
    pub heading: Text,
    pub source: Text,
    /// Markdown.
    pub details: Option<String>,
    /// All of them, since what will not fit on the card is posted before it.
    pub questions: Vec<QuestionView>,
    pub current: usize,
    /// What the draft holds.
    pub progress: Text,
    /// How to answer, and by when. Never longer than 400 characters.
    pub footer: Text,
    pub controls: Option<Controls>,
}

#[derive(Clone, Debug)]
pub struct QuestionView {
    pub title: Text,
    /// Every option in full, with its key.
    pub options: Text,
    /// A caption and its Markdown.
    pub previews: Vec<(Text, String)>,
}

/// A settled ask, or a question that a card has left behind.
#[derive(Clone, Debug)]
pub struct Summary {
    pub heading: Text,
    pub outcome: Text,
    /// Each question, and the lines that answer it.
    pub items: Vec<(String, Vec<String>)>,
}

/// How people can reply in a card's chat.
#[derive(Clone, Copy, Debug)]
pub struct Manners {
    pub quotes: bool,
    pub sees_bare_messages: bool,
}

/// Starts the first line of every card message, after the code.
pub const DOT: &str = " · ";

pub fn present(ask: &Ask, index: usize, manners: Manners) -> Presentation {
    let delivery = &ask.deliveries[index];
    let current = delivery.question();
    let mut heading = heading(ask).with(Style::Plain, " asks");
    if ask.questions().len() > 1 {
        let count = ask.questions().len();
        heading.push(
            Style::Plain,
            format!("{DOT}question {} of {count}", current + 1),
        );
    }
    let source = (ask.request.source.as_deref())
        .map(|source| Text::plain("From ").with(Style::Plain, one_line(source)));
    let how = Text::plain(words::how_to_answer(ask, delivery, manners));
    Presentation {
        heading,
        source: source.unwrap_or_default(),
        details: ask.request.details.clone(),
        questions: ask.questions().iter().map(question_view).collect(),
        current,
        progress: progress(ask, delivery),
        footer: Text::join([&how, &deadline(ask, current)], "\n"),
        controls: (!delivery.numbered).then(|| controls(ask, index)),
    }
}

/// What a card shrinks to. `only` keeps it to one question.
pub fn summary(ask: &Ask, only: Option<usize>) -> Summary {
    let defaults = ask.defaults();
    let answers = [ask.answers(), &defaults].concat();
    let item = |(index, question): (usize, &Question)| {
        let answer = answers.get(index);
        let lines = answer.map(|answer| answer_lines(question, answer));
        (visible(&question.text), lines.unwrap_or_default())
    };
    let questions = ask.questions().iter().enumerate();
    let mut outcome = Text::default().with(Style::Bold, words::outcome(ask));
    if ask.collected_at.is_some() && !ask.answers().is_empty() {
        outcome.push(Style::Plain, format!(" {}", words::COLLECTED));
    }
    Summary {
        heading: heading(ask),
        outcome,
        items: questions
            .filter(|(index, _)| only.is_none_or(|only| only == *index))
            .map(item)
            .collect(),
    }
}

/// The box that `Other…` or `Note…` opens.
pub fn form(ask: &Ask, index: usize, field: Field) -> Form {
    let delivery = &ask.deliveries[index];
    let so_far = delivery.unfinished().cloned().unwrap_or_default();
    let (label, initial, max_length) = match field {
        Field::Other => ("Your answer", so_far.text, limits::FREE_TEXT),
        Field::Note => ("Your note", so_far.notes, limits::NOTES),
    };
    Form {
        payload: payload(ask, index, Action::Open(field)),
        title: format!("{label} for {}", ask.code),
        label: label.to_owned(),
        question: visible(&ask.questions()[delivery.question()].text),
        initial,
        max_length,
    }
}

/// The message that stands in for a form. It does not start with the code, so that an unrecorded
/// copy of it is never taken for the card.
pub fn prompt(ask: &Ask, prompt: &Prompt) -> Text {
    let user = prompt.actor.account.as_ref().map(|account| &account.user);
    let style = user.map_or(Style::Plain, |user| Style::Mention(user.clone()));
    let what = match prompt.field {
        Field::Other => "answer",
        Field::Note => "note",
    };
    Text::plain("✏️ ")
        .with(style, prompt.actor.shown_name())
        .with(
            Style::Plain,
            format!(", reply to this message with your {what} for {}.", ask.code),
        )
}

/// An answer as lines of text: the labels, the free text, and the note.
pub fn answer_lines(question: &Question, answer: &Answer) -> Vec<String> {
    let labels = question.labels(answer).join(", ");
    let labels = (!labels.is_empty()).then(|| one_line(&labels));
    let text = (answer.text.as_deref()).map(|text| format!("“{}”", one_line(text)));
    let note = (answer.notes.as_deref()).map(|note| format!("Note: {}", one_line(note)));
    [labels, text, note].into_iter().flatten().collect()
}

fn heading(ask: &Ask) -> Text {
    Text::plain(format!("{}{DOT}{}", ask.code, ask.agent))
}

pub fn question_view(question: &Question) -> QuestionView {
    let mut title = Text::default();
    if let Some(header) = question.header.as_ref().filter(|h| **h != question.text) {
        title.push(Style::Plain, format!("{}\n", one_line(header)));
    }
    title.push(Style::Bold, visible(&question.text));
    let mut options = Vec::new();
    let mut previews = Vec::new();
    for (key, option) in question.keys().iter().zip(&question.options) {
        let name = format!("{key}. {}", one_line(&option.label));
        let mut line = Text::plain(&name);
        if option.recommended && Choice::without_recommendation(&option.label).is_none() {
            line.push(Style::Plain, " (recommended)");
        }
        // Marked on every line, so that a description cannot pass for an option.
        for described in option.description.iter().flat_map(|d| d.lines()) {
            line.push(Style::Plain, format!("\n↳ {}", visible(described)));
        }
        options.push(line);
        if let Some(preview) = &option.preview {
            let caption = Text::default().with(Style::Bold, format!("Preview of {name}"));
            previews.push((caption, preview.clone()));
        }
    }
    QuestionView {
        title,
        options: Text::join(&options, "\n"),
        previews,
    }
}

fn progress(ask: &Ask, delivery: &Delivery) -> Text {
    let Some(draft) = &delivery.draft else {
        return Text::default();
    };
    let mut lines = vec![format!("{} is answering.", draft.owner.shown_name())];
    // The question on show comes first, since a long draft is shortened from its end.
    let order = [draft.question].into_iter().chain(0..draft.question);
    for index in order {
        let given = answer_lines(&ask.questions()[index], &draft.answers[index]).join(DOT);
        match index == draft.question {
            _ if given.is_empty() => {}
            true => lines.push(format!("So far: {given}")),
            false => lines.push(format!("Question {}: {given}", index + 1)),
        }
    }
    Text::plain(lines.join("\n"))
}

fn deadline(ask: &Ask, current: usize) -> Text {
    let Some(at) = ask.expires_at else {
        return Text::plain("No deadline.");
    };
    let mut text = Text::plain("Answer by ").with(Style::Time(at), at.readable());
    if ask.request.on_timeout == OnTimeout::Recommended {
        let question = &ask.questions()[current];
        let keys = question.keys();
        let selected = question.default_answer().selected;
        let taken: Vec<&str> = selected.iter().map(|i| keys[*i].as_str()).collect();
        let taken = taken.join(",");
        text.push(
            Style::Plain,
            format!(", or option {taken} is taken by default"),
        );
    }
    text.with(Style::Plain, ".")
}

fn controls(ask: &Ask, index: usize) -> Controls {
    let delivery = &ask.deliveries[index];
    let question = &ask.questions()[delivery.question()];
    let so_far = delivery.unfinished().cloned().unwrap_or_default();
    let noted = so_far.notes.is_some();
    let keyed = question.keys().into_iter().zip(&question.options);
    let options = keyed.enumerate().map(|(option, (key, choice))| {
        let ticked = so_far.selected.contains(&option);
        let action = match (question.multi_select, ticked) {
            (false, _) => Action::Choose { option, noted },
            (true, false) => Action::Set(option),
            (true, true) => Action::Clear(option),
        };
        Button {
            label: format!("{key}. {}", one_line(&choice.label)),
            payload: payload(ask, index, action),
            ticked,
            primary: choice.recommended,
        }
    });
    let actions = [
        (question.allow_other, "Other…", Action::Open(Field::Other)),
        (
            !question.options.is_empty(),
            "Note…",
            Action::Open(Field::Note),
        ),
        (question.multi_select, "Done", Action::Done(so_far.marks())),
        (delivery.question() > 0, "Back", Action::Back),
        (delivery.draft.is_some(), "Start over", Action::StartOver),
        (true, "Dismiss", Action::Dismiss),
    ];
    let actions = actions.into_iter().filter(|(applies, ..)| *applies);
    Controls {
        options: options.collect(),
        multi_select: question.multi_select,
        menu: payload(ask, index, Action::Menu { noted }),
        actions: actions
            .map(|(_, label, action)| Button {
                label: label.to_owned(),
                payload: payload(ask, index, action),
                ticked: false,
                primary: matches!(action, Action::Done(_)),
            })
            .collect(),
    }
}

fn payload(ask: &Ask, delivery: usize, action: Action) -> Payload {
    Payload {
        ask: ask.id.clone(),
        delivery,
        question: ask.deliveries[delivery].question(),
        action,
    }
}
