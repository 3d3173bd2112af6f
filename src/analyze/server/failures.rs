//! Recent webhook failures. A trace shows neither when nor why a call failed, but the failure's own
//! line shows both.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64;

use crate::checkpoint::RecentFailure;
use crate::model::{Ids, Reason};
use crate::time::{MILLI, Nanos, SECOND, SLOW};

const FAILURES_KEPT: usize = 256;
/// How long after a call's end its line can be written.
const LOGGING_DELAY: Nanos = 20 * MILLI;
/// A trace's times are cut to milliseconds.
const ROUNDING: Nanos = MILLI;

/// A webhook call, as a trace shows it.
pub struct Call<'a> {
    pub webhook: &'a str,
    pub start: Nanos,
    /// The call was over by this time, and perhaps much earlier.
    pub latest_end: Nanos,
    pub is_answered: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Failures {
    /// The oldest comes first.
    recent: VecDeque<RecentFailure>,
}

impl Failures {
    pub fn restore(saved: Vec<RecentFailure>) -> Self {
        Self {
            recent: saved.into(),
        }
    }

    pub fn save(&self) -> Vec<RecentFailure> {
        self.recent.iter().copied().collect()
    }

    /// Returns the ids of the failure's span, which differ even between identical lines.
    pub fn add(&mut self, webhook: &str, reason: Reason, time: Nanos) -> Ids {
        let failure = RecentFailure {
            webhook_hash: xxh3_64(webhook.as_bytes()),
            time,
            reason,
        };
        let identical = self.newest_first().take_while(|other| other.time == time);
        let identical = identical.filter(|other| *other == failure).count();
        if self.recent.len() >= FAILURES_KEPT {
            self.recent.pop_front();
        }
        self.recent.push_back(failure);
        let hash = Ids::hash(&[webhook, reason.label()], &[time, identical as i64]);
        Ids::new(hash, "")
    }

    /// The failure that fits a call best. Other requests may call the same webhook meanwhile.
    pub fn of_call(&self, call: &Call<'_>) -> Option<RecentFailure> {
        let webhook_hash = xxh3_64(call.webhook.as_bytes());
        let earliest_end = if call.is_answered {
            call.latest_end
        } else {
            // A call is traced only if it was slow, except at -v=4.
            call.latest_end.min(call.start + SLOW)
        };
        self.newest_first()
            .take_while(|failure| failure.time >= earliest_end - ROUNDING)
            .filter(|failure| failure.time <= call.latest_end + LOGGING_DELAY)
            .filter(|failure| failure.webhook_hash == webhook_hash)
            .filter(|failure| !call.is_answered || failure.reason == Reason::BadResponse)
            .min_by_key(|failure| distance(failure, call))
    }

    fn newest_first(&self) -> impl Iterator<Item = RecentFailure> {
        self.recent.iter().rev().copied()
    }
}

/// How far a failure lies from a time at which it would be expected. That is the call's latest end,
/// and for a timeout also any whole number of seconds after the call's start.
fn distance(failure: &RecentFailure, call: &Call<'_>) -> Nanos {
    let from_end = (failure.time - call.latest_end).abs();
    if failure.reason != Reason::Timeout {
        return from_end;
    }
    let past_second = (failure.time - call.start).rem_euclid(SECOND);
    from_end.min(past_second).min(SECOND - past_second)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time of the failure that is chosen for a call of `a` from 0 to at most 3 s.
    fn chosen(lines: &[(&str, Reason, i64)], is_answered: bool) -> Option<i64> {
        let mut failures = Failures::default();
        for &(webhook, reason, millis) in lines {
            failures.add(webhook, reason, millis * MILLI);
        }
        let call = Call {
            webhook: "a",
            start: 0,
            latest_end: 3 * SECOND,
            is_answered,
        };
        let failure = Failures::restore(failures.save()).of_call(&call)?;
        Some(failure.time / MILLI)
    }

    #[test]
    fn a_timeout_comes_after_whole_seconds_and_anything_else_at_the_end() {
        let lines = |reason| [600, 1001, 2800].map(|millis| ("a", reason, millis));
        assert_eq!(chosen(&lines(Reason::Timeout), false), Some(1001));
        assert_eq!(chosen(&lines(Reason::Dns), false), Some(2800));
    }

    #[test]
    fn failures_of_other_calls_are_not_chosen() {
        let lines = [
            ("a", Reason::Dns, 400),
            ("b", Reason::Dns, 3000),
            ("a", Reason::Dns, 3021),
        ];
        assert_eq!(chosen(&lines, false), None);
    }

    #[test]
    fn an_answered_call_can_fail_only_by_its_answer() {
        assert_eq!(chosen(&[("a", Reason::Timeout, 3000)], true), None);
        assert_eq!(
            chosen(&[("a", Reason::BadResponse, 3000)], true),
            Some(3000)
        );
    }

    #[test]
    fn identical_lines_get_different_ids() {
        let mut failures = Failures::default();
        let first = failures.add("a", Reason::Dns, 0);
        assert_ne!(failures.add("a", Reason::Dns, 0), first);
    }
}
