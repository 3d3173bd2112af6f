//! What holds for any input. The seeds are fixed, so a failure repeats.

use std::collections::HashMap;

use apiserver_log_exporter::parse::TimeDefaults;
use fastrand::Rng;
use jiff::tz::TimeZone;

use crate::support::*;

/// A stretch of the sample in some form, with some bytes damaged.
fn any_log(random: &mut Rng) -> Vec<u8> {
    let lines: Vec<_> = SAMPLE
        .lines()
        .skip(random.usize(..SAMPLE.lines().count()))
        .take(120)
        .collect();
    let mut log = match random.u8(..4) {
        0 => lines.join(" "),
        1 => lines
            .iter()
            .map(|line| {
                format!("2027-01-02T09:40:00Z stderr P {line}\r\n2027-01-02T09:40:00Z stderr F\n")
            })
            .collect(),
        _ => lines.join("\n"),
    }
    .into_bytes();
    for _ in 0..random.usize(..20) {
        let at = random.usize(..log.len());
        log[at] = random.choice(*b"\0\xff\xc2\n \"[]0\\").unwrap();
    }
    log
}

#[test]
fn any_split_of_the_bytes_gives_the_same_output_even_across_restarts() {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let log = any_log(&mut random);
        let (longest, mut rest, mut chunks) =
            (random.choice([2, 50, 3000]).unwrap(), &log[..], Vec::new());
        while !rest.is_empty() {
            chunks.push(
                rest.split_off(..random.usize(1..=longest).min(rest.len()))
                    .unwrap(),
            );
        }
        let (whole, split) = (
            read(&log),
            read_chunks(
                &chunks,
                &TimeDefaults {
                    zone: TimeZone::UTC,
                    year: None,
                },
                longest == 3000,
            ),
        );
        assert_eq!(whole.page, split.page, "seed {seed}");
        assert!(whole.spans == split.spans, "seed {seed}");
    }
}

/// A block whose times and brackets follow no rule.
fn any_block(random: &mut Rng) -> String {
    let traces = [
        "Call mutating webhook",
        "Call validating webhook",
        "GuaranteedUpdate etcd3",
        "Create etcd3",
        "SerializeObject",
        "New",
    ];
    let steps = [
        "Request completed",
        "Txn call completed",
        "About to Encode",
        "Object stored in database",
        "Writing http response done",
    ];
    let end = random.i64(1..5000);
    let body = (0..random.usize(..14)).map(|_| {
        let (one, other) = (random.i64(-1000..6000), random.i64(-1000..6000));
        let line = match random.bool() {
            true => nested(
                random.choice(traces).unwrap(),
                &webhook_fields("a"),
                one,
                other,
            ),
            false => step(random.choice(steps).unwrap(), "", one, other),
        };
        line + &"]".repeat(random.usize(..3))
    });
    block(
        "Update",
        &request_fields("PUT", "pods", "a"),
        0,
        end,
        &body.collect::<Vec<_>>(),
    )
}

#[test]
fn children_stay_inside_parents_and_causes_add_up() {
    for seed in 0..2000 {
        let mut random = Rng::with_seed(seed);
        let output =
            read(failure(random.i64(0..5000), "closed", "a", "EOF") + &any_block(&mut random));
        let by_id: HashMap<_, _> = output
            .spans
            .iter()
            .map(|span| (&span.0.span_id, &span.0))
            .collect();
        assert_eq!(by_id.len(), output.spans.len(), "seed {seed}");
        for Span(span) in output
            .spans
            .iter()
            .filter(|span| !span.0.parent_span_id.is_empty())
        {
            let parent = by_id[&span.parent_span_id];
            let times = [
                parent.start_time_unix_nano,
                span.start_time_unix_nano,
                span.end_time_unix_nano,
                parent.end_time_unix_nano,
            ];
            assert!(times.is_sorted(), "seed {seed}: {times:?}");
        }
        assert!(
            output
                .series("slow_request_seconds_total")
                .all(|(_, seconds)| seconds >= 0.0),
            "seed {seed}"
        );
        let (causes, total) = (
            output.total("slow_request_seconds_total"),
            output.total("trace_duration_seconds_sum"),
        );
        assert!(
            (causes - total).abs() < 1e-9,
            "seed {seed}: {causes} of {total}"
        );
    }
}
