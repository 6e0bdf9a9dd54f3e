//! Who may write as the disk fills. Files stop first, then the agent that writes most, then all new
//! asks, and answers last.

use std::collections::HashMap;
use std::time::{Duration, Instant};

const MIB: u64 = 1024 * 1024;
/// All writes stop before the disk is really full.
pub const RESERVE: u64 = MIB;
const RESERVE_FROM_ASKS: u64 = 3 * MIB;
/// With less than this free, the disk is low.
const RESERVE_FROM_FILES: u64 = 128 * MIB;
/// An ask of more bytes than this counts as a file.
const SMALL_ASK: u64 = 64 * 1024;
/// What any write takes beyond its records.
const OVERHEAD: u64 = 8 * 1024;
const PROBED: u64 = 512 * 1024;
const FORGET_AFTER: Duration = Duration::from_secs(24 * 3600);

/// What a write adds to the store.
pub enum Adds {
    /// Nothing much: it changes or removes what is there.
    Little,
    Ask {
        agent: String,
        bytes: u64,
    },
    File {
        bytes: u64,
    },
}

pub struct Space {
    free: u64,
    /// What each agent's asks have taken while the disk was low.
    taken: HashMap<String, u64>,
    counted_since: Instant,
}

impl Space {
    pub fn new() -> Self {
        Self {
            free: u64::MAX,
            taken: HashMap::new(),
            counted_since: Instant::now(),
        }
    }

    pub fn set_free(&mut self, free: u64) {
        self.free = free;
        if self.counted_since.elapsed() > FORGET_AFTER {
            (self.taken, self.counted_since) = (HashMap::new(), Instant::now());
        }
    }

    pub fn has_room_for_asks(&self) -> bool {
        self.free >= RESERVE_FROM_ASKS + PROBED
    }

    /// Whether there is room for a write. Call [`Self::take`] if it goes ahead.
    pub fn admits(&self, adds: &Adds) -> bool {
        let reserve = match adds {
            Adds::Little => RESERVE,
            // An agent leaves as much as it has taken, so it alone cannot use up the rest.
            Adds::Ask { agent, bytes } if *bytes <= SMALL_ASK => {
                RESERVE_FROM_ASKS + self.taken.get(agent).unwrap_or(&0)
            }
            Adds::Ask { .. } | Adds::File { .. } => RESERVE_FROM_FILES,
        };
        self.free >= reserve + adds.cost()
    }

    pub fn take(&mut self, adds: &Adds) {
        self.free = self.free.saturating_sub(adds.cost());
        if let Adds::Ask { agent, .. } = adds
            && self.free < RESERVE_FROM_FILES
        {
            *self.taken.entry(agent.clone()).or_default() += adds.cost();
        }
    }
}

impl Adds {
    /// A generous guess at the bytes that it takes on disk.
    fn cost(&self) -> u64 {
        match self {
            Self::Little => OVERHEAD,
            Self::Ask { bytes, .. } | Self::File { bytes } => OVERHEAD + 4 * bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(agent: &str, bytes: u64) -> Adds {
        let agent = agent.to_owned();
        Adds::Ask { agent, bytes }
    }

    fn fill(space: &mut Space, adds: &Adds) {
        while space.admits(adds) {
            space.take(adds);
        }
    }

    #[test]
    fn an_agent_that_writes_all_it_can_leaves_room_for_the_others() {
        for free in [20 * MIB, 200 * MIB, 900 * MIB] {
            let mut space = Space::new();
            space.set_free(free);
            for bytes in [11 * MIB, MIB, 100] {
                fill(&mut space, &Adds::File { bytes });
            }
            for bytes in [MIB, SMALL_ASK, 100] {
                fill(&mut space, &ask("hog", bytes));
            }
            assert!(space.free >= free.min(RESERVE_FROM_FILES) / 2);
            assert!(space.has_room_for_asks() && space.admits(&ask("other", SMALL_ASK)));
            space.set_free(900 * MIB);
            assert!(space.admits(&ask("hog", 100)) && space.admits(&Adds::File { bytes: MIB }));
        }
    }

    #[test]
    fn answers_outlast_asks() {
        let mut space = Space::new();
        space.set_free(2 * MIB);
        assert!(!space.has_room_for_asks() && !space.admits(&ask("other", 100)));
        assert!(space.admits(&Adds::Little));
        space.set_free(RESERVE);
        assert!(!space.admits(&Adds::Little));
    }
}
