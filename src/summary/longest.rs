//! Keeps the longest of any number of events.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::bounds::{ECONOMICAL_EVENT_BYTES, EVENT_BYTES};
use super::context::{FactContext, Rank};
use crate::model::Ids;
use crate::time::Nanos;

pub trait Weighed {
    /// Roughly the memory that the event takes.
    fn bytes(&self) -> usize;
}

/// An event's place in the list. The fields are compared in order, and the lowest place is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    duration: Reverse<Nanos>,
    rank: Rank,
    time: Nanos,
    span_id: [u8; 8],
}

impl Place {
    pub fn new(duration: Nanos, context: FactContext, ids: Ids) -> Self {
        Self {
            duration: Reverse(duration),
            rank: context.rank,
            time: context.time,
            span_id: ids.span().to_bytes(),
        }
    }
}

/// Holds the longest run from the top of the list that has at most `MOST` events and fits the
/// budget of bytes. That run is the same in whatever order the events are offered.
pub struct Longest<T, const MOST: usize> {
    /// The serial number in the key only keeps apart the copies of a record that was read twice.
    kept: BTreeMap<(Place, u64), T>,
    next_serial: u64,
    bytes: usize,
    budget: usize,
    dropped: u64,
    /// The best place that had to go. Nothing from there on is kept, even if it is small enough.
    cutoff: Option<Place>,
}

impl<T, const MOST: usize> Default for Longest<T, MOST> {
    fn default() -> Self {
        Self {
            kept: BTreeMap::new(),
            next_serial: 0,
            bytes: 0,
            budget: MOST * EVENT_BYTES,
            dropped: 0,
            cutoff: None,
        }
    }
}

impl<T: Weighed, const MOST: usize> Longest<T, MOST> {
    /// Calls `make` only for an event that is among the longest so far.
    pub fn offer(&mut self, place: Place, make: impl FnOnce() -> T) {
        if self.cutoff.is_some_and(|cutoff| place >= cutoff) {
            self.dropped += 1;
            return;
        }
        self.insert(place, make());
        self.trim();
    }

    fn insert(&mut self, place: Place, event: T) {
        self.bytes += event.bytes();
        self.kept.insert((place, self.next_serial), event);
        self.next_serial += 1;
    }

    fn trim(&mut self) {
        while let Some((&(place, _), _)) = self.kept.last_key_value() {
            let is_past_cutoff = self.cutoff.is_some_and(|cutoff| place > cutoff);
            let fits = self.kept.len() <= MOST && self.bytes <= self.budget;
            if fits && !is_past_cutoff {
                return;
            }
            if let Some((_, event)) = self.kept.pop_last() {
                self.bytes -= event.bytes();
            }
            self.dropped += 1;
            self.cut_at(place);
        }
    }

    fn cut_at(&mut self, place: Place) {
        self.cutoff = Some(self.cutoff.map_or(place, |cutoff| cutoff.min(place)));
    }

    /// Adds the events of `other`, each after `adapt` has seen it. The smaller budget holds.
    pub fn merge(&mut self, other: Self, mut adapt: impl FnMut(&mut T)) {
        self.budget = self.budget.min(other.budget);
        self.dropped += other.dropped;
        if let Some(cutoff) = other.cutoff {
            self.cut_at(cutoff);
        }
        for ((place, _), mut event) in other.kept {
            adapt(&mut event);
            self.insert(place, event);
        }
        self.trim();
    }

    pub fn economize(&mut self) {
        self.budget = MOST * ECONOMICAL_EVENT_BYTES;
    }

    pub fn limit_to(&mut self, bytes: usize) {
        self.budget = self.budget.min(bytes);
    }

    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    pub fn into_longest_first(self) -> Vec<T> {
        self.kept.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Event {
        duration: Nanos,
        log: usize,
        bytes: usize,
    }

    impl Weighed for Event {
        fn bytes(&self) -> usize {
            self.bytes
        }
    }

    fn offer(longest: &mut Longest<Event, 4>, duration: Nanos, log: usize, bytes: usize) {
        let context = FactContext {
            rank: (log, 0),
            ..FactContext::default()
        };
        let place = Place::new(duration, context, Ids::default());
        longest.offer(place, || Event {
            duration,
            log,
            bytes,
        });
    }

    fn durations(longest: Longest<Event, 4>) -> Vec<Nanos> {
        let events = longest.into_longest_first();
        events.iter().map(|event| event.duration).collect()
    }

    #[test]
    fn large_events_make_fewer_be_kept_yet_still_the_longest() {
        let mut longest = Longest::default();
        for duration in [5, 9, 7] {
            offer(&mut longest, duration, 0, 2 * EVENT_BYTES);
        }
        for duration in [1, 6] {
            offer(&mut longest, duration, 0, 0);
        }
        assert_eq!(longest.dropped(), 2);
        assert_eq!(durations(longest), [9, 7, 6]);
    }

    #[test]
    fn of_equal_durations_the_lowest_ranks_stay() {
        let mut longest = Longest::default();
        for log in [5, 4, 3, 0, 2, 1] {
            offer(&mut longest, 7, log, 0);
        }
        let events = longest.into_longest_first();
        let logs: Vec<_> = events.iter().map(|event| event.log).collect();
        assert_eq!(logs, [0, 1, 2, 3]);
    }

    #[test]
    fn a_merge_keeps_nothing_below_what_either_side_dropped() {
        let mut small = Longest::default();
        offer(&mut small, 1, 0, 0);
        offer(&mut small, 6, 0, 0);
        let mut large = Longest::default();
        for duration in [5, 9, 7] {
            offer(&mut large, duration, 0, 2 * EVENT_BYTES);
        }
        small.merge(large, |_| {});
        assert_eq!(small.dropped(), 2);
        assert_eq!(durations(small), [9, 7, 6]);
    }
}
