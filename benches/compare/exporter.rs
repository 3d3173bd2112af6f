//! The exporter's commands, each run as a user would and checked against what the generator wrote.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::daemon::Daemon;
use crate::duckdb::Totals;
use crate::generate::Truth;
use crate::inputs::Input;
use crate::page::{EXPORTER_TOTALS, MetricsPage, RECORDS, ensure_equal};
use crate::receiver::{Receiver, certain_spans};
use crate::usage::{Usage, measure};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const SCRAPE_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub enum Job {
    Replay,
    /// From the start of the process until its first scrape shows the whole log.
    Run,
    ReplayWithSpans,
    RunWithSpans,
    Report,
    /// `replay --backfill`, into a file.
    Backfill,
}

impl Job {
    pub fn name(self) -> &'static str {
        match self {
            Self::Replay => "replay",
            Self::Run => "run",
            Self::ReplayWithSpans => "replay-otlp",
            Self::RunWithSpans => "run-otlp",
            Self::Report => "report",
            Self::Backfill => "backfill",
        }
    }
}

pub struct Exporter {
    pub binary: PathBuf,
    pub scratch: PathBuf,
}

impl Exporter {
    /// The command does not get the caller's environment, where an `OTEL_*` variable would send
    /// spans elsewhere.
    fn command(&self, name: &str, path: &Path) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .env_clear()
            .env("TMPDIR", &self.scratch)
            .arg(name)
            .arg(path);
        command
    }

    pub fn perform(&self, job: Job, input: &Input) -> Result<Usage> {
        match job {
            Job::Replay => self.replay(input, &[]).map(|(usage, _)| usage),
            Job::Run => self.catch_up(input, None),
            Job::ReplayWithSpans => {
                let receiver = Receiver::start()?;
                let (usage, page) = self.replay(input, &[receiver.flag()])?;
                receiver.check(&input.truth, &page)?;
                Ok(usage)
            }
            Job::RunWithSpans => self.catch_up(input, Some(&Receiver::start()?)),
            Job::Report => self.report(input),
            Job::Backfill => self.backfill(input),
        }
    }

    pub fn replay(&self, input: &Input, flags: &[String]) -> Result<(Usage, MetricsPage)> {
        let (usage, page) = measure(
            self.command("replay", &input.path)
                .arg("--metrics=-")
                .args(flags),
        )?;
        let page = MetricsPage(page);
        page.check(EXPORTER_TOTALS, &[&input.truth])?;
        Ok((usage, page))
    }

    fn backfill(&self, input: &Input) -> Result<Usage> {
        let history = tempfile::NamedTempFile::new_in(&self.scratch)?;
        let (usage, _) =
            self.replay(input, &[format!("--backfill={}", history.path().display())])?;
        let mut last_values = HashMap::new();
        for line in BufReader::new(File::open(history.path())?).lines() {
            if let Some(sample) = line?.strip_prefix(RECORDS) {
                let [series, value, _time] = sample.split(' ').collect::<Vec<_>>()[..] else {
                    bail!("odd sample {sample}")
                };
                last_values.insert(series.to_owned(), value.parse::<f64>()?);
            } else if !last_values.is_empty() {
                break;
            }
        }
        ensure_equal(
            "lines at the end of the history",
            last_values.values().sum(),
            input.truth.records as f64,
        )?;
        Ok(usage)
    }

    fn report(&self, input: &Input) -> Result<Usage> {
        let (usage, report) = measure(self.command("report", &input.path).arg("--json"))?;
        let report: Value = serde_json::from_str(&report)?;
        let server = &report["apiservers"][0];
        let count = |seen: &Value| seen["count"].as_f64().unwrap_or_default();
        let lines = server["lines"]
            .as_object()
            .context("the report counts no lines")?;
        ensure_equal(
            "lines",
            lines.values().map(count).sum(),
            input.truth.records as f64,
        )?;
        let traces = count(&server["slow_requests"]) + count(&server["other_traces"]);
        ensure_equal("traces", traces, input.truth.traces as f64)?;
        Ok(usage)
    }

    /// The report on the audit log of one apiserver.
    pub fn report_requests(&self, logs: &Path) -> Result<(Usage, Totals)> {
        let (usage, report) = measure(self.command("report", logs).arg("--json"))?;
        let report: Value = serde_json::from_str(&report)?;
        let traffic = &report["apiservers"][0]["traffic"];
        let user = |row: &Value| Some((row["name"].as_str()?.to_owned(), row["count"].as_u64()?));
        let users = traffic["users"].as_array().context("it names no users")?;
        let totals = Totals {
            users: users.iter().filter_map(user).collect(),
            errors: traffic["errors"]["count"].as_u64().unwrap_or_default(),
        };
        Ok((usage, totals))
    }

    fn catch_up(&self, input: &Input, receiver: Option<&Receiver>) -> Result<Usage> {
        let mut daemon = self.follow(&input.path, receiver)?;
        await_totals(&mut daemon, &input.truth, receiver)?;
        daemon.usage()
    }

    /// A daemon whose address is that of the live page.
    pub fn serve_page(&self, logs: &Path) -> Result<Daemon> {
        Daemon::start(&self.scratch, |address, folder| {
            let mut command = self.command("run", logs);
            command
                .arg("--web.listen-address=127.0.0.1:0")
                .arg(format!("--ui.listen-address={address}"))
                .arg("--state-dir")
                .arg(folder);
            command
        })
    }

    /// Returns once the exporter has read what the logs hold.
    pub fn follow(&self, logs: &Path, receiver: Option<&Receiver>) -> Result<Daemon> {
        let mut daemon = Daemon::start(&self.scratch, |address, folder| {
            let mut command = self.command("run", logs);
            command
                .arg(format!("--web.listen-address={address}"))
                .arg("--state-dir")
                .arg(folder);
            command.args(receiver.map(Receiver::flag));
            command
        })?;
        daemon.wait_for(POLL_INTERVAL, |daemon| daemon.get("/-/ready"))?;
        Ok(daemon)
    }
}

/// Scrapes as seldom as it can, since scrapes are charged to the exporter.
pub fn await_totals(daemon: &mut Daemon, truth: &Truth, receiver: Option<&Receiver>) -> Result<()> {
    if let Some(receiver) = receiver {
        let certain = certain_spans(truth);
        daemon.wait_for(POLL_INTERVAL, |_| {
            ensure_equal(
                "spans",
                receiver.spans().min(certain) as f64,
                certain as f64,
            )
        })?;
    }
    daemon.wait_for(SCRAPE_INTERVAL, |daemon| {
        let page = daemon.scrape()?;
        page.check(EXPORTER_TOTALS, &[truth])?;
        if let Some(receiver) = receiver {
            receiver.check(truth, &page)?;
        }
        Ok(())
    })
}
