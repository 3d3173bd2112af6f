//! Totals and positions come back exact, or start from zero and say so.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use crate::support::collector::HTTP;
use crate::support::disk::{self, append, rotate_as_kubelet, set_mode};
use crate::support::exporter::POD_GLOB;
use crate::support::page::Page;
use crate::support::{Answer, Collector, Node, Records, becomes, eventually, sleep};

const METRICS_STATE: &str = ".metrics.json";

/// A node whose exporter has read `api.log` and stopped.
fn with_saved_state(node: Node) -> (Node, Records) {
    let mut records = Records::default();
    append(&node.path("api.log"), records.some(5));
    node.run("api.log").terminate();
    (node, records)
}

#[test]
fn totals_and_crds_come_back_without_reading_again() {
    let (node, mut records) = (Node::new(), Records::default());
    let text = [
        records.start("v1.34.3"),
        records.crd("a.example.com"),
        records.crd("b.example.com"),
        records.some(5),
    ];
    append(&node.path("api.log"), text.concat());
    let mut exporter = node.run("api.log");
    let before = exporter.scrape();
    exporter.terminate();
    let exporter = node.run("api.log");
    assert_eq!(exporter.scrape().sum("exporter_read_bytes_total"), 0);
    assert_eq!(exporter.scrape().of_log(), before.of_log());
    append(
        &node.path("api.log"),
        records.crd("b.example.com") + &records.crd("c.example.com"),
    );
    assert_eq!(exporter.scrape().sum("crds"), 3);
}

#[test]
fn kill_at_any_moment_keeps_totals_exact() {
    let (node, mut records, mut random) =
        (Node::new(), Records::default(), fastrand::Rng::with_seed(1));
    let (live, mut last) = (node.pod_log(1, 0), Page::default());
    for turn in 0..20 {
        append(&live, records.some_in_cri(500));
        disk::rename(&live, &disk::dated(&live, turn));
        append(&live, records.some_in_cri(1));
        let doomed = node.listen(POD_GLOB);
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..10_000)));
        drop(doomed);
        let exporter = node.run(POD_GLOB);
        append(&live, records.some_in_cri(10));
        exporter.assert_exact(records.counts);
        let page = exporter.scrape();
        page.assert_no_lower_than(&last);
        last = page;
    }
}

#[test]
fn metrics_and_readiness_answer_503_until_caught_up() {
    let (node, mut records) = (Node::new(), Records::default());
    append(&node.path("api.log"), records.some(5));
    disk::endless_backlog(&node.path("backlog.log"));
    let exporter = node.listen("*.log");
    assert_eq!(
        ["/-/healthy", "/-/ready", "/metrics"].map(|path| exporter.get(path).status),
        [200, 503, 503]
    );
    disk::resize(&node.path("backlog.log"), 0);
    becomes(200, "/-/ready", || exporter.get("/-/ready").status);
    assert_eq!(exporter.scrape().counts(), records.counts);
}

#[test]
fn sigterm_during_start_up_exits_and_loses_nothing() {
    let (node, mut records) = with_saved_state(Node::new());
    append(&node.path("api.log"), records.some(5));
    disk::endless_backlog(&node.path("a-backlog.log"));
    node.listen("*.log").terminate();
    node.run("api.log").assert_exact(records.counts);
}

#[test]
fn sigterm_flushes_spans_and_state() {
    let (collector, mut records) = (Collector::new(HTTP), Records::default());
    let node = Node::sending_to(&collector);
    let mut exporter = node.run("*.log");
    append(&node.path("api.log"), records.some(300));
    exporter.terminate();
    assert_eq!(collector.taken(), records.counts.spans());
    let mut exporter = node.run("*.log");
    exporter.assert_exact(records.counts);
    assert_eq!(exporter.scrape().sum("exporter_read_bytes_total"), 0);
    exporter.terminate();
    collector.gets_each_once(records.counts);
}

#[test]
fn sigterm_flushes_standard_input() {
    let (collector, mut records) = (Collector::new(HTTP), Records::default());
    let node = Node::sending_to(&collector);
    let mut exporter = node.run("-");
    let mut input = exporter.input();
    input
        .write_all(records.some(30).trim_end().as_bytes())
        .unwrap();
    exporter.terminate();
    assert_eq!(collector.taken(), records.counts.spans());
}

