//! What Ana and the agent do on the tour.

use askbridge_testkit::{Say, Shown, eventually, until};
use serde_json::Value;

use super::Tour;
use crate::platform::is_telegram;

impl Tour<'_> {
    pub(super) async fn ask(&self, mut request: Value, more: Value) -> Value {
        for (key, value) in more.as_object().expect("an object") {
            request[key] = value.clone();
        }
        self.agent.ask(request).await
    }

    pub(super) async fn sent(&self, ask: &Value) {
        let is_sent = async || self.agent.reload(ask).await["deliveries"][0]["state"] == "sent";
        until("the card is sent", is_sent).await;
    }

    /// Presses `label` once the card shows `text`. What follows shows whether it counted.
    pub(super) async fn press(&self, ask: &Value, text: &str, label: &str) {
        let card = self.here.card(ask, text).await;
        self.here.press(&self.here.ana, &card, label).await;
    }

    /// Waits for the card to have a control whose label starts with `label`.
    pub(super) async fn offering(&self, ask: &Value, label: &str) -> Shown {
        let heading = format!("#{} · ", ask["code"].as_str().expect("an ask"));
        let has_it =
            |card: &Shown| card.text.starts_with(&heading) && card.control(label).is_some();
        eventually(label, || self.here.world().find(has_it)).await
    }

    /// Types into the form, or replies to the prompt, that `label` opens.
    pub(super) async fn fill(&self, ask: &Value, shown: &str, label: &str, text: &str) {
        let (here, world) = (self.here, self.here.world());
        let earlier = world.find(|shown| shown.prompt);
        self.press(ask, shown, label).await;
        if is_telegram(here) {
            let newest = || world.find(|shown| shown.prompt);
            let is_new = |prompt: &Shown| Some(prompt) != earlier.as_ref();
            let prompt = eventually("a prompt appears", || newest().filter(is_new)).await;
            self.say(self.reply(&prompt, text).quoting(&prompt));
        } else {
            let form = eventually("a form opens", || world.take_form(&here.ana.id)).await;
            here.stand_in.submit(&here.ana, &form, text).await;
        }
    }

    pub(super) fn reply(&self, under: &Shown, text: &str) -> Say {
        Say::new(&self.here.ana, &under.chat, text)
    }

    pub(super) fn say(&self, say: Say) {
        self.here.stand_in.say(say);
    }

    pub(super) async fn answers(&self, ask: &Value) -> Value {
        self.closed(ask, "Answered by Ana").await;
        self.agent.settled(ask).await["answers"].take()
    }

    pub(super) async fn closed(&self, ask: &Value, outcome: &str) {
        assert_eq!(self.here.card(ask, outcome).await.controls, []);
    }
}
