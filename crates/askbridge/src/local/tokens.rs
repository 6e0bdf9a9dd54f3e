//! The tokens that the bridge keeps in its data folder.

use std::fs;
use std::io;
use std::path::Path;

use crate::files;

pub const AGENT_TOKEN: &str = "agent.token";
pub const ADMIN_TOKEN: &str = "admin.token";
pub const CONTROL_TOKEN: &str = "control.token";

/// Returns the token in the data folder's file of this name, and creates it on first use.
pub fn own_token(data_dir: &Path, name: &str) -> io::Result<String> {
    let path = data_dir.join(name);
    match fs::read_to_string(&path) {
        Ok(token) if !token.trim().is_empty() => return Ok(token.trim().to_owned()),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let token = new_token();
    files::replace(&path, &format!("{token}\n")).map(|()| token)
}

pub fn new_token() -> String {
    format!("abk_{}", hex::encode(rand::random::<[u8; 24]>()))
}
