//! What a coding agent pays at each tool call for having the hook installed.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::{Setting, median, millis, report};

pub fn run(setting: &Setting) -> Result<()> {
    let home = TempDir::new_in(&setting.scratch)?;
    let file = home.path().join("event.json");
    let event = json!({
        "session_id": "bench", "cwd": home.path(), "hook_event_name": "PostToolUse",
        "tool_name": "Bash", "tool_input": {"command": "npm test"},
        "tool_response": {"stdout": "ok\n".repeat(1000)},
    });
    fs::write(&file, event.to_string())?;
    let time = |argument: &str| {
        let mut command = Command::new(&setting.askbridge);
        command.arg(argument).env_clear().env("HOME", home.path());
        command.stdin(File::open(&file)?).stdout(Stdio::null());
        let began = Instant::now();
        let output = command.output()?;
        let time = millis(began.elapsed());
        let is_quiet = output.status.success() && output.stderr.is_empty();
        ensure!(is_quiet, "`askbridge {argument}` gave {output:?}");
        Ok(time)
    };
    let pairs = (0..setting.size(500)).map(|_| Ok((time("--version")?, time("hook")?)));
    let (version, hook) = pairs.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    report("command", "version", median(version));
    report("command", "hook", median(hook));
    Ok(())
}
