//! The process that writes to the store, as it is seen from outside.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

const PATIENCE: Duration = Duration::from_secs(300);

pub struct Writer {
    child: Child,
    output: NamedTempFile,
}

impl Writer {
    pub fn start(folder: &Path) -> Result<Self> {
        let output = NamedTempFile::new()?;
        let mut command = Command::new(env::current_exe()?);
        command.args(["power-cut", "--write-to"]).arg(folder);
        let child = command.stdout(File::create(&output)?).spawn()?;
        Ok(Self { child, output })
    }

    /// What it has printed so far.
    pub fn lines(&self) -> Vec<String> {
        let printed = fs::read_to_string(&self.output).unwrap_or_default();
        printed.lines().map(str::to_owned).collect()
    }

    pub fn is_folding(&self) -> bool {
        self.fold().is_some()
    }

    /// The id of the thread that is folding the journal into sled.
    pub fn fold(&self) -> Option<String> {
        self.threads()
            .find_map(|stat| Some(stat.split_once(" (checkpoint) ")?.0.to_owned()))
    }

    /// Returns how long it took.
    pub fn wait_until(&mut self, is_so: impl Fn(&Self) -> bool) -> Result<Duration> {
        let began = Instant::now();
        while !is_so(self) {
            ensure!(self.child.try_wait()?.is_none(), "the writer has exited");
            ensure!(began.elapsed() < PATIENCE, "the writer is stuck");
            thread::sleep(Duration::from_millis(2));
        }
        Ok(began.elapsed())
    }

    /// Stops the process, and waits until none of its threads is still in a write.
    pub fn freeze(&mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.child), Signal::STOP)?;
        let is_frozen = |writer: &Self| writer.threads().all(|stat| stat.contains(") T "));
        self.wait_until(is_frozen).map(drop)
    }

    /// The status line of each thread: its id, its name in brackets, its state, and more.
    fn threads(&self) -> impl Iterator<Item = String> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id()));
        let threads = threads.into_iter().flatten().flatten();
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}
