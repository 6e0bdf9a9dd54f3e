//! The platform-independent view of an ask: its text and its controls.

mod asides;
mod controls;

pub use asides::{
    caption, comment_caption, comment_ending, comment_heading, nudge, prompt, shared_reminder,
};
pub use controls::{form, held_controls};

use asides::{addressed, file_lines};
use controls::controls;

use crate::text::{excerpt, one_line, visible};
use crate::words::{SLOT, fill_slot};
use crate::{
    Answer, Ask, AskKind, Controls, Delivery, HeldAct, Language, OnTimeout, Question, ReactionKey,
    Style, Text, say, secrets, show_value, words,
};

/// An open ask, as one card shows it.
#[derive(Clone, Debug)]
pub struct Presentation {
    /// One line that starts with the code.
    pub heading: Text,
    /// What is to be permitted, if the heading holds it in place of the question's title.
    pub action: Text,
    pub source: Text,
    /// The lines that give the mentions, the quorum and any missing files. They never change once a
    /// message is posted.
    pub remarks: Text,
    pub language: Language,
    /// The ask's details, in Markdown.
    pub details: Option<String>,
    /// Every question of the ask, because what does not fit on the card is posted before it.
    pub questions: Vec<QuestionView>,
    pub current: usize,
    /// The votes so far, and the content of the draft.
    pub progress: Text,
    /// The lines that say how to answer and by when. They never exceed 400 characters.
    pub footer: Text,
    pub controls: Option<Controls>,
}

#[derive(Clone, Debug)]
pub struct QuestionView {
    pub title: Text,
    /// Every option in full, with its key. Or else the proposal, and what a value must be.
    pub options: Text,
    /// The options' previews, each as a caption and its Markdown.
    pub previews: Vec<(Text, String)>,
}

/// The short view of a settled ask, or of a question that a card has moved past.
#[derive(Clone, Debug)]
pub struct Summary {
    pub heading: Text,
    pub outcome: Text,
    /// Each question, and the lines that answer it.
    pub items: Vec<(String, Vec<String>)>,
}

/// How people can reply in a card's chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplyModes {
    pub quotes: bool,
    pub sees_bare_messages: bool,
    pub reactions: bool,
}

impl ReplyModes {
    /// The emoji that answer the question which a card shows.
    pub fn reaction_keys(self, ask: &Ask, delivery: &Delivery) -> Vec<ReactionKey> {
        if self.reactions {
            delivery.reaction_keys(&ask.questions()[delivery.question()])
        } else {
            Vec::new()
        }
    }
}

/// The separator that follows the code on the first line of every card message.
pub const DOT: &str = " · ";
const LONGEST_ACTION: usize = 120;

pub fn present(ask: &Ask, index: usize, reply_modes: ReplyModes) -> Presentation {
    let delivery = &ask.deliveries[index];
    let current = delivery.question();
    let (language, count) = (ask.policy.language, ask.questions().len());
    let mut heading = vec![
        ask.code.to_string(),
        match ask.request.kind {
            AskKind::Question | AskKind::Permission => say!(language, "heading", agent = ask.agent),
            AskKind::FollowUp => say!(language, "heading-follow-up", agent = ask.agent),
            AskKind::Notification => say!(language, "heading-notification", agent = ask.agent),
        },
    ];
    if count > 1 {
        heading.push(say!(
            language,
            "question-of",
            number = current + 1,
            count = count
        ));
    }
    let action = action(ask);
    let how = Text::plain(words::how_to_answer(ask, delivery, reply_modes));
    Presentation {
        heading: action_heading(ask).unwrap_or_else(|| Text::plain(heading.join(DOT))),
        action: action.clone().unwrap_or_default(),
        source: source(ask),
        remarks: remarks(ask, delivery),
        language,
        details: ask.request.details.clone(),
        questions: ask
            .questions()
            .iter()
            .map(|question| {
                if ask.is_notification() {
                    QuestionView {
                        title: Text::plain(visible(&question.text)),
                        options: Text::default(),
                        previews: Vec::new(),
                    }
                } else if action.is_some() {
                    QuestionView {
                        title: Text::default(),
                        ..question_view(language, question)
                    }
                } else {
                    question_view(language, question)
                }
            })
            .collect(),
        current,
        progress: Text::join([&tally(ask), &progress(ask, delivery, reply_modes)], "\n"),
        footer: Text::join([&how, &deadline(ask, current)], "\n"),
        controls: (!delivery.numbered).then(|| controls(ask, index)),
    }
}

