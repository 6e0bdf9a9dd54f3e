//! What the page shows beside an ask: which options take no note, who voted otherwise and why, and
//! why the ask expired.

use askbridge_core::present::answer_lines;
use askbridge_core::{Ask, Directory, Entry, Question, Response, words};
use serde::Serialize;

use super::view::InboxAsk;

#[derive(Serialize)]
pub struct NotedAsk {
    #[serde(flatten)]
    ask: InboxAsk,
    /// For each question, whether each of its options takes a note.
    allows_note: Vec<Vec<bool>>,
    dissent: Vec<Dissent>,
    /// The card's sentence on why the ask expired, if there is more to it than silence.
    expiry: Option<String>,
}

#[derive(Serialize)]
struct Dissent {
    name: String,
    /// The lines of the vote, with its note.
    given: Vec<String>,
}

impl NotedAsk {
    pub fn new(ask: &Ask, history: &[Entry], person: &str, directory: &Directory) -> Self {
        let allows_note = |q: &Question| q.options.iter().map(|o| !o.refuses_note).collect();
        let dissent = |vote: &Response| {
            let (question, answer) = (ask.questions().first()?, vote.answers.first()?);
            Some(Dissent {
                name: vote.actor.shown_name(),
                given: answer_lines(ask.policy.language, question, answer),
            })
        };
        let expiry = ask.outcome.as_ref().and_then(|outcome| outcome.expiry);
        Self {
            ask: InboxAsk::new(ask, history, person, directory),
            allows_note: ask.questions().iter().map(allows_note).collect(),
            dissent: ask.dissent.iter().filter_map(dissent).collect(),
            expiry: expiry.map(|_| words::outcome(ask)),
        }
    }
}
