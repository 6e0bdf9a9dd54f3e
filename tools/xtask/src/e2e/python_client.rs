//! The client in `python/`, against the real binary. Its wheel is tried by `cargo xtask dist`.

use std::process::Command;

use anyhow::Result;

use crate::python::Venv;
use crate::step;
use crate::workspace::{Profile, Workspace};

const LINK: &str = "import pathlib, site, sys
pathlib.Path(site.getsitepackages()[0], 'askbridge.pth').write_text(sys.argv[1])";

pub async fn run(workspace: &Workspace) -> Result<()> {
    let venv = environment(workspace)?;
    let mut pytest = pytest(workspace, &venv, ["langgraph", "openhands"])?;
    step::run("pass pytest", pytest.arg("python/tests"))
}

/// pytest, in an environment that is given the package with these extras.
pub fn pytest(workspace: &Workspace, venv: &Venv<'_>, extras: [&str; 2]) -> Result<Command> {
    let binary = workspace.binary(Profile::Debug)?;
    // Offline, so that the pins must meet the package's own requirements.
    let mut requirements = venv.install()?;
    requirements.args(["--offline", "-r", "python/pyproject.toml"]);
    requirements.args(extras.map(|extra| format!("--extra={extra}")));
    step::run("meet the package's requirements", &mut requirements)?;
    // Linked, since installing it would build the release binary.
    let mut link = venv.python();
    link.args(["-c", LINK]).arg(workspace.root.join("python"));
    step::run("link the package", &mut link)?;
    let mut pytest = venv.module("pytest");
    pytest.args(["--quiet", "-p", "no:cacheprovider"]);
    pytest.env("ASKBRIDGE_BINARY", binary);
    Ok(pytest)
}

/// Needs this suite's environment, which has the packages that the source imports.
pub fn check_types(workspace: &Workspace) -> Result<()> {
    let mut mypy = environment(workspace)?.module("mypy");
    mypy.current_dir(workspace.root.join("python"));
    mypy.arg("--cache-dir");
    step::run("pass mypy", mypy.arg(workspace.folder("mypy-client")?))
}

/// OpenHands needs a newer Python than the rest.
pub fn environment(workspace: &Workspace) -> Result<Venv<'_>> {
    Venv::of_version(workspace, "python/tests/requirements.txt", "3.12")
}
