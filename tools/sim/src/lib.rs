//! A seeded simulation of the engine, with a virtual clock and a fault at any store or platform call.
//!
//! Everything runs on one thread, and every choice comes from the seed, so a seed replays exactly.

mod actors;
mod chat;
mod check;
mod faulty;
mod memory;
mod node;
mod world;

use std::sync::Arc;
use std::time::Duration;

pub use memory::MemoryStore;
pub use world::Planted;

use node::Node;
use world::World;

const ASKS: usize = 5;
/// How long faults go on.
const STORM: Duration = Duration::from_secs(70);
/// Long enough for every deadline, and for a lease whose claim was lost to lapse.
const CALM: Duration = Duration::from_secs(220);

pub struct Run {
    /// Each promise that was broken.
    pub broken: Vec<String>,
    /// Everything that happened, in order.
    pub trace: Vec<String>,
}

/// `planted` is a bug to put in on purpose, which the checks should catch.
pub fn run(seed: u64, planted: Option<Planted>) -> Run {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build();
    runtime.expect("a runtime").block_on(async {
        let world = Arc::new(World::new(seed, planted));
        let node = Arc::new(Node::start(&world));
        tokio::spawn(Arc::clone(&node).crash_now_and_then());
        for number in 0..ASKS {
            tokio::spawn(actors::ask(Arc::clone(&node), number));
        }
        tokio::time::sleep(STORM).await;
        let converge = async {
            while !check::is_at_rest(&node).await {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        // If it never comes to rest, the checks say why.
        tokio::time::timeout(CALM, converge).await.ok();
        check::all(&node).await;
        world.finish()
    })
}
