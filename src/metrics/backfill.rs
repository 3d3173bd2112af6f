//! The metrics over log time, for `promtool tsdb create-blocks-from openmetrics`.
//!
//! OpenMetrics wants each series' samples together, while the log gives each moment's series together. So changes go
//! to a temporary file, each pointing at the series' change before it, and only one series is ever in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use compact_str::CompactString;

use super::exposition::{Format, Writer};
use super::families::{Family, Kind};
use super::series::Series;
use super::snapshot::{self, FamilyView, Value};
use super::totals::Totals;
use crate::model::{Fact, Identity, Server};
use crate::time::{HOUR, Nanos, SECOND};

/// Prometheus' usual scrape interval, which Grafana's `$__rate_interval` assumes.
const STEP: Nanos = 15 * SECOND;
/// A longer silence is taken as time that the log does not cover, and gets no samples.
const LONGEST_SILENCE: i64 = 6 * HOUR / STEP;
/// The labels that a scrape would add, and that the dashboards select on.
const TARGET: [(&str, &str); 2] = [("job", "apiserver-log-exporter"), ("instance", "backfill")];
const NO_CHANGE: u64 = u64::MAX;

/// A family, an apiserver and label values.
type Key = (Family, CompactString, Box<[CompactString]>);

pub struct Backfill {
    spool: BufWriter<File>,
    length: u64,
    /// The first write that failed.
    error: Option<io::Error>,
    /// For each series, and each track that adds to it, where its last change is.
    series: BTreeMap<Key, BTreeMap<usize, u64>>,
    /// For each server of each log, the ranges of steps that it covers.
    tracks: Vec<Vec<(i64, i64)>>,
    /// The tracks of the current log's servers.
    current: BTreeMap<usize, usize>,
    /// A server, and the time from which its next step must be looked at.
    due: (usize, Nanos),
}

impl Backfill {
    pub fn new(spool: File) -> Self {
        let (series, tracks, current) = Default::default();
        Self {
            spool: BufWriter::new(spool),
            length: 0,
            error: None,
            series,
            tracks,
            current,
            due: (0, 0),
        }
    }

    /// Call before `totals` takes the fact.
    #[inline]
    pub fn advance(
        &mut self,
        identity: &Identity,
        totals: &mut Totals,
        server: &Server,
        time: Nanos,
        fact: &Fact<'_>,
    ) {
        // A line that was not understood has no time of its own.
        if (server.index != self.due.0 || time >= self.due.1) && !matches!(fact, Fact::Flaw(_)) {
            self.step_to(identity, totals, server.index, time.div_euclid(STEP) + 1);
        }
    }

    pub fn end_log(&mut self, identity: &Identity, totals: &mut Totals) {
        for (server, track) in std::mem::take(&mut self.current) {
            self.record(identity, totals, server, track);
        }
        self.due = (0, 0);
    }

    fn step_to(&mut self, identity: &Identity, totals: &mut Totals, server: usize, step: i64) {
        let track = *self.current.entry(server).or_insert_with(|| {
            self.tracks.push(vec![(step - 1, step)]);
            self.tracks.len() - 1
        });
        let last = self.last_step(track);
        if step > last {
            self.record(identity, totals, server, track);
            let ranges = &mut self.tracks[track];
            match ranges.last_mut() {
                Some(range) if step - last <= LONGEST_SILENCE => range.1 = step,
                _ => ranges.push((step - 1, step)),
            }
        }
        self.due = (server, step.max(last) * STEP);
    }

    fn last_step(&self, track: usize) -> i64 {
        self.tracks[track].last().map_or(0, |range| range.1)
    }

