//! Following a log gives what replaying it gives, and gives it promptly.

use std::io::Write;

use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::Span;

use crate::support::collector::{GRPC, HTTP, spans_of};
use crate::support::disk::{append, dated, rename};
use crate::support::page::Page;
use crate::support::records::SAMPLE;
use crate::support::{Collector, Node, Records, becomes};

/// In the order of their ids, and without the empty status and the flags that only the wire has.
/// Incidents are left to their own tests, as a live one is over only after many seconds.
fn comparable(spans: impl Iterator<Item = (Resource, Span)>) -> Vec<(Resource, Span)> {
    let mut spans: Vec<_> = spans.collect();
    spans.retain(|(_, span)| !span.name.starts_with("Incident "));
    for (_, span) in &mut spans {
        span.status.take_if(|status| status.code == 0);
        span.flags = 0;
        for link in &mut span.links {
            link.flags = 0;
        }
    }
    spans.sort_by_key(|(_, span)| span.span_id.clone());
    spans
}

#[test]
fn live_spans_and_metrics_equal_replayed_ones() {
    let collector = Collector::new(GRPC);
    let node = Node::sending_to(&collector);
    append(&node.path("saved/api.log"), SAMPLE);
    let replay = node.assert_exit("replay saved --spans - --metrics metrics", 0, &[]);
    let output = replay.output();
    let requests = output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let written = comparable(requests.flat_map(spans_of));
    let sent = || {
        let requests = collector.take_requests().into_iter();
        comparable(requests.flat_map(|request| request.spans))
    };
    assert!(written.len() > 100 && sent() == written);

    // The first part holds a date with a year, as a replay looks ahead for one.
    let (live, (first, rest)) = (
        node.path("api.log"),
        SAMPLE.split_at(SAMPLE.find("] END\n").unwrap() + 6),
    );
    append(&live, first);
    let exporter = node.run("api.log");
    exporter.unseen(|| {
        for (turn, lines) in rest
            .split_inclusive('\n')
            .collect::<Vec<_>>()
            .chunks(97)
            .enumerate()
        {
            rename(&live, &dated(&live, turn));
            append(&live, lines.concat());
        }
    });
    becomes(2 * written.len(), "spans", || collector.taken());
    assert!(sent() == written);
    let replayed = Page::parse(&std::fs::read_to_string(node.path("metrics")).unwrap());
    // The last incident is counted some seconds after the log has gone quiet.
    becomes(replayed.of_log(), "metrics", || exporter.scrape().of_log());
}

#[test]
fn scrape_includes_every_record_written_before_it() {
    let (node, mut in_file, mut in_pipe) = (Node::new(), Records::default(), Records::of_server(1));
    let mut exporter = node.run("api.log -");
    let mut input = exporter.input();
    for _ in 0..100 {
        append(&node.path("api.log"), in_file.some(1));
        input.write_all(in_pipe.some(1).as_bytes()).unwrap();
        exporter.assert_exact(in_file.counts + in_pipe.counts);
    }
}

#[test]
fn stall_shows_on_a_quiet_log_without_another_line() {
    for path in ["api.log", "-"] {
        let (collector, mut records) = (Collector::new(HTTP), Records::default());
        let node = Node::sending_to(&collector);
        let mut exporter = node.run(path);
        let text = ["kubelet", "kube-scheduler", "kubectl", "helm"]
            .map(|client| records.trace_of(client, "pods"))
            .concat();
        let mut input = exporter.input();
        input.write_all(text.as_bytes()).unwrap();
        append(&node.path("api.log"), text);
        let began = std::time::Instant::now();
        becomes(
            records.counts.spans() + 1,
            "spans, the stall's among them",
            || collector.taken(),
        );
        becomes(1, "stalls", || {
            exporter.scrape().sum("stall_duration_seconds_count")
        });
        assert!(
            began.elapsed().as_secs() < 30,
            "it waited for the log to be abandoned"
        );
    }
}

#[test]
fn missing_traces_are_pointed_out_once_with_the_flag() {
    let (node, mut records) = (Node::new(), Records::default());
    append(&node.path("old.log"), records.start("v1.30.2"));
    append(
        &node.path("tracing.log"),
        records.start("v1.34.3") + &records.trace(),
    );
    let exporter = node.run("*.log");
    for _ in 0..3 {
        append(
            &node.path("silent.log"),
            records.start("v1.34.3") + &records.line(),
        );
        exporter.scrape();
    }
    exporter.says("silent has printed no traces");
    assert_eq!(exporter.times_said("--vmodule=trace=2,controller=2"), 1);
}

#[test]
fn a_healthy_server_is_not_warned_that_it_lacks_the_trace_flags() {
    let node = Node::new();
    let mut records = Records::default();
    let flag = r#"FLAG: --vmodule="trace=2,controller=2""#;
    append(
        &node.path("flag.log"),
        records.message('I', "flags.go:64", flag) + &records.start("v1.34.3"),
    );
    append(
        &node.path("crds.log"),
        records.start("v1.34.3") + &records.crd("carts.shop.io"),
    );
    append(&node.path("unknown.log"), records.start("v1.34.3"));

    let mut exporter = node.run("*.log");
    exporter.says("INFO unknown has printed no traces");
    exporter.terminate();
    assert_eq!(exporter.times_said("--vmodule"), 1);
    assert_eq!(exporter.times_said("WARN"), 0);

    for (log, is_mentioned) in [("flag", false), ("crds", false), ("unknown", true)] {
        let report = node.assert_exit(&format!("report --json {log}.log"), 0, &[]);
        assert_eq!(report.output().contains("no_traces"), is_mentioned, "{log}");
        assert!(!report.output().contains("Start kube-apiserver with"));
    }
}

#[test]
fn a_wild_date_puts_no_gauge_in_the_future() {
    let (node, mut records) = (Node::new(), Records::default());
    records.skip_hours(24 * 300);
    let wild = format!("{} stderr F {}", records.time(0), records.failure());
    append(&node.path("api.log"), wild);
    let page = node.run("api.log").scrape();
    assert_eq!(page.sum("webhook_failures_total"), 1);
    let last_failure = page.sum("webhook_last_failure_timestamp_seconds") as i64;
    let now = jiff::Timestamp::now().as_second();
    assert!(
        (now - 60..=now + 1).contains(&last_failure),
        "{last_failure}"
    );
}

#[test]
fn namesakes_of_two_clusters_in_one_export_stay_apart() {
    let (node, mut records) = (Node::new(), Records::default());
    for cluster in ["blue", "green", "green"] {
        let batch = serde_json::json!({
            "logGroup": format!("/aws/eks/{cluster}/cluster"),
            "logStream": "kube-apiserver-1",
            "logEvents": [{"message": records.failure().trim_end()}],
        });
        append(&node.path("export.log"), format!("{batch}\n"));
    }
    // The second run takes the labels from the state.
    for _ in 0..2 {
        let mut exporter = node.run("export.log");
        let page = exporter.request("GET /metrics", &[]);
        for (label, count) in [("kube-apiserver-1", 1), ("green/kube-apiserver-1", 2)] {
            let start = format!("apiserver_log_webhook_failures_total{{apiserver=\"{label}\"");
            let line = page.text().lines().find(|line| line.starts_with(&start));
            assert!(line.unwrap().ends_with(&format!(" {count}")), "{line:?}");
        }
        exporter.terminate();
    }
}
