//! Handing an ask over to other people, and the menu on a card that leads to it.

use itertools::Itertools;

use super::{Refusal, Transition, Verdict};
use crate::text::{excerpt, fold, one_line};
use crate::{
    Action, Actor, Ask, Delivery, Directory, EntryKind, Handover, Menu, Occasion, Policy,
    Responder, limits,
};

/// The most people whom a card offers. With `Back`, that is as many buttons as every platform holds.
const MOST_OFFERED: usize = 19;

impl Directory {
    /// Those whom an ask can be handed over to: both its frozen policy and today's permit them.
    pub fn assignable(&self, ask: &Ask) -> Vec<Responder> {
        let Some(today) = self.bindings.get(&ask.binding) else {
            return Vec::new();
        };
        let permits = |policy: &Policy, who: &Responder| {
            let accounts = match who {
                Responder::Person(id) => self.people.get(id).map_or(&[][..], |p| &p.accounts),
                _ => &[],
            };
            let actors: Vec<Actor> = accounts
                .iter()
                .map(|a| self.actor_for_account(a.clone(), None))
                .collect();
            policy
                .all_responders()
                .any(|r| r == who || actors.iter().any(|actor| r.covers(actor)))
        };
        let people = self.people.keys().cloned().map(Responder::Person);
        let others = ask
            .policy
            .all_responders()
            .filter(|r| matches!(r, Responder::Account(_) | Responder::Group(_)));
        people
            .chain(others.cloned())
            .filter(|who| permits(&ask.policy, who) && permits(&today.policy, who))
            .unique_by(Responder::to_string)
            .collect()
    }
}

impl Transition<'_> {
    /// Carries out a press that concerns the card's menu.
    pub(super) fn press_menu(
        &mut self,
        actor: &Actor,
        index: usize,
        action: Action,
    ) -> Result<Verdict, Refusal> {
        self.require_may_assign(actor)?;
        let directory = self.context.directory;
        let assignable = directory.assignable(&self.ask);
        let offered = self.ask.policy.all_responders().cloned().enumerate();
        let offered = offered.filter(|(_, who)| assignable.contains(who) && !who.covers(actor));
        let offered: Vec<_> = offered.unique_by(|(_, who)| who.to_string()).collect();
        let (menu, verdict) = match action {
            Action::More => (Menu::Open, Verdict::Done),
            Action::HandOver if offered.is_empty() => return Err(self.not_assignable(0, actor)),
            Action::HandOver => {
                let named = offered
                    .iter()
                    .map(|(at, who)| (*at, shown(&directory.name_of(who))));
                (
                    Menu::People(named.take(MOST_OFFERED).collect()),
                    Verdict::Done,
                )
            }
            Action::Assign(pressed) => {
                let found = offered.into_iter().find(|(at, _)| *at == pressed);
                let (_, who) = found.ok_or_else(|| self.not_assignable(0, actor))?;
                (Menu::Closed, self.assign(actor, vec![who])?)
            }
            _ => (Menu::Closed, Verdict::Done),
        };
        self.ask.deliveries[index].menu = menu;
        self.sync(index);
        Ok(verdict)
    }

    /// Each name is a responder as the configuration spells it, or a person's name.
    pub(super) fn assign_by_name(
        &mut self,
        actor: &Actor,
        names: &[String],
    ) -> Result<Verdict, Refusal> {
        self.require_may_assign(actor)?;
        let directory = self.context.directory;
        let assignable = directory.assignable(&self.ask);
        let find = |(index, name): (usize, &String)| {
            let name = fold(name.trim_start_matches('@'));
            let by_id = assignable.iter().find(|who| fold(&who.to_string()) == name);
            let by_name = assignable
                .iter()
                .filter(|who| fold(&directory.name_of(who)) == name);
            by_id
                .or(by_name.exactly_one().ok())
                .cloned()
                .ok_or_else(|| self.not_assignable(index, actor))
        };
        let to: Vec<Responder> = names.iter().enumerate().map(find).try_collect()?;
        if to.is_empty() {
            return Err(self.not_assignable(0, actor));
        }
        self.assign(
            actor,
            to.into_iter().unique_by(Responder::to_string).collect(),
        )
    }

    fn require_may_assign(&mut self, actor: &Actor) -> Result<(), Refusal> {
        let directory = self.context.directory;
        let is_admin = actor
            .person
            .as_ref()
            .is_some_and(|id| directory.is_admin(id));
        if !is_admin || directory.distrusts(actor) {
            self.require_permitted(actor)?;
        }
        self.require_open()?;
        self.require_not_held()?;
        if self.ask.is_overdue(self.context.certain_now) {
            Err(Refusal::Late)
        } else {
            Ok(())
        }
    }

    fn not_assignable(&self, index: usize, actor: &Actor) -> Refusal {
        let assignable = self.context.directory.assignable(&self.ask);
        let others = assignable.iter().filter(|who| !who.covers(actor));
        Refusal::NotAssignable {
            index,
            choices: others.map(Responder::to_string).collect(),
        }
    }

    fn assign(&mut self, actor: &Actor, to: Vec<Responder>) -> Result<Verdict, Refusal> {
        if self.ask.assigned.len() + to.len() > limits::HANDOVERS {
            return Err(Refusal::TooManyHandovers);
        }
        self.end_delay();
        let (directory, by) = (self.context.directory, actor.shown_name());
        let names = excerpt(
            &to.iter()
                .map(|who| shown(&directory.name_of(who)))
                .join(", "),
            150,
        );
        self.ask.assigned.extend(to.iter().cloned());
        let handover = Handover {
            by: by.clone(),
            to: names.clone(),
        };
        self.nudge(
            Occasion::Handover(self.ask.assigned.len()),
            &to,
            Some(handover),
        );

        let is_theirs = |card: &mut Delivery| {
            let account = directory.direct_chat_account(&card.destination).cloned();
            let reader = account.map(|account| directory.actor_for_account(account, None));
            reader.is_some_and(|reader| to.iter().any(|who| who.covers(&reader)))
        };
        let (first_delivery, ask) = (self.ask.deliveries.len(), &mut self.ask);
        for waiting in ask.chase.reserve.iter_mut().chain([&mut ask.spare]) {
            ask.deliveries
                .extend(waiting.extract_if(.., is_theirs).map(|card| Delivery {
                    handed_over_by: Some(by.clone()),
                    ..card
                }));
        }
        self.withhold();
        self.sync_all();
        let to = to.iter().map(Responder::to_string).collect();
        self.add_history(EntryKind::Assigned { to, first_delivery });
        Ok(Verdict::Assigned(names))
    }
}

fn shown(name: &str) -> String {
    excerpt(&one_line(name), 40)
}
