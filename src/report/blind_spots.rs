//! What a log cannot show, so that silence is not taken for health.

use compact_str::CompactString;
use serde::Serialize;

use super::document::{Apiserver, Report};
use super::words::{counted, list, number};

pub const TRACE_FLAGS: &str = "--vmodule=trace=2,controller=2 (or -v=2 with JSON logs)";
const REMARKS: usize = 4;
const FIRST_MINOR_WITHOUT_TRACES: u16 = 31;
const FIRST_MINOR_WITH_CRD_NAMES: u16 = 28;
const FIRST_MINOR_THAT_NESTS_CALLS: u16 = 26;

#[derive(Debug, Serialize)]
pub struct BlindSpot {
    pub kind: &'static str,
    /// Empty where it holds for the whole report.
    pub apiservers: Vec<CompactString>,
    pub text: String,
}

type Spots = Vec<(&'static str, String)>;

pub fn find(report: &Report, mut remarks: Vec<String>) -> Vec<BlindSpot> {
    let mut spots: Vec<BlindSpot> = Vec::new();
    for server in &report.apiservers {
        for (kind, text) in of_server(report, server) {
            match spots.iter_mut().find(|spot| spot.text == text) {
                Some(spot) => spot.apiservers.push(server.name.clone()),
                None => spots.push(BlindSpot {
                    kind,
                    apiservers: vec![server.name.clone()],
                    text,
                }),
            }
        }
    }
    spots
        .iter_mut()
        .filter(|spot| spot.apiservers.len() == report.apiservers.len())
        .for_each(|spot| spot.apiservers.clear());
    if remarks.len() > REMARKS {
        let more = counted(remarks.drain(REMARKS..).count() as u64, "more remark");
        remarks.push(format!(
            "There is no room here for {more} on how the logs were read."
        ));
    }
    if let count @ 1.. = report.flaws.other_files {
        remarks.push(format!(
            "What is in {} in which no line was understood.",
            counted(count, "file")
        ));
    }
    let remarks = remarks.into_iter().map(|remark| ("reading", remark));
    let general = remarks.chain(of_method(report));
    spots.extend(general.map(|(kind, text)| BlindSpot {
        kind,
        apiservers: Vec::new(),
        text,
    }));
    spots
}

fn of_server(report: &Report, server: &Apiserver) -> Spots {
    if let (None, Some(log)) = (server.period, server.whole_log) {
        let (first, last) = (report.clock.full(log.first), report.clock.full(log.last));
        return vec![(
            "empty_window",
            format!("Anything in the time asked for: the log runs from {first} to {last}."),
        )];
    }
    if !server.has_own_log {
        let text = "Causes, stalls, webhook failures and CRDs: this is an audit log alone. Read it with the \
                    apiserver's own log, and join the two with --apiserver NAME.";
        return vec![("audit_only", text.into())];
    }
    let mut spots = Spots::from_iter(traces(server).map(|text| ("no_traces", text)));
    if server.slow_requests.timed.seen.count > 0
        && server
            .minor()
            .is_some_and(|minor| minor < FIRST_MINOR_THAT_NESTS_CALLS)
    {
        let text = "The cause of every slow write: before 1.26 a trace may not tell storage from admission, and such \
                    time counts as other.";
        spots.push(("old_traces", text.into()));
    }
    spots.extend(crds(server).map(|text| ("crds", text.into())));
    if server.traffic.is_none() && report.apiservers.iter().all(|server| server.has_own_log) {
        let text = "Top clients, errors and throttling: they need the audit log, or kube-apiserver's -v=3.";
        spots.push(("no_request_log", text.into()));
    }
    if let Some(traffic) = &server.traffic
        && let Some(others) = traffic
            .httplog_count
            .filter(|others| 9 * others > 10 * traffic.all.seen.count)
    {
        let (audited, others) = (counted(traffic.all.seen.count, "request"), number(others));
        let text = format!(
            "What the audit log leaves out: figures come from its {audited}, but -v=3 logged {others}."
        );
        spots.push(("partial_audit", text));
    }
    spots
}

fn traces(server: &Apiserver) -> Option<String> {
    let why = match server.traces_enabled {
        Some(false) => "traces are off, as is the default from 1.31",
        Some(true) => return None,
        None if server.has_traces() => return None,
        None if server.minor() >= Some(FIRST_MINOR_WITHOUT_TRACES) => {
            "it has no traces, and from 1.31 they are off by default"
        }
        None => {
            "it has no traces, so either nothing was slow or they are off, as is the default from 1.31"
        }
    };
    Some(format!(
        "Why requests were slow, and stalls: {why}. Start kube-apiserver with {TRACE_FLAGS}."
    ))
}

fn crds(server: &Apiserver) -> Option<&'static str> {
    Some(match server.crds.count {
        _ if server.crds.is_complete => return None,
        Some(_) => {
            "Every CRD: the log has not named them all since a start, so their counts are lower bounds."
        }
        None if server
            .minor()
            .is_some_and(|minor| minor < FIRST_MINOR_WITH_CRD_NAMES) =>
        {
            "How many CRDs there are: the log names none, and before 1.28 a start does not list them."
        }
        None => {
            "How many CRDs there are: the log names them only from 1.28, with --vmodule=controller=2 or -v=2."
        }
    })
}

fn of_method(report: &Report) -> Spots {
    let (left_out, mut spots) = (&report.left_out, Spots::new());
    if report.apiservers.iter().any(Apiserver::has_traces) {
        let text = "Where the time of quick requests went: only work of 500 ms or more is traced. A stall shows only if it held three \
                    unrelated requests, and storage means etcd, the way to it or the watch cache.";
        spots.push(("only_slow", text.into()));
    }
    let traced = report
        .requests
        .iter()
        .filter(|work| work.cause.is_some())
        .count();
    let lists = [
        (traced, left_out.traced_requests, "slow request"),
        (
            report.other_traces.len(),
            left_out.other_traces,
            "other trace",
        ),
        (report.stalls.len(), left_out.stalls, "stall"),
    ];
    let mut lists: Vec<_> = (lists.iter().filter(|(_, dropped, _)| *dropped > 0))
        .map(|&(kept, dropped, noun)| {
            format!(
                "the longest {} of {}",
                number(kept as u64),
                counted(kept as u64 + dropped, noun)
            )
        })
        .collect();
    lists.extend(
        left_out
            .logged_requests
            .then(|| "the request log's longest".into()),
    );
    if !lists.is_empty() {
        let text = format!(
            "Each event: the report lists {}. Totals count them all.",
            list(lists, usize::MAX)
        );
        spots.push(("worst_only", text));
    }
    if left_out.table_rows {
        let text = "Each name: there were so many that rare ones are summed up as other. Totals are exact; a row may be too low.";
        spots.push(("folded_rows", text.into()));
    }
    spots
}
