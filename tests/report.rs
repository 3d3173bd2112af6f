//! `report` and the live page, through the real binary.

#![cfg(target_os = "linux")]

#[path = "report/endings.rs"]
mod endings;
#[allow(dead_code)]
#[path = "logs/support.rs"]
mod lines;
#[path = "report/merge.rs"]
mod merge;
#[path = "report/questions.rs"]
mod questions;
#[path = "report/random_facts.rs"]
mod random_facts;
#[path = "report/scopes.rs"]
mod scopes;
#[allow(dead_code, unused_imports)]
#[path = "daemon/support/mod.rs"]
mod support;
#[path = "report/widening.rs"]
mod widening;

use std::fs;
use std::io::Write;

use apiserver_log_exporter::time::{parse_rfc3339, seconds};
use lines::{SAMPLE, failure, line, post, slow_get, start};
use rustls::version::TLS13;
use rustls::{ClientConnection, StreamOwned};
use serde_json::{Value, json};
use support::disk::append;
use support::pki::Authority;
use support::{Exporter, Node, Records, eventually, http};

const REFUSED: &str = "dial tcp 10.0.0.9:443: connect: connection refused";
const HOSTILE: &str = "</script><img src=x onerror=alert(1)>\u{1b}[2J\u{9b}31m\u{202e}";

fn node_with(files: &[(&str, &str)]) -> Node {
    let node = Node::new();
    for (name, text) in files {
        append(&node.path(name), text);
    }
    node
}

fn text(node: &Node, arguments: &str) -> String {
    node.assert_exit(&format!("report {arguments}"), 0, &[])
        .output()
}

/// The terminal form, on one line.
fn prose(node: &Node, arguments: &str) -> String {
    text(node, arguments)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn report_json(node: &Node, arguments: &str) -> Value {
    serde_json::from_str(&text(node, &format!("{arguments} --json"))).unwrap()
}

fn report_json_of(log: &str, arguments: &str) -> Value {
    report_json(
        &node_with(&[("api.log", log)]),
        &format!("api.log --year 2026 {arguments}"),
    )
}

fn embedded(page: &str) -> Value {
    let data = page.split_once("id=data>").unwrap().1;
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

fn rows(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    rows(list)
        .iter()
        .map(|row| row[key].as_str().unwrap())
        .collect()
}

fn sum(list: &Value, key: &str) -> u64 {
    rows(list)
        .iter()
        .map(|row| row[key].as_u64().unwrap())
        .sum()
}

#[track_caller]
fn row<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    rows(list)
        .iter()
        .find(|row| row[key] == value)
        .unwrap_or_else(|| panic!("no {key} is {value} in {list:#}"))
}

fn stall(from: i64, to: i64) -> String {
    let elector = "kube-scheduler/v1.30.2 (linux/amd64) kubernetes/3968350/leader-election";
    slow_get("leases", elector, from, to)
        + &slow_get("pods", "kubelet", from, to + 1)
        + &slow_get("secrets", "Helm", from, to + 2)
}

fn crd(millis: i64, name: &str) -> String {
    line(
        'I',
        millis,
        "controller.go",
        &format!("Updating CRD OpenAPI spec because {name} changed"),
    )
}

fn httplog(millis: i64, client: &str, code: u16) -> String {
    let text = format!(
        r#""HTTP" verb="LIST" URI="/api/v1/pods?limit=SECRET" latency="3ms" userAgent="{client}/1" resp={code}"#
    );
    line('I', millis, "httplog.go", &text)
}

fn audit(id: usize, user: &str, code: u16) -> String {
    let event = json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": id.to_string(), "stage": "ResponseComplete",
        "verb": "list", "requestURI": "/api/v1/pods?limit=SECRET", "user": {"username": user},
        "responseStatus": {"code": code},
        "requestReceivedTimestamp": "2026-06-15T12:00:00.000000Z", "stageTimestamp": "2026-06-15T12:00:00.003000Z",
    });
    format!("{event}\n")
}

