//! Recording a card's message from the platform's own report of it, if its post went unrecorded.

use askbridge_channel::{Echo, plan};
use askbridge_core::present::DOT;
use askbridge_core::{CardMessage, Code, Command, Report};
use askbridge_store::{Alias, Batch, Priority, StoreError};

use super::inlet::ConnectionInlet;
use crate::ledger::{sync_job, until_committed};

impl ConnectionInlet {
    pub async fn take_echo(&self, echo: &Echo) -> Result<(), StoreError> {
        let (ledger, posted) = (&self.ledger, &echo.posted);
        let code = echo.text.split_once(DOT);
        let Some(code) = code.and_then(|(code, _)| Code::parse(code)) else {
            return Ok(());
        };
        let alias = ledger.message_alias(self.connection.name(), &posted.place.chat, &posted.id);
        if ledger.store().find(&alias).await?.is_some() {
            return Ok(());
        }
        self.connections
            .wait_for_post(&self.connection, &posted.place.chat, posted.stamp.at)
            .await?;
        until_committed(|| self.record_echo(code.clone(), echo)).await
    }

    async fn record_echo(&self, code: Code, echo: &Echo) -> Result<(), StoreError> {
        let (ledger, capabilities) = (&self.ledger, self.connection.capabilities());
        let Some(stored) = ledger.find_ask(&Alias::Code(code)).await? else {
            return Ok(());
        };
        let ask = &stored.value;
        let found = (0..ask.deliveries.len())
            .filter(|index| {
                let delivery = &ask.deliveries[*index];
                delivery.destination.connection == self.connection.name()
                    && delivery.message(&echo.posted.id).is_none()
            })
            .find_map(|index| {
                let mut posts = plan::posts_in_doubt(ask, index, &capabilities).into_iter();
                let post = posts.find(|post| {
                    post.message.key == echo.key
                        && post.message.text.unstyled().lines().next() == echo.text.lines().next()
                });
                Some((index, post?))
            });
        let Some((delivery, post)) = found else {
            return Ok(());
        };
        let is_as_planned = post.message.text.with_backticks() == echo.text;
        let report = Report::Posted {
            message: CardMessage {
                id: echo.posted.id.clone(),
                place: echo.posted.place.clone(),
                role: post.role,
                stamp: echo.posted.stamp,
                shows: is_as_planned.then(|| plan::digest(&post.message)),
                gone: false,
            },
            began_at: None,
            may_have_replies: false,
        };
        let command = Command::Report { delivery, report };
        let mut decided = ledger.decide(&stored, &command, Batch::default()).await?;
        // The card's job may have ended already, after a search that came too early.
        let job = sync_job(&decided.ask, delivery, ledger.now(), Priority::High);
        decided.batch.jobs.push(job);
        ledger.commit(decided.batch).await
    }
}
