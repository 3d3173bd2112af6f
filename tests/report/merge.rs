//! However the facts are divided among summaries, and however the servers interleave, the merged
//! report is the same.

use apiserver_log_exporter::model::{Server, Sink};
use apiserver_log_exporter::report::{Report, page};
use apiserver_log_exporter::summary::{Summary, Time, Window};
use apiserver_log_exporter::time::SECOND;
use fastrand::Rng;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::random_facts::{Entry, Shape, random_log};
use super::{embedded, rows, sum};

struct Log {
    server: Server,
    entries: Vec<Entry>,
}

/// Some of the servers share a name, and so are one apiserver.
fn random_logs(rng: &mut Rng, count: usize, names: usize, shape: Shape) -> Vec<Log> {
    let log = |id| Log {
        server: Server {
            id,
            rank: (id / 2, id % 2),
            name: format!("cp-{}", rng.usize(..names)).into(),
            ..Server::default()
        },
        entries: random_log(rng, shape),
    };
    (0..count).map(log).collect()
}

fn one_after_another(logs: &[Log], window: Window) -> Summary {
    let mut summary = Summary::new(window);
    for log in logs {
        for entry in &log.entries {
            entry.tell(|fact| summary.accept(&log.server, entry.time, fact));
        }
    }
    summary
}

/// Interleaves the logs at random. Each log moves on to a later summary at random points, and the
/// summaries are merged in a random grouping.
fn divided_and_merged(rng: &mut Rng, logs: &[Log], window: Window) -> Summary {
    let parts = rng.usize(1..6);
    let mut summaries: Vec<_> = (0..parts).map(|_| Summary::new(window)).collect();
    let mut unread = Vec::new();
    for log in logs {
        let mut targets: Vec<_> = log.entries.iter().map(|_| rng.usize(..parts)).collect();
        if rng.bool() {
            targets.fill(rng.usize(..parts));
        }
        targets.sort_unstable();
        unread.push((&log.server, log.entries.iter().zip(targets)));
    }
    while !unread.is_empty() {
        let index = rng.usize(..unread.len());
        let (server, entries) = &mut unread[index];
        match entries.next() {
            Some((entry, part)) => {
                entry.tell(|fact| summaries[part].accept(server, entry.time, fact))
            }
            None => drop(unread.swap_remove(index)),
        }
    }
    while summaries.len() > 1 {
        let index = rng.usize(1..summaries.len());
        let later = summaries.remove(index);
        summaries[index - 1].merge(later);
    }
    summaries.remove(0)
}

/// The page's data, which holds the whole JSON and the timeline.
fn data(summary: Summary) -> Value {
    let mut html = Vec::new();
    let report = Report::new(summary, TimeZone::UTC);
    page::write(Some(&report), &page::Setting::default(), &mut html).unwrap();
    embedded(&String::from_utf8(html).unwrap())
}

#[test]
fn below_the_bounds_merged_summaries_give_the_same_report() {
    let shape = Shape {
        entries: 60,
        names: 4,
    };
    let mut stalls_with_clients = 0;
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(1..6);
        let logs = random_logs(&mut rng, count, 3, shape);
        let mut window = Window::default();
        if rng.bool() {
            window.since = Some(Time(rng.i64(0..3) * SECOND));
            window.until = Some(Time(rng.i64(3..8) * SECOND));
        }
        let whole = data(one_after_another(&logs, window));
        let merged = data(divided_and_merged(&mut rng, &logs, window));
        assert_eq!(merged, whole, "seed {seed}");
        let stalls = rows(&whole["report"]["stalls"]).iter();
        stalls_with_clients += stalls.filter(|stall| stall["clients"] != json!([])).count();
    }
    assert!(
        stalls_with_clients > 100,
        "the logs are too dull to show much"
    );
}

#[test]
fn above_the_bounds_merged_summaries_give_the_same_totals_and_events() {
    let mut rng = Rng::with_seed(1);
    let shape = Shape {
        entries: 50,
        names: 1000,
    };
    let logs = random_logs(&mut rng, 320, 10_000, shape);
    let whole = data(one_after_another(&logs, Window::default()));
    let left_out = &whole["report"]["left_out"];
    assert_eq!(left_out["table_rows"], true);
    assert!(left_out["traced_requests"] != 0 && left_out["stalls"] != 0);
    assert_eq!(whole["report"]["apiservers"][256]["name"], "other");

    for _ in 0..2 {
        let merged = data(divided_and_merged(&mut rng, &logs, Window::default()));
        assert_eq!(totals(&merged), totals(&whole));
    }
}

/// What stays exact above the bounds.
fn totals(data: &Value) -> Value {
    let report = &data["report"];
    let over_apiservers = |pointer: &str| -> u64 {
        let apiservers = rows(&report["apiservers"]).iter();
        let tables = apiservers.filter_map(|apiserver| apiserver.pointer(pointer));
        tables.map(|table| sum(table, "count")).sum()
    };
    let traced = rows(&report["requests"])
        .iter()
        .filter(|work| work["source"] == "trace");
    json!({
        "apiservers": super::column(&report["apiservers"], "name"),
        "slow_clients": over_apiservers("/slow_clients"),
        "slow_resources": over_apiservers("/slow_resources"),
        "failed_open": over_apiservers("/webhooks/failed_open"),
        "traced_requests": traced.map(|work| &work["trace_id"]).collect::<Vec<_>>(),
        "stalls": super::column(&report["stalls"], "trace_id"),
        "marks": sum(&data["timeline"]["marks"]["cells"], "count"),
        "left_out": report["left_out"],
        "flaws": report["flaws"],
    })
}

#[test]
fn a_server_that_takes_over_an_id_is_counted_apart() {
    let mut rng = Rng::with_seed(1);
    let mut logs = random_logs(
        &mut rng,
        2,
        10_000,
        Shape {
            entries: 60,
            names: 4,
        },
    );
    let with_own_ids = data(one_after_another(&logs, Window::default()));
    logs[1].server.id = logs[0].server.id;
    assert_eq!(
        data(one_after_another(&logs, Window::default())),
        with_own_ids
    );
}
