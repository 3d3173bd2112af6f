//! A page of metrics, and whether its totals are what the generator wrote.
//!
//! Both programs are held to the generator's counts, so they also agree with each other.

use anyhow::{Result, ensure};

use crate::generate::Truth;

pub struct MetricsPage(pub String);

/// A metric, and what its samples must add up to.
pub type Total = (&'static str, fn(&Truth) -> f64);

pub const RECORDS: &str = "apiserver_log_lines_total";
const ERROR_LABELS: [&str; 2] = [r#"severity="error""#, r#"severity="E""#];

/// Two totals may differ only by the rounding of a sum of seconds.
const ROUNDING: f64 = 0.01;

pub const EXPORTER_TOTALS: &[Total] = &[
    (RECORDS, |truth| truth.records as f64),
    ("apiserver_log_trace_duration_seconds_count", |truth| {
        truth.traces as f64
    }),
    ("apiserver_log_trace_duration_seconds_sum", |truth| {
        truth.trace_time.as_secs_f64()
    }),
    ("apiserver_log_step_duration_seconds_count", |truth| {
        truth.steps as f64
    }),
    ("apiserver_log_webhook_failures_total", |truth| {
        truth.webhook_failures as f64
    }),
    ("apiserver_log_crd_registrations_total", |truth| {
        truth.crd_registrations as f64
    }),
    ("apiserver_log_requests_total", |truth| {
        truth.requests as f64
    }),
    ("apiserver_log_datastore_lines_total", |truth| {
        truth.datastore_records as f64
    }),
    ("apiserver_log_exporter_cut_blocks_total", |_| 0.0),
    ("apiserver_log_exporter_malformed_blocks_total", |_| 0.0),
    ("apiserver_log_exporter_unrecognized_lines_total", |_| 0.0),
];

/// The mtail program takes nested traces for steps, and built-in groups for CRDs.
pub const MTAIL_TOTALS: &[Total] = &[
    (RECORDS, |truth| truth.records as f64),
    ("apiserver_trace_duration_ms_count", |truth| {
        truth.traces as f64
    }),
    ("apiserver_trace_duration_ms_sum", |truth| {
        truth.trace_millis as f64
    }),
    ("apiserver_trace_step_duration_ms_count", |truth| {
        (truth.steps + truth.nested_traces) as f64
    }),
    ("apiserver_webhook_failures_total", |truth| {
        truth.webhook_failures as f64
    }),
    ("apiserver_group_versions_added_total", |truth| {
        truth.group_versions as f64
    }),
];

pub const ETCD_MTAIL_TOTALS: &[Total] = &[
    ("etcd_log_lines_total", |truth| {
        truth.datastore_records as f64
    }),
    ("etcd_slow_call_ms_count", |truth| {
        truth.datastore_calls as f64
    }),
];

impl MetricsPage {
    pub fn series(&self) -> impl Iterator<Item = &str> {
        self.0.lines().filter(|line| !line.starts_with('#'))
    }

    pub fn sum(&self, name: &str) -> f64 {
        self.sum_where(name, |_| true)
    }

    fn sum_where(&self, name: &str, wants_labels: impl Fn(&str) -> bool) -> f64 {
        let mut sum = 0.0;
        for line in self.series() {
            let Some((labels, value)) = line
                .strip_prefix(name)
                .and_then(|rest| rest.rsplit_once(' '))
            else {
                continue;
            };
            let is_whole_name = labels.is_empty() || labels.starts_with('{');
            if is_whole_name && wants_labels(labels) {
                sum += value.parse().unwrap_or(f64::NAN);
            }
        }
        sum
    }

    /// Checks the page of a program that read one log for each of `truths`.
    pub fn check(&self, totals: &[Total], truths: &[&Truth]) -> Result<()> {
        for (name, written) in totals {
            ensure_equal(
                name,
                self.sum(name),
                truths.iter().map(|truth| written(truth)).sum(),
            )?;
        }
        let errors = self.sum_where(RECORDS, |labels| {
            ERROR_LABELS.iter().any(|label| labels.contains(label))
        });
        ensure_equal(
            "error lines",
            errors,
            truths.iter().map(|truth| truth.error_records as f64).sum(),
        )
    }
}

pub fn ensure_equal(what: &str, found: f64, written: f64) -> Result<()> {
    ensure!(
        (found - written).abs() < ROUNDING,
        "{what}: found {found}, but {written} were written"
    );
    Ok(())
}
