//! An adapter, its stand-in and a recording inlet, with the steps that cases share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use askbridge_channel::{Adapter, ChannelError, Message, Outgoing, Posted, Press};
use askbridge_core::{Style, Text, Timestamp};
use tokio_util::task::AbortOnDropHandle;

use super::RecordingInlet;
use crate::{Call, Chat, Say, Shown, StandIn, User, World, eventually, strategies};

/// Words of every card, which no error may repeat.
const QUESTION: &str = "Where should the release go first?";

pub struct Rig<'a> {
    pub stand_in: &'a dyn StandIn,
    pub adapter: Arc<dyn Adapter>,
    pub inlet: Arc<RecordingInlet>,
    pub ana: User,
    pub shared: Chat,
    /// A thread in `shared`.
    pub thread: Chat,
    /// Ana's chat with the bot.
    pub direct: Chat,
    keys: AtomicU32,
}

/// A running `listen`. Awaiting it gives the reason that it ended, and dropping it stops it.
pub type Listening = AbortOnDropHandle<ChannelError>;

impl<'a> Rig<'a> {
    pub fn new(stand_in: &'a dyn StandIn, adapter: Arc<dyn Adapter>) -> Self {
        let ana = stand_in.user(1, "Ana");
        let shared = stand_in.shared_chat(1);
        Self {
            stand_in,
            adapter,
            inlet: Arc::default(),
            thread: stand_in.thread(&shared, 7),
            direct: stand_in.direct_chat(&ana),
            ana,
            shared,
            keys: AtomicU32::new(1),
        }
    }

    pub fn world(&self) -> &World {
        self.stand_in.world()
    }

    /// Starts one `listen`, without waiting for it to connect.
    pub fn start_listening(&self) -> Listening {
        let (adapter, inlet) = (self.adapter.clone(), self.inlet.clone());
        AbortOnDropHandle::new(tokio::spawn(async move { adapter.listen(inlet).await }))
    }

    /// Starts one `listen`, and waits until it is receiving.
    pub async fn listen(&self) -> Listening {
        let before = self.inlet.times_receiving();
        let listening = self.start_listening();
        let is_up = || self.inlet.times_receiving() > before && self.stand_in.is_listening();
        let settled = || (listening.is_finished() || is_up()).then_some(());
        eventually("the adapter is receiving", settled).await;
        if listening.is_finished() {
            panic!("listen ended: {:?}", listening.await);
        }
        assert_eq!(self.inlet.times_receiving(), before + 1);
        listening
    }

    /// Waits for `listening` to end, and returns why it did.
    pub async fn ended(&self, listening: Listening) -> ChannelError {
        eventually("listen ends", || listening.is_finished().then_some(())).await;
        self.failure::<()>(Err(listening.await.expect("listen does not panic")))
    }

    /// A message without controls, with a key of its own.
    pub fn outgoing(&self, text: Text) -> Outgoing {
        Outgoing {
            key: format!("key{}", self.keys.fetch_add(1, Ordering::Relaxed)),
            text,
            ..Outgoing::default()
        }
    }

    /// A card with a first line of its own. Where the platform has buttons, it has `1. Staging`,
    /// `2. Production`, `Dismiss` and `Other…`.
    pub fn card(&self) -> Outgoing {
        let mut card = self.outgoing(Text::default());
        card.text =
            Text::plain(format!("deployer asks {}\n", card.key)).with(Style::Bold, QUESTION);
        let labels = ["Staging", "Production"].map(str::to_owned);
        card.controls = self.if_buttons(strategies::controls(&labels, false, 2));
        card
    }

    pub fn if_buttons<T>(&self, value: T) -> Option<T> {
        self.adapter.capabilities().buttons.then_some(value)
    }

    /// Posts `message`, and returns what the adapter says of it and what people see.
    pub async fn post(&self, chat: &Chat, message: &Outgoing) -> (Posted, Shown) {
        let posted = self.adapter.post(&chat.place(), message).await;
        let posted = posted.expect("the post is accepted");
        let shown = self.world().message(&posted.id);
        (posted, shown.expect("a message has the posted id"))
    }

    pub async fn edit(&self, posted: &Posted, message: &Outgoing) -> Shown {
        let edited = self.adapter.edit(&posted.place, &posted.id, message).await;
        edited.expect("the edit is accepted");
        self.world().message(&posted.id).expect("it is still there")
    }

    /// Ana presses the control whose label starts with `label`. Returns whether the bot
    /// acknowledged.
    pub async fn try_press(&self, shown: &Shown, label: &str) -> bool {
        let control = shown.control(label);
        let control = control.unwrap_or_else(|| panic!("no {label:?} in {:?}", shown.controls));
        self.stand_in.press(&self.ana, shown, control).await
    }

    /// As `try_press`, for a press that must be acknowledged. Returns what the inlet got.
    pub async fn press(&self, shown: &Shown, label: &str) -> Press {
        let before = self.inlet.presses().len();
        let acknowledged = self.try_press(shown, label).await;
        assert!(acknowledged, "{label:?} was not acknowledged");
        let mut presses = self.inlet.presses().split_off(before);
        assert_eq!(presses.len(), 1, "one press is recorded for {label:?}");
        presses.remove(0)
    }

    /// Writes a message, and waits for the inlet to get it.
    pub async fn say(&self, say: Say) -> Message {
        let id = self.stand_in.say(say);
        eventually("the message arrives", || self.heard(&id)).await
    }

    pub fn heard(&self, id: &str) -> Option<Message> {
        let mut messages = self.inlet.messages().into_iter();
        messages.find(|message| message.id == id)
    }

    /// The error in `result`, once it is known to have a reason and to give nothing away.
    pub fn failure<T: std::fmt::Debug>(&self, result: Result<T, ChannelError>) -> ChannelError {
        let error = result.expect_err("the call fails");
        assert!(!error.reason.is_empty(), "{error:?} gives no reason");
        let printed = format!("{error} {error:?}");
        assert!(!printed.contains(QUESTION), "{error:?} repeats the text");
        for secret in self.stand_in.secrets() {
            assert!(!printed.contains(&secret), "{error:?} holds a secret");
        }
        error
    }

    /// How many requests of this kind the stand-in has had.
    pub fn calls(&self, call: Call) -> usize {
        let requests = self.world().requests();
        requests.iter().filter(|sent| sent.call == call).count()
    }

    /// Whether the adapter reads history, as opposed to a queue that the platform keeps.
    pub async fn has_history(&self) -> bool {
        let replies = self.adapter.replies(&self.shared.place(), now()).await;
        replies.expect("history can be read");
        self.has_read_history()
    }

    pub fn has_read_history(&self) -> bool {
        self.calls(Call::History) > 0
    }

    pub fn assert_no_violations(&self) {
        assert_eq!(self.world().violations(), Vec::<String>::new());
        let note = self.inlet.note().unwrap_or_default();
        for secret in self.stand_in.secrets() {
            assert!(!note.contains(&secret), "the adapter's note holds a secret");
        }
    }
}

pub(super) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// Earlier than anything that a case does, however coarse the platform's clock.
pub(super) fn a_minute_ago() -> Timestamp {
    now() - Duration::from_secs(60)
}
