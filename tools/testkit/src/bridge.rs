//! The real binary, in a scratch home with an empty environment.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::polling::PATIENCE;
use crate::{Api, Reply, eventually};

/// A bridge's process, which is killed when this is dropped. If a test has failed, its log is printed.
pub struct Bridge {
    binary: PathBuf,
    child: Option<Child>,
    home: TempDir,
    port: u16,
    /// The environment of its commands, beside its home and its configuration.
    pub variables: Vec<(&'static str, OsString)>,
    _reservation: UdpSocket,
}

impl Bridge {
    /// Starts `serve`, and waits until every connection is receiving.
    ///
    /// `config` follows the `listen` and `data_dir` of `[server]`, so it may start with more keys.
    pub async fn start(binary: impl AsRef<Path>, config: &str) -> Self {
        let mut bridge = Self::prepare(binary, config);
        bridge.spawn().await;
        bridge.ready().await;
        bridge
    }

    /// Writes the configuration and starts nothing.
    pub fn prepare(binary: impl AsRef<Path>, config: &str) -> Self {
        let (port, _reservation) = free_port();
        let bridge = Self {
            binary: binary.as_ref().to_owned(),
            child: None,
            home: TempDir::new().expect("a scratch folder"),
            port,
            variables: Vec::new(),
            _reservation,
        };
        bridge.configure(config);
        bridge
    }

    pub fn configure(&self, config: &str) {
        let server = format!(
            "[server]\nlisten = \"127.0.0.1:{}\"\ndata_dir = \"data\"\n",
            self.port
        );
        fs::write(self.config_file(), server + config).expect("a writable scratch folder");
    }

    /// Starts `serve`, logging at every level, and waits until it listens.
    pub async fn spawn(&mut self) {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.log_file());
        let mut command = self.command(&["serve"]);
        command
            .env("RUST_LOG", "trace")
            .stderr(log.expect("a log file"));
        let child = self.child.insert(command.spawn().expect("the binary"));
        let announced = format!("\"pid\":{},", child.id().expect("a running process"));
        let presence = self.home.path().join("data/bridge.json");
        eventually("the bridge listens", || {
            assert!(matches!(child.try_wait(), Ok(None)), "the bridge exited");
            fs::read_to_string(&presence)
                .ok()?
                .contains(&announced)
                .then_some(())
        })
        .await;
    }

    pub async fn ready(&self) {
        self.readyz_says(200).await;
    }

    /// Waits until `/readyz` gives this status.
    pub async fn readyz_says(&self, status: u16) -> Reply {
        let (api, give_up) = (self.api(""), Instant::now() + PATIENCE);
        loop {
            let reply = api.get("/readyz").await;
            if reply.status == status {
                return reply;
            }
            assert!(Instant::now() < give_up, "/readyz stays at {}", reply.body);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Sends SIGKILL, and waits for the process to end.
    pub async fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.exit_code().await;
    }

    /// Sends SIGTERM, and returns the exit code.
    pub async fn terminate(&mut self) -> Option<i32> {
        self.signal(Signal::TERM);
        self.exit_code().await
    }

    /// Kills the bridge and starts it again.
    pub async fn crash(&mut self) {
        self.kill().await;
        self.spawn().await;
        self.ready().await;
    }

    pub fn signal(&self, signal: Signal) {
        let pid = self
            .child
            .as_ref()
            .and_then(|child| Pid::from_raw(child.id()? as i32));
        kill_process(pid.expect("a running bridge"), signal).expect("a signal");
    }

    /// The binary with this bridge's home and configuration.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).env_clear().env("HOME", self.home());
        command
            .env("ASKBRIDGE_CONFIG", self.config_file())
            .current_dir(self.home());
        command.envs(self.variables.clone());
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// As [`Self::command`], for a client that has a URL and a token.
    pub fn client(&self, token: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command
            .env("ASKBRIDGE_URL", self.url())
            .env("ASKBRIDGE_TOKEN", token);
        command
    }

    /// What `export` writes, which must succeed.
    pub async fn export(&self) -> Vec<u8> {
        let output = self
            .command(&["export"])
            .output()
            .await
            .expect("the binary");
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    /// What `import` says of this file, whose open asks are kept.
    pub async fn import(&self, file: &[u8]) -> Result<String, String> {
        let path = self.home().join("export.jsonl");
        fs::write(&path, file).expect("a writable scratch folder");
        let mut command = self.command(&["import", "--open-asks", "keep"]);
        command.stdin(File::open(path).expect("the file"));
        let output = command.output().await.expect("the binary");
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() {
            Ok(said)
        } else {
            Err(said)
        }
    }

    pub fn api(&self, token: &str) -> Api {
        Api::new(&self.url(), token)
    }

    /// The base URL, which stays the same across restarts.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn config_file(&self) -> PathBuf {
        self.home().join("askbridge.toml")
    }

    /// The log of every start so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log_file()).unwrap_or_default()
    }

    fn log_file(&self) -> PathBuf {
        self.home().join("serve.log")
    }

    async fn exit_code(&mut self) -> Option<i32> {
        let mut child = self.child.take().expect("a running bridge");
        child.wait().await.expect("an exit status").code()
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!(
                "the bridge's log ends:\n{}",
                lines[lines.len().saturating_sub(40)..].join("\n")
            );
        }
    }
}

/// Picks a port below the range that the kernel hands out, so nothing takes it during a restart.
/// Holding the UDP port of the same number keeps other tests from choosing it meanwhile.
pub fn free_port() -> (u16, UdpSocket) {
    loop {
        let port = rand::random_range(10_000..32_000);
        if let Ok(reservation) = UdpSocket::bind(("127.0.0.1", port))
            && TcpListener::bind(("127.0.0.1", port)).is_ok()
        {
            return (port, reservation);
        }
    }
}
