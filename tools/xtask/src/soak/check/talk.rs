//! The promises about comments, undo, hand-overs, delays and notifications.

use askbridge_core::Timestamp;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use super::Case;
use crate::soak::plan::{SLIP, Step, Way, label};
use crate::soak::talk::Comment;

/// What was said is stored once, with its file, and stands in a default's way.
pub fn comments(case: &Case) -> Vec<String> {
    let (mut faults, mut missing) = (Vec::new(), 0);
    for sent in &case.story.comments {
        let copies: Vec<&Value> = stored(case)
            .filter(|comment| comment["text"] == sent.text)
            .collect();
        let author = if sent.by_agent { "agent" } else { "person" };
        match copies[..] {
            [] if sent.on.is_some() && !sent.is_in_time => {}
            [] if sent.on.is_some() && sent.file.is_some() => missing += 1,
            [only]
                if only["from"] == author
                    && only["attachments"][0]["name"].as_str() == sent.file.as_deref() => {}
            _ => faults.push(format!(
                "a comment was sent as {sent:?}, and stored as {copies:?}"
            )),
        }
        if sent.is_in_time && case.ask["status"] == "defaulted" {
            faults.push(format!("the default was taken over a comment: {sent:?}"));
        }
    }
    if missing
        > case
            .history
            .iter()
            .filter(|entry| entry["reason"] == "download_failed")
            .count()
    {
        faults.push("a comment with a file was lost, and nobody was told".to_owned());
    }
    // A typed answer that comes too late is a comment, and so is the audit's use of a copy.
    let attempts = case.story.attempts.iter();
    let typed =
        attempts.filter(|attempt| matches!(attempt.made.way, Way::Type(_)) && !case.won(attempt));
    let was_sent = |comment: &&Value| {
        case.story
            .comments
            .iter()
            .any(|sent| comment["text"] == sent.text)
    };
    if stored(case).filter(|comment| !was_sent(comment)).count()
        > typed.count() + case.quoted_copies
    {
        faults.push(format!(
            "nobody made all of these comments: {}",
            case.ask["comments"]
        ));
    }
    faults
}

/// Each comment is under the cards that may show it, and the notification is in every chat.
pub fn asides(case: &Case) -> Vec<String> {
    let mut faults = Vec::new();
    for (index, chat) in case.chats.iter().enumerate() {
        let shows = |text: &str| chat.asides.iter().any(|aside| aside.contains(text));
        let has_card = case.ask["deliveries"][index]["state"] == "sent";
        for sent in &case.story.comments {
            let Some(is_due) = is_due(case, sent, index) else {
                continue;
            };
            if shows(&sent.text) != (is_due && has_card) {
                let what = if shows(&sent.text) {
                    "wrongly shows"
                } else {
                    "does not show"
                };
                faults.push(format!("{} {what} {sent:?}", chat.connection));
            }
        }
        let is_sent = case.notification["deliveries"][index]["state"] == "sent";
        if case.story.plan.reports && !(is_sent && shows(&case.story.plan.notification())) {
            faults.push(format!(
                "{} lacks the notification {}",
                chat.connection, case.notification
            ));
        }
    }
    faults
}

/// Whether the chat with this index is to show a comment. It is `None` for the agent's reply to a
/// late answer in a direct chat, since the ask does not say where that was typed.
fn is_due(case: &Case, sent: &Comment, chat: usize) -> Option<bool> {
    let all: Vec<&Value> = stored(case).collect();
    let Some(place) = all.iter().position(|comment| comment["text"] == sent.text) else {
        return Some(false);
    };
    let is_direct = case.story.plan.binding == "direct";
    if !is_direct || !sent.by_agent {
        return Some(sent.on.is_none_or(|on| on != chat && !is_direct));
    }
    // As many of the agent's comments are replies as there were people's comments in a row.
    let before = || all[..place].iter().rev();
    let replies = before().take_while(|c| c["from"] == "agent").count();
    let replied_to = before().skip(replies).take_while(|c| c["from"] == "person");
    if replied_to.clone().count() <= replies {
        return Some(true);
    }
    let mut typed_on = Vec::new();
    for comment in replied_to {
        let earlier = case
            .story
            .comments
            .iter()
            .find(|sent| comment["text"] == sent.text)?;
        typed_on.extend(earlier.on);
    }
    Some(typed_on.is_empty() || typed_on.contains(&chat))
}

