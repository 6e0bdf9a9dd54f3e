//! The Python source, by `ruff.toml` and `mypy.ini`, and the JavaScript, by eslint and tsc.

use anyhow::Result;

use super::judges::REQUIREMENTS;
use super::mcp::PACKAGE;
use super::{approval, other_agents, python_client};
use crate::node::Node;
use crate::python::Venv;
use crate::step;
use crate::workspace::Workspace;

pub async fn run(workspace: &Workspace) -> Result<()> {
    // mypy needs the packages that the judges import.
    let venv = Venv::new(workspace, REQUIREMENTS)?;
    let check = ["check", "--no-cache"];
    step::run("pass ruff", venv.module("ruff").args(check))?;
    let format = ["format", "--check", "--no-cache"];
    step::run("pass ruff's format", venv.module("ruff").args(format))?;
    let mut mypy = venv.module("mypy");
    mypy.arg("--cache-dir").arg(workspace.folder("mypy")?);
    step::run("pass mypy", &mut mypy)?;
    let node = Node::new(workspace, PACKAGE)?;
    let mut eslint = node.command("eslint");
    eslint
        .arg("--config")
        .arg(node.folder.join("eslint.config.js"));
    step::run("pass eslint", eslint.current_dir(&workspace.root))?;
    let mut tsc = node.command("tsc");
    tsc.args(["--project", "crates/server/assets"]);
    step::run("pass tsc", tsc.current_dir(&workspace.root))?;
    approval::check_types(workspace, &node)?;
    let types = Node::new(workspace, other_agents::PACKAGE)?
        .folder
        .join("node_modules/@types");
    let mut tsc = node.command("tsc");
    tsc.args(["--project", "crates/agents/assets", "--typeRoots"])
        .arg(types);
    step::run(
        "pass tsc on the OpenCode plugin",
        tsc.current_dir(&workspace.root),
    )?;
    python_client::check_types(workspace)
}
