//! A leader election waited for long enough to put its lease at risk.

use super::finding::{Finding, Level};
use super::slow_minutes::Unexplained;
use super::subject::Subject;
use crate::analyze::server::is_leader_election;
use crate::summary::{Apiserver, Duration, Named, Slow, SlowMinute};
use crate::time::SECOND;

/// Half of the 10 s after which a leader gives up by default.
pub const DANGEROUS_WAIT: Duration = Duration(5 * SECOND);
/// How often a leader renews its lease by default.
pub const RENEWAL_INTERVAL: Duration = Duration(2 * SECOND);
pub const LEADER_RULE: &str = "by default a leader exits after 10 s without a renewal";

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    // Where stalls held leader elections, their own finding says so.
    let was_held = |minute: &SlowMinute| minute.explanation.held_leader_elections > 0;
    let minutes = &subject.apiserver.traced_minutes.leader_elections;
    let timed = Unexplained::find(minutes, was_held).timed;
    let longest = timed.longest;
    if longest < RENEWAL_INTERVAL {
        return None;
    }
    let mut electors = electors(subject.apiserver);
    let evidence = match electors.find(|client| client.row.timed.longest == longest) {
        Some(Named { name, row }) => {
            let how_often = subject.clock.how_often(row.timed.seen);
            let cause = row.main_cause().label();
            format!("{name} was slow {how_often}, mostly on {cause}; {LEADER_RULE}.")
        }
        None => {
            let how_often = subject.clock.how_often(timed.seen);
            format!("Outside stalls, elections were slow {how_often}; {LEADER_RULE}.")
        }
    };
    let level = Level::critical_or_warning(longest >= DANGEROUS_WAIT);
    let title = format!("Leader election waited up to {longest}");
    let finding = Finding::new("slow_leader_election", level, title)
        .evidence([evidence])
        .check("whether it restarted at that time, and its lease's leaseTransitions.")
        .period(timed.seen.period)
        .weight(longest.0.unsigned_abs());
    Some(finding)
}

/// The leader election client with the slowest request.
pub fn slowest_elector(apiserver: &Apiserver) -> Option<&Named<Slow>> {
    electors(apiserver).max_by_key(|client| client.row.timed.longest)
}

fn electors(apiserver: &Apiserver) -> impl Iterator<Item = &Named<Slow>> {
    let clients = apiserver.slow_clients.iter();
    clients.filter(|client| is_leader_election(&client.name))
}
