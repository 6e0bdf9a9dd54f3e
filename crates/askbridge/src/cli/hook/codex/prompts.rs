//! Carries the prompts of a conversation on Codex's shared server to chat, and the answers back.

use std::time::Duration;

use anyhow::bail;
use askbridge_agents::hook::Prompt;
use askbridge_agents::hook::codex::{Outcome, Request, Wanted, as_users_message, next_turn};
use askbridge_core::Effect;
use serde_json::{Value, json};

use super::server::Server;
use crate::cli::hook::blocking::TURN_FAILED;
use crate::cli::hook::{Courier, Ending, Waiting};

/// A thread is said to be idle a moment before its turn's end can be read.
const READ_AGAIN_AFTER: Duration = Duration::from_millis(100);
const MOST_READS: usize = 100;

#[derive(Clone)]
pub struct Conversation {
    pub server: Server,
    pub courier: Courier,
    pub permissions: bool,
    pub follow_ups: bool,
}

impl Conversation {
    /// The id of the main thread.
    pub fn id(&self) -> &str {
        &self.courier.terminal.session
    }

    pub async fn forward(
        mut self,
        id: Value,
        request: Request,
        ending: Ending,
    ) -> anyhow::Result<()> {
        self.read_thread().await?;
        let mut turn = Value::Null;
        if request.needs_turn() {
            turn = self.live_turn(request.thread()).await.unwrap_or_default();
        }
        let courier = &self.courier;
        let prompt = match request.wanted(&turn, courier.terminal.folder.clone()) {
            Wanted::InTerminal(subject) => return courier.tell_waiting(subject, &ending).await,
            Wanted::Prompt(prompt) => prompt,
        };
        if matches!(*prompt, Prompt::Permission(_)) && !self.permissions {
            return courier.tell_waiting(&prompt.subject(), &ending).await;
        }
        let Some(decided) = courier.ask(&prompt, Waiting::Alongside, &ending).await? else {
            return Ok(());
        };
        let Some(reply) = request.reply(&decided.decision) else {
            decided.not_applied(Effect::LeftToTerminal).await;
            return Ok(());
        };
        let said = as_users_message(&decided.decision, decided.ask());
        if let Some(steer) = said.and_then(|said| request.reply(&said)?.steer) {
            // A refusal stands even if Codex will not take its reason.
            drop(self.server.call("turn/steer", steer).await);
        }
        match ending.effect() {
            Some(effect) => decided.not_applied(effect).await,
            None if self.server.answer(&id, &reply.result) => decided.applied().await,
            None => decided.not_applied(Effect::ClosedInTerminal).await,
        }
        Ok(())
    }

    /// Offers the plan that the last turn proposed, or asks what comes next.
    pub async fn end_turn(mut self, ending: Ending) -> anyhow::Result<()> {
        let Some(outcome) = ending.token().run_until_cancelled(self.outcome()).await else {
            return Ok(());
        };
        let thread = self.read_thread().await?;
        let courier = &self.courier;
        let prompt = match outcome? {
            Outcome::Plan(plan) if self.permissions => Prompt::PlanWithoutModes(plan),
            Outcome::Plan(_) => return courier.tell_waiting("approval of a plan", &ending).await,
            Outcome::Done(message) if self.follow_ups => Prompt::FollowUp(message),
            Outcome::Failed if self.follow_ups => {
                return courier
                    .notify(TURN_FAILED, Waiting::Alongside, &ending)
                    .await;
            }
            _ => return Ok(()),
        };
        let Some(decided) = courier.ask(&prompt, Waiting::Alongside, &ending).await? else {
            return Ok(());
        };
        let Some(params) = next_turn(&thread, &decided.decision, decided.ask()) else {
            decided.not_applied(Effect::LeftToTerminal).await;
            return Ok(());
        };
        if self.server.call("turn/start", params).await.is_ok() {
            decided.applied().await;
        } else {
            decided.not_applied(Effect::NotApplied).await;
        }
        Ok(())
    }

    /// Returns the main thread, and takes its present name and folder for the cards.
    async fn read_thread(&mut self) -> anyhow::Result<Value> {
        let thread = self.server.thread(self.id()).await?;
        let text = |key: &str| thread[key].as_str().map(str::to_owned);
        self.courier.terminal.folder = text("cwd");
        self.courier.terminal.title = text("name").or_else(|| text("preview"));
        Ok(thread)
    }

    /// The turn that is under way. Only this call gives the items that have not yet finished.
    async fn live_turn(&self, thread: &str) -> anyhow::Result<Value> {
        let page = json!({"limit": 1, "itemsView": "full"});
        let params = json!({"threadId": thread, "excludeTurns": true, "initialTurnsPage": page});
        let resumed = self.server.call("thread/resume", params).await?;
        Ok(resumed["initialTurnsPage"]["data"][0].clone())
    }

    async fn outcome(&self) -> anyhow::Result<Outcome> {
        let params = json!({"threadId": self.id(), "limit": 1, "itemsView": "full"});
        for _ in 0..MOST_READS {
            let turns = self
                .server
                .call("thread/turns/list", params.clone())
                .await?;
            if let Some(outcome) = Outcome::of(&turns["data"][0]) {
                return Ok(outcome);
            }
            tokio::time::sleep(READ_AGAIN_AFTER).await;
        }
        bail!("Codex never recorded the end of the turn")
    }
}
