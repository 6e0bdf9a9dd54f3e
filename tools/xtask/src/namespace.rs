//! Running the other half of a task where there is no network but loopback.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};
use rustix::process::geteuid;

use crate::step;

pub const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Copy)]
pub enum User {
    /// Root in name only.
    Mapped,
    /// PostgreSQL refuses root, and a mapped root has no other user to become.
    Unchanged,
}

/// This program's hidden `task`, in a new namespace with an empty environment.
pub fn command(task: &str, user: User) -> Result<Command> {
    let mut isolated = Command::new("unshare");
    isolated.env_clear().env("PATH", PATH);
    isolated.args(match user {
        User::Mapped => &["--map-root-user"][..],
        User::Unchanged if geteuid().is_root() => &[],
        User::Unchanged => &["--map-current-user", "--keep-caps"],
    });
    // With a process namespace too, nothing that it starts outlives it.
    isolated.args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    isolated.arg(env::current_exe()?).arg(task);
    Ok(isolated)
}

/// The first step inside. `proper` is the command that leads here.
pub fn enter(proper: &str) -> Result<()> {
    // A new namespace's devices are all down.
    let up = step::read(
        "list devices",
        Command::new("ip").args(["link", "show", "up"]),
    )?;
    ensure!(
        up.trim().is_empty(),
        "this is no new network namespace; run `cargo xtask {proper}`"
    );
    let loopback = ["link", "set", "lo", "up"];
    step::run("bring up loopback", Command::new("ip").args(loopback))
}
