//! Incidents on a simulated control plane, from almost idle to very busy. The recordings of real
//! ones are in `tests/golden` and `tests/daemon/incidents.rs`.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::Folder;

/// Milliseconds since 12:00.
type Millis = i64;

const END: Millis = 120_000;
const FAULT: Range<Millis> = 40_000..45_000;

fn stamp(millis: Millis) -> String {
    let noon: jiff::Timestamp = "2027-01-02T12:00:00Z".parse().unwrap();
    let time = jiff::Timestamp::from_millisecond(noon.as_millisecond() + millis).unwrap();
    format!("{time:.6}")
}

/// What the apiserver does with a request.
struct Answer {
    received: Millis,
    end: Millis,
    code: u16,
    /// The annotation that accounts for its time.
    spent_on: &'static str,
}

fn quickly(sent: Millis) -> Answer {
    Answer {
        received: sent,
        end: sent + 2,
        code: 200,
        spent_on: "etcd",
    }
}

fn frozen(sent: Millis) -> Answer {
    quickly(if FAULT.contains(&sent) {
        FAULT.end
    } else {
        sent
    })
}

fn held_during(fault: Range<Millis>) -> impl Fn(Millis) -> Answer {
    move |sent| Answer {
        end: if fault.contains(&sent) {
            fault.end
        } else {
            sent + 2
        },
        ..quickly(sent)
    }
}

fn delayed(spent_on: &'static str) -> impl Fn(Millis) -> Answer {
    move |sent| Answer {
        end: sent + if FAULT.contains(&sent) { 800 } else { 2 },
        spent_on,
        ..quickly(sent)
    }
}

#[derive(Default)]
struct Plane {
    audit: Vec<(Millis, String)>,
    etcd: Vec<(Millis, String)>,
    own: String,
}

impl Plane {
    /// Each client waits for its answer, and then for about `pause`.
    fn with_clients(count: usize, pause: Millis, serve: impl Fn(Millis) -> Answer) -> Self {
        let mut plane = Self::default();
        let mut random = fastrand::Rng::with_seed(1);
        for client in 0..count {
            let mut sent = random.i64(0..=pause);
            while sent < END {
                let answer = serve(sent);
                plane.request(&format!("client{client}"), "get", &answer);
                sent = answer.end + random.i64(pause * 4 / 5..=pause * 6 / 5);
            }
        }
        plane
    }

    fn request(&mut self, client: &str, verb: &str, answer: &Answer) {
        let took = format!("{}ms", answer.end - answer.received);
        let name = if verb == "list" { "" } else { "/a" };
        let event = json!({
            "kind": "Event", "auditID": format!("id-{}", self.audit.len()), "stage": "ResponseComplete",
            "requestURI": format!("/api/v1/namespaces/shop/pods{name}"), "verb": verb,
            "user": {"username": format!("system:serviceaccount:shop:{client}")},
            "userAgent": format!("{client}/v1"), "responseStatus": {"code": answer.code},
            "requestReceivedTimestamp": stamp(answer.received), "stageTimestamp": stamp(answer.end),
            "annotations": {format!("apiserver.latency.k8s.io/{}", answer.spent_on): took},
        });
        self.audit.push((answer.end, format!("{event}\n")));
    }

    fn etcd(&mut self, millis: Millis, caller: &str, message: &str, mut fields: Value) {
        fields["level"] = "warn".into();
        fields["ts"] = stamp(millis).into();
        fields["caller"] = caller.into();
        fields["msg"] = message.into();
        self.etcd.push((millis, format!("{fields}\n")));
    }

    /// A member that logs nothing but its start and, at `last`, a compaction.
    fn with_quiet_member(mut self, voters: &str, last: Millis) -> Self {
        let configuration = format!("a switched to configuration voters=({voters})");
        self.etcd(0, "raft/raft.go:1523", &configuration, json!({}));
        self.etcd(last, "mvcc/index.go:189", "compact tree index", json!({}));
        self
    }

    fn with_slow_sync(mut self, fault: Range<Millis>) -> Self {
        let took = json!({"took": format!("{}ms", fault.end - fault.start)});
        self.etcd(fault.end, "wal/wal.go:808", "slow fdatasync", took);
        self
    }

