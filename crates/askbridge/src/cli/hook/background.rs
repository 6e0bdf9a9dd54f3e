//! Going on with an event in a process that the client does not wait for.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use anyhow::Context;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::terminal;

/// Runs this same command again with `--background` and the same input. It returns once that
/// process is [`ready`], so that the client's next event finds whatever it has set up.
pub async fn start(input: &[u8]) -> anyhow::Result<()> {
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command
        .args(std::env::args_os().skip(1))
        .arg("--background");
    // A client may kill a hook's whole group of processes.
    command.process_group(0).stderr(Stdio::null());
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = Command::from(command).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut stdin, mut stdout) = pipes.context("the hook's process has no pipes")?;
    stdin.write_all(input).await?;
    drop(stdin);
    // If it ends without a word, it had nothing to wait for.
    drop(stdout.read_u8().await);
    Ok(())
}

/// Lets the hook that started this process end.
pub fn ready() {
    drop(terminal::print(""));
}
