//! The engine's background tasks, and the signal that stops them.

use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long a stop waits for calls to platforms that have already begun.
const DRAIN: Duration = Duration::from_secs(5);

/// Every clone refers to the same tasks.
#[derive(Clone, Default)]
pub struct Tasks {
    stopping: CancellationToken,
    tracker: TaskTracker,
}

impl Tasks {
    /// Runs a task that ends by itself after a stop, so that it can finish what it has begun.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        self.tracker.spawn(task)
    }

    /// Runs a task that a stop drops wherever it is.
    pub fn spawn_until_stopped(&self, task: impl Future<Output = ()> + Send + 'static) {
        let stopping = self.stopping.clone();
        self.tracker.spawn(stopping.run_until_cancelled_owned(task));
    }

    /// The result of `future`, or `None` if the bridge stops first.
    pub async fn until_stopped<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        self.stopping.run_until_cancelled(future).await
    }

    pub async fn stopped(&self) {
        self.stopping.cancelled().await;
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tracker.close();
        let drained = tokio::time::timeout(DRAIN, self.tracker.wait()).await;
        if drained.is_err() {
            tracing::warn!("stopped during a call to a platform; the next start checks its result");
        }
    }
}
