//! All metrics at one moment, in the one shape that every output is written from.

use std::borrow::Cow;

use compact_str::CompactString;
use prometheus::proto::{MetricFamily, MetricType};
use smallvec::SmallVec;

use super::families::{Family, Kind};
use super::series::Series;
use super::server_totals::ServerTotals;
use crate::model::Component;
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
    pub servers: Vec<&'a ServerTotals>,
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
        let kind = family.spec().kind;
        let mut parts = Vec::new();
        for totals in &self.servers {
            let server = (totals.server.component, totals.server.name.as_str());
            if family == Family::SeriesFolded && server.0 != Component::Controller {
                let count = totals.maps.iter().map(|map| map.folded).sum();
                parts.push(((server, &[][..]), Cow::Owned(Series::counter(count))));
            }
            for row in &totals.map(family).rows {
                if !row.series.is_absent(kind) {
                    parts.push(((server, &*row.labels), Cow::Borrowed(&row.series)));
                }
            }
        }
        // Servers that share a name are one apiserver.
        parts.sort_by_key(|(name, _)| *name);
        parts.dedup_by(|(name, series), (kept_name, kept)| {
            if name == kept_name {
                kept.to_mut().merge(series, kind);
            }
            name == kept_name
        });
        let mut view = FamilyView::empty(family);
        for (((component, name), values), series) in parts {
            view.rows.push((
                labels(family, component, name, values),
                Value::new(kind, series),
            ));
        }
        view
    }
}

pub fn labels<'a>(
    family: Family,
    component: Component,
    server: &'a str,
    values: &'a [CompactString],
) -> Labels<'a> {
    let names = family.spec().labels.iter().copied();
    let own = names.zip(values.iter().map(CompactString::as_str));
    [(component.label(), server)]
        .into_iter()
        .chain(own)
        .collect()
}

fn of_registry(family: &MetricFamily) -> FamilyView<'_> {
    let is_counter = family.get_field_type() == MetricType::COUNTER;
    let mut rows = Vec::new();
    for metric in family.get_metric() {
        let labels = metric.get_label().iter();
        let labels = labels.map(|label| (label.name(), label.value())).collect();
        let value = if is_counter {
            metric.get_counter().get_value()
        } else {
            metric.get_gauge().get_value()
        };
        rows.push((labels, Value::Number(value)));
    }
    FamilyView {
        name: family.name(),
        help: family.help(),
        kind: if is_counter {
            Kind::Counter
        } else {
            Kind::Gauge
        },
        rows,
    }
}
