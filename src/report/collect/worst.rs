//! Keeps the longest of any number of events.

use std::collections::BTreeMap;

use crate::report::bounds::{ECONOMY, EVENT_BYTES};
use crate::time::Nanos;

pub trait Weighed {
    /// Roughly the memory that it takes.
    fn bytes(&self) -> usize;
}

pub struct Worst<T, const MOST: usize> {
    /// By length, and then the earliest offered last.
    kept: BTreeMap<(Nanos, i64), T>,
    bytes: usize,
    most_bytes: usize,
    offered: i64,
    /// The length of the longest event that had to go.
    floor: Option<Nanos>,
}

impl<T, const MOST: usize> Default for Worst<T, MOST> {
    fn default() -> Self {
        Self {
            kept: BTreeMap::new(),
            bytes: 0,
            most_bytes: MOST * EVENT_BYTES,
            offered: 0,
            floor: None,
        }
    }
}

impl<T: Weighed, const MOST: usize> Worst<T, MOST> {
    /// Calls `make` only for an event that is among the longest so far.
    #[inline]
    pub fn offer(&mut self, length: Nanos, make: impl FnOnce() -> T) {
        self.offered += 1;
        if self.floor.is_none_or(|floor| length > floor) {
            self.keep(length, make());
        }
    }

    fn keep(&mut self, length: Nanos, event: T) {
        self.bytes += event.bytes();
        self.kept.insert((length, -self.offered), event);
        while (self.kept.len() > MOST || self.bytes > self.most_bytes)
            && let Some(((length, _), event)) = self.kept.pop_first()
        {
            self.bytes -= event.bytes();
            self.floor = Some(length);
        }
    }

    pub fn economize(&mut self) {
        self.most_bytes = MOST * EVENT_BYTES / ECONOMY;
    }

    pub fn dropped(&self) -> u64 {
        self.offered as u64 - self.kept.len() as u64
    }

    pub fn longest_first(self) -> impl Iterator<Item = T> {
        self.kept.into_values().rev()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Weighed for (Nanos, usize) {
        fn bytes(&self) -> usize {
            self.1
        }
    }

    #[test]
    fn large_events_make_fewer_be_kept_yet_still_the_longest() {
        let mut worst = Worst::<_, 4>::default();
        for event in [
            (5, 2 * EVENT_BYTES),
            (9, 2 * EVENT_BYTES),
            (7, 2 * EVENT_BYTES),
            (1, 0),
            (6, 0),
        ] {
            worst.offer(event.0, || event);
        }
        assert_eq!(worst.dropped(), 2);
        assert_eq!(
            worst
                .longest_first()
                .map(|event| event.0)
                .collect::<Vec<_>>(),
            [9, 7, 6]
        );
    }
}
