//! Standard output, standard error and signals.

use std::io::{self, IsTerminal, Write};

use anyhow::Context;
use askbridge_core::text::visible;
use serde::Serialize;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// SIGINT, SIGTERM and SIGHUP, caught from the moment this is made.
pub struct Interrupts([Signal; 3]);

impl Interrupts {
    pub fn new() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

/// Tells the person something, on standard error. Nothing in it can drive their terminal.
pub fn say(text: impl AsRef<str>) {
    drop(writeln!(io::stderr(), "{}", visible(text.as_ref())));
}

/// Writes a result to standard output, as it is.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout();
    (writeln!(stdout, "{text}").and_then(|()| stdout.flush())).context("cannot write the result")
}

/// Characters that a terminal would obey are escaped, which leaves the JSON's value unchanged.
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
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// This program, as the person would have to type it.
pub fn program() -> String {
    let Ok(own) = std::env::current_exe() else {
        return "askbridge".to_owned();
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&path).find_map(|dir| dir.join("askbridge").canonicalize().ok());
    let own_text = own.display().to_string();
    if found == Some(own) {
        "askbridge".to_owned()
    } else if own_text
        .chars()
        .all(|c| c.is_alphanumeric() || "/_-.".contains(c))
    {
        own_text
    } else {
        format!("'{}'", own_text.replace('\'', r"'\''"))
    }
}
