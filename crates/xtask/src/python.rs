//! Python environments under `target/`, each made from a pinned requirements file.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::step;
use crate::workspace::Workspace;

pub struct Venv<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
}

impl<'a> Venv<'a> {
    /// Reused while `requirements`, a path from the workspace's root, is unchanged.
    pub fn new(workspace: &'a Workspace, requirements: &str) -> Result<Self> {
        let pins = fs::read_to_string(workspace.root.join(requirements))
            .with_context(|| format!("reading {requirements}"))?;
        let name = requirements.trim_end_matches(".txt").replace('/', "-");
        let folder = workspace.folder("venvs")?.join(name);
        // An environment holds its own path, and breaks when it is moved.
        let stamp = format!("{}\n{pins}", folder.display());
        let stamp_file = folder.join("made-from.txt");
        let venv = Self { workspace, folder };
        let is_current = fs::read_to_string(&stamp_file).is_ok_and(|old| old == stamp);
        if is_current && venv.interpreter().exists() {
            return Ok(venv);
        }

        println!("installing {requirements}");
        let mut create = workspace.command("python3");
        create.args(["-m", "venv", "--clear"]).arg(&venv.folder);
        step::run("make a Python environment (python3-venv)", &mut create)?;
        let mut install = venv.module("pip");
        install.args(["install", "--quiet", "--disable-pip-version-check"]);
        step::run("install the pins", install.args(["-r", requirements]))?;
        // Written last, so that an interrupted install is made again.
        fs::write(stamp_file, stamp)?;
        Ok(venv)
    }

    /// The interpreter, in the workspace's root, deaf to `PYTHON*` variables.
    pub fn python(&self) -> Command {
        let mut command = self.workspace.command(self.interpreter());
        command.args(["-E", "-X", "utf8"]);
        command
    }

    pub fn module(&self, name: &str) -> Command {
        let mut command = self.python();
        command.args(["-m", name]);
        command
    }

    fn interpreter(&self) -> PathBuf {
        self.folder.join("bin/python")
    }
}
