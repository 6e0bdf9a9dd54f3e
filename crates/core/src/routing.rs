//! Who can be reached where: voters, mentions and direct chats.

use std::collections::BTreeSet;

use crate::text::{excerpt, one_line};
use crate::{Account, Destination, Directory, Mention, Person, Policy, Responder, limits};

impl Directory {
    /// Counts the named people among `responders` who could vote, on cards at `to` or in the inbox.
    /// Anyone with an account on a group's connection is counted as a possible member.
    pub fn count_voters(
        &self,
        responders: &[&Responder],
        to: &[&Destination],
        policy: &Policy,
    ) -> usize {
        let can_vote = |(id, person): &(&String, &Person)| {
            let has_card = |account: &&Account| {
                to.iter().any(|to| {
                    to.connection == account.connection
                        && self
                            .direct_chat_account(to)
                            .is_none_or(|reader| reader == *account)
                })
            };
            let accounts: Vec<&Account> = person.accounts.iter().filter(has_card).collect();
            responders.iter().any(|responder| match responder {
                Responder::Anyone => !accounts.is_empty(),
                Responder::Person(named) => named == *id && (policy.inbox || !accounts.is_empty()),
                Responder::Account(account) => accounts.contains(&account),
                Responder::Group(group) => {
                    accounts.iter().any(|a| a.connection == group.connection)
                }
            })
        };
        self.people.iter().filter(can_vote).count()
    }

    /// The mentions that notify the first few of `responders` at a destination.
    pub fn mentions<'a>(
        &self,
        responders: impl IntoIterator<Item = &'a Responder>,
        to: &Destination,
    ) -> Vec<Mention> {
        let mention = |id: &str, name: &str| Mention {
            id: id.to_owned(),
            name: excerpt(&one_line(name), 24),
        };
        let mut mentions = Vec::new();
        for responder in responders {
            let accounts = match responder {
                Responder::Person(id) => self.people.get(id).map_or(&[][..], |p| &p.accounts),
                Responder::Account(account) => std::slice::from_ref(account),
                Responder::Group(group) if group.connection == to.connection => {
                    mentions.push(mention(&group.id, &group.id));
                    continue;
                }
                Responder::Group(_) | Responder::Anyone => continue,
            };
            let here = accounts.iter().find(|a| a.connection == to.connection);
            let name = |account: &Account| self.actor_for_account(account.clone(), None).name;
            mentions.extend(here.map(|account| mention(&account.user, &name(account))));
        }
        // Nobody else reads a direct chat, and its owner is notified of every message.
        if self.direct_chat_account(to).is_some() {
            mentions.clear();
        }
        let mut seen = BTreeSet::new();
        mentions.retain(|mention| seen.insert(mention.id.clone()));
        mentions.truncate(limits::MENTIONS);
        mentions
    }

    /// The account of the person whose direct chat the destination is, if it is one. Such a chat is
    /// named by the user's id, with the prefix `user:` on platforms where chat ids and user ids
    /// look alike.
    pub fn direct_chat_account(&self, to: &Destination) -> Option<&Account> {
        let user = to.chat.strip_prefix("user:").unwrap_or(&to.chat);
        let mut accounts = self.people.values().flat_map(|person| &person.accounts);
        accounts.find(|account| account.connection == to.connection && account.user == user)
    }
}
