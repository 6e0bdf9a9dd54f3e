//! Changes the configuration file, and keeps its comments and layout.

mod entry;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use toml_edit::{Decor, DocumentMut, Item, RawString, Table, TableLike};

pub use entry::{Entry, literal};

use super::reader::{did_you_mean, is_same_name};
use crate::files;

/// The file's text, as a tree that can be changed.
pub struct Document {
    path: PathBuf,
    tree: DocumentMut,
    has_crlf: bool,
}

/// A table of named tables.
#[derive(Clone, Copy)]
pub enum Section {
    Connections,
    People,
    Bindings,
    Agents,
}

impl Document {
    /// Reads the file. The document is empty if the file does not exist yet.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let source = if path.exists() {
            super::source(path)?
        } else {
            String::new()
        };
        super::check_without_secrets(path, &source)?;
        // The parser's message would quote the line, which may hold a token.
        let tree = source.replace("\r\n", "\n").parse();
        Ok(Self {
            path: path.to_owned(),
            tree: tree.map_err(|_| anyhow!("{} is not valid TOML", path.display()))?,
            has_crlf: source.contains("\r\n"),
        })
    }

    /// Reads, edits, checks and replaces the file, one command at a time. After an error, the
    /// file is as it was.
    pub fn change<T>(
        path: &Path,
        edit: impl FnOnce(&mut Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let cannot_write = || format!("cannot write {}", path.display());
        let _lock = lock_folder(path).with_context(cannot_write)?;
        let mut document = Self::read(path)?;
        let result = edit(&mut document)?;
        files::replace(path, &document.checked_text()?).with_context(cannot_write)?;
        Ok(result)
    }

    pub fn checked_text(&self) -> anyhow::Result<String> {
        let text = self.tree.to_string();
        self.shortfalls()?;
        Ok(if self.has_crlf {
            text.replace('\n', "\r\n")
        } else {
            text
        })
    }

    /// Says which bindings are short of responders, as far as that is known without the secrets.
    pub fn shortfalls(&self) -> anyhow::Result<Vec<String>> {
        super::check_without_secrets(&self.path, &self.tree.to_string())
            .context("nothing was changed, since with this change")
    }

    /// The person who has this account.
    pub fn owner_of(&mut self, account: &str) -> Option<String> {
        self.names_where(Section::People, |person| person.lists("accounts", account))
            .pop()
    }

    pub fn names(&self, section: Section) -> Vec<String> {
        let tables = self.tree.get(&self.key_of(section));
        let tables = tables.and_then(Item::as_table_like);
        let tables = tables.into_iter().flat_map(TableLike::iter);
        tables.map(|(name, _)| name.to_owned()).collect()
    }

    pub fn has(&self, section: Section, name: &str) -> bool {
        self.name_of(section, name).is_ok()
    }

    /// Returns the name in the letter case that the file uses.
    pub fn name_of(&self, section: Section, name: &str) -> anyhow::Result<String> {
        let names = self.names(section);
        let found = names.iter().find(|known| is_same_name(known, name));
        found.cloned().with_context(|| {
            let advice = did_you_mean(name, names.iter().map(String::as_str));
            format!("there is no {} `{name}`; {advice}", section.noun())
        })
    }

    pub fn entry(&mut self, section: Section, name: &str) -> anyhow::Result<Entry<'_>> {
        let (key, name) = (self.key_of(section), self.name_of(section, name)?);
        Entry::of(&mut self.tree[&key][&name])
    }

    /// The names of the entries that `wanted` accepts.
    pub fn names_where(
        &mut self,
        section: Section,
        wanted: impl Fn(&Entry<'_>) -> bool,
    ) -> Vec<String> {
        let mut names = self.names(section);
        names.retain(|name| self.entry(section, name).is_ok_and(|entry| wanted(&entry)));
        names
    }

    pub fn add(&mut self, section: Section, name: &str) -> anyhow::Result<Entry<'_>> {
        let noun = section.noun();
        ensure!(
            !self.has(section, name),
            "the {noun} `{name}` exists already"
        );
        self.entry_or_add(section, name)
    }

    pub fn entry_or_add(&mut self, section: Section, name: &str) -> anyhow::Result<Entry<'_>> {
        if !self.has(section, name) {
            let mut outer = Table::new();
            outer.set_implicit(true);
            let key = self.key_of(section);
            let is_inline = self.tree.entry(&key).or_insert(outer.into()).is_value();
            self.tree[&key][name] = if is_inline {
                toml_edit::value(toml_edit::InlineTable::new())
            } else {
                self.last_table().into()
            };
        }
        self.entry(section, name)
    }

    pub fn server(&mut self) -> anyhow::Result<Entry<'_>> {
        let key = spelled(self.tree.as_table(), "server");
        if !self.tree.contains_key(&key) {
            self.tree[&key] = self.last_table().into();
        }
        Entry::of(&mut self.tree[&key])
    }

    pub fn local_agent(&self) -> Option<String> {
        let server = self.tree.get(&spelled(self.tree.as_table(), "server"))?;
        let server = server.as_table_like()?;
        let name = server.get(&spelled(server, "local_agent"))?.as_str()?;
        self.name_of(Section::Agents, name.trim()).ok()
    }

    pub fn is_local_agent(&self, name: &str) -> bool {
        self.local_agent()
            .is_some_and(|local| is_same_name(&local, name))
    }

    /// Removes an entry. The comments above it stay, since they may be about the table before it or
    /// about the whole file.
    pub fn remove(&mut self, section: Section, name: &str) -> anyhow::Result<()> {
        let (key, name) = (self.key_of(section), &self.name_of(section, name)?);
        let outer = &mut self.tree[&key];
        let mut position = outer.as_table().and_then(Table::position);
        let outer = outer.as_table_like_mut().context("it is not a table")?;
        let mut above = outer
            .key(name)
            .map(|key| prefix(key.leaf_decor()))
            .unwrap_or_default();
        if let Some(Item::Table(table)) = outer.remove(name) {
            (above, position) = (prefix(table.decor()), table.position());
        }
        if !above.contains('#') {
            return Ok(());
        }
        let above = format!("{}\n", above.trim_end());
        let later = positions(&mut self.tree).into_iter();
        let Some(next) = later.filter(|other| Some(*other) > position).min() else {
            let trailing = above + raw(Some(self.tree.trailing()));
            self.tree.set_trailing(trailing);
            return Ok(());
        };
        each_header(&mut self.tree, &mut |table| {
            if table.position() == Some(next) {
                let both = format!("{above}{}", prefix(table.decor()));
                table.decor_mut().set_prefix(both);
            }
        });
        Ok(())
    }

    fn key_of(&self, section: Section) -> String {
        spelled(self.tree.as_table(), section.key())
    }

    /// Returns a new table that goes below everything, so that no comment ends up under the wrong
    /// header.
    fn last_table(&mut self) -> Table {
        let last = positions(&mut self.tree).into_iter().max();
        let is_first = self.tree.to_string().trim().is_empty();
        let mut above = raw(Some(self.tree.trailing())).trim_end().to_owned();
        above += match (is_first, above.is_empty()) {
            (true, _) => "",
            (false, true) => "\n",
            (false, false) => "\n\n",
        };
        self.tree.set_trailing("");
        let mut table = Table::new();
        table.set_position(Some(last.unwrap_or(0) + 1));
        table.decor_mut().set_prefix(above);
        table
    }
}

