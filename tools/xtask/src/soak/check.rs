//! The promises, as pure checks. Each returns the faults that it finds.

pub mod talk;

use askbridge_testkit::Shown;
use serde_json::{Value, json};

use super::cards::is_open;
use super::load::{Attempt, Story};
use super::plan::{MARK, SLIP, Way};

/// An ask's story beside what the bridge and the chats say now.
#[derive(Clone, Debug)]
pub struct Case {
    pub story: Story,
    /// This is null if the bridge does not have the ask.
    pub ask: Value,
    pub history: Vec<Value>,
    /// How many asks with its question the bridge lists.
    pub listed: usize,
    /// In the order of the platforms.
    pub chats: Vec<Chat>,
    /// It was still open at the end, so the audit cancelled it.
    pub swept: bool,
    /// How many open copies of its cards the audit typed a reply to.
    pub quoted_copies: usize,
    /// The agent's notification as it is now, or null.
    pub notification: Value,
}

#[derive(Clone, Debug)]
pub struct Chat {
    pub connection: &'static str,
    /// Telegram has no way to find a post that a kill left unrecorded.
    pub allows_copies: bool,
    pub cards: Vec<Shown>,
    /// The text of the bot's comments and notifications about the ask.
    pub asides: Vec<String>,
}

/// Each final status, and how a closed card words it.
const ENDINGS: [(&str, &str); 7] = [
    ("answered", "Answered by"),
    ("defaulted", "the default was taken"),
    ("expired", "Expired"),
    ("dismissed", "Dismissed by"),
    ("cancelled", "Cancelled"),
    ("superseded", "Superseded"),
    ("undeliverable", "undeliverable"),
];

/// An open ask has no deadline to meet, nothing held, and no typed reply left to read.
pub fn unfinished(case: &Case) -> Vec<String> {
    let mut faults = Vec::new();
    if case.ask["status"] != "pending" {
        return faults;
    }
    if case.story.plan.timeout_seconds > 0 {
        faults.push("still open after its deadline".to_owned());
    }
    if case.ask["held_until"].is_string() {
        faults.push("an answer is still held".to_owned());
    }
    for attempt in &case.story.attempts {
        let was_read = case.refusals(attempt).next().is_some() || case.was_taken_back(attempt);
        if matches!(attempt.made.way, Way::Type(_)) && !was_read {
            faults.push(format!("a typed reply was never read: {attempt:?}"));
        }
    }
    faults
}

/// The ask exists once, with one outcome, which is what people were told and what someone did.
pub fn outcome(case: &Case) -> Vec<String> {
    let (story, ask) = (&case.story, &case.ask);
    if ask.is_null() {
        return vec!["acknowledged, and then lost".to_owned()];
    }
    let unexpected = |reply: &String| format!("unexpected: {reply}");
    let mut faults: Vec<String> = story.surprises.iter().map(unexpected).collect();
    if case.listed != 1 || story.sightings.iter().any(|seen| seen["id"] != ask["id"]) {
        faults.push(format!("one key, but not one ask ({} listed)", case.listed));
    }

    let differs =
        |seen: &&Value| seen["status"] != "pending" && outcome_of(seen) != outcome_of(ask);
    if let Some(seen) = story.sightings.iter().find(differs) {
        let (then, now) = (outcome_of(seen), outcome_of(ask));
        faults.push(format!("two outcomes: {then}, and later {now}"));
    }
    let events = case.history.iter().map(|entry| &entry["event"]);
    let is_ending = |event: &&Value| ENDINGS.iter().any(|(status, _)| event == status);
    let endings: Vec<&Value> = events.filter(is_ending).collect();
    if endings != [&ask["status"]] {
        let (status, endings) = (&ask["status"], json!(endings));
        faults.push(format!("it is {status}, and its history has {endings}"));
    }

    for attempt in story.attempts.iter().filter(|a| a.acknowledged) {
        if !case.won(attempt) && !case.came_too_late(attempt) && !case.was_taken_back(attempt) {
            faults.push(format!("acknowledged, and not the outcome: {attempt:?}"));
        }
    }
    let has_cause = match ask["status"].as_str() {
        Some("expired" | "defaulted" | "undeliverable") => story.plan.timeout_seconds > 0,
        Some("cancelled") if case.swept => true,
        _ => story.attempts.iter().any(|attempt| case.won(attempt)),
    };
    if !has_cause {
        faults.push(format!("nobody gave this outcome: {}", outcome_of(ask)));
    }
    faults
}

pub fn outcome_of(ask: &Value) -> Value {
    let keys = [
        "status",
        "answers",
        "answered_by",
        "defaults",
        "resolved_at",
    ];
    json!(keys.map(|key| &ask[key]))
}

/// Every card that the bridge knows of is closed.
pub fn recorded_cards(case: &Case) -> Vec<String> {
    let mut faults = Vec::new();
    let deliveries = case.ask["deliveries"].as_array().into_iter().flatten();
    for (index, (chat, delivery)) in case.chats.iter().zip(deliveries).enumerate() {
        let (name, cards) = (chat.connection, &chat.cards);
        if delivery["state"] == "sent" && cards.iter().all(is_open) {
            faults.push(format!("sent to {name}, where no card is closed"));
        }
        for card in cards {
            let was_pressed = case.story.attempts.iter().any(|attempt| {
                (attempt.acknowledged && attempt.made.way == Way::Press(index))
                    && attempt.message.as_ref() == Some(&card.id)
            });
            let must_close = !chat.allows_copies || was_pressed || card.edits > 0;
            if must_close || !is_open(card) {
                faults.extend(case.disagreement(name, card));
            }
        }
    }
    faults
}