/// Builds the summary that replaces a card's content. `only` limits it to one question.
pub fn summary(ask: &Ask, only: Option<usize>) -> Summary {
    let language = ask.policy.language;
    let answers = [ask.answers(), ask.defaults()].concat();
    let heading = action_heading(ask);
    let item = |(index, question): (usize, &Question)| {
        let answer = answers.get(index);
        let lines = answer.map(|answer| answer_lines(language, question, answer));
        let mut lines = lines.unwrap_or_default();
        if index == 0 {
            lines.extend(objections(ask));
        }
        let text = if heading.is_some() {
            ""
        } else {
            &question.text
        };
        (visible(text), lines)
    };
    let questions = ask.questions().iter().enumerate();
    let mut outcome = Text::default().with(Style::Bold, words::outcome(ask));
    if let Some(after) = words::after_outcome(ask) {
        outcome.push(Style::Plain, format!(" {after}"));
    }
    let mut first = heading
        .clone()
        .unwrap_or_else(|| Text::plain(format!("{}{DOT}{}", ask.code, ask.agent)));
    // What it says of a terminal is of no use without that terminal's name.
    if ask.effect.is_some() {
        first = Text::join([&first, &source(ask)], "\n");
    }
    Summary {
        heading: first,
        outcome,
        items: questions
            .filter(|(index, _)| only.is_none_or(|only| only == *index))
            .map(item)
            .collect(),
    }
}

/// The question of a permission, if it is short enough for the first line of its card.
fn action(ask: &Ask) -> Option<Text> {
    let ([question], AskKind::Permission) = (ask.questions(), ask.request.kind) else {
        return None;
    };
    let text = visible(&question.text);
    let fits = !text.contains('\n') && text.chars().count() <= LONGEST_ACTION;
    (fits && question.header.is_none()).then(|| Text::default().with(Style::Bold, text))
}

/// A first line that leads with the action, which is all that a phone's notification may show.
fn action_heading(ask: &Ask) -> Option<Text> {
    let (code, agent) = (Text::plain(ask.code.to_string()), Text::plain(&ask.agent));
    Some(Text::join([&code, &action(ask)?, &agent], DOT))
}

fn source(ask: &Ask) -> Text {
    let line = |source: &str| say!(ask.policy.language, "source", source = one_line(source));
    let source = ask.request.source.as_deref().map(line);
    source.map(Text::plain).unwrap_or_default()
}

/// What a card shows while an answer or a dismissal is held.
pub fn held(ask: &Ask) -> Option<Summary> {
    let (held, language) = (ask.held.as_ref()?, ask.policy.language);
    let (name, seconds) = (held.writer().shown_name(), ask.policy.undo.as_secs());
    let mut summary = summary(ask, None);
    let sentence = match &held.act {
        HeldAct::Answer(response) => {
            let given = ask.questions().iter().zip(&response.answers);
            for ((_, lines), (question, answer)) in summary.items.iter_mut().zip(given) {
                *lines = answer_lines(language, question, answer);
            }
            say!(language, "held-answer", name = name, seconds = seconds)
        }
        HeldAct::Dismissal { reason, .. } => {
            let reason = reason
                .as_deref()
                .map(|reason| say!(language, "reason", reason = one_line(reason)));
            summary.items.first_mut()?.1 = Vec::from_iter(reason);
            say!(language, "held-dismissal", name = name, seconds = seconds)
        }
    };
    summary.outcome = Text::default().with(Style::Bold, sentence);
    Some(summary)
}

