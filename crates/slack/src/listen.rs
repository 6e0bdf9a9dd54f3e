//! Keeping sockets open, queueing what they bring, and proving that they are live.
//!
//! Sockets and hand-overs are futures inside [`listen`], not tasks, so dropping it ends them all.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use askbridge_channel::{ChannelError, Inlet, InputQueue, Probe};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use crate::api::Api;
use crate::hand_over::hand_over;
use crate::parse;
use crate::socket::{self, Ack, Signal};

/// The most refreshes allowed in a minute. Slack refreshes a socket every few hours, so more than
/// this is a fault.
const REFRESHES_IN_A_MINUTE: usize = 10;

pub async fn listen(api: &Arc<Api>, inlet: &dyn Inlet, silence_limit: Duration) -> ChannelError {
    let (sender, mut signals) = mpsc::unbounded_channel();
    let mut listener = Listener {
        api,
        inlet,
        queue: InputQueue::default(),
        sockets: HashMap::new(),
        sockets_opened: 0,
        refreshes: Vec::new(),
        probes: VecDeque::new(),
        latest_probe: watch::Sender::new(0),
    };
    let latest_probe = listener.latest_probe.subscribe();
    let open = |id| socket::run(api, id, sender.clone(), latest_probe.clone(), silence_limit);
    let mut sockets = FuturesUnordered::from_iter([open(listener.add_socket())]);
    let error = loop {
        let step = tokio::select! {
            biased;
            Some((socket, signal)) = signals.recv() => {
                // The old socket is read until it closes, so there is no gap.
                if matches!(signal, Signal::Refresh) {
                    sockets.push(open(listener.add_socket()));
                }
                listener.take_signal(socket, signal)
            }
            // A message that was not recorded ends listening, so that it is read again from history.
            Some(handed_over) = listener.queue.advance() => handed_over,
            Some(ended) = sockets.next() => ended,
            probe = inlet.next_probe() => {
                listener.start_probe(probe);
                Ok(())
            }
        };
        if let Err(error) = step {
            break error;
        }
    };
    // Slack never repeats a press, so those that have arrived are still recorded.
    while let Ok((_, signal)) = signals.try_recv() {
        if let Signal::Envelope(envelope, ack) = signal {
            drop(listener.accept(&envelope, ack));
        }
    }
    listener.queue.drain().await;
    error
}

struct Listener<'a> {
    api: &'a Arc<Api>,
    inlet: &'a dyn Inlet,
    queue: InputQueue<'a>,
    /// The sockets that are open or opening, each with the latest probe that it has answered. That
    /// is `None` until Slack greets it.
    sockets: HashMap<u64, Option<u64>>,
    sockets_opened: u64,
    refreshes: Vec<Instant>,
    probes: VecDeque<(u64, Probe)>,
    /// The number of the latest probe, which each socket puts in its pings.
    latest_probe: watch::Sender<u64>,
}

impl Listener<'_> {
    fn add_socket(&mut self) -> u64 {
        self.sockets_opened += 1;
        self.sockets.insert(self.sockets_opened, None);
        self.sockets_opened
    }

    fn take_signal(&mut self, socket: u64, signal: Signal) -> Result<(), ChannelError> {
        match signal {
            Signal::Envelope(envelope, ack) => self.accept(&envelope, ack)?,
            Signal::Hello(count) => {
                if !self.is_greeted() {
                    warn_if_shared(count);
                    self.inlet.receiving();
                }
                self.sockets.entry(socket).or_default().get_or_insert(0);
            }
            Signal::Pong(probe) => {
                if let Some(Some(answered)) = self.sockets.get_mut(&socket) {
                    *answered = probe;
                }
            }
            Signal::Refresh => {
                self.refreshes
                    .retain(|at| at.elapsed() < Duration::from_secs(60));
                self.refreshes.push(Instant::now());
                if self.refreshes.len() > REFRESHES_IN_A_MINUTE {
                    return Err(socket::lost("Slack keeps closing the socket"));
                }
            }
            Signal::Closed => {
                self.sockets.remove(&socket);
                // What people sent in the gap is only in history.
                if !self.is_greeted() {
                    return Err(socket::lost(
                        "Slack closed a socket before the next was open",
                    ));
                }
            }
        }
        self.pass_probes();
        Ok(())
    }

    fn is_greeted(&self) -> bool {
        self.sockets.values().any(Option::is_some)
    }

    fn accept(&mut self, envelope: &Value, ack: Ack) -> Result<(), ChannelError> {
        self.api.learn_bot_user(parse::bot_user(envelope));
        let Some(input) = parse::input(&ack.id, envelope) else {
            ack.send();
            return Ok(());
        };
        let (chat, ask) = (input.chat().to_owned(), input.ask());
        self.queue
            .push(&chat, ask, hand_over(self.api, self.inlet, input, ack))
    }

    fn start_probe(&mut self, probe: Probe) {
        self.latest_probe.send_modify(|number| *number += 1);
        self.probes.push_back((*self.latest_probe.borrow(), probe));
    }

    /// Slack sends input to any one of the sockets, so a probe needs a pong on each.
    fn pass_probes(&mut self) {
        let answered = self.sockets.values().min().copied().flatten().unwrap_or(0);
        while let Some((_, probe)) = self.probes.pop_front_if(|(number, _)| *number <= answered) {
            self.queue.after_all(|| probe.confirm());
        }
    }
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