#[test]
fn the_sample_is_reported_as_it_was_staged() {
    let truth: Value = serde_json::from_str(include_str!("data/sample-truth.json")).unwrap();
    let report = report_json(&node_with(&[("api.log", SAMPLE)]), "api.log --year 2027");
    let server = &report["apiservers"][0];
    assert_eq!(
        (&server["version"], &server["starts"]["count"]),
        (&truth["version"], &truth["starts"])
    );
    assert_eq!(server["restarts"], 1);
    for (group, count) in truth["crds_by_group"].as_object().unwrap() {
        assert_eq!(
            row(&server["crds"]["groups"], "name", group)["count"],
            *count
        );
    }
    for staged in rows(&truth["webhook_failures"]) {
        let [outcome, webhook, reason] =
            ["outcome", "webhook", "reason"].map(|key| staged[key].as_str().unwrap());
        assert_eq!(
            row(&server["webhooks"][outcome], "name", webhook)["reasons"],
            json!({reason: staged["count"]})
        );
    }
    assert_eq!(
        json!(sum(
            &server["webhooks"]["failed_conversions"],
            "for_clients"
        )),
        truth["failed_conversions"]
    );
    assert_eq!(rows(&report["stalls"]).len(), rows(&truth["stalls"]).len());
    for (index, (found, staged)) in rows(&report["stalls"])
        .iter()
        .zip(rows(&truth["stalls"]).iter().rev())
        .enumerate()
    {
        let end = seconds(parse_rfc3339(found["start"].as_str().unwrap()).unwrap())
            + found["seconds"].as_f64().unwrap();
        assert!(
            (end - staged["end"].as_f64().unwrap()).abs() < 0.1,
            "{found}"
        );
        assert_eq!(
            found["requests"],
            rows(&report["requests"])
                .iter()
                .filter(|work| work["stall"] == index)
                .count()
        );
    }
    let both = row(
        &report["requests"],
        "trace_id",
        &truth["held_by_webhook_then_etcd"]
            .as_str()
            .unwrap()
            .replace('-', ""),
    );
    assert!(
        ["webhook", "storage"]
            .iter()
            .all(|cause| both["seconds_by_cause"][cause].as_f64().unwrap() > 0.5)
    );
    assert_eq!(
        column(&report["findings"], "kind")[..2],
        ["storage_stalls", "webhooks_failed_closed"]
    );
}

#[test]
fn the_three_forms_tell_the_same_facts() {
    let node = node_with(&[("api.log", SAMPLE)]);
    let report = report_json(&node, "api.log");
    let said = prose(&node, "api.log");
    let worst = &report["findings"][0];
    let sentences = column(&report["findings"], "title")
        .into_iter()
        .chain(column(&report["cannot_show"], "text"));
    let sentences = sentences.chain(
        rows(&worst["evidence"])
            .iter()
            .chain([&worst["check"]])
            .map(|line| line.as_str().unwrap()),
    );
    for words in sentences.chain(column(&report["requests"], "trace_id").into_iter().take(5)) {
        assert!(said.contains(words), "{words:?} is not in {said}");
    }
    assert!(said.contains(&format!(
        "{} slow requests took",
        report["apiservers"][0]["slow_requests"]["count"]
    )));
    assert_eq!(text(&node, "api.log --html page.html"), "");
    assert_eq!(
        embedded(&fs::read_to_string(node.path("page.html")).unwrap())["report"],
        report
    );
}

#[test]
fn a_stall_is_told_with_its_time_and_victims_in_the_given_zone() {
    let node = node_with(&[("api.log", &(stall(1000, 2000) + &stall(60_000, 66_000)))]);
    let said = prose(&node, "api.log --year 2026 --timezone Europe/Paris");
    for words in [
        "Times are in Europe/Paris",
        "CRITICAL Storage stalled twice, for 7.0 s in all",
        "The worst began at 12:01:00, lasted 6.0 s and held 3 requests from Helm, kube-scheduler/leader-election and kubelet",
        "2 leader election requests",
    ] {
        assert!(said.contains(words), "{words:?} is not in {said}");
    }
    assert_eq!(
        report_json(&node, "api.log --year 2026 --timezone +02:00")["stalls"][0]["start"],
        "2026-06-15T10:01:00.000000Z"
    );
}

#[test]
fn many_failing_webhooks_do_not_push_the_rest_off_two_screens() {
    let policies = ["open", "closed"];
    let failures: String = (0..32)
        .map(|n| {
            failure(
                n * 10,
                policies[n as usize % 2],
                &format!("hook-{n}.example.com"),
                &post(REFUSED),
            )
        })
        .collect();
    let node = node_with(&[("api.log", &(failures + SAMPLE))]);
    let said = text(&node, "api.log");
    assert!(
        said.lines().count() <= 100 && said.lines().all(|line| line.chars().count() <= 120),
        "{said}"
    );
    assert!(
        said.contains("20 webhooks failed closed 26 times")
            && said.contains("21 webhooks failed open 35 times"),
        "{said}"
    );
}

