//! Past each limit, what fits is kept and the rest is accounted for.

use apiserver_log_exporter::limits::*;
use serde_json::json;

use crate::support::*;

#[test]
fn apiservers_past_the_limit_count_as_other() {
    let lines = (0..SERVERS_PER_SOURCE + 9)
        .map(|pod| format!("[pod/p{pod}/kube-apiserver] {}", line('I', 0, "a.go", "up")));
    let counts = read(lines.collect::<String>()).by("lines_total", &["apiserver"]);
    assert_eq!(
        (counts.len(), counts["other"]),
        (SERVERS_PER_SOURCE + 1, 9.0)
    );
}

#[test]
fn envelopes_nest_only_so_deep() {
    let wrapped = |depth| {
        (0..depth).fold(line('I', 0, "a.go", "up"), |text, _| {
            format!("2026-06-15T12:00:00Z stderr F {text}")
        })
    };
    assert_eq!(read(wrapped(4)).total("lines_total"), 1.0);
    assert_eq!(
        read(wrapped(10_000)).total("exporter_unrecognized_lines_total"),
        1.0
    );
    assert_eq!(
        read("[".repeat(100_000) + &json!({"log": "a"}).to_string())
            .total("exporter_unrecognized_lines_total"),
        1.0
    );
}

#[test]
fn pieces_that_never_end_are_read_as_they_are() {
    let hosts = 2 * SPLIT_RECORDS;
    let pieces = (0..hosts).map(|host| {
        format!(
            "cp-{host}: 2026-06-15T12:00:00Z stderr P {}",
            line('I', 0, "a.go", "up")
        )
    });
    assert_eq!(
        read(pieces.collect::<String>()).total("lines_total"),
        hosts as f64
    );
}

#[test]
fn crds_past_the_limit_leave_a_lower_bound() {
    let names = (0..=NAMES).map(|name| {
        line(
            'I',
            1000,
            "controller.go",
            &format!("Updating CRD OpenAPI spec because n{name}.a.io changed"),
        )
    });
    let output = read(start(0, "v1.34.3") + &names.collect::<String>());
    assert_eq!(
        (output.total("crds"), output.total("crds_complete")),
        (NAMES as f64, 0.0)
    );
}

#[test]
fn a_span_holds_only_so_many_fields_links_and_bytes() {
    let fields: Vec<_> = (0..100)
        .map(|key| format!("k{key}:{}", "v".repeat(100)))
        .collect();
    let output = read(block("Wide", &fields.join(","), 0, 900, &[]));
    let last = output
        .named("Wide")
        .get(&format!("k{}", LINE_FIELDS - 1))
        .unwrap();
    assert_eq!(
        (
            last.len(),
            output.named("Wide").get(&format!("k{LINE_FIELDS}"))
        ),
        (TEXT_BYTES, None)
    );

    let output = read(
        (0..500)
            .map(|start| slow_get(["pods", "nodes"][start as usize % 2], "a", start, 3000))
            .collect::<String>(),
    );
    let stall = output.named("Stall storage");
    assert_eq!(
        (
            stall.0.links.len(),
            stall.get("apiserver.log.requests").unwrap()
        ),
        (SPAN_LINKS, "500".into())
    );
}
