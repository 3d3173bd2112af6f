//! Blocks become true span trees, and their time is blamed rightly.

use crate::support::*;

fn create(to: i64, body: &[String]) -> String {
    block(
        "Create",
        &request_fields("POST", "pods", "Helm/3"),
        0,
        to,
        body,
    )
}

/// The seconds of storage, webhooks, the response and the rest in the last request. A cause that
/// has no attribute is empty.
fn causes(output: &Output) -> [String; 4] {
    let request = *output.of_kind("trace").last().unwrap();
    ["storage", "webhook", "response", "other"].map(|cause| {
        let key = format!("apiserver.log.{cause}_seconds");
        request.get(&key).unwrap_or_default()
    })
}

#[test]
fn a_webhook_before_etcd_has_its_own_duration() {
    let output = read(create(
        2800,
        &[
            nested(
                "Call mutating webhook",
                &webhook_fields("a.example.com"),
                0,
                2800,
            ),
            step("Request completed", "", 0, 800) + "]",
            nested("Create etcd3", "key:/pods/a", 800, 2800),
            step("Txn call succeeded", "", 800, 2800) + "]",
        ],
    ));
    assert_eq!(output.named("Call mutating webhook").millis(), (0, 800));
    assert_eq!(output.named("Create etcd3").millis(), (800, 2800));
    assert_eq!(
        output.named("Txn call succeeded").0.parent_span_id,
        output.named("Create etcd3").0.span_id
    );
    assert_eq!(output.total("webhook_duration_seconds_sum"), 0.8);
    assert_eq!(causes(&output), ["2.000", "0.800", "", ""]);
    assert_eq!(
        output
            .named("Create pods")
            .get("apiserver.log.cause")
            .unwrap(),
        "storage"
    );
}

#[test]
fn a_webhook_that_times_out_inside_an_update_ends_before_the_write() {
    let output = read(block(
        "Update",
        &request_fields("PUT", "pods", "Helm/3"),
        0,
        3000,
        &[
            nested("GuaranteedUpdate etcd3", "key:/pods/a", 0, 3000),
            step("About to Encode", "", 0, 1001),
            step("Txn call completed", "", 1001, 3000) + "]",
            nested(
                "Call mutating webhook",
                &webhook_fields("a.example.com"),
                1,
                3000,
            ) + "]",
        ],
    ));
    assert_eq!(output.named("Call mutating webhook").millis(), (1, 1001));
    assert_eq!(
        output.named("Call mutating webhook").error().unwrap().0,
        "_OTHER"
    );
    assert_eq!(causes(&output), ["1.999", "1.000", "", "0.001"]);
}

#[test]
fn of_parallel_webhooks_the_failed_one_ends_at_its_own_line() {
    let failures = [600, 1000, 2500].map(|time| {
        failure(
            time,
            "open",
            "a.example.com",
            &post("context deadline exceeded"),
        )
    });
    let output = read(
        failures.concat()
            + &create(
                3000,
                &[
                    nested(
                        "Call validating webhook",
                        &webhook_fields("a.example.com"),
                        0,
                        3000,
                    ) + "]",
                    nested(
                        "Call validating webhook",
                        &webhook_fields("b.example.com"),
                        1,
                        3000,
                    ),
                    step("Request completed", "", 1, 3000) + "]",
                ],
            ),
    );
    let calls = output.of_kind("nested");
    assert_eq!(calls[0].millis(), (0, 1000));
    assert_eq!(calls[0].error().unwrap().0.as_str(), "timeout");
    assert_eq!(calls[1].millis(), (1, 3000));
    assert_eq!(calls[1].error(), None);
    assert_eq!(causes(&output), ["", "3.000", "", ""]);
}

#[test]
fn a_read_without_steps_ends_where_the_response_begins() {
    let output = read(block(
        "List",
        &request_fields("LIST", "pods", "Helm/3"),
        0,
        4000,
        &[
            nested("List(recursive=true) etcd3", "key:/pods", 0, 4000) + "]",
            step("Writing http response done", "count:9", 1000, 4000),
        ],
    ));
    assert_eq!(
        output.named("List(recursive=true) etcd3").millis(),
        (0, 1000)
    );
    assert_eq!(causes(&output), ["1.000", "", "3.000", ""]);
}

