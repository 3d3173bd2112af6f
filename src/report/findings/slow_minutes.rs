//! The slow requests that no other finding explains, judged minute by minute.

use crate::report::clock::Clock;
use crate::report::words::number;
use crate::summary::{Seen, SlowMinute, Timed};

/// A minute with fewer slow requests than this is not worth a sentence.
const NOTABLE_MINUTE: u64 = 10;

#[derive(Default)]
pub struct Unexplained {
    pub timed: Timed,
    /// How many others there are, in the minutes that are explained.
    pub explained: u64,
    worst_minute: Seen,
}

impl Unexplained {
    pub fn find(minutes: &[SlowMinute], is_explained: impl Fn(&SlowMinute) -> bool) -> Self {
        let mut found = Self::default();
        for minute in minutes {
            let seen = minute.timed.seen;
            if is_explained(minute) {
                found.explained += seen.count;
                continue;
            }
            found.timed += minute.timed;
            if seen.count > found.worst_minute.count {
                found.worst_minute = seen;
            }
        }
        found
    }

    /// `None` unless one minute of several stands out.
    pub fn describe_worst_minute(&self, clock: &Clock) -> Option<String> {
        let worst = self.worst_minute;
        if worst.count < NOTABLE_MINUTE || worst.count == self.timed.seen.count {
            return None;
        }
        let count = number(worst.count);
        Some(format!(
            "The worst minute had {count}, {}.",
            clock.when(worst.period)
        ))
    }
}
