//! The series of one family for one apiserver, with a cap on their cardinality.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};

use compact_str::CompactString;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::families::{FIXED_LABELS, Family, Kind};
use super::series::Series;
use crate::limits::LABEL_BYTES;
use crate::text::{clip, printable};
use crate::time::{HOUR, MINUTE, Nanos};

/// At the cap, a series that has not changed for this long may be evicted.
const IDLE: Nanos = 2 * HOUR;
/// Looking for idle series reads them all, so it is done no more often than this.
const EVICTION_INTERVAL: Nanos = MINUTE;
/// A series counts once towards the cap for each this many bytes of its labels, so that long names
/// cannot swell the page.
const BYTES_PER_COST: usize = 64;

/// What a family at its cap does with a new series.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AtCap {
    /// It is counted under `other`, so that every total is kept.
    #[default]
    Fold,
    /// Idle series make room for it, if there are any.
    EvictIdle,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub labels: Box<[CompactString]>,
    pub series: Series,
    /// The log time of the last change.
    pub changed: Nanos,
    /// It has changed since a backfill last looked.
    pub is_dirty: bool,
}

#[derive(Clone, Debug)]
pub struct SeriesMap {
    pub family: Family,
    pub rows: Vec<Row>,
    /// Observations that went to `other`.
    pub folded: u64,
    pub last_eviction: Nanos,
    at_cap: AtCap,
    /// Each row's hash and index. The hash has 64 bits and a secret seed, so labels need no comparing.
    index: HashTable<(u64, u32)>,
    hasher: DefaultHashBuilder,
    /// How much of the cap is used.
    cost: usize,
}

impl SeriesMap {
    pub fn new(family: Family, at_cap: AtCap) -> Self {
        Self {
            family,
            rows: Vec::new(),
            folded: 0,
            last_eviction: 0,
            at_cap,
            index: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            cost: 0,
        }
    }

    /// The series to change at `time`. The labels are in the order that the family declares.
    #[inline]
    pub fn series(&mut self, labels: &[&str], time: Nanos) -> &mut Series {
        let index = self.find(labels).unwrap_or_else(|| self.add(labels, time));
        let row = &mut self.rows[index];
        row.changed = time;
        row.is_dirty = true;
        &mut row.series
    }

    /// The series with exactly these labels, if there is one.
    pub fn existing(&mut self, labels: &[&str]) -> Option<&mut Series> {
        let index = self.find(labels)?;
        Some(&mut self.rows[index].series)
    }

    /// The row with exactly these labels, whatever the cap. It starts at zero if it is new.
    pub fn row(&mut self, labels: &[&str], time: Nanos) -> &mut Row {
        let index = self.find_or_push(labels, time);
        &mut self.rows[index]
    }

    #[inline]
    fn find(&self, labels: &[&str]) -> Option<usize> {
        let hash = hash(&self.hasher, labels);
        let entry = self.index.find(hash, |entry| entry.0 == hash)?;
        Some(entry.1 as usize)
    }

    #[cold]
    fn add(&mut self, labels: &[&str], time: Nanos) -> usize {
        let clean: Vec<Cow<'_, str>> = labels
            .iter()
            .map(|label| printable(clip(label, LABEL_BYTES)))
            .collect();
        let mut labels: Vec<&str> = clean.iter().map(AsRef::as_ref).collect();
        if let Some(index) = self.find(&labels) {
            return index;
        }
        let spec = self.family.spec();
        let needed = cost(&labels);
        if self.cost + needed > spec.cap && (time - self.last_eviction).abs() > EVICTION_INTERVAL {
            self.evict(time);
        }
        if self.cost + needed > spec.cap {
            self.folded += 1;
            for (value, name) in labels.iter_mut().zip(spec.labels) {
                if !FIXED_LABELS.contains(name) {
                    *value = "other";
                }
            }
        }
        self.find_or_push(&labels, time)
    }

    fn find_or_push(&mut self, labels: &[&str], time: Nanos) -> usize {
        if let Some(index) = self.find(labels) {
            return index;
        }
        self.rows.push(Row {
            labels: labels.iter().copied().map(CompactString::from).collect(),
            series: Series::zero(self.family.spec().kind),
            changed: time,
            is_dirty: true,
        });
        self.index_row(self.rows.len() - 1);
        self.rows.len() - 1
    }

    fn evict(&mut self, time: Nanos) {
        let kind = self.family.spec().kind;
        // A gauge is true however long it stands still.
        let evicts_idle = self.at_cap == AtCap::EvictIdle && kind != Kind::Gauge;
        self.rows.retain(|row| {
            let is_idle = evicts_idle && time - row.changed > IDLE;
            !is_idle && !row.series.is_absent(kind)
        });
        self.last_eviction = time;
        self.index.clear();
        self.cost = 0;
        for index in 0..self.rows.len() {
            self.index_row(index);
        }
    }

    fn index_row(&mut self, index: usize) {
        let labels = &self.rows[index].labels;
        let hash = hash(&self.hasher, labels);
        self.index
            .insert_unique(hash, (hash, index as u32), |entry| entry.0);
        self.cost += cost(labels);
    }
}

fn cost(labels: &[impl AsRef<str>]) -> usize {
    let bytes: usize = labels.iter().map(|label| label.as_ref().len()).sum();
    bytes.div_ceil(BYTES_PER_COST).max(1)
}

#[inline]
fn hash(hasher: &DefaultHashBuilder, labels: &[impl AsRef<str>]) -> u64 {
    let mut state = hasher.build_hasher();
    for label in labels {
        state.write(label.as_ref().as_bytes());
    }
    state.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn full(at_cap: AtCap) -> SeriesMap {
        let mut map = SeriesMap::new(Family::SlowRequests, at_cap);
        for number in 0..Family::SlowRequests.spec().cap {
            map.series(&[&format!("client-{number}"), "storage"], 0)
                .count += 1;
        }
        map
    }

    #[test]
    fn at_the_cap_new_names_fold_and_fixed_labels_stay() {
        let mut map = full(AtCap::Fold);
        map.series(&["late", "webhook"], 3 * HOUR).count += 1;
        assert_eq!(*map.rows.last().unwrap().labels, ["other", "webhook"]);
        assert_eq!(map.folded, 1);
    }

    #[test]
    fn only_series_that_have_been_idle_are_evicted() {
        let mut map = full(AtCap::EvictIdle);
        map.series(&["client-7", "storage"], 2 * HOUR).count += 1;
        map.series(&["late", "webhook"], 3 * HOUR).count += 1;
        let rows: Vec<_> = map
            .rows
            .iter()
            .map(|row| (&*row.labels[0], row.series.count))
            .collect();
        assert_eq!(rows, [("client-7", 2), ("late", 1)]);
    }
}