    fn record(&mut self, identity: &Identity, totals: &mut Totals, server: usize, track: usize) {
        let step = self.last_step(track);
        let Some(totals) = totals
            .servers
            .iter_mut()
            .find(|totals| totals.server.index == server)
        else {
            return;
        };
        let apiserver = identity.label(&totals.server);
        for table in totals
            .tables
            .0
            .iter_mut()
            .filter(|table| !table.family.is_health())
        {
            for row in table.rows.iter_mut().filter(|row| row.is_dirty) {
                row.is_dirty = false;
                let tracks = self
                    .series
                    .entry((table.family, apiserver.into(), row.labels.clone()))
                    .or_default();
                let previous = tracks.insert(track, self.length).unwrap_or(NO_CHANGE);
                let head = [
                    previous,
                    step as u64,
                    row.series.count,
                    row.series.sum as u64,
                ];
                for word in head.iter().chain(&row.series.buckets) {
                    self.error = self
                        .error
                        .take()
                        .or(self.spool.write_all(&word.to_le_bytes()).err());
                    self.length += 8;
                }
            }
        }
    }

    pub fn write(mut self, out: impl Write) -> io::Result<()> {
        self.error.take().map_or_else(|| self.spool.flush(), Err)?;
        let (mut writer, mut current) = (Writer::new(Format::OpenMetrics, out), None);
        for ((family, apiserver, values), tracks) in &self.series {
            if current.replace(family) != Some(family) {
                writer.family(&FamilyView::empty(*family));
            }
            let mut labels = snapshot::labels(*family, apiserver, values);
            labels.extend(TARGET);
            writer.series(&labels);
            self.write_series(&mut writer, *family, tracks)?;
        }
        writer.finish()
    }

    fn write_series(
        &self,
        writer: &mut Writer<impl Write>,
        family: Family,
        tracks: &BTreeMap<usize, u64>,
    ) -> io::Result<()> {
        let (kind, mut changes) = (family.spec().kind, Vec::new());
        for (part, &last) in tracks.values().enumerate() {
            let mut at = last;
            while at != NO_CHANGE {
                let (previous, step, series) = self.read_change(at, kind)?;
                changes.push((step, part, series));
                at = previous;
            }
        }
        changes.sort_unstable_by_key(|change| change.0);
        let mut ranges: Vec<_> = tracks
            .keys()
            .flat_map(|&track| &self.tracks[track])
            .copied()
            .collect();
        ranges.sort_unstable();

        // A sample of zero one step early lets `rate()` see the first event.
        let mut next = changes.first().map_or(0, |change| change.0 - 1);
        let (mut parts, mut total) = (vec![Series::zero(kind); tracks.len()], Series::zero(kind));
        let mut changes = changes.into_iter().peekable();
        for (first, last) in ranges {
            for step in first.max(next)..=last {
                // Backfilled blocks have no staleness markers, so a count that just stopped would stand for five more minutes.
                let ends_at_zero =
                    !total.is_absent(kind) && matches!(family, Family::Crds | Family::Info);
                while let Some((_, part, series)) = changes.next_if(|change| change.0 <= step) {
                    parts[part] = series;
                    total = Series::zero(kind);
                    parts.iter().for_each(|part| total.merge(part, kind));
                }
                if ends_at_zero || !total.is_absent(kind) {
                    writer.sample(
                        &Value::new(kind, Cow::Borrowed(&total)),
                        Some(step * (STEP / SECOND)),
                    )?;
                }
            }
            next = next.max(last + 1);
        }
        Ok(())
    }

    /// Where the change before is, the step, and the values.
    fn read_change(&self, at: u64, kind: Kind) -> io::Result<(u64, i64, Series)> {
        let mut series = Series::zero(kind);
        let mut bytes = vec![0; 8 * (4 + series.buckets.len())];
        self.spool.get_ref().read_exact_at(&mut bytes, at)?;
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        (series.count, series.sum) = (word(2), word(3) as i64);
        series
            .buckets
            .iter_mut()
            .enumerate()
            .for_each(|(index, count)| *count = word(4 + index));
        Ok((word(0), word(1) as i64, series))
    }
}
