//! `askbridge service`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, bail, ensure};
use clap::{Args, Subcommand};

use crate::files;
use crate::local::Local;
use crate::service::{Definition, MARK, Manager};
use crate::terminal::{print, say};

/// The environment variables that decide where the bridge looks for files, where it listens, how
/// much it logs, and how it reaches other machines. Only a proxy's address may hold a secret.
pub const VARIABLES: &[&str] = &[
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "ASKBRIDGE_LISTEN",
    "ASKBRIDGE_LOG",
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "PGSSLMODE",
];

#[derive(Subcommand)]
pub enum Service {
    /// Start the bridge now and at each login, and again after a crash
    Install(Options),
    /// Stop the service and remove it. The configuration and the data stay
    Uninstall(Options),
}

#[derive(Args)]
pub struct Options {
    /// Show the file and the commands, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The service manager [default: launchd on macOS, else systemd]
    #[arg(long)]
    manager: Option<Manager>,
}

impl Service {
    pub async fn run(self, config: Option<&Path>) -> anyhow::Result<()> {
        let (Self::Install(options) | Self::Uninstall(options)) = &self;
        let manager = options.manager.unwrap_or(Manager::NATIVE);
        let installed = Installed::find(manager)?;
        match self {
            Self::Install(options) => installed.replace(config, options.dry_run).await,
            Self::Uninstall(options) => installed.remove(options.dry_run),
        }
    }
}

struct Installed {
    manager: Manager,
    file: PathBuf,
    /// The service file's text, or `None` if there is no service yet.
    text: Option<String>,
}

impl Installed {
    fn find(manager: Manager) -> anyhow::Result<Self> {
        let file = manager.file()?;
        let name = file.display();
        let text = match fs::read_to_string(&file) {
            Ok(text) if text.contains(MARK) => Some(text),
            Ok(_) => bail!("askbridge did not write {name}, and leaves it alone; move it away"),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => bail!("cannot read {name}: {error}"),
        };
        Ok(Self {
            manager,
            file,
            text,
        })
    }

    async fn replace(self, config: Option<&Path>, dry_run: bool) -> anyhow::Result<()> {
        let (manager, name) = (self.manager, self.file.display());
        let local = Local::find(config)?;
        let data_dir = &local.server.data_dir;
        let mut definition = definition(&local)?;
        check_as_service(&definition, &local)?;
        let commands = manager.commands();
        if dry_run {
            for (name, value) in &mut definition.variables {
                if name.to_lowercase().ends_with("_proxy") {
                    hide_login(value);
                }
            }
            let text = manager.text(&definition)?;
            let lines = [commands.enable, vec![commands.unload, commands.load]].concat();
            let lines = lines.join("\n");
            return print(&format!(
                "Would write {name}:\n\n{text}\nWould run:\n\n{lines}"
            ));
        }

        files::create_private_folder(data_dir)
            .with_context(|| format!("cannot make the data folder {}", data_dir.display()))?;
        // Links in the path can be resolved only now that the folder exists.
        definition.data_dir = plain(data_dir.canonicalize()?)?;
        files::replace(&self.file, &manager.text(&definition)?)
            .with_context(|| format!("cannot write {name}"))?;
        if let Err(error) = commands
            .enable
            .iter()
            .try_for_each(|line| manager.run(line))
        {
            // Left in place, the file would keep clients from starting the bridge.
            match &self.text {
                Some(old) => files::replace(&self.file, old)?,
                None => fs::remove_file(&self.file)?,
            }
            return Err(error.context("nothing was installed"));
        }
        drop(manager.run(&commands.unload));
        // A bridge that a client started would hold the data folder, so it is stopped first.
        local.stop().await?;
        manager.run(&commands.load)?;
        local.await_service(manager).await?;
        print(&format!(
            "Installed {name}.\nThe bridge is running, and {}.",
            manager.log(data_dir)
        ))?;
        if manager == Manager::Systemd {
            say("To keep it running while you are logged out, run: loginctl enable-linger");
        }
        Ok(())
    }

    fn remove(self, dry_run: bool) -> anyhow::Result<()> {
        let (commands, name) = (self.manager.commands(), self.file.display());
        if self.text.is_none() {
            return print(&format!("There is no {name} to remove."));
        }
        if dry_run {
            let disable = commands.disable;
            return print(&format!("Would run `{disable}`, and remove {name}."));
        }
        // The file is removed even if the manager cannot be reached, so that clients can start the
        // bridge again.
        let run = |line: &str| {
            if let Err(error) = self.manager.run(line) {
                say(format!("warning: {error:#}"));
            }
        };
        run(&commands.disable);
        fs::remove_file(&self.file).with_context(|| format!("cannot remove {name}"))?;
        commands.forget.as_deref().into_iter().for_each(run);
        print(&format!("Removed {name}. Open asks are kept."))
    }
}

fn definition(local: &Local) -> anyhow::Result<Definition> {
    let mut arguments = vec!["serve".to_owned()];
    if let Some(file) = &local.config {
        arguments.extend(["--config".to_owned(), plain(file)?]);
    }
    let variables = VARIABLES.iter().filter_map(|&name| {
        let value = env::var_os(name).filter(|value| !value.is_empty())?;
        // The usual error would quote the value.
        let value = plain(value).ok();
        let value =
            value.with_context(|| format!("{name} holds a control character or is not UTF-8"));
        Some(value.map(|value| (name, value)))
    });
    Ok(Definition {
        program: plain(env::current_exe()?)?,
        arguments,
        variables: variables.collect::<anyhow::Result<_>>()?,
        data_dir: plain(&local.server.data_dir)?,
    })
}

/// Checks the configuration with only the variables that the service will have.
fn check_as_service(definition: &Definition, local: &Local) -> anyhow::Result<()> {
    let Some(file) = &local.config else {
        return Ok(());
    };
    let mut check = Command::new(&definition.program);
    check.args(["check", "--config"]).arg(file);
    let variables = definition.variables.iter().cloned();
    let output = check.env_clear().envs(variables).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "the service could not start: {}\nA service does not get this shell's variables, so give \
         each secret in a file, as with `token_file`.",
        said.trim().trim_start_matches("error: ")
    );
    Ok(())
}

/// Masks the name and password in a proxy's address, which need not have a scheme.
fn hide_login(address: &mut String) {
    if let Some(end) = address.rfind('@') {
        let start = address[..end].find("://").map_or(0, |at| at + "://".len());
        address.replace_range(start..end, "••••••••");
    }
}

fn plain(text: impl AsRef<OsStr>) -> anyhow::Result<String> {
    let text = text.as_ref();
    let plain = text.to_str().filter(|t| !t.contains(char::is_control));
    plain
        .map(str::to_owned)
        .with_context(|| format!("{text:?} holds a control character or is not UTF-8; rename it"))
}
