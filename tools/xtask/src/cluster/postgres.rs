//! A PostgreSQL server of our own, on a free loopback port, that ends when it is dropped.

use std::fs::{self, File};
use std::net::UdpSocket;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use askbridge_testkit::{eventually, free_port};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::step;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    programs: PathBuf,
    server: Option<Child>,
    folder: TempDir,
    /// These arguments are added to the server's command line.
    settings: &'static [&'static str],
    pub port: u16,
    _reservation: UdpSocket,
}

impl Postgres {
    /// The password of every role. It must never reach a log or a reply.
    pub const PASSWORD: &str = "database-password-41c7";

    /// Starts a server without fsync. Tests only end processes, which leaves the system's cache whole.
    pub async fn new() -> Result<Self> {
        Self::with(&["-F", "-B", "32MB"]).await
    }

    /// Starts a server with PostgreSQL's defaults, which sync each commit.
    pub async fn durable() -> Result<Self> {
        Self::with(&[]).await
    }

    /// Installs PostgreSQL if it is missing. Call it before the network is cut off.
    pub fn install() -> Result<()> {
        programs().map(drop)
    }

    async fn with(settings: &'static [&'static str]) -> Result<Self> {
        let (port, reservation) = free_port();
        let mut postgres = Self {
            programs: programs()?,
            server: None,
            folder: TempDir::new()?,
            settings,
            port,
            _reservation: reservation,
        };
        if geteuid().is_root() {
            chown(postgres.folder.path(), Some(NOBODY), Some(NOBODY))?;
        }
        let password = postgres.file("password");
        fs::write(&password, Self::PASSWORD)?;
        fs::set_permissions(&password, fs::Permissions::from_mode(0o644))?;
        let arguments =
            "-D data -U admin -E UTF8 --no-locale --no-sync -A scram-sha-256 --pwfile=password";
        postgres.run("initdb", arguments)?;
        // SCRAM takes a debug build most of a second, so only one database asks for it.
        let rules =
            "host migrations all 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 password\n";
        fs::write(postgres.file("data/pg_hba.conf"), rules)?;
        postgres.certify()?;
        postgres.start().await?;
        postgres.sql(
            "postgres",
            &format!("CREATE ROLE bridge LOGIN PASSWORD '{}'", Self::PASSWORD),
        )?;
        Ok(postgres)
    }

    /// Makes an empty database, whose owner is no superuser, and returns its URL.
    pub fn database(&self, name: &str) -> Result<String> {
        self.sql("postgres", &format!("CREATE DATABASE {name} OWNER bridge"))?;
        Ok(format!(
            "postgres://bridge:{}@127.0.0.1:{}/{name}",
            Self::PASSWORD,
            self.port
        ))
    }

    pub fn sql(&self, database: &str, sql: &str) -> Result<String> {
        let mut psql = self.command("psql");
        let printed = step::read("run psql", psql.args(["-XAtq", "-d", database, "-c", sql]))?;
        Ok(printed.trim().to_owned())
    }

    /// `ca.crt` has signed the server's certificate, for `localhost`. `other.crt` has not.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub async fn start(&mut self) -> Result<()> {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.file("log"))?;
        let mut server = self.command("postgres");
        server.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-l", "-N", "200"]);
        server.args(self.settings);
        self.server = Some(server.stdin(Stdio::null()).stderr(log).spawn()?);
        let is_ready = || {
            self.command("pg_isready")
                .arg("-q")
                .status()
                .is_ok_and(|s| s.success())
        };
        eventually("PostgreSQL is ready", || is_ready().then_some(())).await;
        Ok(())
    }

    /// Ends every session and shuts down cleanly.
    pub async fn stop(&mut self) {
        self.end(Signal::INT).await;
    }

    /// Exits at once, so that the next start is a crash recovery.
    pub async fn crash(&mut self) {
        self.end(Signal::QUIT).await;
    }

    async fn end(&mut self, signal: Signal) {
        if let Some(server) = &mut self.server {
            kill_process(Pid::from_child(server), signal).expect("a signal");
            eventually("PostgreSQL ends", || server.try_wait().ok().flatten()).await;
        }
        self.server = None;
    }

    fn certify(&self) -> Result<()> {
        for certificate in [
            "-subj /CN=ca -keyout ca.key -out ca.crt",
            "-subj /CN=other -keyout other.key -out other.crt",
            "-subj /CN=localhost -keyout data/server.key -out data/server.crt -CA ca.crt -CAkey ca.key \
             -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
        ] {
            let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
            self.openssl(&format!("{new} {certificate}"))?;
        }
        Ok(())
    }

    /// Runs `openssl` in the server's folder. Returns what it printed.
    pub fn openssl(&self, arguments: &str) -> Result<String> {
        let mut openssl = self.as_owner(Path::new("openssl"));
        let made = openssl.args(arguments.split_whitespace()).output();
        let made = made.context("openssl did not start; is it installed?")?;
        anyhow::ensure!(
            made.status.success(),
            "{}",
            String::from_utf8_lossy(&made.stderr)
        );
        Ok(String::from_utf8(made.stdout)?)
    }

    /// The command that runs Debian's PgBouncer in this server's folder, installing it if need be.
    pub fn pgbouncer(&self) -> Result<Command> {
        let program = Path::new("/usr/sbin/pgbouncer");
        if !program.exists() {
            install_packages("pgbouncer")?;
        }
        Ok(self.as_owner(program))
    }

    /// One of PostgreSQL's programs, as the superuser. Returns what it printed.
    pub fn run(&self, program: &str, arguments: &str) -> Result<String> {
        let what = format!("run {program}");
        step::read(&what, self.command(program).args(arguments.split(' ')))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.as_owner(&self.programs.join(program));
        command.env_clear().envs([
            ("PGHOST", "127.0.0.1"),
            ("PGPORT", &self.port.to_string()),
            ("PGUSER", "admin"),
            ("PGPASSWORD", Self::PASSWORD),
            ("PGDATABASE", "postgres"),
            ("LC_ALL", "C"),
        ]);
        command
    }

    fn as_owner(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Some(mut server) = self.server.take() {
            drop(kill_process(Pid::from_child(&server), Signal::QUIT).map(|()| server.wait()));
        }
    }
}

/// The folder of PostgreSQL's programs, installed from Debian's packages if there is none.
fn programs() -> Result<PathBuf> {
    let find = || {
        let versions = fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .flatten();
        let on_path = std::env::var_os("PATH").unwrap_or_default();
        let folders = versions.map(|version| version.path().join("bin"));
        let mut folders = folders.chain(std::env::split_paths(&on_path));
        folders.find(|folder| folder.join("initdb").exists())
    };
    if find().is_none() {
        install_packages("postgresql openssl")?;
    }
    find().context("PostgreSQL's initdb is missing; put its folder on PATH")
}

/// Installs Debian's packages of these names.
fn install_packages(packages: &str) -> Result<()> {
    for arguments in ["update -qq", &format!("install -y -qq {packages}")] {
        let mut apt = Command::new("apt-get");
        // Other suites may be installing packages too.
        apt.args(["-o", "DPkg::Lock::Timeout=300"]);
        apt.args(arguments.split(' '))
            .env("DEBIAN_FRONTEND", "noninteractive");
        step::run(&format!("install {packages}, which takes root"), &mut apt)?;
    }
    Ok(())
}
