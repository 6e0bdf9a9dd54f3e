//! Establishing that a card has been read up to its deadline, and storing that fact.

use std::sync::Arc;
use std::time::Duration;

use askbridge_channel::Backlog;
use askbridge_core::{Ask, AskId, Command, Delivery, LONGEST_READING, ReadUpTo, Report, Timestamp};
use askbridge_store::{Batch, Lane, StoreError, TakenJob, Task};
use futures::future::join_all;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::Input;
use super::catch_up::{History, places_of};
use super::inlet::ConnectionInlet;
use crate::connections::Connection;
use crate::ledger::{JOB_LEASE, Next, POLL_JOBS_EVERY, until_committed};
use crate::support::RunningTime;

const AT_ONCE: usize = 32;
/// How long one attempt may wait, before the lane's other jobs get their turn.
const ATTEMPT: Duration = Duration::from_secs(25);
/// The time that a platform is given to pass on what was sent just before the deadline.
const IN_TRANSIT: Duration = Duration::from_secs(1);
/// The same where other nodes get a share of the input. It covers their acknowledgements, and the
/// time that it takes to notice that one of them has died.
const IN_TRANSIT_ELSEWHERE: Duration = Duration::from_secs(6);
/// The time that a gateway is given to retry replies that it could not hand over.
const GATEWAY_RETRIES: Duration = Duration::from_secs(20);

type Live = watch::Receiver<Option<Arc<ConnectionInlet>>>;

/// Runs the jobs of a connection's lane of reads, whenever this node leads the connection.
pub async fn run(input: Arc<Input>, connection: Arc<Connection>, live: Live) {
    let reader = Reader {
        input,
        connection,
        live,
        turn: Mutex::default(),
    };
    while let Some(jobs) = reader.unless_ended(reader.due_jobs()).await {
        join_all(jobs.iter().map(|taken| reader.run_job(taken))).await;
    }
}

struct Reader {
    input: Arc<Input>,
    connection: Arc<Connection>,
    live: Live,
    /// Held while one card's history is read. If cards shared the paced reads, none might finish
    /// within an attempt.
    turn: Mutex<()>,
}