    fn folder(mut self) -> Folder {
        let mut files = vec![("cp-1/kube-apiserver.log", self.own)];
        for (name, lines) in [
            ("cp-1/audit.log", &mut self.audit),
            ("cp-1/etcd.log", &mut self.etcd),
        ] {
            lines.sort();
            files.push((name, lines.iter().map(|(_, line)| &**line).collect()));
        }
        Folder::with(files.into_iter().filter(|(_, text)| !text.is_empty()))
    }

    /// The cause and the subjects of each incident.
    fn incidents(self) -> Vec<String> {
        let report = self.folder().report("cp-1");
        let describe = |incident: &Value| {
            let subjects = incident["subjects"].as_array().unwrap().iter();
            let words = [&incident["cause"]].into_iter().chain(subjects);
            let words: Vec<_> = words.map(|word| word.as_str().unwrap()).collect();
            words.join(" ")
        };
        let incidents = report["incidents"].as_array().unwrap();
        incidents.iter().map(describe).collect()
    }
}

const NONE: [&str; 0] = [];

#[test]
fn a_frozen_apiserver_is_named_at_any_load() {
    for (clients, pause) in [(12, 2000), (200, 1000), (10, 100)] {
        let plane = Plane::with_clients(clients, pause, frozen);
        assert_eq!(
            plane.incidents(),
            ["apiserver_paused cp-1/audit"],
            "{clients}"
        );
    }
}

#[test]
fn an_apiserver_that_runs_only_now_and_then_is_not_taken_for_a_slow_network() {
    for turns in [0, 1, 3] {
        let plane = Plane::with_clients(12, 1000, |sent| match sent {
            40_000..55_000 => {
                let received = sent + 700 - sent % 700;
                Answer {
                    end: received + 2 + 700 * (sent % (turns + 1)),
                    ..quickly(received)
                }
            }
            _ => quickly(sent),
        });
        let incidents = plane.with_quiet_member("1", END).incidents();
        assert_eq!(incidents, ["apiserver_paused cp-1/audit"], "{turns}");
    }
}

#[test]
fn the_sparse_requests_of_an_idle_server_make_no_beat() {
    for (clients, pause) in [(5, 5000), (6, 10_000), (8, 4000), (20, 10_000)] {
        assert_eq!(
            Plane::with_clients(clients, pause, quickly).incidents(),
            NONE
        );
    }
}

#[test]
fn clients_that_storage_releases_together_are_no_sign_of_a_freeze() {
    for (clients, pause) in [(12, 2000), (200, 1000), (8, 30)] {
        let plane = Plane::with_clients(clients, pause, held_during(FAULT));
        assert_eq!(plane.incidents(), ["storage"], "{clients}");
    }
}

#[test]
fn a_missing_part_of_the_log_and_a_burst_on_an_idle_server_are_no_incidents() {
    let mut plane = Plane::with_clients(200, 1000, quickly);
    plane.audit.retain(|(end, _)| !FAULT.contains(end));
    assert_eq!(plane.incidents(), NONE);

    let mut plane = Plane::default();
    for sent in (0..END).step_by(10_000) {
        for client in 0..20 {
            plane.request(&format!("job{client}"), "get", &quickly(sent + client));
        }
    }
    assert_eq!(plane.incidents(), NONE);
}

#[test]
fn the_few_slow_requests_of_a_busy_server_are_no_incident() {
    let plane = Plane::with_clients(200, 1000, |sent| Answer {
        end: sent + if sent % 200 == 0 { 1500 } else { 2 },
        ..quickly(sent)
    });
    assert_eq!(plane.incidents(), NONE);
}

#[test]
fn silence_blames_the_network_only_if_every_member_is_heard_for_that_time() {
    let incidents = |voters, last| {
        let plane = Plane::with_clients(12, 1000, delayed("etcd"));
        plane.with_quiet_member(voters, last).incidents()
    };
    assert_eq!(incidents("1", END), ["etcd_network cp-1/audit"]);
    assert_eq!(incidents("1", FAULT.start - 1000), ["storage"]);
    assert_eq!(incidents("1 2 3", END), ["storage"]);
}

#[test]
fn faults_seven_seconds_apart_are_two_incidents() {
    let second = FAULT.end + 7000..FAULT.end + 9000;
    let plane = Plane::with_clients(12, 1000, |sent| match sent < second.start {
        true => held_during(FAULT)(sent),
        false => held_during(second.clone())(sent),
    });
    let plane = plane.with_slow_sync(FAULT).with_slow_sync(second);
    assert_eq!(plane.incidents(), ["etcd_disk cp-1/etcd"; 2]);
}

