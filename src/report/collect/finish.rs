//! Turns the collector's sums into a report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use compact_str::CompactString;
use jiff::tz::TimeZone;

use super::events::{KeptStall, Work};
use super::state::State;
use super::table::{Named, total};
use super::timeline::Lane;
use super::{Collector, Tally};
use crate::model::{Outcome, RequestLog, Severity};
use crate::report::document::{
    Apiserver, CrdGroup, Crds, LeftOut, Report, Timeline, Traffic, Webhooks,
};
use crate::report::units::{Period, Seen};
use crate::report::words::Clock;
use crate::report::{blind_spots, findings};
use crate::time::{Nanos, SECOND};

/// A start that is logged this soon after a log's first line is where the log begins, and no restart.
const PREAMBLE: Nanos = 10 * SECOND;

impl Collector {
    /// Sentences in the report tell their times in `zone`.
    pub fn finish(mut self, zone: TimeZone) -> Report {
        let has_folded = [&self.slow_clients, &self.slow_resources]
            .iter()
            .any(|table| table.has_folded)
            || self.webhook_failures.iter().any(|table| table.has_folded)
            || self
                .request_logs
                .iter()
                .any(|log| log.clients.has_folded || log.resources.has_folded)
            || self.webhook_calls.has_folded
            || self.conversions.has_folded
            || self.registrations.has_folded;
        let tallies = std::mem::take(&mut self.servers).into_iter().enumerate();
        let apiservers: Vec<_> = tallies
            .map(|(index, tally)| self.apiserver(index, tally))
            .collect();
        let log_of = |server: usize| {
            apiservers[server]
                .traffic
                .as_ref()
                .map(|traffic| traffic.log)
        };

        let mut left_out = LeftOut {
            traced_requests: self.requests.dropped(),
            logged_requests: false,
            other_traces: self.other_traces.dropped(),
            stalls: self.stalls.dropped(),
            table_rows: has_folded,
        };
        let stalls: Vec<_> = self.stalls.longest_first().collect();
        let mut requests: Vec<_> = self.requests.longest_first().collect();
        mark_victims(&mut requests, &stalls);
        for (tally, &log) in self.request_logs.into_iter().zip(RequestLog::ALL) {
            let is_used = (0..apiservers.len()).any(|server| log_of(server) == Some(log));
            left_out.logged_requests |= is_used && tally.worst.dropped() > 0;
            join(
                &mut requests,
                tally
                    .worst
                    .longest_first()
                    .filter(|work| log_of(work.server) == Some(log)),
            );
        }
        requests.sort_by_key(|work| Reverse(work.seconds));

        let mut density = self.density.finish();
        density.cells.retain(|cell| match cell.lane {
            Lane::Served(log) | Lane::Errors(log) | Lane::Throttled(log) => {
                log_of(cell.server) == Some(log)
            }
            _ => true,
        });
        let mut marks = self.marks.finish();
        marks
            .cells
            .retain(|cell| cell.lane != Lane::Stall || left_out.stalls > 0);
        let period = apiservers
            .iter()
            .map(|server| server.period)
            .fold(None, Period::union);
        let clock = Clock::new(zone, period);
        let mut report = Report {
            version: env!("CARGO_PKG_VERSION"),
            timezone: clock.zone_name(),
            window: self.window,
            period,
            findings: Vec::new(),
            cannot_show: Vec::new(),
            apiservers,
            flaws: self.flaws,
            left_out,
            stalls,
            requests,
            other_traces: self.other_traces.longest_first().collect(),
            timeline: Timeline { density, marks },
            clock,
        };
        report.findings = findings::find(&report);
        report.cannot_show = blind_spots::find(&report, self.remarks);
        report
    }

