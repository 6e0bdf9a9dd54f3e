//! Who is away from their desk. An ask that they may answer is not delayed.

use serde::{Deserialize, Serialize};

use crate::{Actor, Responder};

/// The last thing that each person and agent has said, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence(Vec<Statement>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Statement {
    by: Speaker,
    is_away: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    Person(Actor),
    /// An agent speaks for whoever sits at its terminal, and only for its own asks.
    Agent(String),
}

impl Presence {
    pub fn set(&mut self, by: Speaker, is_away: bool) {
        self.0.retain(|earlier| match (&earlier.by, &by) {
            (Speaker::Person(earlier), Speaker::Person(actor)) => !earlier.is(actor),
            (earlier, by) => earlier != by,
        });
        self.0.push(Statement { by, is_away });
    }

    /// Whether someone is away whom `agent` asks, when it asks these responders. The agent's word
    /// replaces what people said before it, and any responder's later word replaces the agent's.
    pub fn is_away(&self, agent: &str, responders: &[&Responder]) -> bool {
        let mut is_someone_back = false;
        for Statement { by, is_away } in self.0.iter().rev() {
            match by {
                Speaker::Agent(name) if name == agent => return *is_away && !is_someone_back,
                Speaker::Person(actor) if responders.iter().any(|r| r.covers(actor)) => {
                    if *is_away {
                        return true;
                    }
                    is_someone_back = true;
                }
                _ => {}
            }
        }
        false
    }
}
