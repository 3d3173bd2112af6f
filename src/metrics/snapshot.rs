//! All metrics at one moment, in the one shape that every output is written from.

use std::borrow::Cow;

use prometheus::proto::{MetricFamily, MetricType};
use smallvec::SmallVec;

use super::families::{Family, Kind};
use super::series::Series;
use super::totals::Totals;
use crate::model::Identity;
use crate::time::{Nanos, seconds};

pub type Labels<'a> = SmallVec<[(&'a str, &'a str); 4]>;

#[derive(Debug)]
pub enum Value<'a> {
    Number(f64),
    Histogram(&'static [Nanos], Cow<'a, Series>),
}

impl<'a> Value<'a> {
    pub fn new(kind: Kind, series: Cow<'a, Series>) -> Self {
        match kind {
            Kind::Counter => Self::Number(series.count as f64),
            Kind::Gauge => Self::Number(series.sum as f64),
            Kind::SecondsCounter | Kind::Timestamp => Self::Number(seconds(series.sum)),
            Kind::Histogram(bounds) => Self::Histogram(bounds, series),
        }
    }
}

#[derive(Debug)]
pub struct FamilyView<'a> {
    pub name: &'a str,
    pub help: &'a str,
    pub kind: Kind,
    pub rows: Vec<(Labels<'a>, Value<'a>)>,
}

impl FamilyView<'_> {
    pub fn empty(family: Family) -> Self {
        let spec = family.spec();
        Self {
            name: spec.name,
            help: spec.help,
            kind: spec.kind,
            rows: Vec::new(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self.kind {
            Kind::Counter | Kind::SecondsCounter => "counter",
            Kind::Gauge | Kind::Timestamp => "gauge",
            Kind::Histogram(_) => "histogram",
        }
    }
}

#[derive(Debug)]
pub struct Snapshot<'a> {
    pub logs: Vec<(&'a Identity, &'a Totals)>,
    pub health: Vec<MetricFamily>,
}

impl Snapshot<'_> {
    /// The families that have series. Each is gathered only when it is reached.
    pub fn families(&self) -> impl Iterator<Item = FamilyView<'_>> {
        let of_logs = Family::ALL.iter().map(|&family| self.of_logs(family));
        of_logs
            .chain(self.health.iter().map(of_registry))
            .filter(|view| !view.rows.is_empty())
    }

    fn of_logs(&self, family: Family) -> FamilyView<'_> {
        let spec = family.spec();
        let mut rows = Vec::new();
        for (identity, totals) in &self.logs {
            for totals in &totals.servers {
                let apiserver = identity.label(&totals.server);
                if family == Family::SeriesFolded {
                    let count = totals.tables.0.iter().map(|table| table.folded).sum();
                    rows.push((apiserver, &[][..], Cow::Owned(Series::counter(count))));
                }
                let present = totals
                    .table(family)
                    .rows
                    .iter()
                    .filter(|row| !row.series.is_absent(spec.kind));
                rows.extend(
                    present.map(|row| (apiserver, &*row.labels, Cow::Borrowed(&row.series))),
                );
            }
        }
        rows.sort_by(|one, other| (one.0, one.1).cmp(&(other.0, other.1)));
        rows.dedup_by(|later, kept| {
            let is_same = (later.0, later.1) == (kept.0, kept.1);
            if is_same {
                kept.2.to_mut().merge(&later.2, spec.kind);
            }
            is_same
        });
        let rows = rows.into_iter().map(|(apiserver, values, series)| {
            (
                labels(family, apiserver, values),
                Value::new(spec.kind, series),
            )
        });
        FamilyView {
            rows: rows.collect(),
            ..FamilyView::empty(family)
        }
    }
}

pub fn labels<'a>(
    family: Family,
    apiserver: &'a str,
    values: &'a [compact_str::CompactString],
) -> Labels<'a> {
    let own = family
        .spec()
        .labels
        .iter()
        .copied()
        .zip(values.iter().map(AsRef::as_ref));
    [("apiserver", apiserver)].into_iter().chain(own).collect()
}

pub fn of_registry(family: &MetricFamily) -> FamilyView<'_> {
    let is_counter = family.get_field_type() == MetricType::COUNTER;
    let rows = family.get_metric().iter().map(|metric| {
        let labels = metric
            .get_label()
            .iter()
            .map(|label| (label.name(), label.value()))
            .collect();
        (
            labels,
            Value::Number(if is_counter {
                metric.get_counter().get_value()
            } else {
                metric.get_gauge().get_value()
            }),
        )
    });
    let kind = if is_counter {
        Kind::Counter
    } else {
        Kind::Gauge
    };
    FamilyView {
        name: family.name(),
        help: family.help(),
        kind,
        rows: rows.collect(),
    }
}
