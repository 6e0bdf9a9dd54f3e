//! An inlet that takes the engine's place in an adapter's tests.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use askbridge_channel::{
    Echo, Feedback, Inlet, Message, NotRecorded, Press, Probe, Reaction, Submission, Welcome,
};
use askbridge_core::Language;
use async_trait::async_trait;
use tokio::sync::{Notify, watch};

/// Records what an adapter hands over. A test can script its feedback, make it fail, or hold it.
#[derive(Default)]
pub struct RecordingInlet {
    state: Mutex<State>,
    held: watch::Sender<bool>,
    probe_wanted: Notify,
    probe_confirmed: Arc<Notify>,
}

#[derive(Default)]
struct State {
    presses: Vec<Press>,
    submissions: Vec<Submission>,
    messages: Vec<Message>,
    reactions: Vec<Reaction>,
    commands: Vec<Message>,
    feedback: VecDeque<Feedback>,
    failures: u32,
    offered: usize,
    receiving: usize,
    note: Option<String>,
}

impl RecordingInlet {
    /// Queues the feedback on a press or submission. With none queued it is `Quiet`.
    pub fn queue_feedback(&self, feedback: Feedback) {
        self.state().feedback.push_back(feedback);
    }

    /// Answers the next `times` inputs with `NotRecorded`.
    pub fn fail(&self, times: u32) {
        self.state().failures = times;
    }

    /// Keeps every input waiting until [`release`](Self::release).
    pub fn hold(&self) {
        self.held.send_replace(true);
    }

    pub fn release(&self) {
        self.held.send_replace(false);
    }

    pub fn presses(&self) -> Vec<Press> {
        self.state().presses.clone()
    }

    pub fn submissions(&self) -> Vec<Submission> {
        self.state().submissions.clone()
    }

    pub fn messages(&self) -> Vec<Message> {
        self.state().messages.clone()
    }

    pub fn reactions(&self) -> Vec<Reaction> {
        self.state().reactions.clone()
    }

    /// The slash commands that were handed over.
    pub fn commands(&self) -> Vec<Message> {
        self.state().commands.clone()
    }

    /// Asks for a probe, and waits until the adapter confirms it.
    pub async fn probe(&self) {
        self.probe_wanted.notify_one();
        self.probe_confirmed.notified().await;
    }

    /// How many inputs were handed over, counting those that failed or are being held.
    pub fn offered(&self) -> usize {
        self.state().offered
    }

    /// How often the adapter has called `receiving`.
    pub fn times_receiving(&self) -> usize {
        self.state().receiving
    }

    /// What the adapter last asked to have remembered.
    pub fn note(&self) -> Option<String> {
        self.state().note.clone()
    }

    async fn admit(&self) -> Result<MutexGuard<'_, State>, NotRecorded> {
        self.state().offered += 1;
        let mut held = self.held.subscribe();
        drop(held.wait_for(|held| !held).await);
        let mut state = self.state();
        if state.failures > 0 {
            state.failures -= 1;
            return Err(NotRecorded);
        }
        Ok(state)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Inlet for RecordingInlet {
    async fn press(&self, press: Press) -> Result<Feedback, NotRecorded> {
        let mut state = self.admit().await?;
        state.presses.push(press);
        Ok(state.feedback.pop_front().unwrap_or(Feedback::Quiet))
    }

    async fn submit(&self, submission: Submission) -> Result<Feedback, NotRecorded> {
        let mut state = self.admit().await?;
        state.submissions.push(submission);
        Ok(state.feedback.pop_front().unwrap_or(Feedback::Quiet))
    }

    async fn message(&self, message: Message) -> Result<(), NotRecorded> {
        self.admit().await?.messages.push(message);
        Ok(())
    }

    async fn reaction(&self, reaction: Reaction) -> Result<(), NotRecorded> {
        self.admit().await?.reactions.push(reaction);
        Ok(())
    }

    async fn echo(&self, _: Echo) -> Result<(), NotRecorded> {
        Ok(())
    }

    async fn welcome(&self, _: &str, _: &str, _: bool) -> Result<Welcome, NotRecorded> {
        Ok(Welcome::NotYet)
    }

    async fn command(&self, command: Message) -> Result<Feedback, NotRecorded> {
        let mut state = self.admit().await?;
        state.commands.push(command);
        Ok(state.feedback.pop_front().unwrap_or(Feedback::Quiet))
    }

    async fn next_probe(&self) -> Probe {
        self.probe_wanted.notified().await;
        let confirmed = self.probe_confirmed.clone();
        Probe::new(move || confirmed.notify_one())
    }

    fn language(&self, _: &str) -> Language {
        Language::English
    }

    fn receiving(&self) {
        self.state().receiving += 1;
    }

    async fn recall(&self) -> Result<Option<String>, NotRecorded> {
        Ok(self.note())
    }

    async fn remember(&self, note: String) -> Result<(), NotRecorded> {
        self.state().note = Some(note);
        Ok(())
    }
}
