//! How long the live page takes over a long log, by the clock on the wall.
//!
//! The first view reads the whole log, beside the metrics reader. Each later one is of a slightly
//! different scope, so that none is answered from the one before.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Bench, millis};
use crate::daemon::Daemon;
use crate::inputs::LogKind;
use crate::table::{ResultTable, Row};

/// The log is this many times as long as the usual one: 2 GB with `--size 50`.
const LENGTH: u64 = 40;
const RECENT_SECONDS: u32 = 15 * 60;
const VIEWS: u32 = 10;
const GOAL: Duration = Duration::from_secs(1);

pub fn add(bench: &Bench, table: &mut ResultTable) {
    table.add("live-page", || measure(bench));
}

fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let megabytes = LENGTH * bench.megabytes;
    let input = bench.inputs.log(LogKind::CRI_70, megabytes)?;
    let mut daemon = bench.exporter.serve_page(&input.path)?;
    let first = view(&mut daemon, RECENT_SECONDS)?;
    let mut slowest = Duration::ZERO;
    for extra in 1..=VIEWS {
        slowest = slowest.max(view(&mut daemon, RECENT_SECONDS + extra)?);
    }
    let later = format!("{}, the slowest of {VIEWS}", millis(slowest));
    let memory = format!("{} MiB", daemon.usage()?.peak_kib >> 10);
    Ok(vec![
        Row::new("first", format!("{} for {megabytes} MB", millis(first))),
        Row::new("last-15-minutes", later).goal("< 1 s", slowest < GOAL),
        Row::new("memory", memory),
    ])
}

fn view(daemon: &mut Daemon, seconds: u32) -> Result<Duration> {
    let began = Instant::now();
    let path = format!("/data?last={seconds}");
    let answer = daemon.wait_for(Duration::from_millis(1), |daemon| daemon.get(&path))?;
    let took = began.elapsed();
    let data: Value = serde_json::from_str(&answer)?;
    let requests = data["report"]["requests"].as_array();
    ensure!(
        !requests.context("no report")?.is_empty(),
        "the view lists no request"
    );
    Ok(took)
}
