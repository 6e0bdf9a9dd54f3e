//! The PostgreSQL store, and several nodes on it.

mod company;
mod faults;
mod moving;
mod nodes;
mod store;

use std::path::PathBuf;

use anyhow::Result;
use askbridge_testkit::Team;
use serde_json::{Value, json};

use crate::cluster::Postgres;
use crate::workspace::{Profile, Workspace};
use crate::{fixtures, soak};

struct Rig {
    binary: PathBuf,
    postgres: Postgres,
}

pub async fn run(workspace: &Workspace) -> Result<()> {
    let mut rig = Rig {
        binary: workspace.binary(Profile::Debug)?,
        postgres: Postgres::new().await?,
    };
    passed("the store suite", store::suite(&rig)).await?;
    passed("leases and claims between nodes", store::peers(&rig)).await?;
    passed("TLS", store::tls(&rig)).await?;
    passed("a private authority", company::authority(&rig)).await?;
    passed("a version 1 certificate", company::old_certificate()).await?;
    passed("PgBouncer", company::pooler(&rig)).await?;
    passed("cursors after a purge or a restore", store::gaps(&rig)).await?;
    passed("migrations", store::migrations(&rig)).await?;
    passed("any node serves any request", nodes::any_node(&rig)).await?;
    passed("to PostgreSQL and back", moving::there_and_back(&rig)).await?;
    let released = workspace
        .root
        .join("crates/askbridge/tests/fixtures/695176b");
    let opening = fixtures::check_dump(&rig.postgres, &rig.binary, &released);
    passed("the release's dump", opening).await?;
    passed("the release is shut out", store::upgraded(&rig)).await?;
    // These mostly wait.
    tokio::try_join!(
        passed("one pace for all nodes", nodes::pacing(&rig)),
        passed("a node that lacks a connection", nodes::lacking(&rig)),
        passed("a takeover", faults::takeover(&rig)),
        passed("a late edit", faults::late_edit(&rig)),
        passed("a hung database", faults::hung(&rig)),
    )?;
    passed("a rolling restart", faults::rolling_restart(&rig)).await?;
    passed("a stopped database", faults::down(&mut rig)).await
}

pub async fn soak(workspace: &Workspace) -> Result<()> {
    let options = soak::cluster::Options {
        asks: 100,
        seed: Some(1),
        release: false,
    };
    soak::cluster::run(workspace, &options).await
}

async fn passed(what: &str, check: impl Future<Output = Result<()>>) -> Result<()> {
    check.await.inspect(|()| println!("ok: {what}"))
}

fn question(text: &str) -> Value {
    json!({"question": text, "options": ["Staging", "Production"]})
}

async fn all_cards_show(team: &Team, ask: &Value, text: &str) {
    for platform in &team.platforms {
        platform.card(ask, text).await;
    }
}