/// Only Telegram has copies.
pub fn single_cards(case: &Case) -> Vec<String> {
    let doubled = case
        .chats
        .iter()
        .filter(|chat| chat.cards.len() > 1 && !chat.allows_copies);
    doubled
        .map(|chat| format!("{} cards on {}", chat.cards.len(), chat.connection))
        .chain(talk::second_copies(case))
        .collect()
}

/// Once each has been used, the copies are closed too.
pub fn used_copies(case: &Case) -> Vec<String> {
    let chats = case
        .chats
        .iter()
        .filter(|chat| chat.allows_copies && !case.ask.is_null());
    let cards = chats.flat_map(|chat| chat.cards.iter().map(|card| (chat.connection, card)));
    cards
        .filter_map(|(name, card)| case.disagreement(name, card))
        .collect()
}

/// Names the line only, so that a leak is not spread.
pub fn log(log: &str, secrets: &[String]) -> Vec<String> {
    let kinds = [
        ("question or answer text", MARK),
        ("a panic", "panicked at"),
    ];
    let tokens = secrets.iter().map(|secret| ("a token", secret.as_str()));
    let find = |(what, text): (&str, &str)| {
        let line = log.lines().position(|line| line.contains(text))?;
        Some(format!("line {} of the log holds {what}", line + 1))
    };
    kinds.into_iter().chain(tokens).filter_map(find).collect()
}

impl Case {
    pub fn new(story: Story) -> Self {
        Self {
            story,
            ask: Value::Null,
            history: Vec::new(),
            listed: 0,
            chats: Vec::new(),
            swept: false,
            quoted_copies: 0,
            notification: Value::Null,
        }
    }

    pub fn won(&self, attempt: &Attempt) -> bool {
        let (ask, made) = (&self.ask, attempt.made);
        let person = if made.by_ana { "ana" } else { "bo" };
        let via = match made.way {
            Way::Cancel => return ask["status"] == "cancelled" && !self.swept,
            Way::Dismiss => return ask["dismissed_by"]["person"] == person,
            Way::Press(_) => "button",
            Way::Type(_) => "text",
            Way::Answer => "api",
        };
        let by = &ask["answered_by"][0];
        let (answer, (field, given)) = (&ask["answers"][0], self.story.plan.answer(made.key));
        (answer[field] == given && answer["attachments"][0].is_object() == made.has_file)
            && (by["person"] == person && by["via"] == via)
            && by["account"].as_str() == attempt.account.as_deref()
    }

    /// By the history, since on Slack a kill can fall between the acknowledgement of a press and
    /// the message that refuses it. The API acknowledges only what it takes.
    pub fn came_too_late(&self, attempt: &Attempt) -> bool {
        let mut refusals = self.refusals(attempt);
        refusals.any(|reason| matches!(reason, "already_settled" | "deadline_passed" | "held"))
    }

    /// Whether it was held, and then undone by Ana, or discarded because the ask was cancelled.
    fn was_taken_back(&self, attempt: &Attempt) -> bool {
        if attempt.made.key == SLIP && self.story.undo.is_some() && self.count("undone") > 0 {
            return true;
        }
        self.ask["status"] == "cancelled" && self.entries(attempt, "discarded").next().is_some()
    }

    /// The files of its answers and comments.
    pub fn files(&self) -> impl Iterator<Item = &Value> {
        let holders = ["answers", "comments"].map(|list| self.ask[list].as_array());
        let holders = holders.into_iter().flatten().flatten();
        holders
            .filter_map(|holder| holder["attachments"].as_array())
            .flatten()
    }

    /// How many entries of the history have this event.
    pub fn count(&self, event: &str) -> usize {
        self.history
            .iter()
            .filter(|entry| entry["event"] == event)
            .count()
    }

    fn refusals(&self, attempt: &Attempt) -> impl Iterator<Item = &str> {
        self.entries(attempt, "refused")
            .filter_map(|entry| entry["reason"].as_str())
    }

    /// The history's entries with this event that came from the attempt's account.
    fn entries(&self, attempt: &Attempt, event: &str) -> impl Iterator<Item = &Value> {
        self.history.iter().filter(move |entry| {
            entry["event"] == event
                && attempt
                    .account
                    .as_ref()
                    .is_some_and(|account| entry["account"] == *account)
        })
    }

    fn disagreement(&self, connection: &str, card: &Shown) -> Option<String> {
        let ask = &self.ask;
        let ending = ENDINGS.iter().find(|(status, _)| ask["status"] == *status);
        let given = [
            &ask["answers"][0]["selected"][0],
            &ask["answers"][0]["text"],
            &ask["defaults"][0]["selected"][0],
            &ask["answered_by"][0]["name"],
            &ask["dismissed_by"]["name"],
        ];
        let mut given = given.into_iter().filter_map(Value::as_str);
        let agrees = ending.is_some_and(|(_, words)| card.text.contains(words))
            && given.all(|words| card.text.contains(words));
        let (status, id, text) = (&ask["status"], &card.id, &card.text);
        (is_open(card) || !agrees)
            .then(|| format!("it is {status}, and card {id} on {connection} reads {text:?}"))
    }
}

#[cfg(test)]
mod tests;
