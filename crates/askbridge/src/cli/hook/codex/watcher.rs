//! Follows one conversation and its subagents on Codex's shared server, until Codex unloads it.
//!
//! The server tells every client of each thread's status. The watcher subscribes to a thread only
//! from its first prompt to the end of that turn, since a subscriber would keep it loaded for ever.

use std::collections::HashMap;
use std::path::Path;

use askbridge_agents::hook::codex::Request;
use askbridge_core::Effect;
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

use super::NAME;
use super::prompts::Conversation;
use super::server::{Messages, Server};
use crate::cli::hook::{Ending, Hook, Terminal};
use crate::terminal::Interrupts;

struct Watcher {
    conversation: Conversation,
    /// Whether each thread that has been seen belongs to the conversation.
    members: HashMap<String, bool>,
    /// The server's open requests by their ids, each with its thread.
    requests: HashMap<String, (String, Ending)>,
    /// The end of the last turn, until the next begins.
    turn_end: Option<Ending>,
    tasks: TaskTracker,
}

pub async fn watch(
    hook: &Hook,
    config: Option<&Path>,
    session: String,
    server: Server,
    mut messages: Messages,
) -> anyhow::Result<()> {
    let terminal = Terminal {
        client: NAME.to_owned(),
        session,
        folder: None,
        title: None,
        is_attended: true,
    };
    let mut watcher = Watcher {
        conversation: Conversation {
            server,
            courier: hook.courier(config, terminal),
            permissions: hook.permissions,
            follow_ups: hook.follow_ups,
        },
        members: HashMap::new(),
        requests: HashMap::new(),
        turn_end: None,
        tasks: TaskTracker::new(),
    };
    let mut interrupts = Interrupts::new()?;
    let followed = tokio::select! {
        followed = watcher.follow(&mut messages) => followed,
        () = interrupts.next() => Ok(()),
    };
    let open = watcher.requests.values().map(|(_, ending)| ending);
    for ending in open.chain(&watcher.turn_end) {
        ending.end(Effect::ClosedInTerminal);
    }
    watcher.tasks.close();
    watcher.tasks.wait().await;
    followed
}

impl Watcher {
    async fn follow(&mut self, messages: &mut Messages) -> anyhow::Result<()> {
        let server = self.conversation.server.clone();
        for id in server.loaded().await? {
            if let Ok(thread) = server.thread(&id).await {
                self.on_status(&id, &thread["status"]).await;
            }
        }
        while let Some(mut message) = messages.recv().await {
            let params = message["params"].take();
            let thread = params["threadId"].as_str().unwrap_or_default();
            match (message["method"].as_str(), message.get("id")) {
                (Some(method), Some(id)) => self.on_request(id, method, params).await,
                (Some("thread/status/changed"), _) => {
                    self.on_status(thread, &params["status"]).await
                }
                (Some("serverRequest/resolved"), _) => {
                    if let Some((_, ending)) =
                        self.requests.remove(&params["requestId"].to_string())
                    {
                        ending.end(Effect::AnsweredInTerminal);
                    }
                }
                (Some("thread/closed"), _) if thread == self.conversation.id() => break,
                _ => {}
            }
        }
        Ok(())
    }

    async fn on_status(&mut self, thread: &str, status: &Value) {
        if !self.is_member(thread).await {
            return;
        }
        let (server, is_main) = (&self.conversation.server, thread == self.conversation.id());
        if status["type"] == "active" {
            if is_main && let Some(ending) = self.turn_end.take() {
                ending.end(Effect::AnsweredInTerminal);
            }
            // Subscribing has the server send the thread's open requests again.
            if status["activeFlags"].get(0).is_some() {
                let params = json!({"threadId": thread, "excludeTurns": true});
                drop(server.call("thread/resume", params).await);
            }
            return;
        }
        for (_, (_, ending)) in self.requests.extract_if(|_, (of, _)| of == thread) {
            ending.end(Effect::ClosedInTerminal);
        }
        drop(
            server
                .call("thread/unsubscribe", json!({"threadId": thread}))
                .await,
        );
        if is_main && status["type"] != "notLoaded" && self.turn_end.is_none() {
            let ending = self.turn_end.insert(Ending::default()).clone();
            self.tasks.spawn(self.conversation.clone().end_turn(ending));
        }
    }

    /// A request that is not ours gets no reply, since even an error would be taken as the answer.
    async fn on_request(&mut self, id: &Value, method: &str, params: Value) {
        let Some(request) = Request::read(method, params) else {
            return;
        };
        if self.requests.contains_key(&id.to_string()) || !self.is_member(request.thread()).await {
            return;
        }
        let ending = Ending::default();
        let open = (request.thread().to_owned(), ending.clone());
        self.requests.insert(id.to_string(), open);
        let conversation = self.conversation.clone();
        self.tasks
            .spawn(conversation.forward(id.clone(), request, ending));
    }

    async fn is_member(&mut self, thread: &str) -> bool {
        if let Some(is_member) = self.members.get(thread) {
            return *is_member;
        }
        let Ok(read) = self.conversation.server.thread(thread).await else {
            return false;
        };
        let is_member =
            thread == self.conversation.id() || read["sessionId"] == self.conversation.id();
        self.members.insert(thread.to_owned(), is_member);
        is_member
    }
}
