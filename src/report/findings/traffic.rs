//! Findings from a request log: errors, throttling and floods.

use super::{Finding, Kind, Level, Subject, leaders};
use crate::report::collect::table::{Named, OTHER};
use crate::report::document::Traffic;
use crate::report::words::{counted, number, percent};
use crate::time::seconds;

/// Errors are critical from this many, if they are also one request in so many.
const MANY_ERRORS: u64 = 20;
const FLOOD_REQUESTS: u64 = 1000;
const FLOOD_RATE: f64 = 50.0;
/// Names that many clients share.
const CROWDS: [&str; 3] = ["kubelet", "system:node", OTHER];

pub fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let of = |traffic| {
        [errors, throttling, flood]
            .into_iter()
            .filter_map(|find| find(subject, traffic))
            .collect()
    };
    subject.server.traffic.as_ref().map(of).unwrap_or_default()
}

fn share(count: u64, traffic: &Traffic) -> String {
    let all = traffic.all.seen.count;
    format!(
        "{} of {} ({})",
        number(count),
        counted(all, "request"),
        percent(count as f64, all as f64)
    )
}

fn errors(subject: &Subject<'_>, traffic: &Traffic) -> Option<Finding> {
    let errors = traffic.all.errors;
    let is_critical =
        errors.count >= MANY_ERRORS && errors.count * MANY_ERRORS >= traffic.all.seen.count;
    let title = format!("{} ended in a server error", share(errors.count, traffic));
    let finding = Finding::new(
        Level::critical_if(is_critical),
        Kind::ServerErrors,
        errors.count,
        Some(errors.period?),
        title,
    )
    .evidence([
        format!(
            "Codes: {} {}.",
            leaders(&traffic.error_codes, |seen| seen.count),
            subject.clock.when(errors.period)
        ),
        format!(
            "Clients: {}.",
            leaders(&traffic.clients, |row| row.errors.count)
        ),
    ]);
    Some(finding.check(
        "by the code: 500 is mostly a webhook or etcd, 503 an aggregated API, and 504 a timeout.",
    ))
}

fn throttling(subject: &Subject<'_>, traffic: &Traffic) -> Option<Finding> {
    let throttled = traffic.all.throttled;
    let title = format!(
        "{} got 429, too many requests, {}",
        share(throttled.count, traffic),
        subject.clock.when(throttled.period)
    );
    let finding = Finding::new(
        Level::Warning,
        Kind::Throttling,
        throttled.count,
        Some(throttled.period?),
        title,
    )
    .evidence([
        format!(
            "Throttled: {}.",
            leaders(&traffic.clients, |row| row.throttled.count)
        ),
        format!(
            "Busiest: {}.",
            leaders(&traffic.clients, |row| row.seen.count)
        ),
    ]);
    Some(finding.check(
        "which priority level was full, in apiserver_flowcontrol_rejected_requests_total. Slow the busy client down, or \
         give it a level of its own. Blocked evictions and a watch cache that is still filling get 429 too.",
    ))
}

fn flood(subject: &Subject<'_>, traffic: &Traffic) -> Option<Finding> {
    let Named { name, row } = traffic
        .clients
        .first()
        .filter(|client| !CROWDS.contains(&client.name.as_str()))?;
    let count = row.seen.count;
    let rate = count as f64 / seconds(row.seen.period?.length().0).max(1.0);
    (count >= FLOOD_REQUESTS && rate >= FLOOD_RATE && 2 * count > traffic.all.seen.count).then(|| {
        Finding::new(
            Level::Warning,
            Kind::FloodingClient,
            count,
            row.seen.period,
            format!("{name} sent {}", share(count, traffic)),
        )
        .evidence([
            format!("That is {rate:.0} a second {}.", subject.clock.when(row.seen.period)),
            format!("Most asked for, by all clients: {}.", leaders(&traffic.resources, |row| row.seen.count)),
        ])
        .check("whether it retries without a pause, or reads without a cache. Lower its rate, or scale it down.")
    })
}
