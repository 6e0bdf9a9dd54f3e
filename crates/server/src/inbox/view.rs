//! An opened ask as the page shows it to one person. Text has its hidden characters made visible,
//! as on a card.

use askbridge_core::present::shown_label;
use askbridge_core::text::{one_line, visible};
use askbridge_core::{
    Actor, Answer, Ask, Attachment, Choice, Comment, Directory, Entry, ExpiryCause, Held, HeldAct,
    Language, OnTimeout, Question, Responder, Response, Timestamp, ValueType, Via, limits, words,
};
use serde::Serialize;
use serde_json::Value;

use super::prose::Prose;
use super::row::Row;
use super::timeline::{self, Step};

#[derive(Serialize)]
pub struct InboxAsk {
    #[serde(flatten)]
    row: Row,
    details: Option<Prose>,
    attachments: Vec<File>,
    quorum: usize,
    questions: Vec<InboxQuestion>,
    /// The labels that become the answer if the deadline passes.
    defaults: Vec<String>,
    /// The final, default or held answers.
    answers: Vec<Given>,
    votes: Vec<Vote>,
    held: Option<InboxHeld>,
    was_discarded: bool,
    /// How the answer was given, and on which connection, if one person gave it.
    via: Option<Via>,
    answered_on: Option<String>,
    reason: Option<String>,
    expiry: Option<ExpiryCause>,
    /// What became of the outcome, if the agent has told.
    effect: Option<String>,
    delayed_until: Option<String>,
    comments: Vec<InboxComment>,
    can_comment: bool,
    allow_comments: bool,
    allow_files: bool,
    can_hand_over_to: Vec<Colleague>,
    timeline: Vec<Step>,
}

#[derive(Serialize)]
struct InboxQuestion {
    id: String,
    header: Option<String>,
    text: Prose,
    multi_select: bool,
    allow_other: bool,
    options: Vec<InboxOption>,
    proposal: Option<Proposal>,
    value_type: Option<ValueType>,
    min: Option<Value>,
    max: Option<Value>,
}

#[derive(Serialize)]
struct InboxOption {
    key: String,
    /// The agent's exact label, to answer with.
    value: String,
    label: String,
    description: Option<Prose>,
    recommended: bool,
    allows_note: bool,
    preview: Option<Prose>,
}

#[derive(Serialize)]
struct Proposal {
    text: String,
    shown: String,
}

#[derive(Serialize)]
struct Given {
    selected: Vec<usize>,
    text: Option<String>,
    notes: Option<String>,
    edited: bool,
    attachments: Vec<File>,
}

#[derive(Serialize)]
struct Vote {
    name: String,
    is_mine: bool,
    option: usize,
    note: Option<String>,
}

#[derive(Serialize)]
struct InboxHeld {
    name: String,
    is_mine: bool,
    is_dismissal: bool,
    until: String,
}

#[derive(Serialize)]
struct InboxComment {
    name: String,
    is_agents: bool,
    is_private: bool,
    text: Prose,
    attachments: Vec<File>,
    at: String,
}

#[derive(Serialize)]
struct Colleague {
    id: String,
    name: String,
}

#[derive(Serialize)]
struct File {
    name: String,
    media_type: String,
    size: usize,
    /// The files of a held answer cannot be fetched yet.
    url: Option<String>,
    is_masked: bool,
}

