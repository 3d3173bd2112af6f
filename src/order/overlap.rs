//! Finds the streams that are copies of one another, wholly or in part.
//!
//! Two apiservers may log the same words in the same microsecond, as both react to one change. So
//! streams are copies only if, where both have records, they share more than they differ in. A copy
//! may start later, end sooner, or hold only the warnings.

use std::collections::BTreeMap;

use super::entry::{Kind, UNTIMED};
use super::sort::Key;

/// Takes the keys of all entries in order.
pub struct Overlaps {
    /// For each stream, how many different entries it has had so far.
    seen: Vec<u64>,
    /// The streams that hold the current entry.
    holders: Vec<usize>,
    current: (i64, u64),
    pairs: BTreeMap<[usize; 2], Shared>,
}

struct Shared {
    count: u64,
    /// `seen` of both streams before their first shared entry, and after their last.
    before_first: [u64; 2],
    after_last: [u64; 2],
}

impl Overlaps {
    pub fn new(streams: usize) -> Self {
        Self {
            seen: vec![0; streams],
            holders: Vec::new(),
            current: (UNTIMED, 0),
            pairs: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, key: &Key) {
        // A block is counted by its header, and headless text has no time to agree on.
        if matches!(Kind::of_key(key), Kind::Block | Kind::Headless) {
            return;
        }
        if self.current != (key.major, key.minor) {
            self.current = (key.major, key.minor);
            self.holders.clear();
        }
        let stream = key.stream as usize;
        if self.holders.last() == Some(&stream) {
            return;
        }
        self.seen[stream] += 1;
        // Pairing each stream with the first and the one before it links them all in linear time.
        match self.holders[..] {
            [] => {}
            [only] => self.share([only, stream]),
            [first, .., last] => {
                self.share([first, stream]);
                self.share([last, stream]);
            }
        }
        self.holders.push(stream);
    }

    fn share(&mut self, mut pair: [usize; 2]) {
        // A cut record may come before or after the whole one, whichever stream holds it.
        pair.sort_unstable();
        let seen = pair.map(|stream| self.seen[stream]);
        let shared = self.pairs.entry(pair).or_insert(Shared {
            count: 0,
            before_first: seen.map(|seen| seen - 1),
            after_last: seen,
        });
        shared.count += 1;
        shared.after_last = seen;
    }

    /// The pairs of streams that are copies.
    pub fn finish(self) -> Vec<[usize; 2]> {
        let mut copies = Vec::new();
        for (pair, shared) in self.pairs {
            let least = |count: &dyn Fn(usize) -> u64| count(0).min(count(1));
            let before = least(&|side| shared.before_first[side]);
            let between = least(&|side| shared.after_last[side] - shared.before_first[side]);
            let after = least(&|side| self.seen[pair[side]] - shared.after_last[side]);
            let unshared = before + (between - shared.count) + after;
            if shared.count > unshared {
                copies.push(pair);
            }
        }
        copies
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stream is the times of its records, which are alike where their times are.
    fn are_copies(one: &[i64], other: &[i64]) -> bool {
        let mut keys = Vec::new();
        for (stream, times) in (0..).zip([one, other]) {
            keys.extend(times.iter().map(|&major| Key {
                major,
                stream,
                ..Key::default()
            }));
        }
        keys.sort();
        let mut overlaps = Overlaps::new(2);
        for key in &keys {
            overlaps.add(key);
        }
        !overlaps.finish().is_empty()
    }

    #[test]
    fn a_copy_may_start_later_end_sooner_or_hold_only_some_lines() {
        assert!(are_copies(&[1, 2, 3, 4], &[4, 5, 6]));
        assert!(are_copies(&[1, 2, 3, 4, 5, 6], &[2, 5]));
    }

    #[test]
    fn two_servers_that_once_log_the_same_are_no_copies() {
        assert!(!are_copies(&[1, 3, 5, 7], &[2, 4, 5, 8]));
        assert!(!are_copies(&[1, 3], &[2, 4]));
    }
}
