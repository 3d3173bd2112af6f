//! A metrics page, parsed.

use std::collections::BTreeMap;

use super::Counts;

/// Values by series as printed, less the prefix `apiserver_log_`.
#[derive(Debug, Default, PartialEq)]
pub struct Page(pub BTreeMap<String, f64>);

impl Page {
    pub fn parse(text: &str) -> Self {
        let samples = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(|line| {
                let (series, value) = line
                    .trim_start_matches("apiserver_log_")
                    .rsplit_once(' ')
                    .unwrap();
                (series.to_owned(), value.parse().unwrap())
            });
        Self(samples.collect())
    }

    /// The series of a metric whose labels hold `labels`, as printed.
    pub fn series(&self, name: &str, labels: &str) -> impl Iterator<Item = f64> {
        let alike = self
            .0
            .range(name.to_owned()..)
            .map_while(move |(key, value)| Some((key.strip_prefix(name)?, *value)));
        let own = alike.filter(move |(rest, _)| {
            (rest.is_empty() || rest.starts_with('{')) && rest.contains(labels)
        });
        own.map(|(_, value)| value)
    }

    pub fn sum_of(&self, name: &str, labels: &str) -> u64 {
        self.series(name, labels).sum::<f64>() as u64
    }

    /// Fails if there is no such metric, so that a wrong name cannot pass for zero.
    #[track_caller]
    pub fn sum(&self, name: &str) -> u64 {
        assert!(
            self.series(name, "").next().is_some(),
            "the page has no {name}"
        );
        self.sum_of(name, "")
    }

    pub fn counts(&self) -> Counts {
        self.counts_of("")
    }

    pub fn counts_of(&self, labels: &str) -> Counts {
        let [lines, traces, failures] = [
            "lines_total",
            "trace_duration_seconds_count",
            "webhook_failures_total",
        ]
        .map(|name| self.sum_of(name, labels));
        Counts {
            lines,
            traces,
            failures,
        }
    }

    /// Without what describes the exporter.
    pub fn of_log(mut self) -> Self {
        self.0.retain(|series, _| {
            !series.starts_with("exporter_") && !series.starts_with("process_")
        });
        self
    }

    /// No record was broken and nothing was given up.
    #[track_caller]
    pub fn assert_flawless(&self) {
        let flaws = [
            "cut_blocks",
            "malformed_blocks",
            "unrecognized_lines",
            "lost_files",
            "spans_lost",
            "state_resets",
        ];
        for flaw in flaws {
            assert_eq!(
                self.sum_of(&format!("exporter_{flaw}_total"), ""),
                0,
                "{flaw}"
            );
        }
    }

    /// Every counter of the log that `earlier` has is still there, and no lower.
    #[track_caller]
    pub fn assert_no_lower_than(&self, earlier: &Self) {
        let counts_up = |series: &str| {
            let name = series.split('{').next().unwrap();
            ["_total", "_count", "_sum", "_bucket"]
                .iter()
                .any(|end| name.ends_with(end))
                && !["exporter_", "process_"]
                    .iter()
                    .any(|start| name.starts_with(start))
        };
        for (series, before) in earlier.0.iter().filter(|(series, _)| counts_up(series)) {
            assert!(
                self.0.get(series) >= Some(before),
                "{series} went from {before} to {:?}",
                self.0.get(series)
            );
        }
    }
}
