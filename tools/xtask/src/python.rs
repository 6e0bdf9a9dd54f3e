//! Python environments under `target/`, each made from a pinned requirements file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::step;
use crate::workspace::Workspace;

/// Pins uv, which installs all the others.
const INSTALLER: &str = "tools/xtask/assets/installer.txt";

pub struct Venv<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
}

impl<'a> Venv<'a> {
    /// Reused while `requirements`, a path from the workspace's root, is unchanged.
    pub fn new(workspace: &'a Workspace, requirements: &str) -> Result<Self> {
        Self::on(workspace, requirements, || Ok("python3".into()))
    }

    /// As [`Self::new`], for packages that need a version such as `3.12`.
    pub fn of_version(workspace: &'a Workspace, requirements: &str, version: &str) -> Result<Self> {
        Self::on(workspace, requirements, || find(workspace, version))
    }

    /// `base` gives the interpreter that a new environment is made from.
    fn on(
        workspace: &'a Workspace,
        requirements: &str,
        base: impl FnOnce() -> Result<PathBuf>,
    ) -> Result<Self> {
        let pins = fs::read_to_string(workspace.root.join(requirements))
            .with_context(|| format!("reading {requirements}"))?;
        let name = requirements.trim_end_matches(".txt").replace('/', "-");
        let _lock = workspace.lock(&name)?;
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
        let mut create = workspace.command(base()?);
        create.args(["-m", "venv", "--clear"]).arg(&venv.folder);
        let mut install = if requirements == INSTALLER {
            let mut pip = venv.module("pip");
            pip.args(["install", "--quiet", "--disable-pip-version-check"]);
            pip
        } else {
            create.arg("--without-pip");
            venv.install()?
        };
        step::run("make a Python environment (python3-venv)", &mut create)?;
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

    /// `uv pip install`, into this environment.
    pub fn install(&self) -> Result<Command> {
        let mut uv = Self::new(self.workspace, INSTALLER)?.module("uv");
        uv.args(["--quiet", "pip", "install", "--python"]);
        uv.arg(self.interpreter());
        Ok(uv)
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.folder.join("bin").join(name)
    }

    fn interpreter(&self) -> PathBuf {
        self.program("python")
    }
}

/// The machine's own Python of that version, or else a fetched one.
fn find(workspace: &Workspace, version: &str) -> Result<PathBuf> {
    let mut own = workspace.command(format!("python{version}"));
    // pyenv's `python3.12` runs only while that version is chosen.
    own.env("PYENV_VERSION", version);
    own.args(["-c", "import sys; print(sys.executable)"]);
    if let Ok(path) = step::read("find Python", &mut own) {
        return Ok(Path::new(path.trim()).to_owned());
    }
    Ok(workspace.conda("python", version)?.join("python"))
}
