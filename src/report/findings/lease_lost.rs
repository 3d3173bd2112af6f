//! A controller that shares the apiserver's log lost its leader lease.

use super::finding::{Finding, Level};
use super::leader_election::LEADER_RULE;
use super::subject::Subject;
use super::wording::NAMED;
use crate::model::ExitReason;
use crate::report::exit_reasons::advice;
use crate::report::words::list;
use crate::summary::Seen;

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let history = &subject.apiserver.exits;
    let seen: Seen = history.lost_leases.values().copied().sum();
    if seen.count == 0 {
        return None;
    }
    let clock = subject.clock;
    let programs = list(history.lost_leases.keys(), NAMED);
    let title = format!("{programs} lost the lease {}", clock.how_often(seen));

    let mut evidence = vec![format!("It lost its leader election: {LEADER_RULE}.")];
    let exits = history.select(|exit| exit.reason == ExitReason::LeaseLost);
    for exits in &exits {
        let how_often = clock.how_often(exits.seen);
        let line = exits.last.line.as_deref().unwrap_or_default();
        evidence.push(format!(
            "That ended the process which it shares with the apiserver {how_often}, with: {line}"
        ));
    }
    let level = Level::critical_or_warning(!exits.is_empty());
    let finding = Finding::new("lease_lost", level, title)
        .evidence(evidence)
        .check(advice(ExitReason::LeaseLost))
        .period(seen.period)
        .weight(seen.count);
    Some(finding)
}