/// A label as people see it: on one line, and with its secrets masked. The ask keeps the label
/// itself, because the agent gets it back exactly.
pub fn shown_label(label: &str) -> String {
    one_line(secrets::mask(label).as_deref().unwrap_or(label))
}

/// What a card shrinks to in a chat that has left its binding. It shows nothing of the ask.
pub fn withheld(ask: &Ask) -> Summary {
    Summary {
        heading: Text::plain(format!("{}{DOT}{}", ask.code, ask.agent)),
        outcome: Text::default().with(Style::Bold, say!(ask.policy.language, "withheld")),
        items: Vec::new(),
    }
}

/// An answer as lines of text: the labels, the free text, and the note.
pub fn answer_lines(language: Language, question: &Question, answer: &Answer) -> Vec<String> {
    let labels: Vec<String> = question
        .labels(answer)
        .into_iter()
        .map(shown_label)
        .collect();
    let labels = (!labels.is_empty()).then(|| labels.join(", "));
    let text = answer.text.as_deref().map(|text| {
        let shown = answer
            .value
            .as_ref()
            .map_or_else(|| format!("“{}”", one_line(text)), show_value);
        match &question.proposal {
            Some(proposal) if proposal == text => say!(language, "accepted", given = shown),
            Some(_) => say!(language, "corrected", given = shown),
            None => shown,
        }
    });
    let note = answer
        .notes
        .as_deref()
        .map(|note| say!(language, "note", note = one_line(note)));
    [labels, text, note]
        .into_iter()
        .flatten()
        .chain(file_lines(&answer.files))
        .collect()
}

/// The reason for a dismissal, the votes of those who chose otherwise, and whose answers were discarded.
fn objections(ask: &Ask) -> Vec<String> {
    let (language, question) = (ask.policy.language, &ask.questions()[0]);
    let dismissal = ask.outcome.as_ref().filter(|o| o.dismissed_by.is_some());
    let reason = dismissal.and_then(|outcome| outcome.reason.as_deref());
    let reason = reason.map(|reason| say!(language, "reason", reason = one_line(reason)));
    let dissent = ask.dissent.iter().filter_map(|vote| {
        let given = answer_lines(language, question, vote.answers.first()?).join(DOT);
        Some(say!(
            language,
            "dissent",
            name = vote.actor.shown_name(),
            given = given
        ))
    });
    let discarded = ask
        .discarded
        .iter()
        .map(|who| say!(language, "discarded", name = who.shown_name()));
    reason.into_iter().chain(dissent).chain(discarded).collect()
}

fn remarks(ask: &Ask, delivery: &Delivery) -> Text {
    let (language, quorum) = (ask.policy.language, ask.policy.quorum);
    let is_first = !delivery.numbered || delivery.question() == 0;
    let mut lines = vec![addressed(
        language,
        if is_first { &delivery.mentions } else { &[] },
    )];
    if let Some(cause) = delivery.escalated.filter(|_| is_first) {
        lines.push(Text::plain(words::escalated(ask, cause)));
    }
    if let Some(name) = &delivery.handed_over_by {
        lines.push(Text::plain(say!(language, "handed-to-you", name = name)));
    }
    if quorum > 1 {
        lines.push(Text::plain(say!(language, "quorum", quorum = quorum)));
    }
    if let count @ 1.. = delivery.refused_files.len() {
        lines.push(Text::plain(say!(language, "files-missing", count = count)));
    }
    Text::join(&lines, "\n")
}

