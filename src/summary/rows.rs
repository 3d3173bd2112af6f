//! The sums that make up one row of a table.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::bounds::TEXT_BYTES;
use super::context::{FactContext, Rank};
use super::values::{ByCause, Duration, Period, Seen, Timed};
use crate::model::{Cause, Reason, Refusal, Request, SlowRequest, Stall, WebhookFailure};
use crate::text::clip;
use crate::time::Nanos;

pub trait Row: Default {
    /// Heavier rows are listed first, and keep their names when a table is full.
    fn weight(&self) -> u64;
    fn merge(&mut self, other: &Self);
}

impl Row for u64 {
    fn weight(&self) -> u64 {
        *self
    }

    fn merge(&mut self, other: &Self) {
        *self += *other;
    }
}

impl Row for Seen {
    fn weight(&self) -> u64 {
        self.count
    }

    fn merge(&mut self, other: &Self) {
        *self += *other;
    }
}

impl Row for Timed {
    fn weight(&self) -> u64 {
        self.total.0.unsigned_abs()
    }

    fn merge(&mut self, other: &Self) {
        *self += *other;
    }
}

/// Traced requests.
#[derive(Debug, Default)]
pub struct Slow {
    pub timed: Timed,
    /// Each request counts under the cause that took most of its time.
    pub count_by_cause: ByCause<u64>,
    pub duration_by_cause: ByCause<Duration>,
}

impl Slow {
    pub(super) fn once(time: Nanos, duration: Nanos, request: &SlowRequest<'_>) -> Self {
        let mut count_by_cause = ByCause::default();
        count_by_cause[request.cause] = 1;
        Self {
            timed: Timed::once(time, duration),
            count_by_cause,
            duration_by_cause: ByCause(request.times.map(Duration)),
        }
    }

    pub fn count(&self) -> u64 {
        self.timed.seen.count
    }

    pub fn main_cause(&self) -> Cause {
        let causes = Cause::ALL.iter().copied();
        causes
            .max_by_key(|&cause| self.duration_by_cause[cause])
            .unwrap_or_default()
    }
}

impl Row for Slow {
    fn weight(&self) -> u64 {
        self.timed.weight()
    }

    fn merge(&mut self, other: &Self) {
        self.timed += other.timed;
        self.count_by_cause += other.count_by_cause;
        self.duration_by_cause += other.duration_by_cause;
    }
}

/// The stalls of one cause.
#[derive(Debug, Default)]
pub struct Stalled {
    pub timed: Timed,
    pub requests: u64,
    pub leases: u64,
    pub leader_elections: u64,
    /// How many of the stalls overlapped one of another apiserver.
    pub shared: u64,
}

impl Stalled {
    pub(super) fn once(stall: &Stall) -> Self {
        let mut timed = Timed::once(stall.end, stall.end - stall.start);
        timed.seen.period = Some(Period::new(stall.start, stall.end));
        Self {
            timed,
            requests: stall.requests.into(),
            leases: stall.leases.into(),
            leader_elections: stall.leader_elections.into(),
            shared: 0,
        }
    }
}

impl Row for Stalled {
    fn weight(&self) -> u64 {
        self.timed.weight()
    }

    fn merge(&mut self, other: &Self) {
        self.timed += other.timed;
        self.requests += other.requests;
        self.leases += other.leases;
        self.leader_elections += other.leader_elections;
        self.shared += other.shared;
    }
}

/// The failed calls to a webhook.
#[derive(Debug, Default)]
pub struct Failures {
    pub seen: Seen,
    pub reasons: BTreeMap<Reason, u64>,
    pub last_error: String,
    /// When and by which server `last_error` was logged.
    last_logged: Option<(Nanos, Rank)>,
}

impl Failures {
    pub(super) fn add(&mut self, context: FactContext, failure: &WebhookFailure<'_>) {
        self.seen += Seen::once(context.time);
        *self.reasons.entry(failure.reason).or_default() += 1;
        let logged = Some((context.time, context.rank));
        self.keep_if_last(logged, clip(&failure.error.redacted(), TEXT_BYTES));
    }

    fn keep_if_last(&mut self, logged: Option<(Nanos, Rank)>, error: &str) {
        if logged >= self.last_logged {
            self.last_logged = logged;
            error.clone_into(&mut self.last_error);
        }
    }

    pub fn most_frequent_reasons(&self) -> Vec<Reason> {
        let mut reasons: Vec<_> = self.reasons.keys().copied().collect();
        reasons.sort_by_key(|reason| Reverse(self.reasons[reason]));
        reasons
    }
}

impl Row for Failures {
    fn weight(&self) -> u64 {
        self.seen.count
    }

    fn merge(&mut self, other: &Self) {
        self.seen += other.seen;
        for (&reason, count) in &other.reasons {
            *self.reasons.entry(reason).or_default() += count;
        }
        self.keep_if_last(other.last_logged, &other.last_error);
    }
}

/// The failed conversions of a kind.
#[derive(Debug, Default)]
pub struct Conversions {
    pub seen: Seen,
    /// How many failed a client's request. The rest are the watch cache's own retries.
    pub for_clients: u64,
}

impl Row for Conversions {
    fn weight(&self) -> u64 {
        self.seen.count
    }

    fn merge(&mut self, other: &Self) {
        self.seen += other.seen;
        self.for_clients += other.for_clients;
    }
}

/// The requests of a request log.
#[derive(Debug, Default)]
pub struct Served {
    pub seen: Seen,
    /// Those answered with 5xx.
    pub errors: Seen,
    /// Those answered with 429.
    pub throttled: Seen,
    /// Those that took 500 ms or more, and were not meant to run long.
    pub slow: Seen,
}

impl Served {
    pub(super) fn once(time: Nanos, request: &Request<'_>) -> Self {
        let once = Seen::once(time);
        let once_if = |condition| if condition { once } else { Seen::default() };
        Self {
            seen: once,
            errors: once_if(request.is_server_error()),
            throttled: once_if(request.refusal() == Some(Refusal::TooManyRequests)),
            slow: once_if(request.is_slow()),
        }
    }
}

impl Row for Served {
    fn weight(&self) -> u64 {
        self.seen.count
    }

    fn merge(&mut self, other: &Self) {
        self.seen += other.seen;
        self.errors += other.errors;
        self.throttled += other.throttled;
        self.slow += other.slow;
    }
}
