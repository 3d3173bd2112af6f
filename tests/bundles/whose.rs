//! Another program's line is never the apiserver's, and each apiserver is one.

use crate::support::lines::{block, line, start};
use crate::support::{Folder, audit_event, failure, prefixed};

fn server(name: &str, starts: u64, failures: u64) -> (String, u64, u64) {
    (name.into(), starts, failures)
}

fn dump_section(container: &str, pod: &str, text: &str) -> String {
    let subject = format!("logs for container {container} of pod kube-system/{pod}");
    format!("==== START {subject} ====\n{text}==== END {subject} ====\n")
}

#[test]
fn sections_of_other_containers_give_no_start_and_no_finding() {
    let trouble = start(5000, "v1.20.5") + &line('F', 6000, "main.go", "cannot") + "panic: oh\n";
    let dump = [
        dump_section("kube-apiserver", "kube-apiserver-a", &start(0, "v1.20.5")),
        dump_section("dashboard", "dashboard-1", &trouble),
        dump_section(
            "kube-apiserver",
            "kube-apiserver-b",
            &start(9000, "v1.20.5"),
        ),
    ];
    let minikube = format!(
        "==> kube-apiserver [0a] <==\n{}==> dashboard [0b] <==\n{trouble}",
        start(0, "v1.20.5")
    );
    let folder = Folder::with([("dump.txt", dump.concat()), ("minikube.txt", minikube)]);
    assert_eq!(
        folder.servers("dump.txt"),
        [
            server("kube-apiserver-a", 1, 0),
            server("kube-apiserver-b", 1, 0)
        ]
    );
    assert_eq!(folder.servers("minikube.txt"), [server("minikube", 1, 0)]);
    for file in ["dump.txt", "minikube.txt"] {
        assert_eq!(
            folder.report(file)["findings"],
            serde_json::json!([]),
            "{file}"
        );
    }
}

#[test]
fn in_one_process_only_the_apiservers_lines_count() {
    let k3s = [
        line(
            'I',
            0,
            "server.go",
            "external host was not specified, using 192.0.2.1",
        ),
        start(1, "v1.19.3+k3s1"),
        line('I', 9000, "server.go", "Version: v1.19.3+k3s1"),
        line('E', 9500, "kubelet.go", "Image garbage collection failed"),
        failure(10_000),
    ];
    let kubelet = block("Reflector ListAndWatch", "name:x", 0, 12_000, &[]);
    let journal = prefixed("Jun 15 12:00:00 edge k3s[9]: ", &k3s.concat())
        + &prefixed("Jun 15 12:00:12 edge kubelet[7]: ", &kubelet)
        + "Jun 15 12:00:13 edge sshd[5]: Accepted publickey\n";
    let folder = Folder::with([("journal.log", journal)]);
    assert_eq!(folder.servers("journal.log"), [server("edge", 1, 1)]);
    let report = folder.report("journal.log");
    assert_eq!(report["apiservers"][0]["other_traces"]["count"], 0);
    assert_eq!(report["apiservers"][0]["lines"]["error"]["count"], 0);
    assert_eq!(report["flaws"]["unrecognized_lines"], 0);
}

#[test]
fn a_log_that_nothing_marks_as_an_apiservers_is_skipped_beside_one_that_is() {
    let operator = line('E', 0, "reflector.go", "cannot list") + "panic: oh\n";
    let folder = Folder::with([
        ("b/api.log", failure(0)),
        ("b/app.log", operator),
        ("b/node-token", "S3CR3T\n".into()),
    ]);
    assert_eq!(folder.servers("b"), [server("api", 0, 1)]);
    let (report, messages) = folder.run("report b");
    assert!(
        messages.contains("read 1 log of 1 apiserver (api); skipped 2 files"),
        "{messages}"
    );
    assert!(!(report + &messages).contains("S3CR3T"));
}

#[test]
fn two_clusters_with_the_same_pod_name_stay_apart() {
    let pod = "node/pods/kube-system_kube-apiserver-cp_1/kube-apiserver/0.log";
    let folder = Folder::with([
        (
            format!("b/east/{pod}"),
            start(0, "v1.30.1") + &failure(1000),
        ),
        (format!("b/west/{pod}"), start(60_000, "v1.30.1")),
    ]);
    assert_eq!(
        folder.servers("b"),
        [
            server("east/kube-apiserver-cp", 1, 1),
            server("west/kube-apiserver-cp", 1, 0)
        ]
    );

    let batch = |cluster: &str, millis| {
        let events = [serde_json::json!({"message": failure(millis)})];
        let group = format!("/aws/eks/{cluster}/cluster");
        serde_json::json!({"logGroup": group, "logStream": "kube-apiserver-0a", "logEvents": events}).to_string()
    };
    let folder = Folder::with([("export.json", batch("east", 0) + &batch("west", 5))]);
    assert_eq!(
        folder.servers("export.json"),
        [
            server("east/kube-apiserver-0a", 0, 1),
            server("west/kube-apiserver-0a", 0, 1)
        ]
    );
}

#[test]
fn an_audit_log_joins_the_server_beside_it_and_no_other() {
    let audit = |id| audit_event(id, "2026-06-15T12:00:01Z");
    let folder = Folder::with([
        ("b/cp-1/kube-apiserver.log", start(0, "v1.30.1")),
        ("b/cp-1/audit/audit.log", audit(1)),
        ("b/cp-2/kube-apiserver.log", start(7, "v1.30.1")),
        ("b/cp-2/audit.log", audit(2) + &audit(3)),
        ("b/cp-3/audit.log", audit(4)),
    ]);
    let report = folder.report("b");
    let servers = report["apiservers"].as_array().unwrap().iter();
    let requests: Vec<_> = servers
        .map(|server| {
            (
                server["name"].as_str().unwrap(),
                server["traffic"]["count"].as_u64(),
            )
        })
        .collect();
    assert_eq!(
        requests,
        [
            ("audit", Some(1)),
            ("cp-1/kube-apiserver", Some(1)),
            ("cp-2/kube-apiserver", Some(2))
        ]
    );
}

#[test]
fn a_line_that_is_logged_twice_in_one_microsecond_counts_twice_in_any_number_of_copies() {
    let log = start(0, "v1.30.1") + &failure(1000) + &failure(2000).repeat(2) + &failure(3000);
    let folder = Folder::with([("b/api.log", log.clone()), ("b/twice.log", log.repeat(2))]);
    for paths in ["b/api.log", "b/twice.log", "b"] {
        assert_eq!(folder.servers(paths)[0].2, 4, "{paths}");
    }
}
