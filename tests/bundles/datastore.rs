//! etcd's log in a bundle: its calls in the apiserver's traces, and its part of the report.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::Folder;

/// The same three seconds, in which one disk sync held 17 requests.
const ETCD: &str = include_str!("../data/etcd/slow-disk.log");
const APISERVER: &str = include_str!("../data/slow-disk-traces.log");

fn attribute<'a>(owner: &'a Value, key: &str) -> &'a str {
    let mut attributes = owner["attributes"].as_array().unwrap().iter();
    let found = attributes.find(|pair| pair["key"] == key);
    found.map_or("", |pair| pair["value"]["stringValue"].as_str().unwrap())
}

/// The spans by their ids, each with its `service`.
fn spans(folder: &Folder) -> HashMap<String, Value> {
    let mut spans = HashMap::new();
    for line in folder.run("replay . --spans -").0.lines() {
        let request: Value = serde_json::from_str(line).unwrap();
        let group = &request["resourceSpans"][0];
        for span in group["scopeSpans"][0]["spans"].as_array().unwrap() {
            let mut span = span.clone();
            span["service"] = attribute(&group["resource"], "service.name").into();
            let id = span["spanId"].as_str().unwrap().to_owned();
            assert!(spans.insert(id, span).is_none());
        }
    }
    spans
}

#[test]
fn each_request_that_the_disk_held_has_its_call_and_the_sync_beneath_it() {
    let folder = Folder::with([("etcd.log", ETCD), ("kube-apiserver.log", APISERVER)]);
    let spans = spans(&folder);
    let parent = |span: &Value| spans.get(span["parentSpanId"].as_str()?);
    let mut requests = 0;
    for sync in spans.values().filter(|span| span["name"] == "Disk sync") {
        let chain: Vec<_> = std::iter::successors(Some(sync), |span| parent(span)).collect();
        let [_, call, .., request] = chain[..] else {
            continue;
        };
        requests += 1;
        assert!(chain.iter().all(|span| span["traceId"] == sync["traceId"]));
        assert_eq!(call["service"], "etcd-log");
        assert_eq!(request["service"], "kube-apiserver-log");
        let object = [attribute(request, "namespace"), attribute(request, "name")].join("/");
        let key = attribute(call, "key");
        assert!(
            key.ends_with(&object) || key == "/registry/pods",
            "{key} {object}"
        );
    }
    assert_eq!(requests, 17);
}

#[test]
fn the_report_of_a_member_alone_counts_its_copies_once() {
    let alone = Folder::with([("etcd.log", ETCD)]);
    let report = alone.report(".");
    let member = &report["datastores"][0];
    assert_eq!(report["apiservers"], json!([]));
    assert_eq!(report["period"], member["period"]);
    assert_eq!(report["cannot_show"][0]["kind"], "datastore_only");
    assert_eq!(report["findings"][0]["kind"], "slow_datastore");
    assert_eq!(member["version"], "3.5.16");
    assert_eq!(member["event_totals"]["slow_sync"]["seconds"], 2.8030554);
    assert_eq!(
        member["slow_calls"]["slowest"][0]["key"],
        "/registry/leases/kube-node-lease/node-1"
    );
    assert!(
        alone
            .run("report .")
            .0
            .starts_with("1 datastore member, 2027-01-02")
    );

    let reversed: String = ETCD.split_inclusive('\n').rev().collect();
    let copied = Folder::with([("etcd.log", ETCD.to_owned() + &reversed)]);
    assert_eq!(copied.report(".")["datastores"], report["datastores"]);
}