#[test]
fn a_window_narrows_events_but_not_state() {
    let log = [
        start(0, "v1.30.2"),
        crd(1000, "cats.example.com"),
        stall(2000, 3000),
        failure(60_000, "open", "first.example.com", &post(REFUSED)),
        failure(120_000, "open", "second.example.com", &post(REFUSED)),
        crd(121_000, "dogs.example.com"),
        start(180_000, "v1.34.3"),
    ]
    .concat();
    for window in [
        "--since 2026-06-15T12:01:00Z --until 2026-06-15T12:02:00Z",
        "--since 2026-06-15T12:01 --until 2026-06-15T12:02:00 --timezone Asia/Tokyo",
        "--since 2026-06-15T14:01:00+02:00 --until 2026-06-15T12:02",
    ] {
        let report = report_json_of(&log, window);
        let server = &report["apiservers"][0];
        assert_eq!(
            column(&server["webhooks"]["failed_open"], "name"),
            ["first.example.com"],
            "{window}"
        );
        assert_eq!(
            column(&report["findings"], "kind"),
            ["webhooks_failed_open"]
        );
        let state = json!([
            server["version"],
            server["traces_enabled"],
            server["crds"]["count"],
            server["starts"]["count"]
        ]);
        assert_eq!(state, json!(["v1.30.2", true, 1, 0]));
    }
    assert_eq!(
        report_json_of(&log, "--since 2026-06-15T12:02:30")["apiservers"][0]["restarts"],
        1
    );
    let empty = report_json_of(&log, "--since 2026-06-16");
    assert!(
        row(&empty["cannot_show"], "kind", "empty_window")["text"]
            .to_string()
            .contains("from 2026-06-15 12:00:00")
    );
}

#[test]
fn wrong_usage_and_wrong_input_have_their_exit_codes() {
    let node = node_with(&[("api.log", SAMPLE), ("notes.txt", "shopping list\n")]);
    node.assert_exit(
        "report api.log --since yesterday",
        2,
        &["expected a date and time such as"],
    );
    node.assert_exit(
        "report api.log --since 2026-06-16 --until 2026-06-15",
        2,
        &["must be earlier than"],
    );
    node.assert_exit(
        "report api.log --json --html -",
        2,
        &["both write to standard output"],
    );
    node.assert_exit(
        "report api.log --html api.log",
        1,
        &["is one of the logs to read"],
    );
    let refused = node.assert_exit(
        "report notes.txt",
        1,
        &["notes.txt holds no kube-apiserver log"],
    );
    assert_eq!(refused.output(), "");
    assert_eq!(refused.times_said("shopping"), 0);
    let beside = node
        .assert_exit(
            "report api.log notes.txt --json",
            1,
            &["holds no kube-apiserver log"],
        )
        .output();
    let beside: Value = serde_json::from_str(&beside).unwrap();
    assert_eq!(column(&beside["apiservers"], "name"), ["api"]);
    assert_eq!(
        json!([
            beside["flaws"]["other_files"],
            beside["flaws"]["unrecognized_lines"]
        ]),
        json!([1, 0])
    );
}

#[test]
fn apiservers_stand_side_by_side_and_logs_of_one_merge() {
    let common = start(0, "v1.30.2") + &crd(1000, "cats.example.com");
    let node = node_with(&[
        ("a.log", &(common.clone() + &stall(2000, 3000))),
        ("b.log", &(common + &stall(1500, 3000))),
    ]);
    let apart = report_json(&node, "a.log b.log");
    assert_eq!(column(&apart["apiservers"], "name"), ["a", "b"]);
    assert_eq!(column(&apart["findings"], "kind"), ["storage_stalls"]);
    assert_eq!(apart["findings"][0]["apiservers"], json!(["b", "a"]));
    let said = prose(&node, "a.log b.log");
    assert!(
        said.contains("b v1.30.2 0 3 1 0 0 - a v1.30.2 0 3 1 0 0 -")
            && said.contains("at the same moment"),
        "{said}"
    );

    let merged = report_json(&node, "a.log b.log --apiserver cp");
    assert_eq!(column(&merged["apiservers"], "name"), ["cp"]);
    let server = &merged["apiservers"][0];
    assert_eq!(
        json!([server["slow_requests"]["count"], server["crds"]["count"]]),
        json!([6, 1])
    );
}

