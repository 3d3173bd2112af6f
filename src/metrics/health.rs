//! The exporter's own health, in a `prometheus` registry.

use prometheus::core::Collector;
use prometheus::{IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry};

/// Metrics and spans each read the log at their own pace.
#[derive(Clone, Debug)]
pub struct ReaderHealth {
    pub behind_bytes: IntGauge,
    pub lost_files: IntCounter,
}

#[derive(Clone, Debug)]
pub struct Health {
    pub registry: Registry,
    pub sources: IntGauge,
    pub unreadable_files: IntGauge,
    pub read_bytes: IntCounter,
    pub metrics_reader: ReaderHealth,
    pub spans_reader: ReaderHealth,
    pub spans_sent: IntCounter,
    pub spans_waiting: IntGauge,
    pub spans_rejected: IntCounter,
    pub spans_lost: IntCounter,
    pub span_export_failures: IntCounter,
    pub metric_export_failures: IntCounter,
    pub state_save_failures: IntCounter,
    pub state_resets: IntCounter,
}

impl Default for Health {
    fn default() -> Self {
        let registry = Registry::new();
        let opts =
            |name: &str, help: &str| Opts::new(name, help).namespace("apiserver_log_exporter");
        let counter = |name, help| add(&registry, IntCounter::with_opts(opts(name, help)));
        let gauge = |name, help| add(&registry, IntGauge::with_opts(opts(name, help)));
        let counters =
            |name, label, help| add(&registry, IntCounterVec::new(opts(name, help), &[label]));
        let gauges = |name, labels: &[&str], help| {
            add(&registry, IntGaugeVec::new(opts(name, help), labels))
        };

        gauges(
            "build_info",
            &["version", "revision"],
            "1, with the exporter's version.",
        )
        .with_label_values(&[
            env!("CARGO_PKG_VERSION"),
            option_env!("EXPORTER_REVISION").unwrap_or("unknown"),
        ])
        .set(1);
        let behind = gauges(
            "behind_bytes",
            &["reader"],
            "Bytes of log on disk that the reader has not reached.",
        );
        let lost = counters(
            "lost_files_total",
            "reader",
            "Files that vanished, were truncated or were damaged while lines in them may have been unread.",
        );
        let reader = |name| ReaderHealth {
            behind_bytes: behind.with_label_values(&[name]),
            lost_files: lost.with_label_values(&[name]),
        };
        let failures = counters(
            "export_failures_total",
            "signal",
            "OTLP requests that failed. Spans are sent again.",
        );
        Self {
            sources: gauge(
                "sources",
                "Logs that are followed and have a readable file.",
            ),
            unreadable_files: gauge(
                "unreadable_files",
                "Files and folders that were found but cannot be opened.",
            ),
            read_bytes: counter(
                "read_bytes_total",
                "Bytes of log read for metrics, after unzipping.",
            ),
            metrics_reader: reader("metrics"),
            spans_reader: reader("spans"),
            spans_sent: counter("spans_sent_total", "Spans that the collector accepted."),
            spans_waiting: gauge(
                "spans_waiting",
                "Spans in memory that await the collector. The rest of a backlog stays in the log: see behind_bytes.",
            ),
            spans_rejected: counter(
                "spans_rejected_total",
                "Spans that the collector refused for good.",
            ),
            spans_lost: counter(
                "spans_lost_total",
                "Spans dropped because their file was deleted, or the queue of standard input was full, while the collector was away.",
            ),
            span_export_failures: failures.with_label_values(&["traces"]),
            metric_export_failures: failures.with_label_values(&["metrics"]),
            state_save_failures: counter(
                "state_save_failures_total",
                "Times that state could not be written.",
            ),
            state_resets: counter(
                "state_resets_total",
                "Logs whose totals started from zero because their state was damaged or could not be made exact.",
            ),
            registry,
        }
    }
}

impl Health {
    /// Adds `process_*`, which only a daemon has use for.
    pub fn with_process(self) -> Self {
        #[cfg(target_os = "linux")]
        self.registry
            .register(Box::new(super::process::Process::new()))
            .expect("its names are its own");
        self
    }
}

fn add<C: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<C>) -> C {
    let metric = metric.expect("the name is valid");
    registry
        .register(Box::new(metric.clone()))
        .expect("the name is unique");
    metric
}
