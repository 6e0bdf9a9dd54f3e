//! Reads text files in the encodings that editors use, and replaces files safely.

use std::fs::DirBuilder;
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::Context;

/// The largest file that is read, in bytes. It is far above any valid request or configuration, and
/// makes a wrong path fail quickly.
const LARGEST_FILE: u64 = 8 * 1024 * 1024;

/// Reads UTF-8, or UTF-16 with a byte-order mark. `-` is standard input.
pub fn read_text(path: &Path) -> io::Result<String> {
    decode(&read_bytes(path)?)
        .ok_or_else(|| io::Error::other("its encoding is not known; save it as UTF-8"))
}

/// Works like [`read_text`], and names the path in the error.
pub fn read_named(path: &Path) -> anyhow::Result<String> {
    read_text(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(std::fs::File::open(path)?),
    };
    let mut bytes = Vec::new();
    source.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other("it is over 8 MiB"));
    }
    Ok(bytes)
}

/// Writes the file whole or not at all. A new file is private. An existing file keeps its mode, and
/// a link to it stays a link.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = if path.is_symlink() {
        path.canonicalize()?
    } else {
        std::path::absolute(path)?
    };
    let folder = path.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
        // Only root can give a file away, and only root needs to.
        drop(fchown(file.as_file(), Some(old.uid()), Some(old.gid())));
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    std::fs::File::open(folder)?.sync_all()
}

/// Makes the folder and any parents that it lacks, for this user alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn home() -> anyhow::Result<PathBuf> {
    etcetera::home_dir().context("cannot find your home folder; set HOME")
}

/// Guesses how pasting damaged a line that cannot be parsed. The result ends an error message, and
/// is empty if nothing is suspect.
pub fn pasted_cause(text: &str, line: usize) -> &'static str {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let is_odd_space = |c: char| (!c.is_ascii() && c.is_whitespace()) || c == '\u{200B}';
    if text.trim().is_empty() {
        "; the file is empty"
    } else if line.trim_start().starts_with("```") {
        "; the line is a Markdown code fence, so remove it"
    } else if matches!(line.trim_start().get(..2), Some("//" | "/*")) {
        "; the line is a kind of comment that this format lacks, so remove it"
    } else if line.contains(['“', '”', '„', '‘', '’']) {
        "; the line has curly quotes, so check that its strings are in straight ones (\")"
    } else if line.contains(is_odd_space) {
        "; the line has a non-breaking or invisible space, so type its spaces again"
    } else {
        ""
    }
}

fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without its mark can pass for UTF-8 that is full of zeros.
    (!is_malformed && !text.contains('\0')).then(|| text.into_owned())
}
