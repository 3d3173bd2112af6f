//! Findings on stalls and slow requests.

use super::{Finding, Kind, Level, NAMED, Subject, leaders};
use crate::model::Cause;
use crate::report::collect::events::Work;
use crate::report::collect::rows::{Slow, Stalled};
use crate::report::collect::table::Named;
use crate::report::words::{counted, list, number, times};
use crate::time::{MINUTE, Nanos, SECOND};

/// Half of the 10 s after which a leader gives up by default.
const DANGEROUS: Nanos = 5 * SECOND;
/// How often a leader renews its lease by default.
const RENEWAL: Nanos = 2 * SECOND;
const LEADER_RULE: &str = "by default a leader exits after 10 s without a renewal";

pub fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let stalls = subject
        .server
        .stalls
        .iter()
        .map(|(&cause, stalled)| stalls(subject, cause, stalled));
    let causes = Cause::ALL
        .iter()
        .filter_map(|&cause| slow_requests(subject, cause));
    stalls
        .chain(causes)
        .chain(leader_election(subject))
        .chain(untraced(subject))
        .collect()
}

fn stalls(subject: &Subject<'_>, cause: Cause, stalled: &Stalled) -> Finding {
    let (
        Subject {
            report,
            server,
            clock,
            ..
        },
        timed,
    ) = (subject, stalled.timed);
    let (kind, what, check) = match cause {
        Cause::Storage => (
            Kind::StorageStalls,
            "Storage",
            "etcd's disk first: look for \"slow fdatasync\", \"took too long\" and elections in etcd's log at these \
             times, and for a backup, a defragmentation or other I/O on its node.",
        ),
        _ => (
            Kind::OtherStalls,
            "The apiserver",
            "the node's CPU and memory pressure at these times, then etcd: the log does not show what they waited for.",
        ),
    };
    let (is_one, mut evidence) = (timed.seen.count == 1, Vec::new());
    let title = format!(
        "{what} stalled {}, for {}{}",
        times(timed.seen.count),
        timed.seconds,
        if is_one { "" } else { " in all" }
    );
    let own: Vec<_> = report
        .stalls
        .iter()
        .filter(|stall| stall.server == subject.index && stall.cause == cause)
        .collect();
    if let Some(worst) = own.first() {
        let (start, held) = (
            clock.time(worst.start),
            counted(worst.requests.into(), "request"),
        );
        let from = if worst.clients.is_empty() {
            String::new()
        } else {
            format!(" from {}", list(&worst.clients, NAMED))
        };
        evidence.push(match is_one {
            true => format!("It began at {start} and held {held}{from}."),
            false => format!(
                "The worst began at {start}, lasted {} and held {held}{from}.",
                worst.seconds
            ),
        });
    }
    if !is_one {
        let (all, when) = (
            server.slow_requests.timed.seen.count.max(stalled.requests),
            clock.when(timed.seen.period),
        );
        evidence.push(format!(
            "They came {when}, and held {} of all {}.",
            number(stalled.requests),
            counted(all, "slow request")
        ));
    }
    if let Some(slowest) = slowest_elector(subject).filter(|_| stalled.leader_elections > 0) {
        evidence.push(format!(
            "That includes {}, and {} waited up to {}; {LEADER_RULE}.",
            counted(stalled.leader_elections, "leader election request"),
            slowest.name,
            slowest.row.timed.longest_seconds
        ));
    }
    let elsewhere: Vec<_> = report
        .stalls
        .iter()
        .filter(|stall| stall.server != subject.index)
        .collect();
    if let shared @ 1.. = own
        .iter()
        .filter(|own| {
            elsewhere
                .iter()
                .any(|other| other.period().overlaps(own.period()))
        })
        .count()
    {
        evidence.push(format!(
            "Another apiserver stalled at the same moment {}, which points at etcd rather than this node.",
            times(shared as u64)
        ));
    }
    let is_critical = timed.longest_seconds.0 >= DANGEROUS
        || (stalled.leader_elections > 0 && timed.longest_seconds.0 >= RENEWAL);
    let period = own
        .first()
        .map(|worst| worst.period())
        .or(timed.seen.period);
    Finding::new(
        Level::critical_if(is_critical),
        kind,
        timed.seconds.0.unsigned_abs(),
        period,
        title,
    )
    .evidence(evidence)
    .check(check)
}

fn slowest_elector<'a>(subject: &Subject<'a>) -> Option<&'a Named<Slow>> {
    let electors = subject
        .server
        .slow_clients
        .iter()
        .filter(|client| client.name.ends_with("/leader-election"));
    electors.max_by_key(|client| client.row.timed.longest_seconds)
}

