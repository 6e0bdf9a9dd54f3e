//! A result's `message`, which tells the model what happened and what to do next. Whatever people
//! wrote is quoted, so that none of it can pass for the bridge's own words.

use std::time::Duration;

use askbridge_api::{
    AnswerView, AskView, CommentView, FileView, NO_OPTION, NotificationView, ResponderView,
    VoteView,
};
use askbridge_core::text::quoted;
use askbridge_core::{DeliveryState, Effect, Status};

use crate::seen::Seen;

pub const NO_CONSENT: &str = "This is not an answer or an approval.";

pub fn of(ask: &AskView, seen: Seen, max_wait: Option<Duration>) -> String {
    let asked: Vec<String> = ask.questions.iter().map(|q| quoted(&q.question)).collect();
    let asked = asked.join(", ");
    let said: String = seen.unread(ask).into_iter().map(comment).collect();
    if said.is_empty() {
        return outcome(ask, &asked, max_wait);
    }
    let reply = format!(
        "reply {{\"id\": \"{}\", \"text\": \"…\", \"comments_seen\": {}}}",
        ask.id,
        ask.comments.len()
    );
    if ask.status == Status::Pending {
        format!(
            "{said}{NO_CONSENT} Whatever it says, {asked} is still open. They can read only what \
             you send them, so respond now with {reply}. If it needs no response, call {}. If it \
             shows that the question was wrong, call cancel_ask and ask a new one.",
            get_answers(ask, max_wait)
        )
    } else {
        format!(
            "{} {said}A comment approves nothing, but read it before you act, since it may hold a \
             doubt or a correction. If it needs a response, call {reply}.",
            outcome(ask, &asked, max_wait)
        )
    }
}

pub fn of_notification(notification: &NotificationView) -> String {
    if notification.deliveries.is_empty() {
        "No chat is set up for this binding, so nobody will see it. Tell the user yourself."
    } else {
        "It is on its way. Nobody can answer it, so go on."
    }
    .to_owned()
}

fn comment(comment: &CommentView) -> String {
    // Someone who is not in the configuration chose their own name.
    let name = match (&comment.person, &comment.account) {
        (None, Some(account)) => format!("{} (account {})", quoted(&comment.name), quoted(account)),
        _ => comment.name.clone(),
    };
    let text = Some(&comment.text).filter(|text| !text.is_empty());
    let text = text.map(|text| quoted(text));
    let parts = text.into_iter().chain(comment.attachments.iter().map(file));
    format!(
        "{name} commented: {}. ",
        parts.collect::<Vec<_>>().join(", ")
    )
}

fn file(file: &FileView) -> String {
    format!("the file {}", quoted(&file.name))
}

fn outcome(ask: &AskView, asked: &str, max_wait: Option<Duration>) -> String {
    match ask.status {
        Status::Pending => format!(
            "Nobody has answered {asked} yet.{} {}",
            delivery_note(ask),
            next_step(ask, max_wait)
        ),
        Status::Answered => format!(
            "Answered by {}: {}.{} {}{}",
            ResponderView::cite(&ask.answered_by),
            choices(&ask.answers),
            ask.dissent.iter().map(dissent).collect::<String>(),
            after_an_answer(ask),
            ask.doubt().map_or_else(String::new, |doubt| format!(
                " It grants no permission, since {}.",
                doubt.cause()
            ))
        ),
        Status::Defaulted => format!(
            "No person answered, so policy took the default: {}. {NO_CONSENT} Use it only where \
             nobody's consent is needed, and say that you did.",
            choices(&ask.defaults)
        ),
        Status::Expired => format!(
            "Nobody answered {asked} before the deadline.{} {NO_CONSENT} Leave undone what needs \
             their consent and say so, or use ask_owner, which has no deadline.",
            ask.reason
                .as_deref()
                .map_or_else(String::new, |why| format!(" The bridge adds: {why}."))
        ),
        Status::Dismissed => format!(
            "{} declined to answer {asked}{}. {NO_CONSENT} Do not ask the same again.",
            ResponderView::cite(ask.dismissed_by.as_slice()),
            ask.reason
                .as_deref()
                .map_or_else(String::new, |why| format!(", saying {}", quoted(why)))
        ),
        Status::Cancelled if ask.cancelled_by.is_some() => format!(
            "{}, an admin, cancelled the ask {asked}. {NO_CONSENT} Do not ask the same again.",
            ResponderView::cite(ask.cancelled_by.as_slice())
        ),
        Status::Cancelled if ask.effect == Some(Effect::AskedBack) => format!(
            "{NO_CONSENT} Once you have explained, make the call again that the person asked about."
        ),
        Status::Cancelled => format!("The ask {asked} was withdrawn. {NO_CONSENT}"),
        Status::Superseded => format!(
            "The ask {asked} was replaced by {}. {NO_CONSENT} Call get_answers for that one.",
            ask.superseded_by.as_deref().unwrap_or("a newer one")
        ),
        Status::Undeliverable | Status::Notifying | Status::Notified => format!(
            "The ask {asked} could not be delivered: {}. {NO_CONSENT} Tell the user that the \
             bridge cannot reach its chat.",
            delivery_errors(ask)
        ),
    }
}

