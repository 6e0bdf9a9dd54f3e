//! The wheel that holds the binary and the client, used with no Rust on the path.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Site, trial};
use crate::python::Venv;
use crate::step;

const REQUIREMENTS: &str = "tools/xtask/assets/dist/requirements.txt";

pub async fn build_and_try(site: &Site<'_>) -> Result<()> {
    let tools = Venv::new(site.workspace, REQUIREMENTS)?;
    let wheel = build(site, &tools)?;

    let environment = site.path("venv");
    let mut create = tools.module("venv");
    step::run("make a Python environment", create.arg(&environment))?;
    let mut pip = site.workspace.command(environment.join("bin/pip"));
    pip.args(["install", "--quiet"]).arg(&wheel);
    step::run("install the wheel with pip", &mut pip)?;
    let binary = environment.join("bin/askbridge");
    trial::run("the wheel, with pip", &binary).await?;
    fs::copy(&binary, site.out.join("askbridge"))?;
    trial::run_client(&binary, &environment.join("bin/python")).await?;

    trial::run("the wheel, with uvx", &through_uvx(site, &tools, &wheel)?).await?;

    let mut pipx = tools.module("pipx");
    pipx.args(["install", "--quiet"]).arg(&wheel);
    for name in ["PIPX_HOME", "PIPX_BIN_DIR", "PIPX_MAN_DIR"] {
        pipx.env(name, site.path(name));
    }
    step::run("install the wheel with pipx", &mut pipx)?;
    trial::run("the wheel, with pipx", &site.path("PIPX_BIN_DIR/askbridge")).await
}

fn build(site: &Site<'_>, tools: &Venv<'_>) -> Result<PathBuf> {
    let folder = site.path("wheels");
    let mut maturin = site.workspace.command(tools.program("maturin"));
    maturin.args(["build", "--profile=dist", "--locked", "--out"]);
    site.build_in(&site.source().join("python"), maturin.arg(&folder));
    step::run("build the wheel", &mut maturin)?;
    let built = fs::read_dir(folder)?
        .next()
        .context("there is no wheel")??;
    let (name, version) = (built.file_name(), env!("CARGO_PKG_VERSION"));
    ensure!(
        name.to_string_lossy()
            .starts_with(&format!("askbridge-{version}-py3-none-")),
        "{name:?} is not version {version} for every Python 3; mend python/pyproject.toml"
    );
    let wheel = site.out.join(name);
    fs::copy(built.path(), &wheel)?;
    Ok(wheel)
}

/// A script that runs each command through `uvx`.
fn through_uvx(site: &Site<'_>, tools: &Venv<'_>, wheel: &Path) -> Result<PathBuf> {
    let quoted = |path: &Path| format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
    let text = format!(
        "#!/bin/sh\nexec {} --cache-dir {} --python {} --from {} askbridge \"$@\"\n",
        quoted(&tools.program("uvx")),
        quoted(&site.path("uv-cache")),
        quoted(&tools.program("python")),
        quoted(wheel),
    );
    let script = site.path("through-uvx");
    fs::write(&script, text)?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
    let mut first = site.workspace.command(&script);
    step::run("fetch the client's dependencies", first.arg("--version"))?;
    // The trial's empty environment has no settings for the network.
    let offline = fs::read_to_string(&script)?.replace(" --cache-dir", " --offline --cache-dir");
    fs::write(&script, offline)?;
    Ok(script)
}
