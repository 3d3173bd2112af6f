//! The files that `replay` and `report` write.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use jiff::ToSpan;

use crate::support::page::Page;
use crate::support::{Node, Records, disk, eventually};

const COMMANDS: [&str; 4] = [
    "report --html",
    "replay --metrics",
    "replay --spans",
    "replay --backfill",
];

fn node_with_log() -> Node {
    let node = Node::new();
    disk::append(&node.path("api.log"), Records::default().some(3));
    node
}

fn read(node: &Node, name: &str) -> String {
    fs::read_to_string(node.path(name)).unwrap()
}

fn mode(node: &Node, name: &str) -> u32 {
    fs::metadata(node.path(name)).unwrap().permissions().mode() & 0o777
}

#[test]
fn output_replaces_only_an_output_of_its_own_kind() {
    for first in COMMANDS {
        let node = node_with_log();
        node.assert_exit(&format!("{first} out api.log"), 0, &[]);
        let earlier = read(&node, "out");
        for other in COMMANDS.into_iter().filter(|&other| other != first) {
            let command = format!("{other} out api.log");
            node.assert_exit(&command, 1, &["is not an earlier output of"]);
        }
        let command = format!("{first} api.log out");
        node.assert_exit(&command, 1, &["is not an earlier output of"]);
        assert_eq!(read(&node, "out"), earlier);
        node.assert_exit(&format!("{first} out api.log"), 0, &[]);
    }
}

#[test]
fn failed_or_killed_run_leaves_the_earlier_output_and_no_litter() {
    for command in COMMANDS {
        let node = node_with_log();
        node.assert_exit(&format!("{command} out api.log"), 0, &[]);
        let earlier = read(&node, "out");
        let files = disk::list(&node.path(""));
        node.assert_exit(&format!("{command} out -"), 1, &[]);
        node.assert_exit(&format!("{command} new -"), 1, &[]);
        let killed = node.spawn(&format!("{command} out -"));
        eventually("the output is open", || killed.count_open("(deleted)") > 0);
        drop(killed);
        assert_eq!(read(&node, "out"), earlier);
        assert_eq!(disk::list(&node.path("")), files);
    }
}

#[test]
fn output_keeps_its_link_and_its_mode() {
    let node = node_with_log();
    symlink("real", node.path("link")).unwrap();
    node.assert_exit("replay api.log --metrics link", 0, &[]);
    assert_eq!(mode(&node, "real"), mode(&node, "api.log"));
    disk::set_mode(&node.path("real"), 0o640);
    node.assert_exit("replay api.log --metrics link", 0, &[]);
    assert!(node.path("link").is_symlink());
    assert_eq!(mode(&node, "real"), 0o640);
}

#[test]
fn devices_are_written_directly() {
    let arguments = "replay api.log --metrics /dev/stdout --spans /dev/null --backfill /dev/null";
    let output = node_with_log().assert_exit(arguments, 0, &[]).output();
    assert!(output.starts_with("# HELP apiserver_log_"));
}

#[test]
fn wrong_path_fails_before_the_input_ends() {
    let node = Node::new();
    for outputs in ["missing/out", ".", "out --spans ./out"] {
        let mut exporter = node.spawn(&format!("replay - --metrics {outputs}"));
        let _held_open = exporter.input();
        assert_eq!(exporter.wait(), Some(1), "{outputs}");
    }
}

#[test]
fn window_counts_what_is_in_it_and_shows_what_was_true_before() {
    let node = Node::new();
    let mut records = Records::default();
    let start = records.time(0);
    let mut log = records.start("v1.34.3") + &records.crd("widgets.example.com");
    for failures in [1, 2, 4] {
        for _ in 0..failures {
            log += &records.failure();
        }
        records.skip_hours(2);
    }
    disk::append(&node.path("api.log"), log);
    let window = format!("--since {} --until {}", start + 1.hour(), start + 3.hours());
    let outputs = "--metrics metrics --spans spans --backfill history";
    node.assert_exit(&format!("replay api.log {window} {outputs}"), 0, &[]);

    let page = Page::parse(&read(&node, "metrics"));
    let names = [
        "webhook_failures_total",
        "starts_total",
        "crds",
        "apiserver_info",
    ];
    assert_eq!(names.map(|name| page.sum(name)), [2, 0, 1, 1]);
    assert_eq!(read(&node, "spans").matches("\"spanId\"").count(), 2);
    let history = read(&node, "history");
    let before = (start + 2.hours()).as_second() / 15 * 15;
    assert_eq!(samples(&history, "crds"), [(1, before + 15)]);
    assert_eq!(
        samples(&history, "webhook_failures_total"),
        [(0, before), (2, before + 15)]
    );
}

#[test]
fn backfill_of_a_day_has_a_longer_step_and_the_same_total() {
    let node = Node::new();
    let mut records = Records::default();
    for _ in 0..=24 {
        disk::append(&node.path("api.log"), records.failure());
        records.skip_hours(1);
    }
    node.assert_exit("replay api.log --backfill history", 0, &["every 240s"]);
    let samples = samples(&read(&node, "history"), "webhook_failures_total");
    assert!(samples.windows(2).all(|pair| pair[1].1 - pair[0].1 == 240));
    assert_eq!(samples.len(), 362);
    assert_eq!((samples[0].0, samples[1].0, samples[361].0), (0, 1, 25));
}

/// The value and the time of each sample of a metric that has one series.
fn samples(history: &str, name: &str) -> Vec<(i64, i64)> {
    let start = format!("apiserver_log_{name}{{");
    let lines = history.lines().filter(|line| line.starts_with(&start));
    let sample = |line: &str| {
        let (_, numbers) = line.rsplit_once("} ").unwrap();
        let (value, time) = numbers.split_once(' ').unwrap();
        (value.parse().unwrap(), time.parse().unwrap())
    };
    lines.map(sample).collect()
}
