//! Approving a plan, or sending it back.

use askbridge_api::{AskView, ResponderView};
use serde_json::{Value, json};

use super::long_text::{LongText, arrived_whole};
use super::{Decision, sentence_end};
use crate::Unsupported;

const ASK_FIRST: &str = "Approve, and ask before edits";
const ACCEPT_EDITS: &str = "Approve, and accept edits";
const SEND_BACK: &str = "Send back";

pub fn request(plan: &str) -> Result<Value, Unsupported> {
    LongText::markdown(plan, "plan.md").add_to(json!({
        "question": "Approve this plan?",
        "kind": "permission",
        "options": [
            {"label": ASK_FIRST, "allow_note": false},
            {"label": ACCEPT_EDITS, "allow_note": false},
            {"label": SEND_BACK, "description": "Or reply with what to change"},
        ],
        "allow_other": true,
    }))
}

pub fn decide(request: &Value, ask: &AskView) -> Option<Decision> {
    let [answer] = ask.answers.as_slice() else {
        return None;
    };
    let words: Vec<&str> = answer
        .text
        .iter()
        .chain(&answer.notes)
        .map(|w| &**w)
        .collect();
    let accepts_edits = match answer.selected.as_slice() {
        [label] if label == ASK_FIRST && words.is_empty() => false,
        [label] if label == ACCEPT_EDITS && words.is_empty() => true,
        _ => {
            let words = (!words.is_empty()).then(|| words.join("\n"));
            return Some(Decision::Deny(format!(
                "{} did not approve the plan, and sent it back{}\nRevise it, and present it again.",
                ResponderView::cite(&ask.answered_by),
                sentence_end(words.as_deref())
            )));
        }
    };
    (ask.can_grant() && arrived_whole(request, ask))
        .then_some(Decision::ApprovePlan { accepts_edits })
}