#[test]
fn an_old_write_is_other_unless_a_block_before_it_tells() {
    let fields = "url:/api/v1/namespaces/shop/pods,user-agent:Helm/3,client:192.0.2.7";
    let request = block(
        "Create",
        fields,
        0,
        900,
        &[step("Object stored in database", "", 0, 900)],
    );
    assert_eq!(causes(&read(&request)), ["", "", "", "0.900"]);
    let call = |from| {
        block(
            "Call validating webhook",
            &webhook_fields("a.example.com"),
            from,
            from + 700,
            &[],
        )
    };
    assert_eq!(
        causes(&read(call(1) + &request)),
        ["", "0.700", "", "0.200"]
    );
    assert_eq!(
        causes(&read(call(100) + &request)),
        ["", "", "", "0.900"],
        "another request's call"
    );
    assert_eq!(
        read(&request).by(
            "trace_duration_seconds_count",
            &["operation", "verb", "resource"]
        ),
        sums([("Create POST pods", 1)])
    );
}

#[test]
fn zeroed_seconds_and_negative_durations_are_corrected() {
    let body = [
        "---\"Listing from storage done\" 2400ms (12:00:00.400)".into(),
        "---\"Back\" -3733ms (12:00:02.500)".into(),
    ];
    let output = read(block(
        "List",
        &request_fields("LIST", "pods", "Helm/3"),
        0,
        3000,
        &body,
    ));
    assert_eq!(
        output.named("Listing from storage done").millis(),
        (0, 2400)
    );
    assert_eq!(output.named("Back").millis(), (2500, 2500));
}

#[test]
fn unknown_names_and_fields_are_kept() {
    let output = read(block(
        "Brand new",
        "novel-key:a, b,other:1",
        0,
        700,
        &[step("Novel step", "n:2", 0, 700)],
    ));
    assert_eq!(output.named("Brand new").get("novel-key").unwrap(), "a, b");
    assert_eq!(output.named("Novel step").get("n").unwrap(), "2");
    assert_eq!(
        output.by("step_duration_seconds_count", &["operation", "step"]),
        sums([("Brand new Novel step", 1)])
    );
    assert_eq!(output.total("slow_requests_total"), 0.0);
}

#[test]
fn a_cut_block_gives_what_it_has_and_a_headless_one_nothing() {
    let whole = slow_get("pods", "Helm/3", 0, 900);
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    let output = read(lines[..2].concat() + &slow_get("nodes", "Helm/3", 100, 1000));
    assert_eq!(
        output.named("Get pods").get("apiserver.log.cut").unwrap(),
        "true"
    );
    assert_eq!(output.of_kind("step").len(), 2);
    assert_eq!(output.total("exporter_cut_blocks_total"), 1.0);
    let output = read(lines[1..].concat());
    assert_eq!(output.spans.len(), 0);
    assert_eq!(output.total("exporter_malformed_blocks_total"), 1.0);
}

#[test]
fn a_block_past_the_limits_keeps_its_root_and_is_counted() {
    let mut body: Vec<_> = (0..100)
        .map(|level| nested("Inner", "a:b", level, 900))
        .collect();
    body.push(step("In", "", 0, 800) + &"]".repeat(100));
    body.push(step("Out", "", 0, 900));
    let output = read(create(900, &body));
    assert_eq!(
        output.named("Out").0.parent_span_id,
        output.named("Create pods").0.span_id
    );
    assert_eq!(output.of_kind("nested").len(), 32);
    assert_eq!(output.total("exporter_malformed_blocks_total"), 1.0);
    let output = read(create(900, &vec![step("Again", "", 0, 1); 5000]));
    assert_eq!(output.of_kind("step").len(), 1000);
    assert_eq!(output.total("trace_duration_seconds_sum"), 0.9);
}

#[test]
fn the_audit_id_is_the_trace_id_only_if_it_is_a_uuid() {
    let with_id = |id: &str| {
        read(slow_get("pods", "Helm/3", 0, 900).replace("audit-id:", &format!("audit-id:{id}")))
    };
    let trace_id = |id| const_hex::encode(&with_id(id).spans[0].0.trace_id);
    assert_eq!(
        trace_id("427bf2c6-81e6-41e7-8d29-fbf98189cb06"),
        "427bf2c681e641e78d29fbf98189cb06"
    );
    assert_ne!(
        trace_id("00000000-0000-0000-0000-000000000000"),
        "0".repeat(32)
    );
    assert_ne!(trace_id("mine"), trace_id("yours"));
}

#[test]
fn requests_carry_the_semantic_conventions() {
    let output = read(block(
        "Patch",
        &request_fields("APPLY", "pods", "Helm/3"),
        0,
        900,
        &[],
    ));
    let keys = [
        "http.request.method",
        "url.path",
        "network.protocol.version",
        "client.address",
        "user_agent.original",
    ];
    let values = keys.map(|key| output.named("Patch pods").get(key).unwrap());
    assert_eq!(
        values,
        [
            "PATCH",
            "/api/v1/namespaces/shop/pods/cart",
            "2",
            "192.0.2.7",
            "Helm/3"
        ]
    );
    assert_eq!(output.spans[0].get("http.response.status_code"), None);
}

