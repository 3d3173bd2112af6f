//! The metrics as OTLP export requests, under their Prometheus names.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::{
    AggregationTemporality, Exemplar, Gauge, Histogram, HistogramDataPoint, Metric,
    NumberDataPoint, ResourceMetrics, ScopeMetrics, Sum, exemplar, metric, number_data_point,
};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;
use rustix::system::uname;

use super::families::Kind;
use super::series::Series;
use super::snapshot::{FamilyView, Labels, Snapshot, Value};
use crate::time::{Nanos, seconds};

/// A large family is cut into several metrics, so that it can be spread over requests.
const POINTS_PER_METRIC: usize = 500;
/// This is well under the 4 MiB that gRPC servers take.
const REQUEST_BYTES: usize = 1 << 20;

/// The time that every point of a push covers, in nanoseconds since 1970.
#[derive(Clone, Copy)]
struct Period {
    start: u64,
    end: u64,
}

/// `given` are resource attributes, and `start` is the time of the first push.
pub fn requests(
    snapshot: &Snapshot<'_>,
    given: &[(String, String)],
    start: Nanos,
    now: Nanos,
) -> Vec<ExportMetricsServiceRequest> {
    let period = Period {
        start: start as u64,
        end: now as u64,
    };
    let mut metrics = Vec::new();
    for family in snapshot.families() {
        for rows in family.rows.chunks(POINTS_PER_METRIC) {
            metrics.push(metric(&family, rows, period));
        }
    }
    let resource = resource(&instance_id(), given);
    pack(metrics, REQUEST_BYTES)
        .into_iter()
        .map(|metrics| request(&resource, metrics))
        .collect()
}

/// Divides the metrics into runs of at most `limit` encoded bytes. A larger metric stands alone.
fn pack(metrics: Vec<Metric>, limit: usize) -> Vec<Vec<Metric>> {
    let mut runs = Vec::new();
    let mut run = Vec::new();
    let mut run_bytes = 0;
    for metric in metrics {
        let bytes = metric.encoded_len();
        if !run.is_empty() && run_bytes + bytes > limit {
            runs.push(std::mem::take(&mut run));
            run_bytes = 0;
        }
        run.push(metric);
        run_bytes += bytes;
    }
    runs.push(run);
    runs
}

/// Prometheus makes the `instance` label of it. A DaemonSet's pod gets a new host name whenever it is
/// replaced, so the node's name, which the chart and the manifests pass in, comes first.
fn instance_id() -> String {
    match std::env::var("NODE_NAME") {
        Ok(node) if !node.is_empty() => node,
        _ => uname().nodename().to_string_lossy().into_owned(),
    }
}

fn resource(instance_id: &str, given: &[(String, String)]) -> Resource {
    let mut attributes = BTreeMap::new();
    attributes.insert("service.name", env!("CARGO_PKG_NAME"));
    attributes.insert("service.instance.id", instance_id);
    for (key, value) in given {
        attributes.insert(key, value);
    }
    let attributes = attributes.iter().map(|(key, value)| attribute(key, value));
    Resource {
        attributes: attributes.collect(),
        ..Default::default()
    }
}

fn request(resource: &Resource, metrics: Vec<Metric>) -> ExportMetricsServiceRequest {
    let scope = InstrumentationScope {
        name: env!("CARGO_PKG_NAME").into(),
        ..Default::default()
    };
    let of_scope = ScopeMetrics {
        scope: Some(scope),
        metrics,
        ..Default::default()
    };
    let of_resource = ResourceMetrics {
        resource: Some(resource.clone()),
        scope_metrics: vec![of_scope],
        ..Default::default()
    };
    ExportMetricsServiceRequest {
        resource_metrics: vec![of_resource],
    }
}

fn metric(family: &FamilyView<'_>, rows: &[(Labels<'_>, Value<'_>)], period: Period) -> Metric {
    let mut numbers = Vec::new();
    let mut histograms = Vec::new();
    for (labels, value) in rows {
        let attributes = labels.iter().map(|(key, value)| attribute(key, value));
        let attributes = attributes.collect();
        match value {
            Value::Number(number) => numbers.push(number_point(attributes, *number, period)),
            Value::Histogram(bounds, series) => {
                histograms.push(histogram_point(attributes, bounds, series, period));
            }
        }
    }
    let aggregation_temporality = AggregationTemporality::Cumulative.into();
    let data = match family.kind {
        Kind::Counter | Kind::SecondsCounter => metric::Data::Sum(Sum {
            data_points: numbers,
            aggregation_temporality,
            is_monotonic: true,
        }),
        Kind::Gauge | Kind::Timestamp => metric::Data::Gauge(Gauge {
            data_points: numbers,
        }),
        Kind::Histogram(_) => metric::Data::Histogram(Histogram {
            data_points: histograms,
            aggregation_temporality,
        }),
    };
    Metric {
        name: family.name.into(),
        description: family.help.into(),
        data: Some(data),
        ..Default::default()
    }
}

fn number_point(attributes: Vec<KeyValue>, number: f64, period: Period) -> NumberDataPoint {
    NumberDataPoint {
        attributes,
        start_time_unix_nano: period.start,
        time_unix_nano: period.end,
        value: Some(number_data_point::Value::AsDouble(number)),
        ..Default::default()
    }
}

fn histogram_point(
    attributes: Vec<KeyValue>,
    bounds: &[Nanos],
    series: &Series,
    period: Period,
) -> HistogramDataPoint {
    let above_all_bounds = series.count - series.buckets.iter().sum::<u64>();
    let mut bucket_counts = series.buckets.to_vec();
    bucket_counts.push(above_all_bounds);
    let exemplars = series.exemplars.iter().map(|kept| Exemplar {
        time_unix_nano: kept.time as u64,
        trace_id: kept.ids.trace().to_bytes().into(),
        span_id: kept.ids.span().to_bytes().into(),
        value: Some(exemplar::Value::AsDouble(seconds(kept.length))),
        ..Default::default()
    });
    HistogramDataPoint {
        attributes,
        start_time_unix_nano: period.start,
        time_unix_nano: period.end,
        count: series.count,
        sum: Some(seconds(series.sum)),
        bucket_counts,
        explicit_bounds: bounds.iter().copied().map(seconds).collect(),
        exemplars: exemplars.collect(),
        ..Default::default()
    }
}

fn attribute(key: &str, value: &str) -> KeyValue {
    let value = AnyValue {
        value: Some(any_value::Value::StringValue(value.into())),
    };
    KeyValue {
        key: key.into(),
        value: Some(value),
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_are_packed_up_to_the_limit() {
        let metrics = [40, 40, 40, 500, 40].map(|bytes| Metric {
            name: "x".repeat(bytes),
            ..Default::default()
        });
        let runs = pack(metrics.into(), 100);
        assert_eq!(runs.iter().map(Vec::len).collect::<Vec<_>>(), [2, 1, 1, 1]);
    }

    #[test]
    fn given_attributes_win() {
        let given = [("service.name".into(), "mine".into())];
        let expected = [
            attribute("service.instance.id", "cp-1"),
            attribute("service.name", "mine"),
        ];
        assert_eq!(resource("cp-1", &given).attributes, expected);
    }
}
