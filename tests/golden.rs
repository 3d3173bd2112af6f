//! Whole outputs for cuts of real logs. Each folder of `tests/golden` holds the logs and what they must give.
//!
//! `UPDATE_GOLDEN=1 cargo test --test golden` rewrites the outputs. Read the diff before you commit it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Map, Value, json};

#[test]
fn sample() {
    check("sample", &["../../data/sample.log"]);
}

#[test]
fn traces_of_1_20_have_no_audit_id_and_no_seconds() {
    check("v1.20", &["logs"]);
}

#[test]
fn traces_of_1_25_beside_their_audit_log() {
    check("v1.25-with-audit", &["logs", "--apiserver", "cp-1"]);
}

#[test]
fn json_format_of_1_34() {
    check("v1.34-json", &["logs"]);
}

#[test]
fn request_lines_of_1_34() {
    check("v1.34-requests", &["logs"]);
}

#[test]
fn two_apiservers_that_stall_together() {
    check("two-apiservers", &["logs"]);
}

#[test]
fn a_defragmentation_a_freeze_and_cpu_starvation_on_two_nodes() {
    check("control-plane", &["logs"]);
}

fn check(case: &str, arguments: &[&str]) {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("tests/golden")
        .join(case);
    let output = |command: &[&str]| run(&folder, &[command, arguments].concat());
    let outputs = [
        ("metrics.txt", output(&["replay", "--metrics", "-"])),
        (
            "spans.jsonl",
            one_span_a_line(&output(&["replay", "--spans", "-"])),
        ),
        ("report.json", output(&["report", "--json"])),
        ("report.txt", output(&["report"])),
    ];
    for (name, text) in outputs {
        let path = folder.join(name);
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert_same(&path, &text);
    }
}

fn run(folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_apiserver-log-exporter"))
        .args(arguments)
        .args(["--year", "2027"])
        .current_dir(folder)
        .env_clear()
        .output()
        .unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{arguments:?}: {messages}");
    String::from_utf8(output.stdout).unwrap()
}

/// OTLP gives no meaning to the order of spans or to their division into requests, so the lines are sorted.
fn one_span_a_line(requests: &str) -> String {
    let mut lines = Vec::new();
    for request in requests.lines() {
        let request: Value = serde_json::from_str(request).unwrap();
        for of_resource in request["resourceSpans"].as_array().unwrap() {
            for of_scope in of_resource["scopeSpans"].as_array().unwrap() {
                for span in of_scope["spans"].as_array().unwrap() {
                    let mut line = span.clone();
                    line["resource"] = attributes(&of_resource["resource"]["attributes"]);
                    line["scope"] = of_scope["scope"]["name"].clone();
                    line["attributes"] = attributes(&span["attributes"]);
                    let start = span["startTimeUnixNano"].to_string();
                    lines.push((start, format!("{line}\n")));
                }
            }
        }
    }
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

/// A list of OTLP attributes as one object. Strings stand bare, and other values keep their type.
fn attributes(list: &Value) -> Value {
    let mut object = Map::new();
    for attribute in list.as_array().unwrap() {
        let value = &attribute["value"];
        let value = value.get("stringValue").unwrap_or(value);
        let key = attribute["key"].as_str().unwrap();
        if let Some(earlier) = object.insert(key.into(), value.clone()) {
            object[key] = json!([earlier, value]);
        }
    }
    object.into()
}

fn assert_same(path: &Path, found: &str) {
    let wanted = fs::read_to_string(path).unwrap();
    let advice = "if that is meant, run UPDATE_GOLDEN=1 cargo test --test golden";
    for (number, (wanted, found)) in (1..).zip(wanted.lines().zip(found.lines())) {
        let place = path.display();
        assert_eq!(found, wanted, "{place}:{number} differs; {advice}");
    }
    let place = path.display();
    assert_eq!(
        found.len(),
        wanted.len(),
        "{place} has another length; {advice}"
    );
}
