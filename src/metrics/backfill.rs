//! The metrics over log time, for `promtool tsdb create-blocks-from openmetrics`.
//!
//! OpenMetrics wants each series' samples together, while the log gives each moment's series
//! together. So changes go to a temporary file, and only one series is ever in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};

use compact_str::CompactString;

use super::change_file::{ChangeFile, Offset};
use super::exposition::{Format, TextEncoder};
use super::families::Family;
use super::series::Series;
use super::snapshot::{self, FamilyView, Value};
use super::totals::Totals;
use crate::model::{Fact, Server};
use crate::time::{HOUR, Nanos, SECOND};

/// Prometheus' usual scrape interval, which Grafana's `$__rate_interval` assumes.
const STEP: Nanos = 15 * SECOND;
/// A longer silence, in steps, is taken as time that the log does not cover, and gets no samples.
const LONGEST_SILENCE: i64 = 6 * HOUR / STEP;
/// The labels that a scrape would add, and that the dashboards select on.
const TARGET: [(&str, &str); 2] = [("job", "apiserver-log-exporter"), ("instance", "backfill")];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SeriesName {
    family: Family,
    apiserver: CompactString,
    labels: Box<[CompactString]>,
}

/// Steps that a server's log covers, both included. Step N is the sample at N times [`STEP`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Steps {
    first: i64,
    last: i64,
}

pub struct Backfill {
    changes: ChangeFile,
    /// For each series, and each server that adds to it, where its last change is.
    series: BTreeMap<SeriesName, BTreeMap<usize, Offset>>,
    /// By [`Server::id`].
    covered: Vec<Vec<Steps>>,
}

impl Backfill {
    pub fn new(temporary: File) -> Self {
        Self {
            changes: ChangeFile::new(temporary),
            series: BTreeMap::new(),
            covered: Vec::new(),
        }
    }

    /// Call this before `totals` takes the fact. When the fact is the first of a new step, the
    /// totals so far are the values of the step before.
    pub fn advance(&mut self, totals: &mut Totals, server: &Server, time: Nanos, fact: &Fact<'_>) {
        // A line that was not understood has no time of its own.
        if matches!(fact, Fact::Flaw(_) | Fact::SharedStall(_)) {
            return;
        }
        if self.covered.len() <= server.id {
            self.covered.resize(server.id + 1, Vec::new());
        }
        let step = time.div_euclid(STEP) + 1;
        let last = self.covered[server.id].last().map(|steps| steps.last);
        if last.is_some_and(|last| step <= last) {
            return;
        }
        self.record(totals, server.id);
        let covered = &mut self.covered[server.id];
        match covered.last_mut() {
            Some(steps) if step - steps.last <= LONGEST_SILENCE => steps.last = step,
            _ => covered.push(Steps {
                first: step - 1,
                last: step,
            }),
        }
    }

    /// Stores the series that changed in the server's last step.
    fn record(&mut self, totals: &mut Totals, server: usize) {
        let (Some(totals), Some(steps)) = (totals.get_mut(server), self.covered[server].last())
        else {
            return;
        };
        for map in totals.maps.iter_mut().filter(|map| !map.family.is_health()) {
            for row in map.rows.iter_mut().filter(|row| row.is_dirty) {
                row.is_dirty = false;
                let name = SeriesName {
                    family: map.family,
                    apiserver: totals.server.name.clone(),
                    labels: row.labels.clone(),
                };
                let last_changes = self.series.entry(name).or_default();
                let previous = last_changes.get(&server).copied();
                last_changes.insert(server, self.changes.push(previous, steps.last, &row.series));
            }
        }
    }

    pub fn write(mut self, totals: &mut Totals, out: impl Write) -> io::Result<()> {
        for server in 0..self.covered.len() {
            self.record(totals, server);
        }
        self.changes.flush()?;
        let mut encoder = TextEncoder::new(Format::OpenMetrics, out);
        let mut family = None;
        for (name, last_changes) in &self.series {
            if family != Some(name.family) {
                family = Some(name.family);
                encoder.family(&FamilyView::empty(name.family));
            }
            let mut labels = snapshot::labels(name.family, &name.apiserver, &name.labels);
            labels.extend(TARGET);
            encoder.series(&labels);
            self.write_samples(&mut encoder, name.family, last_changes)?;
        }
        encoder.finish()
    }

    /// Servers that share a name each have a part of the series, and a sample is their sum.
    fn write_samples(
        &self,
        encoder: &mut TextEncoder<impl Write>,
        family: Family,
        last_changes: &BTreeMap<usize, Offset>,
    ) -> io::Result<()> {
        let kind = family.spec().kind;
        let mut changes = Vec::new();
        let mut covered = Vec::new();
        for (part, (&server, &last)) in last_changes.iter().enumerate() {
            let own = self.changes.read_chain(last, kind)?;
            changes.extend(own.into_iter().map(|change| (part, change)));
            covered.extend_from_slice(&self.covered[server]);
        }
        changes.sort_unstable_by_key(|(_, change)| change.step);
        covered.sort_unstable();

        // A sample of zero one step early lets `rate()` see the first event.
        let mut next_step = changes.first().map_or(0, |(_, change)| change.step - 1);
        let mut changes = changes.into_iter().peekable();
        let mut parts = vec![Series::zero(kind); last_changes.len()];
        let mut total = Series::zero(kind);
        // Backfilled blocks have no staleness markers, so a count that just stopped would stand for
        // five more minutes.
        let ends_at_zero = matches!(family, Family::Crds | Family::Info);
        for steps in covered {
            for step in steps.first.max(next_step)..=steps.last {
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
                    encoder.sample(&value, Some(step * (STEP / SECOND)))?;
                }
            }
            next_step = next_step.max(steps.last + 1);
        }
        Ok(())
    }
}
