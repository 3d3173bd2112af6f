//! The cost of following a log that grows by 2,000 lines a second, and one that does not grow.
//!
//! mtail, the exporter, and a second exporter that also sends every span run at once, each on its
//! own copy of the log. The clock starts once all are up. Under load it stops after the scrape that
//! shows every line, so that no work can be put off. The idle time follows, with no scrape, once
//! the programs have had a moment to save their state.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Bench, IDLE_TIME, SETTLING_TIME, millis};
use crate::daemon::Daemon;
use crate::exporter::await_totals;
use crate::growing::GrowingLog;
use crate::page::MTAIL_TOTALS;
use crate::receiver::Receiver;
use crate::table::{ResultTable, Row};

const LINES_PER_SECOND: u32 = 2000;
const BUSY_TIME: Duration = Duration::from_secs(30);
/// The goals for CPU time, as shares of mtail's.
const BUSY_GOAL: f64 = 0.2;
const IDLE_GOAL: f64 = 0.5;
const MEMORY_GOAL_MIB: f64 = 15.0;
/// mtail looks at a log four times a second.
const MTAIL_DELAY: Duration = Duration::from_millis(400);

pub fn add(bench: &Bench, table: &mut ResultTable) {
    table.add("following", || measure(bench));
}

fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let receiver = Receiver::start()?;
    let mut log = GrowingLog::new(bench.inputs.seed);
    let scratch = &bench.exporter.scratch;
    let mut mtail = log.share(scratch, |path| bench.mtail.follow(path))?;
    let mut counting = log.share(scratch, |path| bench.exporter.follow(path, None))?;
    let mut exporting = log.share(scratch, |path| bench.exporter.follow(path, Some(&receiver)))?;

    let started = CpuTimes::read(&mtail, &counting, &exporting)?;
    log.trickle(LINES_PER_SECOND, BUSY_TIME)?;
    sleep(MTAIL_DELAY);
    let truth = log.truth();
    mtail
        .wait_for(MTAIL_DELAY, |mtail| {
            mtail.scrape()?.check(MTAIL_TOTALS, &[truth])
        })
        .context("mtail")?;
    await_totals(&mut counting, truth, None)?;
    // The clocks of these two stop before the wait for spans.
    let mtail_cpu = mtail.usage()?.cpu;
    let counting_cpu = counting.usage()?.cpu;
    await_totals(&mut exporting, truth, Some(&receiver))?;
    let loaded = CpuTimes {
        mtail: mtail_cpu,
        counting: counting_cpu,
        exporting: exporting.usage()?.cpu,
    };

    sleep(SETTLING_TIME);
    let settled = CpuTimes::read(&mtail, &counting, &exporting)?;
    sleep(IDLE_TIME);
    let ended = CpuTimes::read(&mtail, &counting, &exporting)?;

    let busy = loaded.since(started);
    let idle = ended.since(settled);
    let mtail_mib = mtail.usage()?.peak_mib();
    Ok(vec![
        cpu_row("cpu", busy.counting, busy.mtail, BUSY_TIME).at_most(BUSY_GOAL),
        cpu_row("cpu-otlp", busy.exporting, busy.mtail, BUSY_TIME),
        cpu_row("idle-cpu", idle.counting, idle.mtail, IDLE_TIME).at_most(IDLE_GOAL),
        cpu_row("idle-cpu-otlp", idle.exporting, idle.mtail, IDLE_TIME).at_most(IDLE_GOAL),
        memory_row("memory", counting.usage()?.peak_mib(), mtail_mib),
        memory_row("memory-otlp", exporting.usage()?.peak_mib(), mtail_mib),
    ])
}

/// The CPU time of each of the three programs.
#[derive(Clone, Copy)]
struct CpuTimes {
    mtail: Duration,
    counting: Duration,
    exporting: Duration,
}

impl CpuTimes {
    fn read(mtail: &Daemon, counting: &Daemon, exporting: &Daemon) -> Result<Self> {
        Ok(Self {
            mtail: mtail.usage()?.cpu,
            counting: counting.usage()?.cpu,
            exporting: exporting.usage()?.cpu,
        })
    }

    fn since(self, earlier: Self) -> Self {
        Self {
            mtail: self.mtail - earlier.mtail,
            counting: self.counting - earlier.counting,
            exporting: self.exporting - earlier.exporting,
        }
    }
}

fn cpu_row(part: &'static str, ours: Duration, mtail: Duration, elapsed: Duration) -> Row {
    Row::new(part, format!("{} in {elapsed:?}", millis(ours))).against(
        format!("mtail {}", millis(mtail)),
        ours.div_duration_f64(mtail),
    )
}

fn memory_row(part: &'static str, ours: f64, mtail: f64) -> Row {
    Row::new(part, format!("{ours:.1} MiB"))
        .against(format!("mtail {mtail:.1} MiB"), ours / mtail)
        .goal(format!("≤ {MEMORY_GOAL_MIB} MiB"), ours <= MEMORY_GOAL_MIB)
}
