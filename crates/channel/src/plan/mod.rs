//! The next call that brings a card closer to its ask.
//!
//! A plan is made from the ask as it is now. Nothing is queued, so edits merge and never reorder.

mod comments;
mod digest;

use std::cell::OnceCell;

use askbridge_core::present::{self, Presentation, ReplyModes};
use askbridge_core::{
    Ask, AskId, CardMessage, Delivery, DeliveryState, Place, Role, Text, Threading,
};

use self::digest::is_stable;
pub use self::digest::{digest, unstable_digest};
use crate::layout::{self, Layout};
use crate::{Capabilities, Outgoing};

#[derive(Clone, Debug)]
pub enum Step {
    Post(Post),
    Edit(Edit),
    Offer(Offer),
    /// Delete the prompt with this id.
    Delete {
        place: Place,
        id: String,
    },
}

#[derive(Clone, Debug)]
pub struct Post {
    pub place: Place,
    pub message: Outgoing,
    pub role: Role,
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub place: Place,
    pub id: String,
    pub message: Outgoing,
    /// The turn that the message will show, if it will show an open question.
    pub turn: Option<u32>,
}

/// The next emoji to put under a card.
#[derive(Clone, Debug)]
pub struct Offer {
    pub place: Place,
    pub id: String,
    pub emoji: &'static str,
    /// How many are there already.
    pub offered: usize,
}

/// The next call for the card of delivery `index`, or `None` if the card matches the ask.
pub fn next_step(ask: &Ask, index: usize, capabilities: &Capabilities) -> Option<Step> {
    Planner::default().next_step(ask, index, capabilities)
}

/// Plans steps, and caches a long card's parts between them. Splitting the card again for each part
/// would take quadratic time.
#[derive(Default)]
pub struct Planner {
    /// The cache key of `parts`: the ask, the delivery's index, whether its card is numbered, and
    /// its current question.
    parts_key: Option<(AskId, usize, bool, usize)>,
    parts: Vec<Text>,
}

impl Planner {
    /// Does what [`next_step`] does, using the cached parts.
    pub fn next_step(
        &mut self,
        ask: &Ask,
        index: usize,
        capabilities: &Capabilities,
    ) -> Option<Step> {
        self.plan(&Card::new(ask, index, capabilities))
    }

    fn plan(&mut self, card: &Card<'_>) -> Option<Step> {
        let ask = card.ask;
        if card.delivery.withheld_since.is_some() {
            return card
                .withheld_edit()
                .map(Step::Edit)
                .or_else(|| card.spent_prompt());
        }
        if !ask.wants_cards() {
            let edit = card.closing_edit().map(Step::Edit);
            return edit
                .or_else(|| card.closing().or_else(|| card.comment()).map(Step::Post))
                .or_else(|| card.spent_prompt());
        }
        if card.delivery.state == DeliveryState::Failed {
            return None;
        }
        // A card that was posted now would show the held answer, and never its question.
        if ask.held.is_some() && !card.shows_its_question() {
            return None;
        }
        self.next_post(card)
            .map(Step::Post)
            .or_else(|| card.open_edit().map(Step::Edit))
            .or_else(|| card.offer().map(Step::Offer))
            .or_else(|| card.comment().map(Step::Post))
            .or_else(|| card.spent_prompt())
    }

    fn next_post(&mut self, card: &Card<'_>) -> Option<Post> {
        if card.shows_its_question() {
            let part = card.may_have_other_layout().then(|| self.next_part(card));
            return part
                .flatten()
                .or_else(|| card.prompt())
                .or_else(|| card.copy())
                .or_else(|| card.nudge());
        }
        let (turn, question) = (card.delivery.turn, card.delivery.question());
        card.file()
            .or_else(|| self.next_part(card))
            .or_else(|| Some(card.post(card.main(), Role::Main { turn, question })))
    }

