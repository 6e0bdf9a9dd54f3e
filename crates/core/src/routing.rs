//! Who can be reached where: voters, mentions and direct chats.

use std::collections::BTreeSet;

use crate::text::{excerpt, one_line};
use crate::{
    Account, Actor, Ask, Binding, Destination, Directory, Mention, Person, Policy, Responder,
    limits,
};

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

    /// Whether a binding has no responder, or too few for its quorum.
    pub fn is_short_of_responders(&self, binding: &Binding) -> bool {
        let policy = &binding.policy;
        let voters = || {
            self.count_voters(
                &Vec::from_iter(policy.all_responders()),
                &Vec::from_iter(binding.all_destinations()),
                policy,
            )
        };
        policy.responders.is_empty() || (policy.quorum > 1 && voters() < policy.quorum)
    }

    /// Whether enough people may still answer an open ask, now or after it escalates or is handed over.
    pub fn can_settle(&self, ask: &Ask) -> bool {
        let Some(today) = self.bindings.get(&ask.binding) else {
            return false;
        };
        let permits = |policy: &Policy, who: &Responder| {
            let actor = self.example_actor(who);
            policy
                .all_responders()
                .any(|r| r == who || actor.iter().any(|actor| r.covers(actor)))
        };
        let named = ask
            .policy
            .all_responders()
            .chain(today.policy.all_responders());
        let left: Vec<&Responder> = named
            .filter(|who| permits(&ask.policy, who) && permits(&today.policy, who))
            .collect();
        match ask.policy.quorum {
            0 | 1 => !left.is_empty(),
            quorum => {
                self.count_voters(
                    &left,
                    &Vec::from_iter(today.all_destinations()),
                    &ask.policy,
                ) >= quorum
            }
        }
    }

    /// Whether `actor` may answer an ask and be shown it in a chat. That is only where its card is, or
    /// alone and by name, because `anyone` covers every stranger who finds the bot.
    pub fn lets_see(
        &self,
        ask: &Ask,
        actor: &Actor,
        connection: &str,
        chat: &str,
        direct: bool,
    ) -> bool {
        let is_here = ask.deliveries.iter().any(|delivery| {
            delivery.destination.connection == connection
                && delivery.place.chat == chat
                && self.reaches(ask, delivery)
        });
        (is_here && self.permits(ask, actor)) || (direct && self.names(ask, actor))
    }

    /// The destinations that have taken the place of a delivery's, if its chat has left the binding with
    /// nothing posted. They are those of the same escalation step that the ask does not know.
    pub fn replacements(&self, ask: &Ask, index: usize) -> Vec<&Destination> {
        let is_wanted = ask.wants_cards() && ask.deliveries[index].needs_replacing();
        let Some(today) = self.bindings.get(&ask.binding).filter(|_| is_wanted) else {
            return Vec::new();
        };
        let listed = match ask.step_of(index) {
            Some(step) => today
                .policy
                .escalate
                .get(step)
                .map_or(&[][..], |step| &step.to),
            None => &today.to,
        };
        let delayed = ask.delayed.iter().flat_map(|delayed| &delayed.deliveries);
        let known = ask
            .deliveries
            .iter()
            .chain(ask.chase.reserve.iter().flatten())
            .chain(&ask.spare)
            .chain(delayed);
        let is_new = |to: &&Destination| known.clone().all(|known| !known.destination.is_at(to));
        let may_read = |to: &&Destination| {
            let reader = self.direct_chat_account(to);
            reader.is_none_or(|account| {
                self.permits(ask, &self.actor_for_account(account.clone(), None))
            })
        };
        listed.iter().filter(is_new).filter(may_read).collect()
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

impl Ask {
    /// The escalation step that a delivery belongs to.
    fn step_of(&self, index: usize) -> Option<usize> {
        let here = &self.deliveries[index].destination;
        let mut steps = self.policy.escalate.iter();
        steps.position(|step| step.to.iter().any(|to| to.is_at(here)))
    }

    /// The responders whom a delivery's card is to mention.
    pub(crate) fn mentioned_at(&self, index: usize) -> Vec<Responder> {
        match self.step_of(index) {
            Some(step) => self.policy.escalate[step].responders.clone(),
            None if self.request.to.is_empty() => self.policy.mention.clone(),
            None => self.responders().cloned().collect(),
        }
    }
}