/// Where stalls held it, their finding says so.
fn leader_election(subject: &Subject<'_>) -> Option<Finding> {
    let is_told = subject
        .server
        .stalls
        .values()
        .any(|stalled| stalled.leader_elections > 0);
    let Named { name, row } = slowest_elector(subject)
        .filter(|client| !is_told && client.row.timed.longest_seconds.0 >= RENEWAL)?;
    let (seen, longest) = (row.timed.seen, row.timed.longest_seconds);
    let title = format!("Leader election waited up to {longest}");
    let finding = Finding::new(
        Level::critical_if(longest.0 >= DANGEROUS),
        Kind::SlowLeaderElection,
        longest.0.unsigned_abs(),
        seen.period,
        title,
    )
    .evidence([format!(
        "{name} was slow {}, mostly on {}; {LEADER_RULE}.",
        subject.clock.how_often(seen),
        row.main_cause().label()
    )]);
    Some(finding.check("whether it restarted at that time, and its lease's leaseTransitions."))
}

fn slowest(subject: &Subject<'_>, work: &Work) -> String {
    let Work {
        name,
        client,
        seconds,
        ..
    } = work;
    format!(
        "The slowest was {name} from {client}: {seconds} at {}.",
        subject.clock.time(work.start)
    )
}

fn slow_requests(subject: &Subject<'_>, cause: Cause) -> Option<Finding> {
    let server = subject.server;
    let (count, seconds) = (
        server.slow_requests.count_by_cause[cause],
        server.slow_requests.seconds_by_cause[cause],
    );
    let (kind, what, check) = match cause {
        Cause::Storage => (
            Kind::SlowStorage,
            "waited mostly for storage",
            "etcd's disk latency and size, and lists without a limit from these clients.",
        ),
        Cause::Webhook => (
            Kind::SlowWebhooks,
            "waited mostly for webhooks",
            "the load on those webhooks' pods, and whether their rules match more than they need.",
        ),
        Cause::Response => (
            Kind::SlowResponses,
            "went mostly on writing the response",
            "whether these clients list without paging, or read slowly.",
        ),
        Cause::Other => (
            Kind::SlowOther,
            "had no cause that the log shows",
            "the apiserver's CPU and memory, and these requests' steps in --html.",
        ),
    };
    let held: u64 = server.stalls.values().map(|stalled| stalled.requests).sum();
    let worst = subject
        .report
        .requests
        .iter()
        .find(|work| work.server == subject.index && work.cause == Some(cause));
    let is_told_by_stalls = match cause {
        Cause::Storage => 2 * held >= count,
        Cause::Other => held >= count && worst.is_none_or(|work| work.stall.is_some()),
        _ => false,
    };
    if count == 0 || is_told_by_stalls {
        return None;
    }
    let calls = server
        .webhooks
        .slow_calls
        .iter()
        .map(|call| format!("{} (up to {})", call.name, call.row.longest_seconds));
    let who = match cause {
        Cause::Webhook if calls.len() > 0 => {
            format!("Most of the time went on {}.", list(calls, 2))
        }
        _ => format!(
            "Clients: {}.",
            leaders(&server.slow_clients, |row| row.count_by_cause[cause])
        ),
    };
    let is_serious = seconds.0 >= MINUTE || worst.is_some_and(|work| work.seconds.0 >= DANGEROUS);
    let (level, title) = (
        if is_serious {
            Level::Warning
        } else {
            Level::Notice
        },
        format!("{} {what}", counted(count, "slow request")),
    );
    let finding = Finding::new(
        level,
        kind,
        seconds.0.unsigned_abs(),
        worst.map(Work::period),
        title,
    );
    Some(
        finding
            .evidence(worst.map(|work| slowest(subject, work)))
            .evidence([who])
            .check(check),
    )
}

fn untraced(subject: &Subject<'_>) -> Option<Finding> {
    let traffic = subject
        .server
        .traffic
        .as_ref()
        .filter(|_| subject.server.slow_requests.timed.seen.count == 0)?;
    // One that has a cause was joined to its trace in another log, which tells more.
    let worst = subject
        .report
        .requests
        .iter()
        .find(|work| work.server == subject.index);
    let slow = traffic.all.slow;
    let title = format!(
        "{} took 500 ms or more {}",
        counted(slow.count, "request"),
        subject.clock.when(slow.period)
    );
    let level = if worst.is_some_and(|work| work.seconds.0 >= DANGEROUS) {
        Level::Warning
    } else {
        Level::Notice
    };
    let finding = Finding::new(
        level,
        Kind::SlowUntraced,
        slow.count,
        Some(slow.period?),
        title,
    )
    .evidence(worst.map(|work| slowest(subject, work)))
    .evidence([format!(
        "Clients: {}.",
        leaders(&traffic.clients, |row| row.slow.count)
    )]);
    Some(finding.check("the apiserver's traces at that time, which tell storage from webhooks."))
}
