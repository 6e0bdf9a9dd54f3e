//! Whether a connection can send.

use std::sync::Mutex;
use std::time::Duration;

use askbridge_channel::{Adapter, ChannelError, ErrorKind};
use tokio::time::{Instant, timeout};

use crate::cluster::Sending;
use crate::support::lock;

const TRIAL_LIMIT: Duration = Duration::from_secs(5);
const TRY_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Sends {
    latest: Mutex<Sending>,
    /// When the bot's token was last tried, and what came of it.
    trial: tokio::sync::Mutex<Option<(Instant, Sending)>>,
}

impl Sends {
    /// What came of the latest post or edit that says anything of the whole connection.
    pub fn latest(&self) -> Sending {
        lock(&self.latest).clone()
    }

    pub fn record(&self, error: Option<&ChannelError>) {
        match error.map_or(Sending::Works, meaning) {
            Sending::Unknown => {}
            known => *lock(&self.latest) = known,
        }
    }

    /// Tries the bot's token, for a connection that has sent nothing yet.
    pub async fn try_token(&self, adapter: &dyn Adapter) -> Sending {
        let mut trial = self.trial.lock().await;
        if let Some((_, result)) = trial.as_ref().filter(|(at, _)| at.elapsed() < TRY_EVERY) {
            return result.clone();
        }
        let result = match timeout(TRIAL_LIMIT, adapter.bot()).await {
            Ok(Ok(Some(_))) => Sending::Works,
            Ok(Err(error)) => meaning(&error),
            Ok(Ok(None)) | Err(_) => Sending::Unknown,
        };
        *trial = Some((Instant::now(), result.clone()));
        result
    }
}

/// A failure that concerns one chat or one message says nothing of the connection.
fn meaning(error: &ChannelError) -> Sending {
    match error.kind {
        ErrorKind::NotSent | ErrorKind::Uncertain | ErrorKind::Unauthorised => {
            Sending::Fails(error.reason.clone())
        }
        _ => Sending::Unknown,
    }
}
