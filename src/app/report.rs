//! `report`: saved logs to what went wrong.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;
use tracing::info;

use super::cli::{self, misuse};
use super::output::{Kind, Output};
use super::saved::{Outcome, SavedLogs};
use crate::report::{Report, page, terminal};
use crate::summary::{Selection, Summary};
use crate::text::printable;

/// Columns, where there is no terminal to ask. Wider lines are hard to read, so it is also the most.
const WIDTH: usize = 120;
/// Input that is read sooner shows no progress.
const QUICK: Duration = Duration::from_millis(500);

pub fn run(flags: &cli::Report) -> Result<()> {
    let time_defaults = flags.reading.time_defaults(|| TimeZone::UTC);
    let zone = time_defaults.zone.clone();
    let window = flags.period.window("report", &zone);
    let html_path = flags.html.as_deref();
    if flags.json && html_path == Some(Path::new("-")) {
        misuse(
            "report",
            "--json and --html - would both write to standard output: give --html a file",
        );
    }
    let html = html_path
        .map(|path| Output::create(path, Kind::Page, &flags.paths))
        .transpose()?;
    let logs = SavedLogs::open(&flags.paths, &flags.reading)?;

    let mut summary = Summary::new(window);
    summary.select(Selection::new(
        &flags.clients,
        &flags.namespaces,
        &flags.resources,
        &flags.codes,
    ));
    let progress = progress_bar(logs.size)?;
    let outcome = logs.read(&mut summary, |_, bytes| {
        advance(&progress, bytes);
        Ok(())
    })?;
    note_reading(&mut summary, &outcome);
    drop(progress);

    if outcome.has_records() {
        let report = Report::new(summary, zone);
        if let Some(mut html) = html {
            html.write(|out| page::write(&report, None, out))?;
            html.finish()?;
            if let Some(path) = html_path.filter(|&path| path != "-") {
                info!("wrote {}; open it in a browser", path.display());
            }
        }
        if flags.json {
            Output::standard().write(|out| write_json(&report, out))?;
        } else if html_path.is_none() {
            Output::standard().write(|out| write_text(&report, out))?;
        }
    }
    outcome.judge()
}

fn note_reading(summary: &mut Summary, outcome: &Outcome) {
    summary.add_unknown_files(outcome.unknown_files);
    for remark in outcome.assumption.iter().chain(&outcome.remarks) {
        summary.remark(remark.clone());
    }
}

fn progress_bar(size: Option<u64>) -> Result<ProgressBar> {
    let template = match size {
        Some(_) => "Reading {wide_bar} {bytes} of {total_bytes}, {eta} left",
        None => "Reading {spinner} {bytes}, {bytes_per_sec}",
    };
    let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::hidden());
    let style = ProgressStyle::with_template(template)?;
    Ok(bar.with_style(style).with_finish(ProgressFinish::AndClear))
}

fn advance(progress: &ProgressBar, bytes: usize) {
    if progress.is_hidden() && progress.elapsed() > QUICK && io::stderr().is_terminal() {
        progress.set_draw_target(ProgressDrawTarget::stderr());
    }
    progress.inc(bytes as u64);
}

/// JSON escapes only some of what a terminal obeys.
fn write_json(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for line in serde_json::to_string_pretty(report)?.lines() {
        writeln!(out, "{}", printable(line))?;
    }
    Ok(())
}

fn write_text(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let size = terminal_size::terminal_size_of(io::stdout());
    let width = size.map_or(WIDTH, |(width, _)| usize::from(width.0).min(WIDTH));
    let text = terminal::render(report, width);
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => write!(out, "{}", strip_str(&text)),
        _ => out.write_all(text.as_bytes()),
    }
}