#[test]
fn traffic_comes_from_one_request_log() {
    let codes = [200, 200, 429, 429, 429, 503];
    let own: String = codes.map(|code| httplog(3, "operator", code)).concat();
    let audited: String = (codes.iter().enumerate())
        .map(|(id, &code)| audit(id, "system:operator", code))
        .collect();
    let node = node_with(&[("api.log", &own), ("audit.log", &audited)]);
    for (files, log, client) in [
        ("api.log", "httplog", "operator"),
        ("api.log audit.log", "audit", "system:operator"),
    ] {
        let arguments = format!("{files} --apiserver cp --year 2026");
        let report = report_json(&node, &arguments);
        let page = text(&node, &format!("{arguments} --html -"));
        let traffic = &report["apiservers"][0]["traffic"];
        let figures = json!([
            traffic["log"],
            traffic["count"],
            traffic["throttled"]["count"],
            traffic["errors"]["count"]
        ]);
        assert_eq!(figures, json!([log, 6, 3, 1]));
        assert_eq!(
            column(&report["findings"], "kind"),
            ["server_errors", "throttling"]
        );
        assert_eq!(column(&report["requests"], "source"), [log]);
        assert_eq!(
            sum(&embedded(&page)["timeline"]["density"]["cells"], "count"),
            6 + 3 + 1
        );
        assert!(
            prose(&node, &arguments).contains(&format!("{client} 6 100% 1 3 0"))
                && !page.contains("SECRET")
        );
    }
    let unaudited = codes.map(|code| httplog(3, "kubelet", code));
    append(&node.path("api.log"), unaudited.concat());
    row(
        &report_json(&node, "api.log audit.log --apiserver cp")["cannot_show"],
        "kind",
        "partial_audit",
    );
    row(
        &report_json(&node, "audit.log")["cannot_show"],
        "kind",
        "audit_only",
    );
}

#[test]
fn it_says_what_the_log_cannot_show() {
    let silent = report_json_of(&start(0, "v1.34.3"), "--timezone UTC");
    assert_eq!(
        column(&silent["cannot_show"], "kind"),
        ["no_traces", "crds", "no_request_log"]
    );
    assert!(
        silent["cannot_show"][0]["text"]
            .to_string()
            .contains("--vmodule=trace=2")
    );
    assert_eq!(silent["findings"], json!([]));

    let block = slow_get("pods", "kubelet", 1000, 2000);
    let cut = &block[..block.trim_end().rfind('\n').unwrap() + 1];
    let damaged = report_json_of(
        &format!(
            "PRIVATE\n{}{}{cut}",
            start(0, "v1.30.2"),
            crd(600, "cats.example.com")
        ),
        "--timezone UTC",
    );
    assert_eq!(
        column(&damaged["cannot_show"], "kind"),
        ["no_request_log", "reading", "reading", "only_slow"]
    );
    assert_eq!(
        json!([
            damaged["flaws"]["cut_blocks"],
            damaged["flaws"]["unrecognized_lines"]
        ]),
        json!([1, 1])
    );
    assert_eq!(damaged["period"]["first"], "2026-06-15T12:00:00.000000Z");
    assert!(!damaged.to_string().contains("PRIVATE"));
}

