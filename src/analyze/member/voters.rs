//! Decides when the number of a datastore's voting members is certain.
//!
//! As a member starts, raft prints each configuration that it passes through: the empty one, that
//! of the first member alone, and so on. Only the last is true.

use crate::checkpoint::Voters;
use crate::time::{Nanos, SECOND};

/// A log may begin amid those lines. They follow one another faster than this.
const SETTLING: Nanos = SECOND;

impl Voters {
    pub(super) fn start(&mut self) {
        *self = Self {
            told: self.told,
            is_replaying: true,
            ..Self::default()
        };
    }

    pub(super) fn switch(&mut self, count: u32, time: Nanos) {
        // Lines of the same instant may have been sorted in any order, and replaying adds members.
        let is_same_instant = time == self.since && !self.is_counted_by_peers;
        self.latest = match is_same_instant {
            true => count.max(self.latest),
            false => count,
        };
        self.since = time;
        self.is_counted_by_peers = false;
    }

    /// Up to 3.3 raft prints no configuration.
    pub(super) fn start_alone(&mut self, time: Nanos) {
        if self.latest == 0 {
            self.latest = 1;
            self.since = time;
            self.is_counted_by_peers = true;
        }
    }

    pub(super) fn change_peers(&mut self, change: i32, time: Nanos) {
        if self.is_counted_by_peers {
            self.latest = self.latest.saturating_add_signed(change);
            self.since = time;
        }
    }

    /// Returns the number if it has become certain, and is not the one that was last told.
    pub(super) fn settle(&mut self, now: Nanos) -> Option<u32> {
        let is_certain = self.latest > 0 && !self.is_replaying && now - self.since >= SETTLING;
        if !is_certain || self.told == Some(self.latest) {
            return None;
        }
        self.told = Some(self.latest);
        self.told
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_configuration_is_told_while_the_log_is_replayed() {
        let mut voters = Voters::default();
        voters.start();
        voters.switch(1, SECOND);
        assert_eq!(voters.settle(5 * SECOND), None);
        voters.switch(3, 6 * SECOND);
        voters.switch(2, 6 * SECOND);
        voters.is_replaying = false;
        assert_eq!(voters.settle(6 * SECOND), None);
        assert_eq!(voters.settle(7 * SECOND), Some(3));
        assert_eq!(voters.settle(8 * SECOND), None);
    }

    #[test]
    fn an_old_lone_member_counts_the_peers_that_join() {
        let mut voters = Voters::default();
        voters.start_alone(0);
        assert_eq!(voters.settle(SECOND), Some(1));
        voters.change_peers(1, SECOND);
        assert_eq!(voters.settle(2 * SECOND), Some(2));
    }
}
