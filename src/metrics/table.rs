//! The series of one family for one apiserver, bounded in number.

use std::hash::{BuildHasher, Hasher};

use compact_str::CompactString;
use hashbrown::{DefaultHashBuilder, HashTable};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::families::{FIXED_LABELS, Family, Kind};
use super::series::Series;
use crate::limits::LABEL_BYTES;
use crate::text::{clip, printable};
use crate::time::{HOUR, MINUTE, Nanos};

/// At the cap, a series that has not changed for this long makes room.
const IDLE: Nanos = 2 * HOUR;
/// A series takes one place under the cap for each of these in its labels, so long names cannot swell the page.
const BYTES_PER_PLACE: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub labels: Box<[CompactString]>,
    pub series: Series,
    /// The log time of the last change.
    changed: Nanos,
    /// It has changed since a backfill last looked.
    #[serde(skip)]
    pub is_dirty: bool,
}

impl Row {
    fn places(&self) -> usize {
        places(self.labels.iter().map(CompactString::len).sum())
    }
}

fn places(bytes: usize) -> usize {
    bytes.div_ceil(BYTES_PER_PLACE).max(1)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub family: Family,
    pub rows: Vec<Row>,
    /// Observations that went to `other`.
    pub folded: u64,
    last_sweep: Nanos,
    #[serde(skip)]
    /// Rows by the hash of their labels. It has 64 bits and a secret seed, so labels need no comparing.
    index: HashTable<(u64, u32)>,
    #[serde(skip)]
    hasher: DefaultHashBuilder,
    #[serde(skip)]
    places: usize,
}

impl Table {
    pub fn new(family: Family) -> Self {
        let (index, hasher) = Default::default();
        Self {
            family,
            rows: Vec::new(),
            folded: 0,
            last_sweep: 0,
            index,
            hasher,
            places: 0,
        }
    }

    /// The series to change at `time`. `evicts` lets idle series go when the family is full.
    #[inline(always)]
    pub fn series<const N: usize>(
        &mut self,
        labels: [&str; N],
        time: Nanos,
        evicts: bool,
    ) -> &mut Series {
        let index = self
            .find(&labels)
            .unwrap_or_else(|| self.add(&labels, time, evicts));
        self.touch(index, time)
    }

    #[inline(always)]
    pub fn touch(&mut self, index: usize, time: Nanos) -> &mut Series {
        let row = &mut self.rows[index];
        (row.changed, row.is_dirty) = (time, true);
        &mut row.series
    }

    #[inline(always)]
    fn find(&self, labels: &[&str]) -> Option<usize> {
        let hash = hash(&self.hasher, labels);
        self.index
            .find(hash, |entry| entry.0 == hash)
            .map(|entry| entry.1 as usize)
    }

    #[cold]
    fn add(&mut self, labels: &[&str], time: Nanos, evicts: bool) -> usize {
        let spec = self.family.spec();
        let clean: SmallVec<[_; 3]> = labels
            .iter()
            .map(|label| printable(clip(label, LABEL_BYTES)))
            .collect();
        let mut labels: SmallVec<[&str; 3]> = clean.iter().map(AsRef::as_ref).collect();
        if let Some(index) = self.find(&labels) {
            return index;
        }
        let needed = places(labels.iter().map(|label| label.len()).sum());
        if self.places + needed > spec.cap && (time - self.last_sweep).abs() > MINUTE {
            self.sweep(time, evicts);
        }
        if self.places + needed > spec.cap {
            self.folded += 1;
            let open = labels
                .iter_mut()
                .zip(spec.labels)
                .filter(|(_, name)| !FIXED_LABELS.contains(name));
            open.for_each(|(label, _)| *label = "other");
        }
        self.find(&labels).unwrap_or_else(|| {
            let labels = labels.iter().copied().map(CompactString::from).collect();
            self.rows.push(Row {
                labels,
                series: Series::zero(spec.kind),
                changed: time,
                is_dirty: true,
            });
            self.index_row(self.rows.len() - 1);
            self.rows.len() - 1
        })
    }

    fn sweep(&mut self, time: Nanos, evicts: bool) {
        let kind = self.family.spec().kind;
        // A gauge is true however long it stands still.
        let is_idle = |row: &Row| evicts && kind != Kind::Gauge && time - row.changed > IDLE;
        self.rows
            .retain(|row| !row.series.is_absent(kind) && !is_idle(row));
        self.last_sweep = time;
        self.reindex();
    }

    pub fn reindex(&mut self) {
        self.index.clear();
        self.places = 0;
        (0..self.rows.len()).for_each(|index| self.index_row(index));
    }

    fn index_row(&mut self, index: usize) {
        let hash = hash(&self.hasher, &self.rows[index].labels);
        self.index
            .insert_unique(hash, (hash, index as u32), |entry| entry.0);
        self.places += self.rows[index].places();
    }
}

#[inline(always)]
fn hash(hasher: &DefaultHashBuilder, labels: &[impl AsRef<str>]) -> u64 {
    let mut state = hasher.build_hasher();
    labels
        .iter()
        .for_each(|label| state.write(label.as_ref().as_bytes()));
    state.finish()
}
