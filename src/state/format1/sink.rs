//! Totals and versions in format 1, which stored neither the names of labels nor bucket bounds.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::Deserialize;

use crate::checkpoint::{self, Metric};
use crate::model::Ids;
use crate::time::{MILLI, Nanos};

const SLOW_MILLIS: &[Nanos] = &[
    600, 800, 1000, 1500, 2000, 3000, 5000, 10_000, 15_000, 30_000, 60_000,
];
const STEP_MILLIS: &[Nanos] = &[
    100, 200, 400, 600, 1000, 2000, 3000, 5000, 10_000, 30_000, 60_000,
];
const ANY_MILLIS: &[Nanos] = &[
    5, 25, 50, 100, 200, 400, 1000, 2000, 5000, 10_000, 30_000, 60_000,
];

/// The labels and bounds of each family. `None` for those that are knowledge, and not totals.
fn shape(family: &str) -> Option<(&'static [&'static str], &'static [Nanos])> {
    Some(match family {
        "crds" | "crds_complete" | "apiserver_info" | "traces_enabled" => return None,
        "trace_duration_seconds" => (&["operation", "verb", "resource"], SLOW_MILLIS),
        "step_duration_seconds" => (&["operation", "step"], STEP_MILLIS),
        "webhook_duration_seconds" => (&["webhook", "admission"], SLOW_MILLIS),
        "webhook_failures_total" => (&["webhook", "outcome", "reason"], &[]),
        "webhook_last_failure_timestamp_seconds" => (&["webhook", "outcome"], &[]),
        "conversion_failures_total" => (&["group", "kind", "origin"], &[]),
        "crd_registrations_total" => (&["group", "version"], &[]),
        "slow_requests_total" => (&["client", "cause"], &[]),
        "slow_request_seconds_total" | "stall_last_timestamp_seconds" => (&["cause"], &[]),
        "stall_duration_seconds" => (&["cause"], SLOW_MILLIS),
        "problems_total" | "problem_last_timestamp_seconds" => (&["problem"], &[]),
        "request_duration_seconds" => (&["log", "verb", "resource"], ANY_MILLIS),
        "requests_total" => (&["log", "client", "code"], &[]),
        "lines_total" => (&["severity"], &[]),
        _ => (&[], &[]),
    })
}

/// The metrics reader's file has `servers`, and the span reader's has `by_server`.
#[derive(Deserialize)]
pub struct Sink {
    #[serde(default)]
    servers: Vec<ServerTotals>,
    /// The version of each server.
    #[serde(default)]
    by_server: BTreeMap<usize, CompactString>,
}

#[derive(Deserialize)]
struct ServerTotals {
    server: Server,
    tables: Vec<Table>,
}

#[derive(Deserialize)]
struct Server {
    index: usize,
}

#[derive(Deserialize)]
struct Table {
    family: String,
    rows: Vec<Row>,
    folded: u64,
    last_sweep: Nanos,
}

#[derive(Deserialize)]
struct Row {
    labels: Vec<CompactString>,
    series: Series,
    changed: Nanos,
}

#[derive(Deserialize)]
struct Series {
    count: u64,
    sum: i64,
    #[serde(default)]
    buckets: Vec<u64>,
    #[serde(default)]
    exemplars: Vec<Exemplar>,
}

#[derive(Deserialize)]
struct Exemplar {
    ids: Ids,
    length: Nanos,
    time: Nanos,
}

impl Sink {
    pub fn version(&self, server: usize) -> Option<CompactString> {
        match self.gauge(server, "apiserver_info") {
            Some(row) => row.labels.first().cloned(),
            None => self.by_server.get(&server).cloned(),
        }
    }

    pub fn are_crds_complete(&self, server: usize) -> Option<bool> {
        Some(self.gauge(server, "crds_complete")?.series.sum == 1)
    }

    pub fn metrics(&self, server: usize) -> Option<BTreeMap<String, Metric>> {
        let mut metrics = BTreeMap::new();
        for table in self.tables(server)? {
            let Some((labels, bounds)) = shape(&table.family) else {
                continue;
            };
            let metric = Metric {
                labels: labels.iter().map(ToString::to_string).collect(),
                bounds: bounds.iter().map(|millis| millis * MILLI).collect(),
                series: table.rows.iter().map(Row::migrate).collect(),
                folded: table.folded,
                last_eviction: table.last_sweep,
            };
            metrics.insert(format!("apiserver_log_{}", table.family), metric);
        }
        Some(metrics)
    }

    fn tables(&self, server: usize) -> Option<&[Table]> {
        let totals = self
            .servers
            .iter()
            .find(|totals| totals.server.index == server)?;
        Some(&totals.tables)
    }

    /// The row of the gauge that has a value.
    fn gauge(&self, server: usize, family: &str) -> Option<&Row> {
        let table = self
            .tables(server)?
            .iter()
            .find(|table| table.family == family)?;
        table.rows.iter().find(|row| row.series.count > 0)
    }
}

impl Row {
    fn migrate(&self) -> checkpoint::Series {
        let exemplars = self
            .series
            .exemplars
            .iter()
            .map(|old| checkpoint::Exemplar {
                ids: old.ids,
                duration: old.length,
                time: old.time,
            });
        checkpoint::Series {
            labels: self.labels.clone(),
            count: self.series.count,
            sum: self.series.sum,
            buckets: self.series.buckets.clone(),
            exemplars: exemplars.collect(),
            changed: self.changed,
        }
    }
}
