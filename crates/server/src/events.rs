//! `GET /v1/events`: the event log as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askbridge_api::AskView;
use askbridge_engine::{Feed, FeedEvent};
use askbridge_store::Cursor;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use futures::{StreamExt, stream};
use tokio::time::{Instant, timeout_at};

use crate::auth::Authorised;
use crate::extract::Parameters;
use crate::{Failure, Server};

/// The time between keep-alive frames. It is under the 30 s after which strict proxies drop a quiet
/// response.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

pub async fn follow(
    State(server): State<Arc<Server>>,
    Authorised(caller): Authorised,
    mut parameters: Parameters,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Failure> {
    // A browser that reconnects repeats its first URL, so the header is the newer of the two.
    let header = headers.get("last-event-id").filter(|id| !id.is_empty());
    let given = header
        .map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned())
        .or_else(|| parameters.text("cursor"));
    if given
        .as_ref()
        .is_some_and(|id| !id.bytes().all(|byte| byte.is_ascii_graphic()))
    {
        let detail = "must be the `id` of an event";
        return Err(vec![askbridge_api::Mistake::new("/cursor", detail)].into());
    }
    let all_types = parameters.parsed("types", "all", |text| (text == "all").then_some(()));
    parameters.finish()?;
    let slot = server.take_one(&server.caps.streams, &caller)?;
    let mut feed = server.engine.asks.follow(caller, given.map(Cursor)).await?;
    feed.all_types = all_types.is_some();
    let gap = feed.gap.map(|gap| {
        let data = serde_json::json!({"reason": gap.name()});
        Event::default().event("stream.gap").data(data.to_string())
    });
    let opening = cursor_event(&feed).retry(RECONNECT_AFTER);
    let rest = stream::unfold((feed, slot), |(mut feed, slot)| async {
        Some((stream::iter(next_frames(&mut feed).await?), (feed, slot)))
    });
    let frames = stream::iter(gap.into_iter().chain([opening])).chain(rest.flatten());
    // Without this header, nginx holds events back until its buffer is full.
    let unbuffered = [("x-accel-buffering", "no")];
    Ok((unbuffered, Sse::new(frames.map(Ok::<_, Infallible>))))
}

/// Waits for the next events, or returns a keep-alive frame. `None` ends the stream: the client
/// then reconnects, and is told of any lasting fault.
async fn next_frames(feed: &mut Feed) -> Option<Vec<Event>> {
    let quiet_until = Instant::now() + KEEP_ALIVE;
    while Instant::now() < quiet_until {
        if timeout_at(quiet_until, feed.changed()).await == Ok(false) {
            return None;
        }
        let events = feed.read().await.ok()?;
        if !events.is_empty() {
            return events.iter().map(frame).collect();
        }
    }
    Some(vec![cursor_event(feed)])
}

fn frame(event: &FeedEvent) -> Option<Event> {
    let frame = Event::default()
        .id(&event.cursor.0)
        .event(event.kind.name());
    frame.json_data(AskView::from(&event.ask)).ok()
}

/// A frame with an id and no data. It moves the client's cursor and raises no event, so even a
/// client that has seen no events can resume.
fn cursor_event(feed: &Feed) -> Event {
    Event::default().comment("keep-alive").id(&feed.cursor().0)
}
