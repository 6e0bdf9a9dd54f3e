//! The text that guides people: how to answer, what their input did, and the hint when it was not
//! taken.

use super::conversation::commented;
use super::outcomes::confirmation;
use super::{closed, value_wanted};
use crate::present::shown_label;
use crate::present::{DOT, ReplyModes, answer_lines};
use crate::reply::Unclear;
use crate::text::{excerpt, one_line};
use crate::{
    Account, Actor, Ask, AskKind, ClaimMode, Delivery, Field, Flaw, Language, Question,
    ReactionKey, Refusal, ValueType, Verdict, limits, say,
};

/// What to tell a person about what they just did, if anything. `delivery` is `None` for a reply
/// from a chat where the ask has no card.
pub fn verdict(
    ask: &Ask,
    delivery: Option<usize>,
    actor: &Actor,
    verdict: &Verdict,
) -> Option<String> {
    let card = delivery.and_then(|index| ask.deliveries.get(index));
    let on_show = card.map_or(0, Delivery::question);
    let (language, question) = (ask.policy.language, &ask.questions()[on_show]);
    Some(match verdict {
        Verdict::Done if delivery.is_none() => confirmation(ask),
        Verdict::Done | Verdict::OpenForm(_) | Verdict::Repeated | Verdict::AwaitingFiles => {
            return None;
        }
        Verdict::Commented => commented(ask, question),
        Verdict::Held if card.is_some_and(|card| !card.numbered) => return None,
        Verdict::Held => say!(
            language,
            "held-told",
            code = ask.code.as_str(),
            seconds = ask.policy.undo.as_secs()
        ),
        Verdict::Undone if ask.is_open() => {
            let undone = say!(language, "undone", code = ask.code);
            match card.zip(actor.account.as_ref()) {
                Some((card, account)) if card.has_spent_reaction(&account.user) => {
                    format!("{undone} {}", say!(language, "react-again"))
                }
                _ => undone,
            }
        }
        Verdict::Undone => closed(ask),
        Verdict::Assigned(names) => say!(language, "assigned", code = ask.code, names = names),
        Verdict::Shown => return None,
        Verdict::AlreadyShown => say!(language, "already-shown", code = ask.code),
        Verdict::CardSent => say!(language, "card-sent", code = ask.code),
        Verdict::BeganTicking => say!(language, "began-ticking", code = ask.code),
        Verdict::Ticked => match card
            .and_then(Delivery::unfinished)
            .filter(|so_far| !so_far.selected.is_empty())
        {
            Some(so_far) => {
                let given = excerpt(&answer_lines(language, question, so_far).join(DOT), 120);
                say!(language, "ticked", given = given)
            }
            None => say!(language, "nothing-ticked"),
        },
        Verdict::Saved(Field::Note) if ask.has_voted(actor) => {
            say!(language, "note-joined-vote", code = ask.code)
        }
        Verdict::Saved(Field::Note) if !question.multi_select => say!(language, "note-saved"),
        Verdict::Saved(_) => say!(language, "saved"),
        Verdict::Voted(option) => {
            let label = excerpt(&shown_label(&question.options.get(*option)?.label), 40);
            let (count, quorum) = (ask.votes_for(*option).count(), ask.policy.quorum);
            say!(
                language,
                "voted",
                code = ask.code,
                count = count,
                quorum = quorum,
                option = label
            )
        }
        Verdict::Refused(refused) => {
            let words = refusal(ask, question, actor, refused);
            let has_saved_note = card
                .and_then(Delivery::unfinished)
                .is_some_and(|so_far| so_far.notes.is_some());
            match refused {
                Refusal::Invalid {
                    flaw: Flaw::NoNote(_),
                    ..
                } if has_saved_note => format!("{words} {}", say!(language, "drop-note")),
                Refusal::StrayReaction
                    if card.is_some_and(|card| !card.reaction_keys(question).is_empty()) =>
                {
                    format!("{words} {}", say!(language, "tap-or-reply"))
                }
                Refusal::StrayReaction => format!("{words} {}", say!(language, "reply-to-card")),
                _ => words,
            }
        }
    })
}

