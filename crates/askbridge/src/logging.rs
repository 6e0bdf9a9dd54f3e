//! The bridge's log, which holds no token and no question or answer text at any level.

use std::io::IsTerminal;

use tracing_subscriber::filter::{EnvFilter, filter_fn};
use tracing_subscriber::prelude::*;

/// The file in the data folder that takes the log of a bridge which a client or launchd started.
pub const LOG_FILE: &str = "bridge.log";

pub fn start() {
    let wanted = std::env::var("ASKBRIDGE_LOG").or_else(|_| std::env::var("RUST_LOG"));
    let level = EnvFilter::new(wanted.as_deref().unwrap_or("info"));
    // Other crates' events are dropped, because the SDKs and the HTTP and WebSocket crates log
    // tokens and whole messages.
    let only_ours = filter_fn(|event| event.target().starts_with("askbridge"));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .log_internal_errors(false);
    let subscriber = tracing_subscriber::registry()
        .with(only_ours)
        .with(level)
        .with(lines);
    drop(tracing::subscriber::set_global_default(subscriber));
    // Only a panic's location is logged, because its message can quote the text that caused it.
    std::panic::set_hook(Box::new(|panic| {
        let at = panic.location().map(ToString::to_string);
        // sled meets some damage with a panic, which the store catches and reports as damage.
        if at.as_ref().is_some_and(|at| at.contains("/sled-0.")) {
            tracing::warn!(at, "sled gave up");
        } else {
            tracing::error!(at, "a task panicked; please report this as a bug");
        }
    }));
}
