//! The JSON of the rows of tables.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::Reason;
use crate::summary::{self, ByCause, Duration, Seen};

#[derive(Serialize)]
pub struct Named<'a, R> {
    name: &'a str,
    #[serde(flatten)]
    row: R,
}

pub fn named<'a, S, R>(
    rows: &'a [summary::Named<S>],
    convert: impl Fn(&'a S) -> R,
) -> Vec<Named<'a, R>> {
    let convert = |named: &'a summary::Named<S>| Named {
        name: &named.name,
        row: convert(&named.row),
    };
    rows.iter().map(convert).collect()
}

#[derive(Serialize)]
pub struct Timed {
    #[serde(flatten)]
    seen: Seen,
    seconds: Duration,
    longest_seconds: Duration,
}

impl From<&summary::Timed> for Timed {
    fn from(timed: &summary::Timed) -> Self {
        Self {
            seen: timed.seen,
            seconds: timed.total,
            longest_seconds: timed.longest,
        }
    }
}

#[derive(Serialize)]
pub struct Slow {
    #[serde(flatten)]
    timed: Timed,
    count_by_cause: ByCause<u64>,
    seconds_by_cause: ByCause<Duration>,
}

impl From<&summary::Slow> for Slow {
    fn from(slow: &summary::Slow) -> Self {
        Self {
            timed: Timed::from(&slow.timed),
            count_by_cause: slow.count_by_cause,
            seconds_by_cause: slow.duration_by_cause,
        }
    }
}

#[derive(Serialize)]
pub struct Stalled {
    #[serde(flatten)]
    timed: Timed,
    requests: u64,
    leases: u64,
    leader_elections: u64,
}

impl From<&summary::Stalled> for Stalled {
    fn from(stalled: &summary::Stalled) -> Self {
        Self {
            timed: Timed::from(&stalled.timed),
            requests: stalled.requests,
            leases: stalled.leases,
            leader_elections: stalled.leader_elections,
        }
    }
}

#[derive(Serialize)]
pub struct Failures<'a> {
    #[serde(flatten)]
    seen: Seen,
    reasons: &'a BTreeMap<Reason, u64>,
    last_error: &'a str,
}

impl<'a> From<&'a summary::Failures> for Failures<'a> {
    fn from(failures: &'a summary::Failures) -> Self {
        Self {
            seen: failures.seen,
            reasons: &failures.reasons,
            last_error: &failures.last_error,
        }
    }
}

#[derive(Serialize)]
pub struct Conversions {
    #[serde(flatten)]
    seen: Seen,
    for_clients: u64,
}

impl From<&summary::Conversions> for Conversions {
    fn from(conversions: &summary::Conversions) -> Self {
        Self {
            seen: conversions.seen,
            for_clients: conversions.for_clients,
        }
    }
}

#[derive(Serialize)]
pub struct Served {
    #[serde(flatten)]
    seen: Seen,
    errors: Seen,
    throttled: Seen,
    slow: Seen,
}

impl From<&summary::Served> for Served {
    fn from(served: &summary::Served) -> Self {
        Self {
            seen: served.seen,
            errors: served.errors,
            throttled: served.throttled,
            slow: served.slow,
        }
    }
}

#[derive(Serialize)]
pub struct CrdGroup {
    count: Option<u64>,
    registrations: Seen,
}

impl From<&summary::CrdGroup> for CrdGroup {
    fn from(group: &summary::CrdGroup) -> Self {
        Self {
            count: group.count,
            registrations: group.registrations,
        }
    }
}