impl Section {
    fn key(self) -> &'static str {
        match self {
            Self::Connections => "connections",
            Self::People => "people",
            Self::Bindings => "bindings",
            Self::Agents => "agents",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::People => "person",
            _ => self.key().trim_end_matches('s'),
        }
    }
}

/// The folder is locked, since the file itself is replaced.
fn lock_folder(file: &Path) -> std::io::Result<File> {
    let folder = file.with_file_name("");
    files::create_private_folder(&folder)?;
    let folder = File::open(folder)?;
    folder.lock().map(|()| folder)
}

/// Returns the key in the letter case that the table uses, or unchanged if the table lacks it.
fn spelled(table: &dyn TableLike, key: &str) -> String {
    let found = table.iter().find(|(known, _)| is_same_name(known, key));
    found.map_or(key, |(known, _)| known).to_owned()
}

fn positions(root: &mut Table) -> Vec<isize> {
    let mut all = Vec::new();
    each_header(root, &mut |table| all.extend(table.position()));
    all
}

/// Visits every table that has a header in the text.
fn each_header(outer: &mut Table, visit: &mut impl FnMut(&mut Table)) {
    for (_, item) in outer.iter_mut() {
        let tables: Vec<&mut Table> = match item {
            Item::Table(table) => vec![table],
            Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
            _ => Vec::new(),
        };
        for table in tables {
            if !table.is_implicit() && !table.is_dotted() {
                visit(table);
            }
            each_header(table, visit);
        }
    }
}

fn prefix(decor: &Decor) -> String {
    raw(decor.prefix()).to_owned()
}

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}
