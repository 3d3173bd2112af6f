//! The value of one series. Times are whole nanoseconds, so sums are exact whatever their order.

use super::families::Kind;
use crate::model::Ids;
use crate::time::Nanos;

#[derive(Clone, Copy, Debug)]
pub struct Exemplar {
    pub bucket: u8,
    pub ids: Ids,
    pub length: Nanos,
    pub time: Nanos,
}

#[derive(Clone, Debug, Default)]
pub struct Series {
    /// Of a counter or a histogram. For a gauge it is 1 while the gauge has a value.
    pub count: u64,
    /// A sum of times in nanoseconds, or a gauge's value.
    pub sum: i64,
    /// One count for each bound. They are not cumulative.
    pub buckets: Vec<u64>,
    /// The latest of each bucket that has one, in the order of the buckets.
    pub exemplars: Vec<Exemplar>,
}

impl Series {
    pub fn counter(count: u64) -> Self {
        Self {
            count,
            ..Self::default()
        }
    }

    pub fn zero(kind: Kind) -> Self {
        Self {
            buckets: vec![0; kind.bounds().len()],
            ..Self::default()
        }
    }

    pub fn add(&mut self, nanos: Nanos) {
        self.count += 1;
        self.sum = self.sum.saturating_add(nanos);
    }

    pub fn observe(&mut self, bounds: &[Nanos], duration: Nanos, time: Nanos, ids: Option<Ids>) {
        self.add(duration);
        let bucket = bucket_of(bounds, duration);
        if let Some(count) = self.buckets.get_mut(bucket) {
            *count += 1;
        }
        if let Some(ids) = ids {
            self.keep(Exemplar {
                bucket: bucket as u8,
                ids,
                length: duration,
                time,
            });
        }
    }

    /// Makes it the exemplar of its bucket.
    pub fn keep(&mut self, exemplar: Exemplar) {
        let earlier = self
            .exemplars
            .iter()
            .filter(|kept| kept.bucket < exemplar.bucket);
        let index = earlier.count();
        match self.exemplars.get_mut(index) {
            Some(kept) if kept.bucket == exemplar.bucket => *kept = exemplar,
            _ => {
                // Most series fill few buckets, and there are thousands of series.
                self.exemplars.reserve_exact(1);
                self.exemplars.insert(index, exemplar);
            }
        }
    }

    pub fn set(&mut self, value: Option<i64>) {
        self.count = value.is_some().into();
        self.sum = value.unwrap_or(0);
    }

    pub fn is_absent(&self, kind: Kind) -> bool {
        kind.is_gauge() && self.count == 0
    }

    /// Adds the same series from another log of the same apiserver.
    pub fn merge(&mut self, other: &Self, kind: Kind) {
        if kind.is_gauge() {
            self.count = self.count.max(other.count);
            self.sum = self.sum.max(other.sum);
            return;
        }
        self.count += other.count;
        self.sum = self.sum.saturating_add(other.sum);
        for (own, other) in self.buckets.iter_mut().zip(&other.buckets) {
            *own += other;
        }
        for exemplar in &other.exemplars {
            self.keep(*exemplar);
        }
    }
}

/// The first bucket that holds the duration. Past the last bound, it is the number of bounds.
pub fn bucket_of(bounds: &[Nanos], duration: Nanos) -> usize {
    bounds.iter().filter(|&&bound| bound < duration).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOUNDS: &[Nanos] = &[10, 20];

    #[test]
    fn a_bound_belongs_to_its_bucket_and_each_bucket_keeps_its_latest_exemplar() {
        let mut series = Series::zero(Kind::Histogram(BOUNDS));
        for (time, duration) in [(1, 25), (2, 10), (3, 11), (4, 9)] {
            series.observe(BOUNDS, duration, time, Some(Ids::default()));
        }
        assert_eq!((series.count, series.sum), (4, 55));
        assert_eq!(series.buckets, [2, 1]);
        let exemplars: Vec<_> = series
            .exemplars
            .iter()
            .map(|kept| (kept.bucket, kept.time))
            .collect();
        assert_eq!(exemplars, [(0, 4), (1, 3), (2, 1)]);
    }

    #[test]
    fn counters_merge_to_their_sum_and_timestamps_to_the_later() {
        let mut counter = Series::counter(2);
        counter.merge(&Series::counter(3), Kind::Counter);
        assert_eq!(counter.count, 5);

        let mut timestamp = Series::default();
        for time in [7, 9, 8] {
            let mut other = Series::default();
            other.set(Some(time));
            timestamp.merge(&other, Kind::Timestamp);
        }
        assert_eq!((timestamp.count, timestamp.sum), (1, 9));
    }
}
