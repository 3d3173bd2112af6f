//! A wider window keeps every warning and critical finding of a narrower one.

use std::collections::{BTreeMap, BTreeSet};

use apiserver_log_exporter::model::{Server, Sink};
use apiserver_log_exporter::report::Report;
use apiserver_log_exporter::summary::{Summary, Time, Window};
use apiserver_log_exporter::time::{MINUTE, SECOND};
use fastrand::Rng;
use jiff::tz::TimeZone;

use super::random_facts::{Entry, random_bursts};
use super::rows;

/// How grave each kind of finding is: 2 if critical, 1 if a warning. Notices are left out.
fn gravities(entries: &[Entry], window: Window) -> BTreeMap<String, u8> {
    let server = Server::default();
    let mut summary = Summary::new(window);
    for entry in entries {
        entry.tell(|fact| summary.accept(&server, entry.time, fact));
    }
    let report = serde_json::to_value(Report::new(summary, TimeZone::UTC)).unwrap();
    let mut gravities = BTreeMap::new();
    for finding in rows(&report["findings"]) {
        let gravity = match finding["level"].as_str().unwrap() {
            "critical" => 2,
            "warning" => 1,
            _ => continue,
        };
        gravities.insert(finding["kind"].as_str().unwrap().to_owned(), gravity);
    }
    gravities
}

#[test]
fn a_wider_window_keeps_every_warning_and_critical_finding() {
    let mut kinds_kept = BTreeSet::new();
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let entries = random_bursts(&mut rng, 4 * MINUTE);
        // The window starts on one fact, and its ends cut minutes and bursts anywhere.
        let mut since = entries[rng.usize(..entries.len())].time;
        let mut until = since + 1;
        let mut narrower = BTreeMap::<String, u8>::new();
        for step in [1, 5, 20, 60, 200, 600] {
            since -= rng.i64(0..step * SECOND);
            until += rng.i64(0..step * SECOND);
            let window = Window {
                since: Some(Time(since.max(0))),
                until: Some(Time(until)),
            };
            let wider = gravities(&entries, window);
            for (kind, gravity) in narrower {
                assert!(
                    wider.get(&kind) >= Some(&gravity),
                    "seed {seed}: {kind} left {window:?}"
                );
                kinds_kept.insert(kind);
            }
            narrower = wider;
        }
    }
    for kind in [
        "flooding_client",
        "forbidden_requests",
        "server_errors",
        "slow_leader_election",
        "slow_other",
        "slow_storage",
        "slow_untraced",
        "throttling",
    ] {
        assert!(
            kinds_kept.contains(kind),
            "no log has {kind}: {kinds_kept:?}"
        );
    }
}
