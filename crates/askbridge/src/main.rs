//! The askbridge command: the bridge itself, and its clients.

mod cli;
mod client;
mod config;
mod control;
mod exit;
mod files;
mod local;
mod logging;
mod platforms;
mod serve;
mod service;
mod storage;
mod terminal;

use std::process::ExitCode;

use exit::Exit;

/// mimalloc is used because a busy bridge spends much of its time allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Freed memory goes back to the system at once. Keeping it would make a burst larger, but no
    // faster.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    // With two providers compiled in, rustls would otherwise panic at the first connection.
    #[expect(
        deprecated,
        reason = "the SDKs build on ring, which needs no C toolchain beyond cc"
    )]
    drop(rustls::crypto::ring::default_provider().install_default());
    let arguments = cli::Arguments::read();
    let mut runtime = if arguments.is_server() {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let result = runtime
        .enable_all()
        .build()
        .map_err(anyhow::Error::from)
        .and_then(|runtime| {
            let result = runtime.block_on(arguments.run());
            runtime.shutdown_background();
            result
        });
    let exit = result.unwrap_or_else(|error| {
        terminal::say(format!("error: {error:#}"));
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
