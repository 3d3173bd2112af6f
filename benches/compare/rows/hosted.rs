//! One exporter on a node with 200 apiservers, as a hosted control plane has, against one with a
//! single apiserver.
//!
//! The same amount of log lies in the kubelet's folders, in one file or in 200. Time runs until the
//! exporter is ready, and leaves out the scrape, which has a row of its own. Memory is taken before
//! the scrapes and after them.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Bench, IDLE_TIME, SETTLING_TIME, TOLERANCE, millis, percentile};
use crate::daemon::Daemon;
use crate::page::{EXPORTER_TOTALS, ensure_equal};
use crate::table::{ResultTable, Row};
use crate::usage::Usage;

const MANY: u64 = 200;
const SCRAPES: usize = 5;

struct Node {
    daemon: Daemon,
    caught_up: Usage,
    scrape: Duration,
    page_bytes: usize,
}

pub fn add(bench: &Bench, table: &mut ResultTable) {
    table.add("200-apiservers", || measure(bench));
}

fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let many = start(bench, MANY)?;
    let one = start(bench, 1)?;
    sleep(SETTLING_TIME);
    let many_settled = many.daemon.usage()?;
    let one_settled = one.daemon.usage()?;
    sleep(IDLE_TIME);
    let many_idle = many.daemon.usage()?.cpu - many_settled.cpu;
    let one_idle = one.daemon.usage()?.cpu - one_settled.cpu;

    let for_logs = format!("for {} MB", bench.megabytes);
    let for_page = format!("for a page of {:.1} MB", many.page_bytes as f64 / 1e6);
    Ok(vec![
        time_row("time", many.caught_up.cpu, one.caught_up.cpu, &for_logs).at_most(TOLERANCE),
        memory_row("memory", many.caught_up, one.caught_up),
        memory_row("memory-scraped", many_settled, one_settled),
        time_row(
            "idle-cpu",
            many_idle,
            one_idle,
            &format!("in {IDLE_TIME:?}"),
        ),
        time_row("scrape", many.scrape, one.scrape, &for_page),
    ])
}

fn time_row(part: &'static str, many: Duration, one: Duration, note: &str) -> Row {
    Row::new(part, format!("{} {note}", millis(many))).against(
        format!("{} with one", millis(one)),
        many.div_duration_f64(one),
    )
}

fn memory_row(part: &'static str, many: Usage, one: Usage) -> Row {
    let many = many.peak_mib();
    let one = one.peak_mib();
    let each = (many - one) * 1024.0 / (MANY - 1) as f64;
    Row::new(part, format!("{many:.1} MiB, {each:.0} KiB for each more"))
        .against(format!("{one:.1} MiB with one"), many / one)
}

fn start(bench: &Bench, apiservers: u64) -> Result<Node> {
    let (glob, logs) = bench.inputs.pods(apiservers, bench.megabytes)?;
    let truths: Vec<_> = logs.iter().map(|log| &log.truth).collect();
    let mut last = None;
    let caught_up = Usage::best_of(bench.runs, || {
        // This ends the daemon of the previous run.
        last = None;
        let daemon = bench.exporter.follow(&glob, None)?;
        let usage = daemon.usage()?;
        let page = daemon.scrape()?;
        page.check(EXPORTER_TOTALS, &truths)?;
        ensure_equal(
            "apiservers",
            page.sum("apiserver_log_apiserver_info"),
            apiservers as f64,
        )?;
        last = Some((daemon, page.0.len()));
        Ok(usage)
    })?;
    let (daemon, page_bytes) = last.expect("at least one run");
    let mut scrapes = Vec::new();
    for _ in 0..SCRAPES {
        let asked = Instant::now();
        let _page = daemon.scrape()?;
        scrapes.push(asked.elapsed());
    }
    let scrape = percentile(&scrapes, 50);
    Ok(Node {
        daemon,
        caught_up,
        scrape,
        page_bytes,
    })
}