#[test]
fn sigterm_does_not_wait_for_a_collector_that_never_answers() {
    let collector = Collector::new(HTTP);
    collector.always(Answer::Never);
    let node = Node::sending_to(&collector).with("OTEL_EXPORTER_OTLP_TIMEOUT", "0");
    let mut records = Records::default();
    append(&node.path("api.log"), records.some(5));
    let mut exporter = node.run("api.log");
    collector.next_requests(1);
    let began = Instant::now();
    exporter.terminate();
    // The guarantee is 9 s. The exporter needs 6, which leaves room for a loaded machine.
    assert!(
        began.elapsed() < Duration::from_secs(9),
        "{:?}",
        began.elapsed()
    );

    collector.always(Answer::Accept);
    let exporter = node.run("api.log");
    exporter.assert_exact(records.counts);
    collector.gets_all(records.counts);
}

#[test]
fn state_is_saved_seldom_and_only_on_change() {
    let (node, mut records) = with_saved_state(Node::new());
    let path = node.state_file(METRICS_STATE).unwrap();
    let saved = || path.metadata().unwrap().modified().unwrap();
    let first = saved();
    let mut exporter = node.run("api.log");
    sleep(1);
    exporter.terminate();
    assert_eq!(saved(), first, "nothing had changed");

    let exporter = node.run("api.log");
    let mut saves = std::collections::HashSet::from([first]);
    for _ in 0..50 {
        append(&node.path("api.log"), records.some(1));
        exporter.assert_exact(records.counts);
        saves.insert(saved());
    }
    assert!(saves.len() <= 3, "{saves:?}");
}

#[test]
fn only_the_owner_can_read_the_state() {
    let (node, _) = with_saved_state(Node::new());
    for path in [node.path("state"), node.state_file(METRICS_STATE).unwrap()] {
        assert_eq!(
            path.metadata().unwrap().mode() & 0o077,
            0,
            "{}",
            path.display()
        );
    }
}

#[test]
fn standard_input_starts_from_zero() {
    let node = Node::new();
    for times in [5, 2] {
        let (mut exporter, mut records) = (node.run("-"), Records::default());
        exporter
            .input()
            .write_all(records.some(times).as_bytes())
            .unwrap();
        exporter.says("standard input has ended");
        exporter.assert_exact(records.counts);
        exporter.terminate();
    }
}

#[test]
fn unsaved_records_whose_file_is_gone_start_from_zero() {
    let (node, mut records) = with_saved_state(Node::new());
    // Not even the first save of this run may reach the disk, as happens when it is full or stalled.
    let path = node.state_file(METRICS_STATE).unwrap();
    let saved = fs::read(&path).unwrap();
    let exporter = node.run("api.log");
    append(&node.path("api.log"), records.some(5));
    exporter.assert_exact(records.counts);
    drop(exporter);
    fs::write(path, saved).unwrap();

    let mut later = Records::of_server(1);
    disk::remove(&node.path("api.log"));
    append(&node.path("api.log"), later.some(1));
    let exporter = node.run("api.log");
    let page = exporter.scrape();
    assert_eq!(page.counts(), later.counts);
    assert_eq!(
        (
            page.sum("exporter_state_resets_total"),
            page.sum("exporter_lost_files_total")
        ),
        (1, 1)
    );
    exporter.says("start from zero");
}

#[test]
fn totals_outlive_a_file_that_vanishes_after_a_clean_stop() {
    let (node, mut records) = with_saved_state(Node::new());
    disk::remove(&node.path("api.log"));
    append(&node.path("api.log"), records.some(1));
    let page = node.run("api.log").scrape();
    assert_eq!(page.counts(), records.counts);
    assert_eq!(
        (
            page.sum("exporter_state_resets_total"),
            page.sum("exporter_lost_files_total")
        ),
        (0, 1)
    );
}

