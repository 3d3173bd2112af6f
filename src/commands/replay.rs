//! `replay`: saved logs to metrics, spans and history.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use tracing::info;

use super::output::Output;
use super::{Collector, saved, warn_of_missing_traces};
use crate::cli::Replay;
use crate::metrics::exposition::{self, Format};
use crate::metrics::{Backfill, Health, Snapshot, Totals, push};
use crate::model::{Fact, Identity, Ids, Server, Sink};
use crate::otlp::{Pause, Sender};
use crate::spans::{Batch, Spans, Versions};
use crate::time::{self, Nanos, seconds, to_timestamp};

/// How long a collector may take nothing before the replay gives up on it; longer if it asks for the wait itself.
const PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_IF_ASKED: Duration = Duration::from_secs(300);

pub fn run(flags: &Replay, collector: Collector) -> Result<()> {
    let inputs = saved::open(&flags.paths, flags.reading.apiserver.as_deref())?;
    let create =
        |path: Option<&PathBuf>| path.map(|path| Output::create(path, &inputs)).transpose();
    let names_output =
        flags.spans.is_some() || flags.backfill.is_some() || flags.otlp.endpoint.is_some();
    let metrics_file = create(
        flags
            .metrics
            .as_ref()
            .or((!names_output).then_some(&"-".into())),
    )?;
    let backfill_file = create(flags.backfill.as_ref())?;
    let mut backfill = flags
        .backfill
        .as_deref()
        .map(spool_beside)
        .transpose()?
        .map(Backfill::new);
    let health = Health::default();
    let sender = collector
        .spans
        .map(|client| Sender::new(client, health.clone()));
    let mut outlet = SpanOutlet {
        file: create(flags.spans.as_ref())?,
        sender,
        health: health.clone(),
        made: 0,
        has_given_up: false,
    };

    let dating = flags.reading.dating(|| TimeZone::UTC);
    let (mut logs, mut outcomes, mut batch, mut landmarks) = (
        Vec::new(),
        Vec::new(),
        Batch::default(),
        Landmarks::default(),
    );
    for input in inputs {
        let (identity, mut totals, mut versions) = (
            input.identity.clone(),
            Totals::default(),
            Versions::default(),
        );
        let spans = Spans {
            identity: &identity,
            attributes: &collector.attributes,
            versions: &mut versions,
            batch: &mut batch,
        };
        let spans = outlet.is_open().then_some((spans, &mut landmarks));
        let mut sinks = Sinks {
            identity: &identity,
            totals: &mut totals,
            backfill: backfill.as_mut(),
            spans,
        };
        outcomes.push(input.read(&dating, &mut sinks, |sinks, bytes| {
            health.read_bytes.inc_by(bytes as u64);
            let full = sinks
                .spans
                .as_mut()
                .filter(|(spans, _)| spans.batch.is_full() || bytes == 0);
            full.map_or(Ok(()), |(spans, _)| outlet.flush(spans.batch))
        })?);
        if let Some(backfill) = &mut backfill {
            backfill.end_log(&identity, &mut totals);
        }
        totals
            .without_traces()
            .for_each(|server| warn_of_missing_traces(identity.label(server)));
        if outcomes
            .last()
            .is_some_and(|outcome| outcome.coverage.records > 0)
        {
            logs.push((identity, totals));
        }
    }

    if saved::has_records(&outcomes) {
        health.sources.set(logs.len() as i64);
        let snapshot = Snapshot {
            logs: logs
                .iter()
                .map(|(identity, totals)| (identity, totals))
                .collect(),
            health: health.registry.gather(),
        };
        if let Some(mut file) = metrics_file {
            file.write(|out| exposition::write(&snapshot, Format::Text, out))?;
        }
        if let Some((mut file, backfill)) = backfill_file.zip(backfill) {
            file.write(|out| backfill.write(out))?;
        }
        if let Some(mut client) = collector.metrics {
            let now = time::now();
            client.send_once(push::requests(&snapshot, &collector.attributes, now, now))?;
        }
    }
    saved::judge(&outcomes)?;
    outlet.finish(&landmarks)
}