#[test]
fn a_long_log_keeps_its_worst_and_exact_totals() {
    const REQUESTS: i64 = 12_000;
    let duration = |n: i64| 600 + n * 7919 % REQUESTS;
    let request = |n: i64| {
        slow_get(
            "pods",
            &format!("client{n}x"),
            n * 20_000,
            n * 20_000 + duration(n),
        )
    };
    let flood = (0..1500).map(|n| httplog(REQUESTS * 20_000 + n, "late-flood", 200));
    let rare_clients = (0..1400).map(|n| httplog(n, &format!("a{n}x"), 200));
    let node = node_with(&[(
        "api.log",
        &rare_clients
            .chain((0..REQUESTS).map(request))
            .chain(flood)
            .collect::<String>(),
    )]);
    let data = embedded(&text(&node, "api.log --html -"));
    let report = &data["report"];
    let cells = &data["timeline"]["density"]["cells"];
    let clients = &report["apiservers"][0]["slow_clients"];
    assert!(rows(clients).len() <= 2048 && rows(cells).len() <= 8192);
    assert_eq!(
        (sum(clients, "count"), sum(cells, "count")),
        (12_000, 12_000 + 2900)
    );
    assert_eq!(column(clients, "name").last(), Some(&"other"));
    let kept: Vec<_> = rows(&report["requests"])
        .iter()
        .map(|work| (work["seconds"].as_f64().unwrap() * 1e3).round() as i64)
        .collect();
    assert!(kept.into_iter().eq((REQUESTS - 1400..REQUESTS + 600).rev()));
    assert!(
        row(&report["cannot_show"], "kind", "worst_only")["text"]
            .to_string()
            .contains("2,000 of 12,000")
    );
    assert!(
        row(&report["findings"], "kind", "flooding_client")["title"]
            .to_string()
            .contains("late-flood sent 1,500")
    );
}

#[test]
fn log_text_stays_text() {
    let log = slow_get("pods", HOSTILE, 0, 1000)
        + &failure(2000, "open", "hook\u{1b}[2J\u{9b}<b>", &post(HOSTILE));
    let node = node_with(&[("api\u{1b}[2J.log", &log)]).with("CLICOLOR_FORCE", "1");
    for form in ["", "--json"] {
        let said = text(&node, &format!("api*.log {form}"));
        assert!(
            said.contains("hook")
                && !said.contains("\u{1b}[2J")
                && !said.contains(['\u{9b}', '\u{202e}']),
            "{said:?}"
        );
    }
    let page = text(&node, "api*.log --html -");
    assert!(!page.contains("<img") && page.matches("</script>").count() == 2);
    assert_eq!(
        embedded(&page)["report"]["requests"][0]["fields"]["user-agent"],
        HOSTILE
    );
}

#[test]
fn colour_is_for_those_who_want_it() {
    let sample = || node_with(&[("api.log", SAMPLE)]);
    let forced = || sample().with("CLICOLOR_FORCE", "1");
    let has_colour = [sample(), forced(), forced().with("NO_COLOR", "1")]
        .map(|node| text(&node, "api.log").contains('\u{1b}'));
    assert_eq!(has_colour, [false, true, false]);
}

fn live_port(exporter: &Exporter, url: &str) -> u16 {
    exporter.says(&format!("report is at {url}:"));
    let messages = exporter.messages();
    let rest = messages
        .split_once(&format!("report is at {url}:"))
        .unwrap()
        .1;
    rest.split_once('/').unwrap().0.parse().unwrap()
}

fn visit(port: u16, path: &str, host: &str) -> http::Response {
    http::exchange(
        http::connect(port),
        &format!("GET {path}"),
        &[&format!("Host: {host}")],
    )
    .unwrap()
}

fn live_page_counts(port: u16, slow_requests: u64) {
    eventually("the live page has every request", || {
        let page = visit(port, "/", "localhost");
        page.status == 200
            && embedded(page.text())["report"]["apiservers"][0]["slow_requests"]["count"]
                == slow_requests
    });
}

#[test]
fn the_live_page_follows_files_through_rotation() {
    let mut records = Records::default();
    let node = node_with(&[("api.log", &records.some(2))]);
    let exporter = node.run("api.log --ui.listen-address 127.0.0.1:0");
    let port = live_port(&exporter, "http://127.0.0.1");
    live_page_counts(port, 2);
    fs::rename(node.path("api.log"), node.path("api.log.1")).unwrap();
    append(&node.path("api.log"), records.some(3));
    live_page_counts(port, 5);
    exporter.assert_exact(records.counts);
    assert!(!exporter.get("/").text().contains("id=data"));
}

#[test]
fn the_live_page_shows_a_pipe() {
    let node = Node::new();
    let mut exporter = node.run("- --ui.listen-address 127.0.0.1:0");
    let port = live_port(&exporter, "http://127.0.0.1");
    assert_eq!(
        embedded(visit(port, "/", "localhost").text())["report"]["apiservers"],
        json!([])
    );
    exporter
        .input()
        .write_all(Records::default().some(4).as_bytes())
        .unwrap();
    live_page_counts(port, 4);
}