#[test]
fn a_long_fault_is_one_incident_whose_seconds_add_up() {
    let mut plane = Plane::with_clients(12, 1000, quickly);
    for start in (10_000..110_000).step_by(2000) {
        plane = plane.with_slow_sync(start..start + 2000);
    }
    let (metrics, _) = plane.folder().run("replay cp-1 --metrics -");
    for series in [
        r#"incidents_total{apiserver="audit",cause="etcd_disk"} 1"#,
        r#"incident_seconds_total{apiserver="audit",cause="etcd_disk"} 100"#,
    ] {
        assert!(metrics.contains(&format!("{series}\n")), "{series}");
    }
}

#[test]
fn a_fault_of_etcd_shows_through_a_webhook_that_is_always_slow() {
    let mut plane = Plane::with_clients(12, 1000, held_during(FAULT)).with_slow_sync(FAULT);
    for sent in (0..END).step_by(500) {
        let answer = Answer {
            end: sent + 900,
            spent_on: "mutating-webhook",
            ..quickly(sent)
        };
        plane.request("deployer", "create", &answer);
    }
    assert_eq!(plane.incidents(), ["webhook", "etcd_disk cp-1/etcd"]);
}

#[test]
fn the_busiest_lister_is_blamed_only_if_the_others_are_spared() {
    let with_lister = |mut plane: Plane, took: Millis| {
        for sent in FAULT.step_by(100) {
            let answer = Answer {
                end: sent + took,
                ..quickly(sent)
            };
            plane.request("lister", "list", &answer);
        }
        plane.incidents()
    };
    assert_eq!(
        with_lister(Plane::with_clients(12, 1000, quickly), 1500),
        ["heavy_client system:serviceaccount:shop:lister"]
    );
    let all_slow = Plane::with_clients(12, 1000, delayed("etcd"));
    assert_eq!(with_lister(all_slow, 800), ["unknown"]);
}

#[test]
fn a_queue_that_fills_because_storage_hangs_is_not_the_cause() {
    let with_flood = |mut plane: Plane| {
        for sent in FAULT.step_by(200) {
            let answer = Answer {
                code: 429,
                ..quickly(sent)
            };
            plane.request("flooder", "get", &answer);
        }
        plane.incidents()
    };
    assert_eq!(
        with_flood(Plane::with_clients(12, 1000, quickly)),
        ["queue system:serviceaccount:shop:flooder"]
    );
    assert_eq!(
        with_flood(Plane::with_clients(40, 1000, held_during(FAULT))),
        ["storage"]
    );
}

#[test]
fn the_audit_log_alone_gives_slow_requests_their_causes_and_stalls() {
    let cause_of = |plane: Plane| {
        let report = plane.folder().report("cp-1");
        let stalls = report["stalls"].as_array().unwrap().len();
        (report["requests"][0]["cause"].clone(), stalls)
    };
    let queued = Plane::with_clients(12, 1000, delayed("apf-queue-wait"));
    assert_eq!(cause_of(queued), (json!("queue"), 0));
    let held = Plane::with_clients(12, 1000, held_during(FAULT));
    assert_eq!(cause_of(held), (json!("storage"), 1));
}

#[test]
fn a_request_in_both_logs_counts_once_however_late_its_trace() {
    for trace_end in ["00.999", "09.000"] {
        let mut plane = Plane::default();
        for sent in [0, 4000, 8000, 12_000] {
            let end = if sent == 0 { 1000 } else { sent + 2 };
            plane.request(
                "kubectl",
                "get",
                &Answer {
                    end,
                    ..quickly(sent)
                },
            );
        }
        let millis: i64 = trace_end.replace('.', "").parse().unwrap();
        plane.own = format!(
            "I0102 12:00:{trace_end}000       1 trace.go:236] Trace[1]: \"Get\" audit-id:id-0,\
             url:/api/v1/namespaces/shop/pods/a,user-agent:kubectl/v1,verb:GET \
             (02-Jan-2027 12:00:00.000) (total time: {millis}ms):\n\
             Trace[1]: [{millis}ms] [{millis}ms] END\n"
        );
        let report = plane.folder().report("cp-1");
        let slow = &report["apiservers"][0]["slow_requests"];
        assert_eq!(slow["count"], 1, "{trace_end}");
    }
}
