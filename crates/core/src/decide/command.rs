//! What can be asked of an ask, and what can come of it.

use crate::reply::Unclear;
use crate::{
    Action, Actor, Answer, Ask, AskId, CardMessage, Directory, Entry, EventKind, Field, Flaw, Role,
    Stamp, Timestamp, Via,
};

#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub now: Timestamp,
    pub directory: &'a Directory,
    /// A reply sent before the deadline may still be on its way, so the ask must not expire yet.
    pub hold_expiry: bool,
}

#[derive(Clone, Debug)]
pub enum Command {
    OnCard(OnCard),
    /// A whole answer from outside chat.
    Answer {
        actor: Actor,
        via: Via,
        answers: Vec<Answer>,
    },
    Dismiss {
        actor: Actor,
        via: Via,
        reason: Option<String>,
    },
    Cancel,
    Supersede {
        by: AskId,
    },
    Collect,
    /// An admin has mended what made this delivery fail.
    Retry {
        delivery: usize,
    },
    /// The timer fired.
    Deadline,
    /// A reminder or an escalation may be due.
    Alarm,
    /// The configuration has changed, so some votes may no longer count.
    Recount,
    Report {
        delivery: usize,
        report: Report,
    },
}

/// Something that a person did in a card's chat.
#[derive(Clone, Debug)]
pub struct OnCard {
    pub actor: Actor,
    pub chat: String,
    pub delivery: usize,
    /// The message that was pressed or quoted. It is adopted if it was never recorded.
    pub message: Option<(String, Stamp)>,
    pub act: Act,
    /// The platform did not say whether they are in some group that may answer.
    pub groups_unknown: bool,
}

#[derive(Clone, Debug)]
pub enum Act {
    Press {
        question: usize,
        action: Action,
        picked: Vec<usize>,
        /// The platform can open a form. Otherwise a prompt is posted.
        forms: bool,
    },
    Submit {
        question: usize,
        field: Field,
        text: String,
    },
    Reply(Typed),
}

/// A claimed message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Typed {
    /// Without the code that it may have started with.
    pub text: String,
    pub stamp: Stamp,
    pub received_at: Timestamp,
    /// The card's message that it quotes.
    pub quotes: Option<String>,
    /// The card's message whose thread it is in.
    pub thread: Option<String>,
}

/// What became of a call to the platform.
#[derive(Clone, Debug)]
pub enum Report {
    Posted {
        message: CardMessage,
        began_at: Timestamp,
    },
    Edited {
        id: String,
        shows: u64,
        /// The turn that it now shows, if it shows an open question.
        turn: Option<u32>,
        began_at: Timestamp,
    },
    MessageGone {
        id: String,
    },
    /// A call may have happened: a crash or a broken connection hid its result.
    Unsure {
        error: Option<String>,
    },
    /// The search for an unrecorded post found none.
    NothingFound,
    /// A passing failure, or a lasting one that leaves the card usable.
    Trouble {
        error: String,
    },
    /// The platform refused the message, so the card takes the next simpler form.
    Refused {
        error: String,
    },
    /// The current question cannot be shown here, and never will be.
    Failed {
        error: String,
    },
    /// A prompt, a nudge or a file cannot be posted. The card goes on without it.
    AsideFailed(Role),
    /// Before its first post: the message that the card is to follow, if any.
    Follows {
        message: Option<String>,
        in_thread: bool,
    },
}

/// The result of a command. Everything in it is committed together, or not at all.
#[derive(Clone, Debug)]
pub struct Decision {
    pub verdict: Verdict,
    /// The next state, if anything changed.
    pub next: Option<Ask>,
    pub history: Vec<Entry>,
    pub events: Vec<EventKind>,
    pub work: Vec<Work>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Done,
    /// Typed text went into the draft, and the person has more to do.
    Saved(Field),
    OpenForm(Field),
    /// Their vote for this option is in, and the ask is still open.
    Voted(usize),
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotPermitted,
    GroupsUnknown,
    /// Under a quorum, an account that is no person's could be anyone's second vote.
    Unnamed,
    /// The payload names no card in the chat that it came from.
    WrongCard,
    Settled,
    /// Past the deadline, while the ask waits for earlier replies.
    Late,
    /// Only a settled ask can be collected.
    StillOpen,
    OthersDraft(Box<Actor>),
    /// The card showed something other than the draft.
    Stale,
    /// Sent before the question on show appeared.
    Early,
    /// Free text that may have been meant for an open `Note…` prompt.
    NoteOrAnswer,
    /// Free text in reply to a reminder, which may be a remark.
    UnderNudge,
    Unclear(Unclear),
    Invalid {
        question: usize,
        flaw: Flaw,
    },
}

/// Something to do later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Make this delivery's card match the ask.
    Sync(usize),
    SetDeadline(Timestamp),
    ClearDeadline,
    SetAlarm(Timestamp),
    ClearAlarm,
}

impl Refusal {
    /// As the history gives it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NotPermitted => "not_permitted",
            Self::GroupsUnknown => "group_lookup_failed",
            Self::Unnamed => "not_a_named_person",
            Self::WrongCard => "wrong_card",
            Self::Settled => "already_settled",
            Self::Late => "deadline_passed",
            Self::StillOpen => "still_open",
            Self::OthersDraft(_) => "draft_of_another",
            Self::Stale => "stale_card",
            Self::Early => "before_question",
            Self::NoteOrAnswer | Self::UnderNudge | Self::Unclear(_) => "unclear",
            Self::Invalid { .. } => "invalid_answer",
        }
    }
}
