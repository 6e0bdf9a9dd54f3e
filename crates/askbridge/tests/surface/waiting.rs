//! Long polls, and commands that wait through signals and restarts.

use askbridge_testkit::{AGENT_TOKEN, Api, BO_TOKEN, Bridge, Reply};
use rustix::process::Signal;
use serde_json::Value;
use tokio::task::JoinHandle;

use crate::BINARY;
use crate::support::{Home, Running, bridge, choose, id, listed, problem, request, run};

/// A `POST` that is known to be waiting, since its ask is listed.
async fn waiter(bridge: &Bridge) -> (JoinHandle<Reply>, Value) {
    let (agent, lister) = (bridge.api(AGENT_TOKEN), bridge.api(AGENT_TOKEN));
    let before = listed(&lister, "").await.len();
    let waiter = tokio::spawn(async move { agent.post("/v1/asks?wait=300", &request()).await });
    loop {
        match listed(&lister, "").await {
            asks if asks.len() > before => return (waiter, asks[0].clone()),
            _ => assert!(!waiter.is_finished(), "it did not wait"),
        }
    }
}

#[tokio::test]
async fn a_wait_returns_the_answer_or_leaves_the_ask_open() {
    let bridge = bridge().await;
    let (agent, bo) = (bridge.api(AGENT_TOKEN), bridge.api(BO_TOKEN));
    let (posted, ask) = waiter(&bridge).await;
    assert_eq!(agent.get(&Api::path(&ask, "?wait=0.2")).await.body, ask);
    for bad in ["?wait=-1", "?wait=NaN", "?wait=1m"] {
        assert_eq!(
            problem(
                &agent.get(&Api::path(&ask, bad)).await,
                422,
                "invalid_input"
            ),
            ["/wait"]
        );
    }
    let path = Api::path(&ask, "?wait=99999");
    let (got, answered) = tokio::join!(agent.get(&path), choose(&bo, &ask, "Staging"));
    let posted = posted.await.unwrap();
    assert_eq!((posted.status, &posted.body), (201, &answered.body));
    assert_eq!((got.status, &got.body), (200, &answered.body));
}

#[tokio::test]
async fn sigterm_gives_waiters_their_open_asks() {
    let mut bridge = bridge().await;
    let waiters = [
        waiter(&bridge).await,
        waiter(&bridge).await,
        waiter(&bridge).await,
    ];
    assert_eq!(bridge.terminate().await, Some(0));
    bridge.spawn().await;
    for (waiter, ask) in waiters {
        let reply = waiter.await.unwrap();
        assert_eq!((reply.status, &reply.body), (201, &ask));
        assert_eq!(
            bridge.api(AGENT_TOKEN).reload(&ask).await["status"],
            "pending"
        );
    }
}

#[tokio::test]
async fn a_blocked_ask_rides_out_a_stop_and_a_crash() {
    let mut bridge = bridge().await;
    let asking = Running::start(bridge.client(AGENT_TOKEN, &["ask", "Go?", "-o", "Yes"]));
    let ask = asking.ask().await;
    bridge.terminate().await;
    asking.says("Still waiting").await;
    bridge.spawn().await;
    bridge.crash().await;
    choose(&bridge.api(BO_TOKEN), &ask, "Yes").await;
    asking.finish().await.is(0, "Yes\n", "answered by Bo");
    assert_eq!(listed(&bridge.api(AGENT_TOKEN), "").await.len(), 1);
}

#[tokio::test]
async fn a_signal_cancels_the_ask_unless_it_is_kept() {
    let bridge = bridge().await;
    let agent = bridge.api(AGENT_TOKEN);
    for signal in [Signal::INT, Signal::TERM] {
        for (arguments, said, status) in [
            (&["ask", "Go?"][..], "was cancelled", "cancelled"),
            (&["ask", "Go?", "--keep"], "Left open", "pending"),
        ] {
            let asking = Running::start(bridge.client(AGENT_TOKEN, arguments));
            let ask = asking.ask().await;
            asking.signal(signal);
            asking.finish().await.is(3, "", said);
            assert_eq!(agent.reload(&ask).await["status"], status);
        }
    }
    let ask = agent.ask(request()).await;
    let waiting = Running::start(bridge.client(AGENT_TOKEN, &["wait", id(&ask)]));
    waiting.ask().await;
    waiting.signal(Signal::TERM);
    waiting.finish().await;
    choose(&bridge.api(BO_TOKEN), &ask, "Staging").await;
    run(bridge.client(AGENT_TOKEN, &["wait", id(&ask)]))
        .await
        .is(0, "Staging\n", "Bo");
}

#[tokio::test]
async fn a_cancel_that_cannot_be_sent_says_that_the_ask_is_open() {
    let mut bridge = bridge().await;
    let asking = Running::start(bridge.client(AGENT_TOKEN, &["ask", "Go?"]));
    let ask = asking.ask().await;
    bridge.kill().await;
    asking.says("Still waiting").await;
    asking.signal(Signal::INT);
    asking
        .finish()
        .await
        .is(1, "", &format!("cancel {}", id(&ask)));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_hangup_under_nohup_cancels_nothing() {
    let (bridge, home) = (bridge().await, Home::new());
    let mut command = home.shell(&format!("trap '' HUP; exec '{BINARY}' ask Go -o Yes"));
    command
        .env("ASKBRIDGE_URL", bridge.url())
        .env("ASKBRIDGE_TOKEN", AGENT_TOKEN);
    let asking = Running::start(command);
    let ask = asking.ask().await;
    asking.signal(Signal::HUP);
    let ask = bridge
        .api(AGENT_TOKEN)
        .get(&Api::path(&ask, "?wait=1"))
        .await
        .body;
    choose(&bridge.api(BO_TOKEN), &ask, "Yes").await;
    asking.finish().await.is(0, "Yes\n", "answered");
}
