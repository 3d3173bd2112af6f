//! Series to a checkpoint and back. They are matched by the names of their labels and by the bounds
//! of their buckets, so the family may have changed in between.

use super::families::Kind;
use super::series::{Exemplar, Series, bucket_of};
use super::series_map::{Row, SeriesMap};
use crate::checkpoint;
use crate::time::Nanos;

pub fn save(map: &SeriesMap) -> checkpoint::Metric {
    let spec = map.family.spec();
    checkpoint::Metric {
        labels: spec.labels.iter().map(ToString::to_string).collect(),
        bounds: spec.kind.bounds().to_vec(),
        series: map.rows.iter().map(save_row).collect(),
        folded: map.folded,
        last_eviction: map.last_eviction,
    }
}

fn save_row(row: &Row) -> checkpoint::Series {
    let exemplars = row
        .series
        .exemplars
        .iter()
        .map(|kept| checkpoint::Exemplar {
            ids: kept.ids,
            duration: kept.length,
            time: kept.time,
        });
    checkpoint::Series {
        labels: row.labels.to_vec(),
        count: row.series.count,
        sum: row.series.sum,
        buckets: row.series.buckets.clone(),
        exemplars: exemplars.collect(),
        changed: row.changed,
    }
}

/// A label that was not stored is empty, which to Prometheus is the same series as before. Series
/// that differ only in a label that the family no longer has are summed.
pub fn restore(map: &mut SeriesMap, stored: &checkpoint::Metric, now: Nanos) {
    let spec = map.family.spec();
    map.folded = stored.folded;
    map.last_eviction = stored.last_eviction;
    for series in &stored.series {
        let value_of = |name: &&str| {
            let mut pairs = stored.labels.iter().zip(&series.labels);
            let pair = pairs.find(|(stored_name, _)| stored_name == name);
            pair.map_or("", |(_, value)| value.as_str())
        };
        let labels: Vec<&str> = spec.labels.iter().map(value_of).collect();
        let row = map.row(&labels, series.changed);
        row.changed = row.changed.max(series.changed);
        row.series.merge(
            &rebucket(series, &stored.bounds, spec.kind.bounds()),
            spec.kind,
        );
        // A time in the future would keep its alert firing until then.
        if matches!(spec.kind, Kind::Timestamp) {
            row.series.sum = row.series.sum.min(now);
        }
    }
}

/// A stored bucket goes to the first bucket that holds all of it, so the cumulative count at every
/// bound that both have stays exact.
fn rebucket(stored: &checkpoint::Series, stored_bounds: &[Nanos], bounds: &[Nanos]) -> Series {
    let mut series = Series {
        count: stored.count,
        sum: stored.sum,
        buckets: vec![0; bounds.len()],
        exemplars: Vec::new(),
    };
    for (&bound, &count) in stored_bounds.iter().zip(&stored.buckets) {
        if let Some(bucket) = series.buckets.get_mut(bucket_of(bounds, bound)) {
            *bucket += count;
        }
    }
    for exemplar in &stored.exemplars {
        series.keep(Exemplar {
            bucket: bucket_of(bounds, exemplar.duration) as u8,
            ids: exemplar.ids,
            length: exemplar.duration,
            time: exemplar.time,
        });
    }
    series
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::metrics::families::Family;
    use crate::metrics::series_map::AtCap;
    use crate::time::MILLI;

    const NOW: Nanos = 5000;

    fn restored(family: Family, stored: serde_json::Value) -> SeriesMap {
        let mut map = SeriesMap::new(family, AtCap::Fold);
        restore(&mut map, &serde_json::from_value(stored).unwrap(), NOW);
        map
    }

    #[test]
    fn labels_are_matched_by_name() {
        let stored = json!({
            "labels": ["reason", "dropped", "webhook"],
            "series": [
                {"labels": ["dns", "x", "a"], "count": 2},
                {"labels": ["dns", "y", "a"], "count": 3},
            ],
        });
        let map = restored(Family::WebhookFailures, stored);
        assert_eq!(map.rows.len(), 1);
        assert_eq!(*map.rows[0].labels, ["a", "", "dns"]);
        assert_eq!(map.rows[0].series.count, 5);
    }

    #[test]
    fn a_stored_time_is_never_in_the_future() {
        for (time, wanted) in [(NOW - 1, NOW - 1), (NOW + 1, NOW)] {
            let stored = json!({"series": [{"count": 1, "sum": time}]});
            assert_eq!(
                restored(Family::LastStart, stored).rows[0].series.sum,
                wanted
            );
        }
    }

    #[test]
    fn buckets_are_matched_by_bound() {
        let stored = json!({
            "labels": ["cause"],
            "bounds": [600 * MILLI, 900 * MILLI, 1000 * MILLI, 90_000 * MILLI],
            "series": [{"labels": ["storage"], "count": 20, "sum": 7, "buckets": [1, 2, 4, 8]}],
        });
        let series = &restored(Family::StallDuration, stored).rows[0].series;
        assert_eq!(series.buckets, [1, 0, 6, 0, 0, 0, 0, 0, 0, 0, 0]);
        assert_eq!((series.count, series.sum), (20, 7));
    }
}
