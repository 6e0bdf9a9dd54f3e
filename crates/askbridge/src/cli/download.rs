//! `askbridge files`, and saving the files that people sent.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use askbridge_api::receipt::sha256;
use askbridge_api::{AskView, Author, FileView, check_file_name};
use clap::Args;

use crate::client::Client;
use crate::files;
use crate::terminal::{print, say};

/// How much of a file's hash starts the name that it is saved under.
const HASH_DIGITS: usize = 8;

#[derive(Args)]
pub struct Files {
    /// The ask's id or code
    id: String,
    /// Where to save them
    #[arg(default_value = ".")]
    folder: PathBuf,
}

impl Files {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let ask = client.get(&self.id).await?;
        let saved = save_all(client, &ask, &self.folder).await?;
        if saved.is_empty() {
            say(format!("Nobody has sent a file with #{}.", ask.code));
        }
        saved
            .iter()
            .try_for_each(|path| print(&path.to_string_lossy()))
    }
}

/// The files of the answers, and then those of people's comments.
pub fn sent_by_people(ask: &AskView) -> impl Iterator<Item = &FileView> {
    let answered = ask.answers.iter().flat_map(|answer| &answer.attachments);
    let comments = ask.comments.iter().filter(|c| c.from == Author::Person);
    answered.chain(comments.flat_map(|comment| &comment.attachments))
}

pub async fn save_all(
    client: &Client,
    ask: &AskView,
    folder: &Path,
) -> anyhow::Result<Vec<PathBuf>> {
    let mut saved = Vec::new();
    for file in sent_by_people(ask) {
        let cannot = || format!("cannot save {:?} in {}", file.name, folder.display());
        let path = save(client, ask, file, folder).await.with_context(cannot)?;
        if !saved.contains(&path) {
            saved.push(path);
        }
    }
    Ok(saved)
}

/// The sender chose the name, so a part of the hash goes before it. The file then replaces no other,
/// and no tool takes it for its own, as one might take `Makefile` or `.envrc`.
async fn save(
    client: &Client,
    ask: &AskView,
    file: &FileView,
    folder: &Path,
) -> anyhow::Result<PathBuf> {
    check_file_name(&file.name).map_err(|mend| anyhow!("its name {mend}"))?;
    let content = client.file(&ask.id, &file.sha256).await?;
    let hash = sha256(&content);
    ensure!(hash == file.sha256, "it was changed on its way here");
    // A name of 100 characters can be longer than the 255 bytes that a file system allows.
    let name = &file.name[file
        .name
        .ceil_char_boundary(file.name.len().saturating_sub(240))..];
    let path = folder.join(format!("{}-{name}", &hash[..HASH_DIGITS]));
    files::create_private_folder(folder)?;
    let mut written = tempfile::NamedTempFile::new_in(folder)?;
    written.write_all(&content)?;
    written.persist(&path)?;
    Ok(path)
}
