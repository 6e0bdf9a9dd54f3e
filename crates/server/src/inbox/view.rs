//! An ask as the page shows it to one person.
//!
//! Text has its hidden characters made visible, as on a card, and Markdown has become styled
//! spans. The page puts both into text nodes, so no markup from outside reaches the browser.

use askbridge_api::HistoryView;
use askbridge_channel::markdown;
use askbridge_core::present::answer_lines;
use askbridge_core::present::shown_label;
use askbridge_core::text::{one_line, visible};
use askbridge_core::{
    Actor, Answer, Ask, AskKind, Attachment, Choice, Directory, Entry, OnTimeout, Question,
    Response, Span, Status, Style, Text, Via,
};
use serde::Serialize;

#[derive(Serialize)]
pub struct InboxAsk {
    id: String,
    code: String,
    status: Status,
    agent: String,
    binding: String,
    source: Option<String>,
    expires_at: Option<String>,
    resolved_at: Option<String>,
    can_answer: bool,
    details: Option<StyledSpans>,
    attachments: Vec<File>,
    quorum: usize,
    questions: Vec<InboxQuestion>,
    /// The labels that become the default answer if the deadline passes.
    defaults: Vec<String>,
    /// The names of those who answered or dismissed it.
    settled_by: Vec<String>,
    /// Whether this person answered the ask, alone and in the inbox.
    answered_here: bool,
    /// The connection that the answer came from, if one person gave it.
    answered_on: Option<String>,
    reason: Option<String>,
    timeline: Vec<Step>,
}

#[derive(Serialize)]
struct InboxQuestion {
    id: String,
    header: Option<String>,
    text: String,
    /// The text again, with its links.
    linked_text: StyledSpans,
    multi_select: bool,
    allow_other: bool,
    options: Vec<InboxOption>,
    /// The lines of the answer or default that the ask settled with.
    given: Vec<String>,
}

#[derive(Serialize)]
struct InboxOption {
    key: String,
    /// The agent's exact label, to answer with.
    value: String,
    label: String,
    description: Option<StyledSpans>,
    recommended: bool,
    preview: Option<StyledSpans>,
    /// The votes for this option, if the ask needs a quorum.
    votes: Option<Votes>,
}

#[derive(Serialize)]
struct Votes {
    names: Vec<String>,
    has_mine: bool,
}

#[derive(Serialize)]
struct File {
    name: String,
    media_type: String,
    size: usize,
}

#[derive(Serialize)]
struct Step {
    at: String,
    event: String,
    who: Option<String>,
    place: Option<String>,
    /// The label that was voted for.
    option: Option<String>,
}

#[derive(Serialize)]
struct StyledSpans(Vec<StyledText>);

#[derive(Serialize)]
struct StyledText {
    style: &'static str,
    text: String,
}

impl InboxAsk {
    pub fn new(ask: &Ask, history: &[Entry], person: &str, directory: &Directory) -> Self {
        let outcome = ask.outcome.as_ref();
        let given = [ask.answers(), ask.defaults()].concat();
        let question = |(at, question)| InboxQuestion::new(ask, person, question, given.get(at));
        let responders = ask.answered_by().iter().map(|response| &response.actor);
        let dismisser = outcome.and_then(|outcome| outcome.dismissed_by.as_ref());
        let is_here = |r: &Response| is_by(r, person) && matches!(r.via, Via::Inbox | Via::Local);
        let sole = ask.answered_by().first().filter(|_| ask.policy.quorum < 2);
        Self {
            id: ask.id.to_string(),
            code: ask.code.as_str().to_owned(),
            status: ask.status(),
            agent: ask.agent.clone(),
            binding: ask.binding.clone(),
            source: ask.request.source.as_deref().map(one_line),
            expires_at: ask.expires_at.map(|at| at.to_string()),
            resolved_at: outcome.map(|outcome| outcome.at.to_string()),
            can_answer: directory
                .actor_for_person(person)
                .is_some_and(|actor| directory.permits(ask, &actor)),
            details: StyledSpans::of_markdown(ask, ask.request.details.as_deref()),
            attachments: ask.request.attachments.iter().map(File::new).collect(),
            quorum: ask.policy.quorum,
            questions: ask.questions().iter().enumerate().map(question).collect(),
            defaults: coming_defaults(ask),
            settled_by: responders.chain(dismisser).map(Actor::shown_name).collect(),
            answered_here: sole.is_some_and(is_here),
            answered_on: sole.and_then(|r| Some(r.actor.account.as_ref()?.connection.clone())),
            reason: outcome.and_then(|outcome| outcome.reason.as_deref().map(visible)),
            timeline: timeline(ask, history),
        }
    }
}

