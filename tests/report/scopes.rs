//! The scopes of the served page, through the real binary.

use std::fs;

use serde_json::{Value, json};

use super::support::disk::{append, copy_and_truncate, resize, rotate_as_kubelet};
use super::support::{Exporter, Node, Records, eventually, http};
use super::{SAMPLE, column, live_port, node_with, report_json, visit};

const LISTEN: &str = "--ui.listen-address 127.0.0.1:0";
const PORT_OF: &str = "http://127.0.0.1";

/// Asks until the reading is over.
fn data(port: u16, query: &str) -> Value {
    let mut answer = Value::Null;
    eventually("the scope has been read", || {
        let response = visit(port, &format!("/data?{query}"), "localhost");
        assert!(matches!(response.status, 200 | 202), "{}", response.text());
        answer = serde_json::from_str(response.text()).unwrap();
        response.status == 200
    });
    answer
}

fn slow_count(data: &Value) -> u64 {
    let apiservers = data["report"]["apiservers"].as_array().unwrap().iter();
    apiservers
        .filter_map(|one| one["slow_requests"]["count"].as_u64())
        .sum()
}

fn bytes_read(exporter: &Exporter) -> u64 {
    let io = fs::read_to_string(exporter.proc("io")).unwrap();
    let line = io.lines().find_map(|line| line.strip_prefix("rchar: "));
    line.unwrap().parse().unwrap()
}

/// A start, and then in each hour half a megabyte for each of `bulk`, and a few requests.
fn hours(records: &mut Records, count: usize, bulk: usize) -> String {
    let filler = "x".repeat(2000);
    let mut text = records.start("v1.30.2");
    for hour in 1..=count {
        records.skip_hours(1);
        for _ in 0..250 * bulk {
            text += &records.message('I', "controller.go:615", &filler);
        }
        text += &records.some(hour);
    }
    text
}

