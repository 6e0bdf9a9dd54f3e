//! The polling loop.
//!
//! Telegram keeps an update until a poll passes an offset above its id. So an offset is passed only
//! for updates that the inlet has recorded, and is never stored: after a crash they come again, and
//! the engine knows repeats. Nor is it passed twice, because ids start afresh after a quiet week
//! and an old offset would then discard new updates.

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

const STRAY_PRESS: &str = "This button is not one of this bridge's.";

/// Keeps the loop from spinning on a server that does not hold long polls.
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

/// Asks at each connection, since privacy mode can change. Presses and quotes work without it.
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
        // Left out, this would keep whatever another program last set for the bot.
        allowed_updates: Some(vec![AllowedUpdate::Message, AllowedUpdate::CallbackQuery]),
    });
    match client.call_within(&request, hold + client.timeout).await? {
        Value::Array(updates) => Ok(updates),
        _ => Err(classify::unreadable()),
    }
}

/// Returns the offset that confirms `updates`, if there are any.
async fn hand_over(
    updates: &[Value],
    client: &Client,
    bot: &Identity,
    inlet: &dyn Inlet,
) -> Result<Option<i32>, ChannelError> {
    let received_at = now();
    // Presses on different asks cannot affect each other, so they go together and share a sync.
    let mut together: Vec<Press> = Vec::new();
    for update in updates {
        match parse::input(update, bot, received_at) {
            Some(Input::Press(press)) => {
                if together.iter().any(|p| p.payload.ask == press.payload.ask) {
                    press_all(take(&mut together), client, inlet).await?;
                }
                together.push(press);
            }
            Some(Input::StrayPress(id)) => acknowledge(client, id, Some(STRAY_PRESS)),
            Some(Input::Message(message)) => {
                press_all(take(&mut together), client, inlet).await?;
                inlet.message(message).await.map_err(left_in_queue)?;
            }
            None => {}
        }
    }
    press_all(together, client, inlet).await?;
    Ok(updates.iter().rev().find_map(offset_after))
}

/// One that fails does not cut the others short.
async fn press_all(
    presses: Vec<Press>,
    client: &Client,
    inlet: &dyn Inlet,
) -> Result<(), ChannelError> {
    let record = |press: Press| async {
        let id = press.id.clone();
        match inlet.press(press).await.map_err(left_in_queue)? {
            Reaction::Tell(text) => acknowledge(client, id, Some(&text)),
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

/// Runs by itself, so that it holds up no input and outlives a `listen` that ends. The press is
/// recorded whatever becomes of it.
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
