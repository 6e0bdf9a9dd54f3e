//! Long polls, and commands that wait through signals and restarts.

use std::time::Duration;

use askbridge_testkit::{AGENT_TOKEN, ANA_TOKEN, Api, BO_TOKEN, Bridge, Reply, Team};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use crate::BINARY;
use crate::support::{Home, Running, bridge, choose, id, listed, problem, request, run};

/// Starts a `POST` that waits, and returns once its ask is listed, which proves that it waits.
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

/// Starts a bridge with these `[limits]` and makes an ask. Returns the bridge and the ask.
async fn limited_with_an_ask(limits: &str) -> (Bridge, Value) {
    let config = format!("[limits]\n{limits}\n{}", Team::on_none().config());
    let bridge = Bridge::start(BINARY, &config).await;
    let request = json!({"question": "Go?", "binding": "desk"});
    let ask = bridge.api(AGENT_TOKEN).ask(request).await;
    (bridge, ask)
}

/// One TCP connection to a bridge. An HTTP client would reconnect without saying so.
struct Connection(BufReader<TcpStream>);

impl Connection {
    async fn open(bridge: &Bridge) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", bridge.port())).await;
        Self(BufReader::new(stream.unwrap()))
    }

    async fn send_get(&mut self, path: &str) {
        let request = format!(
            "GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {AGENT_TOKEN}\r\n\r\n"
        );
        self.0.write_all(request.as_bytes()).await.unwrap();
    }

    async fn read_body(&mut self) -> Value {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            let read = self.0.read_line(&mut head).await.unwrap();
            assert_ne!(read, 0, "the bridge closed the connection");
        }
        let (_, rest) = head.split_once("content-length: ").unwrap();
        let mut body = vec![0; rest.lines().next().unwrap().parse().unwrap()];
        self.0.read_exact(&mut body).await.unwrap();
        serde_json::from_slice(&body).unwrap()
    }
}

#[tokio::test]
async fn a_connection_serves_a_second_request_after_a_long_wait() {
    let (bridge, ask) = limited_with_an_ask("slow_client_seconds = 2").await;
    let mut connection = Connection::open(&bridge).await;
    // The first wait is longer than a connection may stay idle.
    for query in ["?wait=3", ""] {
        connection.send_get(&Api::path(&ask, query)).await;
        assert_eq!(connection.read_body().await, ask);
    }
}

#[tokio::test]
async fn a_waiter_that_hangs_up_frees_its_place() {
    let (bridge, ask) = limited_with_an_ask("waiters = 1").await;
    let admin = bridge.api(ANA_TOKEN);
    let until_waiters = async |count: usize| {
        let line = format!("askbridge_waiters {count}.0");
        for _ in 0..1200 {
            let response = admin.request(reqwest::Method::GET, "/metrics").send().await;
            if response.unwrap().text().await.unwrap().contains(&line) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("the metrics never said {line}");
    };
    let mut connection = Connection::open(&bridge).await;
    connection.send_get(&Api::path(&ask, "?wait=300")).await;
    until_waiters(1).await;
    drop(connection);
    until_waiters(0).await;
    let path = Api::path(&ask, "?wait=0.01");
    assert_eq!(bridge.api(AGENT_TOKEN).get(&path).await.status, 200);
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