    fn apiserver(&mut self, index: usize, tally: Tally) -> Apiserver {
        let (slow_clients, traffic) = (self.slow_clients.rows_of(index), self.traffic(index));
        let slow_requests = total(&slow_clients);
        let others = [
            slow_requests.timed.seen,
            traffic
                .as_ref()
                .map(|traffic| traffic.all.seen)
                .unwrap_or_default(),
        ];
        let begins_log = |start: Nanos| {
            tally
                .all_lines
                .is_some_and(|lines| start - lines.first.0 < PREAMBLE)
        };
        let has_opening_start = tally
            .first_start
            .is_some_and(|start| self.window.holds(start) && begins_log(start));
        let State {
            version,
            traces_enabled,
            crds,
            ..
        } = tally.state;
        let crds = crds.unwrap_or_default().1;
        Apiserver {
            name: tally.name,
            version: version.map(|(_, version)| version),
            traces_enabled: traces_enabled.and_then(|(_, is_enabled)| is_enabled),
            period: tally.lines.into_iter().chain(others).sum::<Seen>().period,
            whole_log: Period::union(tally.all_lines, tally.all_requests),
            has_own_log: tally.all_lines.is_some(),
            lines: Severity::ALL.iter().copied().zip(tally.lines).collect(),
            slow_requests,
            slow_clients,
            slow_resources: self.slow_resources.rows_of(index),
            other_traces: tally.other_traces,
            stalls: tally.stalls,
            webhooks: Webhooks {
                failed_closed: self.webhook_failures[Outcome::FailedClosed as usize].rows_of(index),
                failed_open: self.webhook_failures[Outcome::FailedOpen as usize].rows_of(index),
                slow_calls: self.webhook_calls.rows_of(index),
                failed_conversions: self.conversions.rows_of(index),
            },
            problems: tally.problems,
            crds: Crds {
                count: (crds.is_complete || !crds.groups.is_empty())
                    .then(|| crds.groups.values().sum()),
                is_complete: crds.is_complete,
                groups: crd_groups(crds.groups, self.registrations.rows_of(index)),
            },
            starts: tally.starts,
            restarts: tally.starts.count - u64::from(has_opening_start),
            last_starts: tally.last_starts.into_values().collect(),
            traffic,
        }
    }

    /// Both request logs hold the same requests. The audit log is preferred, as it names service accounts.
    fn traffic(&mut self, index: usize) -> Option<Traffic> {
        let [audit, httplog] = [RequestLog::Audit, RequestLog::Httplog].map(|log| {
            let tally = &mut self.request_logs[log as usize];
            let (clients, resources) =
                (tally.clients.rows_of(index), tally.resources.rows_of(index));
            let (all, error_codes) = (total(&clients), tally.error_codes.rows_of(index));
            (all.seen.count > 0).then_some(Traffic {
                log,
                all,
                httplog_count: None,
                error_codes,
                clients,
                resources,
            })
        });
        let httplog_count = httplog.as_ref().map(|traffic| traffic.all.seen.count);
        audit
            .map(|audit| Traffic {
                httplog_count,
                ..audit
            })
            .or(httplog)
    }
}

fn crd_groups(
    counts: BTreeMap<CompactString, u64>,
    registrations: Vec<Named<Seen>>,
) -> Vec<Named<CrdGroup>> {
    let mut groups = BTreeMap::<_, CrdGroup>::new();
    counts
        .into_iter()
        .for_each(|(name, count)| groups.entry(name).or_default().count = Some(count));
    registrations
        .into_iter()
        .for_each(|Named { name, row }| groups.entry(name).or_default().registrations = row);
    let mut groups: Vec<_> = groups
        .into_iter()
        .map(|(name, row)| Named { name, row })
        .collect();
    groups.sort_by_key(|group| Reverse((group.row.count, group.row.registrations.count)));
    groups
}

fn mark_victims(requests: &mut [Work], stalls: &[KeptStall]) {
    for request in requests {
        let (period, ids) = (request.period(), request.ids);
        let is_near =
            |stall: &KeptStall| stall.server == request.server && stall.period().overlaps(period);
        request.stall = stalls.iter().position(|stall| {
            is_near(stall) && ids.is_some_and(|ids| stall.victims.contains(&ids))
        });
    }
}

/// A logged request that is already known, by its trace or another log, only adds its status and fields.
fn join(requests: &mut Vec<Work>, logged: impl Iterator<Item = Work>) {
    let known: HashMap<_, _> = requests
        .iter()
        .enumerate()
        .map(|(index, work)| (work.trace_id.clone(), index))
        .collect();
    for work in logged {
        let twin = known.get(&work.trace_id).map(|&index| &mut requests[index]);
        match twin.filter(|twin| twin.period().overlaps(work.period())) {
            Some(twin) => {
                twin.code = work.code;
                twin.fields.extend(work.fields);
            }
            None => requests.push(work),
        }
    }
}
