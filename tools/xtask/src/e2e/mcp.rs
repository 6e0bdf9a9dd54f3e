//! The official MCP SDKs ask, Ana asks why, they reply, and she presses. The late answers wait while
//! the rest run.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use askbridge_testkit::{AGENT_TOKEN, Bridge, Platform, Say, Shown, Team, eventually};
use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::node::Node;
use crate::python::Venv;
use crate::workspace::{Profile, Workspace};

pub const PACKAGE: &str = "tools/xtask/assets/node";
pub const REQUIREMENTS: &str = "tools/xtask/assets/mcp-python/requirements.txt";
const TRANSPORTS: [&str; 2] = ["http", "stdio"];
/// Half as long again as the TypeScript SDK's default time-out.
const LATE: Duration = Duration::from_secs(90);
const HANG: Duration = Duration::from_secs(90);

pub async fn run(workspace: &Workspace) -> Result<()> {
    let node = Node::new(workspace, PACKAGE)?;
    let venv = Venv::new(workspace, REQUIREMENTS)?;
    let binary = workspace.binary(Profile::Debug)?;
    let chat = Platform::telegram().await;
    let bridge = Bridge::start(&binary, &Team::on(&chat).config()).await;
    let rig = Rig {
        binary,
        bridge,
        chat,
    };
    let typescript = |arguments: &[&str]| {
        let mut command = node.command("node");
        command.arg("ask.js").args(arguments);
        command
    };
    let python = |arguments: &[&str]| {
        let mut command = venv.python();
        command
            .arg("tools/xtask/assets/mcp-python/ask.py")
            .args(arguments);
        command
    };

    let late = TRANSPORTS.into_iter().flat_map(|transport| {
        [
            (typescript(&["sdk", transport]), "pending"),
            // A bridge told to wait for longer than the client does.
            (typescript(&["sdk", transport, "600"]), "timed out"),
        ]
    });
    let late = late.map(async |(command, first)| {
        let seen = rig.ask(command, LATE).await?;
        ensure!(seen["statuses"][0] == first, "not {first} at first: {seen}");
        Ok(())
    });
    let prompt = async {
        for transport in TRANSPORTS {
            for (command, version) in [
                (typescript(&["sdk", transport]), "2025-11-25"),
                (typescript(&["client", transport]), "2026-07-28"),
                (python(&["legacy", transport]), "2025-11-25"),
                (python(&["auto", transport]), "2026-07-28"),
            ] {
                let seen = rig.ask(command, Duration::ZERO).await?;
                ensure!(seen["version"] == version, "not on {version}: {seen}");
            }
        }
        Ok(())
    };
    tokio::try_join!(try_join_all(late), prompt).map(drop)
}

struct Rig {
    binary: PathBuf,
    bridge: Bridge,
    chat: Platform,
}

impl Rig {
    /// Runs a client, asks it why `delay` after its card appears, presses once it has replied, and
    /// returns what it printed.
    async fn ask(&self, client: Command, delay: Duration) -> Result<Value> {
        let words: Vec<_> = client.get_args().map(|a| a.to_string_lossy()).collect();
        let name = format!("{}, pressed after {} s", words.join(" "), delay.as_secs());
        let question = format!("Deploy {:016x} where?", rand::random::<u64>());
        let mut client = tokio::process::Command::from(client);
        client
            .env("QUESTION", &question)
            .env("BINARY", &self.binary);
        client.env("ASKBRIDGE_URL", self.bridge.url());
        client.env("ASKBRIDGE_TOKEN", AGENT_TOKEN);
        client.env("HOME", self.bridge.home());
        client.env("no_proxy", "127.0.0.1").kill_on_drop(true);
        let child = client.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;

        let reply = format!("I must know: {question}");
        let is_its = |shown: &Shown| shown.text.contains(&question) && !shown.text.contains(&reply);
        let press = async {
            let card = eventually(&name, || self.chat.world().find(is_its)).await;
            tokio::time::sleep(delay).await;
            let why = Say::new(&self.chat.ana, &self.chat.shared, "why?");
            self.chat.stand_in.say(why.quoting(&card));
            self.chat.showing(&reply).await;
            self.chat.press(&self.chat.ana, &card, "2.").await;
            tokio::time::sleep(HANG).await;
        };
        let output = tokio::select! {
            output = child.wait_with_output() => output?,
            () = press => anyhow::bail!("{name}: the answer never arrived"),
        };
        ensure!(output.status.success(), "{name}: {}", output.status);
        let seen: Value = serde_json::from_slice(&output.stdout).context(name.clone())?;
        let report = &seen["report"];
        ensure!(
            report["answers"][0]["selected"] == json!(["Production"])
                && report["answered_by"][0]["person"] == "ana",
            "{name}: not Ana's answer: {seen}"
        );
        ensure!(
            report["comments_seen"] == 2,
            "{name}: not two comments: {seen}"
        );
        let cards = self.chat.world().messages().into_iter().filter(is_its);
        ensure!(cards.count() == 1, "{name}: more than one card");
        println!("{name}: {} on {}", seen["statuses"], seen["version"]);
        Ok(seen)
    }
}