fn after_an_answer(ask: &AskView) -> String {
    let unchosen = ask
        .answers
        .iter()
        .filter(|answer| ask.chose_no_option(answer));
    let unchosen: Vec<String> = unchosen.map(|answer| quoted(&answer.question)).collect();
    let has_note = ask.answers.iter().any(|answer| answer.notes.is_some());
    let step = match &unchosen[..] {
        [] => "Go on with this answer".to_owned(),
        _ => format!(
            "For {}: {NO_OPTION} Ask again if it leaves the decision open",
            unchosen.join(", ")
        ),
    };
    let condition = has_note.then_some(", and keep to the note, which may be a condition");
    format!("{step}{}.", condition.unwrap_or_default())
}

fn dissent(vote: &VoteView) -> String {
    format!(
        " {} voted for {} instead{}.",
        ResponderView::cite(std::slice::from_ref(&vote.by)),
        quoted(&vote.option),
        note(vote.by.notes.as_deref())
    )
}

fn note(words: Option<&str>) -> String {
    words.map_or_else(String::new, |words| format!(" (note: {})", quoted(words)))
}

fn next_step(ask: &AskView, max_wait: Option<Duration>) -> String {
    let call = get_answers(ask, max_wait);
    match max_wait {
        Some(_) => format!(
            "It is still open, so do not guess and do not reword it. To keep waiting, call \
             {call}, as often as it takes."
        ),
        None => format!(
            "Go on with work that does not depend on it, and do not guess. Later, call {call}."
        ),
    }
}

/// The call that reads this ask again. The count is given even when it is 0, so that a comment
/// that comes before that call ends it at once.
fn get_answers(ask: &AskView, max_wait: Option<Duration>) -> String {
    let wait = max_wait.map(|wait| format!(", \"wait_seconds\": {}", wait.as_secs().max(1)));
    format!(
        "get_answers {{\"id\": \"{}\"{}, \"comments_seen\": {}}}",
        ask.id,
        wait.unwrap_or_default(),
        ask.comments.len()
    )
}

/// A sentence that says why no card has reached a chat. It is empty if there is nothing to explain.
fn delivery_note(ask: &AskView) -> String {
    let is_sent = ask
        .deliveries
        .iter()
        .any(|d| d.state == DeliveryState::Sent);
    match delivery_errors(ask) {
        _ if ask.deliveries.is_empty() => format!(
            " No chat is set up for it: a person answers by running `askbridge answer {}`.",
            ask.code
        ),
        errors if !is_sent && !errors.is_empty() => {
            format!(" It has not reached a chat, and is being retried: {errors}.")
        }
        _ => String::new(),
    }
}

fn delivery_errors(ask: &AskView) -> String {
    let errors = ask
        .deliveries
        .iter()
        .filter_map(|d| Some(format!("{} {}", d.connection, quoted(d.error.as_ref()?))));
    errors.collect::<Vec<_>>().join("; ")
}

fn choices(answers: &[AnswerView]) -> String {
    let choice = |answer: &AnswerView| {
        let given = match &answer.value {
            Some(value) => vec![value.to_string()],
            None => answer.given().map(quoted).collect(),
        };
        let given = given.into_iter().chain(answer.attachments.iter().map(file));
        let given: Vec<String> = given.collect();
        let proposal = match answer.edited {
            Some(true) => " (they corrected your proposal: use exactly this)",
            Some(false) => " (your proposal, accepted as it was)",
            None => "",
        };
        let (question, note) = (quoted(&answer.question), note(answer.notes.as_deref()));
        format!("{question} -> {}{proposal}{note}", given.join(", "))
    };
    answers.iter().map(choice).collect::<Vec<_>>().join("; ")
}
