//! What only Matrix has, on a real Synapse and with pacing on. `cargo xtask e2e matrix` runs these.

/// Makes a test of each `async fn(&mut Scene, &Synapse)`.
macro_rules! on_synapse {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs Synapse"]
            async fn paced() {
                crate::matrix::play(super::$name).await;
            }
        }
    )+};
}

mod kills;
mod reactions;
mod rooms;
mod setup;

use std::sync::Arc;

use askbridge_testkit::matrix::Synapse;
use askbridge_testkit::{AGENT_TOKEN, Bridge, Platform, Team};

use crate::BINARY;
use crate::scene::{Host, Scene};

const ONE: &str = "1️⃣";
const TWO: &str = "2️⃣";
const THREE: &str = "3️⃣";
const DONE: &str = "✅";

async fn play(scenario: impl AsyncFnOnce(&mut Scene, &Synapse)) {
    let synapse = Arc::new(Synapse::start().await);
    let here = Platform::new("mx", synapse.clone());
    let bridge = Bridge::start(BINARY, &paced(&Team::on(&here).config())).await;
    let mut scene = Scene {
        agent: bridge.api(AGENT_TOKEN),
        here,
        bridge,
    };
    scenario(&mut scene, &synapse).await;
    scene.bridge.finish(&scene.here).await;
    assert_eq!(scene.here.world().violations(), [""; 0]);
}

fn paced(config: &str) -> String {
    config.replace("pace = false\n", "")
}

impl Scene {
    /// Starts the bridge again, after a kill.
    async fn revive(&mut self) {
        self.bridge.spawn().await;
        self.bridge.ready().await;
    }
}