    fn next_part(&mut self, card: &Card<'_>) -> Option<Post> {
        if card.has_earlier_parts() {
            return None;
        }
        let (ask, delivery) = (card.ask, card.delivery);
        let question = delivery.question();
        let parts_key = Some((ask.id.clone(), card.index, delivery.numbered, question));
        if self.parts_key != parts_key {
            self.parts = card.layout().parts(&ask.code);
            self.parts_key = parts_key;
        }
        let is_posted = |shows: u64| {
            let mut messages = delivery.messages.iter();
            messages.any(|m| m.role == Role::Part && m.shows == Some(shows))
        };
        let mut parts = self.parts.iter().map(|text| card.message(text.clone()));
        let part = parts
            .find(|part| !is_posted(digest(part)) && !is_posted(unstable_digest(&part.text)))?;
        Some(card.post(part, Role::Part))
    }
}

/// Whether the card's job has nothing left to do. `up_to_date` is the id of a message that has just
/// been laid out from this ask and sent, and so is not laid out again.
pub fn is_finished(
    ask: &Ask,
    index: usize,
    capabilities: &Capabilities,
    up_to_date: Option<&str>,
) -> bool {
    let card = Card {
        up_to_date,
        ..Card::new(ask, index, capabilities)
    };
    // A card that is still being posted is unfinished, so it need not be laid out again. A withheld
    // one waits to see whether its chat comes back.
    let is_waiting = ask.wants_cards()
        && (ask.held.is_none() || card.delivery.withheld_since.is_some())
        && card.delivery.state != DeliveryState::Failed
        && (card.delivery.withheld_since.is_some() || !card.shows_its_question());
    !card.delivery.unsure && !is_waiting && Planner::default().plan(&card).is_none()
}

/// The posts of which an interrupted run may have made one, even if the ask has settled since.
pub fn posts_in_doubt(ask: &Ask, index: usize, capabilities: &Capabilities) -> Vec<Post> {
    let card = Card::new(ask, index, capabilities);
    // A search may go by the text, and an answer that has been held since changes the main message.
    let before_hold = ask.held.as_ref().and_then(|_| {
        let ask = Ask {
            held: None,
            ..ask.clone()
        };
        let post = Planner::default().next_post(&Card::new(&ask, index, capabilities));
        post.filter(|post| matches!(post.role, Role::Main { .. }))
    });
    let posts = [
        before_hold,
        Planner::default().next_post(&card),
        card.comment(),
    ];
    posts.into_iter().flatten().collect()
}

impl Capabilities {
    pub fn reply_modes(&self) -> ReplyModes {
        ReplyModes {
            quotes: self.quotes,
            sees_bare_messages: self.sees_bare_messages,
            reactions: self.reactions,
        }
    }
}

struct Card<'a> {
    ask: &'a Ask,
    index: usize,
    delivery: &'a Delivery,
    capabilities: &'a Capabilities,
    up_to_date: Option<&'a str>,
    view: OnceCell<Presentation>,
}

impl<'a> Card<'a> {
    fn new(ask: &'a Ask, index: usize, capabilities: &'a Capabilities) -> Self {
        Self {
            ask,
            index,
            delivery: &ask.deliveries[index],
            capabilities,
            up_to_date: None,
            view: OnceCell::new(),
        }
    }

    fn shows_its_question(&self) -> bool {
        self.live_mains().any(|main| self.delivery.is_current(main))
    }

    /// Whether the main message may have been posted in another layout. It may then hold text that
    /// its next edit leaves to the parts.
    fn may_have_other_layout(&self) -> bool {
        let mut current = self.live_mains().filter(|m| self.delivery.is_current(m));
        self.capabilities.edits && current.any(|main| !main.shows.is_some_and(is_stable))
    }

    /// Whether an earlier layout's parts are all there, which the main message after them proves.
    fn has_earlier_parts(&self) -> bool {
        let delivery = self.delivery;
        let is_earlier_part =
            |m: &CardMessage| m.role == Role::Part && !m.shows.is_some_and(is_stable);
        // With buttons, the parts cover every question.
        let is_covered = |question| !delivery.numbered || question == delivery.question();
        let mut runs = delivery
            .messages
            .split_inclusive(|m| question_of(m).is_some());
        runs.any(|run| {
            run.last().and_then(question_of).is_some_and(is_covered)
                && run.iter().any(is_earlier_part)
        })
    }

