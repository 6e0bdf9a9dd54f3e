//! Questions at the terminal.

use std::io::{self, BufRead, Write};

use anyhow::ensure;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};

pub async fn line(prompt: &str) -> anyhow::Result<String> {
    write!(io::stderr(), "{prompt}")?;
    // The read runs on its own thread, so that a signal can end the wait.
    let read = tokio::task::spawn_blocking(|| {
        let mut typed = Vec::new();
        io::stdin()
            .lock()
            .read_until(b'\n', &mut typed)
            .map(|_| typed)
    });
    let typed = read.await??;
    ensure!(!typed.is_empty(), "the input ended");
    Ok(String::from_utf8_lossy(&typed).trim().to_owned())
}

/// Works like [`line`], but does not show what is typed.
pub async fn secret(prompt: &str) -> anyhow::Result<String> {
    let usual = Restore(tcgetattr(io::stdin())?);
    let mut quiet = usual.0.clone();
    quiet.local_modes.remove(LocalModes::ECHO);
    quiet.local_modes.insert(LocalModes::ECHONL);
    // Flushing drops the stray line break of an earlier paste.
    tcsetattr(io::stdin(), OptionalActions::Flush, &quiet)?;
    line(prompt).await
}

struct Restore(Termios);

impl Drop for Restore {
    fn drop(&mut self) {
        tcsetattr(io::stdin(), OptionalActions::Now, &self.0).ok();
    }
}
