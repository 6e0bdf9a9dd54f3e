//! The commands that `decide` takes, and the decisions that it returns.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reply::{Rules, Unclear};
use crate::{
    Action, Actor, AddedReaction, Answer, Ask, AskId, AskKind, Attachment, CardMessage, Delivery,
    Directory, Effect, Entry, EventKind, Field, Flaw, Idempotency, ReadUpTo, Role, Stamp,
    Timestamp, Via,
};

#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub now: Timestamp,
    pub directory: &'a Directory,
    /// The time that has surely come, which deadlines are judged by. It is earlier than `now` for a
    /// short while after the clock has jumped ahead, since the clock may yet jump back.
    pub certain_now: Timestamp,
}

#[derive(Clone, Debug)]
pub enum Command {
    OnCard(OnCard),
    /// A reply by code, from a direct chat where the ask has no card.
    ReplyAway {
        actor: Actor,
        typed: Typed,
        /// The card to send to that chat, if the ask cannot be answered without seeing it.
        card: Box<Delivery>,
    },
    /// Someone wants to see the card in the chat that they are in.
    Show {
        actor: Actor,
        /// The card to send to that chat, if it is a direct one and has none.
        card: Box<Delivery>,
        direct: bool,
    },
    /// Someone who may be a responder was told that their message was not taken.
    Hinted {
        actor: Actor,
        is_chatter: bool,
    },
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
    /// A comment from outside chat, by a person or else by the ask's agent.
    Comment {
        by: Option<(Actor, Via)>,
        text: String,
        files: Vec<Attachment>,
        idempotency: Option<Idempotency>,
    },
    Undo {
        actor: Actor,
        via: Via,
    },
    /// The timer of a held answer fired.
    Release,
    Assign {
        actor: Actor,
        via: Via,
        to: Vec<String>,
    },
    /// Has a delayed ask's cards posted now.
    EndDelay,
    /// A reply has files, which are fetched only if the reply would be taken with them. Until then
    /// its files have no content. `id` is its message's.
    AwaitFiles {
        id: String,
        reply: Box<Command>,
    },
    /// The reply with its files, or `None` if they could not be fetched.
    WithFiles {
        id: String,
        reply: Option<Box<Command>>,
    },
    Cancel,
    /// The agent says what became of its prompt. Any effect but `Applied` cancels an open ask.
    ReportEffect(Effect),
    CancelAsAdmin {
        actor: Actor,
        via: Via,
    },
    Supersede {
        by: AskId,
    },
    Collect,
    /// An admin has mended what made this delivery fail.
    Retry {
        delivery: usize,
    },
    /// The deadline's timer fired.
    Deadline {
        /// How long the bridge has been running without a break.
        awake_for: Duration,
    },
    /// This delivery's reminder goes in one message with those of other asks.
    ShareReminder {
        delivery: usize,
    },
    /// A reminder or an escalation may be due.
    Alarm,
    /// The configuration has changed, so some votes may no longer count, and some chats may no longer
    /// get the ask.
    Review,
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
    pub direct: bool,
    pub delivery: usize,
    /// The message that was pressed or quoted. It is adopted if it was never recorded.
    pub message: Option<(String, Stamp)>,
    pub act: Act,
    /// Whether the platform failed to say if the actor is in a group that may answer.
    pub groups_unknown: bool,
    /// Whether the platform lets the bridge read what was written earlier.
    pub has_history: bool,
    /// When it was done, by the platform's clock, if the platform says.
    pub stamp: Option<Stamp>,
    /// The longest that it can have waited, in the platform's queue or in the bridge's.
    pub age: Duration,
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
    React(AddedReaction),
    /// The reaction with this id was removed.
    Retract {
        id: String,
    },
}

/// A typed message that was claimed as an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Typed {
    /// The message's text, without any leading code.
    pub text: String,
    pub stamp: Stamp,
    pub received_at: Timestamp,
    /// The id of the card's message that it quotes.
    pub quotes: Option<String>,
    /// The id of the card's message whose thread it is in.
    pub thread: Option<String>,
    /// Whether it quotes the card or is in the card's thread.
    pub is_under_card: bool,
    pub direct: bool,
    pub starts_with_mention: bool,
    pub files: Vec<Attachment>,
}

impl Typed {
    pub(super) fn rules(&self, ask: &Ask, has_draft: bool) -> Rules {
        Rules {
            has_files: !self.files.is_empty(),
            starts_with_mention: self.starts_with_mention,
            continues: ask.request.kind == AskKind::FollowUp
                && self.direct
                && self.thread.is_none(),
            agent_has_commented: ask.agent_commented_at().is_some(),
            ..Rules::of(ask, has_draft)
        }
    }
}

