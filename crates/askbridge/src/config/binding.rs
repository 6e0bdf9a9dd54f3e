//! One `[bindings.NAME]` table: where its asks go, who answers, and what happens while they wait.

use std::time::Duration;

use askbridge_core::{
    Account, Binding, ClaimMode, Destination, Escalation, Language, Policy, QuietHours, Responder,
    Timeout, limits,
};

use super::access::DEFAULT_TIMEOUT;
use super::duration::{parse_duration, parse_timeout};
use super::item::Item;
use super::reader::Reader;
use super::scope::Scope;
use super::table::Table;

const CLAIM_MODES: [(&str, ClaimMode); 3] = [
    ("careful", ClaimMode::Careful),
    ("all", ClaimMode::All),
    ("off", ClaimMode::Off),
];
/// The most destinations that a binding may have, counting those of its escalation steps.
const MOST_DESTINATIONS: usize = 50;

impl Scope<'_> {
    pub(super) fn binding(&self, reader: &mut Reader<'_>, mut table: Table<'_>) -> Binding {
        let earlier_mistakes = reader.count_mistakes();
        let listed = table.require(reader, "responders", "[\"a person or an account\"]");
        let responders = listed.as_ref().map(|item| item.list(reader));
        let timeout = table
            .get("timeout")
            .and_then(|item| timeout(reader, &item))
            .unwrap_or(DEFAULT_TIMEOUT);
        let mut every = Vec::new();
        let to = self.destinations(reader, table.get("to"), &mut every);
        let (quorum, mention) = (table.get("quorum"), table.get("mention"));
        let remind_every = table.get("remind_every");
        let mentioned = mention.as_ref().map(|item| item.list(reader));
        let policy = Policy {
            responders: self.responders(reader, responders),
            claim: table
                .get("claim")
                .and_then(|item| item.choice(reader, &CLAIM_MODES))
                .unwrap_or_default(),
            inbox: table.flag(reader, "inbox", true),
            quorum: quorum
                .as_ref()
                .and_then(|item| item.count(reader))
                .map_or(1, |count| count as usize),
            language: table
                .get("language")
                .and_then(|item| language(reader, &item))
                .unwrap_or_default(),
            mention: self.responders(reader, mentioned),
            remind_every: remind_every
                .as_ref()
                .and_then(|item| delay(reader, item, timeout)),
            escalate: self.steps(reader, table.get("escalate"), timeout, &mut every),
            quiet_hours: table
                .get("quiet_hours")
                .and_then(|item| quiet_hours(reader, &item)),
            thread_by_context: table.flag(reader, "thread_by_context", false),
            undo: table
                .get("undo")
                .and_then(|item| undo(reader, &item))
                .unwrap_or_default(),
            delay: table
                .get("delay")
                .and_then(|item| delay(reader, &item, timeout))
                .unwrap_or_default(),
        };
        if every.len() > MOST_DESTINATIONS {
            let why = format!(
                "{} has too many destinations; keep to {MOST_DESTINATIONS}",
                table.name
            );
            reader.mistake::<()>(table.at, why);
        }
        // These checks are skipped after a mistake, because they would only report its
        // consequences.
        let is_sound = reader.count_mistakes() == earlier_mistakes;
        if let Some(item) = listed.filter(|item| item.is_empty_list()) {
            reader.shortfall(
                &item,
                "is empty; list who may answer, or write [\"anyone\"]",
            );
        } else if is_sound && self.connections.values().all(Option::is_some) {
            self.check_quorum(reader, quorum, &policy, &every);
            self.check_mention(reader, mention, &policy, &to);
            if let Some(item) = remind_every.filter(|_| every.is_empty()) {
                let why = "has no card to go under; give the binding a `to`, or remove it";
                reader.warn(item.at, format!("{} {why}", item.name));
            }
            if !self.is_answerable(&policy, &every) {
                let why = "no responder has an account where it posts, or may answer outside chat";
                reader.warn(table.at, format!("nobody can answer {}: {why}", table.name));
            }
        }
        table.finish(reader);
        Binding {
            to,
            timeout,
            policy,
        }
    }

    fn responders(&self, reader: &mut Reader<'_>, items: Option<Vec<Item<'_>>>) -> Vec<Responder> {
        items
            .iter()
            .flatten()
            .filter_map(|item| self.responder(reader, item))
            .collect()
    }

    fn steps(
        &self,
        reader: &mut Reader<'_>,
        list: Option<Item<'_>>,
        timeout: Timeout,
        every: &mut Vec<Destination>,
    ) -> Vec<Escalation> {
        let mut steps: Vec<Escalation> = Vec::new();
        for item in list.map(|list| list.list(reader)).unwrap_or_default() {
            let Some(mut table) = item.table(reader) else {
                continue;
            };
            let (to, responders) = (table.get("to"), table.get("responders"));
            if to.iter().chain(&responders).all(Item::is_empty_list) {
                item.refuse::<()>(reader, "adds nothing; give it `to`, `responders` or both");
            }
            let to = self.destinations(reader, to, every);
            let responders = responders.map(|list| list.list(reader));
            let responders = self.responders(reader, responders);
            let after = table.require(reader, "after", "\"1h\"").and_then(|item| {
                match delay(reader, &item, timeout)? {
                    after if steps.last().is_none_or(|last| last.after < after) => Some(after),
                    _ => item.refuse(
                        reader,
                        "must be later than the step before; both count from the ask",
                    ),
                }
            });
            table.finish(reader);
            steps.extend(after.map(|after| Escalation {
                after,
                to,
                responders,
            }));
        }
        steps
    }

    fn check_quorum(
        &self,
        reader: &mut Reader<'_>,
        item: Option<Item<'_>>,
        policy: &Policy,
        every: &[Destination],
    ) {
        let responders: Vec<&Responder> = policy.all_responders().collect();
        let voters = self
            .directory
            .count_voters(&responders, &Vec::from_iter(every), policy);
        if let Some(item) = item.filter(|_| policy.quorum > voters.max(1)) {
            let why = format!(
                "cannot be reached: only people under [people] count, and {voters} of them could vote; \
                 lower it, or add responders"
            );
            reader.shortfall(&item, why);
        }
    }

    fn check_mention(
        &self,
        reader: &mut Reader<'_>,
        item: Option<Item<'_>>,
        policy: &Policy,
        to: &[Destination],
    ) {
        let Some(item) = item else { return };
        if policy.mention.contains(&Responder::Anyone) || policy.mention.len() > limits::MENTIONS {
            let why = format!(
                "must list up to {} people, accounts or groups, and not `anyone`",
                limits::MENTIONS
            );
            item.refuse::<()>(reader, why);
        } else if let Some(missed) = policy.mention.iter().find(|who| !self.reaches(who, to)) {
            let why = format!(
                "{} cannot notify {missed}, who has no account where it posts",
                item.name
            );
            reader.warn(item.at, why);
        }
    }

    fn is_answerable(&self, policy: &Policy, to: &[Destination]) -> bool {
        policy.all_responders().any(|who| {
            (policy.inbox && matches!(who, Responder::Person(_))) || self.reaches(who, to)
        })
    }

    fn reaches(&self, responder: &Responder, to: &[Destination]) -> bool {
        let posts_on = |connection: &String| to.iter().any(|to| to.connection == *connection);
        let sees = |account: &Account| posts_on(&account.connection);
        match responder {
            Responder::Anyone => !to.is_empty(),
            Responder::Account(account) => sees(account),
            Responder::Group(group) => posts_on(&group.connection),
            Responder::Person(id) => self.directory.people[id].accounts.iter().any(sees),
        }
    }
}

