//! Handing input to the engine, and acknowledging it once it is recorded.
//!
//! Sockets and hand-overs are futures inside [`listen`], not tasks, so dropping it ends them all.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use askbridge_channel::{ChannelError, Inlet, NotRecorded, Outgoing, Reaction, fit};
use askbridge_core::Text;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::api::{self, Api};
use crate::parse::{self, Input, Origin};
use crate::socket::{self, Ack, Signal};
use crate::{classify, render};

const FOREIGN_BUTTON: &str = "This button is not one of this bridge's.";
const FORM_NOT_OPENED: &str = "The box could not be opened. Please press the button again.";
/// How long input that has arrived may take to be recorded after its socket has failed.
const DRAIN_LIMIT: Duration = Duration::from_secs(3);
/// The most refreshes allowed in a minute. Slack refreshes a socket every few hours, so more than
/// this is a fault.
const REFRESHES_IN_A_MINUTE: usize = 10;
const LONGEST_QUEUE: usize = 10_000;

pub async fn listen(api: &Arc<Api>, inlet: &dyn Inlet, silence_limit: Duration) -> ChannelError {
    let (sender, mut signals) = mpsc::unbounded_channel();
    let open = || socket::run(api, sender.clone(), silence_limit);
    let mut sockets = FuturesUnordered::from_iter([open()]);
    let mut queues = ChatQueues {
        api,
        inlet,
        waiting: HashMap::new(),
        running: FuturesUnordered::new(),
    };
    let mut refreshes: Vec<Instant> = Vec::new();
    let mut receiving = false;
    let error = loop {
        tokio::select! {
            biased;
            Some(signal) = signals.recv() => match signal {
                Signal::Hello(count) if !receiving => {
                    receiving = true;
                    warn_if_shared(count);
                    inlet.receiving();
                }
                Signal::Hello(_) => {}
                Signal::Envelope(envelope, ack) => {
                    if let Err(error) = queues.accept(&envelope, ack) {
                        break error;
                    }
                }
                // The old socket is read until Slack closes it, so there is no gap.
                Signal::Refresh => {
                    refreshes.retain(|at| at.elapsed() < Duration::from_secs(60));
                    refreshes.push(Instant::now());
                    if refreshes.len() > REFRESHES_IN_A_MINUTE {
                        break socket::lost("Slack keeps closing the socket");
                    }
                    sockets.push(open());
                }
            },
            Some(handed_over) = queues.advance() => {
                // Listening stops, so that later messages cannot overtake this one. They are all
                // read again from history.
                if let Err(error) = handed_over {
                    return error;
                }
            }
            Some(ended) = sockets.next() => {
                if let Err(error) = ended {
                    break error;
                }
            }
        }
    };
    // Slack never repeats a press, so those that have arrived are still recorded.
    while let Ok(signal) = signals.try_recv() {
        if let Signal::Envelope(envelope, ack) = signal {
            let _ = queues.accept(&envelope, ack);
        }
    }
    let drain = async { while let Some(Ok(())) = queues.advance().await {} };
    let _ = tokio::time::timeout(DRAIN_LIMIT, drain).await;
    error
}

fn warn_if_shared(sockets: u64) {
    if sockets > 1 {
        tracing::warn!(
            sockets,
            "this Slack app has other sockets open; if another program holds them, \
             it gets some of the presses"
        );
    }
}

/// One queue for each chat, which hands its input over one at a time, in order of arrival.
struct ChatQueues<'a> {
    api: &'a Arc<Api>,
    inlet: &'a dyn Inlet,
    /// The input that waits in each chat. A chat has an entry while one of its inputs is being
    /// handed over.
    waiting: HashMap<String, VecDeque<(Input, Ack)>>,
    running: FuturesUnordered<BoxFuture<'a, Result<String, ChannelError>>>,
}

impl ChatQueues<'_> {
    fn accept(&mut self, envelope: &Value, ack: Ack) -> Result<(), ChannelError> {
        self.api.learn_bot_user(parse::bot_user(envelope));
        let Some(input) = parse::input(&ack.id, envelope) else {
            ack.send();
            return Ok(());
        };
        match self.waiting.entry(input.chat().to_owned()) {
            Entry::Occupied(queue) if queue.get().len() >= LONGEST_QUEUE => {
                return Err(socket::lost("input arrives faster than it can be saved"));
            }
            Entry::Occupied(queue) => queue.into_mut().push_back((input, ack)),
            Entry::Vacant(idle) => {
                idle.insert(VecDeque::new());
                self.start(input, ack);
            }
        }
        Ok(())
    }

    /// Waits for one hand-over to end, and starts the next one of its chat. Returns `None` if none
    /// is running.
    async fn advance(&mut self) -> Option<Result<(), ChannelError>> {
        let finished = self.running.next().await?;
        Some(finished.map(
            |chat| match self.waiting.get_mut(&chat).and_then(VecDeque::pop_front) {
                Some((input, ack)) => self.start(input, ack),
                None => drop(self.waiting.remove(&chat)),
            },
        ))
    }

    fn start(&mut self, input: Input, ack: Ack) {
        let chat = input.chat().to_owned();
        let handing_over = hand_over(self.api, self.inlet, input, ack);
        self.running
            .push(handing_over.map(|done| done.map(|()| chat)).boxed());
    }
}

async fn hand_over(
    api: &Arc<Api>,
    inlet: &dyn Inlet,
    input: Input,
    ack: Ack,
) -> Result<(), ChannelError> {
    let (recorded, origin) = match input {
        Input::Press(press, origin) => (inlet.press(press).await, origin),
        Input::Submission(submission, origin) => (inlet.submit(submission).await, origin),
        Input::Foreign(origin) => (Ok(Reaction::Tell(FOREIGN_BUTTON.to_owned())), origin),
        Input::Event {
            chat,
            event,
            received_at,
        } => {
            let needed = parse::needs_bot_user(&event);
            let bot_user = api::in_time(api.bot_user(needed)).await;
            let bot_user = bot_user.map_err(classify::without_effect)?;
            if let Some(message) = parse::message(&chat, &event, bot_user, received_at) {
                let recorded = inlet.message(message).await;
                recorded.map_err(|NotRecorded| socket::lost("a message could not be saved"))?;
            }
            ack.send();
            return Ok(());
        }
    };
    // With no acknowledgement Slack marks the press as failed, and keeps a form open with its text.
    if recorded.is_ok() {
        ack.send();
    }
    let reaction = recorded.unwrap_or_else(|error| Reaction::Tell(error.to_string()));
    if reaction != Reaction::Quiet {
        tokio::spawn(react(api.clone(), origin, reaction));
    }
    Ok(())
}

async fn react(api: Arc<Api>, origin: Origin, reaction: Reaction) {
    let text = match reaction {
        Reaction::Quiet | Reaction::Toast(_) => return,
        Reaction::Tell(text) | Reaction::Confirm(text) => text,
        Reaction::Open(form) => {
            let trigger = origin.trigger.as_deref().unwrap_or_default();
            match api::in_time(api.open_form(trigger, &origin.place, &form)).await {
                Ok(()) => return,
                Err(error) => tracing::warn!(%error, "could not open a form in Slack"),
            }
            FORM_NOT_OPENED.to_owned()
        }
    };
    let message = Outgoing {
        text: fit::shorten_text(&Text::plain(text), render::fits),
        plain: true,
        private_to: Some(origin.user),
        ..Outgoing::default()
    };
    if let Err(error) = api::in_time(api.post(&origin.place, &message)).await {
        tracing::warn!(%error, "could not answer a press in Slack");
    }
}
