//! What the report's tables sum up.

use std::collections::BTreeMap;

use serde::Serialize;

use super::table::Row;
use crate::model::{Cause, Reason, Request, SlowRequest};
use crate::report::units::{ByCause, Length, Seen};
use crate::time::{Nanos, SLOW};

const TOO_MANY_REQUESTS: u16 = 429;

impl Row for Seen {
    fn weight(&self) -> u64 {
        self.count
    }

    fn absorb(&mut self, other: &Self) {
        *self += *other;
    }
}

/// Things that took time.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Timed {
    #[serde(flatten)]
    pub seen: Seen,
    pub seconds: Length,
    pub longest_seconds: Length,
}

impl Timed {
    #[inline]
    pub fn once(time: Nanos, length: Nanos) -> Self {
        Self {
            seen: Seen::once(time),
            seconds: Length(length),
            longest_seconds: Length(length),
        }
    }
}

impl Row for Timed {
    fn weight(&self) -> u64 {
        self.seconds.0.unsigned_abs()
    }

    #[inline]
    fn absorb(&mut self, other: &Self) {
        self.seen += other.seen;
        self.seconds += other.seconds;
        self.longest_seconds = self.longest_seconds.max(other.longest_seconds);
    }
}

/// Traced requests.
#[derive(Debug, Default, Serialize)]
pub struct Slow {
    #[serde(flatten)]
    pub timed: Timed,
    /// By the cause that took most of each one's time.
    pub count_by_cause: ByCause<u64>,
    pub seconds_by_cause: ByCause<Length>,
}

impl Slow {
    #[inline]
    pub fn once(time: Nanos, length: Nanos, request: &SlowRequest<'_>) -> Self {
        let mut count_by_cause = ByCause::default();
        count_by_cause[request.cause] = 1;
        Self {
            timed: Timed::once(time, length),
            count_by_cause,
            seconds_by_cause: ByCause(request.times.map(Length)),
        }
    }

    pub fn main_cause(&self) -> Cause {
        Cause::ALL
            .iter()
            .copied()
            .max_by_key(|&cause| self.seconds_by_cause[cause])
            .unwrap_or(Cause::Other)
    }
}

impl Row for Slow {
    fn weight(&self) -> u64 {
        self.timed.weight()
    }

    #[inline]
    fn absorb(&mut self, other: &Self) {
        self.timed.absorb(&other.timed);
        self.count_by_cause += other.count_by_cause;
        self.seconds_by_cause += other.seconds_by_cause;
    }
}

/// The stalls of one cause.
#[derive(Debug, Default, Serialize)]
pub struct Stalled {
    #[serde(flatten)]
    pub timed: Timed,
    pub requests: u64,
    pub leases: u64,
    pub leader_elections: u64,
}

/// The failed calls to a webhook.
#[derive(Debug, Default, Serialize)]
pub struct Failures {
    #[serde(flatten)]
    pub seen: Seen,
    pub reasons: BTreeMap<Reason, u64>,
    pub last_error: String,
}

impl Failures {
    /// The most frequent first.
    pub fn reasons(&self) -> Vec<Reason> {
        let mut reasons: Vec<_> = self.reasons.keys().copied().collect();
        reasons.sort_by_key(|reason| std::cmp::Reverse(self.reasons[reason]));
        reasons
    }
}

impl Row for Failures {
    fn weight(&self) -> u64 {
        self.seen.count
    }

    fn absorb(&mut self, other: &Self) {
        self.seen += other.seen;
        other
            .reasons
            .iter()
            .for_each(|(&reason, count)| *self.reasons.entry(reason).or_default() += count);
        self.last_error.clone_from(&other.last_error);
    }
}

/// The failed conversions of a kind.
#[derive(Debug, Default, Serialize)]
pub struct Conversions {
    #[serde(flatten)]
    pub seen: Seen,
    /// The rest are the cache's own retries.
    pub for_clients: u64,
}

impl Row for Conversions {
    fn weight(&self) -> u64 {
        self.seen.count
    }

    fn absorb(&mut self, other: &Self) {
        self.seen += other.seen;
        self.for_clients += other.for_clients;
    }
}

/// Requests of a request log.
#[derive(Debug, Default, Serialize)]
pub struct Served {
    #[serde(flatten)]
    pub seen: Seen,
    /// Answered with 5xx.
    pub errors: Seen,
    /// Answered with 429.
    pub throttled: Seen,
    /// Took 500 ms or more, and were not meant to run long.
    pub slow: Seen,
}

impl Served {
    #[inline]
    pub fn once(time: Nanos, request: &Request<'_>) -> Self {
        let once_if = |is_so: bool| {
            if is_so {
                Seen::once(time)
            } else {
                Seen::default()
            }
        };
        Self {
            seen: Seen::once(time),
            errors: once_if(request.is_server_error()),
            throttled: once_if(request.code == Some(TOO_MANY_REQUESTS)),
            slow: once_if(request.duration >= SLOW && !request.is_long_running),
        }
    }
}

impl Row for Served {
    fn weight(&self) -> u64 {
        self.seen.count
    }

    #[inline]
    fn absorb(&mut self, other: &Self) {
        self.seen += other.seen;
        self.errors += other.errors;
        self.throttled += other.throttled;
        self.slow += other.slow;
    }
}
