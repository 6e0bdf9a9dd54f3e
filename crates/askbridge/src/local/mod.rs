//! The bridge on this machine: how clients find it, start it and stop it.

mod presence;
mod tokens;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::config::{self, ServerSettings};
use crate::files::create_private_folder;
use crate::logging::LOG_FILE;
use crate::service::Manager;
use presence::Presence;
pub use presence::{announce, last_unconfigured_port};
pub use tokens::{ADMIN_TOKEN, AGENT_TOKEN, CONTROL_TOKEN, new_token, own_token};

const LARGEST_LOG: u64 = 4 * 1024 * 1024;
const START_OR_STOP_LIMIT: Duration = Duration::from_secs(60);
/// How long a client waits for a service, which is started again 2 s after a crash.
const RESTART_LIMIT: Duration = Duration::from_secs(4);
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Debug)]
pub struct Local {
    pub config: Option<PathBuf>,
    pub server: ServerSettings,
}

impl Local {
    pub fn find(named_config: Option<&Path>) -> anyhow::Result<Self> {
        let config = config::locate(named_config)?;
        let server = config::load_server(config.as_deref())?;
        Ok(Self { config, server })
    }

    pub fn running(&self) -> Option<Presence> {
        presence::read(&self.server.data_dir)
    }

    pub fn token(&self, name: &str) -> anyhow::Result<String> {
        let path = self.server.data_dir.join(name);
        let token = fs::read_to_string(&path);
        let token = token.with_context(|| format!("cannot read {}", path.display()))?;
        Ok(token.trim().to_owned())
    }

    /// Returns a message that says that the bridge is not running, and how to start it.
    pub fn not_running_message(&self) -> String {
        let start = self.service().map(|manager| manager.commands().start);
        let start = start.as_deref().unwrap_or("askbridge serve");
        format!("the local bridge is not running; start it with `{start}`")
    }

    /// Starts the bridge if it is not running. If it is installed as a service, this only waits for
    /// it, because a bridge that a client started would lock the service out of its data folder.
    pub async fn ensure_running(&self) -> anyhow::Result<()> {
        if self.running().is_some() {
            return Ok(());
        }
        if self.service().is_none() {
            return self.start_detached().await;
        }
        let is_back = wait_up_to(RESTART_LIMIT, || self.running().is_some()).await;
        ensure!(is_back, self.not_running_message());
        Ok(())
    }

    /// Works like [`Self::ensure_running`], but also starts the service. The set-up commands use
    /// it.
    pub async fn start(&self) -> anyhow::Result<()> {
        match self.service().filter(|_| self.running().is_none()) {
            Some(manager) => {
                manager.run(&manager.commands().start)?;
                self.await_service(manager).await
            }
            None => self.ensure_running().await,
        }
    }

    pub async fn await_service(&self, manager: Manager) -> anyhow::Result<()> {
        let has_started = wait_for(|| self.running().is_some()).await;
        let log = manager.log(&self.server.data_dir);
        ensure!(has_started, "the service did not start; {log}");
        Ok(())
    }

    fn service(&self) -> Option<Manager> {
        Manager::of(&self.server.data_dir)
    }

    /// Starts the bridge in the background. Several clients may try this at the same time.
    async fn start_detached(&self) -> anyhow::Result<()> {
        let folder = &self.server.data_dir;
        let cannot_write = || format!("cannot write to the data folder {}", folder.display());
        let mut log = self.open_log().with_context(cannot_write)?;
        // Locking the log lets only one client at a time go on.
        let lock = File::open(folder.join(LOG_FILE))?;
        wait_for(|| lock.try_lock().is_ok()).await;
        if self.running().is_some() {
            return Ok(());
        }
        log.seek(io::SeekFrom::End(0))?;
        let start = log.stream_position()?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["serve", "--detached"])
            .env_remove("ASKBRIDGE_CONFIG");
        if let Some(config) = &self.config {
            command.arg("--config").arg(config);
        }
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        let mut child = command
            .stderr(log)
            .spawn()
            .context("cannot start the bridge")?;
        wait_for(|| self.running().is_some() || !matches!(child.try_wait(), Ok(None))).await;
        if self.running().is_none() {
            let log = fs::read(folder.join(LOG_FILE)).unwrap_or_default();
            let said = String::from_utf8_lossy(log.get(start as usize..).unwrap_or_default());
            bail!("the local bridge did not start\n{}", said.trim());
        }
        Ok(())
    }

    /// Stops the bridge, and returns false if it was not running.
    pub async fn stop(&self) -> anyhow::Result<bool> {
        let Some(presence) = self.running() else {
            return Ok(false);
        };
        let pid = i32::try_from(presence.pid).ok().and_then(Pid::from_raw);
        let pid = pid.context("the bridge's process id is not valid")?;
        kill_process(pid, Signal::TERM).context("cannot signal the bridge")?;
        if !wait_for(|| self.running().is_none_or(|now| now.pid != presence.pid)).await {
            bail!("the bridge, process {}, is still stopping", presence.pid);
        }
        Ok(true)
    }

    fn open_log(&self) -> io::Result<File> {
        let folder = &self.server.data_dir;
        create_private_folder(folder)?;
        let log = OpenOptions::new()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(folder.join(LOG_FILE))?;
        if log.metadata()?.len() > LARGEST_LOG {
            log.set_len(0)?;
        }
        Ok(log)
    }
}

/// The address at which this machine reaches a listener.
pub fn url_of(mut address: SocketAddr) -> String {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{address}")
}

async fn wait_for(done: impl FnMut() -> bool) -> bool {
    wait_up_to(START_OR_STOP_LIMIT, done).await
}

async fn wait_up_to(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let give_up = Instant::now() + limit;
    while !done() {
        if Instant::now() > give_up {
            return false;
        }
        tokio::time::sleep(POLL).await;
    }
    true
}