    fn prompt(&self) -> Option<Post> {
        let prompt = self.delivery.wanted_prompts.first()?;
        let message = Outgoing {
            prompt: true,
            ..self.message(present::prompt(self.ask, prompt))
        };
        Some(self.post(message, Role::Prompt(prompt.clone())))
    }

    /// The main message once more. It quotes the first, which leads to any parts and files above that.
    fn copy(&self) -> Option<Post> {
        let first = self
            .live_mains()
            .next()
            .filter(|_| self.delivery.wants_copy)?;
        let (turn, question) = (self.delivery.turn, self.delivery.question());
        let mut post = self.post(self.main(), Role::Main { turn, question });
        post.message.reply_to = self.capabilities.quotes.then(|| first.id.clone());
        post.message.silent = true;
        Some(post)
    }

    fn nudge(&self) -> Option<Post> {
        let nudge = self.delivery.wanted_nudges.first()?;
        self.under_card(present::nudge(self.ask, nudge), Role::Nudge(nudge.occasion))
    }

    /// A post that quotes the card where the platform has quotes, and otherwise goes in its thread.
    fn under_card(&self, text: Text, role: Role) -> Option<Post> {
        let mut post = self.post(self.message(text), role);
        let main = self.live_mains().next_back()?;
        post.place = main.place.clone();
        if self.capabilities.quotes {
            post.message.reply_to = Some(main.id.clone());
        } else {
            post.place.thread.get_or_insert_with(|| main.id.clone());
        }
        Some(post)
    }

    /// The next attachment that has been neither posted nor refused.
    fn file(&self) -> Option<Post> {
        let delivery = self.delivery;
        let file = (0..self.ask.request.attachments.len()).find(|file| {
            !delivery.refused_files.contains(file)
                && delivery
                    .messages
                    .iter()
                    .all(|m| m.role != Role::File(*file))
        })?;
        let message = self.message(present::caption(self.ask, file));
        Some(self.post(message, Role::File(file)))
    }

    fn offer(&self) -> Option<Offer> {
        let (ask, delivery) = (self.ask, self.delivery);
        let keys = self.capabilities.reply_modes().reaction_keys(ask, delivery);
        let key = keys.get(delivery.offered)?;
        let main = delivery.mains().next_back()?;
        let is_wanted = ask.is_open() && ask.held.is_none() && !main.gone;
        is_wanted.then(|| Offer {
            place: main.place.clone(),
            id: main.id.clone(),
            emoji: key.emoji(),
            offered: delivery.offered,
        })
    }

    /// A client keeps a prompt armed until it is deleted, and would quote it in a later reply.
    fn spent_prompt(&self) -> Option<Step> {
        let is_closed = !self.ask.is_open() || self.delivery.withheld_since.is_some();
        let is_spent = |message: &&CardMessage| match &message.role {
            Role::Prompt(prompt) => prompt.is_spent || is_closed,
            _ => false,
        };
        let prompt = self
            .delivery
            .messages
            .iter()
            .filter(is_spent)
            .find(|m| !m.gone)?;
        Some(Step::Delete {
            place: prompt.place.clone(),
            id: prompt.id.clone(),
        })
    }

    fn open_edit(&self) -> Option<Edit> {
        self.first_edit(|main| {
            if self.delivery.is_current(main) {
                (self.main(), Some(self.delivery.turn))
            } else {
                (self.summary(question_of(main)), None)
            }
        })
    }

    fn closing_edit(&self) -> Option<Edit> {
        let last = self.delivery.mains().next_back();
        self.first_edit(|main| {
            let stands_for_all = self.delivery.is_current(main) || Some(main) == last;
            let only = question_of(main).filter(|_| !stands_for_all);
            (self.summary(only), None)
        })
    }

    fn withheld_edit(&self) -> Option<Edit> {
        let closed = layout::summary(&present::withheld(self.ask), self.capabilities.fits);
        self.first_edit(|_| (self.message(closed.clone()), None))
    }

