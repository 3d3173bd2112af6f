//! Unrelated requests waited together and were released together.

use super::finding::{Finding, Level};
use super::leader_election::{DANGEROUS_WAIT, LEADER_RULE, RENEWAL_INTERVAL, slowest_elector};
use super::subject::Subject;
use super::wording::NAMED;
use crate::model::Cause;
use crate::report::words::{counted, list, number, times};
use crate::summary::{KeptStall, Stalled};

pub fn of_storage(subject: &Subject<'_>) -> Option<Finding> {
    let check = "the incident at that time, which names the cause or the log that would. A slow \
                 disk, a lost quorum, the network and a frozen apiserver all look like this.";
    let finding = find(subject, Cause::Storage, "storage_stalls", "Storage")?;
    Some(finding.check(check))
}

pub fn of_unknown_cause(subject: &Subject<'_>) -> Option<Finding> {
    let check = "the incident at that time, which names the cause or the log that would. This log \
                 does not show what they waited for.";
    let finding = find(subject, Cause::Other, "other_stalls", "The apiserver")?;
    Some(finding.check(check))
}

fn find(subject: &Subject<'_>, cause: Cause, kind: &'static str, what: &str) -> Option<Finding> {
    let stalled = subject.apiserver.stalls.get(&cause)?;
    let timed = stalled.timed;
    let worst = subject.stalls().find(|stall| stall.cause == cause);

    let in_all = if timed.seen.count == 1 { "" } else { " in all" };
    let how_often = times(timed.seen.count);
    let title = format!("{what} stalled {how_often}, for {}{in_all}", timed.total);
    let has_delayed_renewal = stalled.leader_elections > 0 && timed.longest >= RENEWAL_INTERVAL;
    let level = Level::critical_or_warning(timed.longest >= DANGEROUS_WAIT || has_delayed_renewal);
    let finding = Finding::new(kind, level, title)
        .evidence(worst.map(|worst| describe_worst(subject, stalled, worst)))
        .evidence(describe_all(subject, stalled))
        .evidence(describe_leader_elections(subject, stalled))
        .evidence(describe_shared(stalled))
        .period(worst.map(KeptStall::period).or(timed.seen.period))
        .weight(timed.total.0.unsigned_abs());
    Some(finding)
}

fn describe_worst(subject: &Subject<'_>, stalled: &Stalled, worst: &KeptStall) -> String {
    let start = subject.clock.time(worst.start);
    let mut held = counted(worst.requests.into(), "request");
    let clients = worst.clients();
    if !clients.is_empty() {
        held = format!("{held} from {}", list(clients, NAMED));
    }
    if stalled.timed.seen.count == 1 {
        format!("It began at {start} and held {held}.")
    } else {
        let duration = worst.duration;
        format!("The worst began at {start}, lasted {duration} and held {held}.")
    }
}

fn describe_all(subject: &Subject<'_>, stalled: &Stalled) -> Option<String> {
    if stalled.timed.seen.count == 1 {
        return None;
    }
    // A stall at the edge of the window can hold requests that lie outside it.
    let all = subject.apiserver.traced_count.max(stalled.requests);
    Some(format!(
        "They came {}, and held {} of all {}.",
        subject.clock.when(stalled.timed.seen.period),
        number(stalled.requests),
        counted(all, "slow request")
    ))
}

fn describe_leader_elections(subject: &Subject<'_>, stalled: &Stalled) -> Option<String> {
    if stalled.leader_elections == 0 {
        return None;
    }
    let slowest = slowest_elector(subject.apiserver)?;
    Some(format!(
        "That includes {}, and {} waited up to {}; {LEADER_RULE}.",
        counted(stalled.leader_elections, "leader election request"),
        slowest.name,
        slowest.row.timed.longest
    ))
}

fn describe_shared(stalled: &Stalled) -> Option<String> {
    if stalled.shared == 0 {
        return None;
    }
    Some(format!(
        "Another apiserver stalled at the same moment {}, which points at etcd rather than this \
         node.",
        times(stalled.shared)
    ))
}