#[test]
fn rotations_that_were_read_and_then_deleted_cost_nothing_at_a_restart() {
    let (collector, mut records) = (Collector::new(HTTP), Records::default());
    let node = Node::sending_to(&collector);
    let live = node.pod_log(1, 0);
    for turn in 0..8 {
        append(&live, records.some_in_cri(2));
        rotate_as_kubelet(&live, turn);
        let mut exporter = node.run(POD_GLOB);
        collector.gets_each_once(records.counts);
        exporter.assert_exact(records.counts);
        exporter.terminate();
    }
}

#[test]
fn damaged_state_is_set_aside_and_the_log_is_read_again() {
    let damages: [fn(String) -> String; 4] = [
        |_| String::new(),
        |text| text[..text.len() / 2].into(),
        |text| "\0".repeat(text.len()),
        |text| text.replace("\"offset\":", "\"offset\":1"),
    ];
    for damage in damages {
        let (node, records) = with_saved_state(Node::new());
        let path = node.state_file(METRICS_STATE).unwrap();
        let damaged = damage(fs::read_to_string(&path).unwrap());
        fs::write(&path, &damaged).unwrap();
        let exporter = node.run("api.log");
        let page = exporter.scrape();
        assert_eq!(
            (page.counts(), page.sum("exporter_state_resets_total")),
            (records.counts, 1)
        );
        exporter.says("is damaged");
        assert_eq!(
            fs::read_to_string(node.state_file(".damaged").unwrap()).unwrap(),
            damaged
        );
    }
}

#[test]
fn state_of_a_newer_format_is_refused_and_left_intact() {
    for ending in [METRICS_STATE, ".spans.json"] {
        let collector = Collector::new(HTTP);
        let (node, _) = with_saved_state(Node::sending_to(&collector));
        let (path, newer) = (
            node.state_file(ending).unwrap(),
            r#"{"version":999,"anything":[]}"#,
        );
        fs::write(&path, newer).unwrap();
        let words = ["has state format 999", "run the newer exporter"];
        node.assert_exit("run api.log --web.listen-address 127.0.0.1:0", 1, &words);
        assert_eq!(fs::read_to_string(path).unwrap(), newer);
    }
}

#[test]
fn full_disk_does_not_stop_the_metrics() {
    let script = "mkdir state && mount -t tmpfs -o size=256k none state && head -c 256k /dev/zero >state/filler";
    let node = Node::new().in_namespaces(script);
    let (live, mut records) = (node.pod_log(1, 0), Records::default());
    append(&live, records.some(3));
    let exporter = node.run(POD_GLOB);
    exporter.says("No space left on device");
    append(&live, records.some(3));
    exporter.assert_exact(records.counts);
    eventually("the failure is counted", || {
        exporter.scrape().sum("exporter_state_save_failures_total") > 0
    });

    disk::remove(&exporter.proc("cwd/state/filler"));
    rotate_as_kubelet(&live, 0);
    exporter.says("state is saved again");
}

#[test]
fn read_only_state_directory_does_not_stop_the_metrics() {
    let (node, mut records) = with_saved_state(Node::new().bound_by_modes());
    disk::list(&node.path("state"))
        .iter()
        .for_each(|path| set_mode(path, 0o400));
    set_mode(&node.path("state"), 0o500);
    for _ in 0..2 {
        append(&node.path("api.log"), records.some(3));
        let mut exporter = node.run("api.log");
        exporter.says("cannot save state");
        exporter.assert_exact(records.counts);
        exporter.terminate();
    }
    set_mode(&node.path("state"), 0o700);
}

#[test]
fn state_directory_that_cannot_be_made_does_not_stop_the_metrics() {
    let (node, mut records) = (Node::new(), Records::default());
    append(&node.path("api.log"), records.some(3));
    let exporter = node.run("api.log --state-dir api.log/state");
    exporter.says("Name a writable one with --state-dir");
    exporter.assert_exact(records.counts);
}

#[test]
fn two_exporters_cannot_share_the_state_of_one_source() {
    let (node, records) = with_saved_state(Node::new());
    let first = node.run("api.log");
    let words = ["another exporter follows", "its own --state-dir"];
    node.assert_exit("run ./api.log --web.listen-address 127.0.0.1:0", 1, &words);
    append(&node.path("other.log"), Records::of_server(1).some(1));
    assert_eq!(node.run("other.log").scrape().counts().traces, 1);
    drop(first);
    node.run("api.log").assert_exact(records.counts);
}