fn is_by(response: &Response, person: &str) -> bool {
    response.actor.person.as_deref() == Some(person)
}

fn coming_defaults(ask: &Ask) -> Vec<String> {
    let takes_defaults = ask.request.on_timeout == OnTimeout::Recommended;
    let questions = ask.questions().iter();
    questions
        .filter(|_| takes_defaults && ask.expires_at.is_some())
        .flat_map(|question| {
            answer_lines(ask.policy.language, question, &question.default_answer())
        })
        .collect()
}

fn timeline(ask: &Ask, history: &[Entry]) -> Vec<Step> {
    let described = HistoryView::new(ask, history).entries.into_iter();
    described
        .zip(history)
        .filter(|(described, _)| described.event != "drafted")
        .map(|(described, entry)| Step {
            at: described.at,
            event: described.event,
            who: entry
                .actor
                .as_ref()
                .map(Actor::shown_name)
                .or(described.agent),
            place: described.connection,
            option: described.option.as_deref().map(one_line),
        })
        .collect()
}

impl InboxQuestion {
    fn new(ask: &Ask, person: &str, question: &Question, given: Option<&Answer>) -> Self {
        let language = ask.policy.language;
        let option = |(index, (key, option)): (usize, (String, &Choice))| InboxOption {
            key,
            value: option.label.clone(),
            label: shown_label(&option.label),
            description: option.description.as_deref().map(StyledSpans::of_plain),
            recommended: option.needs_recommended_tag(),
            preview: StyledSpans::of_markdown(ask, option.preview.as_deref()),
            votes: (ask.policy.quorum > 1).then(|| Votes {
                names: ask.votes_for(index).map(|r| r.actor.shown_name()).collect(),
                has_mine: ask.votes_for(index).any(|r| is_by(r, person)),
            }),
        };
        let keyed = question.keys().into_iter().zip(&question.options);
        Self {
            id: question.id.clone(),
            header: question.header.as_deref().map(one_line),
            text: visible(&question.text),
            linked_text: StyledSpans::of_plain(&question.text),
            multi_select: question.multi_select,
            allow_other: question.allow_other,
            options: keyed.enumerate().map(option).collect(),
            given: given
                .map(|answer| answer_lines(language, question, answer))
                .unwrap_or_default(),
        }
    }
}

impl File {
    fn new(attachment: &Attachment) -> Self {
        Self {
            name: one_line(&attachment.name),
            media_type: attachment.media_type.clone(),
            size: attachment.size,
        }
    }
}

impl StyledSpans {
    fn of_markdown(ask: &Ask, source: Option<&str>) -> Option<Self> {
        Some(Self::new(markdown::render(source?), ask.request.kind))
    }

    fn of_plain(text: &str) -> Self {
        Self::new(Text::plain(visible(text)).linked(), AskKind::Question)
    }

    fn new(text: Text, kind: AskKind) -> Self {
        // A drawing scrolls sideways where code wraps, but nothing to be permitted is out of sight.
        let is_drawing =
            |text: &str| kind != AskKind::Permission && text.lines().any(markdown::has_strokes);
        let styled = |Span { style, text, .. }: Span| StyledText {
            style: match style {
                Style::Bold => "bold",
                Style::Italic => "italic",
                Style::Strike => "strike",
                Style::Code => "code",
                Style::Link => "link",
                Style::Pre if is_drawing(&text) => "drawing",
                Style::Pre | Style::Highlighted(_) => "pre",
                _ => "plain",
            },
            text,
        };
        Self(text.spans.into_iter().map(styled).collect())
    }
}