fn refusal(ask: &Ask, question: &Question, actor: &Actor, refusal: &Refusal) -> String {
    let (language, code) = (ask.policy.language, &ask.code);
    let account = actor.account.as_ref().map(Account::to_string);
    let account = one_line(&account.unwrap_or_default());
    let not_taken = |why: String| say!(language, "not-taken", code = code, why = why);
    match refusal {
        Refusal::NotPermitted if actor.person.is_some() => {
            say!(language, "not-on-binding", code = code)
        }
        Refusal::NotPermitted => say!(language, "not-permitted", code = code, account = account),
        Refusal::ForOthers(names) => {
            let names = excerpt(&one_line(&names.join(", ")), 100);
            say!(language, "for-others", code = code, names = names)
        }
        Refusal::Unnamed => say!(language, "unnamed", code = code, account = account),
        Refusal::GroupsUnknown => say!(language, "groups-unknown", code = code),
        Refusal::Withheld => say!(language, "withheld-refused", code = code),
        Refusal::NotForThisChat => say!(language, "not-for-this-chat", code = ask.code),
        Refusal::WrongCard => say!(language, "wrong-card"),
        Refusal::Settled | Refusal::Late | Refusal::CommentsClosed => closed(ask),
        Refusal::Unmarked => not_taken(say!(language, "mark-it")),
        Refusal::AnswerOrReason => not_taken(say!(language, "answer-or-reason")),
        Refusal::ReasonOrAnswer => not_taken(say!(language, "reason-or-answer")),
        Refusal::Held(writer) if writer.is(actor) => say!(language, "held-own", code = code),
        Refusal::Held(writer) => say!(
            language,
            "held-others",
            code = code,
            name = writer.shown_name()
        ),
        Refusal::NothingToUndo => say!(language, "nothing-to-undo", code = code),
        Refusal::BeforeUndo => not_taken(say!(language, "before-undo")),
        Refusal::StrayReaction => not_taken(say!(language, "stray-reaction")),
        Refusal::EarlierQuestion => not_taken(say!(language, "earlier-question")),
        Refusal::TicksUnclear => not_taken(say!(language, "tick-first")),
        Refusal::BadComment | Refusal::KeyReused => {
            not_taken(say!(language, "bad-comment", limit = limits::COMMENT))
        }
        Refusal::TooManyComments => not_taken(say!(
            language,
            "too-many-comments",
            limit = limits::COMMENTS
        )),
        Refusal::NotAssignable { choices, .. } if choices.is_empty() => {
            say!(language, "nobody-else", code = code)
        }
        Refusal::NotAssignable { choices, .. } => {
            let names = excerpt(&one_line(&choices.join(", ")), 300);
            say!(
                language,
                "not-assignable",
                code = code,
                names = names,
                example = one_line(&choices[0])
            )
        }
        Refusal::TooManyHandovers => say!(language, "too-many-handovers", code = code),
        Refusal::NotDownloaded => not_taken(say!(
            language,
            "not-downloaded",
            mib = limits::ATTACHMENT_BYTES >> 20
        )),
        Refusal::StillOpen => say!(language, "still-open", code = code),
        Refusal::OthersDraft(owner) => {
            say!(
                language,
                "others-draft",
                name = owner.shown_name(),
                code = code
            )
        }
        Refusal::Stale => say!(language, "stale", code = code),
        Refusal::Early => say!(language, "early", code = code),
        Refusal::NoteOrAnswer => say!(language, "note-or-answer"),
        Refusal::UnderNudge => not_taken(say!(language, "under-nudge")),
        Refusal::Unclear(why) => not_taken(unclear(language, question, *why)),
        Refusal::Invalid { flaw: why, .. } => not_taken(flaw(language, question, *why)),
    }
}

/// Why a reply could not be read, and what to send instead.
pub fn unclear(language: Language, question: &Question, unclear: Unclear) -> String {
    let choose = what_to_send(language, question);
    let or_as_text = |why: String| {
        if question.allow_other {
            format!("{why} {choose} {}", say!(language, "as-text"))
        } else {
            format!("{why} {choose}")
        }
    };
    match unclear {
        Unclear::Blank => format!("{} {choose}", say!(language, "only-text")),
        Unclear::NoSuchKey => or_as_text(say!(language, "no-such-key")),
        Unclear::Comment => or_as_text(say!(language, "a-question")),
        Unclear::NearWord => or_as_text(say!(language, "near-word")),
        Unclear::FilesAlone => or_as_text(say!(language, "files-alone")),
        Unclear::Talk => or_as_text(say!(language, "a-mention")),
        Unclear::NotYesOrNo => format!("{} {choose}", say!(language, "not-yes-or-no")),
        Unclear::Ambiguous => say!(language, "ambiguous"),
        Unclear::Several { .. } => flaw(language, question, Flaw::OnlyOne),
        Unclear::NoteAlone => say!(language, "note-alone"),
        Unclear::NoDraft => or_as_text(say!(language, "no-draft")),
    }
}

