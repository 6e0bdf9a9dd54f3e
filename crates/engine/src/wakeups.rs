//! Passing the store's wake-ups to the parts that wait for them.

use std::sync::Arc;

use askbridge_store::{Lane, Wakeup};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::MissedTickBehavior;

use crate::asks::Asks;
use crate::cluster::Cluster;
use crate::connections::Connections;
use crate::delivery::Lanes;
use crate::ledger::POLL_JOBS_EVERY;
use crate::schedule::Timers;

pub async fn route(
    mut wakeups: Receiver<Wakeup>,
    cluster: Arc<Cluster>,
    asks: Arc<Asks>,
    lanes: Arc<Lanes>,
    connections: Arc<Connections>,
    timers: Arc<Timers>,
) {
    let mut poll = tokio::time::interval(POLL_JOBS_EVERY);
    poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            biased;
            _ = poll.tick() => {
                timers.wake();
                lanes.wake_all().await;
            }
            () = cluster.lease_taken() => poll.reset_immediately(),
            wakeup = wakeups.recv() => match wakeup {
                Ok(Wakeup::Ask(id)) => asks.wake(&id),
                Ok(Wakeup::Progress(_)) => {}
                Ok(Wakeup::Timer(due)) => timers.wake_for(due),
                Ok(Wakeup::Lane(Lane::Reads { connection })) => connections.wake_reader(&connection),
                Ok(Wakeup::Lane(Lane::Downloads { connection })) => connections.wake_downloader(&connection),
                Ok(Wakeup::Lane(lane)) => lanes.wake(lane),
                missed @ (Ok(Wakeup::Everything) | Err(RecvError::Lagged(_))) => {
                    if missed.is_ok() {
                        cluster.announce_disruption();
                    }
                    asks.wake_all();
                    poll.reset_immediately();
                }
                Err(RecvError::Closed) => return,
            }
        }
    }
}
