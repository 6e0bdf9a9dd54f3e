//! Learning that a client no longer waits for chat, and why.

use std::sync::{Arc, OnceLock};

use askbridge_core::Effect;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio_util::sync::CancellationToken;

use crate::terminal::Interrupts;

/// The end of one prompt, which any of several signs may bring. The first one counts.
#[derive(Clone, Default)]
pub struct Ending {
    token: CancellationToken,
    effect: Arc<OnceLock<Effect>>,
}

impl Ending {
    /// Returns an ending that comes when the client stops waiting for this process. A client sends a
    /// signal when it gives up on a hook. If it is killed, the only sign is that standard output
    /// closes.
    pub fn of_hook() -> anyhow::Result<Self> {
        let (ending, mut interrupts) = (Self::default(), Interrupts::new()?);
        ending.on(Effect::ClosedInTerminal, async move {
            tokio::select! {
                () = interrupts.next() => {}
                Ok(()) = output_closes() => {}
            }
        });
        Ok(ending)
    }

    pub fn end(&self, effect: Effect) {
        self.effect.get_or_init(|| effect);
        self.token.cancel();
    }

    /// Ends the prompt with `effect` if `sign` comes before any other.
    pub fn on(&self, effect: Effect, sign: impl Future<Output = ()> + Send + 'static) {
        let ending = self.clone();
        tokio::spawn(async move {
            if ending.token.run_until_cancelled(sign).await.is_some() {
                ending.end(effect);
            }
        });
    }

    pub fn effect(&self) -> Option<Effect> {
        self.effect.get().copied()
    }

    pub fn token(&self) -> &CancellationToken {
        &self.token
    }
}

async fn output_closes() -> std::io::Result<()> {
    #[expect(
        deprecated,
        reason = "its successor is unsafe, and standard output is never closed"
    )]
    let output = AsyncFd::with_interest(std::io::stdout(), Interest::WRITABLE)?;
    loop {
        let mut guard = output.writable().await?;
        if guard.ready().is_write_closed() {
            return Ok(());
        }
        guard.clear_ready();
    }
}
