//! A person's `invitations`: codes that add the account that sends one.
//!
//! They are kept in the file, so that one write both spends a code and adds its account, and
//! removing a person revokes their codes.

use askbridge_core::Timestamp;
use toml_edit::InlineTable;

use super::edit::{Entry, literal};
use super::reader::Reader;
use super::table::Table;

pub const KEY: &str = "invitations";

#[derive(Clone)]
pub struct Invitation {
    pub connection: String,
    pub code_sha256: String,
    pub expires: Timestamp,
    /// The user who showed the code in a shared chat. From then on it works for nobody else.
    pub only_for: Option<String>,
}

/// Checks the form of a person's invitations, and returns the connection and the expiry of each.
pub(super) fn read_all(
    reader: &mut Reader<'_>,
    person: &mut Table<'_>,
) -> Vec<(String, Timestamp)> {
    let items = person.get(KEY).map(|list| list.list(reader));
    let mut all = Vec::new();
    for item in items.iter().flatten() {
        let Some(mut table) = item.table(reader) else {
            continue;
        };
        let mut text = |key: &str| table.get(key)?.id(reader);
        let (connection, code, expires) =
            (text("connection"), text("code_sha256"), text("expires"));
        text("only_for");
        let expires = expires.and_then(|time| Timestamp::parse_rfc3339(&time));
        if connection.is_none() || code.is_none() || expires.is_none() {
            item.refuse::<()>(
                reader,
                "is not as `askbridge person invite` wrote it; remove it",
            );
        }
        table.finish(reader);
        all.extend(connection.zip(expires));
    }
    all
}

impl Entry<'_> {
    pub fn invitations(&mut self) -> Vec<Invitation> {
        let read = |table: &Entry<'_>| {
            Some(Invitation {
                connection: table.text("connection")?,
                code_sha256: table.text("code_sha256")?,
                expires: Timestamp::parse_rfc3339(&table.text("expires")?)?,
                only_for: table.text("only_for"),
            })
        };
        self.tables(KEY).iter().filter_map(read).collect()
    }

    pub fn set_invitations(&mut self, invitations: &[Invitation]) {
        let write = |invitation: &Invitation| {
            let mut table = InlineTable::new();
            table.insert("connection", literal(&invitation.connection));
            table.insert("code_sha256", literal(&invitation.code_sha256));
            table.insert("expires", invitation.expires.to_string().into());
            if let Some(user) = &invitation.only_for {
                table.insert("only_for", literal(user));
            }
            table
        };
        self.set_tables(KEY, invitations.iter().map(write));
    }
}