/// Only Telegram shows a comment or a notification twice.
pub fn second_copies(case: &Case) -> Vec<String> {
    let texts = case.story.comments.iter().map(|sent| sent.text.clone());
    let mut faults = Vec::new();
    for text in texts.chain([case.story.plan.notification()]) {
        for chat in case.chats.iter().filter(|chat| !chat.allows_copies) {
            if chat
                .asides
                .iter()
                .filter(|aside| aside.contains(&text))
                .count()
                > 1
            {
                faults.push(format!("{} shows {text:?} twice", chat.connection));
            }
        }
    }
    faults
}

/// Nobody sees an answer while it is held or after it is undone, and no hold is left hanging.
pub fn holds(case: &Case) -> Vec<String> {
    let (story, mut faults) = (&case.story, Vec::new());
    let was_undone = case.count("undone") > 0;
    if story.undo.as_ref().is_some_and(|undo| undo.must_count) && !was_undone {
        faults.push("an undo came in time, and did not count".to_owned());
    }
    let mut views = story.sightings.iter().chain([&case.ask]);
    if let Some(seen) = views.find(|seen| shows_too_much(case, seen)) {
        faults.push(format!("a held or undone answer was seen: {seen}"));
    }
    let is_from_chat = case.ask["answered_by"][0]["account"].is_string();
    let released = usize::from(story.plan.undo_seconds > 0 && is_from_chat);
    if case.count("held") != case.count("undone") + case.count("discarded") + released {
        faults.push("its holds and their ends do not match".to_owned());
    }
    faults
}

/// Whether a view of the ask, or its receipt, gives away an answer that was held or undone.
pub fn shows_too_much(case: &Case, seen: &Value) -> bool {
    let claims = seen["receipt"]
        .as_str()
        .and_then(|receipt| receipt.split('.').nth(1));
    let claims = claims.and_then(|claims| URL_SAFE_NO_PAD.decode(claims).ok());
    let claims: Value = claims
        .and_then(|claims| serde_json::from_slice(&claims).ok())
        .unwrap_or_default();
    if seen["status"] == "pending" && (seen["answers"][0].is_object() || claims.is_object()) {
        return true;
    }
    let (field, slip) = case.story.plan.answer(SLIP);
    let has_slip = |view: &Value| {
        view["answers"][0][field] == slip || view["answers"].to_string().contains(&label(SLIP))
    };
    case.count("undone") > 0 && (has_slip(seen) || has_slip(&claims))
}

/// Nothing is posted during a delay, and a typed hand-over counts once.
pub fn routing(case: &Case) -> Vec<String> {
    let (plan, mut faults) = (&case.story.plan, Vec::new());
    let millis = |time: &Value| Some(Timestamp::parse_rfc3339(time.as_str()?)?.millis());
    let first = case
        .history
        .iter()
        .find(|entry| entry["event"] == "delivered");
    let waited =
        first.and_then(|entry| Some(millis(&entry["at"])? - millis(&case.ask["created_at"])?));
    let hand_over = plan
        .talk
        .iter()
        .find(|step| matches!(step, Step::HandOver { .. }));
    // A hand-over ends a delay.
    if hand_over.is_none() && waited.is_some_and(|waited| waited < plan.delay_seconds as i64 * 1000)
    {
        faults.push(format!("a card was posted {waited:?} ms into its delay"));
    }
    let has_right_count = match hand_over {
        Some(Step::HandOver { on: None }) => case.count("assigned") >= 1,
        _ => case.count("assigned") == usize::from(hand_over.is_some()),
    };
    if !has_right_count {
        faults.push(format!(
            "it was handed over {} times",
            case.count("assigned")
        ));
    }
    faults
}

fn stored(case: &Case) -> impl Iterator<Item = &Value> {
    case.ask["comments"].as_array().into_iter().flatten()
}
