//! The list of what waits on a person, and the buttons that page it and open its asks.

use askbridge_channel::{Feedback, Press};
use askbridge_core::claim::PageWanted;
use askbridge_core::words::{self, PendingPage};
use askbridge_core::{Action, Actor, Ask, Command, Place, Responder, Text, limits};
use askbridge_store::{Alias, Batch, InputRecord, Record, StoreError};

use super::commands::Reply;
use super::inlet::ConnectionInlet;
use crate::ledger::{Addressee, notice_job};

/// Who wants a list, and where.
pub struct Reader<'a> {
    pub actor: Actor,
    pub chat: &'a str,
    pub direct: bool,
}

impl ConnectionInlet {
    pub async fn list_pending(
        &self,
        reader: Reader<'_>,
        page: Option<PageWanted>,
    ) -> Result<Reply, StoreError> {
        let (language, direct) = (
            self.language_at(reader.chat, Some(&reader.actor)),
            reader.direct,
        );
        let waiting = self.waiting_on(reader).await?;
        let mut asks: Vec<&Ask> = waiting.iter().collect();
        asks.sort_by(|a, b| a.urgency().cmp(&b.urgency()));
        let skipped = match page {
            None => 0,
            Some(PageWanted::Number(number)) => {
                usize::from(number.saturating_sub(1)) * limits::LISTED
            }
            Some(PageWanted::After(code)) => {
                let last = self.ledger.find_ask(&Alias::Code(code)).await?;
                last.map_or(0, |last| {
                    asks.partition_point(|ask| ask.urgency() <= last.value.urgency())
                })
            }
        };
        let page = PendingPage {
            language,
            // Past its end, the list starts again.
            skipped: if skipped < asks.len() { skipped } else { 0 },
            asks: &asks,
            direct,
            now: self.ledger.now(),
        };
        let has_room_for_options =
            (self.connection.capabilities().fits)(&Text::plain(page.text(true)));
        Ok(Reply {
            text: page.text(has_room_for_options),
            link_for: None,
            buttons: page.buttons(),
        })
    }

    /// Carries out a press under a list. Any client can forge one, so it shows only what typing would.
    pub async fn press_in_list(&self, press: &Press) -> Result<Feedback, StoreError> {
        let input = format!("press/{}", press.id);
        if let Some(earlier) = self.earlier(&input).await? {
            return Ok(earlier.told.map_or(Feedback::Quiet, Feedback::Tell));
        }
        let Some(stored) = self.ledger.load_ask(&press.payload.ask).await? else {
            return Ok(self.unknown_ask(&press.chat));
        };
        let (place, _) = self.locate(&Place::chat(&press.chat)).await?;
        let (mut actor, direct) = (self.actor(&press.from), press.direct);
        let (mut batch, mut told) = (Batch::default(), None);
        if press.payload.action == Action::NextPage {
            let reader = Reader {
                actor,
                chat: &place.chat,
                direct,
            };
            let list = self
                .list_pending(reader, Some(PageWanted::After(stored.value.code)))
                .await?;
            let to = Addressee {
                user: &press.from.id,
                message: None,
                in_private: false,
                link_for: None,
                buttons: list.buttons,
            };
            let (name, now) = (self.connection.name(), self.ledger.now());
            batch
                .jobs
                .push(notice_job(name, &place, Some(to), list.text, now));
        } else {
            self.confirm_groups_for(
                &mut actor,
                std::slice::from_ref(&stored.value),
                &place.chat,
                direct,
            )
            .await;
            let command = Command::Show {
                actor: actor.clone(),
                card: Box::new(self.card_at(&place)),
                direct,
            };
            let decided = self.ledger.decide(&stored, &command, batch).await?;
            told = words::verdict(&decided.ask, None, &actor, &decided.verdict);
            batch = decided.batch;
        }
        let record = InputRecord {
            told: told.clone(),
            ..self.input_record(input)
        };
        batch.records.push((Record::Input(record), None));
        self.ledger.commit(batch).await?;
        Ok(told.map_or(Feedback::Quiet, Feedback::Tell))
    }

    async fn waiting_on(&self, reader: Reader<'_>) -> Result<Vec<Ask>, StoreError> {
        let Reader {
            mut actor,
            chat,
            direct,
        } = reader;
        let (directory, now) = (self.ledger.directory(), self.ledger.now());
        let connection = self.connection.name();
        // Anyone can send `pending`, so only the bindings that could be theirs are read.
        let may_be_them = |who: &Responder| match who {
            Responder::Group(group) => group.connection == connection,
            who => who.covers(&actor),
        };
        let bindings = directory
            .bindings
            .iter()
            .filter(|(_, b)| b.policy.all_responders().any(may_be_them));
        let bindings: Vec<String> = bindings.map(|(name, _)| name.clone()).collect();
        if bindings.is_empty() {
            return Ok(Vec::new());
        }
        let waits_on = |ask: &Ask, actor: &Actor| {
            ask.expects_answer()
                && ask.held.is_none()
                && !ask.is_overdue(now)
                && !ask.has_voted(actor)
                && directory.lets_see(ask, actor, connection, chat, direct)
        };
        let (mut open, mut asks) = (self.ledger.open_asks_of(Some(bindings)), Vec::new());
        while let Some(page) = open.next_page().await? {
            asks.extend(page.into_iter().filter(|ask| {
                let groups = self.groups_to_name(&actor, ask);
                waits_on(
                    ask,
                    &Actor {
                        groups,
                        ..actor.clone()
                    },
                )
            }));
        }
        self.confirm_groups_for(&mut actor, &asks, chat, direct)
            .await;
        asks.retain(|ask| waits_on(ask, &actor));
        Ok(asks)
    }

    /// Gives `actor` those of the groups of `asks` that they are in.
    async fn confirm_groups_for(&self, actor: &mut Actor, asks: &[Ask], chat: &str, direct: bool) {
        let mut groups: Vec<_> = asks
            .iter()
            .flat_map(|ask| self.groups_to_name(actor, ask))
            .collect();
        groups.sort();
        groups.dedup();
        actor.groups = groups;
        let shared = asks
            .iter()
            .filter(|_| direct)
            .find_map(|ask| self.chat_for_groups(ask));
        self.confirm_groups(actor, shared.unwrap_or(chat)).await;
    }
}
