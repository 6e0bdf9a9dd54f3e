//! The package in `python/`, installed as a user would have it, against the real binary.

use anyhow::Result;

use crate::python::Venv;
use crate::step;
use crate::workspace::{Profile, Workspace};

pub async fn run(workspace: &Workspace) -> Result<()> {
    let binary = workspace.binary(Profile::Debug)?;
    let venv = environment(workspace)?;
    // Offline, so that the pins must meet the package's own requirements.
    let mut package = venv.install()?;
    package.args(["--offline", "--no-build-isolation"]);
    package.arg("--reinstall-package=askbridge");
    package.arg("./python[langgraph,openhands]");
    step::run("install the package", &mut package)?;
    let mut pytest = venv.module("pytest");
    pytest.args(["--quiet", "-p", "no:cacheprovider", "python/tests"]);
    step::run("pass pytest", pytest.env("ASKBRIDGE_BINARY", binary))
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