/// What became of a call to the platform.
#[derive(Clone, Debug)]
pub enum Report {
    Posted {
        message: CardMessage,
        /// When the call began, or `None` for a message that a search found.
        began_at: Option<Timestamp>,
        /// Whether replies to it may have come before it was recorded, and are in the chat's history.
        may_have_replies: bool,
    },
    Edited {
        id: String,
        shows: u64,
        /// The turn that the message now shows, if it shows an open question.
        turn: Option<u32>,
        began_at: Timestamp,
    },
    /// The bot has put the first `count` of its emoji under this message, or cannot add more.
    Offered {
        id: String,
        count: usize,
    },
    MessageGone {
        id: String,
    },
    /// A call may have happened: a crash or a broken connection hid its result.
    Unsure {
        error: Option<String>,
    },
    /// The search for an unrecorded post found none.
    NothingFound {
        /// Whether the platform has no history to search, so that the post may be there all the same.
        may_have_copy: bool,
    },
    /// The deadline passed before the card was posted, and no post is in doubt.
    NotPosted,
    /// What people did on the card has been read.
    Read(ReadUpTo),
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
    /// A reminder that names this ask among others was posted.
    Reminded(CardMessage),
    /// These deliveries take the place of one whose chat left the binding before anything was posted.
    Replaced(Vec<Delivery>),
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
    /// An option was ticked or cleared in the person's draft.
    Ticked,
    /// The person's first tick is under the card, and they may not know how to send it.
    BeganTicking,
    /// The ask's card is on its way to the person's direct chat, and their reply was not taken.
    CardSent,
    /// The card is on its way to the chat, as the person wanted.
    Shown,
    /// The card is not posted again, because it has just been, or has been too often.
    AlreadyShown,
    Commented,
    /// The comment's idempotency key names an earlier one, so nothing changed.
    Repeated,
    /// The answer or the dismissal is held, and can be undone.
    Held,
    Undone,
    /// The ask was handed over to the people with these names.
    Assigned(String),
    /// The reply is decided once its files have been fetched.
    AwaitingFiles,
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotPermitted,
    /// The actor is a responder of the binding, but the ask is for the people with these names.
    ForOthers(Vec<String>),
    GroupsUnknown,
    /// The account belongs to no configured person. A quorum refuses it, because it could be
    /// anyone's second vote.
    Unnamed,
    /// The payload names no card in the chat that it came from.
    WrongCard,
    /// The ask may not be shown in the chat where it was asked for.
    NotForThisChat,
    /// The card's chat has left the binding.
    Withheld,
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
    /// The free text replies to a follow-up where it must be marked.
    Unmarked,
    /// What was given as the reason for a dismissal reads as a choice.
    ReasonOrAnswer,
    /// The free text may have been meant for an open prompt for a dismissal's reason.
    AnswerOrReason,
    /// This person's answer or dismissal is held.
    Held(Box<Actor>),
    NothingToUndo,
    /// It was made before its sender's undo, and read after it.
    BeforeUndo,
    /// The reaction that sends the ticks found none, or may have stood beside one that is gone.
    TicksUnclear,
    /// The reaction is none of those that the card offers.
    StrayReaction,
    /// The reaction is under a question that the card has moved past.
    EarlierQuestion,
    /// The comment is blank, or has more than its limit of text.
    BadComment,
    TooManyComments,
    /// The ask settled too long ago to take comments.
    CommentsClosed,
    /// The idempotency key was used with another comment.
    KeyReused,
    /// The name with this index is none of `choices`, whom the ask can be handed over to.
    NotAssignable {
        index: usize,
        choices: Vec<String>,
    },
    TooManyHandovers,
    NotDownloaded,
    Unclear(Unclear),
    Invalid {
        question: usize,
        flaw: Flaw,
    },
}

/// Work that a decision leaves for the engine to do after the commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// Make this delivery's card match the ask.
    Sync(usize),
    /// Read what people have done on this delivery's card, and report it.
    Read(usize),
    ClearRead(usize),
    SetDeadline(Timestamp),
    ClearDeadline,
    SetAlarm(Timestamp),
    ClearAlarm,
    SetRelease(Timestamp),
    /// Say this to a user, in this delivery's chat.
    Tell {
        delivery: usize,
        user: String,
        text: String,
    },
}

impl Refusal {
    /// Whether the refused input may have been a responder's answer, or their doubt about one.
    pub(super) fn may_be_a_responders(&self) -> bool {
        !matches!(
            self,
            Self::NotPermitted
                | Self::ForOthers(_)
                | Self::StillOpen
                | Self::Settled
                | Self::KeyReused
        )
    }

    /// The refusal's name in an ask's history.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NotPermitted | Self::ForOthers(_) => "not_permitted",
            Self::GroupsUnknown => "group_lookup_failed",
            Self::Unnamed => "not_a_named_person",
            Self::WrongCard | Self::Withheld | Self::NotForThisChat => "wrong_card",
            Self::Settled => "already_settled",
            Self::Late => "deadline_passed",
            Self::StillOpen => "still_open",
            Self::OthersDraft(_) => "draft_of_another",
            Self::Stale | Self::EarlierQuestion => "stale_card",
            Self::Early => "before_question",
            Self::BeforeUndo => "before_undo",
            Self::NoteOrAnswer
            | Self::UnderNudge
            | Self::Unmarked
            | Self::StrayReaction
            | Self::ReasonOrAnswer
            | Self::AnswerOrReason
            | Self::Unclear(_) => "unclear",
            Self::Held(_) => "held",
            Self::NothingToUndo => "nothing_to_undo",
            Self::BadComment => "invalid_comment",
            Self::TooManyComments => "too_many_comments",
            Self::CommentsClosed => "comments_closed",
            Self::KeyReused => "idempotency_key_reused",
            Self::NotAssignable { .. } => "not_assignable",
            Self::TooManyHandovers => "too_many_handovers",
            Self::NotDownloaded => "download_failed",
            Self::Invalid { .. } | Self::TicksUnclear => "invalid_answer",
        }
    }
}
