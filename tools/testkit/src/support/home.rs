//! A home folder for commands to run in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use super::binary;

/// A scratch home. A bridge that a command started in it is stopped when this is dropped.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn data(&self) -> PathBuf {
        self.path().join(".local/share/askbridge")
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(binary(), arguments)
    }

    pub fn shell(&self, line: &str) -> Command {
        self.program("/bin/sh", &["-c", line])
    }

    fn program(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().env("HOME", self.path());
        command
            .env("ASKBRIDGE_LISTEN", "127.0.0.1:0")
            .current_dir(self.path())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }
}

impl Default for Home {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // With no file in the way, `stop` looks in the default data folder, which all tests use.
        drop(std::fs::remove_dir_all(self.path().join(".config")));
        drop(self.command(&["stop"]).as_std_mut().output());
    }
}
