//! The process being measured. Every kind takes the same request, and says when it is ready.

use std::fmt::{self, Write};
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;

use crate::Setting;
use crate::agents::{AGENT_TOKEN, Agents, PERSON_TOKEN};
use crate::telegram::{self, PERSON, TOKEN, Telegram};

/// How many chats there are, each with a binding that is named after its id.
pub const CHATS: usize = 128;

#[derive(Clone, Copy)]
pub enum Kind {
    Askbridge,
    ChatSdk,
    Null,
    Openclaw,
}

/// Killed when dropped.
pub struct Subject {
    pub agents: Agents,
    command: Command,
    child: Option<Child>,
    home: TempDir,
    port: u16,
}

impl Subject {
    pub fn prepare(setting: &Setting, kind: Kind, telegram: &Telegram) -> Result<Self> {
        let home = TempDir::new_in(&setting.scratch)?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let place = [port.to_string(), telegram.url.clone()];
        let mut command = Command::new(match kind {
            Kind::Askbridge => setting.askbridge.clone(),
            Kind::ChatSdk | Kind::Openclaw => setting.node.clone(),
            Kind::Null => std::env::current_exe()?,
        });
        command.env_clear().env("HOME", home.path());
        match kind {
            Kind::Askbridge => command.args(["serve", "--config", "askbridge.toml"]),
            Kind::ChatSdk => command.arg(&setting.peer).args(place).arg(TOKEN),
            Kind::Null => command.arg("null").args(place),
            Kind::Openclaw => {
                fs::create_dir(home.path().join(".openclaw"))?;
                let file = home.path().join(".openclaw/openclaw.json");
                fs::write(file, openclaw_config(port, telegram))?;
                command.env("DO_NOT_TRACK", "1");
                command.arg(&setting.peer).args(["gateway", "run"])
            }
        };
        let log = File::create(home.path().join("log"))?;
        command.current_dir(home.path()).stdin(Stdio::null());
        command.stdout(log.try_clone()?).stderr(log);
        let subject = Self {
            agents: Agents::new(port)?,
            command,
            child: None,
            home,
            port,
        };
        subject.configure(&config(telegram))?;
        Ok(subject)
    }

    /// askbridge's file. `config` follows the first keys of `[server]`.
    pub fn configure(&self, config: &str) -> Result<()> {
        let listen = format!("listen = \"127.0.0.1:{}\"", self.port);
        let config = format!("[server]\n{listen}\ndata_dir = \"data\"\n{config}");
        Ok(fs::write(self.home.path().join("askbridge.toml"), config)?)
    }

    /// The time until it says that it is ready, and has polled Telegram.
    pub async fn start(&mut self, telegram: &Telegram) -> Result<Duration> {
        let polls = telegram.polls();
        self.start_until(|| telegram.polls() > polls).await
    }

    pub async fn start_until(&mut self, has_polled: impl Fn() -> bool) -> Result<Duration> {
        let began = Instant::now();
        let child = self.child.insert(self.command.spawn()?);
        while !(has_polled() && self.agents.is_ready().await) {
            let is_hopeful = child.try_wait()?.is_none() && began.elapsed().as_secs() < 600;
            let log = || fs::read_to_string(self.home.path().join("log")).unwrap_or_default();
            ensure!(is_hopeful, "it never became ready:\n{}", log());
            // Seldom enough to leave it the machine, and to within a fiftieth.
            tokio::time::sleep(began.elapsed() / 50).await;
        }
        Ok(began.elapsed())
    }

    pub async fn stop(&mut self) -> Result<()> {
        let child = self.child.as_mut().context("it is not running")?;
        kill_process(Pid::from_child(child), Signal::TERM)?;
        while child.try_wait()?.is_none() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        self.child = None;
        Ok(())
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home.path().join("data")
    }

    /// Resident memory in MiB.
    pub fn memory(&self) -> Result<f64> {
        self.status("VmRSS:")
    }

    /// Without the pages of files, which are shared and can be dropped.
    pub fn own_memory(&self) -> Result<f64> {
        self.status("RssAnon:")
    }

    pub fn peak_memory(&self) -> Result<f64> {
        self.status("VmHWM:")
    }

    /// Of all its threads, those that have ended included.
    pub fn cpu_time(&self) -> Result<Duration> {
        cpu_time(self.pid()?)
    }

    /// Added up over it and its children.
    fn status(&self, key: &str) -> Result<f64> {
        let (mut pids, mut kib) = (vec![self.pid()?.to_string()], 0.0);
        while let Some(pid) = pids.pop() {
            let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
            let line = status.lines().find_map(|line| line.strip_prefix(key));
            let figure = line.and_then(|line| line.split_whitespace().next());
            kib += figure.context("the process has ended")?.parse::<f64>()?;
            let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
            let children = children.unwrap_or_default();
            pids.extend(children.split_whitespace().map(str::to_owned));
        }
        Ok(kib / 1024.0)
    }

    fn pid(&self) -> Result<u32> {
        Ok(self.child.as_ref().context("it is not running")?.id())
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            drop(child.kill().and_then(|()| child.wait()));
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Askbridge => "askbridge",
            Self::ChatSdk => "peer",
            Self::Null => "null",
            Self::Openclaw => "openclaw",
        })
    }
}

/// In Linux's ticks of 10 ms.
pub fn cpu_time(pid: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let (_, fields) = stat.rsplit_once(") ").context("an unreadable stat file")?;
    let user_and_system = fields.split(' ').skip(11).take(2).map(str::parse::<u64>);
    let ticks = user_and_system.sum::<Result<u64, _>>()?;
    Ok(Duration::from_millis(10 * ticks))
}

pub fn config(telegram: &Telegram) -> String {
    let chats: Vec<String> = (0..CHATS).map(|n| telegram::chat(n).to_string()).collect();
    let mut config = format!(
        r#"
[limits]
requests_per_second = 1000000

[connections.tg]
platform = "telegram"
token = "{TOKEN}"
api_url = "{}"
pace = false

[people.ana]
accounts = ["tg:{PERSON}"]
token = "{PERSON_TOKEN}"

[agents.deployer]
token = "{AGENT_TOKEN}"
max_open = 1000000
bindings = {:?}
"#,
        telegram.url,
        chats.iter().map(|c| format!("c{c}")).collect::<Vec<_>>()
    );
    for chat in chats {
        let to = format!(r#"to = [{{ connection = "tg", chat = "{chat}" }}]"#);
        let rest = "responders = [\"ana\"]\ntimeout = \"24h\"";
        writeln!(config, "[bindings.c{chat}]\n{to}\n{rest}").ok();
    }
    config
}

fn openclaw_config(port: u16, telegram: &Telegram) -> String {
    let config = json!({
        "gateway": {
            "mode": "local", "bind": "loopback", "port": port,
            "auth": {"mode": "token", "token": AGENT_TOKEN},
        },
        "channels": {"telegram": {"enabled": true, "botToken": TOKEN, "apiRoot": telegram.url}},
        "discovery": {"mdns": {"mode": "off"}},
        "update": {"checkOnStart": false},
        "models": {"catalogRefresh": {"enabled": false}},
        "telemetry": {"enabled": false},
    });
    config.to_string()
}
