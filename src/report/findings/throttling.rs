//! Requests were answered with 429.

use super::finding::{Finding, Level};
use super::subject::Subject;
use super::wording::{share_of_requests, top_rows};

const CHECK: &str = "which priority level was full, in \
                     apiserver_flowcontrol_rejected_requests_total. Slow the busy client down, or \
                     give it a level of its own. Blocked evictions and a watch cache that is still \
                     filling get 429 too.";

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let traffic = subject.apiserver.traffic.as_ref()?;
    let throttled = traffic.all.throttled;
    if throttled.count == 0 {
        return None;
    }
    let share = share_of_requests(throttled.count, traffic);
    let when = subject.clock.when(throttled.period);
    let clients = top_rows(&traffic.clients, |row| row.throttled.count);
    let busiest = top_rows(&traffic.clients, |row| row.seen.count);
    let title = format!("{share} got 429, too many requests, {when}");
    let finding = Finding::new("throttling", Level::Warning, title)
        .evidence([
            format!("Throttled: {clients}."),
            format!("Busiest: {busiest}."),
        ])
        .check(CHECK)
        .period(throttled.period)
        .weight(throttled.count);
    Some(finding)
}
