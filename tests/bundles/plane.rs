//! A simulated control plane, which writes an audit log, etcd's log and the apiserver's own.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::Folder;

/// Milliseconds since 12:00.
pub type Millis = i64;

pub const END: Millis = 120_000;
pub const FAULT: Range<Millis> = 40_000..45_000;

pub fn stamp(millis: Millis) -> String {
    let noon: jiff::Timestamp = "2027-01-02T12:00:00Z".parse().unwrap();
    let time = jiff::Timestamp::from_millisecond(noon.as_millisecond() + millis).unwrap();
    format!("{time:.6}")
}

/// What the apiserver does with a request.
pub struct Answer {
    pub received: Millis,
    pub end: Millis,
    pub code: u16,
    /// The annotation that accounts for its time.
    pub spent_on: &'static str,
}

pub fn quickly(sent: Millis) -> Answer {
    Answer {
        received: sent,
        end: sent + 2,
        code: 200,
        spent_on: "etcd",
    }
}

pub fn frozen(sent: Millis) -> Answer {
    quickly(if FAULT.contains(&sent) {
        FAULT.end
    } else {
        sent
    })
}

pub fn held_during(fault: Range<Millis>) -> impl Fn(Millis) -> Answer {
    move |sent| Answer {
        end: if fault.contains(&sent) {
            fault.end
        } else {
            sent + 2
        },
        ..quickly(sent)
    }
}

pub fn delayed(spent_on: &'static str) -> impl Fn(Millis) -> Answer {
    move |sent| Answer {
        end: sent + if FAULT.contains(&sent) { 800 } else { 2 },
        spent_on,
        ..quickly(sent)
    }
}

#[derive(Default)]
pub struct Plane {
    pub audit: Vec<(Millis, String)>,
    pub etcd: Vec<(Millis, String)>,
    pub own: String,
}

impl Plane {
    /// Each client waits for its answer, and then for about `pause`.
    pub fn with_clients(count: usize, pause: Millis, serve: impl Fn(Millis) -> Answer) -> Self {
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

    pub fn request(&mut self, client: &str, verb: &str, answer: &Answer) {
        self.request_with(client, verb, answer, |_| {});
    }

    pub fn request_with(
        &mut self,
        client: &str,
        verb: &str,
        answer: &Answer,
        change: impl Fn(&mut Value),
    ) {
        let took = format!("{}ms", answer.end - answer.received);
        let name = if verb == "list" { "" } else { "/a" };
        let mut event = json!({
            "kind": "Event", "auditID": format!("id-{}", self.audit.len()), "stage": "ResponseComplete",
            "requestURI": format!("/api/v1/namespaces/shop/pods{name}"), "verb": verb,
            "user": {"username": format!("system:serviceaccount:shop:{client}")},
            "userAgent": format!("{client}/v1"), "responseStatus": {"code": answer.code},
            "requestReceivedTimestamp": stamp(answer.received), "stageTimestamp": stamp(answer.end),
            "annotations": {format!("apiserver.latency.k8s.io/{}", answer.spent_on): took},
        });
        change(&mut event);
        self.audit.push((answer.end, format!("{event}\n")));
    }

    pub fn etcd(&mut self, millis: Millis, caller: &str, message: &str, mut fields: Value) {
        fields["level"] = "warn".into();
        fields["ts"] = stamp(millis).into();
        fields["caller"] = caller.into();
        fields["msg"] = message.into();
        self.etcd.push((millis, format!("{fields}\n")));
    }

    /// A member that logs nothing but its start and, at `last`, a compaction.
    pub fn with_quiet_member(mut self, voters: &str, last: Millis) -> Self {
        let configuration = format!("a switched to configuration voters=({voters})");
        self.etcd(0, "raft/raft.go:1523", &configuration, json!({}));
        self.etcd(last, "mvcc/index.go:189", "compact tree index", json!({}));
        self
    }

    pub fn with_slow_sync(mut self, fault: Range<Millis>) -> Self {
        let took = json!({"took": format!("{}ms", fault.end - fault.start)});
        self.etcd(fault.end, "wal/wal.go:808", "slow fdatasync", took);
        self
    }

    /// Adds a warning to the apiserver's own log.
    pub fn warning(&mut self, millis: Millis, caller: &str, message: &str) {
        let time = &stamp(millis)[11..26];
        self.own += &format!("W0102 {time}       1 {caller}] {message}\n");
    }

    /// One client sends a list every 100 ms of `time`.
    pub fn with_lister(
        mut self,
        client: &str,
        time: Range<Millis>,
        took: impl Fn(Millis) -> Millis,
    ) -> Self {
        for sent in time.step_by(100) {
            let answer = Answer {
                end: sent + took(sent),
                ..quickly(sent)
            };
            self.request(client, "list", &answer);
        }
        self
    }

    pub fn files(mut self, folder: &str) -> Vec<(String, String)> {
        let mut files = vec![(format!("{folder}/kube-apiserver.log"), self.own)];
        for (name, lines) in [("audit", &mut self.audit), ("etcd", &mut self.etcd)] {
            lines.sort();
            let text = lines.iter().map(|(_, line)| &**line).collect();
            files.push((format!("{folder}/{name}.log"), text));
        }
        files.retain(|(_, text)| !text.is_empty());
        files
    }

    pub fn folder(self) -> Folder {
        Folder::with(self.files("cp-1"))
    }

    pub fn incidents(self) -> Vec<String> {
        incidents_of(&self.folder().report("cp-1"))
    }
}

/// The cause and the subjects of each incident.
pub fn incidents_of(report: &Value) -> Vec<String> {
    let describe = |incident: &Value| {
        let subjects = incident["subjects"].as_array().unwrap().iter();
        let words = [&incident["cause"]].into_iter().chain(subjects);
        let words: Vec<_> = words.map(|word| word.as_str().unwrap()).collect();
        words.join(" ")
    };
    let incidents = report["incidents"].as_array().unwrap();
    incidents.iter().map(describe).collect()
}
