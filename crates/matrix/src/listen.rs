//! The sync loop. Its token moves on only when all that came before it is recorded.

use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use askbridge_channel::Inlet;
use askbridge_core::Timestamp;
use futures::{StreamExt, TryStreamExt, stream};
use ruma_common::UserId;

use crate::Matrix;
use crate::classify::{Failure, if_allowed};
use crate::event::{ENCRYPTION, Event};
use crate::hand_over::HandOver;
use crate::invites::{self, Explained};
use crate::note::Note;
use crate::sync::{Batch, Page, Room};

const LONG_POLL: Duration = Duration::from_secs(25);
const ROOMS_AT_ONCE: usize = 16;
/// How much of a room's past is read when the bot first sees it. That may hold a pairing code, or a
/// reply to a card that was posted just before. Anything older was not meant for this bridge.
const RECENT: Duration = Duration::from_secs(600);

struct Listener<'a> {
    matrix: &'a Matrix,
    inlet: &'a dyn Inlet,
    me: &'a UserId,
    explained: Explained,
}

pub async fn listen(matrix: &Matrix, inlet: &dyn Inlet) -> Result<Infallible, Failure> {
    let me = matrix.api.me().await?;
    *matrix.note() = Note::read(inlet.recall().await?.as_deref(), me);
    let listener = Listener {
        matrix,
        inlet,
        me,
        explained: Explained::default(),
    };
    let first = match listener.sync(Duration::ZERO).await {
        // The homeserver does not know the token, as after its database was replaced.
        Err(failure) if failure.is_bad_parameter() => {
            *matrix.note() = Note::read(None, me);
            listener.sync(Duration::ZERO).await
        }
        first => first,
    };
    listener.take(first?).await?;
    inlet.receiving();
    tokio::select! {
        ended = listener.follow() => ended,
        ended = invites::keep_answering(matrix, inlet) => ended,
    }
}

impl Listener<'_> {
    async fn follow(&self) -> Result<Infallible, Failure> {
        loop {
            tokio::select! {
                biased;
                probe = self.inlet.next_probe() => {
                    self.take(self.sync(Duration::ZERO).await?).await?;
                    probe.confirm();
                }
                batch = self.sync(LONG_POLL) => self.take(batch?).await?,
            }
        }
    }

    async fn sync(&self, wait: Duration) -> Result<Batch, Failure> {
        let since = self.matrix.note().since.clone();
        Batch::get(&self.matrix.api, since.as_deref(), wait).await
    }

    async fn take(&self, batch: Batch) -> Result<(), Failure> {
        let (rooms, since) = (&batch.rooms, self.matrix.note().since.clone());
        let all = rooms.join.iter().chain(&rooms.leave);
        let reads: Vec<_> = all
            .map(|(id, room)| self.read_room(id, room, since.as_deref()))
            .collect();
        let heard: Vec<(String, Timestamp)> = stream::iter(reads)
            .buffer_unordered(ROOMS_AT_ONCE)
            .try_collect()
            .await?;
        let is_news = since.is_none() || !heard.is_empty() || !rooms.invite.is_empty();
        let note = {
            let mut note = self.matrix.note();
            note.since = Some(batch.next_batch);
            note.rooms.extend(heard);
            note.rooms
                .retain(|id, _| !rooms.leave.contains_key(id) && !rooms.invite.contains_key(id));
            invites::update(&mut note.invites, rooms, self.me);
            note.write()
        };
        if is_news {
            self.inlet.remember(note).await?;
        }
        Ok(())
    }

    /// Hands over a room's events in order. Returns its id, and since when all of it has been heard.
    async fn read_room(
        &self,
        id: &str,
        room: &Room,
        since: Option<&str>,
    ) -> Result<(String, Timestamp), Failure> {
        let state = Event::read_all(&room.state.events);
        let timeline = Event::read_all(&room.timeline.events);
        let arrivals = state.iter().chain(&timeline);
        let arrivals = arrivals.filter(|event| event.is_arrival_of(self.me));
        let arrived_at = arrivals.map(|event| event.stamp().at).max();
        let known = self.matrix.note().rooms.get(id).copied();
        let now = Timestamp::from(SystemTime::now());
        let floor = match known {
            Some(_) => Timestamp::EPOCH,
            None => since.and(arrived_at).unwrap_or(now) - RECENT,
        };
        let mut heard_since = known.unwrap_or(floor).max(arrived_at.unwrap_or_default());
        let mut hand_over = HandOver::new(&self.matrix.api, self.inlet, id);
        if room.timeline.limited {
            let is_read = match since.zip(room.timeline.prev_batch.as_deref()) {
                Some((from, to)) => self.read_gap(&mut hand_over, id, from, to, floor).await?,
                None => false,
            };
            let first = timeline.first().map_or(now, |event| event.stamp().at);
            if !is_read {
                heard_since = heard_since.max(first);
            }
        }
        read_events(&mut hand_over, &timeline, floor).await?;
        let is_encrypted = |event: &Event| {
            event.is_setting(ENCRYPTION)
                || (event.kind == "m.room.encrypted" && event.stamp().at >= floor)
        };
        if state.iter().chain(&timeline).any(is_encrypted) {
            self.explained.explain(self.matrix, self.inlet, id).await;
        }
        Ok((id.to_owned(), heard_since))
    }

    /// Reads what a sync has left out, and returns whether the homeserver gave all of it.
    async fn read_gap(
        &self,
        hand_over: &mut HandOver<'_>,
        room: &str,
        from: &str,
        to: &str,
        floor: Timestamp,
    ) -> Result<bool, Failure> {
        let mut from = from.to_owned();
        loop {
            let query = vec![("dir", "f"), ("from", &from), ("to", to)];
            let Some(page) = if_allowed(Page::get(&self.matrix.api, room, query).await)? else {
                return Ok(false);
            };
            read_events(hand_over, &Event::read_all(&page.chunk), floor).await?;
            match page.end {
                Some(end) if end != from => from = end,
                _ => return Ok(true),
            }
        }
    }
}

async fn read_events(
    hand_over: &mut HandOver<'_>,
    events: &[Event],
    floor: Timestamp,
) -> Result<(), Failure> {
    let is_input = |event: &&Event| event.stamp().at >= floor && event.state_key.is_none();
    for event in events.iter().filter(is_input) {
        hand_over.take(event).await?;
    }
    Ok(())
}
