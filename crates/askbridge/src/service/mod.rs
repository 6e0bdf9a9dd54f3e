//! The bridge as a service of this user, under systemd or launchd.

mod launchd;
mod systemd;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use clap::ValueEnum;

use crate::logging::LOG_FILE;

/// This text is in every file that askbridge writes, so that a person's own file is never replaced.
pub const MARK: &str = "Written by `askbridge service install`.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

/// What the service runs. No part holds a control character.
pub struct Definition {
    pub program: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    pub data_dir: String,
}

/// The manager's own commands, each as one line of plain words.
pub struct Commands {
    /// Makes it start at each login, and fails if the manager cannot be reached.
    pub enable: Vec<String>,
    /// Stops the service, and may fail if it is not loaded.
    pub unload: String,
    pub load: String,
    /// Starts it after `askbridge stop`.
    pub start: String,
    pub disable: String,
    /// Runs after the file is removed, to make the manager forget it.
    pub forget: Option<String>,
}

impl Manager {
    pub const NATIVE: Self = if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };

    /// The manager of the service that is installed for this data folder.
    pub fn of(data_dir: &Path) -> Option<Self> {
        let data_dir = data_dir.canonicalize().ok()?;
        let data_dir = data_dir.to_str()?;
        [Self::Systemd, Self::Launchd].into_iter().find(|manager| {
            let line = match manager {
                Self::Systemd => systemd::folder_line(data_dir),
                Self::Launchd => launchd::folder_line(data_dir),
            };
            manager
                .file()
                .ok()
                .and_then(|f| fs::read_to_string(f).ok())
                .is_some_and(|text| text.lines().any(|written| written.trim() == line))
        })
    }

    pub fn file(self) -> anyhow::Result<PathBuf> {
        match self {
            Self::Systemd => systemd::file(),
            Self::Launchd => launchd::file(),
        }
    }

    pub fn text(self, definition: &Definition) -> anyhow::Result<String> {
        match self {
            Self::Systemd => systemd::unit(definition),
            Self::Launchd => Ok(launchd::property_list(definition)),
        }
    }

    pub fn commands(self) -> Commands {
        match self {
            Self::Systemd => systemd::commands(),
            Self::Launchd => launchd::commands(),
        }
    }

    /// Says where the bridge's log is, in words that end a message.
    pub fn log(self, data_dir: &Path) -> String {
        match self {
            Self::Systemd => "its log is in `journalctl --user -u askbridge`".to_owned(),
            Self::Launchd => format!("its log is {}", data_dir.join(LOG_FILE).display()),
        }
    }

    /// Runs one of [`Commands`].
    pub fn run(self, line: &str) -> anyhow::Result<()> {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        for word in words {
            match word {
                launchd::FILE => command.arg(self.file()?),
                word => command.arg(word),
            };
        }
        command.stdin(Stdio::null());
        let output = match self {
            Self::Systemd => command.output(),
            Self::Launchd => launchd::once_unloaded(|| command.output()),
        };
        let output = output.with_context(|| format!("cannot run `{line}`"))?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{line}` failed: {}", said.trim());
        Ok(())
    }
}
