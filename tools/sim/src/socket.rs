//! How an adapter receives input and serves probes.

use std::convert::Infallible;
use std::time::Duration;

use askbridge_channel::{
    Backlog, ChannelError, ErrorKind, Feedback, Inlet, InputQueue, Message, NotRecorded, Press,
    Probe, Submission,
};
use askbridge_core::Timestamp;
use tokio::time::{Instant, sleep_until};

use crate::adapter::SimAdapter;
use crate::ledger::Fate;
use crate::platform::{Input, Update};

/// How long the queueing platform keeps a press.
const PRESS_KEPT: Duration = Duration::from_secs(150);
/// How often an adapter makes sure that its socket is alive.
pub const PING_EVERY: Duration = Duration::from_secs(40);

impl SimAdapter {
    pub async fn serve_socket(&self, inlet: &dyn Inlet) -> Result<Infallible, ChannelError> {
        let (platform, world) = (&self.platform, &self.life.world);
        self.life.pause(300).await;
        self.require_up()?;
        world.note(format!("{}: connected", platform.name));
        platform.cut_socket(world.now());
        platform.state().sockets.push(world.now()..Timestamp::MAX);
        let mut queue = InputQueue::default();
        let Err(error) = self.receive(inlet, &mut queue).await;
        platform.cut_socket(world.now());
        queue.drain().await;
        Err(error)
    }

    async fn receive<'a>(
        &'a self,
        inlet: &'a dyn Inlet,
        queue: &mut InputQueue<'a>,
    ) -> Result<Infallible, ChannelError> {
        let (platform, world) = (&self.platform, &self.life.world);
        let is_pushed = platform.backlog == Backlog::Pushed;
        let mut next = match platform.backlog {
            Backlog::History => platform.state().updates.len(),
            _ => 0,
        };
        if platform.backlog == Backlog::Queue {
            self.fetch(inlet, queue, &mut next, PRESS_KEPT)?;
        }
        queue.after_all(move || inlet.receiving());
        // A gateway backs off between its retries, so its input can take much longer.
        let transit = if is_pushed { 12_000 } else { 200 };
        let soon = || Instant::now() + Duration::from_millis(world.below(transit) as u64);
        let (mut arrival, mut ping) = (Some(soon()), Instant::now() + PING_EVERY);
        let mut probes: Vec<Probe> = Vec::new();
        loop {
            tokio::select! {
                biased;
                () = self.life.over.cancelled() => std::future::pending::<()>().await,
                Some(result) = queue.advance() => result?,
                probe = inlet.next_probe(), if !is_pushed => {
                    probes.push(probe);
                    arrival.get_or_insert_with(soon);
                }
                () = platform.news.notified() => {
                    self.require_up()?;
                    arrival.get_or_insert_with(soon);
                }
                () = sleep_until(arrival.unwrap_or(ping)) => {
                    let is_ping = arrival.take().is_none();
                    if is_ping {
                        ping += PING_EVERY;
                    }
                    let is_alive = platform.was_heard_at(Timestamp::MAX);
                    if world.strikes() || (is_ping && !is_alive) {
                        return Err(ChannelError::new(ErrorKind::NotSent, "the socket closed"));
                    }
                    if is_alive {
                        self.fetch(inlet, queue, &mut next, Duration::ZERO)?;
                        for probe in probes.drain(..) {
                            queue.after_all(|| probe.confirm());
                        }
                    }
                }
            }
        }
    }

    /// Queues the updates from `next` on, some of them twice. `age` is how old they can be.
    fn fetch<'a>(
        &'a self,
        inlet: &'a dyn Inlet,
        queue: &mut InputQueue<'a>,
        next: &mut usize,
        age: Duration,
    ) -> Result<(), ChannelError> {
        let world = &self.life.world;
        let updates = self.platform.state().updates[*next..].to_vec();
        for (number, mut update) in (*next..).zip(updates) {
            *next = number + 1;
            let (chat, ask) = match &mut update.input {
                Input::Press(Press {
                    when,
                    chat,
                    payload,
                    ..
                })
                | Input::Submission(Submission {
                    when,
                    chat,
                    payload,
                    ..
                }) => {
                    if world.now().since(update.at) > PRESS_KEPT {
                        continue;
                    }
                    when.earliest = Instant::now() - age;
                    (chat.clone(), Some(payload.ask.clone()))
                }
                Input::Message(message) => {
                    message.received_at = world.clock();
                    (message.place.chat.clone(), None)
                }
            };
            let copies = usize::from(!update.is_acknowledged) + usize::from(world.below(4) == 0);
            for _ in 0..copies {
                queue.push(
                    &chat,
                    ask.clone(),
                    self.pass_on(inlet, number, update.clone()),
                )?;
            }
        }
        Ok(())
    }

    async fn pass_on(
        &self,
        inlet: &dyn Inlet,
        number: usize,
        update: Update,
    ) -> Result<(), ChannelError> {
        let recorded = match update.input {
            Input::Message(message) => self.pass_on_message(inlet, message).await,
            Input::Press(press) => self.acknowledge(inlet.press(press).await, update.deed),
            Input::Submission(form) => self.acknowledge(inlet.submit(form).await, update.deed),
        };
        recorded.map_err(|_| ChannelError::new(ErrorKind::NotSent, "input was not recorded"))?;
        self.platform.state().updates[number].is_acknowledged = true;
        Ok(())
    }

    /// A gateway tries again by itself, and the bridge's side of the connection stays up.
    async fn pass_on_message(
        &self,
        inlet: &dyn Inlet,
        message: Message,
    ) -> Result<(), NotRecorded> {
        loop {
            match inlet.message(message.clone()).await {
                Err(_) if self.platform.backlog == Backlog::Pushed => self.life.pause(12_000).await,
                result => return result,
            }
        }
    }

    /// Notes what the person who pressed or sent a form is told.
    fn acknowledge(
        &self,
        feedback: Result<Feedback, NotRecorded>,
        deed: usize,
    ) -> Result<(), NotRecorded> {
        let world = &self.life.world;
        let id = world.ledger().deeds[deed].ask.clone();
        let fate = match feedback {
            Ok(feedback) => Fate::Acknowledged(feedback),
            Err(_) if self.platform.backlog == Backlog::History => Fate::NotSaved,
            Err(error) => return Err(error),
        };
        world.note(format!("{id}: deed {deed} is {fate:?}"));
        let earlier = world.ledger().deeds[deed].fate.clone();
        if matches!(earlier, Fate::Acknowledged(_)) {
            world.require(fate == earlier || fate == Fate::NotSaved, || {
                format!("{id}: a repeat got another verdict")
            });
        } else {
            world.ledger().deeds[deed].fate = fate;
        }
        Ok(())
    }
}
