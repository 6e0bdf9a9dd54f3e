//! Listing the asks that a caller may read, a page at a time.

use askbridge_core::{Ask, AskId, Status};
use askbridge_store::Query;

use super::shares::{Load, size_of_ask, size_of_texts};
use super::{Asks, Caller, Error};

/// A page ends early once its asks take this many bytes.
const PAGE_BYTES: usize = 2 << 20;
const READ_AT_ONCE: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub status: Option<Status>,
    pub context: Option<String>,
    pub agent: Option<String>,
    pub binding: Option<String>,
    pub oldest_first: bool,
    pub after: Option<AskId>,
    pub limit: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub asks: Vec<Ask>,
    pub next: Option<AskId>,
}

impl Asks {
    pub async fn list(&self, caller: &Caller, filter: Filter) -> Result<Page, Error> {
        let mut query = Query {
            agent: filter.agent,
            bindings: filter.binding.map(|name| vec![name]),
            context: filter.context,
            status: filter.status,
            oldest_first: filter.oldest_first,
            after: filter.after,
            limit: READ_AT_ONCE.min(filter.limit + 1),
        };
        let directory = self.ledger.directory();
        match caller {
            Caller::Agent(own) if query.agent.as_ref().is_some_and(|other| other != own) => {
                return Ok(Page::default());
            }
            Caller::Agent(own) => query.agent = Some(own.clone()),
            Caller::Person { id, .. } if directory.is_admin(id) => {}
            Caller::Person { id, .. } => {
                let theirs = directory
                    .bindings
                    .iter()
                    .filter(|(_, b)| b.policy.lists(id));
                let wanted = |name: &String| query.bindings.iter().all(|only| only.contains(name));
                query.bindings = Some(
                    theirs
                        .map(|(name, _)| name.clone())
                        .filter(wanted)
                        .collect(),
                );
            }
        }
        let _turn = self.turn(caller, Load::Large).await;
        let (mut asks, mut bytes) = (Vec::<Ask>::new(), 0);
        loop {
            let found = self.ledger.store().list(&query).await?;
            let is_last = found.len() < query.limit;
            query.after = found.last().map(|stored| stored.value.id.clone());
            let found = found.into_iter().map(|stored| stored.value);
            let found: Vec<Ask> = found.collect();
            self.pace(caller, found.iter().map(size_of_texts).sum())
                .await;
            for ask in found.into_iter().filter(|ask| self.may_read(caller, ask)) {
                if asks.len() == filter.limit || bytes >= PAGE_BYTES {
                    let next = asks.last().map(|ask| ask.id.clone());
                    return Ok(Page { asks, next });
                }
                bytes += size_of_ask(&ask);
                asks.push(ask);
            }
            if is_last {
                return Ok(Page { asks, next: None });
            }
        }
    }
}
