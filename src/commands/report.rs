//! `report`: saved logs to what went wrong.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use clap::CommandFactory;
use clap::error::ErrorKind;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;
use tracing::info;

use super::output::Output;
use super::saved::{self, Input, Outcome};
use crate::cli::{self, Cli};
use crate::parse::Dating;
use crate::report::{Collector, Report, Window, page, terminal};

/// Columns, where there is no terminal to ask. Wider lines are hard to read, so it is also the most.
const WIDTH: usize = 120;
/// Input that is read sooner shows no progress.
const QUICK: Duration = Duration::from_millis(500);

pub fn run(flags: &cli::Report) -> Result<()> {
    let (dating, stdout) = (flags.reading.dating(|| TimeZone::UTC), Path::new("-"));
    let Some(window) = Window::new(flags.since, flags.until, &dating.zone) else {
        misuse("--since must be earlier than --until")
    };
    if flags.json && flags.html.as_deref() == Some(stdout) {
        misuse("--json and --html - would both write to standard output: give --html a file");
    }
    let inputs = saved::open(&flags.paths, flags.reading.apiserver.as_deref())?;
    let html = flags
        .html
        .as_deref()
        .map(|path| Ok::<_, anyhow::Error>((path, Output::create(path, &inputs)?)))
        .transpose()?;

    let (mut collector, mut outcomes, progress) =
        (Collector::new(window), Vec::new(), progress(&inputs)?);
    for input in inputs {
        outcomes.push(collect(input, &dating, &mut collector, |bytes| {
            if progress.is_hidden() && progress.elapsed() > QUICK && io::stderr().is_terminal() {
                progress.set_draw_target(ProgressDrawTarget::stderr());
            }
            progress.inc(bytes as u64);
        })?);
    }
    drop(progress);

    if saved::has_records(&outcomes) {
        let report = collector.finish(dating.zone);
        if let Some((path, mut file)) = html {
            file.write(|out| page::write(&report, None, out))?;
            if path != stdout {
                info!("wrote {}; open it in a browser", path.display());
            }
        }
        if flags.json {
            Output::create(stdout, &[])?.write(|out| write_json(&report, out))?;
        } else if flags.html.is_none() {
            Output::create(stdout, &[])?.write(|out| write_text(&report, out))?;
        }
    }
    saved::judge(&outcomes)
}

/// Reads one log into a report, and notes there what could not be read.
pub fn collect(
    input: Input,
    dating: &Dating,
    collector: &mut Collector,
    mut on_bytes: impl FnMut(usize),
) -> Result<Outcome> {
    let mut sink = collector.log(input.identity.clone());
    let outcome = input.read(dating, &mut sink, |_, bytes| {
        on_bytes(bytes);
        Ok(())
    })?;
    drop(sink);
    collector.coverage(&outcome.name, outcome.coverage.clone());
    outcome
        .damage
        .iter()
        .for_each(|damage| collector.remark(damage.clone()));
    Ok(outcome)
}

fn misuse(message: &str) -> ! {
    let mut cli = Cli::command();
    cli.build();
    cli.find_subcommand_mut("report")
        .expect("report is a command")
        .error(ErrorKind::ArgumentConflict, message)
        .exit()
}

fn progress(inputs: &[Input]) -> Result<ProgressBar> {
    let size: Option<u64> = inputs.iter().map(Input::size).sum();
    let template = match size {
        Some(_) => "Reading {wide_bar} {bytes} of {total_bytes}, {eta} left",
        None => "Reading {spinner} {bytes}, {bytes_per_sec}",
    };
    let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::hidden());
    Ok(bar
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear))
}

/// JSON escapes only some of what a terminal obeys.
fn write_json(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let json = serde_json::to_string_pretty(report)?;
    json.lines()
        .try_for_each(|line| writeln!(out, "{}", crate::text::printable(line)))
}

fn write_text(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let width = terminal_size::terminal_size_of(io::stdout())
        .map_or(WIDTH, |(width, _)| usize::from(width.0).min(WIDTH));
    let text = terminal::render(report, width);
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => write!(out, "{}", strip_str(&text)),
        _ => out.write_all(text.as_bytes()),
    }
}
