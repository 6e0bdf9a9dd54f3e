//! Node packages under `target/`, each installed from its lock file.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::step;
use crate::workspace::Workspace;

/// The MCP conformance suite needs it.
const LEAST_VERSION: u32 = 22;

/// A copy of a package, so that `node_modules` stays out of the source tree.
pub struct Node {
    pub folder: PathBuf,
    /// A `PATH` with the package's programs and a recent enough `node` on it.
    pub path: OsString,
}

impl Node {
    /// `package` is a flat folder, given from the workspace's root. Its dependencies are reused
    /// while its lock file is unchanged.
    pub fn new(workspace: &Workspace, package: &str) -> Result<Self> {
        let name = package.replace('/', "-");
        let _lock = workspace.lock(&name)?;
        let folder = workspace.folder(&format!("node/{name}"))?;
        let files = fs::read_dir(workspace.root.join(package));
        for file in files.with_context(|| format!("reading {package}"))? {
            let file = file?;
            let copy = folder.join(file.file_name());
            // Another suite may be reading the copy.
            if file.file_type()?.is_file() && fs::read(&copy).ok() != Some(fs::read(file.path())?) {
                fs::copy(file.path(), copy)?;
            }
        }
        let own = [Some(folder.join("node_modules/.bin")), runtime(workspace)?];
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(
            own.into_iter()
                .flatten()
                .chain(env::split_paths(&inherited)),
        )?;
        let node = Self { folder, path };

        let lock = fs::read(node.folder.join("package-lock.json"))?;
        let stamp = node.folder.join("node_modules/made-from.json");
        if !fs::read(&stamp).is_ok_and(|old| old == lock) {
            println!("installing {package}");
            let install = ["ci", "--ignore-scripts", "--no-audit", "--no-fund"];
            step::run("install the pins", node.command("npm").args(install))?;
            // Written last, so that an interrupted install is made again.
            fs::write(stamp, lock)?;
        }
        Ok(node)
    }

    /// `node`, `npm` or one of the package's programs, in the copy's folder.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", &self.path).current_dir(&self.folder);
        command
    }
}

/// The folder of a fetched `node`, if the one on the path is missing or too old.
fn runtime(workspace: &Workspace) -> Result<Option<PathBuf>> {
    let major = ["-p", "process.versions.node.split('.')[0]"];
    let printed = step::read("run node", Command::new("node").args(major));
    if printed.is_ok_and(|major| major.trim().parse().is_ok_and(|m: u32| m >= LEAST_VERSION)) {
        return Ok(None);
    }
    workspace
        .conda("nodejs", &LEAST_VERSION.to_string())
        .map(Some)
}
