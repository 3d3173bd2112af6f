//! Requests were answered with 5xx.

use super::finding::{Finding, Level};
use super::subject::Subject;
use super::wording::{share_of_requests, top_rows};

/// Errors are critical if they reach both this count and this share of all requests.
const CRITICAL_COUNT: u64 = 20;
const CRITICAL_PERCENT: u64 = 5;

const CHECK: &str = "by the code: 500 is mostly a webhook or etcd, 503 an aggregated API, and 504 \
                     a timeout.";

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let traffic = subject.apiserver.traffic.as_ref()?;
    let errors = traffic.all.errors;
    if errors.count == 0 {
        return None;
    }
    let is_large_share = 100 * errors.count >= CRITICAL_PERCENT * traffic.all.seen.count;
    let level = Level::critical_or_warning(errors.count >= CRITICAL_COUNT && is_large_share);
    let share = share_of_requests(errors.count, traffic);
    let codes = top_rows(&traffic.error_codes, |seen| seen.count);
    let when = subject.clock.when(errors.period);
    let clients = top_rows(&traffic.clients, |row| row.errors.count);
    let title = format!("{share} ended in a server error");
    let finding = Finding::new("server_errors", level, title)
        .evidence([
            format!("Codes: {codes} {when}."),
            format!("Clients: {clients}."),
        ])
        .check(CHECK)
        .period(errors.period)
        .weight(errors.count);
    Some(finding)
}
