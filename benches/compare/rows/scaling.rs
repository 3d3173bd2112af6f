//! Each command on the plain log with 70% trace lines, and on one ten times as long.
//!
//! Time should grow in step with the input and memory not at all. Both goals leave a fifth for
//! noise.

use super::{Bench, TOLERANCE};
use crate::exporter::Job;
use crate::inputs::LogKind;
use crate::table::{ResultTable, Row};
use crate::usage::Usage;

const GROWTH: u64 = 10;

pub fn add(bench: &Bench, table: &mut ResultTable) {
    for job in [
        Job::Replay,
        Job::Run,
        Job::ReplayWithSpans,
        Job::RunWithSpans,
        Job::Report,
        Job::Backfill,
    ] {
        table.add(&format!("scaling/{}", job.name()), || {
            let measure = |megabytes| {
                let input = bench.inputs.log(LogKind::PLAIN_70, megabytes)?;
                Usage::best_of(bench.runs, || bench.exporter.perform(job, &input))
            };
            let short = bench.megabytes;
            let long = bench.megabytes * GROWTH;
            let small = measure(short)?;
            let large = measure(long)?;
            let seconds = |usage: Usage, megabytes| {
                format!("{:.2} s for {megabytes} MB", usage.cpu.as_secs_f64())
            };
            let memory =
                |usage: Usage, megabytes| format!("{:.1} MiB for {megabytes} MB", usage.peak_mib());
            Ok(vec![
                Row::new("time", seconds(large, long))
                    .against(seconds(small, short), large.cpu.div_duration_f64(small.cpu))
                    .at_most(GROWTH as f64 * TOLERANCE),
                Row::new("memory", memory(large, long))
                    .against(memory(small, short), large.peak_mib() / small.peak_mib())
                    .at_most(TOLERANCE),
            ])
        });
    }
}
