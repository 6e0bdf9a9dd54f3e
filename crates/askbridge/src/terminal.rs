//! Standard output, standard error and signals.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Context;
use askbridge_core::text::visible;
use futures::future::select_all;
use rustix::process::getpgrp;
use rustix::termios::tcgetpgrp;
use serde::Serialize;
use tokio::signal::unix::{Signal, SignalKind, signal};

static CONFIG: OnceLock<PathBuf> = OnceLock::new();

/// SIGINT, SIGTERM and SIGHUP, caught from the moment this is made.
pub struct Interrupts(Vec<Signal>);

impl Interrupts {
    pub fn new() -> io::Result<Self> {
        let mut interrupts = Self::without_hangup()?;
        if !is_under_nohup() {
            interrupts.0.push(signal(SignalKind::hangup())?);
        }
        Ok(interrupts)
    }

    pub fn without_hangup() -> io::Result<Self> {
        let (interrupt, terminate) = (SignalKind::interrupt(), SignalKind::terminate());
        Ok(Self(vec![signal(interrupt)?, signal(terminate)?]))
    }

    pub async fn next(&mut self) {
        select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}

/// Catching SIGHUP would undo `nohup`. Only Linux tells safe code that a signal is ignored.
fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 == 1)
}

/// Writes a message to standard error, with control characters made harmless.
pub fn say(text: impl AsRef<str>) {
    drop(writeln!(io::stderr(), "{}", visible(text.as_ref())));
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        say(format!("warning: {warning}"));
    }
}

/// Writes a result to standard output, as it is.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout();
    writeln!(stdout, "{text}")
        .and_then(|()| stdout.flush())
        .context("cannot write the result")
}

/// Prints JSON. Characters that a terminal would obey are escaped, which leaves the value
/// unchanged.
pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut json = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        match c {
            '\u{7F}'..='\u{9F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
                json.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            c => json.push(c),
        }
    }
    print(&json)
}

/// Whether a person can both see the panel and type into it.
pub fn is_interactive() -> bool {
    // A background job that touched the terminal would be stopped.
    let is_background = tcgetpgrp(io::stdin()).is_ok_and(|group| group != getpgrp());
    io::stdin().is_terminal() && io::stderr().is_terminal() && !is_background
}

/// Makes [`program`] name this file, so that a command printed for later finds the same bridge.
pub fn remember_config(file: &Path) {
    CONFIG.get_or_init(|| std::path::absolute(file).unwrap_or_else(|_| file.to_owned()));
}

/// Returns the command that the person would type to run this program.
pub fn program() -> String {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&path).find_map(|dir| dir.join("askbridge").canonicalize().ok());
    let own = std::env::current_exe()
        .ok()
        .filter(|own| Some(own) != found.as_ref());
    let program = own.map_or("askbridge".to_owned(), |own| quoted(&own));
    match CONFIG.get() {
        Some(file) => format!("{program} --config {}", quoted(file)),
        None => program,
    }
}

fn quoted(path: &Path) -> String {
    // Only a NUL cannot be quoted, and no path holds one.
    shlex::try_quote(&path.to_string_lossy())
        .unwrap_or_default()
        .into_owned()
}
