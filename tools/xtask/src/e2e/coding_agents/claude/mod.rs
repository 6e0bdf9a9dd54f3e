//! Claude Code.

mod at_desk;
mod desk;
mod from_chat;
mod prompts;
mod script;

use std::path::Path;
use std::process::Stdio;

use anyhow::Result;
use serde_json::json;
use tokio::process::Command;

use super::Programs;

const KEY: &str = "dummy";

pub async fn run(programs: &Programs) -> Result<()> {
    from_chat::run(programs).await?;
    at_desk::run(programs).await?;
    prompts::run(programs).await
}

/// A `.claude.json` with which Claude Code starts in `project` with no questions of its own.
fn first_run_done(project: &Path) -> String {
    let settings = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [KEY], "rejected": []},
        "projects": {project.display().to_string(): {"hasTrustDialogAccepted": true}},
    });
    settings.to_string()
}

/// Has the program `script` run Claude Code in a terminal, whose keyboard is its standard input.
fn in_pseudo_terminal(script: &mut Command, claude: &Path, mode: &str, prompt: &str) {
    let line = r#"stty cols 100 rows 40; exec "$PROGRAM" --permission-mode "$MODE" "$PROMPT""#;
    script.args(["--quiet", "--flush", "--command", line, "/dev/null"]);
    script.env("PROGRAM", claude).stdin(Stdio::piped());
    script.envs([("TERM", "xterm"), ("MODE", mode), ("PROMPT", prompt)]);
}

fn use_model(command: &mut Command, url: &str) {
    command.envs([
        ("ANTHROPIC_BASE_URL", url),
        ("ANTHROPIC_API_KEY", KEY),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
    ]);
}
