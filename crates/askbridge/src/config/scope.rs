//! Resolves the names with which one table refers to another.

use std::collections::{BTreeMap, BTreeSet};

use askbridge_channel::descriptor::Descriptor;
use askbridge_core::{Account, Directory, Group, Responder};

use super::connections::Connections;
use super::ids;
use super::item::Item;
use super::reader::{Reader, did_you_mean, is_same_name};

pub const ANYONE: &str = "anyone";

/// What has been read so far, which later tables refer to.
pub struct Scope<'a> {
    pub connections: &'a Connections,
    pub directory: Directory,
    /// The people who have an invitation that they have not used.
    pub invited: BTreeSet<String>,
}

impl Scope<'_> {
    pub(super) fn responder(&self, reader: &mut Reader<'_>, item: &Item<'_>) -> Option<Responder> {
        match item.id(reader)? {
            name if is_same_name(&name, ANYONE) => Some(Responder::Anyone),
            name if name.contains(":group:") || name.contains(":role:") => {
                self.group(reader, item, &name).map(Responder::Group)
            }
            name if name.contains(':') => self.account(reader, item, &name).map(Responder::Account),
            name => {
                let known = self.directory.people.keys().map(String::as_str);
                if let Some(id) = known.clone().find(|id| is_same_name(id, &name)) {
                    return Some(Responder::Person(id.to_owned()));
                }
                let advice = did_you_mean(&name, known.chain([ANYONE]));
                item.refuse(reader, format!("names no person: `{name}`; {advice}"))
            }
        }
    }

    fn group(&self, reader: &mut Reader<'_>, item: &Item<'_>, text: &str) -> Option<Group> {
        let (connection, id) = text.split_once(':')?;
        let (connection, platform) = self.connection(reader, item, connection.trim())?;
        let id = id.replace(' ', "");
        match ids::check_group(platform, &id) {
            Ok(()) => Some(Group { connection, id }),
            Err(mend) => item.refuse(reader, mend),
        }
    }

    pub(super) fn account(
        &self,
        reader: &mut Reader<'_>,
        item: &Item<'_>,
        text: &str,
    ) -> Option<Account> {
        let parts = text.split_once(':').map(|(a, b)| (a.trim(), b.trim()));
        let Some((connection, user)) = parts.filter(|(_, user)| !user.is_empty()) else {
            return item.refuse(
                reader,
                "must be \"connection:user id\", such as \"tg:1001\"",
            );
        };
        let (connection, platform) = self.connection(reader, item, connection)?;
        if let Err(mend) = ids::check_user(platform, user) {
            return item.refuse(reader, mend);
        }
        Some(Account {
            connection,
            user: user.to_owned(),
        })
    }

    pub(super) fn connection(
        &self,
        reader: &mut Reader<'_>,
        item: &Item<'_>,
        given: &str,
    ) -> Option<(String, &'static Descriptor)> {
        let (name, connection) = look_up(reader, item, given, "connection", self.connections)?;
        Some((name.clone(), connection.as_ref()?.platform))
    }
}

/// Returns what `name` refers to, and the name in the letter case of its table.
pub fn look_up<'a, T>(
    reader: &mut Reader<'_>,
    item: &Item<'_>,
    name: &str,
    kind: &str,
    defined: &'a BTreeMap<String, T>,
) -> Option<(&'a String, &'a T)> {
    let found = defined.iter().find(|(key, _)| is_same_name(key, name));
    found.or_else(|| {
        let advice = did_you_mean(name, defined.keys().map(String::as_str));
        item.refuse(reader, format!("names no {kind}: `{name}`; {advice}"))
    })
}
