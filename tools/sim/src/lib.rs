//! A seeded simulation of the engine, with a virtual clock and a fault at any store or platform call.
//!
//! Everything runs on one thread, and every choice comes from the seed, so a seed replays exactly.

mod adapter;
mod agent;
mod check;
mod faulty;
mod ledger;
mod memory;
mod node;
mod people;
mod platform;
mod socket;
mod story;
mod trouble;
mod world;

use std::sync::Arc;
use std::time::Duration;

use askbridge_core::{Ask, Entry};

pub use check::LOST;
pub use ledger::{Download, Meaning};
pub use memory::MemoryStore;
pub use node::{HISTORY, Node, QUEUE, RELAY};
pub use people::Turn;
pub use trouble::Trouble;
pub use world::{Planted, Setting};

use world::World;

const ASKS: usize = 5;
/// How long new faults go on.
const STORM: Duration = Duration::from_secs(70);
/// Long enough for any trouble to end, and for the longest reading after it.
const CALM: Duration = Duration::from_secs(2 * 3600);

pub struct Run {
    /// Each promise that was broken.
    pub broken: Vec<String>,
    /// Everything that happened, in order.
    pub trace: Vec<String>,
    /// The asks, as their agents last saw them.
    pub asks: Vec<Ask>,
    /// The entries of every ask's history.
    pub history: Vec<Entry>,
}

/// Runs a random story. `planted` is a bug to put in on purpose, which the checks should catch.
pub fn run(seed: u64, planted: Option<Planted>) -> Run {
    let setting = Setting {
        seed,
        planted,
        fault_rate: [0, 0, 2, 5, 10][(seed % 5) as usize],
        skew: [0, 0, 0, 0, 0, -1200, 1200][(seed % 7) as usize],
        reads_a_minute: seed.is_multiple_of(3).then_some(8),
    };
    play(setting, async |node| {
        tokio::spawn(trouble::of_the_machine(Arc::clone(node)));
        for _ in 0..node.world.below(4) {
            tokio::spawn(trouble::of_the_rest(Arc::clone(node)));
        }
        let ask = |number| tokio::spawn(story::ask(Arc::clone(node), number));
        let agents: Vec<_> = (0..ASKS).map(ask).collect();
        tokio::time::sleep(STORM).await;
        for agent in agents {
            agent.await.expect("an agent");
        }
    })
}

/// Plays a story, lets the bridge come to rest, and checks every promise.
pub fn play(setting: Setting, story: impl AsyncFnOnce(&Arc<Node>)) -> Run {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build();
    runtime.expect("a runtime").block_on(async {
        let world = Arc::new(World::new(setting));
        let node = Arc::new(Node::start(&world));
        story(&node).await;
        let converge = async {
            while !check::is_at_rest(&node) {
                tokio::time::sleep(Duration::from_secs(3)).await;
            }
        };
        // If it never comes to rest, the checks say why.
        tokio::time::timeout(CALM, converge).await.ok();
        check::all(&node).await;
        let ledger = std::mem::take(&mut *world.ledger());
        Run {
            broken: ledger.broken,
            trace: ledger.trace,
            history: ledger
                .entries
                .into_values()
                .flatten()
                .map(|(_, entry)| entry)
                .collect(),
            asks: ledger.asks.into_values().collect(),
        }
    })
}
