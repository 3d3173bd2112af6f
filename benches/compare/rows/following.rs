//! The cost of following a log that grows by 2,000 lines a second, and one that does not grow.
//!
//! mtail, the exporter, and a second exporter that also sends every span run at once, each on its own copy of the
//! log. The clock starts once all are up. Under load it stops after the scrape that shows every line, so that no work
//! can be put off. The idle time follows, with no scrape, once the programs have had a moment to save their state.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Bench, IDLE_TIME, SETTLING_TIME, millis};
use crate::daemon::Daemon;
use crate::exporter::await_totals;
use crate::growing::GrowingLog;
use crate::page::MTAIL_TOTALS;
use crate::receiver::Receiver;
use crate::table::{Row, Table};

const LINES_PER_SECOND: u32 = 2000;
const BUSY_TIME: Duration = Duration::from_secs(30);
const MEMORY_GOAL_MIB: f64 = 15.0;
/// mtail looks at a log four times a second.
const MTAIL_DELAY: Duration = Duration::from_millis(400);

pub fn add(bench: &Bench, table: &mut Table) {
    table.add("following", || measure(bench));
}

fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let receiver = Receiver::start()?;
    let mut log = GrowingLog::new(bench.inputs.seed);
    let scratch = &bench.exporter.scratch;
    let mut mtail = log.share(scratch, |path| bench.mtail.follow(path))?;
    let mut counting = log.share(scratch, |path| bench.exporter.follow(path, None))?;
    let mut exporting = log.share(scratch, |path| bench.exporter.follow(path, Some(&receiver)))?;

    let started = cpu([&mtail, &counting, &exporting])?;
    log.trickle(LINES_PER_SECOND, BUSY_TIME)?;
    sleep(MTAIL_DELAY);
    let truth = log.truth();
    mtail
        .wait_for(MTAIL_DELAY, |mtail| {
            mtail.scrape()?.check(MTAIL_TOTALS, &[truth])
        })
        .context("mtail")?;
    await_totals(&mut counting, truth, None)?;
    let counted = [mtail.usage()?.cpu, counting.usage()?.cpu];
    await_totals(&mut exporting, truth, Some(&receiver))?;
    let loaded = [counted[0], counted[1], exporting.usage()?.cpu];

    sleep(SETTLING_TIME);
    let settled = cpu([&mtail, &counting, &exporting])?;
    sleep(IDLE_TIME);
    let ended = cpu([&mtail, &counting, &exporting])?;

    let cpu_row =
        |part, program: usize, from: [Duration; 3], to: [Duration; 3], length: Duration| {
            let [ours, theirs] = [program, 0].map(|index| to[index] - from[index]);
            let row = Row::new(part, format!("{} in {length:?}", millis(ours)));
            row.against(
                format!("mtail {}", millis(theirs)),
                ours.div_duration_f64(theirs),
            )
        };
    let baseline = mtail.usage()?.peak_mib();
    let memory_row = |part, daemon: &Daemon| -> Result<Row> {
        let peak = daemon.usage()?.peak_mib();
        let row = Row::new(part, format!("{peak:.1} MiB"))
            .against(format!("mtail {baseline:.1} MiB"), peak / baseline);
        Ok(row.goal(format!("≤ {MEMORY_GOAL_MIB} MiB"), peak <= MEMORY_GOAL_MIB))
    };
    Ok(vec![
        cpu_row("cpu", 1, started, loaded, BUSY_TIME).at_most(0.2),
        cpu_row("cpu-otlp", 2, started, loaded, BUSY_TIME),
        cpu_row("idle-cpu", 1, settled, ended, IDLE_TIME).at_most(0.5),
        cpu_row("idle-cpu-otlp", 2, settled, ended, IDLE_TIME).at_most(0.5),
        memory_row("memory", &counting)?,
        memory_row("memory-otlp", &exporting)?,
    ])
}

fn cpu([first, second, third]: [&Daemon; 3]) -> Result<[Duration; 3]> {
    Ok([first.usage()?.cpu, second.usage()?.cpu, third.usage()?.cpu])
}
