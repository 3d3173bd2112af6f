//! The traces of reads from Kubernetes 1.36 on: streamed lists, and lists without steps.

use crate::support::*;

const CACHE_FIELDS: &str = "audit-id:,type:pods";

/// The cause of the log's last request, and its seconds by cause.
fn blame(log: &str) -> String {
    let output = read(log);
    let request = *output.of_kind("trace").last().unwrap();
    let mut parts = Vec::new();
    for cause in ["storage", "webhook", "response", "other"] {
        if let Some(seconds) = request.get(&format!("apiserver.log.{cause}_seconds")) {
            parts.push(format!("{cause} {seconds}"));
        }
    }
    let cause = request.get("apiserver.log.cause").unwrap();
    format!("{cause}: {}", parts.join(", "))
}

fn watch_list(resource: &str, to: i64, body: &[String]) -> String {
    let fields = request_fields("WATCH", resource, "informer/v1");
    block("WatchList", &fields, 0, to, body)
}

fn list(to: i64, body: &[String]) -> String {
    let fields = request_fields("LIST", "pods", "Helm/3");
    block("List", &fields, 0, to, body)
}

/// A read from the cache that starts with its request, and has one slow step.
fn cache_read(name: &str, step_name: &str, step_end: i64, block_end: i64) -> Vec<String> {
    vec![
        nested(name, CACHE_FIELDS, 0, block_end),
        step(step_name, "", 0, step_end) + "]",
    ]
}

fn initial_events(from: i64, to: i64) -> Vec<String> {
    let fields = "audit-id:,method:GET,url:/api/v1/pods,protocol:HTTP/2.0,\
                  mediaType:application/json,encoder:{\"name\":\"json\",\"pretty\":\"false\"}";
    vec![
        nested("WatchServer.HandleHTTP", fields, from, to),
        step("Writing initial events done", "", from, to) + "]",
    ]
}

#[test]
fn a_streamed_list_that_waits_for_the_cache_is_a_request_held_by_storage() {
    let stepless = vec![nested("cacher.Watch", CACHE_FIELDS, 0, 3000) + "]"];
    for body in [
        cache_read("cacher.Watch", "watchCache fresh enough", 2990, 3000),
        cache_read("cacher.Watch", "watchCache locked acquired", 2990, 3000),
        stepless,
    ] {
        let log = watch_list("pods", 3000, &body);
        assert_eq!(blame(&log), "storage: storage 3.000");
        assert_eq!(
            read(&log).by("trace_duration_seconds_count", &["operation", "verb"]),
            sums([("WatchList WATCH", 1)])
        );
    }
}

#[test]
fn writing_the_initial_events_is_the_response() {
    let mut body = cache_read("cacher.Watch", "watchCache fresh enough", 700, 7000);
    body.extend(initial_events(700, 7000));
    assert_eq!(
        blame(&watch_list("pods", 7000, &body)),
        "response: storage 0.700, response 6.300"
    );
}

#[test]
fn streaming_a_resource_without_a_cache_is_not_blamed_on_the_reader() {
    let log = watch_list("events", 7000, &initial_events(0, 7000));
    assert_eq!(blame(&log), "other: other 7.000");
}

#[test]
fn a_response_too_short_to_be_traced_is_not_blamed_on_the_cache() {
    let wait = |name| cache_read(name, "watchCache fresh enough", 600, 4000);
    for log in [
        watch_list("pods", 4000, &wait("cacher.Watch")),
        list(4000, &wait("cacher.GetList")),
    ] {
        assert_eq!(blame(&log), "other: storage 0.600, other 3.400");
    }
    assert_eq!(blame(&list(4000, &[])), "other: other 4.000");
    assert_eq!(blame(&watch_list("pods", 4000, &[])), "other: other 4.000");
}

#[test]
fn a_list_without_steps_is_split_by_its_nested_traces() {
    let etcd = |to| nested("List(recursive=true) etcd3", "key:/pods", 0, to) + "]";
    let response = nested("SerializeObject", "method:GET", 1000, 7000) + "]";
    assert_eq!(blame(&list(900, &[etcd(900)])), "storage: storage 0.900");
    assert_eq!(
        blame(&list(7000, &[etcd(7000), response])),
        "response: storage 1.000, response 6.000"
    );
}

#[test]
fn the_cache_waits_for_storage_but_works_for_itself() {
    let blame_step = |name| blame(&list(900, &cache_read("cacher.GetList", name, 900, 900)));
    assert_eq!(blame_step("getCurrentRV success"), "storage: storage 0.900");
    for name in [
        "ListKeys success",
        "GetByKey success",
        "GetByKey failed",
        "GetExactSnapshotLocked success",
        "GetExactSnapshotLocked failed",
        "GetByIndexSnapshot success",
        "GetByIndexSnapshot fail",
        "GetLatestSnapshotOrBuildLocked success",
        "GetLatestSnapshotOrBuildLocked failed",
    ] {
        assert_eq!(blame_step(name), "other: other 0.900", "{name}");
    }
}

#[test]
fn a_read_from_etcd_is_storage_but_its_decoding_is_not() {
    for decoding in [
        "Decode succeeded",
        "Decode failed",
        "decode succeeded",
        "decode failed",
    ] {
        let body = [
            nested("Get etcd3", "audit-id:,key:/pods/a,resource:pods", 0, 900),
            step("Get call succeeded", "", 0, 600),
            step(decoding, "len:9", 600, 900) + "]",
        ];
        let fields = request_fields("GET", "pods", "Helm/3");
        let log = block("Get", &fields, 0, 900, &body);
        assert_eq!(
            blame(&log),
            "storage: storage 0.600, other 0.300",
            "{decoding}"
        );
    }
}

#[test]
fn the_own_work_of_the_cache_is_traced_but_is_no_request() {
    let wait = [step(
        "GetCurrentResourceVersion succeed",
        "resource-version:7",
        0,
        900,
    )];
    let output = read(
        block("cacher.getKeys", "audit-id:", 0, 900, &wait)
            + &block("cacher.Watch", CACHE_FIELDS, 0, 950, &[]),
    );
    assert_eq!(output.total("slow_requests_total"), 0.0);
    assert_eq!(
        output.by("trace_duration_seconds_count", &["operation"]),
        sums([("cacher.Watch", 1), ("cacher.getKeys", 1)])
    );
}

#[test]
fn the_key_error_marks_its_step_and_is_redacted() {
    let name = "GetByIndexSnapshot fail";
    let fields = "index:spec.nodeName,error:Invalid value: \"SECRET\",a:b";
    let body = [
        nested("cacher.GetList", CACHE_FIELDS, 0, 900),
        step(name, fields, 0, 900) + "]",
    ];
    let output = read(list(900, &body));
    assert_eq!(
        output.named(name).error(),
        Some(("_OTHER".into(), "Invalid value"))
    );
    assert!(!output.contains("SECRET"));
}
