//! A systemd user unit.

use std::path::PathBuf;

use anyhow::ensure;
use etcetera::BaseStrategy;

use super::{Commands, Definition, MARK};
use crate::config;

pub fn unit(definition: &Definition) -> anyhow::Result<String> {
    let program = &definition.program;
    ensure!(
        !program.contains(['"', '\'', '\\']),
        "systemd runs no program with a quote or a backslash in its path; move {program}"
    );
    let arguments = definition.arguments.iter().map(|word| quoted(word));
    let arguments = arguments.collect::<Vec<_>>().join(" ");
    let variables = definition
        .variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))));
    let variables: String = variables.collect();
    let (program, folder) = (quoted(program), folder_line(&definition.data_dir));
    // The colon keeps systemd from expanding `$`. A clean exit comes from `askbridge stop`, so only
    // a failure restarts the bridge.
    Ok(format!(
        "# {MARK}
[Unit]
Description=askbridge
StartLimitIntervalSec=0

[Service]
ExecStart=:{program} {arguments}
{folder}
{variables}Restart=on-failure
RestartSec=2

[Install]
WantedBy=default.target
"
    ))
}

/// This setting takes no quotes. The final slash guards a name that ends in a space or a backslash.
pub fn folder_line(data_dir: &str) -> String {
    format!("WorkingDirectory=-{}/", data_dir.replace('%', "%%"))
}

pub fn file() -> anyhow::Result<PathBuf> {
    Ok(config::folders()?
        .config_dir()
        .join("systemd/user/askbridge.service"))
}

pub fn commands() -> Commands {
    let line = |verb: &str| format!("systemctl --user {verb} askbridge.service");
    let reload = "systemctl --user daemon-reload".to_owned();
    Commands {
        enable: vec![reload.clone(), line("enable")],
        unload: line("stop"),
        load: line("start"),
        start: line("start"),
        disable: line("disable --now"),
        forget: Some(reload),
    }
}

fn quoted(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('%', "%%"))
}
