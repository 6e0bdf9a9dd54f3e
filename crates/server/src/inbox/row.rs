//! An ask as the page's lists show it to one person.

use askbridge_core::present::shown_label;
use askbridge_core::text::{excerpt, one_line};
use askbridge_core::{Actor, Ask, AskKind, Directory, Status};
use serde::Serialize;

const LONGEST_TITLE: usize = 300;
const LONGEST_GIVEN: usize = 120;

#[derive(Serialize)]
pub struct Row {
    id: String,
    code: String,
    status: Status,
    kind: AskKind,
    agent: String,
    binding: String,
    context: Option<String>,
    source: Option<String>,
    title: String,
    expires_at: Option<String>,
    resolved_at: Option<String>,
    pub can_answer: bool,
    has_voted: bool,
    is_held: bool,
    comment_count: usize,
    bulk_options: Vec<BulkOption>,
    /// The start of the answer.
    given: String,
    /// The names of those who answered, dismissed or cancelled it.
    settled_by: Vec<String>,
}

#[derive(Serialize)]
struct BulkOption {
    /// The agent's exact label, to answer with.
    value: String,
    label: String,
}

impl Row {
    pub fn new(ask: &Ask, person: &str, directory: &Directory) -> Self {
        let (request, outcome) = (&ask.request, ask.outcome.as_ref());
        let me = directory.actor_for_person(person);
        let responders = ask.answered_by().iter().map(|response| &response.actor);
        let closer = outcome.and_then(|o| o.dismissed_by.as_ref().or(o.cancelled_by.as_ref()));
        let question = ask.questions().first().map_or("", |first| &first.text);
        Self {
            id: ask.id.to_string(),
            code: ask.code.as_str().to_owned(),
            status: ask.status(),
            kind: request.kind,
            agent: ask.agent.clone(),
            binding: ask.binding.clone(),
            context: request.context.as_deref().map(one_line),
            source: request.source.as_deref().map(one_line),
            title: excerpt(&flattened(question), LONGEST_TITLE),
            expires_at: ask.expires_at.map(|at| at.to_string()),
            resolved_at: outcome.map(|outcome| outcome.at.to_string()),
            can_answer: me.as_ref().is_some_and(|me| directory.permits(ask, me)),
            has_voted: me.as_ref().is_some_and(|me| ask.has_voted(me)),
            is_held: ask.held.is_some(),
            comment_count: ask.comments.len(),
            bulk_options: bulk_options(ask),
            given: given(ask),
            settled_by: responders.chain(closer).map(Actor::shown_name).collect(),
        }
    }
}

fn flattened(text: &str) -> String {
    one_line(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// An ask can be answered among many only if it has one question, which the review shows whole.
/// A permission never can, and nor can a vote, whose dismissal is a veto.
fn bulk_options(ask: &Ask) -> Vec<BulkOption> {
    match ask.questions() {
        [question]
            if ask.request.kind == AskKind::Question
                && ask.policy.quorum < 2
                && question.text.chars().count() <= LONGEST_TITLE =>
        {
            let labels = question.options.iter().map(|option| &option.label);
            let option = |label: &String| BulkOption {
                value: label.clone(),
                label: shown_label(label),
            };
            labels.map(option).collect()
        }
        _ => Vec::new(),
    }
}

fn given(ask: &Ask) -> String {
    let answers = [ask.answers(), ask.defaults()].concat();
    let mut parts = Vec::new();
    for (question, answer) in ask.questions().iter().zip(&answers) {
        parts.extend(question.labels(answer).into_iter().map(shown_label));
        parts.extend(answer.text.as_deref().map(flattened));
        parts.extend(answer.files.iter().map(|file| one_line(&file.name)));
    }
    excerpt(&parts.join(", "), LONGEST_GIVEN)
}
