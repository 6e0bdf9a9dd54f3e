//! The order in which a connection's input is handed to the engine.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use askbridge_core::AskId;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::{ChannelError, ErrorKind};

/// How much input may wait, in all of a connection's chats together.
const MOST_WAITING: usize = 20_000;
/// How long input that has arrived may take to be recorded after its connection has failed.
const DRAIN_LIMIT: Duration = Duration::from_secs(3);

type HandOver<'a> = BoxFuture<'a, Result<(), ChannelError>>;

/// One queue for each chat, so that nothing in one chat holds up another.
///
/// A chat's input runs in the order of its arrival, one at a time. Only presses on different asks
/// run side by side, since they cannot affect each other and can then share a sync. Nothing runs
/// unless [`Self::advance`] is polled, and dropping the queue ends it all.
#[derive(Default)]
pub struct InputQueue<'a> {
    chats: HashMap<String, Chat<'a>>,
    running: FuturesUnordered<BoxFuture<'a, Finished>>,
    /// The numbers of the inputs that are waiting, running or failed.
    unrecorded: BTreeSet<u64>,
    pushed: u64,
    /// Each runs once all input with a lower number is recorded.
    barriers: VecDeque<(u64, Box<dyn FnOnce() + Send + 'a>)>,
}

#[derive(Default)]
struct Chat<'a> {
    waiting: VecDeque<(u64, Option<AskId>, HandOver<'a>)>,
    /// The ask of each running input. One that has failed stays, so that nothing overtakes it.
    running: Vec<Option<AskId>>,
}

struct Finished {
    chat: String,
    number: u64,
    ask: Option<AskId>,
    result: Result<(), ChannelError>,
}

impl<'a> InputQueue<'a> {
    /// Queues the work of recording and acknowledging one input. `ask` is that of a press or a form,
    /// and `None` for a message. The work fails if the platform must deliver the input again.
    pub fn push(
        &mut self,
        chat: &str,
        ask: Option<AskId>,
        hand_over: impl Future<Output = Result<(), ChannelError>> + Send + 'a,
    ) -> Result<(), ChannelError> {
        if self.unrecorded.len() >= MOST_WAITING {
            return Err(ChannelError::new(
                ErrorKind::NotSent,
                "input arrives faster than it can be saved",
            ));
        }
        let waiting = &mut self.chats.entry(chat.to_owned()).or_default().waiting;
        waiting.push_back((self.pushed, ask, hand_over.boxed()));
        self.unrecorded.insert(self.pushed);
        self.pushed += 1;
        self.start(chat);
        Ok(())
    }

    /// Calls `then` once all input that has been pushed so far is recorded, and never if any of it
    /// fails. This is how an adapter moves its offset, or confirms a probe.
    pub fn after_all(&mut self, then: impl FnOnce() + Send + 'a) {
        self.barriers.push_back((self.pushed, Box::new(then)));
        self.pass_barriers();
    }

    /// Waits for one input to finish. Returns `None` at once if none is running. It is safe to cancel.
    pub async fn advance(&mut self) -> Option<Result<(), ChannelError>> {
        let Finished {
            chat,
            number,
            ask,
            result,
        } = self.running.next().await?;
        if result.is_ok() {
            self.unrecorded.remove(&number);
            if let Some(queue) = self.chats.get_mut(&chat) {
                queue.running.retain(|running| *running != ask);
            }
            self.start(&chat);
            self.pass_barriers();
        }
        Some(result)
    }

    /// Records what has arrived, after the connection has failed. A platform may never repeat a press.
    pub async fn drain(&mut self) {
        let all = async { while self.advance().await.is_some() {} };
        drop(tokio::time::timeout(DRAIN_LIMIT, all).await);
    }

    /// Whether all input that was pushed is recorded.
    pub fn is_empty(&self) -> bool {
        self.unrecorded.is_empty()
    }

    fn start(&mut self, chat: &str) {
        let Some(queue) = self.chats.get_mut(chat) else {
            return;
        };
        while let Some((_, next, _)) = queue.waiting.front()
            && queue
                .running
                .iter()
                .all(|ask| ask.is_some() && next.is_some() && ask != next)
            && let Some((number, ask, hand_over)) = queue.waiting.pop_front()
        {
            queue.running.push(ask.clone());
            let chat = chat.to_owned();
            let finish = move |result| Finished {
                chat,
                number,
                ask,
                result,
            };
            self.running.push(hand_over.map(finish).boxed());
        }
        if queue.running.is_empty() {
            self.chats.remove(chat);
        }
    }

    fn pass_barriers(&mut self) {
        let oldest = self.unrecorded.first().copied().unwrap_or(u64::MAX);
        while let Some((_, then)) = self.barriers.pop_front_if(|(before, _)| *before <= oldest) {
            then();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// Pushes input that takes the given seconds, with a barrier at the end, and returns what
    /// finished, in order. Input named `fails` fails.
    async fn order_of(inputs: &[(&'static str, &str, Option<u128>, u64)]) -> Vec<&'static str> {
        let finished = Mutex::new(Vec::new());
        let log = |name| finished.lock().unwrap().push(name);
        let mut queue = InputQueue::default();
        for &(name, chat, ask, seconds) in inputs {
            let hand_over = async move {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                log(name);
                (name != "fails")
                    .then_some(())
                    .ok_or(ChannelError::new(ErrorKind::NotSent, ""))
            };
            queue
                .push(chat, ask.map(AskId::from_bits), hand_over)
                .unwrap();
        }
        queue.after_all(|| log("all"));
        while queue.advance().await.is_some() {}
        drop(queue);
        finished.into_inner().unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_chat_keeps_its_order_and_holds_up_no_other() {
        let inputs = [
            ("slow", "a", None, 8),
            ("next", "a", Some(1), 1),
            ("other", "b", None, 2),
        ];
        assert_eq!(order_of(&inputs).await, ["other", "slow", "next", "all"]);
    }

    #[tokio::test(start_paused = true)]
    async fn only_presses_on_different_asks_run_side_by_side() {
        let inputs = [
            ("first", "a", Some(1), 5),
            ("beside", "a", Some(2), 1),
            ("second", "a", Some(1), 1),
            ("typed", "a", None, 0),
        ];
        assert_eq!(
            order_of(&inputs).await,
            ["beside", "first", "second", "typed", "all"]
        );
    }

    #[tokio::test(start_paused = true)]
    async fn nothing_passes_input_that_was_not_recorded() {
        let inputs = [
            ("fails", "a", None, 1),
            ("next", "a", None, 1),
            ("other", "b", None, 2),
        ];
        assert_eq!(order_of(&inputs).await, ["fails", "other"]);
    }
}
