//! Changes to rows, held in memory over whatever lies below them.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Bound;

use itertools::{Either, EitherOrBoth, Itertools};
use sled::IVec;

use crate::StoreError;

pub type Row = Result<(String, IVec), StoreError>;

#[derive(Default)]
pub struct Layer(BTreeMap<String, RowChange>);

pub struct RowChange {
    /// The row's new value, or `None` to remove the row.
    pub value: Option<IVec>,
    /// No layer below has the row, so a removal leaves nothing behind for scans to step over.
    pub is_new: bool,
}

/// The keys that lie strictly between two others.
pub struct Span {
    pub low: String,
    pub high: String,
    pub backward: bool,
}

impl Layer {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The row's value in this layer, or `None` if the layer does not change the row.
    pub fn get(&self, key: &str) -> Option<Option<IVec>> {
        self.0.get(key).map(|change| change.value.clone())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&[u8]>)> {
        self.0
            .iter()
            .map(|(key, change)| (key.as_str(), change.value.as_deref()))
    }

    pub fn set(&mut self, key: String, change: RowChange) {
        match self.0.entry(key) {
            Entry::Occupied(old) if old.get().is_new && change.value.is_none() => {
                drop(old.remove())
            }
            Entry::Occupied(mut old) => old.get_mut().value = change.value,
            Entry::Vacant(place) => drop(place.insert(change)),
        }
    }

    /// Merges in the layer that lies directly above this one.
    pub fn absorb(&mut self, above: Self) {
        above
            .0
            .into_iter()
            .for_each(|(key, change)| self.set(key, change));
    }

    /// Applies this layer to `below`, which gives the rows of `span` in the layers under it.
    pub fn over<'a, B: Iterator<Item = Row>>(
        &'a self,
        span: &Span,
        below: B,
    ) -> impl Iterator<Item = Row> + use<'a, B> {
        let backward = span.backward;
        let bounds = (Bound::Excluded(&*span.low), Bound::Excluded(&*span.high));
        let ours = (span.low < span.high).then(|| self.0.range::<str, _>(bounds));
        let ours = match (ours.unwrap_or_default(), backward) {
            (ours, true) => Either::Left(ours.rev()),
            (ours, false) => Either::Right(ours),
        };
        let order = move |(ours, _): &(&String, &RowChange), theirs: &Row| match theirs {
            Ok((theirs, _)) if backward => theirs.cmp(ours),
            Ok((theirs, _)) => (*ours).cmp(theirs),
            Err(_) => Ordering::Greater,
        };
        ours.merge_join_by(below, order)
            .filter_map(|either| match either {
                EitherOrBoth::Right(theirs) => Some(theirs),
                EitherOrBoth::Left((key, ours)) | EitherOrBoth::Both((key, ours), _) => {
                    ours.value.clone().map(|value| Ok((key.clone(), value)))
                }
            })
    }
}

impl RowChange {
    pub fn to(value: Option<IVec>) -> Self {
        Self {
            value,
            is_new: false,
        }
    }
}

impl Span {
    /// The keys that start with `prefix`, and whose remainder lies strictly between `from` and
    /// `to`.
    pub fn new(prefix: &str, from: &str, to: Option<&str>) -> Self {
        Self {
            low: [prefix, from].concat(),
            high: [prefix, to.unwrap_or(super::keys::LAST)].concat(),
            backward: false,
        }
    }
}
