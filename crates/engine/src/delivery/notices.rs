//! Messages that are no part of a card: hints, refusals and the word that presses were missed.

use std::time::Duration;

use askbridge_channel::{ErrorKind, Outgoing, fit};
use askbridge_core::{Controls, Style, Text};
use askbridge_store::{Notice, Proof, StoreError, TakenJob};

use super::chat::ChatSender;
use crate::access::SignIns;
use crate::ledger::{Ledger, Next, notice_digest};
use crate::support::RunningTime;

/// A notice of this age is dropped, because the talk has moved on and it would only puzzle people.
const STALE_AFTER: Duration = Duration::from_secs(3600);

pub async fn send(
    ledger: &Ledger,
    sign_ins: &SignIns,
    chat: &ChatSender,
    taken: &TakenJob,
    lane_time: RunningTime,
    notice: &Notice,
) -> Result<Next, StoreError> {
    if ledger.time().certain_now().since(notice.created_at) > STALE_AFTER {
        return Ok(Next::Done);
    }
    let mut text = Text::plain(&notice.text);
    if let Some(account) = &notice.link_for {
        let Some(person) = ledger
            .directory()
            .actor_for_account(account.clone(), None)
            .person
        else {
            return Ok(Next::Done);
        };
        let (secret, _) = sign_ins
            .issue_link(person, Proof::Account(account.clone()))
            .await?;
        text.push(Style::Plain, "\n");
        text.push(Style::Link, sign_ins.url_of(&secret));
    }
    let adapter = chat.connection.adapter();
    let mut message = Outgoing {
        key: notice_digest(&format!("{notice:?}")),
        text: fit::shorten_text(&text, adapter.capabilities().fits),
        reply_to: notice
            .reply_to
            .clone()
            .filter(|_| notice.private_to.is_none()),
        private_to: notice.private_to.clone(),
        controls: Controls::of_list(&notice.buttons).filter(|_| adapter.capabilities().buttons),
        ..Outgoing::default()
    };
    loop {
        match chat.send(adapter.post(&notice.place, &message)).await {
            Err(error) if error.is_transient() => {
                return Ok(chat.retry(taken, &error, lane_time.now()));
            }
            Err(error) if error.kind == ErrorKind::Refused && !message.plain => {
                message.plain = true;
            }
            Err(error) if error.kind == ErrorKind::Refused && message.controls.is_some() => {
                message.controls = None;
            }
            // It is better to tell them in the open than to let them think that their answer counted.
            Err(_) if message.private_to.is_some() => {
                message.private_to = None;
                message.reply_to = notice.reply_to.clone();
            }
            Err(error) => {
                tracing::warn!(connection = chat.connection.name(), %error, "a notice was not sent");
                return Ok(Next::Done);
            }
            Ok(_) => return Ok(Next::Done),
        }
    }
}
