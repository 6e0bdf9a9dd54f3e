//! The database as a company runs it: with its own authority, an old certificate, or a pooler.

use std::fs;

use anyhow::Result;
use askbridge_testkit::support::run;
use askbridge_testkit::{AGENT_TOKEN, Team, eventually, free_port};
use futures::future::join_all;

use super::store::open;
use super::{Rig, question};
use crate::cluster::{self, Postgres};

pub async fn authority(rig: &Rig) -> Result<()> {
    let url = rig.postgres.database("authority")?;
    let url = url.replace("127.0.0.1", "localhost") + "?supa=base-pooler.x&keepalives_count=3";
    let node = cluster::node(&rig.binary, &url, &Team::on_none().config());
    for (roots, code, said) in [("ca.crt", 0, ""), ("other.crt", 1, "`sslrootcert=FILE`")] {
        let mut doctor = node.command(&["doctor"]);
        doctor.env("PGSSLMODE", "verify-full");
        doctor.env("SSL_CERT_FILE", rig.postgres.file(roots));
        let ended = run(doctor).await;
        assert!(
            ended.code == Some(code) && ended.stderr.contains(said),
            "{ended:?}"
        );
    }
    Ok(())
}

pub async fn old_certificate() -> Result<()> {
    let mut postgres = Postgres::new().await?;
    let url = postgres.database("old")?.replace("127.0.0.1", "localhost");
    postgres.openssl("req -new -subj /CN=localhost -key data/server.key -out server.csr")?;
    postgres.openssl("x509 -req -in server.csr -CA ca.crt -CAkey ca.key -out data/server.crt")?;
    let text = postgres.openssl("x509 -in data/server.crt -noout -text")?;
    assert!(
        text.contains("Version: 1"),
        "this openssl made a later version"
    );
    let roots = postgres.file("ca.crt");
    let verifying = format!("{url}?sslmode=verify-full&sslrootcert={}", roots.display());
    for version in ["TLSv1.2", "TLSv1.3"] {
        postgres.sql(
            "old",
            &format!("ALTER SYSTEM SET ssl_max_protocol_version = '{version}'"),
        )?;
        postgres.stop().await;
        postgres.start().await?;
        open(&format!("{url}?sslmode=require")).await?;
        let refusal = open(&verifying).await.err().expect("a refusal").to_string();
        assert!(refusal.contains("X.509 version 1"), "{refusal}");
    }
    Ok(())
}

pub async fn pooler(rig: &Rig) -> Result<()> {
    let direct = rig.postgres.database("pooled")?;
    let (port, _reservation) = free_port();
    let server = format!("host=127.0.0.1 port={} dbname=pooled", rig.postgres.port);
    let settings = format!(
        "[databases]
session = {server} pool_mode=session
transaction = {server} pool_mode=transaction
statement = {server} pool_mode=statement
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = plain
auth_file = pgbouncer.users
"
    );
    fs::write(rig.postgres.file("pgbouncer.ini"), settings)?;
    let users = format!("\"bridge\" \"{}\"\n", Postgres::PASSWORD);
    fs::write(rig.postgres.file("pgbouncer.users"), users)?;
    let mut pgbouncer = tokio::process::Command::from(rig.postgres.pgbouncer()?);
    let _running = pgbouncer
        .args(["-q", "pgbouncer.ini"])
        .kill_on_drop(true)
        .spawn()?;
    eventually("PgBouncer listens", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).ok()
    })
    .await;

    let node = |mode: &str| {
        let place = format!(":{port}/{mode}?pgbouncer=true");
        let url = direct.replace(&format!(":{}/pooled", rig.postgres.port), &place);
        cluster::node(&rig.binary, &url, &Team::on_none().config())
    };
    for mode in ["transaction", "statement"] {
        let node = node(mode);
        for command in ["serve", "doctor"] {
            run(node.command(&[command]))
                .await
                .is(1, "", "pool_mode = session");
        }
    }
    let mut node = node("session");
    run(node.command(&["doctor"])).await.output();
    cluster::start(&mut node).await;
    let agent = node.api(AGENT_TOKEN);
    for _ in 0..10 {
        join_all((0..5).map(|_| agent.ask(question("Pooled?")))).await;
    }
    let sql = "SELECT count(*) FROM askbridge.records WHERE status = 'pending'";
    assert_eq!(rig.postgres.sql("pooled", sql)?, "50");
    Ok(())
}