impl Reader {
    /// The result of `future`, or `None` if the bridge stops or the connection is retired first.
    async fn unless_ended<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        self.input
            .tasks
            .until_stopped(self.connection.until_retired(future))
            .await?
    }

    async fn due_jobs(&self) -> Vec<TakenJob> {
        let ledger = &self.input.ledger;
        let connection = self.connection.name().to_owned();
        let lane = Lane::Reads { connection };
        let mut now = ledger.now();
        loop {
            drop(self.live.clone().wait_for(Option::is_some).await);
            if self.connection.leading_since().is_some()
                && let Ok(due) = ledger
                    .store()
                    .take_jobs(&lane, now, JOB_LEASE, AT_ONCE)
                    .await
            {
                if !due.jobs.is_empty() {
                    return due.jobs;
                }
                // A read is never put off and is safe to repeat, so neither a lease nor a clock
                // that has gone back is waited for.
                if let Some(later) = due.next_at.filter(|at| *at > now) {
                    now = later;
                    continue;
                }
            }
            drop(timeout(POLL_JOBS_EVERY, self.connection.reads_due()).await);
            now = ledger.now();
        }
    }

    async fn run_job(&self, taken: &TakenJob) {
        let ledger = &self.input.ledger;
        let run = match &taken.job.task {
            Task::Read { ask, delivery } => self.attempt(ask, *delivery).await,
            _ => Ok(Next::Done),
        };
        if !ledger.finish_job(taken, run).await {
            self.unless_ended(sleep(IN_TRANSIT)).await;
        }
    }

    async fn attempt(&self, id: &AskId, delivery: usize) -> Result<Next, StoreError> {
        let ledger = &self.input.ledger;
        let stored = ledger.load_ask(id).await?;
        let Some(stored) = stored.filter(|stored| stored.value.must_read(delivery)) else {
            return Ok(Next::Done);
        };
        let mut live = self.live.clone();
        let inlet = live.borrow_and_update().clone();
        let in_one_session = async {
            let inlet = inlet?;
            tokio::select! {
                biased;
                read = Box::pin(self.read(&inlet, &stored.value, delivery)) => Some(read),
                _ = live.changed() => None,
                () = sleep(ATTEMPT) => None,
            }
        };
        let Some(read) = self.unless_ended(in_one_session).await.flatten() else {
            // An open ask stops reading at its expiry, and nothing else would stop a settled one.
            let (now, outcome) = (ledger.now(), stored.value.outcome.as_ref());
            let is_stale = outcome.is_some_and(|it| now.since(it.at) > LONGEST_READING);
            return Ok(if is_stale { Next::Done } else { Next::At(now) });
        };
        let report = Report::Read(read?);
        let command = Command::Report { delivery, report };
        let covered = |ask: &Ask| {
            let card = &ask.deliveries[delivery];
            (card.needs_reading, places_of(card, Timestamp::EPOCH))
        };
        until_committed(|| async {
            let Some(today) = ledger.load_ask(id).await? else {
                return Ok(Next::Done);
            };
            // A message that was recorded during the read has not been read.
            if covered(&today.value) != covered(&stored.value) {
                return Ok(Next::At(ledger.now()));
            }
            let decided = ledger.decide(&today, &command, Batch::default()).await?;
            ledger.commit(decided.batch).await.map(|()| Next::Done)
        })
        .await
    }

    async fn read(
        &self,
        inlet: &ConnectionInlet,
        ask: &Ask,
        index: usize,
    ) -> Result<ReadUpTo, StoreError> {
        let (connection, time) = (&self.connection, self.input.ledger.time());
        let delivery = &ask.deliveries[index];
        let backlog = connection.capabilities().backlog;
        let is_shared =
            connection.leadership().is_some() && connection.adapter().listens_on_every_node();
        // The read covers the deadline or the end of a hold, or the present if that has yet to come.
        let now = RunningTime::from(time.certain_now());
        let passed = ask.expires_at.filter(|deadline| *deadline < now.now());
        let until = ask
            .time_to_read_until(index)
            .or(passed)
            .unwrap_or(now.now());
        let was_set_back = until > now.now();
        let instant_of = |at: Timestamp| Instant::now().checked_sub(now.now().since(at));
        let opened_at = inlet.session.opened().await;
        let heard_since = || {
            opened_at
                .max(time.awake_since())
                .max(connection.missed_input_at().unwrap_or(opened_at))
        };

        let in_transit = match backlog {
            Backlog::Pushed => GATEWAY_RETRIES,
            _ if is_shared => IN_TRANSIT_ELSEWHERE,
            _ => IN_TRANSIT,
        };
        sleep((until + in_transit).since(now.now()).min(in_transit)).await;
        let mut could_read = inlet.session.caught_up(&(ask.id.clone(), index)).await;
        if backlog == Backlog::Pushed {
            while heard_since().elapsed() < GATEWAY_RETRIES {
                sleep_until(heard_since() + GATEWAY_RETRIES).await;
            }
        } else {
            inlet.session.probe().await;
        }
        let has_history = connection.capabilities().has_history();
        // What went to another node's socket, or came before the card was recorded, is only in history.
        if has_history && (is_shared || delivery.needs_reading) {
            could_read &= self.read_whole_history(inlet, delivery).await?;
        }
        could_read &= self.has_heard(delivery).await;
        // Such a platform never repeats a press, so one that was not saved is a refused reply.
        let may_have_refused = has_history && connection.has_missed_press(&ask.id);
        let was_heard = could_read
            && !was_set_back
            && !may_have_refused
            && instant_of(until).is_some_and(|deadline| heard_since() <= deadline);
        Ok(ReadUpTo {
            until,
            was_heard,
            was_refused: !could_read,
        })
    }

    /// Whether the adapter has had the card's chat ever since the card was posted.
    async fn has_heard(&self, delivery: &Delivery) -> bool {
        let Some(first) = delivery.mains().next() else {
            return true;
        };
        let adapter = self.connection.adapter();
        loop {
            match adapter.has_heard(&first.place.chat, first.stamp.at).await {
                Err(error) if error.is_transient() => sleep(IN_TRANSIT).await,
                heard => return heard.unwrap_or(false),
            }
        }
    }

    /// Returns whether the platform gave all of it.
    async fn read_whole_history(
        &self,
        inlet: &ConnectionInlet,
        delivery: &Delivery,
    ) -> Result<bool, StoreError> {
        let (mut turn, mut could_read) = (self.turn.lock().await, true);
        for (place, since) in places_of(delivery, Timestamp::EPOCH) {
            could_read &= loop {
                match inlet.read_history(&place, since).await? {
                    History::Later => {
                        drop(turn);
                        sleep(IN_TRANSIT).await;
                        turn = self.turn.lock().await;
                    }
                    done => break done == History::Read,
                }
            };
        }
        Ok(could_read)
    }
}