fn timeout(reader: &mut Reader<'_>, item: &Item<'_>) -> Option<Timeout> {
    let parsed = parse_timeout(&item.id(reader)?);
    parsed.map_or_else(|mend| item.refuse(reader, mend), Some)
}

/// Reads the wait before a card, a reminder or an escalation, which must end before the timeout.
fn delay(reader: &mut Reader<'_>, item: &Item<'_>, timeout: Timeout) -> Option<Duration> {
    match (parse_timeout(&item.id(reader)?), timeout) {
        (Ok(Timeout::After(delay)), Timeout::After(timeout)) if delay >= timeout => {
            let timeout = humantime::format_duration(timeout);
            let why = format!(
                "would never come: the binding's `timeout` is {timeout}; shorten it, or lengthen that"
            );
            item.refuse(reader, why)
        }
        (Ok(Timeout::After(delay)), _) if delay.as_secs() > 0 => Some(delay),
        _ => item.refuse(
            reader,
            "must be a duration from 1s to a year, such as \"30m\"",
        ),
    }
}

fn undo(reader: &mut Reader<'_>, item: &Item<'_>) -> Option<Duration> {
    let hold = parse_duration(&item.id(reader)?).filter(|hold| *hold <= limits::UNDO);
    hold.or_else(|| {
        item.refuse(
            reader,
            "must be a duration of up to 5 minutes, such as \"10s\"",
        )
    })
}

fn language(reader: &mut Reader<'_>, item: &Item<'_>) -> Option<Language> {
    Language::parse(&item.id(reader)?).or_else(|| {
        let tags = Language::ALL.map(Language::tag).join(", ");
        item.refuse(reader, format!("must be one of: {tags}"))
    })
}

fn quiet_hours(reader: &mut Reader<'_>, item: &Item<'_>) -> Option<QuietHours> {
    let mut table = item.table(reader)?;
    let [from, to] = [("from", "\"22:00\""), ("to", "\"07:00\"")].map(|(key, example)| {
        let item = table.require(reader, key, example)?;
        QuietHours::parse_time(&item.id(reader)?)
            .or_else(|| item.refuse(reader, format!("must be a time of day, such as {example}")))
    });
    let zone = table
        .require(reader, "zone", "\"Europe/Berlin\"")
        .and_then(|item| {
            QuietHours::parse_zone(&item.id(reader)?).or_else(|| {
                item.refuse(
                    reader,
                    "must name a time zone, such as \"Europe/Berlin\" or \"UTC\"",
                )
            })
        });
    table.finish(reader);
    let hours = QuietHours {
        from: from?,
        to: to?,
        zone: zone?,
    };
    if hours.from == hours.to {
        item.refuse(reader, "would never end; make `from` and `to` differ")
    } else {
        Some(hours)
    }
}
