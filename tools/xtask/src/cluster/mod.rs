//! Several real nodes on a real PostgreSQL.

mod balancer;
mod events;
mod postgres;

use std::path::Path;

use askbridge_testkit::Bridge;
use futures::future::join_all;

pub use balancer::Balancer;
pub use events::Frames;
pub use postgres::Postgres;

/// A node that is configured and not started. `config` is what [`Bridge::prepare`] takes.
pub fn node(binary: &Path, database_url: &str, config: &str) -> Bridge {
    Bridge::prepare(
        binary,
        &format!("database_url = {database_url:?}\n{config}"),
    )
}

/// Three nodes, started at the same moment.
pub async fn start_three(binary: &Path, database_url: &str, config: &str) -> [Bridge; 3] {
    let mut nodes = [(); 3].map(|()| node(binary, database_url, config));
    join_all(nodes.iter_mut().map(start)).await;
    nodes
}

pub async fn start(node: &mut Bridge) {
    node.spawn().await;
    node.ready().await;
}

/// Whether, by its log, the node holds this connection's lease.
pub fn leads(node: &Bridge, connection: &str) -> bool {
    let log = node.log();
    let last = |words: &str| log.rfind(&format!("{words} connection={connection:?}"));
    last("took the lease") > last("lost the lease").max(log.rfind("sharing the store"))
}