fn tally(ask: &Ask) -> Text {
    let (language, quorum, question) =
        (ask.policy.language, ask.policy.quorum, &ask.questions()[0]);
    let line = |(option, key): (usize, String)| {
        let names: Vec<String> = ask
            .votes_for(option)
            .map(|r| r.actor.shown_name())
            .collect();
        let count = Some(names.len()).filter(|count| *count > 0)?;
        let label = excerpt(&shown_label(&question.options[option].label), 40);
        let (option, names) = (format!("{key}. {label}"), names.join(", "));
        Some(say!(
            language,
            "tally",
            option = option,
            count = count,
            quorum = quorum,
            names = names
        ))
    };
    let mut lines: Vec<String> = question
        .keys()
        .into_iter()
        .enumerate()
        .filter_map(line)
        .collect();
    // Those who vote next should know of any condition.
    lines.extend(ask.responses.iter().filter_map(|response| {
        let note = say!(language, "note", note = one_line(response.note()?));
        Some(format!("{}{DOT}{note}", response.actor.shown_name()))
    }));
    Text::plain(lines.join("\n"))
}

pub fn question_view(language: Language, question: &Question) -> QuestionView {
    let mut title = Text::default();
    if let Some(header) = question.header.as_ref().filter(|h| **h != question.text) {
        title.push(Style::Plain, format!("{}\n", one_line(header)));
    }
    title.push(Style::Bold, visible(&question.text));
    let mut options = Vec::new();
    let mut previews = Vec::new();
    for (key, option) in question.keys().iter().zip(&question.options) {
        let name = format!("{key}. {}", shown_label(&option.label));
        let mut line = Text::plain(&name);
        if option.needs_recommended_tag() {
            line.push(Style::Plain, format!(" {}", say!(language, "recommended")));
        }
        // Every line of a description is marked, so that it cannot pass for an option.
        for described in option.description.iter().flat_map(|d| d.lines()) {
            line.push(Style::Plain, format!("\n↳ {}", visible(described)));
        }
        options.push(line);
        if let Some(preview) = &option.preview {
            let caption =
                Text::default().with(Style::Bold, say!(language, "preview-of", option = name));
            previews.push((caption, preview.clone()));
        }
    }
    if let Some(proposal) = &question.proposal {
        options.push(Text::default().with(Style::Pre, visible(proposal)));
    }
    options.extend(
        question
            .value
            .as_ref()
            .map(|rule| Text::plain(words::value_wanted(language, rule))),
    );
    QuestionView {
        title,
        options: Text::join(&options, "\n"),
        previews,
    }
}

fn progress(ask: &Ask, delivery: &Delivery, reply_modes: ReplyModes) -> Text {
    let Some(draft) = &delivery.draft else {
        return Text::default();
    };
    let language = ask.policy.language;
    let mut lines = vec![say!(language, "answering", name = draft.owner.shown_name())];
    // The current question comes first, because a long draft is shortened from its end.
    let order = [draft.question].into_iter().chain(0..draft.question);
    for index in order {
        let mut answer = draft.answers[index].clone();
        // Only the reactions under this message are sent, and not the ticks of an earlier visit.
        if index == draft.question && !reply_modes.reaction_keys(ask, delivery).is_empty() {
            answer.selected.clear();
        }
        let given = answer_lines(language, &ask.questions()[index], &answer).join(DOT);
        if given.is_empty() {
            continue;
        }
        lines.push(if index == draft.question {
            say!(language, "so-far", given = given)
        } else {
            say!(
                language,
                "earlier-answer",
                number = index + 1,
                given = given
            )
        });
    }
    Text::plain(lines.join("\n"))
}

fn deadline(ask: &Ask, current: usize) -> Text {
    let language = ask.policy.language;
    if !ask.expects_answer() {
        return Text::default();
    }
    let Some(at) = ask.expires_at else {
        return Text::plain(say!(language, "no-deadline"));
    };
    let sentence = match ask.request.on_timeout {
        OnTimeout::NoAnswer => say!(language, "deadline", time = SLOT),
        OnTimeout::Recommended => {
            let question = &ask.questions()[current];
            let (keys, selected) = (question.keys(), question.default_answer().selected);
            let taken: Vec<&str> = selected.iter().map(|i| keys[*i].as_str()).collect();
            say!(
                language,
                "deadline-or-default",
                time = SLOT,
                keys = taken.join(",")
            )
        }
    };
    fill_slot(
        &sentence,
        &Text::default().with(Style::Time(at), at.readable()),
    )
}
