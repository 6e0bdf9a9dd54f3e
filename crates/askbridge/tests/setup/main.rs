//! Setting a bridge up, and changing it while it runs, on the real binary.

mod deploying;
mod editing;
mod init;
mod inviting;
mod link;
mod pairing;
mod reloading;
mod revoking;
mod slips;
mod status;
mod team;

use std::fs;

use askbridge_testkit::support::{self, Ran, Running, run};
use askbridge_testkit::{Bridge, Chat, Platform, Say, User, eventually};

const BINARY: &str = env!("CARGO_BIN_EXE_askbridge");

/// Runs a command line whose arguments hold no spaces.
async fn command(bridge: &Bridge, line: &str) -> Ran {
    run(bridge.command(&line.split(' ').collect::<Vec<_>>())).await
}

fn saved(bridge: &Bridge) -> String {
    fs::read_to_string(bridge.config_file()).unwrap()
}

/// Waits until the log holds `text` this many times.
async fn logs(bridge: &Bridge, text: &str, times: usize) {
    let is_there = || (bridge.log().matches(text).count() >= times).then_some(());
    eventually(&format!("the log says {text:?}"), is_there).await;
}

async fn code_of(pairing: &Running) -> String {
    format!("PAIR-{}", pairing.says("PAIR-").await)
}

/// Writes to the bot, and waits for a new message of the bot's that holds `reply`.
async fn send(platform: &Platform, user: &User, chat: &Chat, text: &str, reply: &str) {
    let writing = async { platform.stand_in.say(Say::new(user, chat, text)) };
    platform.says_after(reply, writing).await;
}