    /// A new message that tells the outcome, for a chat that saw some of the ask but has no card
    /// that can be edited.
    fn closing(&self) -> Option<Post> {
        let delivery = self.delivery;
        let is_told = delivery.messages.iter().any(|m| m.role == Role::Closing)
            || (self.capabilities.edits && delivery.mains().next().is_some());
        let is_due =
            !is_told && !delivery.messages.is_empty() && delivery.state != DeliveryState::Failed;
        is_due.then(|| self.post(self.summary(None), Role::Closing))
    }

    fn first_edit(&self, wanted: impl Fn(&CardMessage) -> (Outgoing, Option<u32>)) -> Option<Edit> {
        let may_need_edit =
            |main: &&CardMessage| self.capabilities.edits && self.up_to_date != Some(&main.id);
        self.live_mains()
            .rev()
            .filter(may_need_edit)
            .find_map(|main| {
                let (message, turn) = wanted(main);
                // Two turns can look alike, and the later one must still be recorded as shown.
                let appeared = self.delivery.appeared.map(|appeared| appeared.turn);
                let matches = main.shows == Some(digest(&message)) && turn <= appeared;
                (!matches).then(|| Edit {
                    place: main.place.clone(),
                    id: main.id.clone(),
                    message,
                    turn,
                })
            })
    }

    fn live_mains(&self) -> impl DoubleEndedIterator<Item = &'a CardMessage> {
        self.delivery.mains().filter(|main| !main.gone)
    }

    fn view(&self) -> &Presentation {
        let modes = self.capabilities.reply_modes();
        self.view
            .get_or_init(|| present::present(self.ask, self.index, modes))
    }

    fn layout(&self) -> Layout<'_> {
        Layout::new(self.view(), self.ask.request.kind, self.capabilities.fits)
    }

    fn main(&self) -> Outgoing {
        if let Some(held) = present::held(self.ask) {
            return Outgoing {
                controls: (!self.delivery.numbered)
                    .then(|| present::held_controls(self.ask, self.index)),
                ..self.message(layout::summary(&held, self.capabilities.fits))
            };
        }
        Outgoing {
            controls: self.view().controls.clone(),
            ..self.message(self.layout().main())
        }
    }

    fn summary(&self, only: Option<usize>) -> Outgoing {
        let summary = present::summary(self.ask, only);
        self.message(layout::summary(&summary, self.capabilities.fits))
    }

    fn message(&self, text: Text) -> Outgoing {
        Outgoing {
            text,
            plain: self.delivery.plain,
            ..Outgoing::default()
        }
    }

    fn post(&self, message: Outgoing, role: Role) -> Post {
        let delivery = self.delivery;
        let mut place = delivery.place.clone();
        if let Some(draft) = delivery.draft.as_ref().filter(|_| delivery.numbered) {
            place.thread = draft.thread.clone().or(place.thread);
        }
        // The key uses the end of the ask's id, which is its random part.
        let ask = &self.ask.id.body()[10..];
        let kind = match role {
            Role::Main { .. } => 'm',
            Role::Part => 'p',
            Role::File(_) => 'f',
            Role::Prompt(_) => 'q',
            Role::Nudge(_) | Role::SharedReminder => 'n',
            Role::Comment { .. } | Role::CommentFile { .. } => 'c',
            Role::Closing => 'z',
        };
        let posted = delivery.own_messages().count();
        let key = format!("{ask}{:x}{kind}{posted:x}", self.index);
        let reply_to = match &delivery.threading {
            Threading::Under(first) if self.capabilities.quotes && delivery.messages.is_empty() => {
                Some(first.clone())
            }
            _ => None,
        };
        Post {
            place,
            message: Outgoing {
                key,
                reply_to,
                ..message
            },
            role,
        }
    }
}

fn question_of(main: &CardMessage) -> Option<usize> {
    match main.role {
        Role::Main { question, .. } => Some(question),
        _ => None,
    }
}
