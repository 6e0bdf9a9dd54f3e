//! A data folder that is in use, or has no room.

use askbridge_testkit::{AGENT_TOKEN, BO_TOKEN};
use serde_json::json;

use crate::support::{bridge, choose, request, run};

#[tokio::test]
async fn a_second_process_is_refused_and_harms_nothing() {
    let bridge = bridge().await;
    let ask = bridge.api(AGENT_TOKEN).ask(request()).await;
    run(bridge.command(&["serve"]))
        .await
        .is(1, "", "another askbridge is using the data folder");
    assert_eq!(
        choose(&bridge.api(BO_TOKEN), &ask, "Staging").await.body["status"],
        json!("answered")
    );
    run(bridge.command(&["stop"])).await.is(0, "", "Stopped");
}

/// A file-size limit fails a write as a full disk does, and needs no root.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_named_loses_nothing_and_passes() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    use serde_json::Value;

    use crate::support::{listed, problem, request_with};

    let mut bridge = bridge().await;
    let (agent, bo) = (bridge.api(AGENT_TOKEN), bridge.api(BO_TOKEN));
    let presence = std::fs::read(bridge.home().join("data/bridge.json")).unwrap();
    let presence: Value = serde_json::from_slice(&presence).unwrap();
    let pid = Pid::from_raw(presence["pid"].as_i64().unwrap() as i32);
    let usual = getrlimit(Resource::Fsize);
    let first = agent.ask(request()).await;
    let mut kept = vec![choose(&bo, &first, "Staging").await.body];
    let size = std::fs::metadata(bridge.home().join("data/sled/journal/1"))
        .unwrap()
        .len();
    prlimit(
        pid,
        Resource::Fsize,
        Rlimit {
            current: Some(size + 100_000),
            ..usual
        },
    )
    .unwrap();
    let large = request_with(json!({"details": "word ".repeat(1000)}));
    let refused = loop {
        match agent.post("/v1/asks", &large).await {
            reply if reply.status == 201 => kept.push(reply.body),
            reply => break reply,
        }
    };
    problem(&refused, 503, "disk_full");
    assert!(kept.len() > 1);

    prlimit(pid, Resource::Fsize, usual).unwrap();
    bridge.ready().await;
    kept[1] = choose(&bo, &kept[1], "Production").await.body;
    assert_eq!(kept[1]["status"], "answered");
    kept.push(agent.ask(request()).await);
    bridge.crash().await;
    let stored = listed(&agent, "limit=500").await;
    assert!(kept.iter().all(|ask| stored.contains(ask)));
}
