//! A cache of recently used entries, up to a total weight. It is ordered, because a block is looked
//! up by its range.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::Bound;

/// The cache has a young half and an old half. When the young half is full, it replaces the old
/// one. An old entry that is used becomes young again.
pub struct Cache<K, V> {
    young: BTreeMap<K, (V, usize)>,
    old: BTreeMap<K, (V, usize)>,
    weight: usize,
    most: usize,
}

impl<K: Ord + Clone, V: Clone> Cache<K, V> {
    pub fn new(most: usize) -> Self {
        Self {
            young: BTreeMap::new(),
            old: BTreeMap::new(),
            weight: 0,
            most,
        }
    }

    /// The first entry at or after `key`, if it `fits`.
    pub fn find<Q: Ord + ?Sized>(&mut self, key: &Q, fits: impl Fn(&K, &V) -> bool) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let from = (Bound::Included(key), Bound::Unbounded);
        let fits = |(key, (value, _)): &(&K, &(V, usize))| fits(key, value);
        if let Some((_, (value, _))) = self.young.range(from).next().filter(fits) {
            return Some(value.clone());
        }
        let (key, (value, weight)) = self.old.range(from).next().filter(fits)?;
        let value = value.clone();
        self.insert(key.clone(), value.clone(), *weight);
        Some(value)
    }

    pub fn insert(&mut self, key: K, value: V, weight: usize) {
        self.remove(&key);
        if self.weight + weight > self.most / 2 {
            (self.old, self.weight) = (std::mem::take(&mut self.young), 0);
        }
        self.weight += weight;
        self.young.insert(key, (value, weight));
    }

    pub fn remove(&mut self, key: &K) {
        self.old.remove(key);
        self.weight -= self.young.remove(key).map_or(0, |(_, weight)| weight);
    }
}
