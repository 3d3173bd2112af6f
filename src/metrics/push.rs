//! The metrics as an OTLP request, under their Prometheus names.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::{
    AggregationTemporality, Exemplar, Gauge, Histogram, HistogramDataPoint, Metric,
    NumberDataPoint, ResourceMetrics, ScopeMetrics, Sum, exemplar, metric, number_data_point,
};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

use super::families::Kind;
use super::snapshot::{FamilyView, Labels, Snapshot, Value};
use crate::time::{Nanos, seconds};

/// Keeps a request well under the 4 MiB that gRPC servers take.
const POINTS_PER_METRIC: usize = 500;
const REQUEST_BYTES: usize = 1 << 20;

/// Encoded requests. `given` are resource attributes, and `start` is the time of the first push.
pub fn requests(
    snapshot: &Snapshot<'_>,
    given: &[(String, String)],
    start: Nanos,
    now: Nanos,
) -> Vec<Vec<u8>> {
    let resource: BTreeMap<&str, &str> = [("service.name", env!("CARGO_PKG_NAME"))]
        .into_iter()
        .chain(given.iter().map(|(key, value)| (&**key, &**value)))
        .collect();
    let encode = |metrics: Vec<Metric>| {
        let scope = InstrumentationScope {
            name: env!("CARGO_PKG_NAME").into(),
            ..Default::default()
        };
        let attributes = resource
            .iter()
            .map(|(key, value)| attribute(key, value))
            .collect();
        let resource_metrics = vec![ResourceMetrics {
            resource: Some(Resource {
                attributes,
                ..Default::default()
            }),
            scope_metrics: vec![ScopeMetrics {
                scope: Some(scope),
                metrics,
                ..Default::default()
            }],
            ..Default::default()
        }];
        ExportMetricsServiceRequest { resource_metrics }.encode_to_vec()
    };
    let (mut requests, mut metrics, mut bytes) = (Vec::new(), Vec::new(), 0);
    for family in snapshot.families() {
        for rows in family.rows.chunks(POINTS_PER_METRIC) {
            let metric = metric(&family, rows, start as u64, now as u64);
            if bytes > 0 && bytes + metric.encoded_len() > REQUEST_BYTES {
                requests.push(encode(std::mem::take(&mut metrics)));
                bytes = 0;
            }
            bytes += metric.encoded_len();
            metrics.push(metric);
        }
    }
    requests.push(encode(metrics));
    requests
}

fn metric(
    family: &FamilyView<'_>,
    rows: &[(Labels<'_>, Value<'_>)],
    start_time_unix_nano: u64,
    time_unix_nano: u64,
) -> Metric {
    let (mut numbers, mut histograms) = (Vec::new(), Vec::new());
    for (labels, value) in rows {
        let attributes = labels
            .iter()
            .map(|(key, value)| attribute(key, value))
            .collect();
        match value {
            Value::Number(number) => {
                let value = Some(number_data_point::Value::AsDouble(*number));
                numbers.push(NumberDataPoint {
                    attributes,
                    start_time_unix_nano,
                    time_unix_nano,
                    value,
                    ..Default::default()
                });
            }
            Value::Histogram(bounds, series) => {
                let unbounded = series.count - series.buckets.iter().sum::<u64>();
                let exemplars = series.exemplars.iter().map(|kept| Exemplar {
                    time_unix_nano: kept.time as u64,
                    trace_id: kept.ids.trace().to_bytes().into(),
                    span_id: kept.ids.span().to_bytes().into(),
                    value: Some(exemplar::Value::AsDouble(seconds(kept.length))),
                    ..Default::default()
                });
                histograms.push(HistogramDataPoint {
                    attributes,
                    start_time_unix_nano,
                    time_unix_nano,
                    count: series.count,
                    sum: Some(seconds(series.sum)),
                    bucket_counts: series.buckets.iter().copied().chain([unbounded]).collect(),
                    explicit_bounds: bounds.iter().copied().map(seconds).collect(),
                    exemplars: exemplars.collect(),
                    ..Default::default()
                });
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

fn attribute(key: &str, value: &str) -> KeyValue {
    let value = Some(AnyValue {
        value: Some(any_value::Value::StringValue(value.into())),
    });
    KeyValue {
        key: key.into(),
        value,
        ..Default::default()
    }
}
