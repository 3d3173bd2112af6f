//! Megabytes of log for a second of CPU, with the file in the page cache and the start of the
//! process included.
//!
//! The bytes are those of the file after unzipping, envelopes included. mtail reads only the plain
//! logs, and only for metrics. Rows with 1% trace lines stand against its rate on that plain log,
//! all others against its rate at 70%. `--backfill` writes to a file, whose size follows the time
//! that the log spans: nearly two hours for 100 MB.

use std::collections::HashMap;

use anyhow::Result;

use super::Bench;
use crate::exporter::Job;
use crate::inputs::LogKind;
use crate::table::{ResultTable, Row};
use crate::usage::Usage;

struct Case {
    job: Job,
    log: LogKind,
    /// The log on which mtail's rate is taken.
    mtail_log: LogKind,
    /// How many times faster than mtail the job should be.
    goal: f64,
}

impl Case {
    const fn new(job: Job, log: LogKind, mtail_log: LogKind, goal: f64) -> Self {
        Self {
            job,
            log,
            mtail_log,
            goal,
        }
    }
}

const CASES: [Case; 16] = [
    Case::new(Job::Replay, LogKind::PLAIN_70, LogKind::PLAIN_70, 20.0),
    Case::new(Job::Run, LogKind::PLAIN_70, LogKind::PLAIN_70, 20.0),
    Case::new(Job::Replay, LogKind::PLAIN_1, LogKind::PLAIN_1, 20.0),
    Case::new(Job::Run, LogKind::PLAIN_1, LogKind::PLAIN_1, 20.0),
    Case::new(Job::Replay, LogKind::CRI_70, LogKind::PLAIN_70, 15.0),
    Case::new(Job::Run, LogKind::CRI_70, LogKind::PLAIN_70, 15.0),
    Case::new(Job::Replay, LogKind::CRI_1, LogKind::PLAIN_1, 15.0),
    Case::new(Job::Run, LogKind::CRI_1, LogKind::PLAIN_1, 15.0),
    Case::new(
        Job::ReplayWithSpans,
        LogKind::PLAIN_70,
        LogKind::PLAIN_70,
        4.0,
    ),
    Case::new(Job::RunWithSpans, LogKind::PLAIN_70, LogKind::PLAIN_70, 4.0),
    Case::new(Job::Replay, LogKind::JSON, LogKind::PLAIN_70, 5.0),
    Case::new(Job::Replay, LogKind::AUDIT, LogKind::PLAIN_70, 5.0),
    Case::new(Job::Replay, LogKind::VERBOSE, LogKind::PLAIN_70, 5.0),
    Case::new(Job::Replay, LogKind::GZIP, LogKind::PLAIN_70, 5.0),
    Case::new(Job::Report, LogKind::PLAIN_70, LogKind::PLAIN_70, 5.0),
    Case::new(Job::Backfill, LogKind::PLAIN_70, LogKind::PLAIN_70, 5.0),
];

pub fn add(bench: &Bench, table: &mut ResultTable) {
    let mut baselines = HashMap::new();
    for Case {
        job,
        log,
        mtail_log,
        goal,
    } in CASES
    {
        table.add(&format!("throughput/{}/{}", job.name(), log.name), || {
            let input = bench.inputs.log(log, bench.megabytes)?;
            let usage = Usage::best_of(bench.runs, || bench.exporter.perform(job, &input))?;
            let rate = usage.megabytes_per_second(input.truth.bytes);
            if !baselines.contains_key(mtail_log.name) {
                baselines.insert(mtail_log.name, mtail_rate(bench, mtail_log)?);
            }
            let baseline = baselines[mtail_log.name];
            let row = Row::new("", format!("{rate:.0} MB/s, {:.1} MiB", usage.peak_mib()));
            Ok(vec![
                row.against(format!("mtail {baseline:.1} MB/s"), rate / baseline)
                    .at_least(goal),
            ])
        });
    }
}

fn mtail_rate(bench: &Bench, kind: LogKind) -> Result<f64> {
    let input = bench.inputs.log(kind, bench.megabytes)?;
    let usage = Usage::best_of(bench.runs, || bench.mtail.read(&input))?;
    Ok(usage.megabytes_per_second(input.truth.bytes))
}
