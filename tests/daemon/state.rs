//! Stored state opens whole in a later release, and damage to one section costs no other.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use apiserver_log_exporter::state;
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::collector::HTTP;
use crate::support::disk::append;
use crate::support::exporter::POD_GLOB;
use crate::support::page::Page;
use crate::support::{Collector, Node, Records, becomes};

const METRICS_STATE: &str = ".metrics.json";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/daemon")
        .join(name)
}

fn format_1(name: &str) -> PathBuf {
    fixture("format-1").join(name)
}

fn unzipped(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzDecoder::new(File::open(path).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

/// The files of a folder of the fixture, which holds each of them gzipped.
fn fixture_files(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let root = format_1(folder);
    let entries = WalkDir::new(&root).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(&root).unwrap().with_extension("");
    files
        .map(|file| (name(file.path()), unzipped(file.path())))
        .collect()
}

/// Notes for each field whether it has a value other than its default anywhere.
fn note_filled(value: &Value, path: &str, filled: &mut BTreeMap<String, bool>) {
    let is_filled = match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(elements) => {
            for element in elements {
                note_filled(element, path, filled);
            }
            !elements.is_empty()
        }
        Value::Object(members) => {
            for (key, member) in members {
                // The keys under `groups` are the names of CRDs.
                let key = if path.contains(".groups") {
                    "name"
                } else {
                    key
                };
                note_filled(member, &format!("{path}.{key}"), filled);
            }
            !members.is_empty()
        }
    };
    *filled.entry(path.into()).or_default() |= is_filled;
}

#[test]
fn the_fixture_of_format_1_fills_every_field() {
    let mut filled = BTreeMap::new();
    for (_, bytes) in fixture_files("before/state") {
        note_filled(&serde_json::from_slice(&bytes).unwrap(), "", &mut filled);
    }
    assert!(filled.len() > 190, "only {} fields", filled.len());
    filled.retain(|_, is_filled| !*is_filled);
    // 0.1.0 marked a block as cut only while closing it, so it never stored that.
    let never_stored = ".state.pipeline.servers.parser.blocks.open.block.is_cut";
    assert_eq!(Vec::from_iter(filled.keys()), [never_stored]);
}

/// `record.py` in the fixture's folder says how 0.1.0 wrote it. A pod's state is named after the
/// pod, so it opens in any folder.
#[test]
fn state_of_format_1_goes_on_exactly_as_0_1_0_did() {
    let collector = Collector::new(HTTP);
    let node = Node::sending_to(&collector);
    for (path, bytes) in [fixture_files("before"), fixture_files("appended")].concat() {
        append(&node.path(path.to_str().unwrap()), bytes);
    }
    let released = String::from_utf8(unzipped(&format_1("after.txt.gz"))).unwrap();
    let wanted = released.lines().filter(|line| line.contains("{apiserver="));
    let wanted: Vec<&str> = wanted.collect();
    assert!(wanted.len() > 1000 && released.contains("# {trace_id="));
    let value = |name: &str| {
        let start = format!("apiserver_log_exporter_{name} ");
        let value = released.lines().find_map(|line| line.strip_prefix(&start));
        value.unwrap().parse::<u64>().unwrap()
    };

    // The second run opens what the first saved, which is format 2.
    for read_bytes in [value("read_bytes_total"), 0] {
        let mut exporter = node.run(&format!("{POD_GLOB} --year 2026"));
        becomes(Vec::new(), "the series that are missing", || {
            let page = exporter.request("GET /metrics", &["Accept: application/openmetrics-text"]);
            let found: HashSet<&str> = page.text().lines().collect();
            Vec::from_iter(wanted.iter().filter(|line| !found.contains(*line)))
        });
        let page = exporter.scrape();
        assert_eq!(page.sum("exporter_read_bytes_total"), read_bytes);
        assert_eq!(page.sum("exporter_state_resets_total"), 0);
        assert_eq!(page.sum("exporter_lost_files_total"), 0);
        becomes(value("spans_sent_total"), "spans", || {
            collector.taken() as u64
        });
        exporter.terminate();
        assert_eq!(collector.taken() as u64, value("spans_sent_total"));
    }
}

/// A node whose exporter has read a start, two CRDs and some more, and stopped. The file that told
/// the start has been deleted since.
fn with_saved_state() -> (Node, Records, Page) {
    let node = Node::new();
    let mut records = Records::default();
    let start = [
        records.start("v1.34.3"),
        records.crd("a.example.com"),
        records.crd("b.example.com"),
    ];
    append(&node.path("api.log.1"), start.concat());
    append(&node.path("api.log"), records.some(5));
    let mut exporter = node.run("api.log");
    let page = exporter.scrape().of_log();
    exporter.terminate();
    fs::remove_file(node.path("api.log.1")).unwrap();
    (node, records, page)
}

/// Changes each section's data, and gives it the checksum that goes with that.
fn rewrite_state(node: &Node, change: impl Fn(&str, &mut Value)) {
    let path = node.state_file(METRICS_STATE).unwrap();
    let mut state: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let mut lines = Vec::new();
    for section in state["sections"].as_array_mut().unwrap() {
        let name = section["name"].as_str().unwrap().to_owned();
        change(&name, &mut section["data"]);
        section["checksum"] =
            format!("{:016x}", xxh3_64(section["data"].to_string().as_bytes())).into();
        lines.push(section.to_string());
    }
    lines.push(json!({"name": "of_a_later_release", "checksum": "", "data": 1}).to_string());
    fs::write(
        path,
        format!(
            "{{\"version\":2,\"sections\":[\n{}\n]}}\n",
            lines.join(",\n")
        ),
    )
    .unwrap();
}

/// The state is changed into what another release would have saved: one that lacked a metric, a
/// problem and some fields, had others that this one lacks, and listed its series in another order.
#[test]
fn a_new_metric_label_value_or_field_needs_no_migration() {
    let (node, mut records, before) = with_saved_state();
    rewrite_state(&node, |section, data| match section {
        "totals" => {
            let metrics = data[0]["metrics"].as_object_mut().unwrap();
            let unknown = metrics
                .remove("apiserver_log_stall_duration_seconds")
                .unwrap();
            metrics.insert("apiserver_log_of_a_later_release".into(), unknown);
            for metric in metrics.values_mut() {
                metric.as_object_mut().unwrap().remove("folded").unwrap();
                let series = metric["series"].as_array_mut().unwrap();
                series.retain(|series| series["labels"] != json!(["etcd_timeout"]));
                series.reverse();
            }
        }
        "cursor" => data["of_a_later_release"] = json!([1]),
        "knowledge" => drop(
            data[0]
                .as_object_mut()
                .unwrap()
                .remove("resources")
                .unwrap(),
        ),
        _ => drop(data.as_object_mut().unwrap().remove("decoding").unwrap()),
    });
    let exporter = node.run("api.log");
    let page = exporter.scrape();
    assert_eq!(page.sum("exporter_read_bytes_total"), 0);
    assert_eq!(page.of_log(), before);

    let timeout = records.line().replacen('I', "E", 1);
    let (header, _) = timeout.split_once(" 1 ").unwrap();
    append(
        &node.path("api.log"),
        format!("{header} 1 status.go:71] etcdserver: request timed out\n"),
    );
    let page = exporter.scrape();
    assert_eq!(page.sum_of("problems_total", "etcd_timeout"), 1);
    assert_eq!(page.sum("problems_total"), 1);
    assert_eq!(exporter.times_said("damaged"), 0);
}

#[test]
fn damage_to_one_section_leaves_the_others_in_use() {
    // The section, whether the log is read again, and how many CRDs are still known.
    for (section, is_read_again, crds) in [
        ("cursor", true, 2),
        ("totals", true, 2),
        ("knowledge", false, 0),
        ("pending", false, 2),
    ] {
        let (node, records, _) = with_saved_state();
        rewrite_state(&node, |name, data| {
            if name == section {
                *data = json!("of no known shape");
            }
        });
        let exporter = node.run("api.log");
        let page = exporter.scrape();
        exporter.says(&format!("is damaged (section {section}"));
        assert_eq!(
            page.sum("exporter_state_resets_total"),
            u64::from(is_read_again),
            "{section}"
        );
        assert_eq!(
            page.sum("exporter_read_bytes_total") > 0,
            is_read_again,
            "{section}"
        );
        assert_eq!(
            page.sum("starts_total"),
            u64::from(!is_read_again),
            "{section}"
        );
        assert_eq!(page.counts().failures, records.counts.failures, "{section}");
        assert_eq!(page.sum_of("crds", ""), crds, "{section}");
    }
}

/// Fails unless `saved` has every value of `stored`, in the same place. It may have more.
fn assert_kept(stored: &Value, saved: &Value, path: &str) {
    match stored {
        Value::Object(members) => {
            // No release knows `pretty_json`. It is null, and shows that an unknown key does no harm.
            let is_data = |key: &str| !matches!(key, "checksum" | "pretty_json");
            for (key, member) in members.iter().filter(|(key, _)| is_data(key)) {
                let path = format!("{path}.{key}");
                assert_kept(member, saved.get(key).expect(&path), &path);
            }
        }
        Value::Array(elements) => {
            for (index, element) in elements.iter().enumerate() {
                assert_kept(element, saved.get(index).expect(path), path);
            }
        }
        _ => assert_eq!(stored, saved, "{path}"),
    }
}

/// The fixture is what `run` stored for the logs of format 1's fixture, for the sample and for the
/// seeds of the fuzzers. It must never change: a field that is renamed needs a new format.
#[test]
fn state_of_format_2_opens_whole() {
    let text = String::from_utf8(unzipped(&fixture("format-2.json.gz"))).unwrap();
    let files: Vec<&str> = text.split_inclusive("\n]}\n").collect();
    assert!(files.len() >= 10);
    for file in files {
        let decoded = state::decode(file.as_bytes()).unwrap();
        assert_eq!(decoded.damaged, []);
        let saved = state::encode(&decoded.checkpoint);
        let [stored, saved] = [file, &saved].map(|text| serde_json::from_str(text).unwrap());
        assert_kept(&stored, &saved, "");
    }
}

#[test]
fn the_first_piece_of_a_logs_first_record_is_stored() {
    let (node, mut records) = (Node::new(), Records::default());
    let failure = records.failure();
    let pieces = records.in_cri(&failure, 70);
    let (first, rest) = pieces.split_at(pieces.find('\n').unwrap() + 1);
    append(&node.path("api.log"), first);
    let mut exporter = node.run("api.log");
    exporter.scrape();
    exporter.terminate();
    fs::remove_file(node.path("api.log")).unwrap();
    append(&node.path("api.log"), rest);
    assert_eq!(node.run("api.log").scrape().counts(), records.counts);
}
