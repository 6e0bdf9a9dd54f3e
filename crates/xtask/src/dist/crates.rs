//! The binary, built from nothing but what a registry would hold.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Site;
use crate::step;
use crate::workspace::executable;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn build(site: &Site<'_>) -> Result<PathBuf> {
    let unpacked = site.path("crates");
    fs::create_dir_all(unpacked.join(".cargo"))?;
    // The patches stand in for the registry, where nothing is published.
    let mut settings = release_profile(site)? + "\n[patch.crates-io]\n";
    for name in package(site)? {
        let folder = format!("{name}-{VERSION}");
        let archive = site.out.join(format!("{folder}.crate"));
        fs::copy(
            site.target.join(format!("package/{folder}.crate")),
            &archive,
        )?;
        // With today's dates: the archive's fixed ones would let cargo reuse an older build.
        let mut tar = Command::new("tar");
        tar.arg("-xmzf").arg(&archive).current_dir(&unpacked);
        step::run("unpack a crate", &mut tar)?;
        for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
            let is_there = unpacked.join(&folder).join(file).is_file();
            ensure!(is_there, "{name} lacks {file}");
        }
        if name != "askbridge" {
            settings += &format!("{name} = {{ path = \"{folder}\" }}\n");
        }
    }
    fs::write(unpacked.join(".cargo/config.toml"), settings)?;
    let main = unpacked.join(format!("askbridge-{VERSION}"));
    executable(site.cargo(&main, &["build", "--release"]))
}

/// Returns the names of the crates that ship.
fn package(site: &Site<'_>) -> Result<Vec<String>> {
    let source = site.source();
    let arguments = ["metadata", "--no-deps", "--format-version=1"];
    let metadata = step::read("list the crates", &mut site.cargo(&source, &arguments))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    // Verifying would build each crate apart, with features of its own. They are built together.
    let arguments = ["package", "--quiet", "--workspace", "--no-verify"];
    let (mut command, mut shipped) = (site.cargo(&source, &arguments), Vec::new());
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let name = package["name"].as_str().context("a crate has no name")?;
        match package["publish"] {
            Value::Null => shipped.push(name.to_owned()),
            _ => drop(command.args(["--exclude", name])),
        }
    }
    step::run("package the crates", &mut command)?;
    Ok(shipped)
}

/// A package carries no profile, and with another one every dependency would be built again.
fn release_profile(site: &Site<'_>) -> Result<String> {
    let manifest = fs::read_to_string(site.source().join("Cargo.toml"))?;
    let tables = (manifest.split("\n[")).filter(|table| table.starts_with("profile.release"));
    Ok(tables.map(|table| format!("\n[{table}")).collect())
}
