//! The daemon on the logs of a control plane in trouble, beside mtail on the same log.
//!
//! Memory is compared with that for a tenth of the log, and should not have grown.

use super::{Bench, TOLERANCE};
use crate::exporter::Job;
use crate::inputs::LogKind;
use crate::table::{ResultTable, Row};
use crate::usage::Usage;

pub fn add(bench: &Bench, table: &mut ResultTable) {
    for (kind, mtail) in [
        (LogKind::ETCD, &bench.etcd_mtail),
        (LogKind::STORM, &bench.mtail),
        (LogKind::DISTINCT_ERRORS, &bench.mtail),
    ] {
        table.add(&format!("trouble/{}", kind.name), || {
            let run =
                |input| Usage::best_of(bench.runs, || bench.exporter.perform(Job::Run, input));
            let tenth = bench.megabytes.div_ceil(10);
            let short_input = bench.inputs.log(kind, tenth)?;
            let input = bench.inputs.log(kind, bench.megabytes)?;
            let short = run(&short_input)?;
            let own = run(&input)?;
            let peer = Usage::best_of(bench.runs, || mtail.read(&input))?;
            let [rate, baseline] =
                [own, peer].map(|usage| usage.megabytes_per_second(input.truth.bytes));
            Ok(vec![
                Row::new("time", format!("{rate:.0} MB/s"))
                    .against(
                        format!("mtail {baseline:.1} MB/s, {:.1} MiB", peer.peak_mib()),
                        rate / baseline,
                    )
                    .at_least(5.0),
                Row::new("memory", format!("{:.1} MiB", own.peak_mib()))
                    .against(
                        format!("{:.1} MiB for {tenth} MB", short.peak_mib()),
                        own.peak_mib() / short.peak_mib(),
                    )
                    .at_most(TOLERANCE),
            ])
        });
    }
}
