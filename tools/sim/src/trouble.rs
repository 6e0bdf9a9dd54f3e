//! The faults that last for a while: of a platform, of the store, and of the bridge's machine.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::node::Node;
use crate::socket::PING_EVERY;
use crate::story;

/// The longest that the bridge needs to be itself again after a trouble.
const RECOVERY: Duration = Duration::from_secs(20);
/// Further than any ask's timeout.
const CLOCK_ERROR: Duration = Duration::from_secs(75);

/// A platform is named by its index in [`Node::platforms`].
#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    Outage(usize),
    /// The socket carries nothing more, and stays open until the adapter notices.
    DeadSocket(usize),
    SlowChat(usize),
    StoreDown,
    DiskFull,
    Crash,
    /// The machine's timers stand still, and its sockets die.
    Sleep,
    JumpAhead(Duration),
    SetBack(Duration),
}

impl Node {
    /// Returns once the trouble is over.
    pub async fn suffer(&self, trouble: Trouble, length: Duration) {
        let world = &self.world;
        let (now, end) = (world.now(), world.now() + length);
        world.note(format!("{trouble:?} for {length:?}"));
        let felt_until = match trouble {
            Trouble::SlowChat(_) => None,
            Trouble::DeadSocket(_) => Some(now + PING_EVERY),
            Trouble::JumpAhead(by) | Trouble::SetBack(by) => Some(end + by),
            _ => Some(end),
        };
        let felt = felt_until.map(|until| now..until + RECOVERY);
        world.ledger().troubles.extend(felt);
        match trouble {
            Trouble::Outage(index) => {
                let platform = &self.platforms[index];
                platform.state().down_until = end;
                platform.cut_socket(now);
                platform.news.notify_one();
            }
            Trouble::DeadSocket(index) => self.platforms[index].cut_socket(now),
            Trouble::SlowChat(index) => self.platforms[index].state().slow_until = end,
            Trouble::StoreDown => world.machine().store_down_until = end,
            Trouble::DiskFull => world.machine().disk_full_until = end,
            Trouble::Crash => self.crash(),
            Trouble::Sleep => {
                self.cut_sockets();
                return world.machine().slept += length;
            }
            Trouble::JumpAhead(by) => world.machine().jumped_by = by,
            Trouble::SetBack(by) => world.machine().set_back = Some((now, by)),
        }
        sleep(length).await;
        match trouble {
            Trouble::Crash => self.boot(),
            Trouble::JumpAhead(_) => world.machine().jumped_by = Duration::ZERO,
            _ => {}
        }
    }
}

/// The machine's troubles come one at a time. A process that starts during a jump of the clock has
/// nothing to compare it with.
pub async fn of_the_machine(node: Arc<Node>) {
    let world = &node.world;
    let pause = [15_000, 15_000, 60_000, 400_000][world.below(4)];
    loop {
        world.dawdle(pause).await;
        if !world.is_stormy() {
            return;
        }
        let can_set_back = world.machine().set_back.is_none();
        let (trouble, least, most) = match world.below(12) {
            0 | 1 => (Trouble::Sleep, 4_000, 200_000),
            2 => (Trouble::JumpAhead(CLOCK_ERROR), 0, 10_000),
            3 if can_set_back => (Trouble::SetBack(CLOCK_ERROR), 0, 1),
            _ => (Trouble::Crash, 0, [100, 2_000, 25_000][world.below(3)]),
        };
        let length = Duration::from_millis((least + world.below(most)) as u64);
        match trouble {
            Trouble::Sleep => sleep_while_people_act(&node, length).await,
            _ => node.suffer(trouble, length).await,
        }
    }
}

/// A sleep takes none of the runtime's time, so people act between its parts.
async fn sleep_while_people_act(node: &Node, length: Duration) {
    let asks: Vec<_> = node.world.ledger().asks.values().cloned().collect();
    for _ in 0..4 {
        node.suffer(Trouble::Sleep, length / 4).await;
        if let Some(ask) = node.world.pick(&asks) {
            story::act_in_chat(node, ask);
        }
    }
}

/// One trouble of a platform or the store. A gateway's outage is not among them, since the bridge
/// cannot know of it.
pub async fn of_the_rest(node: Arc<Node>) {
    let world = &node.world;
    world.dawdle(50_000).await;
    let platform = world.below(2);
    let trouble = match world.below(8) {
        0 | 1 => Trouble::Outage(platform),
        2 | 3 => Trouble::DeadSocket(platform),
        4 | 5 => Trouble::SlowChat(platform),
        6 => Trouble::StoreDown,
        _ => Trouble::DiskFull,
    };
    let longest = [20_000, 90_000, 90_000, 200_000][world.below(4)];
    let length = Duration::from_millis(world.below(longest) as u64);
    node.suffer(trouble, length).await;
}
