//! Megabytes of log for a second of CPU, with the file in the page cache and the start of the process included.
//!
//! The bytes are those of the file after unzipping, envelopes included. mtail reads only the plain logs, and only for
//! metrics. Rows with 1% trace lines stand against its rate on that plain log, all others against its rate at 70%.
//! `--backfill` writes to a file, whose size follows the time that the log spans: nearly two hours for 100 MB.

use std::collections::HashMap;

use anyhow::Result;

use super::Bench;
use crate::exporter::Job;
use crate::inputs::Kind;
use crate::table::{Row, Table};
use crate::usage::Usage;

/// What is run, on which log, against mtail on which log, and how many times faster it should be.
const CASES: [(Job, Kind, Kind, f64); 16] = [
    (Job::Replay, Kind::PLAIN_70, Kind::PLAIN_70, 20.0),
    (Job::Run, Kind::PLAIN_70, Kind::PLAIN_70, 20.0),
    (Job::Replay, Kind::PLAIN_1, Kind::PLAIN_1, 20.0),
    (Job::Run, Kind::PLAIN_1, Kind::PLAIN_1, 20.0),
    (Job::Replay, Kind::CRI_70, Kind::PLAIN_70, 15.0),
    (Job::Run, Kind::CRI_70, Kind::PLAIN_70, 15.0),
    (Job::Replay, Kind::CRI_1, Kind::PLAIN_1, 15.0),
    (Job::Run, Kind::CRI_1, Kind::PLAIN_1, 15.0),
    (Job::ReplayWithSpans, Kind::PLAIN_70, Kind::PLAIN_70, 4.0),
    (Job::RunWithSpans, Kind::PLAIN_70, Kind::PLAIN_70, 4.0),
    (Job::Replay, Kind::JSON, Kind::PLAIN_70, 5.0),
    (Job::Replay, Kind::AUDIT, Kind::PLAIN_70, 5.0),
    (Job::Replay, Kind::VERBOSE, Kind::PLAIN_70, 5.0),
    (Job::Replay, Kind::GZIP, Kind::PLAIN_70, 5.0),
    (Job::Report, Kind::PLAIN_70, Kind::PLAIN_70, 5.0),
    (Job::Backfill, Kind::PLAIN_70, Kind::PLAIN_70, 5.0),
];

pub fn add(bench: &Bench, table: &mut Table) {
    let mut baselines = HashMap::new();
    for (job, kind, plain, goal) in CASES {
        table.add(&format!("throughput/{}/{}", job.name(), kind.name), || {
            let input = bench.inputs.log(kind, bench.megabytes)?;
            let usage = Usage::best_of(bench.runs, || bench.exporter.perform(job, &input))?;
            let rate = usage.megabytes_per_second(input.truth.bytes);
            if !baselines.contains_key(plain.name) {
                baselines.insert(plain.name, mtail_rate(bench, plain)?);
            }
            let baseline = baselines[plain.name];
            let row = Row::new("", format!("{rate:.0} MB/s, {:.1} MiB", usage.peak_mib()));
            Ok(vec![
                row.against(format!("mtail {baseline:.1} MB/s"), rate / baseline)
                    .at_least(goal),
            ])
        });
    }
}

fn mtail_rate(bench: &Bench, kind: Kind) -> Result<f64> {
    let input = bench.inputs.log(kind, bench.megabytes)?;
    Ok(Usage::best_of(bench.runs, || bench.mtail.read(&input))?
        .megabytes_per_second(input.truth.bytes))
}
