//! Counts an event once although two parts of the apiserver log it.
//!
//! The two lines come in either order, and either may be lost. A line is therefore a new event
//! unless it can be paired with a recent one of the same name from the other reporter.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64;

use crate::checkpoint::UnpairedEvent;
use crate::model::Reporter;
use crate::time::{Nanos, SECOND};

/// How long a line waits for its pair.
const WINDOW: Nanos = 5 * SECOND;
/// Equal lines within this time share one entry. A webhook that times out under load fails
/// thousands of calls at once, and their lines interleave.
const BURST: Nanos = SECOND;
const ENTRIES_KEPT: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct Deduplicator {
    /// The oldest comes first.
    unpaired: VecDeque<UnpairedEvent>,
}

impl Deduplicator {
    pub fn restore(saved: Vec<UnpairedEvent>) -> Self {
        Self {
            unpaired: saved.into(),
        }
    }

    pub fn save(&self) -> Vec<UnpairedEvent> {
        self.unpaired.iter().cloned().collect()
    }

    /// Takes a line, and returns whether it tells of a new event.
    pub fn is_new(&mut self, name: &str, reporter: Reporter, time: Nanos) -> bool {
        self.forget_old(time);
        let name_hash = xxh3_64(name.as_bytes());
        let is_same_name = |event: &UnpairedEvent| event.name_hash == name_hash;
        if let Some(index) = self.unpaired.iter().rposition(is_same_name) {
            let last = &mut self.unpaired[index];
            if last.reporter != reporter {
                self.pair(index);
                return false;
            }
            if (time - last.time).abs() < BURST {
                last.count = last.count.saturating_add(1);
                return true;
            }
        }
        self.unpaired.push_back(UnpairedEvent {
            name_hash,
            reporter,
            time,
            count: 1,
        });
        true
    }

    fn pair(&mut self, index: usize) {
        if self.unpaired[index].count > 1 {
            self.unpaired[index].count -= 1;
        } else {
            self.unpaired.remove(index);
        }
    }

    fn forget_old(&mut self, now: Nanos) {
        while let Some(oldest) = self.unpaired.front() {
            let is_recent = (now - oldest.time).abs() <= WINDOW;
            if is_recent && self.unpaired.len() < ENTRIES_KEPT {
                break;
            }
            self.unpaired.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Reporter::{First, Second};

    fn count(lines: &[(&str, Reporter, Nanos)]) -> usize {
        let mut deduplicator = Deduplicator::default();
        let mut events = 0;
        for &(name, reporter, time) in lines {
            events += usize::from(deduplicator.is_new(name, reporter, time));
        }
        events
    }

    #[test]
    fn two_lines_pair_in_either_order_within_the_window() {
        assert_eq!(count(&[("a", First, 0), ("a", Second, WINDOW)]), 1);
        assert_eq!(count(&[("a", Second, 0), ("a", First, 0)]), 1);
        assert_eq!(count(&[("a", First, 0), ("a", Second, WINDOW + 1)]), 2);
        assert_eq!(count(&[("a", First, 0), ("b", Second, 0)]), 2);
    }

    #[test]
    fn a_burst_larger_than_the_memory_still_pairs() {
        let burst = 4 * ENTRIES_KEPT;
        let mut lines = vec![("a", First, 0); burst];
        lines.extend(vec![("a", Second, 0); burst + 1]);
        assert_eq!(count(&lines), burst + 1);
    }
}
