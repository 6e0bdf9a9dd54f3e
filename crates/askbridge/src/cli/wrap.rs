//! `askbridge mcp -- COMMAND…`: another MCP server, with its forms sent to chat.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use askbridge_agents::proxy::{Effect, Router, Ticket};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::{self, Receiver, UnboundedSender};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::forwarder::Forwarder;
use crate::terminal::{Interrupts, say};

/// How long the server is given to exit, and its last lines to arrive.
const GRACE: Duration = Duration::from_secs(3);

struct Wrapper<'a> {
    config: Option<&'a Path>,
    context: Option<String>,
    /// The program's name, which stands for the server until it gives its own.
    program: String,
    session: String,
    router: Router,
    to_client: UnboundedSender<Vec<u8>>,
    /// This becomes `None` once the client has closed its side.
    to_server: Option<UnboundedSender<Vec<u8>>>,
    open: HashMap<Ticket, CancellationToken>,
    form_tasks: JoinSet<(Ticket, Option<Value>)>,
}

pub async fn run(
    command: &[OsString],
    config: Option<&Path>,
    context: Option<String>,
) -> anyhow::Result<()> {
    let (program, arguments) = command.split_first().context("name a command after --")?;
    let mut interrupts = Interrupts::new()?;
    let mut child = Command::new(program)
        .args(arguments)
        .env_remove("ASKBRIDGE_TOKEN")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    let mut from_server = read_lines(child.stdout.take().context("no output")?);
    let mut from_client = read_lines(tokio::io::stdin());
    let (to_server, _) = write_lines(child.stdin.take().context("no input")?);
    let (to_client, written) = write_lines(tokio::io::stdout());
    let session = hex::encode(rand::random::<[u8; 8]>());
    let name = Path::new(program).file_name().unwrap_or(program);
    let mut wrapper = Wrapper {
        config,
        context,
        program: name.to_string_lossy().into_owned(),
        router: Router::new(session.clone()),
        session,
        to_client,
        to_server: Some(to_server),
        open: HashMap::new(),
        form_tasks: JoinSet::new(),
    };
    let is_interrupted = tokio::select! {
        () = wrapper.pass_messages(&mut from_client, &mut from_server) => false,
        // A process that the server started may keep its output open.
        () = async { drop(child.wait().await); tokio::time::sleep(GRACE).await } => false,
        () = interrupts.next() => true,
    };
    wrapper.close_server_input();
    let withdrawn = async { while wrapper.form_tasks.join_next().await.is_some() {} };
    let (status, ()) = tokio::join!(stop(&mut child, is_interrupted), withdrawn);
    drop(wrapper);
    if !is_interrupted {
        tokio::select! {
            _ = written => {}
            () = interrupts.next() => {}
        }
        let status = status?;
        ensure!(status.success(), "{} ended with {status}", name.display());
    }
    Ok(())
}

impl Wrapper<'_> {
    /// Passes messages in both directions until the server's output ends.
    async fn pass_messages(
        &mut self,
        client: &mut Receiver<Vec<u8>>,
        server: &mut Receiver<Vec<u8>>,
    ) {
        loop {
            let effects = tokio::select! {
                line = client.recv(), if self.to_server.is_some() => match line {
                    Some(line) => self.router.client_sent(line),
                    None => {
                        self.close_server_input();
                        continue;
                    }
                },
                line = server.recv() => match line {
                    Some(line) => self.router.server_sent(line),
                    None => return,
                },
                Some(Ok((ticket, result))) = self.form_tasks.join_next() => {
                    match self.open.remove(&ticket) {
                        Some(_) => self.router.filled(ticket, result),
                        None => continue,
                    }
                }
            };
            effects.into_iter().for_each(|effect| self.apply(effect));
        }
    }

    fn apply(&mut self, effect: Effect) {
        match (effect, &self.to_server) {
            (Effect::ToClient(line), _) => drop(self.to_client.send(line)),
            (Effect::ToServer(line), Some(server)) => drop(server.send(line)),
            (Effect::Ask(ticket, form), Some(_)) => {
                let forwarder = self.forwarder();
                self.open.insert(ticket, forwarder.abandoned.clone());
                self.form_tasks.spawn(async move {
                    let result = async { forwarder.fill(form?).await }.await;
                    let result = result.unwrap_or_else(|error| {
                        say(format!(
                            "askbridge: a form is left to the client: {error:#}"
                        ));
                        None
                    });
                    (ticket, result)
                });
            }
            (Effect::Withdraw(ticket), _) => {
                self.open
                    .remove(&ticket)
                    .iter()
                    .for_each(CancellationToken::cancel);
            }
            (_, None) => {}
        }
    }

    fn forwarder(&self) -> Forwarder {
        let server = self.router.server_name().unwrap_or(&self.program);
        let folder = std::env::current_dir().ok();
        Forwarder {
            config: self.config.map(Path::to_owned),
            binding: None,
            source: askbridge_mcp::source(
                Some(&format!("MCP server {server}")),
                folder.as_deref(),
                &self.session,
            ),
            context: self.context.clone(),
            deadline: None,
            is_shown: false,
            abandoned: CancellationToken::new(),
        }
    }

    /// Closes the server's input, and withdraws the open asks, whose answers could no longer reach
    /// it.
    fn close_server_input(&mut self) {
        self.to_server = None;
        self.open
            .drain()
            .for_each(|(_, abandoned)| abandoned.cancel());
    }
}

async fn stop(child: &mut Child, at_once: bool) -> std::io::Result<std::process::ExitStatus> {
    if !at_once && let Ok(status) = timeout(GRACE, child.wait()).await {
        return status;
    }
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        kill_process(pid, Signal::TERM)?;
    }
    if timeout(GRACE, child.wait()).await.is_err() {
        child.kill().await?;
    }
    child.wait().await
}

/// Reads lines in the background, each as bytes with its line ending.
fn read_lines(source: impl AsyncRead + Unpin + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, lines) = mpsc::channel(16);
    tokio::spawn(async move {
        let (mut source, mut line) = (BufReader::new(source), Vec::new());
        while matches!(source.read_until(b'\n', &mut line).await, Ok(1..))
            && sender.send(std::mem::take(&mut line)).await.is_ok()
        {}
    });
    lines
}

/// Writes lines from a queue in the background, so that a slow side never blocks the other
/// direction.
fn write_lines(
    mut sink: impl AsyncWrite + Unpin + Send + 'static,
) -> (UnboundedSender<Vec<u8>>, JoinHandle<()>) {
    let (sender, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
    let task = tokio::spawn(async move {
        while let Some(line) = lines.recv().await
            && sink.write_all(&line).await.is_ok()
            && sink.flush().await.is_ok()
        {}
    });
    (sender, task)
}
