//! How soon a written line shows in `/metrics`, and how long a scrape takes, by the wall clock.
//!
//! After a megabyte of log, which makes a usual page, one event is written and the program is
//! scraped until it shows. A random pause between events keeps them out of step with any polling. A
//! scrape is a new connection, uncompressed.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Bench, millis, percentile};
use crate::daemon::Daemon;
use crate::growing::GrowingLog;
use crate::inputs::MB;
use crate::page::{EXPORTER_TOTALS, MTAIL_TOTALS, RECORDS, Total, ensure_equal};
use crate::table::{ResultTable, Row};

const EVENTS: usize = 100;
const LONGEST_PAUSE_MILLIS: u64 = 50;
const SCRAPE_GOAL: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Timings {
    delays: Vec<Duration>,
    scrapes: Vec<Duration>,
    seen_at_once: usize,
    series: usize,
}

pub fn add(bench: &Bench, table: &mut ResultTable) {
    table.add("freshness", || {
        let ours = time(bench, EXPORTER_TOTALS, |path| {
            bench.exporter.follow(path, None)
        })?;
        let theirs = time(bench, MTAIL_TOTALS, |path| bench.mtail.follow(path))?;

        let delay = percentile(&ours.delays, 99);
        let their_delay = percentile(&theirs.delays, 99);
        let figure = format!(
            "{} p99; {} of {EVENTS} in the next scrape",
            millis(delay),
            ours.seen_at_once
        );
        let delay_row = Row::new("write-to-metrics", figure)
            .against(
                format!("mtail {}", millis(their_delay)),
                delay.div_duration_f64(their_delay),
            )
            .goal("all in the next scrape", ours.seen_at_once == EVENTS);

        let scrape = percentile(&ours.scrapes, 50);
        let their_scrape = percentile(&theirs.scrapes, 50);
        let slow = percentile(&ours.scrapes, 99);
        let figure = format!(
            "{} median, {} p99, {} series",
            millis(scrape),
            millis(slow),
            ours.series
        );
        let against = format!("mtail {}, {} series", millis(their_scrape), theirs.series);
        let scrape_row = Row::new("scrape", figure)
            .against(against, scrape.div_duration_f64(their_scrape))
            .goal(format!("p99 < {SCRAPE_GOAL:?}"), slow < SCRAPE_GOAL);
        Ok(vec![delay_row, scrape_row])
    });
}

fn time(
    bench: &Bench,
    totals: &[Total],
    follow: impl FnOnce(&Path) -> Result<Daemon>,
) -> Result<Timings> {
    let mut log = GrowingLog::new(bench.inputs.seed);
    let mut daemon = log.share(&bench.exporter.scratch, follow)?;
    log.append(MB)?;
    daemon.wait_for(Duration::from_millis(100), |daemon| {
        daemon.scrape()?.check(totals, &[log.truth()])
    })?;

    let mut timings = Timings::default();
    let mut pauses = fastrand::Rng::with_seed(bench.inputs.seed);
    for _ in 0..EVENTS {
        sleep(Duration::from_millis(pauses.u64(..LONGEST_PAUSE_MILLIS)));
        log.append(1)?;
        let written = Instant::now();
        let earlier_scrapes = timings.scrapes.len();
        let shown = daemon.wait_for(Duration::from_millis(2), |daemon| {
            let asked = Instant::now();
            let page = daemon.scrape()?;
            let answered = Instant::now();
            timings.scrapes.push(answered - asked);
            ensure_equal(RECORDS, page.sum(RECORDS), log.truth().records as f64)?;
            Ok(answered)
        })?;
        timings.delays.push(shown - written);
        if timings.scrapes.len() == earlier_scrapes + 1 {
            timings.seen_at_once += 1;
        }
    }
    let page = daemon.scrape()?;
    page.check(totals, &[log.truth()])?;
    Ok(Timings {
        series: page.series().count(),
        ..timings
    })
}
