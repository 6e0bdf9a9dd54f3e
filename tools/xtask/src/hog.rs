//! One agent takes all that it can, while another goes on asking.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use askbridge_testkit::{AGENT_TOKEN, Api, Bridge, OTHER_AGENT_TOKEN, Reply, Team};
use clap::Args;
use reqwest::Method;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::e2e::largest_request;

const MOST_MIB: u64 = 512;
const UPLOAD: usize = 8 << 20;

#[derive(Args)]
pub struct Options {
    /// How long the other agent asks, once the first holds all that it can
    #[arg(long, default_value_t = 40)]
    seconds: u64,
}

pub async fn run(binary: &Path, options: &Options) -> Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: maximum,
            maximum,
        },
    )?;
    let mut file = vec![0; UPLOAD];
    rand::fill(&mut file[..]);
    let mut bridge = Bridge::prepare(binary, &Team::on_none().config());
    bridge.variables.push(("ASKBRIDGE_LOG", "info".into()));
    bridge.spawn().await;
    let hog = bridge.api(AGENT_TOKEN);

    let mut held = hold(&bridge, "/v1/events", 1_100).await?;
    let small = hog.ask(question()).await;
    held.extend(hold(&bridge, &Api::path(&small, "?wait=300"), 11_000).await?);
    let (mut largest, mut large) = (largest_request(), Value::Null);
    largest["binding"] = "desk".into();
    for _ in 0..99 {
        large = hog.ask(largest.clone()).await;
    }
    println!(
        "{} streams and waits, and 100 asks: {} MiB",
        held.len(),
        peak_mib(&bridge)?
    );
    let mut uploads = JoinSet::new();
    for first in 0..8 {
        uploads.spawn(upload_without_end(
            bridge.api(AGENT_TOKEN),
            file.clone(),
            first,
        ));
    }
    held.extend(hold(&bridge, "/v1/asks?limit=500", 300).await?);
    held.extend(hold(&bridge, &Api::path(&large, ""), 3_000).await?);

    let (other, began) = (bridge.api(OTHER_AGENT_TOKEN), Instant::now());
    let (mut rounds, mut slowest) = (0, Duration::ZERO);
    let (mut unsent, mut sampled) = (0, began);
    while began.elapsed().as_secs() < options.seconds {
        let round = Instant::now();
        ask_as_usual(&other).await?;
        (rounds, slowest) = (rounds + 1, slowest.max(round.elapsed()));
        if sampled.elapsed().as_secs() >= 2 {
            (unsent, sampled) = (unsent.max(unsent_mib(&bridge)?), Instant::now());
        }
    }
    let peak = peak_mib(&bridge)?;
    println!(
        "the other agent made {rounds} asks with a file, a wait and a stream, and none was refused"
    );
    println!("its slowest took {slowest:.1?}, and the bridge's peak was {peak} MiB");
    println!("the kernel held up to {unsent} MiB of its unsent responses");
    ensure!(
        peak + unsent < MOST_MIB,
        "the bridge took over {MOST_MIB} MiB"
    );
    Ok(())
}

fn question() -> Value {
    json!({"question": "Go?", "binding": "desk"})
}

/// Sends a request on each of many connections, and reads no response.
async fn hold(bridge: &Bridge, path: &str, count: usize) -> Result<Vec<TcpStream>> {
    let request = format!(
        "GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {AGENT_TOKEN}\r\n\r\n"
    );
    let mut held = Vec::new();
    for _ in 0..count {
        let mut stream = TcpStream::connect(("127.0.0.1", bridge.port())).await?;
        // A connection that is refused may be closed already.
        drop(stream.write_all(request.as_bytes()).await);
        held.push(stream);
    }
    Ok(held)
}

async fn upload_without_end(hog: Api, file: Vec<u8>, first: usize) {
    for number in 0.. {
        let path = format!("/v1/attachments?name={first}-{number}");
        drop(
            hog.request(Method::POST, &path)
                .body(file.clone())
                .send()
                .await,
        );
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn ask_as_usual(agent: &Api) -> Result<()> {
    let file = agent.request(Method::POST, "/v1/attachments?name=log");
    let file = Reply::to(file.body(vec![0xFF; 100 << 10])).await?;
    ensure!(file.status == 201, "an upload was refused: {}", file.body);
    let mut request = question();
    request["attachments"] = json!([file.body["id"]]);
    let ask = agent.post("/v1/asks", &request).await;
    ensure!(ask.status == 201, "an ask was refused: {}", ask.body);
    for path in [Api::path(&ask.body, "?wait=0.05"), "/v1/events".to_owned()] {
        agent
            .request(Method::GET, &path)
            .send()
            .await?
            .error_for_status()?;
    }
    let cancelled = agent
        .post(&Api::path(&ask.body, "/cancel"), &json!({}))
        .await;
    ensure!(
        cancelled.status == 200,
        "a cancel was refused: {}",
        cancelled.body
    );
    Ok(())
}

fn peak_mib(bridge: &Bridge) -> Result<u64> {
    let presence: Value =
        serde_json::from_slice(&std::fs::read(bridge.home().join("data/bridge.json"))?)?;
    let status = std::fs::read_to_string(format!("/proc/{}/status", presence["pid"]))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kib = peak.and_then(|peak| peak.split_whitespace().next());
    Ok(kib.context("the bridge has stopped")?.parse::<u64>()? / 1024)
}

/// What the kernel holds of the bridge's responses, which a container's cap counts too.
fn unsent_mib(bridge: &Bridge) -> Result<u64> {
    let port = format!(":{:04X}", bridge.port());
    let unsent = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let (queued, _) = fields.get(4)?.split_once(':')?;
        u64::from_str_radix(queued, 16)
            .ok()
            .filter(|_| fields[1].ends_with(&port))
    };
    let sockets = std::fs::read_to_string("/proc/net/tcp")?;
    Ok(sockets.lines().filter_map(unsent).sum::<u64>() >> 20)
}
