//! The controls of a card, and what pressing one says.

use serde::{Deserialize, Serialize};

use crate::AskId;

/// Everything that can be pressed on a card.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Controls {
    /// One button for each option, in order. There are 25 at most.
    pub options: Vec<Button>,
    pub multi_select: bool,
    /// The payload of a select that stands in for `options` where so many buttons do not fit.
    pub menu: Payload,
    /// The remaining buttons, such as `Other…`, `Note…` and `Done`. There are 20 at most.
    pub actions: Vec<Button>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Button {
    /// The full label, such as `2. Production`. Adapters shorten it to their limit.
    pub label: String,
    pub payload: Payload,
    /// Whether this is an option that the draft has selected.
    pub ticked: bool,
    /// Whether to emphasise the button, as for a recommended option or `Done`.
    pub primary: bool,
}

/// A button under a list of asks. It opens its ask, or goes on to the asks after it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListButton {
    pub label: String,
    pub ask: AskId,
    pub is_next_page: bool,
}

impl Controls {
    pub fn of_list(buttons: &[ListButton]) -> Option<Self> {
        let button = |button: &ListButton| Button {
            label: button.label.clone(),
            payload: Payload {
                ask: button.ask.clone(),
                delivery: 0,
                question: 0,
                action: if button.is_next_page {
                    Action::NextPage
                } else {
                    Action::Show
                },
            },
            ticked: false,
            primary: false,
        };
        Some(Self {
            options: Vec::new(),
            multi_select: false,
            menu: button(buttons.first()?).payload,
            actions: buttons.iter().map(button).collect(),
        })
    }
}

/// The data that a control sends when it is pressed. It holds only ids and indexes, so its size
/// never depends on what the agent wrote.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Payload {
    pub ask: AskId,
    pub delivery: usize,
    /// The question that the card showed.
    pub question: usize,
    pub action: Action,
}

/// What a press asks for. A card can lag behind its draft, so each action states what the person
/// saw or wanted, and never a change relative to the current draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Answers a single-choice question. `noted` says whether the card showed a note.
    Choose {
        option: usize,
        noted: bool,
    },
    Set(usize),
    Clear(usize),
    /// Uses a select menu. The picked options arrive with the press.
    Menu {
        noted: bool,
    },
    Done(Marks),
    /// Asks for a text box, and names the field when that box is submitted.
    Open(Field),
    Back,
    StartOver,
    Dismiss,
    /// Answers with the question's proposal.
    Accept,
    Undo,
    /// Shows the rarer controls.
    More,
    /// Hides the rarer controls, or the people to hand over to.
    Less,
    /// Shows the people to hand over to.
    HandOver,
    /// Hands over to the responder with this index in the ask's frozen policy.
    Assign(usize),
    /// Has the card posted in the chat of the list that holds this button.
    Show,
    /// Lists the waiting asks that come after this one.
    NextPage,
}

/// The unfinished answer that a card showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    /// The ticked options. Bit `n` is set if option `n` is ticked.
    pub ticks: u32,
    pub text: bool,
    pub note: bool,
}

/// What a person can type into a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Other,
    Note,
    Comment,
    /// The reason for a dismissal.
    Reason,
}

/// A box to type in. Adapters shorten `title` and `label` to their limits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    pub payload: Payload,
    pub title: String,
    pub label: String,
    /// The question being answered, for platforms that can show it above the box.
    pub question: String,
    pub initial: Option<String>,
    /// The longest allowed text, in code points. It is 3,000 at most.
    pub max_length: usize,
}
