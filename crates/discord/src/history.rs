//! Reads a channel's messages from a given time on.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use askbridge_core::Timestamp;
use serde_json::Value;
use serenity::http::{LightMethod, Request, Route};
use serenity::model::id::{ChannelId, MessageId};

use crate::classify::{self, Failure};
use crate::rest::Rest;
use crate::{lock, parse};

/// The reads of history that were interrupted. A long gap in a busy channel can take more pages
/// than one call has time or quota for. The pages read so far are kept, so that the engine's retry
/// continues from there and the read can finish.
#[derive(Default)]
pub struct History {
    unfinished: Mutex<HashMap<(ChannelId, Timestamp), Messages>>,
}

type Messages = BTreeMap<MessageId, Value>;

const PAGE_SIZE: usize = 100;
const MAX_UNFINISHED: usize = 16;

/// A read in progress. It leaves what it has in [`History`] when it fails or is dropped.
struct PartialRead<'a> {
    history: &'a History,
    key: (ChannelId, Timestamp),
    messages: Messages,
}

impl History {
    /// Reads the channel's messages from `since` on, oldest first. Returns `None` if Discord shows
    /// no message at all, from any time.
    pub async fn read(
        &self,
        rest: &Rest,
        channel: ChannelId,
        since: Timestamp,
    ) -> Result<Option<Vec<Value>>, Failure> {
        let is_wanted = |raw: &Value| parse::stamp(raw).is_some_and(|stamp| stamp.at >= since);
        let key = (channel, since);
        let messages = lock(&self.unfinished).remove(&key).unwrap_or_default();
        if messages.is_empty() {
            let newest = page(rest, channel, None).await?;
            if newest.is_empty() {
                return Ok(None);
            }
            if newest.len() < PAGE_SIZE || !newest.values().all(is_wanted) {
                return Ok(Some(newest.into_values().filter(is_wanted).collect()));
            }
        }
        let mut partial = PartialRead {
            history: self,
            key,
            messages,
        };
        loop {
            let last = partial.messages.keys().next_back();
            let after = last.map_or(parse::last_id_before(since), |id| id.get());
            let had = partial.messages.len();
            partial
                .messages
                .extend(page(rest, channel, Some(after)).await?);
            if partial.messages.len() - had < PAGE_SIZE {
                let all = std::mem::take(&mut partial.messages);
                return Ok(Some(all.into_values().filter(is_wanted).collect()));
            }
        }
    }
}

impl Drop for PartialRead<'_> {
    fn drop(&mut self) {
        if self.messages.is_empty() {
            return;
        }
        let mut unfinished = lock(&self.history.unfinished);
        if unfinished.len() >= MAX_UNFINISHED {
            unfinished.clear();
        }
        unfinished.insert(self.key, std::mem::take(&mut self.messages));
    }
}

/// Reads one page: the messages that follow `after`, or the newest ones if it is `None`.
async fn page(rest: &Rest, channel_id: ChannelId, after: Option<u64>) -> Result<Messages, Failure> {
    let mut params = vec![("limit", PAGE_SIZE.to_string())];
    params.extend(after.map(|id| ("after", id.to_string())));
    let request = Request::new(Route::ChannelMessages { channel_id }, LightMethod::Get);
    let Value::Array(page) = rest.run(request.params(Some(params))).await? else {
        return Err(classify::unreadable().into());
    };
    let keyed = |raw: Value| Some((parse::id_in(&raw["id"])?, raw));
    Ok(page.into_iter().filter_map(keyed).collect())
}
