//! Running another program, with a failure that says which one and how.

use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

/// Runs `command`, whose output goes to ours. `what` completes "could not …".
pub fn run(what: &str, command: &mut Command) -> Result<()> {
    let status = command.stdin(Stdio::null()).status();
    let status = status.with_context(|| not_started(what, command))?;
    succeeded(what, command, status, "")
}

/// As [`run`], but returns the standard output, and shows it only in a failure.
pub fn read(what: &str, command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output();
    let output = output.with_context(|| not_started(what, command))?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    succeeded(what, command, output.status, &printed)?;
    Ok(printed)
}

fn not_started(what: &str, command: &Command) -> String {
    let program = command.get_program().display();
    format!("could not {what}: {program} did not start; is it installed?")
}

fn succeeded(what: &str, command: &Command, status: ExitStatus, printed: &str) -> Result<()> {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let line: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    // Cargo's JSON messages are for programs; its errors have gone to stderr.
    let readable = printed.lines().filter(|l| !l.starts_with("{\"reason\":"));
    let readable: String = readable.map(|line| format!("\n{line}")).collect();
    ensure!(
        status.success(),
        "could not {what}: `{}` ended with {status}{readable}",
        line.join(" ")
    );
    Ok(())
}
