//! The JSON of one apiserver's totals.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Serialize, Serializer};

use super::calls::{DeprecatedCalls, RefusedCalls};
use super::errors::Errors;
use super::rows::{Conversions, CrdGroup, Failures, Named, Served, Slow, Stalled, Timed, named};
use crate::model::{Cause, ExitReason, RequestLog, Severity};
use crate::parse;
use crate::summary::{self, Duration, Period, Seen, Time};

#[derive(Serialize)]
pub struct Apiserver<'a> {
    name: &'a str,
    version: Option<&'a str>,
    traces_enabled: Option<bool>,
    period: Option<Period>,
    whole_log: Option<Period>,
    has_own_log: bool,
    lines: &'a BTreeMap<Severity, Seen>,
    slow_requests: Slow,
    slow_clients: Vec<Named<'a, Slow>>,
    slow_resources: Vec<Named<'a, Slow>>,
    other_traces: Seen,
    stalls: BTreeMap<Cause, Stalled>,
    webhooks: Webhooks<'a>,
    #[serde(serialize_with = "in_declared_order")]
    problems: &'a BTreeMap<CompactString, Seen>,
    errors: Errors<'a>,
    crds: Crds<'a>,
    starts: Seen,
    restarts: u64,
    last_starts: Vec<Start<'a>>,
    exits: Vec<Exits<'a>>,
    lost_leases: &'a BTreeMap<CompactString, Seen>,
    traffic: Option<Traffic<'a>>,
}

impl<'a> From<&'a summary::Apiserver> for Apiserver<'a> {
    fn from(apiserver: &'a summary::Apiserver) -> Self {
        let stalls = apiserver.stalls.iter();
        let exits = apiserver.exits.select(|_| true);
        Self {
            name: &apiserver.name,
            version: apiserver.version.as_deref(),
            traces_enabled: apiserver.traces_enabled,
            period: apiserver.period,
            whole_log: apiserver.whole_log,
            has_own_log: apiserver.has_own_log,
            lines: &apiserver.lines,
            slow_requests: Slow::from(&apiserver.slow_requests),
            slow_clients: named(&apiserver.slow_clients, Slow::from),
            slow_resources: named(&apiserver.slow_resources, Slow::from),
            other_traces: apiserver.other_traces,
            stalls: stalls.map(|(&cause, row)| (cause, row.into())).collect(),
            webhooks: Webhooks::from(&apiserver.webhooks),
            problems: &apiserver.problems,
            errors: Errors::from(&apiserver.errors),
            crds: Crds::from(&apiserver.crds),
            starts: apiserver.starts,
            restarts: apiserver.restarts,
            last_starts: apiserver.last_starts.iter().map(Start::from).collect(),
            exits: exits.into_iter().map(Exits::from).collect(),
            lost_leases: &apiserver.exits.lost_leases,
            traffic: apiserver.traffic.as_ref().map(Traffic::from),
        }
    }
}

fn in_declared_order<S: Serializer>(
    problems: &BTreeMap<CompactString, Seen>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let seen = parse::problems().filter_map(|problem| problems.get_key_value(problem.label));
    serializer.collect_map(seen)
}

#[derive(Serialize)]
struct Webhooks<'a> {
    failed_closed: Vec<Named<'a, Failures<'a>>>,
    failed_open: Vec<Named<'a, Failures<'a>>>,
    slow_calls: Vec<Named<'a, Timed>>,
    failed_conversions: Vec<Named<'a, Conversions>>,
}

impl<'a> From<&'a summary::Webhooks> for Webhooks<'a> {
    fn from(webhooks: &'a summary::Webhooks) -> Self {
        Self {
            failed_closed: named(&webhooks.failed_closed, Failures::from),
            failed_open: named(&webhooks.failed_open, Failures::from),
            slow_calls: named(&webhooks.slow_calls, Timed::from),
            failed_conversions: named(&webhooks.failed_conversions, Conversions::from),
        }
    }
}

#[derive(Serialize)]
struct Crds<'a> {
    count: Option<u64>,
    is_complete: bool,
    groups: Vec<Named<'a, CrdGroup>>,
}

impl<'a> From<&'a summary::Crds> for Crds<'a> {
    fn from(crds: &'a summary::Crds) -> Self {
        Self {
            count: crds.count,
            is_complete: crds.is_complete,
            groups: named(&crds.groups, CrdGroup::from),
        }
    }
}

#[derive(Serialize)]
struct Start<'a> {
    time: Time,
    version: &'a str,
    seconds_to_serve: Option<Duration>,
}

impl<'a> From<&'a summary::Start> for Start<'a> {
    fn from(start: &'a summary::Start) -> Self {
        Self {
            time: start.time,
            version: &start.version,
            seconds_to_serve: start.duration_to_serve,
        }
    }
}

#[derive(Serialize)]
struct Exits<'a> {
    reason: ExitReason,
    is_failed_start: bool,
    #[serde(flatten)]
    seen: Seen,
    line: Option<&'a str>,
    failure: Option<&'a str>,
}

impl<'a> From<&'a summary::Exits> for Exits<'a> {
    fn from(exits: &'a summary::Exits) -> Self {
        Self {
            reason: exits.last.reason,
            is_failed_start: exits.last.is_failed_start,
            seen: exits.seen,
            line: exits.last.line.as_deref(),
            failure: exits.last.failure.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct Traffic<'a> {
    log: RequestLog,
    #[serde(flatten)]
    all: Served,
    httplog_count: Option<u64>,
    error_codes: Vec<Named<'a, Seen>>,
    clients: Vec<Named<'a, Served>>,
    resources: Vec<Named<'a, Served>>,
    namespaces: Vec<Named<'a, Served>>,
    users: Vec<Named<'a, Served>>,
    refused: Vec<RefusedCalls<'a>>,
    deprecated: Vec<DeprecatedCalls<'a>>,
}

impl<'a> From<&'a summary::Traffic> for Traffic<'a> {
    fn from(traffic: &'a summary::Traffic) -> Self {
        Self {
            log: traffic.log,
            all: Served::from(&traffic.all),
            httplog_count: traffic
                .httplog
                .as_ref()
                .map(|httplog| httplog.all.seen.count),
            error_codes: named(&traffic.error_codes, Seen::clone),
            clients: named(&traffic.clients, Served::from),
            resources: named(&traffic.resources, Served::from),
            namespaces: named(&traffic.namespaces, Served::from),
            users: named(&traffic.users, Served::from),
            refused: traffic.refused.iter().map(Into::into).collect(),
            deprecated: traffic.deprecated.iter().map(Into::into).collect(),
        }
    }
}