impl InboxAsk {
    pub fn new(
        ask: &Ask,
        history: &[Entry],
        person: &str,
        directory: &Directory,
        now: Timestamp,
        language: Language,
    ) -> Self {
        let (request, outcome) = (&ask.request, ask.outcome.as_ref());
        let row = Row::new(ask, person, directory);
        let sole = ask.answered_by().first().filter(|_| ask.policy.quorum < 2);
        let takes_comments = ask.comments.len() < limits::COMMENTS
            && outcome.is_none_or(|outcome| now.since(outcome.at) <= limits::COMMENTS_FOR);
        let may_hand_over = row.can_answer || directory.is_admin(person);
        let reason = match ask.held.as_ref().map(|held| &held.act) {
            Some(HeldAct::Dismissal { reason, .. }) => reason.as_deref(),
            _ => outcome.and_then(|outcome| outcome.reason.as_deref()),
        };
        let attachments = request.attachments.iter().enumerate();
        let colleague = |who: Responder| Colleague {
            id: who.to_string(),
            name: one_line(&directory.name_of(&who)),
        };
        let others = directory.assignable(ask).into_iter();
        Self {
            details: request
                .details
                .as_deref()
                .map(|text| Prose::of_markdown(text, request.kind)),
            attachments: attachments
                .map(|(index, file)| File::of_request(ask, index, file))
                .collect(),
            quorum: ask.policy.quorum,
            questions: ask
                .questions()
                .iter()
                .map(|q| InboxQuestion::new(ask, q))
                .collect(),
            defaults: coming_defaults(ask),
            answers: answers(ask),
            votes: votes(ask, person),
            held: ask.held.as_ref().map(|held| InboxHeld::new(held, person)),
            was_discarded: was_discarded(ask, person),
            via: sole.map(|response| response.via),
            answered_on: sole.and_then(|r| Some(r.actor.account.as_ref()?.connection.clone())),
            reason: reason.map(visible),
            expiry: outcome.and_then(|outcome| outcome.expiry),
            effect: ask.effect.map(|_| effect(ask, language)),
            delayed_until: ask
                .delayed
                .as_ref()
                .map(|delayed| delayed.until.to_string()),
            comments: ask
                .comments
                .iter()
                .map(|c| InboxComment::new(ask, c))
                .collect(),
            can_comment: row.can_answer && takes_comments,
            allow_comments: request.allow_comments,
            allow_files: request.allow_files,
            can_hand_over_to: others
                .filter(|who| may_hand_over && !who.is_person(person))
                .map(colleague)
                .collect(),
            timeline: timeline::steps(ask, history, directory),
            row,
        }
    }
}

fn is_person(actor: &Actor, person: &str) -> bool {
    actor.person.as_deref() == Some(person)
}

/// Whether the person's held answer never took effect, and they have given no other since.
fn was_discarded(ask: &Ask, person: &str) -> bool {
    let dismisser = ask
        .outcome
        .as_ref()
        .and_then(|outcome| outcome.dismissed_by.as_ref());
    let responders = ask.answered_by().iter().map(|response| &response.actor);
    !ask.is_open()
        && ask.discarded.iter().any(|actor| is_person(actor, person))
        && !responders
            .chain(dismisser)
            .any(|actor| is_person(actor, person))
}

/// The card's own sentence, in the reader's language.
fn effect(ask: &Ask, language: Language) -> String {
    let mut ask = ask.clone();
    ask.policy.language = language;
    words::after_outcome(&ask).unwrap_or_else(|| words::outcome(&ask))
}

fn coming_defaults(ask: &Ask) -> Vec<String> {
    let takes_defaults = ask.request.on_timeout == OnTimeout::Recommended;
    let questions = ask.questions().iter();
    questions
        .filter(|_| takes_defaults && ask.expires_at.is_some())
        .flat_map(|question| question.labels(&question.default_answer()))
        .map(shown_label)
        .collect()
}

fn answers(ask: &Ask) -> Vec<Given> {
    let answers = match ask.held.as_ref().map(|held| &held.act) {
        Some(HeldAct::Answer(response)) => response.answers.clone(),
        _ => [ask.answers(), ask.defaults()].concat(),
    };
    // The notes of a quorum's answer are shown with their votes.
    let has_own_notes = ask.policy.quorum < 2 || ask.is_open();
    let given = |(question, answer): (&Question, Answer)| Given {
        edited: question.proposal.is_some() && question.proposal != answer.text,
        text: answer.text.as_deref().map(visible),
        notes: answer
            .notes
            .as_deref()
            .filter(|_| has_own_notes)
            .map(visible),
        attachments: answer
            .files
            .iter()
            .map(|file| File::of_conversation(ask, file))
            .collect(),
        selected: answer.selected,
    };
    ask.questions().iter().zip(answers).map(given).collect()
}

