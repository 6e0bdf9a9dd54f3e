//! Approving a plan, or sending it back.

use askbridge_api::{AskView, ResponderView};
use serde_json::{Value, json};

use super::long_text::{LongText, arrived_whole};
use super::{Decision, sentence_end};
use crate::Unsupported;

const ASK_FIRST: &str = "Approve, and ask before edits";
const ACCEPT_EDITS: &str = "Approve, and accept edits";
pub const MODES: &[&str] = &[ASK_FIRST, ACCEPT_EDITS];
pub const APPROVE: &str = "Approve";
const SEND_BACK: &str = "Send back";

/// `approvals` are the labels of the ways to approve it.
pub fn request(plan: &str, approvals: &[&str]) -> Result<Value, Unsupported> {
    let approval = |label| json!({"label": label, "allow_note": false});
    let mut options: Vec<Value> = approvals.iter().map(approval).collect();
    options.push(json!({"label": SEND_BACK, "description": "Or reply with what to change"}));
    LongText::markdown(plan, "plan.md").add_to(json!({
        "question": "Approve this plan?",
        "kind": "permission",
        "options": options,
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
        [label] if (label == ASK_FIRST || label == APPROVE) && words.is_empty() => false,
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
