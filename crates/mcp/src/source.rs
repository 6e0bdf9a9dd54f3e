//! Saying on a card where an agent is working.

use std::fs;
use std::path::Path;

use askbridge_api::receipt::sha256;
use askbridge_core::text::{excerpt, one_line};

/// Builds a card's source line: the client, the folder, the branch, and a tag that tells
/// conversations in one folder apart.
pub fn source(client: Option<&str>, folder: Option<&Path>, context: &str) -> String {
    let short = |text: &str| excerpt(&one_line(text), 50);
    let name = folder.and_then(Path::file_name);
    let parts = [
        client.map(short),
        name.map(|name| short(&name.to_string_lossy())),
        folder
            .and_then(branch)
            .map(|name| format!("branch {}", short(&name))),
        Some(format!("session {}", &sha256(context)[..6])),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// The current Git branch. It is read from Git's files, since running `git` in a folder can run
/// that folder's own programs.
fn branch(folder: &Path) -> Option<String> {
    let root = folder.ancestors().find(|dir| dir.join(".git").exists())?;
    let git = match fs::read_to_string(root.join(".git")) {
        Ok(link) => root.join(link.strip_prefix("gitdir:")?.trim()),
        Err(_) => root.join(".git"),
    };
    let head = fs::read_to_string(git.join("HEAD")).ok()?;
    let name = head.trim().strip_prefix("ref: refs/heads/")?;
    // A repository that keeps its references in tables has only this placeholder there.
    (name != ".invalid").then(|| name.to_owned())
}
