//! The metrics over log time, for `promtool tsdb create-blocks-from openmetrics`.
//!
//! OpenMetrics wants each series' samples together, while the log gives each moment's series
//! together. So changes go to a temporary file, and only one series is ever in memory. The step is
//! chosen at the end, when it is known how much time the logs cover.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};

use compact_str::CompactString;

use super::backfill_steps::{Activity, Extent, SHORTEST_STEP, choose_stride, join, step_after};
use super::change_file::{ChangeFile, Offset};
use super::exposition::{Format, TextEncoder};
use super::families::Family;
use super::series::Series;
use super::snapshot::{self, FamilyView, Value};
use super::totals::Totals;
use crate::model::{Component, Fact, Server};
use crate::time::{Nanos, SECOND};

/// About what a line takes, beside the name and the label values of its series.
const LINE_BYTES: usize = 110;
/// The `+Inf` bucket, the count and the sum.
const HISTOGRAM_EXTRA_LINES: usize = 3;
/// The labels that a scrape would add, and that the dashboards select on.
const TARGET: [(&str, &str); 2] = [("job", "apiserver-log-exporter"), ("instance", "backfill")];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SeriesName {
    family: Family,
    component: Component,
    server: CompactString,
    labels: Box<[CompactString]>,
}

impl SeriesName {
    /// Roughly what one sample takes in the file.
    fn sample_bytes(&self) -> usize {
        let spec = self.family.spec();
        let labels: usize = self.labels.iter().map(CompactString::len).sum();
        let lines = match spec.kind.bounds().len() {
            0 => 1,
            buckets => buckets + HISTOGRAM_EXTRA_LINES,
        };
        lines * (LINE_BYTES + spec.name.len() + self.server.len() + labels)
    }
}

pub struct Backfill {
    changes: ChangeFile,
    /// For each series, and each server that adds to it, where its last change is.
    series: BTreeMap<SeriesName, BTreeMap<usize, Offset>>,
    /// By [`Server::id`].
    activity: Vec<Activity>,
}

impl Backfill {
    pub fn new(temporary: File) -> Self {
        Self {
            changes: ChangeFile::new(temporary),
            series: BTreeMap::new(),
            activity: Vec::new(),
        }
    }

    /// Call this before `totals` takes the fact. When the fact is the first of a new step, the
    /// totals so far are the values of the step before.
    pub fn advance(&mut self, totals: &mut Totals, server: &Server, time: Nanos, fact: &Fact<'_>) {
        // A line that was not understood has no time of its own.
        if matches!(fact, Fact::Flaw(_) | Fact::SharedStall(_)) {
            return;
        }
        if self.activity.len() <= server.id {
            self.activity.resize(server.id + 1, Activity::default());
        }
        let step = step_after(time);
        let last = self.activity[server.id].last_step();
        if last.is_some_and(|last| step <= last) {
            return;
        }
        self.record(totals, server.id);
        self.activity[server.id].add(step);
    }

    /// Stores the series that changed in the server's last step.
    fn record(&mut self, totals: &mut Totals, server: usize) {
        let Some(totals) = totals.get_mut(server) else {
            return;
        };
        let Some(step) = self.activity[server].last_step() else {
            return;
        };
        for map in totals.maps.iter_mut().filter(|map| !map.family.is_health()) {
            for row in map.rows.iter_mut().filter(|row| row.is_dirty) {
                row.is_dirty = false;
                let name = SeriesName {
                    family: map.family,
                    component: totals.server.component,
                    server: totals.server.name.clone(),
                    labels: row.labels.clone(),
                };
                let last_changes = self.series.entry(name).or_default();
                let previous = last_changes.get(&server).copied();
                last_changes.insert(server, self.changes.push(previous, step, &row.series));
            }
        }
    }

    /// By [`Server::id`].
    fn extents(&self) -> Vec<Extent> {
        let mut extents = Vec::new();
        for activity in &self.activity {
            extents.push(Extent {
                covered: activity.covered(),
                sample_bytes: 0,
            });
        }
        for (name, last_changes) in &self.series {
            for &server in last_changes.keys() {
                extents[server].sample_bytes += name.sample_bytes() as i64;
            }
        }
        extents
    }

    /// Returns the time between two samples.
    pub fn write(mut self, totals: &mut Totals, out: impl Write) -> io::Result<Nanos> {
        for server in 0..self.activity.len() {
            self.record(totals, server);
        }
        self.changes.flush()?;
        let extents = self.extents();
        let stride = choose_stride(&extents);
        let mut encoder = TextEncoder::new(Format::OpenMetrics, out);
        let mut family = None;
        for (name, last_changes) in &self.series {
            if family != Some(name.family) {
                family = Some(name.family);
                encoder.family(&FamilyView::empty(name.family));
            }
            let mut labels =
                snapshot::labels(name.family, name.component, &name.server, &name.labels);
            labels.extend(TARGET);
            encoder.series(&labels);
            self.write_samples(&mut encoder, name.family, last_changes, &extents, stride)?;
        }
        encoder.finish()?;
        Ok(stride * SHORTEST_STEP)
    }

    /// Servers that share a name each have a part of the series, and a sample is their sum.
    fn write_samples(
        &self,
        encoder: &mut TextEncoder<impl Write>,
        family: Family,
        last_changes: &BTreeMap<usize, Offset>,
        extents: &[Extent],
        stride: i64,
    ) -> io::Result<()> {
        let kind = family.spec().kind;
        let mut changes = Vec::new();
        let mut covered = Vec::new();
        for (part, (&server, &last)) in last_changes.iter().enumerate() {
            let own = self.changes.read_chain(last, kind, stride)?;
            changes.extend(own.into_iter().map(|change| (part, change)));
            covered.extend(extents[server].steps(stride));
        }
        changes.sort_unstable_by_key(|(_, change)| change.step);

        // A sample of zero one step early lets `rate()` see the first event.
        let first_step = changes.first().map_or(0, |(_, change)| change.step - 1);
        let mut changes = changes.into_iter().peekable();
        let mut parts = vec![Series::zero(kind); last_changes.len()];
        let mut total = Series::zero(kind);
        // Backfilled blocks have no staleness markers, so a count that just stopped would stand for
        // five more minutes.
        let ends_at_zero = matches!(family, Family::Crds | Family::Info);
        for steps in join(covered, 0) {
            for step in steps.first.max(first_step)..=steps.last {
                let was_present = !total.is_absent(kind);
                while let Some((part, change)) = changes.next_if(|(_, change)| change.step <= step)
                {
                    parts[part] = change.series;
                    total = Series::zero(kind);
                    for part in &parts {
                        total.merge(part, kind);
                    }
                }
                if !total.is_absent(kind) || (was_present && ends_at_zero) {
                    let value = Value::new(kind, Cow::Borrowed(&total));
                    encoder.sample(&value, Some(step * stride * (SHORTEST_STEP / SECOND)))?;
                }
            }
        }
        Ok(())
    }
}
