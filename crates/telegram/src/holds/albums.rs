//! Making one message of an album, whose parts arrive as messages of their own.
//!
//! Nothing says how many parts there are, so the first is held until no more come. The parts' ids
//! are stored before the album is handed over, since a poll may confirm only some of them.

use std::time::Duration;

use askbridge_channel::{Message, NotRecorded, Unreadable};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;

use super::note::Note;
use super::{Hold, Polled};
use crate::poll::BATCH;

/// How long an album waits for its next part. A client uploads them all before it sends any.
const HOLD: Duration = Duration::from_millis(1500);
const MOST_PARTS: usize = 10;
const IN_NOTE: &str = "albums";

/// The latest albums, oldest first. A batch of them covers all that can be unconfirmed.
pub struct Albums(watch::Sender<Vec<Album>>);

#[derive(Serialize, Deserialize)]
struct Album {
    chat: String,
    id: String,
    /// The message ids of its parts.
    parts: Vec<String>,
    /// The parts after the first, until the album is handed over.
    #[serde(skip)]
    rest: Vec<Message>,
    #[serde(skip)]
    hold: Option<Hold>,
}

pub enum Part {
    /// It must go through [`Albums::gather`].
    First,
    /// The first part brings it along.
    Joined,
    /// Its album has gone ahead without it, and it is marked as unreadable.
    Stray,
}

impl Albums {
    pub fn recall(note: &mut Note<'_>) -> Self {
        Self(watch::Sender::new(note.part(IN_NOTE)))
    }

    pub fn admit(&self, id: &str, message: &mut Message, offset: i64) -> Part {
        let mut part = Part::First;
        self.0.send_modify(|latest| {
            let is_it = |album: &Album| album.id == id && album.chat == message.place.chat;
            let Some(index) = latest.iter().position(is_it) else {
                latest.push(Album::new(id, message, offset));
                let oldest = latest.iter().position(Album::is_done);
                if let Some(oldest) = oldest.filter(|_| latest.len() > BATCH) {
                    latest.remove(oldest);
                }
                return;
            };
            let album = &mut latest[index];
            if album.hold.is_some() {
                album.join(message);
                part = Part::Joined;
            } else if album.is_done() && album.parts.first() == Some(&message.id) {
                // The first part was never confirmed, so all the others come again too.
                *album = Album::new(id, message, offset);
            } else {
                album.mark_stray(message);
                part = Part::Stray;
            }
        });
        part
    }

    pub fn polled(&self, poll: &Polled) {
        self.0.send_modify(|latest| {
            for album in latest {
                album.hold.take_if(|hold| hold.is_ended_by(poll));
            }
        });
    }

    /// Waits until the album is no longer held, and adds its other parts to the first.
    pub async fn gather(
        &self,
        id: &str,
        first: &mut Message,
        note: &Note<'_>,
    ) -> Result<(), NotRecorded> {
        let chat = first.place.chat.clone();
        let is_it = |album: &Album| album.id == id && album.chat == chat;
        let is_held = |album: &Album| is_it(album) && album.hold.is_some();
        let mut latest = self.0.subscribe();
        drop(latest.wait_for(|all| !all.iter().any(is_held)).await);
        self.0.send_modify(|latest| {
            for album in latest.iter_mut().filter(|album| is_it(album)) {
                album.rest.drain(..).for_each(|part| add(first, part));
            }
        });
        note.store(IN_NOTE, || json!(*self.0.borrow())).await
    }
}

impl Album {
    fn new(id: &str, first: &Message, offset: i64) -> Self {
        Self {
            chat: first.place.chat.clone(),
            id: id.to_owned(),
            parts: vec![first.id.clone()],
            rest: Vec::new(),
            hold: Some(Hold::new(offset, HOLD)),
        }
    }

    fn is_done(&self) -> bool {
        self.hold.is_none() && self.rest.is_empty()
    }

    fn join(&mut self, part: &Message) {
        if !self.parts.contains(&part.id) {
            self.parts.push(part.id.clone());
            self.rest.push(part.clone());
        }
        self.hold.take_if(|_| self.parts.len() >= MOST_PARTS);
        if let Some(hold) = &mut self.hold {
            hold.extend(HOLD);
        }
    }

    /// A part that was in the album becomes a repeat of it. One that came too late keeps its id, so
    /// that its sender is told.
    fn mark_stray(&self, part: &mut Message) {
        part.unreadable.get_or_insert(Unreadable::Split);
        if self.parts.contains(&part.id) {
            part.id.clone_from(&self.parts[0]);
        }
    }
}

/// Any part may have the caption, and each may have its own.
fn add(album: &mut Message, part: Message) {
    if album.text.is_empty() {
        album.text = part.text;
        album.starts_with_mention = part.starts_with_mention;
    } else if !part.text.is_empty() && part.text != album.text {
        album.text = format!("{}\n{}", album.text, part.text);
    }
    album.files.extend(part.files);
    album.mentions.extend(part.mentions);
    album.mentions_bot |= part.mentions_bot;
    album.unreadable = album.unreadable.or(part.unreadable);
    album.quote = album.quote.take().or(part.quote);
}
