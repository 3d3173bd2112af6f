//! Requests were slow, and no stall explains it.

use super::finding::{Finding, Level};
use super::leader_election::DANGEROUS_WAIT;
use super::subject::Subject;
use super::wording::top_rows;
use crate::model::Cause;
use crate::report::words::{counted, list};
use crate::summary::{Apiserver, Duration, Work};
use crate::time::MINUTE;

/// Slow requests are a warning if together they took this long.
const WARNING_TOTAL: Duration = Duration(MINUTE);
const NAMED_WEBHOOKS: usize = 2;

pub fn on_storage(subject: &Subject<'_>) -> Option<Finding> {
    let count = subject.apiserver.slow_requests.count_by_cause[Cause::Storage];
    let stalls_held_half = 2 * held_by_stalls(subject.apiserver) >= count;
    if stalls_held_half {
        return None;
    }
    let what = "waited mostly for storage";
    let check = "etcd's disk latency and size, and lists without a limit from these clients.";
    Some(traced(subject, Cause::Storage, "slow_storage", what)?.check(check))
}

pub fn on_webhooks(subject: &Subject<'_>) -> Option<Finding> {
    let what = "waited mostly for webhooks";
    let check = "the load on those webhooks' pods, and whether their rules match more than they \
                 need.";
    Some(traced(subject, Cause::Webhook, "slow_webhooks", what)?.check(check))
}

pub fn on_responses(subject: &Subject<'_>) -> Option<Finding> {
    let what = "went mostly on writing the response";
    let check = "whether these clients list without paging, or read slowly.";
    Some(traced(subject, Cause::Response, "slow_responses", what)?.check(check))
}

pub fn of_unknown_cause(subject: &Subject<'_>) -> Option<Finding> {
    let count = subject.apiserver.slow_requests.count_by_cause[Cause::Other];
    let stall_held_slowest = slowest(subject, Cause::Other).is_none_or(|work| work.stall.is_some());
    if held_by_stalls(subject.apiserver) >= count && stall_held_slowest {
        return None;
    }
    let what = "had no cause that the log shows";
    let check = "the apiserver's CPU and memory, and these requests' steps in --html.";
    Some(traced(subject, Cause::Other, "slow_other", what)?.check(check))
}

/// The slow requests of a request log, where there are no traces to tell more.
pub fn untraced(subject: &Subject<'_>) -> Option<Finding> {
    let traffic = subject.apiserver.traffic.as_ref()?;
    let slow = traffic.all.slow;
    if slow.count == 0 || subject.apiserver.slow_requests.count() > 0 {
        return None;
    }
    let slowest = subject.requests().next();
    let level = Level::warning_or_notice(slowest.is_some_and(is_dangerous));
    let when = subject.clock.when(slow.period);
    let title = format!(
        "{} took 500 ms or more {when}",
        counted(slow.count, "request")
    );
    let clients = top_rows(&traffic.clients, |row| row.slow.count);
    let finding = Finding::new("slow_untraced", level, title)
        .evidence(slowest.map(|work| describe_slowest(subject, work)))
        .evidence([format!("Clients: {clients}.")])
        .check("the apiserver's traces at that time, which tell storage from webhooks.")
        .period(slow.period)
        .weight(slow.count);
    Some(finding)
}

fn traced(subject: &Subject<'_>, cause: Cause, kind: &'static str, what: &str) -> Option<Finding> {
    let all = &subject.apiserver.slow_requests;
    let count = all.count_by_cause[cause];
    if count == 0 {
        return None;
    }
    let total = all.duration_by_cause[cause];
    let slowest = slowest(subject, cause);
    let is_serious = total >= WARNING_TOTAL || slowest.is_some_and(is_dangerous);
    let title = format!("{} {what}", counted(count, "slow request"));
    let finding = Finding::new(kind, Level::warning_or_notice(is_serious), title)
        .evidence(slowest.map(|work| describe_slowest(subject, work)))
        .evidence([describe_who(subject.apiserver, cause)])
        .period(slowest.map(Work::period))
        .weight(total.0.unsigned_abs());
    Some(finding)
}

fn held_by_stalls(apiserver: &Apiserver) -> u64 {
    apiserver
        .stalls
        .values()
        .map(|stalled| stalled.requests)
        .sum()
}

fn slowest<'a>(subject: &Subject<'a>, cause: Cause) -> Option<&'a Work> {
    subject.requests().find(|work| work.cause == Some(cause))
}

fn is_dangerous(work: &Work) -> bool {
    work.duration >= DANGEROUS_WAIT
}

fn describe_slowest(subject: &Subject<'_>, work: &Work) -> String {
    let start = subject.clock.time(work.start);
    format!(
        "The slowest was {} from {}: {} at {start}.",
        work.name, work.client, work.duration
    )
}

/// Names the webhooks that were slow, or else the clients that waited.
fn describe_who(apiserver: &Apiserver, cause: Cause) -> String {
    let calls = &apiserver.webhooks.slow_calls;
    if cause == Cause::Webhook && !calls.is_empty() {
        let calls = calls
            .iter()
            .map(|call| format!("{} (up to {})", call.name, call.row.longest));
        return format!("Most of the time went on {}.", list(calls, NAMED_WEBHOOKS));
    }
    let clients = top_rows(&apiserver.slow_clients, |row| row.count_by_cause[cause]);
    format!("Clients: {clients}.")
}
