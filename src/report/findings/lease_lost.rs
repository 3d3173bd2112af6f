//! A controller lost its leader lease.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::finding::{Finding, Level};
use super::leader_election::LEADER_RULE;
use super::subject::Subject;
use super::wording::NAMED;
use crate::model::ExitReason;
use crate::report::clock::Clock;
use crate::report::exit_reasons::advice;
use crate::report::words::list;
use crate::summary::{FinishedSummary, Seen};

/// The controllers that have logs of their own, and so belong to no apiserver.
pub fn of_controllers(summary: &FinishedSummary, clock: &Clock) -> Option<Finding> {
    of_leases(&summary.incidents.lost_leases, clock)
}

fn of_leases(leases: &BTreeMap<CompactString, Seen>, clock: &Clock) -> Option<Finding> {
    let seen: Seen = leases.values().copied().sum();
    if seen.count == 0 {
        return None;
    }
    let programs = list(leases.keys(), NAMED);
    let title = format!("{programs} lost the lease {}", clock.how_often(seen));
    let finding = Finding::new("lease_lost", Level::Warning, title)
        .evidence([format!("It lost its leader election: {LEADER_RULE}.")])
        .check(advice(ExitReason::LeaseLost))
        .period(seen.period)
        .weight(seen.count);
    Some(finding)
}

/// The controllers that share the apiserver's log.
pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let history = &subject.apiserver.exits;
    let clock = subject.clock;
    let mut finding = of_leases(&history.lost_leases, clock)?;
    let exits = history.select(|exit| exit.reason == ExitReason::LeaseLost);
    for exits in &exits {
        let how_often = clock.how_often(exits.seen);
        let line = exits.last.line.as_deref().unwrap_or_default();
        finding.evidence.push(format!(
            "That ended the process which it shares with the apiserver {how_often}, with: {line}"
        ));
    }
    finding.level = Level::critical_or_warning(!exits.is_empty());
    Some(finding)
}
