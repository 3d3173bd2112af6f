//! However a log was saved, it gives the same result.

use apiserver_log_exporter::limits::RECORD_BYTES;
use apiserver_log_exporter::parse::TimeDefaults;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::support::*;

/// The sample, less the etcd client's JSON, which no store splits like klog's lines.
fn clean() -> String {
    SAMPLE
        .split_inclusive('\n')
        .filter(|line| !line.starts_with('{'))
        .collect()
}

fn each_line(wrap: impl Fn(&str) -> String) -> String {
    clean().lines().map(|line| wrap(line) + "\n").collect()
}

/// Each record with its further lines: severity, RFC 3339 time, file and text.
fn records() -> Vec<(char, String, String, String)> {
    let mut records: Vec<(char, String, String, String)> = Vec::new();
    for line in clean().lines() {
        match line
            .split_once("] ")
            .filter(|_| line.starts_with(['I', 'W', 'E']))
        {
            Some((header, text)) => {
                let time = format!(
                    "2027-{}-{}T{}Z",
                    &header[1..3],
                    &header[3..5],
                    &header[6..21]
                );
                records.push((
                    line.chars().next().unwrap(),
                    time,
                    header.rsplit(' ').next().unwrap().into(),
                    text.into(),
                ));
            }
            None => records.last_mut().unwrap().3 += &format!("\n{line}"),
        }
    }
    records
}

