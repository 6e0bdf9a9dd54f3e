//! The polling loop.
//!
//! Telegram keeps an update until a poll passes an offset above its id. So the loop passes an
//! offset only for updates that the inlet has recorded. The offset is never stored: after a crash
//! the updates come again, and the engine ignores repeats. No offset is passed twice, because ids
//! start afresh after a quiet week, and an old offset would then discard new updates.

use std::convert::Infallible;
use std::mem::take;
use std::time::Duration;

use askbridge_channel::{ChannelError, ErrorKind, Inlet, NotRecorded, Press, Reaction};
use futures::future::join_all;
use serde_json::Value;
use teloxide::payloads::{GetMe, GetUpdates};
use teloxide::types::AllowedUpdate;
use tokio::time::Instant;

use crate::client::{Client, Request};
use crate::parse::{self, Identity, Input};
use crate::{Telegram, classify, now, render};

const FOREIGN_BUTTON: &str = "This button is not one of this bridge's.";

/// The shortest time between empty polls. It keeps the loop from spinning on a server that does not
/// hold long polls.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_millis(100);

pub async fn listen(telegram: &Telegram, inlet: &dyn Inlet) -> Result<Infallible, ChannelError> {
    let client = &telegram.client;
    let bot = identify(telegram).await?;

    let mut offset = None;
    loop {
        let updates = poll(client, offset, Duration::ZERO).await?;
        offset = hand_over(&updates, client, &bot, inlet).await?;
        if offset.is_none() {
            break;
        }
    }
    inlet.receiving();

    loop {
        let began = Instant::now();
        let updates = poll(client, offset, client.timeout).await?;
        offset = hand_over(&updates, client, &bot, inlet).await?;
        if offset.is_none() {
            tokio::time::sleep_until(began + SHORTEST_EMPTY_POLL).await;
        }
    }
}

/// Asks Telegram about the bot at each connection, since privacy mode can change. Only a rate limit
/// is an error here, because presses and quotes work without the answer.
async fn identify(telegram: &Telegram) -> Result<Identity, ChannelError> {
    match telegram.client.call(&Request::new(&GetMe::new())).await {
        Ok(me) => telegram.identity().learn(&me),
        Err(failure) => {
            let error = ChannelError::from(failure);
            if matches!(error.kind, ErrorKind::RateLimited { .. }) {
                return Err(error);
            }
            // If the cause is a general one, the first poll reports it.
            tracing::debug!("Telegram's getMe failed: {error}");
        }
    }
    Ok(telegram.identity().clone())
}

/// Confirms the updates below `offset`, and waits up to `hold` for more.
async fn poll(
    client: &Client,
    offset: Option<i32>,
    hold: Duration,
) -> Result<Vec<Value>, ChannelError> {
    let request = Request::new(&GetUpdates {
        offset,
        limit: None,
        timeout: hold.as_secs().try_into().ok(),
        // Without this list, Telegram would keep whichever list another program last set for the
        // bot.
        allowed_updates: Some(vec![AllowedUpdate::Message, AllowedUpdate::CallbackQuery]),
    });
    match client.call_within(&request, hold + client.timeout).await? {
        Value::Array(updates) => Ok(updates),
        _ => Err(classify::unreadable()),
    }
}

/// Hands `updates` to the inlet. Returns the offset that confirms them, if there are any.
async fn hand_over(
    updates: &[Value],
    client: &Client,
    bot: &Identity,
    inlet: &dyn Inlet,
) -> Result<Option<i32>, ChannelError> {
    let received_at = now();
    // Presses on different asks cannot affect each other, so they are recorded as a batch and share
    // one sync to disk.
    let mut batch: Vec<Press> = Vec::new();
    for update in updates {
        match parse::input(update, bot, received_at) {
            Some(Input::Press(press)) => {
                if batch.iter().any(|p| p.payload.ask == press.payload.ask) {
                    record_presses(take(&mut batch), client, inlet).await?;
                }
                batch.push(press);
            }
            Some(Input::ForeignPress(id)) => acknowledge(client, id, Some(FOREIGN_BUTTON)),
            Some(Input::Message(message)) => {
                record_presses(take(&mut batch), client, inlet).await?;
                inlet.message(message).await.map_err(left_in_queue)?;
            }
            None => {}
        }
    }
    record_presses(batch, client, inlet).await?;
    Ok(updates.iter().rev().find_map(offset_after))
}

/// Records presses concurrently. A failure of one does not cancel the others.
async fn record_presses(
    presses: Vec<Press>,
    client: &Client,
    inlet: &dyn Inlet,
) -> Result<(), ChannelError> {
    let record = |press: Press| async {
        let id = press.id.clone();
        match inlet.press(press).await.map_err(left_in_queue)? {
            Reaction::Tell(text) | Reaction::Confirm(text) | Reaction::Toast(text) => {
                acknowledge(client, id, Some(&text))
            }
            Reaction::Quiet | Reaction::Open(_) => acknowledge(client, id, None),
        }
        Ok(())
    };
    join_all(presses.into_iter().map(record))
        .await
        .into_iter()
        .collect()
}

fn offset_after(update: &Value) -> Option<i32> {
    update["update_id"]
        .as_i64()?
        .checked_add(1)?
        .try_into()
        .ok()
}

/// Acknowledges a press in a task of its own, which delays no input and goes on if `listen` ends.
/// The press stays recorded even if this fails.
fn acknowledge(client: &Client, press: String, tell: Option<&str>) {
    let (client, request) = (client.clone(), render::acknowledgement(press, tell));
    tokio::spawn(async move {
        if let Err(failure) = client.call(&request).await {
            let error = ChannelError::from(failure);
            tracing::debug!("a Telegram press was not acknowledged: {error}");
        }
    });
}

fn left_in_queue(_: NotRecorded) -> ChannelError {
    let reason = "the bridge cannot save right now, so input waits in Telegram's queue";
    ChannelError::new(ErrorKind::NotSent, reason)
}
