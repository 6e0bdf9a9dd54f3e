//! The package in `python/`, installed as a user would have it, against the real binary.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::python::Venv;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub async fn run(workspace: &Workspace) -> Result<()> {
    let binary = workspace.binary(Profile::Debug)?;
    let mut pytest = module(workspace, "pytest")?;
    pytest.args(["--quiet", "-p", "no:cacheprovider", "python/tests"]);
    step::run("pass pytest", pytest.env("ASKBRIDGE_BINARY", binary))
}

/// Needs this suite's environment, which has the packages that the source imports.
pub fn check_types(workspace: &Workspace) -> Result<()> {
    let mut mypy = module(workspace, "mypy")?;
    mypy.current_dir(workspace.root.join("python"));
    mypy.arg("--cache-dir");
    step::run("pass mypy", mypy.arg(workspace.folder("mypy-client")?))
}

fn module(workspace: &Workspace, name: &str) -> Result<Command> {
    let mut command = workspace.command(install(workspace)?);
    command.args(["-E", "-X", "utf8", "-m", name]);
    Ok(command)
}

/// Returns the interpreter. Not a [`Venv`], since OpenHands needs a newer Python than the rest.
fn install(workspace: &Workspace) -> Result<PathBuf> {
    let installer = Venv::new(workspace, "python/tests/installer.txt")?;
    let folder = workspace.folder("venvs")?.join("python-client");
    let interpreter = folder.join("bin/python");
    let uv = |arguments: &[&str]| {
        let mut command = installer.module("uv");
        command.args(["--quiet", "--no-python-downloads"]);
        command.args(arguments).env("VIRTUAL_ENV", &folder);
        command
    };
    if !interpreter.exists() {
        let mut create = uv(&["venv", "--clear", "--python=3.12"]);
        // pyenv's `python3.12` runs only while that version is chosen.
        create.arg(&folder).env("PYENV_VERSION", "3.12");
        step::run("find Python 3.12", &mut create)?;
    }
    let mut pins = uv(&["pip", "sync", "python/tests/requirements.txt"]);
    step::run("install the pins", &mut pins)?;
    // Offline, so that the pins must meet the package's own requirements.
    let mut package = uv(&["pip", "install", "--offline", "--no-build-isolation"]);
    package.args([
        "--reinstall-package=askbridge",
        "./python[langgraph,openhands]",
    ]);
    step::run("install the package", &mut package)?;
    Ok(interpreter)
}