/// A container may have no other place to write.
fn spool_beside(output: &Path) -> Result<std::fs::File> {
    let folder = output
        .parent()
        .filter(|folder| output.is_file() && folder.is_dir() && !folder.starts_with("/dev"));
    folder
        .map_or_else(tempfile::tempfile, tempfile::tempfile_in)
        .context("cannot create a temporary file for --backfill")
}

struct Sinks<'a> {
    identity: &'a Identity,
    totals: &'a mut Totals,
    backfill: Option<&'a mut Backfill>,
    spans: Option<(Spans<'a>, &'a mut Landmarks)>,
}

impl Sink for Sinks<'_> {
    #[inline(always)]
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        if let Some(backfill) = &mut self.backfill {
            backfill.advance(self.identity, self.totals, server, time, fact);
        }
        self.totals.accept(server, time, fact);
        self.spans.accept(server, time, fact);
    }
}

/// Jaeger searches only the last hour by default, so old spans need directions.
#[derive(Default)]
struct Landmarks {
    range: Option<(Nanos, Nanos)>,
    slowest: Option<(Nanos, Ids)>,
}

impl Sink for Landmarks {
    #[inline]
    fn accept(&mut self, _: &Server, time: Nanos, fact: &Fact<'_>) {
        let (length, ids) = match *fact {
            Fact::Trace(trace) => (trace.block.root().duration(), Some(trace.ids)),
            Fact::WebhookFailure(_, ids) => (0, Some(ids)),
            Fact::Request { request, .. } => (request.duration, request.ids()),
            _ => return,
        };
        let Some(ids) = ids else { return };
        let (first, last) = self.range.unwrap_or((time, time));
        self.range = Some((first.min(time - length), last.max(time)));
        self.slowest = self
            .slowest
            .filter(|(longest, _)| *longest >= length)
            .or(Some((length, ids)));
    }
}

struct SpanOutlet {
    file: Option<Output>,
    sender: Option<Sender>,
    health: Health,
    made: u64,
    has_given_up: bool,
}

impl SpanOutlet {
    fn is_open(&self) -> bool {
        self.file.is_some() || self.sender.is_some()
    }

    fn flush(&mut self, batch: &mut Batch) -> Result<()> {
        self.made += batch.len() as u64;
        if let Some(file) = &mut self.file {
            file.write(|out| batch.write_json(out))?;
        }
        if let Some(sender) = &mut self.sender {
            self.health.spans_waiting.add(batch.len() as i64);
            let mut progress = (self.health.spans_sent.get(), Instant::now());
            let wait = |pause: Pause| {
                if progress.0 != self.health.spans_sent.get() {
                    progress = (self.health.spans_sent.get(), Instant::now());
                }
                let patience = if pause.is_requested {
                    PATIENCE_IF_ASKED
                } else {
                    PATIENCE
                };
                let goes_on =
                    !pause.is_misconfigured && progress.1.elapsed() + pause.length <= patience;
                goes_on.then(|| std::thread::sleep(pause.length)).is_some()
            };
            self.has_given_up = self.has_given_up || !sender.deliver(batch, wait);
        }
        batch.clear();
        Ok(())
    }

    fn finish(&self, landmarks: &Landmarks) -> Result<()> {
        let Some(address) = self.sender.as_ref().map(Sender::address) else {
            return Ok(());
        };
        let (made, sent) = (self.made, self.health.spans_sent.get());
        ensure!(
            sent == made,
            "{} of {made} spans were not delivered to {address}",
            made - sent
        );
        match landmarks.range.zip(landmarks.slowest) {
            Some(((first, last), (length, ids))) => info!(
                "sent {sent} spans to {address}. Search from {:.0} to {:.0}; the slowest trace is {} ({:.1} s)",
                to_timestamp(first),
                to_timestamp(last + time::SECOND),
                ids.trace(),
                seconds(length)
            ),
            None => info!("the log holds nothing that makes a span"),
        }
        Ok(())
    }
}