#[test]
fn a_step_error_marks_its_span_and_quotes_no_body_or_query() {
    for (error, kind, shown) in [
        (
            "etcdserver: request timed out",
            "timeout",
            "etcdserver: request timed out",
        ),
        (
            "admission webhook \"a\" denied the request: SECRET",
            "_OTHER",
            "admission webhook \"a\" denied the request",
        ),
        (
            "Pod \"a\" is invalid: spec: Invalid value: \"SECRET\"",
            "_OTHER",
            "Pod \"a\" is invalid",
        ),
        (
            "Get \"https://a/b?token=SECRET\": EOF",
            "connection_reset",
            "Get \"https://a/b\": EOF",
        ),
        (
            "Internal error occurred: failed calling webhook \"a\": failed to call webhook: an error on the server (\"SECRET\")",
            "http_status",
            "Internal error occurred: failed calling webhook \"a\": an error on the server",
        ),
    ] {
        let output = read(create(
            900,
            &[step(
                "Write to database call failed",
                &format!("len:5,err:{error}"),
                0,
                900,
            )],
        ));
        assert_eq!(
            output.of_kind("step")[0].error(),
            Some((kind.into(), shown))
        );
        assert!(!output.contains("SECRET"));
    }
    assert_eq!(
        read(create(900, &[step("Done", "err:<nil>", 0, 900)]))
            .named("Done")
            .error(),
        None
    );
}

#[test]
fn the_oldest_grammar_keeps_urls_out_of_labels() {
    let output = read(
        "I0615 20:00:01.400000       7 trace.go:76] Trace[7]: \"List /api/v1/pods\" (started: 2026-06-15 20:00:00 +0800 CST m=+2.5) (total time: 1.4s):\n\
         Trace[7]: [700ms] [699.5ms] Listing from storage done\n\
         Trace[7]: [1.399s] [699ms] Writing http response done (3120 items)\n",
    );
    assert_eq!(output.named("List pods").millis(), (0, 1400));
    assert_eq!(
        output.named("Writing http response done").millis(),
        (700, 1399)
    );
    assert!(!output.page.contains("/api") && !output.page.contains("3120"));
    assert_eq!(output.total("exporter_cut_blocks_total"), 0.0);
}

#[test]
fn traces_enabled_is_never_a_guess() {
    let value = |log: String| {
        read(log)
            .series("traces_enabled")
            .map(|(_, value)| value)
            .next()
    };
    let timeout = failure(
        2000,
        "closed",
        "a.example.com",
        &post("context deadline exceeded"),
    );
    assert_eq!(value(start(0, "v1.34.3")), None);
    assert_eq!(value(start(0, "v1.30.3")), Some(1.0));
    assert_eq!(
        value(line('I', 0, "flags.go", "FLAG: --v=\"2\"") + &start(0, "v1.34.3")),
        Some(1.0)
    );
    assert_eq!(value(start(0, "v1.34.3") + &timeout), Some(0.0));
    assert_eq!(value(start(0, "v1.30.3") + &timeout), Some(1.0));
    assert_eq!(
        value(slow_get("pods", "a", 0, 900) + &timeout),
        Some(1.0),
        "the log stops before the trace"
    );
    assert_eq!(
        value(slow_get("pods", "a", 0, 900) + &timeout + &line('I', 9000, "a.go", "later")),
        Some(0.0)
    );
    assert_eq!(
        value(start(0, "v1.34.3") + &timeout + &slow_get("pods", "a", 1000, 2001)),
        Some(1.0)
    );
    assert_eq!(
        value(slow_get("pods", "a", 0, 900) + &start(5000, "v1.34.3")),
        None
    );
}

#[test]
fn conversion_and_encryption_are_not_storage() {
    let conversion = block(
        "Call conversion webhook",
        "custom-resource-definition:carts.shop.io,object-count:1",
        40,
        1960,
        &[],
    );
    let list = block(
        "List",
        &request_fields("LIST", "carts", "a"),
        0,
        2000,
        &[step("Listing from storage done", "", 0, 2000)],
    );
    assert_eq!(
        causes(&read(conversion + &list)),
        ["0.080", "1.920", "", ""]
    );
    let encrypted = [
        nested("Create etcd3", "key:a", 0, 2000),
        step("TransformToStorage succeeded", "", 0, 1990) + "]",
    ];
    assert_eq!(
        causes(&read(create(2000, &encrypted))),
        ["0.010", "", "", "1.990"]
    );
}
