//! Gemini CLI's side of the hook.

use std::fs::File;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::Command;

use askbridge_agents::hook::gemini;
use rustix::termios::{LocalModes, tcgetattr};

use super::Hook;
use super::blocking::Run;

pub async fn run(hook: &Hook, config: Option<&Path>, input: &[u8]) -> anyhow::Result<()> {
    let run = Run {
        hook,
        config,
        input,
        client: "gemini-cli",
        tells_of_finish: true,
        output: gemini::output,
    };
    run.handle(gemini::read(input)?, is_attended).await
}

/// No event says whether Gemini CLI runs for a script, which must never wait for chat. It reads a
/// terminal key by key if it does not, but also does that under `-p`, to see Ctrl-C.
fn is_attended() -> bool {
    let modes = File::open("/dev/tty")
        .ok()
        .and_then(|tty| tcgetattr(tty).ok());
    let reads_keys = modes.is_some_and(|modes| !modes.local_modes.contains(LocalModes::ICANON));
    let is_headless = || {
        let parent = parent_id().to_string();
        let listed = Command::new("ps")
            .args(["-ww", "-o", "args=", "-p", &parent])
            .output();
        listed.is_ok_and(|listed| gemini::is_headless(&String::from_utf8_lossy(&listed.stdout)))
    };
    reads_keys && !is_headless()
}
