//! The `totals` section: the value of every series, by metric name and label.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::ServerKey;
use crate::model::Ids;
use crate::time::Nanos;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub server: ServerKey,
    /// By the metric's full name.
    pub metrics: BTreeMap<String, Metric>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metric {
    /// The names of the labels, in the order in which each series lists their values.
    pub labels: Vec<String>,
    /// The upper bounds of a histogram's buckets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<Nanos>,
    pub series: Vec<Series>,
    /// Observations that were counted under `other` because the metric was at its cap.
    pub folded: u64,
    /// The log time at which idle series were last evicted.
    pub last_eviction: Nanos,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Series {
    pub labels: Vec<CompactString>,
    /// The value of a counter, or a histogram's count. For a gauge it is 1.
    pub count: u64,
    /// A sum of times in nanoseconds, or a gauge's value.
    pub sum: i64,
    /// One count for each bound. They are not cumulative.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub buckets: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exemplars: Vec<Exemplar>,
    /// The log time of the last change.
    pub changed: Nanos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exemplar {
    pub ids: Ids,
    pub duration: Nanos,
    pub time: Nanos,
}
