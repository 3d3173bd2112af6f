//! A leader election waited for long enough to put its lease at risk.

use super::finding::{Finding, Level};
use super::subject::Subject;
use crate::summary::{Apiserver, Duration, Named, Slow};
use crate::time::SECOND;

/// Half of the 10 s after which a leader gives up by default.
pub const DANGEROUS_WAIT: Duration = Duration(5 * SECOND);
/// How often a leader renews its lease by default.
pub const RENEWAL_INTERVAL: Duration = Duration(2 * SECOND);
pub const LEADER_RULE: &str = "by default a leader exits after 10 s without a renewal";

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    // If stalls held leader elections, their own finding says so.
    let mut stalls = subject.apiserver.stalls.values();
    if stalls.any(|stalled| stalled.leader_elections > 0) {
        return None;
    }
    let Named { name, row } = slowest_elector(subject.apiserver)?;
    let longest = row.timed.longest;
    if longest < RENEWAL_INTERVAL {
        return None;
    }
    let how_often = subject.clock.how_often(row.timed.seen);
    let cause = row.main_cause().label();
    let evidence = format!("{name} was slow {how_often}, mostly on {cause}; {LEADER_RULE}.");
    let level = Level::critical_or_warning(longest >= DANGEROUS_WAIT);
    let title = format!("Leader election waited up to {longest}");
    let finding = Finding::new("slow_leader_election", level, title)
        .evidence([evidence])
        .check("whether it restarted at that time, and its lease's leaseTransitions.")
        .period(row.timed.seen.period)
        .weight(longest.0.unsigned_abs());
    Some(finding)
}

/// The leader election client with the slowest request.
pub fn slowest_elector(apiserver: &Apiserver) -> Option<&Named<Slow>> {
    apiserver
        .slow_clients
        .iter()
        .filter(|client| client.name.ends_with("/leader-election"))
        .max_by_key(|client| client.row.timed.longest)
}
