//! The binary, built from nothing but what a registry would hold.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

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
        // Files get today's date, since the archive's fixed one would let cargo reuse an older build.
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

/// Returns the names of the crates that the binary is made of.
fn package(site: &Site<'_>) -> Result<BTreeSet<String>> {
    let source = site.source();
    // Verifying would build each crate apart, with features of its own. They are built together.
    let arguments = ["package", "--quiet", "--workspace", "--no-verify"];
    step::run("package the crates", &mut site.cargo(&source, &arguments))?;
    let arguments = [
        "tree",
        "--edges=normal",
        "--depth=workspace",
        "--prefix=none",
    ];
    let tree = step::read("list the crates", &mut site.cargo(&source, &arguments))?;
    let names = tree.lines().filter_map(|line| line.split(' ').next());
    Ok(names.map(str::to_owned).collect())
}

/// A package carries no profile, and with another one every dependency would be built again.
fn release_profile(site: &Site<'_>) -> Result<String> {
    let manifest = fs::read_to_string(site.source().join("Cargo.toml"))?;
    let tables = manifest
        .split("\n[")
        .filter(|table| table.starts_with("profile.release"));
    Ok(tables.map(|table| format!("\n[{table}")).collect())
}
