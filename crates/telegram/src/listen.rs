//! Handing updates to the inlet, each in its chat's queue, while polling goes on.

use std::convert::Infallible;
use std::future::pending;
use std::mem::take;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Feedback, Inlet, InputQueue, NotRecorded, When};
use askbridge_core::words;
use serde_json::Value;
use teloxide::payloads::GetMe;
use tokio::time::{Instant, sleep};

use crate::client::{Client, Request};
use crate::holds::{Holds, Polled};
use crate::identity::Identity;
use crate::parse::{self, Input};
use crate::poll::{Poll, Poller};
use crate::recent::Recent;
use crate::{Telegram, now, render};

/// The time between polls while input is being recorded. Telegram holds no poll while it has an
/// unconfirmed update.
const POLL_AGAIN: Duration = Duration::from_millis(200);

pub async fn listen(telegram: &Telegram, inlet: &dyn Inlet) -> Result<Infallible, ChannelError> {
    let bot = identify(telegram).await?;
    let holds = Holds::recall(inlet).await.map_err(left_in_queue)?;
    let recorded = AtomicI64::default();
    let mut listener = Listener {
        telegram,
        inlet,
        bot,
        holds: &holds,
        recorded: &recorded,
        recent: Recent::default(),
        queue: InputQueue::default(),
    };
    let ended = listener.run().await;
    listener.queue.drain().await;
    ended
}

struct Listener<'a> {
    telegram: &'a Telegram,
    inlet: &'a dyn Inlet,
    bot: Identity,
    holds: &'a Holds<'a>,
    /// The offset that confirms what is recorded.
    recorded: &'a AtomicI64,
    recent: Recent,
    queue: InputQueue<'a>,
}

impl Listener<'_> {
    async fn run(&mut self) -> Result<Infallible, ChannelError> {
        let (telegram, inlet, recorded) = (self.telegram, self.inlet, self.recorded);
        let mut poller = Poller::new(&telegram.client, recorded);
        let (mut is_starting, mut is_behind, mut probe) = (true, true, None);
        loop {
            let poll = if probe.is_some() {
                Poll::Probe
            } else if is_behind || !self.queue.is_empty() {
                Poll::Short
            } else {
                Poll::Long
            };
            let began = Instant::now();
            let batch = tokio::select! {
                biased;
                batch = poller.next(poll) => batch?,
                error = first_failure(&mut self.queue) => return Err(error),
                wanted = inlet.next_probe(), if poll == Poll::Long => {
                    probe = Some(wanted);
                    continue;
                }
            };
            for (update, offset) in batch.updates {
                self.hand_over(&update, offset, batch.earliest)?;
                self.queue.after_all(move || recorded.store(offset, SeqCst));
            }
            self.holds.polled(&Polled {
                began,
                cut_at: (!batch.is_whole).then(|| poller.read()),
            });
            is_behind = !batch.is_whole;
            if batch.is_whole && take(&mut is_starting) {
                self.queue.after_all(move || {
                    inlet.receiving();
                    telegram.menu.offer(&telegram.client);
                });
            }
            if let Some(probe) = probe.take_if(|_| batch.is_whole) {
                self.queue.after_all(move || probe.confirm());
            }
            tokio::select! {
                biased;
                result = record_all(&mut self.queue) => result?,
                wanted = inlet.next_probe(), if probe.is_none() => probe = Some(wanted),
                () = sleep(POLL_AGAIN) => {}
            }
        }
    }

    fn hand_over(
        &mut self,
        update: &Value,
        offset: i64,
        earliest: Instant,
    ) -> Result<(), ChannelError> {
        let (client, inlet, holds) = (&self.telegram.client, self.inlet, self.holds);
        let when = When {
            earliest,
            stamp: None,
        };
        match parse::input(update, &self.bot, now(), when) {
            Some(Input::Press(press)) => {
                let (chat, ask) = (press.chat.clone(), press.payload.ask.clone());
                self.queue.push(&chat, Some(ask), async move {
                    let id = press.id.clone();
                    let feedback = inlet.press(press).await.map_err(left_in_queue)?;
                    acknowledge(client, id, &feedback);
                    Ok(())
                })
            }
            Some(Input::ForeignPress { id, chat }) => {
                let words = words::foreign_button(inlet.language(&chat));
                acknowledge(client, id, &Feedback::Tell(words));
                Ok(())
            }
            Some(Input::Message(sent)) => {
                let is_news = self.recent.admit(&sent.message);
                let Some(held) = is_news.then(|| holds.admit(sent, offset)).flatten() else {
                    return Ok(());
                };
                let chat = held.message.place.chat.clone();
                self.queue.push(&chat, None, async move {
                    let message = holds.release(held).await.map_err(left_in_queue)?;
                    inlet.message(message).await.map_err(left_in_queue)
                })
            }
            None => Ok(()),
        }
    }
}

async fn record_all(queue: &mut InputQueue<'_>) -> Result<(), ChannelError> {
    while let Some(result) = queue.advance().await {
        result?;
    }
    Ok(())
}

async fn first_failure(queue: &mut InputQueue<'_>) -> ChannelError {
    match record_all(queue).await {
        Ok(()) => pending().await,
        Err(error) => error,
    }
}

/// Asks Telegram about the bot at each connection, since privacy mode can change. Only a rate limit
/// is an error here, because presses and quotes work without the answer.
async fn identify(telegram: &Telegram) -> Result<Identity, ChannelError> {
    match telegram.client.call(&Request::new(&GetMe::new())).await {
        Ok(me) => telegram.identity().learn(&me),
        Err(failure) => {
            let error = ChannelError::from(failure);
            if matches!(error.kind, ErrorKind::RateLimited { .. }) {
                return Err(error);
            }
            // If the cause is a general one, the first poll reports it.
            tracing::debug!("Telegram's getMe failed: {error}");
        }
    }
    Ok(telegram.identity().clone())
}

/// Acknowledges a press in a task of its own, which delays no input and goes on if `listen` ends.
/// The press stays recorded even if this fails.
fn acknowledge(client: &Client, press: String, feedback: &Feedback) {
    let (client, request) = (client.clone(), render::acknowledgement(press, feedback));
    tokio::spawn(async move {
        if let Err(failure) = client.call(&request).await {
            let error = ChannelError::from(failure);
            tracing::debug!("a Telegram press was not acknowledged: {error}");
        }
    });
}

fn left_in_queue(_: NotRecorded) -> ChannelError {
    let reason = "the bridge cannot save right now, so input waits in Telegram's queue";
    ChannelError::new(ErrorKind::NotSent, reason)
}
