//! The tables under the findings. Each shows its first rows, and says how many it has.

use std::cmp::Reverse;

use anstyle::AnsiColor;

use super::screen::{DIM, PLAIN, Screen};
use crate::model::{Cause, Severity};
use crate::report::collect::rows::{Failures, Slow};
use crate::report::collect::table::{Named, OTHER, Row, total};
use crate::report::document::{Apiserver, Report};
use crate::report::units::{Length, Seen};
use crate::report::words::{counted, list, number, percent};

const SHOWN: usize = 5;
const SERVERS_SHOWN: usize = 12;
/// A narrower screen has no room for both a request's client and its trace id.
const WIDTH_FOR_CLIENTS: usize = 96;
const BAR: usize = 24;

macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}

pub fn all(screen: &mut Screen, report: &Report) {
    if report.apiservers.len() > 1 {
        side_by_side(screen, report);
    }
    for section in [causes, hit, slowest, traffic, webhooks, crds, starts] {
        section(screen, report);
    }
}

/// The rows of all apiservers, summed up by name.
fn merged<'a, R: Row + 'a>(
    report: &'a Report,
    rows: impl Fn(&'a Apiserver) -> &'a [Named<R>],
) -> Vec<Named<R>> {
    let mut sums = std::collections::BTreeMap::<_, R>::new();
    report
        .apiservers
        .iter()
        .flat_map(rows)
        .for_each(|named| sums.entry(&named.name).or_default().absorb(&named.row));
    let mut sums: Vec<_> = sums
        .into_iter()
        .map(|(name, row)| Named {
            name: name.clone(),
            row,
        })
        .collect();
    sums.sort_by_key(|named| (named.name == OTHER, Reverse(named.row.weight())));
    sums
}

fn top_of(count: usize, noun: &str) -> String {
    if count > SHOWN {
        format!("top {SHOWN} of {}", counted(count as u64, noun))
    } else {
        counted(count as u64, noun)
    }
}

fn side_by_side(screen: &mut Screen, report: &Report) {
    let mut servers: Vec<_> = report.apiservers.iter().collect();
    servers.sort_by_key(|server| (Reverse(server.slow_requests.timed.seconds), &server.name));
    let note = format!("the {SERVERS_SHOWN} slowest of {}; ", servers.len());
    screen.heading(
        "Apiservers",
        &format!(
            "{}the tables below sum them up",
            if servers.len() > SERVERS_SHOWN {
                &note
            } else {
                ""
            }
        ),
    );
    let mut rows = vec![cells![
        "apiserver",
        "version",
        ">error lines",
        ">slow",
        ">stalls",
        ">webhook failures",
        ">restarts",
        ">requests"
    ]];
    rows.extend(servers.iter().take(SERVERS_SHOWN).map(|server| {
        let own = |count: u64| {
            if server.has_own_log {
                number(count)
            } else {
                "-".into()
            }
        };
        cells![
            server.name,
            server.version.as_deref().unwrap_or("-"),
            own(server.lines[&Severity::Error].count),
            own(server.slow_requests.timed.seen.count),
            own(server
                .stalls
                .values()
                .map(|stalled| stalled.timed.seen.count)
                .sum()),
            own(total(&server.webhooks.failed_closed).seen.count
                + total(&server.webhooks.failed_open).seen.count),
            own(server.restarts),
            server
                .traffic
                .as_ref()
                .map_or("-".into(), |traffic| number(traffic.all.seen.count)),
        ]
    }));
    screen.table(&rows);
}

fn causes(screen: &mut Screen, report: &Report) {
    let all = total(&merged(report, |server| &server.slow_clients));
    let (count, whole) = (all.timed.seen.count, all.timed.seconds);
    if count == 0 {
        return;
    }
    screen.heading(
        "Time by cause",
        &format!("{} took {whole}", counted(count, "slow request")),
    );
    let colors = [
        AnsiColor::Blue,
        AnsiColor::Magenta,
        AnsiColor::Green,
        AnsiColor::BrightBlack,
    ];
    for (&cause, color) in Cause::ALL
        .iter()
        .zip(colors)
        .filter(|(cause, _)| all.seconds_by_cause[**cause].0 > 0)
    {
        let part = all.seconds_by_cause[cause];
        let bar = "█".repeat((BAR as f64 * part.0 as f64 / whole.0 as f64).round() as usize);
        let figures = format!(
            "  {:9}{:>9} {:>5}  ",
            cause.label(),
            part.to_string(),
            percent(part.0 as f64, whole.0 as f64)
        );
        screen.line(&[
            (
                PLAIN,
                if bar.is_empty() {
                    figures.trim_end()
                } else {
                    &figures
                },
            ),
            (color.on_default(), &bar),
        ]);
    }
}

fn hit(screen: &mut Screen, report: &Report) {
    let (clients, resources) = (
        merged(report, |server| &server.slow_clients),
        merged(report, |server| &server.slow_resources),
    );
    if clients.is_empty() {
        return;
    }
    screen.heading(
        "Who was hit",
        &format!(
            "{}, {}",
            top_of(clients.len(), "client"),
            top_of(resources.len(), "resource")
        ),
    );
    let half = |named: Option<&Named<Slow>>| match named {
        Some(Named { name, row }) => cells![name, number(row.timed.seen.count), row.timed.seconds],
        None => cells!["", "", ""],
    };
    let mut rows = vec![cells![
        "client", ">slow", ">time", "", "resource", ">slow", ">time"
    ]];
    let count = clients.len().max(resources.len()).min(SHOWN);
    rows.extend((0..count).map(|index| {
        [
            half(clients.get(index)),
            cells![""],
            half(resources.get(index)),
        ]
        .concat()
    }));
    screen.table(&rows);
}

fn slowest(screen: &mut Screen, report: &Report) {
    if report.requests.is_empty() {
        return;
    }
    screen.heading("Slowest requests", "");
    let mut rows = vec![cells![
        "began", ">took", "cause", "request", "client", "trace id"
    ]];
    rows.extend(report.requests.iter().take(SHOWN).map(|work| {
        let cause = work.cause.map_or("-", Cause::label);
        cells![
            report.clock.time(work.start),
            work.seconds,
            cause,
            work.name,
            work.client,
            work.trace_id
        ]
    }));
    if screen.width < WIDTH_FOR_CLIENTS {
        rows.iter_mut().for_each(|row| drop(row.remove(4)));
    }
    screen.table(&rows);
}

fn traffic(screen: &mut Screen, report: &Report) {
    // An audit log that was not joined to its apiserver would be counted twice in a sum.
    let mut clients: Vec<_> = (report.apiservers.iter())
        .filter_map(|server| Some((server, server.traffic.as_ref()?)))
        .flat_map(|(server, traffic)| {
            traffic
                .clients
                .iter()
                .map(move |client| (server, traffic, client))
        })
        .collect();
    clients.sort_by_key(|(.., client)| (client.name == OTHER, Reverse(client.row.seen.count)));
    let is_several = report.apiservers.len() > 1;
    let note = match clients.first() {
        None => return,
        Some(_) if is_several => "for each apiserver".into(),
        Some((_, traffic, _)) => format!(
            "{}; {} in the {} log",
            top_of(clients.len(), "client"),
            counted(traffic.all.seen.count, "request"),
            traffic.log.label().replace("httplog", "-v=3")
        ),
    };
    screen.heading("Top clients", &note);
    let mut rows = vec![cells![
        "client",
        ">requests",
        ">share",
        ">5xx",
        ">429",
        ">slow",
        if is_several { "apiserver" } else { "" }
    ]];
    rows.extend(
        clients
            .iter()
            .take(SHOWN)
            .map(|(server, traffic, Named { name, row })| {
                let [count, errors, throttled, slow] =
                    [row.seen, row.errors, row.throttled, row.slow].map(|seen| number(seen.count));
                let share = percent(row.seen.count as f64, traffic.all.seen.count as f64);
                cells![
                    name,
                    count,
                    share,
                    errors,
                    throttled,
                    slow,
                    if is_several { &server.name } else { "" }
                ]
            }),
    );
    screen.table(&rows);
}

fn webhooks(screen: &mut Screen, report: &Report) {
    #[derive(Default)]
    struct Webhook {
        closed: u64,
        open: u64,
        failures: Failures,
        slow_calls: u64,
        longest: Option<Length>,
    }
    let mut webhooks = std::collections::BTreeMap::<_, Webhook>::new();
    for own in report.apiservers.iter().map(|server| &server.webhooks) {
        for (rows, is_closed) in [(&own.failed_closed, true), (&own.failed_open, false)] {
            for Named { name, row } in rows {
                let webhook = webhooks.entry(name).or_default();
                *if is_closed {
                    &mut webhook.closed
                } else {
                    &mut webhook.open
                } += row.seen.count;
                webhook.failures.absorb(row);
            }
        }
        for Named { name, row } in &own.slow_calls {
            let webhook = webhooks.entry(name).or_default();
            webhook.slow_calls += row.seen.count;
            webhook.longest = webhook.longest.max(Some(row.longest_seconds));
        }
    }
    if webhooks.is_empty() {
        return;
    }
    screen.heading("Webhooks", &top_of(webhooks.len(), "webhook"));
    let mut webhooks: Vec<_> = webhooks.into_iter().collect();
    webhooks.sort_by_key(|(name, webhook)| {
        (
            **name == OTHER,
            Reverse((
                webhook.closed + webhook.open + webhook.slow_calls,
                webhook.closed,
            )),
        )
    });
    let mut rows = vec![cells![
        "webhook",
        ">failed closed",
        ">failed open",
        "main reason",
        ">slow calls",
        ">longest"
    ]];
    rows.extend(webhooks.iter().take(SHOWN).map(|(name, webhook)| {
        let reason = webhook
            .failures
            .reasons()
            .first()
            .map_or("-", |reason| reason.label());
        let longest = webhook
            .longest
            .map_or("-".into(), |length| length.to_string());
        cells![
            name,
            number(webhook.closed),
            number(webhook.open),
            reason,
            number(webhook.slow_calls),
            longest
        ]
    }));
    screen.table(&rows);
}

/// Apiservers of one cluster have the same CRDs, so the one that tells most speaks for all.
fn crds(screen: &mut Screen, report: &Report) {
    let best = report
        .apiservers
        .iter()
        .max_by_key(|server| (server.crds.count, server.crds.groups.len()));
    let Some(Apiserver { name, crds, .. }) = best.filter(|server| !server.crds.groups.is_empty())
    else {
        return;
    };
    let groups = crds.groups.iter().filter_map(|Named { name, row }| {
        let count = if crds.count.is_some() {
            row.count?
        } else {
            row.registrations.count
        };
        Some(format!("{name} ({})", number(count)))
    });
    let groups: Vec<_> = groups.collect();
    let in_groups = counted(groups.len() as u64, "group");
    let note = match crds.count {
        Some(count) => format!(
            "{}{} in {in_groups}",
            if crds.is_complete { "" } else { "at least " },
            number(count)
        ),
        None => format!("versions registered in {in_groups}, which is no count of CRDs"),
    };
    screen.heading(
        "CRDs",
        &if report.apiservers.len() > 1 {
            format!("{note}, on {name}")
        } else {
            note
        },
    );
    screen.paragraph((DIM, "  "), PLAIN, &list(groups, SHOWN));
}

fn starts(screen: &mut Screen, report: &Report) {
    let mut starts: Vec<_> = report
        .apiservers
        .iter()
        .flat_map(|server| server.last_starts.iter().map(move |start| (server, start)))
        .collect();
    starts.sort_by_key(|(_, start)| start.time);
    let count = report
        .apiservers
        .iter()
        .map(|server| server.starts)
        .sum::<Seen>()
        .count;
    if count == 0 {
        return;
    }
    screen.heading(
        "Starts",
        &if count > SHOWN as u64 {
            format!("the last {SHOWN} of {}", number(count))
        } else {
            String::new()
        },
    );
    for (server, start) in &starts[starts.len().saturating_sub(SHOWN)..] {
        let served = start
            .seconds_to_serve
            .map_or("not seen serving".into(), |length| {
                format!("serving after {length}")
            });
        let whose = if report.apiservers.len() > 1 {
            format!("  {}", server.name)
        } else {
            String::new()
        };
        screen.line(&[(
            PLAIN,
            &format!(
                "  {}  {}  {served}{whose}",
                report.clock.time(start.time),
                start.version
            ),
        )]);
    }
}
