//! `replay`: saved logs to metrics, spans and history.

mod landmarks;
mod span_output;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::tz::TimeZone;

use self::span_output::SpanOutput;
use super::cli::Replay;
use super::destinations::Destinations;
use super::logging::warn_of_missing_traces;
use super::output::Output;
use super::saved::{self, Outcome, SavedLogs};
use crate::metrics::exposition::{self, Format};
use crate::metrics::{Backfill, Health, Snapshot, Totals, push};
use crate::model::{Fact, Server, Sink};
use crate::otlp::Sender;
use crate::time::{self, Nanos};

struct Sinks {
    totals: Totals,
    backfill: Option<Backfill>,
    spans: Option<SpanOutput>,
}

impl Sink for Sinks {
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        if let Some(backfill) = &mut self.backfill {
            backfill.advance(&mut self.totals, server, time, fact);
        }
        self.totals.accept(server, time, fact);
        self.spans.accept(server, time, fact);
    }
}

pub fn run(flags: &Replay, destinations: Destinations) -> Result<()> {
    let time_defaults = flags.reading.time_defaults(|| TimeZone::UTC);
    let logs = SavedLogs::open(
        &flags.paths,
        flags.reading.apiserver.as_deref(),
        time_defaults,
    )?;

    let create = |path: &Option<PathBuf>| {
        path.as_ref()
            .map(|path| Output::create(path, &logs))
            .transpose()
    };
    let mut metrics_output = create(&flags.metrics)?;
    let names_output =
        flags.spans.is_some() || flags.backfill.is_some() || flags.otlp.endpoint.is_some();
    if metrics_output.is_none() && !names_output {
        metrics_output = Some(Output::standard());
    }
    let backfill_output = create(&flags.backfill)?;
    let temporary = flags
        .backfill
        .as_deref()
        .map(temporary_file_beside)
        .transpose()?;

    let health = Health::default();
    let sender = destinations
        .spans
        .map(|client| Sender::new(client, health.clone()));
    let attributes = destinations.attributes;
    let mut sinks = Sinks {
        totals: Totals::default(),
        backfill: temporary.map(Backfill::new),
        spans: SpanOutput::new(create(&flags.spans)?, sender, &attributes, &health),
    };
    let outcomes = logs.read(&mut sinks, |sinks, bytes| {
        health.read_bytes.inc_by(bytes as u64);
        sinks
            .spans
            .as_mut()
            .map_or(Ok(()), SpanOutput::flush_if_full)
    })?;
    if let Some(spans) = &mut sinks.spans {
        spans.flush()?;
    }

    if saved::has_records(&outcomes) {
        let snapshot = snapshot(&mut sinks.totals, &outcomes, &health);
        if let Some(mut output) = metrics_output {
            output.write(|out| exposition::write(&snapshot, Format::Text, out))?;
        }
        let now = time::now();
        let requests = |_: &_| push::requests(&snapshot, &attributes, now, now);
        let requests = destinations.metrics.as_ref().map(requests);
        if let Some((mut output, backfill)) = backfill_output.zip(sinks.backfill) {
            output.write(|out| backfill.write(&mut sinks.totals, out))?;
        }
        if let Some((mut client, requests)) = destinations.metrics.zip(requests) {
            client.send_once(requests)?;
        }
    }
    saved::judge(&outcomes)?;
    sinks.spans.map_or(Ok(()), SpanOutput::finish)
}

/// The metrics of the logs that held any record.
fn snapshot<'a>(totals: &'a mut Totals, outcomes: &[Outcome], health: &Health) -> Snapshot<'a> {
    for outcome in outcomes {
        if outcome.coverage.records == 0 {
            totals.remove(outcome.id);
        } else {
            health.sources.inc();
        }
    }
    let servers = totals.servers();
    for totals in servers.iter().filter(|totals| totals.lacks_traces()) {
        warn_of_missing_traces(&totals.server.name);
    }
    Snapshot {
        servers,
        health: health.registry.gather(),
    }
}

/// A container may have no other place to write than the output's folder.
fn temporary_file_beside(output: &Path) -> Result<File> {
    let file = match output.parent() {
        Some(folder) if output.is_file() && folder.is_dir() && !folder.starts_with("/dev") => {
            tempfile::tempfile_in(folder)
        }
        _ => tempfile::tempfile(),
    };
    file.context("cannot create a temporary file for --backfill")
}
