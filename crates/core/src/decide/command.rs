//! The commands that `decide` takes, and the decisions that it returns.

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
    /// The deadline's timer fired.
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
    /// Whether the platform failed to say if the actor is in a group that may answer.
    pub groups_unknown: bool,
}

#[derive(Clone, Debug)]
pub enum Act {
    Press {
        question: usize,
        action: Action,
        picked: Vec<usize>,
        /// Whether the platform can open a form. If it cannot, a prompt is posted.
        forms: bool,
    },
    Submit {
        question: usize,
        field: Field,
        text: String,
    },
    Reply(Typed),
}

/// A typed message that was claimed as an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Typed {
    /// The message's text, without any leading code.
    pub text: String,
    pub stamp: Stamp,
    pub received_at: Timestamp,
    /// The id of the card's message that it quotes.
    pub quotes: Option<String>,
    /// The id of the card's message whose thread it is in.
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
        /// The turn that the message now shows, if it shows an open question.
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
    /// A call failed, either temporarily or in a way that leaves the card usable.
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
    /// Names the earlier message, if any, that the card is to be posted under. It has effect only
    /// before the card's first post.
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
    /// The person's vote for this option is recorded, and the ask is still open.
    Voted(usize),
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotPermitted,
    GroupsUnknown,
    /// The account belongs to no configured person. A quorum refuses it, because it could be
    /// anyone's second vote.
    Unnamed,
    /// The payload names no card in the chat that it came from.
    WrongCard,
    Settled,
    /// The deadline has passed, and the ask is open only to wait for replies that were sent in
    /// time.
    Late,
    /// Only a settled ask can be collected.
    StillOpen,
    OthersDraft(Box<Actor>),
    /// The card showed something other than the draft.
    Stale,
    /// The reply was sent before the current question appeared.
    Early,
    /// The free text may have been meant for an open `Note…` prompt.
    NoteOrAnswer,
    /// The free text replies to a nudge, so it may be only a remark.
    UnderNudge,
    Unclear(Unclear),
    Invalid {
        question: usize,
        flaw: Flaw,
    },
}

/// Work that a decision leaves for the engine to do after the commit.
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
    /// The refusal's name in an ask's history.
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