fn csv(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

#[track_caller]
fn assert_same(form: &str, log: impl AsRef<[u8]>, apiserver: &str) {
    let [wanted, got] = [read(clean()), read(log)].map(|mut output| {
        output
            .spans
            .sort_by(|one, other| one.0.span_id.cmp(&other.0.span_id));
        output
    });
    assert_eq!(
        got.spans
            .iter()
            .zip(&wanted.spans)
            .find(|(got, wanted)| got != wanted),
        None,
        "{form}"
    );
    assert_eq!(got.spans.len(), wanted.spans.len(), "{form}");
    let facts = |page: &str| -> Vec<String> {
        page.lines()
            .filter(|line| !line.contains("_exporter_") && !line.contains("severity="))
            .map(String::from)
            .collect()
    };
    assert_eq!(
        facts(&got.page),
        facts(
            &wanted
                .page
                .replace("apiserver=\"test\"", &format!("apiserver=\"{apiserver}\""))
        ),
        "{form}"
    );
    assert_eq!(
        got.total("lines_total"),
        wanted.total("lines_total"),
        "{form}"
    );
}

#[test]
fn as_editors_and_terminals_leave_it() {
    let collapse = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (form, log) in [
        ("CRLF", clean().replace('\n', "\r\n")),
        ("CR", clean().replace('\n', "\r")),
        ("no-break spaces", clean().replace("  ", " \u{a0}")),
        ("byte-order mark", format!("\u{feff}{}", clean())),
        (
            "title",
            format!("Log of cp-1, saved today\n=====\n\n{}", clean()),
        ),
        ("no final newline", clean().trim_end().into()),
        ("blank lines", clean().replace('\n', "\n\n")),
        ("spaces", each_line(|line| format!("    {line}  "))),
        ("tabs", each_line(|line| format!("\t{line}"))),
        ("quoted in a mail", each_line(|line| format!("> {line}"))),
        (
            "colours",
            each_line(|line| format!("\x1b[32m{line}\x1b[0m")),
        ),
        ("collapsed spaces", each_line(collapse)),
        ("one line", collapse(&clean())),
        (
            "one line under a title",
            format!("cp-1\n{}\n", clean().replace('\n', " ")),
        ),
        (
            "each block on one line",
            clean().replace("\nTrace[", " Trace["),
        ),
        (
            "rsyslog's escaped line breaks",
            clean().replace("\nTrace[", "#012Trace["),
        ),
        ("NUL bytes", clean().replace("webhook", "web\0hook")),
    ] {
        assert_same(form, log, "test");
    }
}

#[test]
fn behind_any_prefix() {
    for (prefix, apiserver) in [
        ("* ", "test"),
        ("kube-apiserver.log:17:", "test"),
        (
            "[pod/kube-apiserver-cp-1/kube-apiserver] ",
            "kube-apiserver-cp-1",
        ),
        ("kube-apiserver-cp-1 kube-apiserver ", "kube-apiserver-cp-1"),
        ("kube-system tenant-7 kube-apiserver ", "tenant-7"),
        ("janv. 02 09:35:47 edge-1 k3s[20417]: ", "edge-1"),
        (" 1月 02 09:35:47 lab microk8s.daemon-kubelite[3]: ", "lab"),
        ("[ 4711.000001] lab kube-apiserver[3]: ", "lab"),
        ("Jan  2 09:35:47 192.0.2.12 k3s[1]: ", "node-192-0-2-12"),
        ("[kube-apiserver-cp-1] ", "kube-apiserver-cp-1"),
        (
            "pods/kube-system_kube-apiserver-cp-1_1f/kube-apiserver/0.log:",
            "kube-apiserver-cp-1",
        ),
        ("192.0.2.11: ", "node-192-0-2-11"),
    ] {
        assert_same(
            prefix,
            each_line(|line| format!("{prefix}{line}")),
            apiserver,
        );
    }
}

#[test]
fn in_pieces() {
    let pieces = |line: &str, piece: &dyn Fn(&str, bool) -> String| -> String {
        let parts: Vec<String> = line
            .chars()
            .collect::<Vec<_>>()
            .chunks(97)
            .map(String::from_iter)
            .collect();
        parts
            .iter()
            .enumerate()
            .map(|(index, part)| piece(part, index + 1 == parts.len()))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let time = &records()[0].1;
    let cri =
        |part: &str, is_last| format!("{time} stderr {} {part}", if is_last { 'F' } else { 'P' });
    let docker = |part: &str, is_last| {
        json!({"log": format!("{part}{}", if is_last { "\n" } else { "" }), "stream": "stderr", "time": time})
            .to_string()
    };
    assert_same("CRI", each_line(|line| pieces(line, &cri)), "test");
    assert_same("Docker", each_line(|line| pieces(line, &docker)), "test");
    assert_same(
        "Talos",
        each_line(|line| {
            pieces(line, &|part, is_last| {
                format!("cp-1: {}", cri(part, is_last))
            })
        }),
        "cp-1",
    );
    assert_same(
        "a shipper's Docker form",
        each_line(|line| docker(line, false)),
        "test",
    );
    assert_same(
        "CRI on one line",
        each_line(|line| cri(line, true)).replace('\n', " "),
        "test",
    );
}

#[test]
fn quoted_or_exported() {
    let event = |line: &str| json!({"logStreamName": "kube-apiserver-9", "message": line});
    let events: Vec<_> = clean().lines().map(event).collect();
    for (form, log, apiserver) in [
        (
            "logrus",
            each_line(|line| format!("level=info msg={line:?} component=kube-apiserver")),
            "test",
        ),
        (
            "journalctl -o json",
            each_line(|line| json!({"MESSAGE": line, "_HOSTNAME": "edge-1"}).to_string()),
            "edge-1",
        ),
        (
            "JSON lines",
            each_line(|line| event(line).to_string()),
            "kube-apiserver-9",
        ),
        (
            "JSON lines with CR",
            each_line(|line| event(line).to_string()).replace('\n', "\r"),
            "kube-apiserver-9",
        ),
        (
            "Logs Insights",
            format!(
                "{:#}",
                json!({"results": clean().lines().map(|line| json!([{"field": "@message", "value": line}])).collect::<Vec<_>>()})
            ),
            "test",
        ),
        (
            "syslog in JSON",
            each_line(|line| {
                json!({"log": format!("Jan 2 09:35:47 edge-1 k3s[1]: {line}")}).to_string()
            }),
            "edge-1",
        ),
        (
            "a wrapper on one line",
            json!({"records": events}).to_string(),
            "kube-apiserver-9",
        ),
        (
            "a JSON array",
            json!(events).to_string(),
            "kube-apiserver-9",
        ),
        (
            "a pretty array",
            format!("{:#}", json!(events)),
            "kube-apiserver-9",
        ),
        (
            "a pretty wrapper",
            format!("{:#}", json!({"events": events, "nextToken": "a"})),
            "kube-apiserver-9",
        ),
        (
            "JSON in JSON",
            each_line(|line| {
                json!({"properties": json!({"log": line, "pod": "p"}).to_string()}).to_string()
            }),
            "p",
        ),
        (
            "CSV",
            "@timestamp,@logStream,@message\n".to_owned()
                + &each_line(|line| format!("x,s,{}", csv(line))),
            "s",
        ),
        (
            "CSV with semicolons and no header",
            each_line(|line| format!("1;{};2", csv(line))),
            "test",
        ),
    ] {
        assert_same(form, log, apiserver);
    }
}

/// A stream of Loki's that holds the lines.
fn loki_answer(log: &str) -> Value {
    let pairs: Vec<_> = log
        .lines()
        .map(|line| json!(["1798882547000000000", line]))
        .collect();
    let stream = json!({"stream": {"pod": "p", "stream": "stderr"}, "values": pairs});
    json!({"status": "success", "data": {"resultType": "streams", "result": [stream]}})
}

#[test]
fn as_a_store_answers_a_query() {
    let log = clean();
    let each = |entry: fn(&str) -> Value| log.lines().map(entry).collect::<Vec<_>>();
    let columns = json!([{"name": "PodName"}, {"name": "Message"}]);
    let rows = each(|line| json!(["p", line]));
    let hits = each(
        |line| json!({"_source": {"message": line, "stream": "stderr", "kubernetes": {"pod": {"name": "p"}}}}),
    );
    let batches = each(|line| json!({"logStream": "p", "logEvents": [{"message": line}]}));
    for (form, answer) in [
        ("Loki", loki_answer(&log)),
        (
            "Azure",
            json!({"tables": [{"columns": columns, "rows": rows}]}),
        ),
        ("Elasticsearch", json!({"took": 3, "hits": {"hits": hits}})),
    ] {
        assert_same(form, format!("{answer}"), "p");
        assert_same(form, format!("{answer:#}"), "p");
    }
    assert_same(
        "Firehose",
        batches.iter().map(Value::to_string).collect::<String>(),
        "p",
    );
    let labels = r#"2027-01-02T09:35:47Z {container="kube-apiserver", pod="p"}"#;
    assert_same("logcli", each_line(|line| format!("{labels} {line}")), "p");
}

#[test]
fn an_export_over_the_limit_of_a_line_is_read_whole_across_restarts() {
    let agent = "a".repeat(1500);
    let requests = RECORD_BYTES as i64 / 1000;
    let log: String = (0..requests)
        .map(|index| slow_get("pods", &agent, 2000 * index, 2000 * index + 900))
        .collect();
    let answer = loki_answer(&log);
    let last = line('I', 0, "a.go", "up");
    for export in [
        format!("{answer}\n{last}"),
        format!("{answer} {last}"),
        format!("{answer:#}\n{last}"),
    ] {
        let chunks: Vec<_> = export.as_bytes().chunks(999_983).collect();
        let time_defaults = TimeDefaults {
            zone: TimeZone::UTC,
            year: None,
        };
        let output = read_chunks(&chunks, &time_defaults, true);
        let by_server = output.by("slow_requests_total", &["apiserver"]);
        assert_eq!(by_server, sums([("p", requests as i32)]));
        assert_eq!(output.total("lines_total"), requests as f64 + 1.0);
        assert_eq!(output.total("exporter_oversized_records_total"), 0.0);
        assert_eq!(output.coverage.unrecognized, 0);
    }
}

#[test]
fn the_replicas_of_gke_stay_apart() {
    let entry = |zone: &str| {
        json!({
            "jsonPayload": {"message": "Version: v1.30.1"},
            "resource": {"labels": {"component_location": zone, "component_name": "apiserver"}},
            "sourceLocation": {"file": "server.go"},
            "timestamp": "2026-06-15T12:00:00Z",
        })
    };
    let output = read(json!([entry("us-east1-b"), entry("us-east1-c")]).to_string());
    assert_eq!(
        output.by("starts_total", &["apiserver"]),
        sums([("us-east1-b", 1), ("us-east1-c", 1)])
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_the_way_to_convert_it() {
    let scrap = start(0, "v1.30.1");
    for (input, tool) in [
        (format!("PAR1\x15\x04\n{scrap}"), "duckdb"),
        (format!("LPKSHHRH\0\nMESSAGE={scrap}"), "journalctl --file"),
        (r#"[{"time": 1, "data": "STAxMDI="}]"#.to_owned(), "jq -r"),
    ] {
        let complaint = read(input).coverage.complaint().unwrap();
        assert!(complaint.contains(tool), "{complaint}");
    }
    let remarks = read(scrap + r#"[{"time": 1, "data": "STAxMDI="}]"#)
        .coverage
        .remarks();
    assert!(remarks[0].contains("jq -r"), "{remarks:?}");
}

#[test]
fn with_the_header_taken_apart() {
    let (mut klog, mut gke, mut table) = (
        String::new(),
        Vec::new(),
        "jsonPayload.message,severity,sourceLocation.file,timestamp\n".to_owned(),
    );
    for (severity, time, caller, text) in records() {
        let (file, millis) = (
            caller.split(':').next().unwrap(),
            time.parse::<jiff::Timestamp>().unwrap().as_microsecond(),
        );
        let level = if severity == 'E' { "" } else { ",\"v\":0" };
        klog += &format!(
            "{{\"ts\":{}.{:03},\"caller\":\"pkg/{caller}\",\"msg\":{}{level}}}\n",
            millis / 1000,
            millis % 1000,
            json!(text)
        );
        gke.push(json!({"jsonPayload": {"message": text}, "severity": severity, "sourceLocation": {"file": file, "line": "1"}, "timestamp": time}));
        table += &format!("{},{severity},{file},{time}\n", csv(&text));
    }
    assert_same("--logging-format=json", &klog, "test");
    assert_same(
        "JSON in CRI",
        klog.lines()
            .map(|line| format!("2027-01-02T00:00:00Z stderr F {line}\n"))
            .collect::<String>(),
        "test",
    );
    assert_same(
        "errors as up to 1.22",
        klog.replace("\"}\n", "\",\"v\":0}\n"),
        "test",
    );
    assert_same(
        "merged by a shipper",
        klog.replace(
            "}\n",
            ",\"stream\":\"stderr\",\"kubernetes\":{\"pod_name\":\"p\"}}\n",
        ),
        "p",
    );
    assert_same("JSON on one line", klog.replace('\n', " "), "test");
    assert_same("Cloud Logging", format!("{:#}", json!(gke)), "test");
    assert_same("Cloud Logging's CSV", table, "test");
}

#[test]
fn interleaved_servers_stay_apart_and_other_programs_out() {
    let log = slow_get("pods", "a", 0, 900)
        + &failure(1000, "open", "a", "EOF")
        + &start(2000, "v1.30.1");
    let pods = [
        "cp-1/kube-apiserver",
        "cp-2/kube-apiserver",
        "kube-proxy-x/kube-proxy",
    ];
    let lines = log.lines().flat_map(|line| {
        pods.iter()
            .filter(move |pod| pod.starts_with("cp") || !line.contains("Trace["))
            .map(move |pod| format!("[pod/{pod}] {line}\n"))
    });
    let output = read(lines.collect::<String>());
    for family in [
        "trace_duration_seconds_count",
        "webhook_failures_total",
        "starts_total",
    ] {
        assert_eq!(
            output.by(family, &["apiserver"]),
            sums([("cp-1", 1), ("cp-2", 1)]),
            "{family}"
        );
    }
}

#[test]
fn a_log_that_runs_newest_first_keeps_its_counts_and_says_so() {
    let (wanted, got) = (
        read(clean()),
        read(
            clean()
                .lines()
                .rev()
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        ),
    );
    for family in [
        "trace_duration_seconds_sum",
        "step_duration_seconds_count",
        "webhook_failures_total",
        "exporter_cut_blocks_total",
    ] {
        assert_eq!(got.total(family), wanted.total(family), "{family}");
    }
    assert!(
        got.coverage
            .remarks()
            .iter()
            .any(|remark| remark.contains("newest first"))
    );
    assert_eq!(wanted.coverage.remarks().len(), 0);
}

#[test]
fn bad_bytes_cost_only_themselves() {
    let log = slow_get("pods", "Helm/3 X", 0, 900)
        .into_bytes()
        .iter()
        .map(|&byte| if byte == b'X' { 0xff } else { byte })
        .collect::<Vec<_>>();
    assert_eq!(
        read(log).named("Get pods").get("user-agent").unwrap(),
        "Helm/3 \u{fffd}"
    );
}

#[test]
fn what_is_not_understood_is_said() {
    let complaint = read("\x1b[2J\u{9b}hello /a?secret=1\nworld\n")
        .coverage
        .complaint()
        .unwrap();
    assert!(
        complaint.starts_with("holds no kube-apiserver log") && !complaint.contains("hello"),
        "{complaint}"
    );
    let remarks = read(start(0, "v1.30.1") + "hello\nworld\n")
        .coverage
        .remarks();
    assert_eq!(remarks, ["2 of 4 lines (50.0%) were not understood"]);
}

#[test]
fn the_further_lines_of_a_message_stay_with_it() {
    let value = line('E', 0, "a.go", "\"Unhandled Error\" err=<") + "\tsome text\n >\n";
    let prefixed: String = value
        .lines()
        .map(|line| format!("Jun 15 12:00:00 edge-1 k3s[1]: {line}\n"))
        .collect();
    let journal = format!(
        "Jun 15 12:00:00 edge-1 k3s[1]: {}",
        slow_get("pods", "a", 0, 900).replace("\nTrace", "\n      Trace")
    );
    let output = read(prefixed + &journal);
    assert_eq!(
        output.by("step_duration_seconds_count", &["apiserver"]),
        sums([("edge-1", 1)])
    );
    assert_eq!(output.coverage.remarks().len(), 0);
}

#[test]
fn a_restart_within_a_message_keeps_its_server() {
    let log = format!(
        "Jun 15 12:00:00 edge-1 k3s[1]: {}",
        line('I', 0, "a.go", "up")
    ) + &format!(
        "Jun 15 12:00:00 edge-2 k3s[1]: {}",
        slow_get("pods", "a", 0, 900)
    );
    let lines: Vec<_> = log.split_inclusive('\n').map(str::as_bytes).collect();
    let output = read_chunks(
        &lines,
        &TimeDefaults {
            zone: TimeZone::UTC,
            year: None,
        },
        true,
    );
    assert_eq!(
        output.by("step_duration_seconds_count", &["apiserver"]),
        sums([("edge-2", 1)])
    );
}