#[test]
fn a_narrow_scope_reads_little_and_agrees_with_a_report_of_that_time() {
    let mut records = Records::default();
    let long = hours(&mut records, 10, 6);
    let sparse = hours(&mut Records::of_server(1), 10, 0);
    let node = node_with(&[("a.log", &long), ("b.log", &sparse)]);
    let exporter = node.run(&format!("a.log b.log {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    assert_eq!(slow_count(&data(port, "")), 2 * 10);

    let before = bytes_read(&exporter);
    assert_eq!(slow_count(&data(port, "last=600")), 2 * 10);
    let recent = bytes_read(&exporter) - before;
    assert!(recent < long.len() as u64 / 4, "{recent} bytes");

    let since = records.time(330 * 60_000);
    let until = records.time(270 * 60_000);
    let query = format!(
        "from={}&to={}",
        since.as_millisecond(),
        until.as_millisecond()
    );
    let scoped = data(port, &query);
    let earlier = bytes_read(&exporter) - before - recent;
    assert!(earlier < long.len() as u64 / 4, "{earlier} bytes");
    assert_eq!(slow_count(&scoped), 2 * 5);
    let saved = report_json(
        &node,
        &format!("a.log b.log --since {since} --until {until}"),
    );
    for key in ["apiservers", "requests", "findings"] {
        assert_eq!(scoped["report"][key], saved[key], "{key}");
    }
}

#[test]
fn a_start_after_a_long_silence_is_a_restart_in_a_narrow_scope_too() {
    let mut records = Records::default();
    let mut log = hours(&mut records, 1, 5);
    let node = node_with(&[("api.log", &log)]);
    let exporter = node.run(&format!("api.log {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    data(port, "");
    records.skip_hours(1);
    log = records.start("v1.30.3");
    append(&node.path("api.log"), log);
    let apiserver = &data(port, "last=60")["report"]["apiservers"][0];
    assert_eq!(apiserver["restarts"], 1);
    assert_eq!(apiserver["version"], "v1.30.3");
}

#[test]
fn the_page_shows_what_is_on_disk_after_each_kind_of_rotation() {
    let mut records = Records::default();
    let node = node_with(&[("api.log", &records.some(2))]);
    let live = node.path("api.log");
    let exporter = node.run(&format!("api.log {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    let shows = |count| {
        eventually("the page has the requests on disk", || {
            slow_count(&data(port, "")) == count
        });
    };
    shows(2);
    copy_and_truncate(&live, &node.path("api.log.1"));
    append(&live, records.some(3));
    shows(5);
    fs::remove_file(node.path("api.log.1")).unwrap();
    for turn in 0..2 {
        rotate_as_kubelet(&live, turn);
        append(&live, records.some(4));
    }
    shows(11);
    resize(&live, 0);
    append(&live, records.some(1));
    shows(8);
}

#[test]
fn saved_logs_are_served_with_scopes_inside_their_flags() {
    let node = node_with(&[("api.log", SAMPLE)]);
    let mut exporter = node.spawn(&format!("report api.log --client kubelet {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    assert_eq!(slow_count(&data(port, "")), 12);
    assert_eq!(slow_count(&data(port, "client=Helm")), 0);
    let flagged = report_json(&node, "api.log --client kubelet --resource leases");
    let scoped = data(port, "resource=leases");
    assert_eq!(scoped["report"]["requests"], flagged["requests"]);
    assert_eq!(scoped["scope"], json!({"resource": "leases"}));
    exporter.terminate();
}

#[test]
fn the_data_has_the_guards_of_the_page() {
    let node = node_with(&[("api.log", SAMPLE)]);
    for command in [
        "report api.log",
        "run api.log --web.listen-address 127.0.0.1:0",
    ] {
        let exporter = node.spawn(&format!("{command} {LISTEN}"));
        let port = live_port(&exporter, PORT_OF);
        assert_eq!(visit(port, "/data", "example.com").status, 403);
        assert_eq!(visit(port, "/data?from=noon", "localhost").status, 400);
        let own = visit(port, "/data", "localhost");
        assert_eq!(own.header("cache-control"), Some("no-store"));
        let headers = ["Host: localhost", "Sec-Fetch-Site: cross-site"];
        let foreign = http::exchange(http::connect(port), "GET /data", &headers);
        assert_eq!(foreign.unwrap().status, 403);
    }
}

#[test]
fn the_landing_page_says_where_the_report_is_or_how_to_turn_it_on() {
    let node = node_with(&[("a.log", SAMPLE), ("b.log", SAMPLE)]);
    let without = node.run("a.log").get("/");
    assert!(without.text().contains("add <code>--ui.listen-address"));
    let exporter = node.run(&format!("b.log {LISTEN}"));
    let link = format!("href='{PORT_OF}:{}/'", live_port(&exporter, PORT_OF));
    assert!(exporter.get("/").text().contains(&link));
}

#[test]
fn jaegers_address_must_be_a_plain_web_address() {
    for url in ["javascript:alert(1)", "localhost:16686", "http://a:b@host"] {
        let arguments = format!("report api.log --html - --ui.jaeger-url {url}");
        Node::new().assert_exit(&arguments, 2, &["expected http:// or https://"]);
    }
}

/// Twenty minutes of a line each second. From the third to the eighteenth three requests wait for
/// storage. Filler makes the log long enough to have bookmarks in the middle of that.
fn long_incident() -> String {
    let mut records = Records::default();
    let filler = "x".repeat(8000);
    let mut text = records.start("v1.30.2");
    for second in 0..20 * 60 {
        records.skip_millis(1000);
        text += &records.message('I', "controller.go:615", &filler);
        if (3 * 60..18 * 60).contains(&second) {
            for client in ["kubelet", "helm", "argocd"] {
                text += &records.trace_of(client, "pods");
            }
        }
    }
    text
}

#[test]
fn a_window_in_the_middle_of_a_long_incident_shows_all_of_it_and_reads_a_part() {
    let log = long_incident();
    let node = node_with(&[("api.log", &log)]);
    let incidents = &report_json(&node, "api.log")["incidents"];
    assert!(
        incidents[0]["seconds"].as_f64() > Some(800.0),
        "{incidents}"
    );
    let exporter = node.run(&format!("api.log {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    let middle = Records::default().time(-10 * 60_000).as_millisecond();
    data(port, "last=1");
    let before = bytes_read(&exporter);
    let scoped = data(port, &format!("from={middle}&to={}", middle + 10_000));
    assert_eq!(&scoped["report"]["incidents"], incidents);
    let bytes = bytes_read(&exporter) - before;
    assert!(bytes < log.len() as u64 / 2, "{bytes} bytes");
    assert!((27..=33).contains(&slow_count(&scoped)));

    let id = incidents[0]["id"].as_str().unwrap();
    assert_eq!(slow_count(&data(port, &format!("incident={id}"))), 2700);
}

#[test]
fn an_incident_that_goes_on_between_two_views_is_still_one() {
    let log = long_incident();
    let middle = log[..log.len() / 2].rfind("\nI").unwrap() + 1;
    let node = node_with(&[("api.log", &log[..middle])]);
    let exporter = node.run(&format!("api.log {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    let incidents = |query| data(port, query)["report"]["incidents"].take();
    let begun = incidents("last=600");
    append(&node.path("api.log"), &log[middle..]);
    let ended = incidents("last=601");
    assert_eq!(ended, report_json(&node, "api.log")["incidents"]);
    assert_eq!(ended[0]["id"], begun[0]["id"]);
    assert!(ended[0]["seconds"].as_f64() > begun[0]["seconds"].as_f64());
}

/// Five clients wait for storage together, which is an incident.
fn stall(records: &mut Records) -> String {
    let mut text = String::new();
    for client in ["kubelet", "helm", "argocd", "kubectl", "flux"] {
        text += &records.trace_of(client, client);
    }
    text
}

/// etcd's warnings of a disk that has been slow up to now.
fn slow_syncs(records: &Records) -> String {
    let sync = |millis_ago| {
        let line = json!({
            "level": "warn", "ts": records.time(millis_ago).to_string(), "caller": "wal/wal.go:805",
            "msg": "slow fdatasync", "took": "2.5s", "expected-duration": "1s",
        });
        format!("{line}\n")
    };
    [5200, 2600, 0].map(sync).concat()
}

fn causes(report: &Value) -> Vec<&str> {
    column(&report["incidents"], "cause")
}

#[test]
fn all_time_has_the_incidents_of_a_datastores_log_that_is_older_than_the_apiservers() {
    let mut records = Records::default();
    let etcd = slow_syncs(&records);
    records.skip_hours(1);
    let node = node_with(&[("etcd.log", &etcd), ("api.log", &records.start("v1.30.2"))]);
    let exporter = node.run(&format!("api.log etcd.log {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    assert_eq!(causes(&data(port, "last=all")["report"]), ["etcd_disk"]);
}

#[test]
fn a_log_that_turns_up_later_explains_the_incidents_of_its_past() {
    let mut records = Records::default();
    let mut log = records.start("v1.30.2");
    records.skip_hours(1);
    log += &stall(&mut records);
    let etcd = slow_syncs(&records);
    records.skip_millis(5 * 60_000);
    log += &records.line();
    let node = node_with(&[("api.log", &log), ("etcd.log", "")]);
    let exporter = node.run(&format!("api.log etcd.log {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    assert_eq!(causes(&data(port, "last=600")["report"]), ["storage"]);
    append(&node.path("etcd.log"), etcd);
    assert_eq!(causes(&data(port, "last=601")["report"]), ["etcd_disk"]);
}

#[test]
fn the_oldest_of_very_many_incidents_is_counted_and_its_link_opens() {
    let mut records = Records::default();
    let mut log = records.start("v1.30.2");
    for _ in 0..1100 {
        records.skip_millis(30_000);
        log += &stall(&mut records);
    }
    let node = node_with(&[("api.log", &log)]);
    let exporter = node.run(&format!("api.log {LISTEN}"));
    let port = live_port(&exporter, PORT_OF);
    let time = Records::default().time(0).as_millisecond();
    let first = format!("from={time}&to={}", time + 40_000);
    let oldest = data(port, &first)["report"]["incidents"][0]["id"].take();
    let oldest = oldest.as_str().unwrap();
    assert_eq!(slow_count(&data(port, &format!("incident={oldest}"))), 5);
    let all = data(port, "last=all")["report"].take();
    let left_out = all["left_out"]["incidents"].as_u64().unwrap();
    assert_eq!(causes(&all).len() as u64 + left_out, 1100);

    let exporter = node.run(&format!("api.log --state-dir second {LISTEN}"));
    let pasted = format!("incident={oldest}&from={time}&to={}", time + 600_000);
    assert_eq!(slow_count(&data(live_port(&exporter, PORT_OF), &pasted)), 5);
}
