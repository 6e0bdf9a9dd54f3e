//! Presses and submitted forms.

use std::time::Duration;

use askbridge_channel::{Feedback, Press, Submission, When};
use askbridge_core::{Act, Action, Ask, AskId, Command, OnCard, Verdict, present, say, words};
use askbridge_store::{Batch, InputRecord, Record, StoreError, Stored, TakenAs};

use super::groups::LookUp;
use super::inlet::ConnectionInlet;
use crate::ledger::until_committed;

impl ConnectionInlet {
    pub async fn take_press(&self, press: Press) -> Result<Feedback, StoreError> {
        if matches!(press.payload.action, Action::Show | Action::NextPage) {
            return until_committed(|| self.press_in_list(&press)).await;
        }
        let payload = press.payload;
        let on_card = OnCard {
            actor: self.actor(&press.from),
            chat: press.chat,
            direct: press.direct,
            delivery: payload.delivery,
            message: press.message,
            act: Act::Press {
                question: payload.question,
                action: payload.action,
                picked: press.picked,
                forms: self.connection.capabilities().forms,
            },
            groups_unknown: false,
            has_history: self.connection.capabilities().has_history(),
            stamp: press.when.stamp,
            age: Duration::ZERO,
        };
        until_committed(|| self.act(&press.id, &payload.ask, &on_card, press.when)).await
    }

    pub async fn take_submission(&self, submission: Submission) -> Result<Feedback, StoreError> {
        let (payload, when) = (submission.payload, submission.when);
        let Action::Open(field) = payload.action else {
            return Ok(self.unknown_ask(&submission.chat));
        };
        let on_card = OnCard {
            actor: self.actor(&submission.from),
            chat: submission.chat,
            direct: submission.direct,
            delivery: payload.delivery,
            message: None,
            act: Act::Submit {
                question: payload.question,
                field,
                text: submission.text,
            },
            groups_unknown: false,
            has_history: self.connection.capabilities().has_history(),
            stamp: when.stamp,
            age: Duration::ZERO,
        };
        until_committed(|| self.act(&submission.id, &payload.ask, &on_card, when)).await
    }

    async fn act(
        &self,
        input: &str,
        id: &AskId,
        on_card: &OnCard,
        when: When,
    ) -> Result<Feedback, StoreError> {
        let ledger = &self.ledger;
        let input = format!("press/{input}");
        if let Some(earlier) = self.earlier(&input).await? {
            return Ok(feedback(earlier));
        }
        let Some(stored) = self.load_once_placed(id, on_card).await? else {
            return Ok(self.unknown_ask(&on_card.chat));
        };
        let mut on_card = on_card.clone();
        if self.is_on_another_card(&stored.value, &on_card).await? {
            on_card.message = None;
        }
        on_card.actor.groups = self.groups_to_check(&on_card.actor, [&stored.value]);
        on_card.groups_unknown =
            self.confirm_groups(&mut on_card.actor, &on_card.chat).await != LookUp::Done;
        on_card.age = when.earliest.elapsed();
        let (actor, delivery) = (on_card.actor.clone(), on_card.delivery);
        let mut decided = ledger
            .decide(&stored, &Command::OnCard(on_card), Batch::default())
            .await?;
        if let Verdict::OpenForm(field) = decided.verdict {
            ledger.commit(decided.batch).await?;
            return Ok(Feedback::Open(present::form(&decided.ask, delivery, field)));
        }
        let record = InputRecord {
            told: words::verdict(&decided.ask, Some(delivery), &actor, &decided.verdict),
            taken_as: match decided.verdict {
                Verdict::Ticked | Verdict::Undone => Some(TakenAs::Tick),
                Verdict::Saved(_)
                | Verdict::Voted(_)
                | Verdict::Commented
                | Verdict::Assigned(_) => Some(TakenAs::Progress),
                _ => None,
            },
            ..self.input_record(input)
        };
        decided
            .batch
            .records
            .push((Record::Input(record.clone()), None));
        ledger.commit(decided.batch).await?;
        Ok(feedback(record))
    }

    /// Some clients can send any payload from any message, which must not take over its card.
    async fn is_on_another_card(&self, ask: &Ask, on_card: &OnCard) -> Result<bool, StoreError> {
        let Some((message, _)) = &on_card.message else {
            return Ok(false);
        };
        let (ledger, connection) = (&self.ledger, self.connection.name());
        let delivery = ask.deliveries.get(on_card.delivery);
        let own = delivery
            .filter(|delivery| delivery.destination.connection == connection)
            .and_then(|delivery| delivery.message(message));
        if own.is_some_and(|own| own.place.chat == on_card.chat) {
            return Ok(false);
        }
        let alias = ledger.message_alias(connection, &on_card.chat, message);
        Ok(ledger
            .store()
            .find(&alias)
            .await?
            .is_some_and(|holder| holder != ask.id))
    }

    /// A direct chat that is addressed by its user's id gets its own id from the first post, and a
    /// press can overtake that post's response.
    async fn load_once_placed(
        &self,
        id: &AskId,
        on_card: &OnCard,
    ) -> Result<Option<Stored<Ask>>, StoreError> {
        let (ledger, connection) = (&self.ledger, &self.connection);
        let stored = ledger.load_ask(id).await?;
        let delivery = stored
            .as_ref()
            .and_then(|ask| ask.value.deliveries.get(on_card.delivery));
        let unplaced = delivery.filter(|d| d.messages.is_empty() && d.place.chat != on_card.chat);
        let Some(chat) = unplaced.map(|delivery| &delivery.place.chat) else {
            return Ok(stored);
        };
        self.connections
            .wait_for_post(connection, chat, ledger.now())
            .await?;
        ledger.load_ask(id).await
    }

    pub fn unknown_ask(&self, chat: &str) -> Feedback {
        Feedback::Tell(say!(self.language_at(chat, None), "unknown-ask"))
    }
}

fn feedback(record: InputRecord) -> Feedback {
    match (record.told, record.taken_as) {
        (None, _) => Feedback::Quiet,
        (Some(text), None) => Feedback::Tell(text),
        (Some(text), Some(TakenAs::Progress)) => Feedback::Confirm(text),
        (Some(text), Some(TakenAs::Tick)) => Feedback::Toast(text),
    }
}
