//! Tests of the PostgreSQL store itself, without the binary.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result};
use askbridge_store::{
    Batch, Database, Holder, JobChange, Lane, Peers, PostgresStore, Store, Wakeup,
};
use askbridge_testkit::store_suite::samples::{Shared, high_job, opening};
use askbridge_testkit::store_suite::{CASES, first_release, gaps};
use futures::future::try_join_all;
use tokio::time::{sleep, timeout};

use super::Rig;
use crate::cluster::Postgres;

const LONG: Duration = Duration::from_secs(600);

pub async fn open(url: &str) -> Result<PostgresStore> {
    let database = Database::parse(url, Path::new("")).map_err(Error::msg)?;
    Ok(PostgresStore::open(&database).await?)
}

pub async fn suite(rig: &Rig) -> Result<()> {
    for (number, (_, case)) in CASES.iter().enumerate() {
        let url = rig.postgres.database(&format!("case_{number}"))?;
        case(&(Arc::new(open(&url).await?) as Shared)).await;
    }
    let store = open(&rig.postgres.database("first_release")?).await?;
    store
        .commit(first_release::opening_with_client_id())
        .await?;
    first_release::assert_client_id_and_job_are_read(&store).await;
    println!("{} cases", CASES.len());
    Ok(())
}

pub async fn peers(rig: &Rig) -> Result<()> {
    let url = rig.postgres.database("peers")?;
    let (one, two, three) = tokio::try_join!(open(&url), open(&url), open(&url))?;
    let mut wakeups = two.wakeups();
    one.commit(opening(1)).await?;
    for wakeup in opening(1).wakeups() {
        assert_eq!(timeout(LONG, wakeups.recv()).await??, wakeup);
    }

    // A lone node notifies nobody, so one that was counted as gone must look at everything again.
    let mut wakeups = three.wakeups();
    rig.postgres.sql("peers", "DELETE FROM askbridge.nodes")?;
    while timeout(LONG, wakeups.recv()).await?? != Wakeup::Everything {}
    while rig
        .postgres
        .sql("peers", "SELECT count(*) FROM askbridge.nodes")?
        != "3"
    {
        sleep(Duration::from_millis(50)).await;
    }

    for lease in (0..20).map(|number| number.to_string()) {
        let holders =
            try_join_all([&one, &two, &three].map(|node| node.hold(&lease, "", LONG))).await?;
        assert_eq!(
            holders.iter().filter(|h| **h == Holder::ThisNode).count(),
            1
        );
    }
    let theirs = Holder::Another { note: "b".into() };
    assert_eq!(
        three.hold("tg", "", Duration::ZERO).await?,
        Holder::ThisNode
    );
    assert!(!two.is_held("tg").await?);
    for note in ["a", "b"] {
        assert_eq!(one.hold("tg", note, LONG).await?, Holder::ThisNode);
    }
    assert_eq!(two.hold("tg", "c", LONG).await?, theirs);

    // A job's lease ends at once when its node leaves, and soon after its node dies.
    let take = async |node: &PostgresStore| {
        let due_jobs = node.take_jobs(&Lane::Timers, node.now(), LONG, 1).await;
        due_jobs.expect("the due jobs").jobs.pop()
    };
    let first = take(&one).await.expect("the job");
    assert_eq!(two.running(&Lane::Timers).await?, Some(first.ticket));
    assert_eq!((first.interrupted, take(&two).await), (false, None));
    one.leave().await?;
    assert_eq!(two.hold("tg", "c", LONG).await?, Holder::ThisNode);
    assert!(take(&two).await.expect("the job").interrupted);
    drop(two);
    assert_eq!(take(&three).await, None);
    for _ in 0..300 {
        match take(&three).await {
            Some(job) => {
                assert!(job.interrupted);
                // A job still counts as running after a put has raised its priority.
                let jobs = vec![JobChange::Put(high_job(1, 0))];
                three
                    .commit(Batch {
                        jobs,
                        ..Batch::default()
                    })
                    .await?;
                assert_eq!(three.running(&Lane::Timers).await?, Some(job.ticket));
                return Ok(());
            }
            None => sleep(Duration::from_millis(200)).await,
        }
    }
    anyhow::bail!("a dead node kept its job")
}

