//! A real apiserver's log against the record of what was done to it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::*;

#[test]
fn the_sample_gives_what_was_staged() {
    let truth: Value = serde_json::from_str(include_str!("../data/sample-truth.json")).unwrap();
    let (output, number) = (read(SAMPLE), |value: &Value| value.as_f64().unwrap());
    let keys = ["webhook", "outcome", "reason"];
    let failures = truth["webhook_failures"].as_array().unwrap().iter();
    let failures = failures.map(|row| {
        (
            keys.map(|key| row[key].as_str().unwrap()).join(" "),
            number(&row["count"]),
        )
    });
    assert_eq!(
        output.by("webhook_failures_total", &keys),
        failures.collect()
    );
    let crds: BTreeMap<String, f64> =
        serde_json::from_value(truth["crds_by_group"].clone()).unwrap();
    assert_eq!(output.by("crds", &["group"]), crds);
    assert_eq!(output.total("starts_total"), number(&truth["starts"]));
    assert_eq!(
        output.by("conversion_failures_total", &["origin"])["client"],
        number(&truth["failed_conversions"])
    );

    let (stalls, freezes) = (output.of_kind("stall"), truth["stalls"].as_array().unwrap());
    assert_eq!(stalls.len(), freezes.len());
    for (Span(stall), freeze) in stalls.into_iter().zip(freezes) {
        assert!(
            (stall.start_time_unix_nano as f64 / 1e9 - number(&freeze["start"])).abs() < 0.25,
            "{freeze}"
        );
        assert!(
            (stall.end_time_unix_nano as f64 / 1e9 - number(&freeze["end"])).abs() < 0.1,
            "{freeze}"
        );
    }
    assert_eq!(output.coverage.unrecognized, 0);
}
