//! One exporter on a node with 200 apiservers, as a hosted control plane has, against one with a single apiserver.
//!
//! The same amount of log lies in the kubelet's folders, in one file or in 200. Time runs until the exporter is ready,
//! and leaves out the scrape, which has a row of its own. Memory is taken before the scrapes and after them.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Bench, IDLE_TIME, SETTLING_TIME, TOLERANCE, millis, percentile};
use crate::daemon::Daemon;
use crate::page::{EXPORTER_TOTALS, same};
use crate::table::{Row, Table};
use crate::usage::Usage;

const MANY: u64 = 200;
const SCRAPES: usize = 5;

struct Node {
    daemon: Daemon,
    caught_up: Usage,
    scrape: Duration,
    page_bytes: usize,
}

pub fn add(bench: &Bench, table: &mut Table) {
    table.add("200-apiservers", || {
        let nodes = [start(bench, MANY)?, start(bench, 1)?];
        sleep(SETTLING_TIME);
        let settled = [nodes[0].daemon.usage()?, nodes[1].daemon.usage()?];
        sleep(IDLE_TIME);
        let idle = [
            nodes[0].daemon.usage()?.cpu - settled[0].cpu,
            nodes[1].daemon.usage()?.cpu - settled[1].cpu,
        ];

        let time_row = |part, [many, one]: [Duration; 2], note: String| {
            let row = Row::new(part, format!("{} {note}", millis(many)));
            row.against(
                format!("{} with one", millis(one)),
                many.div_duration_f64(one),
            )
        };
        let memory_row = |part, usages: [Usage; 2]| {
            let [many, one] = usages.map(Usage::peak_mib);
            let each = (many - one) * 1024.0 / (MANY - 1) as f64;
            Row::new(part, format!("{many:.1} MiB, {each:.0} KiB for each more"))
                .against(format!("{one:.1} MiB with one"), many / one)
        };
        let caught_up = nodes.each_ref().map(|node| node.caught_up);
        let page = format!("for a page of {:.1} MB", nodes[0].page_bytes as f64 / 1e6);
        Ok(vec![
            time_row(
                "time",
                caught_up.map(|usage| usage.cpu),
                format!("for {} MB", bench.megabytes),
            )
            .at_most(TOLERANCE),
            memory_row("memory", caught_up),
            memory_row("memory-scraped", settled),
            time_row("idle-cpu", idle, format!("in {IDLE_TIME:?}")),
            time_row("scrape", nodes.each_ref().map(|node| node.scrape), page),
        ])
    });
}

fn start(bench: &Bench, apiservers: u64) -> Result<Node> {
    let (glob, logs) = bench.inputs.pods(apiservers, bench.megabytes)?;
    let truths: Vec<_> = logs.iter().map(|log| &log.truth).collect();
    let mut last = None;
    let caught_up = Usage::best_of(bench.runs, || {
        last = None;
        let daemon = bench.exporter.follow(&glob, None)?;
        let (usage, page) = (daemon.usage()?, daemon.scrape()?);
        page.check(EXPORTER_TOTALS, &truths)?;
        same(
            "apiservers",
            page.sum("apiserver_log_apiserver_info"),
            apiservers as f64,
        )?;
        last = Some((daemon, page.0.len()));
        Ok(usage)
    })?;
    let (daemon, page_bytes) = last.expect("at least one run");
    let scrapes = (0..SCRAPES).map(|_| {
        let asked = Instant::now();
        daemon.scrape().map(|_| asked.elapsed())
    });
    let scrape = percentile(&scrapes.collect::<Result<Vec<_>>>()?, 50);
    Ok(Node {
        daemon,
        caught_up,
        scrape,
        page_bytes,
    })
}
