//! `askbridge check`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::config;
use crate::terminal;

pub fn run(file: &Path) -> anyhow::Result<()> {
    let mut config = config::load(file)?;
    config.warnings.retain(|w| !config.shortfalls.contains(w));
    terminal::warn(&config.warnings);
    ensure!(
        config.shortfalls.is_empty(),
        "a binding is short of responders\n{}",
        config.shortfalls.join("\n")
    );
    let directory = &config.directory;
    terminal::print(&format!(
        "{} is valid. Connections: {}. People: {}. Bindings: {}. Agents: {}.",
        file.display(),
        config.connections.len(),
        directory.people.len(),
        directory.bindings.len(),
        directory.agents.len(),
    ))
}

/// The file that `check` and `doctor` look at.
pub fn file(named: Option<&Path>) -> anyhow::Result<PathBuf> {
    let usual = config::default_file().unwrap_or_default();
    config::locate(named)?.with_context(|| {
        format!(
            "there is no {} to check; name a file with --config",
            usual.display()
        )
    })
}
