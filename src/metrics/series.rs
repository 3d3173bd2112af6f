//! The value of one series. Times are whole nanoseconds, so sums are exact whatever their order.

use serde::{Deserialize, Serialize};

use super::families::Kind;
use crate::model::Ids;
use crate::time::Nanos;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Exemplar {
    pub bucket: u8,
    pub ids: Ids,
    pub length: Nanos,
    pub time: Nanos,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Series {
    /// Of a counter or a histogram. For a gauge, 1 while it has a value.
    pub count: u64,
    /// Seconds in nanoseconds, or a gauge's value.
    pub sum: i64,
    /// Not cumulative, and without the last, unbounded one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buckets: Vec<u64>,
    /// The latest of each bucket that has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exemplars: Vec<Exemplar>,
    /// A bit for each bucket that has one, which gives its place in the list without a search.
    exemplified: u16,
}

impl Series {
    pub fn counter(count: u64) -> Self {
        Self {
            count,
            ..Self::default()
        }
    }

    pub fn zero(kind: Kind) -> Self {
        let buckets = if let Kind::Histogram(bounds) = kind {
            vec![0; bounds.len()]
        } else {
            Vec::new()
        };
        Self {
            buckets,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn add(&mut self, nanos: Nanos) {
        self.count += 1;
        self.sum = self.sum.saturating_add(nanos);
    }

    #[inline(always)]
    pub fn observe(&mut self, bounds: &[Nanos], length: Nanos, time: Nanos, ids: Option<Ids>) {
        self.add(length);
        let bucket = bounds.iter().filter(|&&bound| bound < length).count();
        if let Some(count) = self.buckets.get_mut(bucket) {
            *count += 1;
        }
        if let Some(ids) = ids {
            self.keep(Exemplar {
                bucket: bucket as u8,
                ids,
                length,
                time,
            });
        }
    }

    #[inline(always)]
    fn keep(&mut self, exemplar: Exemplar) {
        let bit = 1 << exemplar.bucket;
        let index = (self.exemplified & (bit - 1)).count_ones() as usize;
        if self.exemplified & bit == 0 {
            self.exemplified |= bit;
            self.exemplars.reserve_exact(1);
            self.exemplars.insert(index, exemplar);
        } else {
            self.exemplars[index] = exemplar;
        }
    }

    pub fn set(&mut self, value: Option<i64>) {
        (self.count, self.sum) = (value.is_some().into(), value.unwrap_or(0));
    }

    pub fn is_absent(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Gauge | Kind::Timestamp) && self.count == 0
    }

    /// Adds the same series from another log of the same apiserver.
    pub fn merge(&mut self, other: &Self, kind: Kind) {
        if matches!(kind, Kind::Gauge | Kind::Timestamp) {
            (self.count, self.sum) = (self.count.max(other.count), self.sum.max(other.sum));
            return;
        }
        (self.count, self.sum) = (self.count + other.count, self.sum.saturating_add(other.sum));
        self.buckets
            .iter_mut()
            .zip(&other.buckets)
            .for_each(|(own, other)| *own += other);
        other
            .exemplars
            .iter()
            .for_each(|exemplar| self.keep(*exemplar));
    }
}
