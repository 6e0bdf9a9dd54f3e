//! Where things are, and cargo run from inside cargo.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::step;

/// Gives each suite's process the debug binary, which is built once for them all.
pub const BUILT: &str = "XTASK_BUILT_BINARY";

pub struct Workspace {
    pub root: PathBuf,
    target: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    Debug,
    Release,
    /// The whole-program build of wheels and archives.
    Dist,
}

impl Profile {
    pub fn release_if(is_release: bool) -> Self {
        if is_release {
            Self::Release
        } else {
            Self::Debug
        }
    }
}

/// What `cargo run` tells a program about its package. Build scripts such as ring's watch these,
/// so passing them on would rebuild those crates at every change between outer and inner cargo.
const PACKAGE_VARIABLES: [&str; 7] = [
    "CARGO_PKG_",
    "CARGO_MANIFEST_",
    "CARGO_CFG_",
    "CARGO_BIN_NAME",
    "CARGO_CRATE_NAME",
    "CARGO_PRIMARY_PACKAGE",
    "OUT_DIR",
];

impl Workspace {
    /// Asks cargo, so that `CARGO_TARGET_DIR` and its other settings count.
    pub fn find() -> Result<Self> {
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        let metadata = step::read("find the workspace", cargo().args(arguments))?;
        let metadata: Value = serde_json::from_str(&metadata)?;
        let path = |key: &str| {
            let path = metadata[key].as_str().map(PathBuf::from);
            path.with_context(|| format!("cargo metadata gave no {key}"))
        };
        Ok(Self {
            root: path("workspace_root")?,
            target: path("target_directory")?,
        })
    }

    /// Builds `askbridge`, and returns its path.
    pub fn binary(&self, profile: Profile) -> Result<PathBuf> {
        if let Some(built) = env::var_os(BUILT).filter(|_| profile == Profile::Debug) {
            return Ok(built.into());
        }
        let mut build = match profile {
            Profile::Debug => self.cargo("build"),
            // Alone, as users build it, without the features that only tests need.
            Profile::Release => self.cargo_with(&["build", "--release"]),
            Profile::Dist => self.cargo_with(&["build", "--profile=dist"]),
        };
        build.arg("--bin=askbridge");
        executable(build)
    }

    /// Always for the whole workspace: `-p` resolves other features, and rebuilds dependencies.
    pub fn cargo(&self, subcommand: &str) -> Command {
        self.cargo_with(&[subcommand, "--workspace"])
    }

    pub fn cargo_with(&self, arguments: &[&str]) -> Command {
        let mut command = cargo();
        command.args(arguments);
        command.env("CARGO_TARGET_DIR", &self.target);
        command.current_dir(&self.root);
        command
    }

    /// A program that runs in the root of the workspace.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root);
        command
    }

    /// A folder under `target/xtask` that outlives the run.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.target.join("xtask").join(name);
        fs::create_dir_all(&folder).with_context(|| format!("creating {}", folder.display()))?;
        Ok(folder)
    }

    /// Waits for any other process that holds this name, and holds it until the file is dropped.
    pub fn lock(&self, name: &str) -> Result<File> {
        let file = File::create(self.folder("locks")?.join(name))?;
        file.lock().with_context(|| format!("locking {name}"))?;
        Ok(file)
    }

    /// The folder of a conda-forge package's programs, which is fetched on first use.
    pub fn conda(&self, package: &str, version: &str) -> Result<PathBuf> {
        let name = format!("{package}-{version}");
        let _lock = self.lock(&name)?;
        let prefix = self.folder("conda")?.join(name);
        let stamp = prefix.join("made-at.txt");
        // An environment holds its own path, and breaks when it is moved.
        let place = prefix.display().to_string();
        if !fs::read_to_string(&stamp).is_ok_and(|old| old == place) {
            drop(fs::remove_dir_all(&prefix));
            let mut create = Command::new("micromamba");
            create.args(["create", "-q", "-y", "-c", "conda-forge", "-p"]);
            create.arg(&prefix).arg(format!("{package}={version}"));
            step::run(&format!("fetch {package}"), &mut create).with_context(|| {
                format!("install {package} {version}, or micromamba to have it fetched")
            })?;
            fs::write(stamp, place)?;
        }
        Ok(prefix.join("bin"))
    }

    /// Third-party data that is kept outside the repository.
    pub fn shared(&self, part: &str) -> Result<PathBuf> {
        let named = env::var_os("ASKBRIDGE_SHARED").filter(|name| !name.is_empty());
        let shared = named.map_or_else(|| self.root.join("../shared"), PathBuf::from);
        let path = std::path::absolute(shared.join(part))?;
        ensure!(
            path.exists(),
            "{} is missing: set ASKBRIDGE_SHARED to the folder that holds {part} \
             (see docs/testing.md)",
            path.display()
        );
        Ok(path)
    }
}

/// Runs a `cargo build` of one program, and returns its path.
pub fn executable(mut build: Command) -> Result<PathBuf> {
    let messages = step::read(
        "build",
        build.arg("--message-format=json-render-diagnostics"),
    )?;
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo named no executable")
}

fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    forget_package(&mut command);
    command
}

/// For a program that runs cargo.
pub fn forget_package(command: &mut Command) {
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if PACKAGE_VARIABLES
            .iter()
            .any(|start| text.starts_with(start))
        {
            command.env_remove(&name);
        }
    }
}