/// Which rule an answer broke, and how to mend it.
pub fn flaw(language: Language, question: &Question, flaw: Flaw) -> String {
    let and_choose = |why: String| format!("{why} {}", what_to_send(language, question));
    match flaw {
        Flaw::Empty if question.multi_select => say!(language, "choose-one-or-more"),
        Flaw::Empty => and_choose(say!(language, "empty")),
        Flaw::NoSuchOption => and_choose(say!(language, "no-such-option")),
        Flaw::OnlyOne => and_choose(say!(language, "only-one")),
        Flaw::NoFreeText => {
            let why = and_choose(say!(language, "no-free-text"));
            let mut keyed = question.keys().into_iter().zip(&question.options).rev();
            match keyed.find(|(_, option)| !option.refuses_note) {
                Some((key, _)) => format!("{why} {}", say!(language, "words-as-note", key = key)),
                None => why,
            }
        }
        Flaw::NoNote(option) if question.takes_notes() => {
            let label = excerpt(&shown_label(&question.options[option].label), 40);
            say!(language, "option-takes-no-note", option = label)
        }
        Flaw::NoNote(_) => say!(language, "takes-no-note"),
        Flaw::TextTooLong => say!(language, "text-too-long", limit = limits::FREE_TEXT),
        Flaw::NotesTooLong => say!(language, "note-too-long", limit = limits::NOTES),
        Flaw::NotAValue | Flaw::OutOfRange => what_to_send(language, question),
        Flaw::AmbiguousValue
            if question
                .value
                .as_ref()
                .is_some_and(|rule| rule.kind == ValueType::Date) =>
        {
            and_choose(say!(language, "ambiguous-date"))
        }
        Flaw::AmbiguousValue => say!(language, "ambiguous-number"),
        Flaw::NoFiles => say!(language, "with-attachment"),
        Flaw::TooManyFiles => say!(
            language,
            "too-many-files",
            limit = limits::ATTACHMENTS,
            total = limits::FILES
        ),
    }
}

pub(super) fn what_to_send(language: Language, question: &Question) -> String {
    match &question.keys()[..] {
        _ if let Some(rule) = &question.value => value_wanted(language, rule),
        [] if question.proposal.is_some() => say!(language, "accept-or-correct"),
        [] => say!(language, "send-text"),
        [only] => say!(language, "send-only", key = only),
        [first, .., last] if question.multi_select => {
            say!(language, "send-several", first = first, last = last)
        }
        [first, .., last] => say!(language, "send-one", first = first, last = last),
    }
}

/// The card's line on how to answer in its chat.
pub fn how_to_answer(ask: &Ask, delivery: &Delivery, reply_modes: ReplyModes) -> String {
    let question = &ask.questions()[delivery.question()];
    let (language, code) = (ask.policy.language, ask.code.as_str());
    if ask.is_notification() {
        return say!(language, "how-notification");
    }
    if !delivery.numbered {
        return match (question.multi_select, question.options.is_empty()) {
            _ if question.proposal.is_some() => String::new(),
            _ if ask.request.kind == AskKind::FollowUp => say!(language, "how-follow-up"),
            (true, _) => say!(language, "how-multi"),
            (_, true) => say!(language, "how-other"),
            _ => String::new(),
        };
    }
    let how_to_react = match reply_modes.reaction_keys(ask, delivery)[..] {
        [] => None,
        [.., ReactionKey::Done] => Some(say!(language, "how-tick")),
        _ => Some(say!(language, "how-react")),
    };
    if ask.policy.claim == ClaimMode::Off {
        return how_to_react.unwrap_or_else(|| say!(language, "how-unread", code = code));
    }
    let mut sentences = vec![match (
        reply_modes.sees_bare_messages,
        keys_to_send(language, question),
    ) {
        (_, Some((_, example))) if let Some(how) = how_to_react => {
            let or_reply = say!(language, "how-or-reply", code = code, example = example);
            format!("{how} {or_reply}")
        }
        (true, _) if question.proposal.is_some() => say!(language, "how-proposal", code = code),
        (false, _) if question.proposal.is_some() => say!(language, "how-quote-proposal"),
        (true, None) if ask.request.kind == AskKind::FollowUp => {
            say!(language, "how-continue", code = code)
        }
        (false, None) if ask.request.kind == AskKind::FollowUp => {
            say!(language, "how-quote-continue")
        }
        (false, None) => say!(language, "how-quote-text"),
        (false, Some((what, example))) => {
            say!(language, "how-quote-key", what = what, example = example)
        }
        (true, None) => say!(language, "how-bare-text", code = code),
        (true, Some((what, example))) => {
            say!(
                language,
                "how-bare-key",
                what = what,
                example = example,
                code = code
            )
        }
    }];
    let lead = if reply_modes.sees_bare_messages {
        format!("{code} ")
    } else {
        String::new()
    };
    if question.allow_other && !question.options.is_empty() {
        sentences.push(say!(language, "how-own-words", lead = lead));
    }
    if ask.request.allow_comments {
        sentences.push(say!(language, "how-ask-back", lead = lead));
    }
    if delivery.question() > 0 {
        sentences.push(say!(language, "how-back", lead = lead));
    }
    sentences.push(say!(language, "how-decline", lead = lead));
    sentences.join(" ")
}

/// What kind of key a question takes, and an example.
fn keys_to_send(language: Language, question: &Question) -> Option<(String, String)> {
    let keys = question.keys();
    let first = keys.first()?;
    let pair = keys
        .get(1)
        .filter(|_| question.multi_select)
        .map(|second| format!("{first},{second}"));
    let what = match (question.has_letter_keys(), pair.is_some()) {
        (false, false) => say!(language, "a-number"),
        (false, true) => say!(language, "numbers"),
        (true, false) => say!(language, "a-letter"),
        (true, true) => say!(language, "letters"),
    };
    Some((what, pair.unwrap_or_else(|| first.clone())))
}