fn votes(ask: &Ask, person: &str) -> Vec<Vote> {
    let vote = |response: &Response| {
        Some(Vote {
            name: response.actor.shown_name(),
            is_mine: is_person(&response.actor, person),
            option: response.option().filter(|_| ask.policy.quorum > 1)?,
            note: response.note().map(visible),
        })
    };
    ask.responses
        .iter()
        .chain(&ask.dissent)
        .filter_map(vote)
        .collect()
}

impl InboxQuestion {
    fn new(ask: &Ask, question: &Question) -> Self {
        let option = |(key, option): (String, &Choice)| InboxOption {
            key,
            value: option.label.clone(),
            label: shown_label(&option.label),
            description: option.description.as_deref().map(Prose::of_plain),
            recommended: option.needs_recommended_tag(),
            allows_note: !option.refuses_note,
            preview: option
                .preview
                .as_deref()
                .map(|text| Prose::of_markdown(text, ask.request.kind)),
        };
        let rule = question.value.as_ref();
        Self {
            id: question.id.clone(),
            header: question.header.as_deref().map(one_line),
            text: Prose::of_plain(&question.text),
            multi_select: question.multi_select,
            allow_other: question.allow_other,
            options: question
                .keys()
                .into_iter()
                .zip(&question.options)
                .map(option)
                .collect(),
            proposal: question.proposal.clone().map(|text| Proposal {
                shown: visible(&text),
                text,
            }),
            value_type: rule.map(|rule| rule.kind),
            min: rule.and_then(|rule| rule.min.clone()),
            max: rule.and_then(|rule| rule.max.clone()),
        }
    }
}

impl InboxHeld {
    fn new(held: &Held, person: &str) -> Self {
        Self {
            name: held.writer().shown_name(),
            is_mine: is_person(held.writer(), person),
            is_dismissal: matches!(held.act, HeldAct::Dismissal { .. }),
            until: held.until.to_string(),
        }
    }
}

impl InboxComment {
    fn new(ask: &Ask, comment: &Comment) -> Self {
        Self {
            name: comment
                .by
                .as_ref()
                .map_or_else(|| ask.agent.clone(), Actor::shown_name),
            is_agents: comment.by.is_none(),
            is_private: !comment.private_to.is_empty(),
            text: match comment.by {
                Some(_) => Prose::of_plain(&comment.text),
                None => Prose::of_markdown(&comment.text, ask.request.kind),
            },
            attachments: comment
                .files
                .iter()
                .map(|file| File::of_conversation(ask, file))
                .collect(),
            at: comment.at.to_string(),
        }
    }
}

impl File {
    fn of_request(ask: &Ask, index: usize, file: &Attachment) -> Self {
        // The warning to the agent is the ask's only record that a file was masked.
        let warning = format!("/attachments/{index}: a secret was masked");
        Self {
            url: Some(format!("/v1/asks/{}/attachments/{index}", ask.id)),
            is_masked: ask
                .request
                .warnings
                .iter()
                .any(|given| given.starts_with(&warning)),
            ..Self::of_conversation(ask, file)
        }
    }

    fn of_conversation(ask: &Ask, file: &Attachment) -> Self {
        let is_served = ask.files().any(|served| served == file);
        Self {
            name: one_line(&file.name),
            media_type: file.media_type.clone(),
            size: file.size,
            url: is_served.then(|| format!("/v1/asks/{}/files/{}", ask.id, file.sha256)),
            is_masked: false,
        }
    }
}