pub async fn tls(rig: &Rig) -> Result<()> {
    let by_address = rig.postgres.database("tls")?;
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let file = |name: &str| format!("&sslrootcert={}", rig.postgres.file(name).display());
    let (ours, other, itself) = (file("ca.crt"), file("other.crt"), file("data/server.crt"));
    let cases = [
        (&by_address, "disable", "", Ok("f")),
        (&by_address, "prefer", "", Ok("t")),
        (&by_address, "require", "", Ok("t")),
        (&by_address, "verify-ca", &ours, Ok("t")),
        (&by_name, "verify-full", &ours, Ok("t")),
        (&by_name, "verify-full", &itself, Ok("t")),
        (&by_address, "verify-full", &ours, Err("not valid for name")),
        (&by_name, "verify-full", &other, Err("UnknownIssuer")),
        (&by_name, "require", &other, Err("UnknownIssuer")),
        (&by_name, "verify-full", "", Err("UnknownIssuer")),
    ];
    for (number, (url, mode, roots, expected)) in cases.into_iter().enumerate() {
        let url = format!("{url}?application_name=case{number}&sslmode={mode}{roots}");
        match (open(&url).await, expected) {
            (Ok(store), Ok(is_encrypted)) => {
                store.commit(opening(number as u32)).await?;
                let sql = format!(
                    "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) \
                     WHERE application_name = 'case{number}'"
                );
                assert_eq!(
                    rig.postgres.sql("tls", &sql)?,
                    is_encrypted,
                    "case {number}"
                );
            }
            (Err(error), Err(reason)) => assert!(error.to_string().contains(reason), "{error}"),
            (result, _) => panic!("case {number}: {:?}", result.err()),
        }
    }
    Ok(())
}

pub async fn gaps(rig: &Rig) -> Result<()> {
    let store = open(&rig.postgres.database("purged")?).await?;
    gaps::purged_and_foreign_cursors_are_told_apart(&store).await;

    let original = open(&rig.postgres.database("original")?).await?;
    original.commit(opening(1)).await?;
    let url = rig.postgres.database("copy")?;
    rig.postgres
        .run("pg_dump", "-n askbridge -f original.sql original")?;
    rig.postgres
        .run("psql", "-Xq -v ON_ERROR_STOP=1 -d copy -f original.sql")?;
    let restore = async || Arc::new(open(&url).await.expect("the copy")) as Shared;
    gaps::a_cursor_of_another_history_stays_unknown(&original, restore).await;
    Ok(())
}

/// Checks the database that the release's dump was opened in. The release refuses a format above 1,
/// and needs these functions to commit or to take a job.
pub async fn upgraded(rig: &Rig) -> Result<()> {
    let sql = "SELECT version, to_regproc('askbridge.commit_batch') IS NULL,
                      to_regproc('askbridge.claimed_until') IS NULL FROM askbridge.format";
    assert_eq!(rig.postgres.sql("restored", sql)?, "2|t|t");
    Ok(())
}

pub async fn migrations(rig: &Rig) -> Result<()> {
    let url = rig.postgres.database("migrations")?;
    try_join_all((0..4).map(|_| open(&url))).await?;
    let refusal = async |url: &str| open(url).await.err().expect("a refusal").to_string();
    rig.postgres
        .sql("migrations", "UPDATE askbridge.format SET version = 3")?;
    assert!(refusal(&url).await.contains("has format 3"));
    let wrong = refusal(&url.replace(Postgres::PASSWORD, "wrong-secret")).await;
    assert!(
        wrong.contains("authentication failed") && !wrong.contains("wrong-secret"),
        "{wrong}"
    );
    Ok(())
}
