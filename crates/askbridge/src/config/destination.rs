//! The items of a `to` list.

use askbridge_channel::descriptor::Descriptor;
use askbridge_core::{Account, Destination};

use super::ids;
use super::item::Item;
use super::reader::Reader;
use super::scope::{Scope, look_up};
use super::table::Table;

impl Scope<'_> {
    /// Reads a `to` list. It also adds the destinations to `every`, which holds the binding's
    /// earlier ones, to find repeats.
    pub(super) fn destinations(
        &self,
        reader: &mut Reader<'_>,
        list: Option<Item<'_>>,
        every: &mut Vec<Destination>,
    ) -> Vec<Destination> {
        let earlier = every.len();
        for item in list.map(|list| list.list(reader)).unwrap_or_default() {
            let Some(mut table) = item.table(reader) else {
                continue;
            };
            let buttons = table.flag(reader, "buttons", true);
            let found = match table.get("person") {
                Some(person) => self.direct_chats(reader, &person, &mut table, buttons),
                None => self.chat(reader, &mut table, buttons).map(|to| vec![to]),
            };
            table.finish(reader);
            for to in found.unwrap_or_default() {
                if every.iter().any(|other| other.is_at(&to)) {
                    item.refuse::<()>(reader, "repeats an earlier destination; remove it");
                }
                every.push(to);
            }
        }
        every[earlier..].to_vec()
    }

    fn chat(
        &self,
        reader: &mut Reader<'_>,
        table: &mut Table<'_>,
        buttons: bool,
    ) -> Option<Destination> {
        let connection = table.require(reader, "connection", "\"a connection's name\"");
        let chat = table.require(reader, "chat", "\"the chat's id\"");
        let thread = table.get("thread");
        if let Some(owner) = table.get("owner")
            && let Some(name) = owner.id(reader)
        {
            look_up(reader, &owner, &name, "person", &self.directory.people);
        }
        let (item, chat) = (connection?, chat?);
        let given = item.id(reader)?;
        let (connection, platform) = self.connection(reader, &item, &given)?;
        let mut checked =
            |item: &Item<'_>, check: fn(&Descriptor, &str) -> Result<(), &'static str>| {
                let id = item.id(reader)?;
                check(platform, &id).map_or_else(|mend| item.refuse(reader, mend), |()| Some(id))
            };
        Some(Destination {
            connection,
            thread: thread.and_then(|thread| checked(&thread, ids::check_thread)),
            chat: checked(&chat, ids::check_chat)?,
            buttons,
        })
    }

    /// Returns a direct chat for each of the person's accounts. If the table names a `connection`,
    /// only the accounts on it count.
    fn direct_chats(
        &self,
        reader: &mut Reader<'_>,
        item: &Item<'_>,
        table: &mut Table<'_>,
        buttons: bool,
    ) -> Option<Vec<Destination>> {
        let only = match table.get("connection") {
            Some(item) => {
                let given = item.id(reader)?;
                Some(self.connection(reader, &item, &given)?.0)
            }
            None => None,
        };
        let name = item.id(reader)?;
        let (id, person) = look_up(reader, item, &name, "person", &self.directory.people)?;
        let direct_chat = |account: &Account| {
            let connection = self.connections.get(&account.connection)?.as_ref()?;
            Some(Destination {
                connection: account.connection.clone(),
                chat: (connection.platform.ids.direct_chat)(&account.user),
                thread: None,
                buttons,
            })
        };
        let accounts = person
            .accounts
            .iter()
            .filter(|a| only.iter().all(|only| *only == a.connection));
        match accounts.filter_map(direct_chat).collect::<Vec<_>>() {
            none if none.is_empty() && self.invited.contains(id) => {
                let why = format!(
                    "{} gets no card until {id} uses their invitation",
                    item.name
                );
                reader.warn(item.at, why);
                Some(none)
            }
            none if none.is_empty() && self.connections.values().all(Option::is_some) => item
                .refuse(
                    reader,
                    "has no account to write to; add one with `askbridge person invite`",
                ),
            chats => Some(chats),
        }
    }
}