#[test]
fn on_loopback_the_live_page_refuses_a_foreign_host() {
    let node = node_with(&[("api.log", SAMPLE)]);
    let exporter = node.run("api.log --ui.listen-address 127.0.0.1:0");
    let port = live_port(&exporter, "http://127.0.0.1");
    for host in ["localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:80"] {
        assert_eq!(
            visit(port, "/", host).header("cache-control"),
            Some("no-store"),
            "{host}"
        );
    }
    for host in [
        "example.com",
        "localhost.example.com",
        "127.0.0.1.example.com:80",
        "192.0.2.1",
        "",
    ] {
        assert_eq!(visit(port, "/", host).status, 403, "{host}");
    }
    assert_eq!(visit(port, "/metrics", "localhost").status, 404);
}

#[test]
fn off_loopback_the_live_page_uses_the_tls_of_the_web_config() {
    let config = "tls_server_config:\n  cert_file: cert.pem\n  key_file: key.pem\n";
    let node = node_with(&[("api.log", SAMPLE), ("web.yaml", config)]);
    let authority = Authority::new();
    authority.install(&node);
    let exporter = node.listen("api.log --web.config.file web.yaml --ui.listen-address 0.0.0.0:0");
    let port = live_port(&exporter, "https://localhost");
    let connection = ClientConnection::new(
        authority.client(None, &TLS13),
        "127.0.0.1".try_into().unwrap(),
    )
    .unwrap();
    let page = http::exchange(
        StreamOwned::new(connection, http::connect(port)),
        "GET /",
        &["Host: node.example.com"],
    );
    assert_eq!(page.unwrap().status, 200);
    assert!(http::exchange(http::connect(port), "GET /", &[]).is_err());
}

#[test]
fn many_viewers_of_a_varied_log_leave_the_daemon_small() {
    let mut records = Records::default();
    let varied = |n| {
        let client = format!("client{n}x");
        let resource = format!("things{n}x");
        records.trace_of(&client, &resource)
            + &records.request_of(&client, &resource)
            + &records.failure_of(&client)
    };
    let node = node_with(&[("api.log", &(0..20_000).map(varied).collect::<String>())]);
    let exporter = node.run("api.log --ui.listen-address 127.0.0.1:0");
    let port = live_port(&exporter, "http://127.0.0.1");
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| live_page_counts(port, 20_000));
        }
        assert_eq!(exporter.scrape().counts(), records.counts);
    });
    assert!(
        exporter.memory_kib("VmHWM") < 64 << 10,
        "{} KiB",
        exporter.memory_kib("VmHWM")
    );
}

#[test]
fn no_trouble_is_found_only_over_lines_that_are_known_to_be_harmless() {
    let skipped = line('W', 0, "genericapiserver.go", "Skipping API a/v1 because");
    let verdict = |more: &str| {
        let node = node_with(&[("api.log", &format!("{skipped}{more}"))]);
        prose(&node, "api.log")
    };
    let healthy = verdict("");
    assert!(healthy.contains("No trouble found"), "{healthy}");
    assert!(healthy.contains("NOTICE Harmless"), "{healthy}");

    let unknown = verdict(&line('E', 1, "novel.go", "open pg://a:hunter2@db: no"));
    assert!(!unknown.contains("No trouble found"), "{unknown}");
    assert!(unknown.contains("open pg://[redacted]@db: no"), "{unknown}");

    let unread = verdict(&"some other text\n".repeat(5));
    assert!(!unread.contains("No trouble found"), "{unread}");
    assert!(unread.contains("not understood: 5 lines"), "{unread}");
}

#[test]
fn each_failing_dependency_has_only_its_own_evidence() {
    let call = |kind: &str, host: &str| {
        let error = format!("Post \"https://{host}/a\": {REFUSED}");
        let text = format!("Failed to make webhook {kind} request: {error}");
        line('E', 0, "webhook.go", &text)
    };
    let log = call("authorizer", "z.example") + &call("authenticator", "n.example");
    let findings = &report_json_of(&log, "")["findings"];
    assert_eq!(
        column(findings, "kind"),
        [
            "authorization_webhook_errors",
            "authentication_webhook_errors"
        ]
    );
    let evidence = findings[0]["evidence"].to_string();
    assert!(evidence.contains("z.example, once at 12:00:00: the connection was refused"));
    assert!(!evidence.contains("n.example"));
}
