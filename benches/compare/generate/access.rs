//! A record of every request: httplog lines and audit events.

use std::time::Duration;

use serde_json::Value;

use super::Generator;
use super::cluster::Request;
use super::log::go_duration;

const AUDIT_TIME: &str = "%Y-%m-%dT%H:%M:%S%.6fZ";

struct Served {
    request: Request,
    uri: String,
    latency: Duration,
    code: u32,
}

impl Generator {
    fn serve(&mut self) -> Served {
        self.log.truth.requests += 1;
        let mut request = self.cluster.request(&mut self.dice);
        let mut latency = self
            .dice
            .latency(if request.verb == "GET" { 0.7 } else { 2.5 });
        let query = match request.verb {
            "LIST" if self.dice.percent(60) => {
                let version = self.dice.number(1_000_000..90_000_000);
                let seconds = self.dice.number(300..600);
                request.verb = "WATCH";
                latency += Duration::from_secs(seconds.into());
                format!(
                    "?allowWatchBookmarks=true&resourceVersion={version}&timeoutSeconds={seconds}&watch=true"
                )
            }
            "LIST" => "?limit=500&resourceVersion=0".into(),
            "APPLY" => "?fieldManager=operator&force=true".into(),
            _ if request.resource.plural == "leases" => "?timeout=5s".into(),
            _ => String::new(),
        };
        let success = if request.verb == "POST" { 201 } else { 200 };
        let code = self.dice.weighted(&[
            (930, success),
            (40, 404),
            (20, 409),
            (5, 403),
            (3, 429),
            (2, 500),
        ]);
        Served {
            uri: request.path() + &query,
            request,
            latency,
            code,
        }
    }

    pub(super) fn httplog_line(&mut self) {
        let Served {
            request,
            uri,
            latency,
            code,
        } = self.serve();
        let level = *self.dice.popular(&[
            "workload-high",
            "leader-election",
            "system",
            "workload-low",
            "exempt",
        ]);
        let fields = [
            ("verb", request.verb.into()),
            ("URI", uri.into()),
            ("latency", go_duration(latency).into()),
            ("userAgent", request.client.agent.into()),
            ("audit-ID", request.id.into()),
            (
                "srcIP",
                format!("{}:{}", request.address, self.dice.number(32768..61000)).into(),
            ),
            ("apf_pl", level.into()),
            ("apf_fs", level.into()),
            ("apf_iseats", 1.into()),
            ("apf_fseats", 0.into()),
            ("apf_additionalLatency", "0s".into()),
            (
                "apf_execution_time",
                go_duration(latency.mul_f64(0.93)).into(),
            ),
            ("resp", code.into()),
        ];
        self.log.record("I httplog/httplog.go:134", "HTTP", &fields);
    }

    /// Events are at the Metadata level without the RequestReceived stage, as is usual. One write
    /// in ten has its body.
    pub(super) fn audit_event(&mut self) {
        let Served {
            request,
            uri,
            latency,
            code,
        } = self.serve();
        let Request {
            id,
            client,
            address,
            resource,
            namespace,
            name,
            subresource,
            ..
        } = &request;
        let verb = match request.verb {
            "POST" => "create".into(),
            "PUT" => "update".into(),
            "APPLY" => "patch".into(),
            verb => verb.to_lowercase(),
        };
        let object = [
            ("resource", &*resource.plural),
            ("namespace", namespace),
            ("name", name),
            ("apiGroup", &resource.group),
            ("apiVersion", "v1"),
            ("subresource", subresource),
        ];
        let object = object.iter().filter(|(_, value)| !value.is_empty());
        let object = object
            .map(|(key, value)| format!(r#""{key}":"{value}""#))
            .collect::<Vec<_>>()
            .join(",");
        let has_body = matches!(request.verb, "POST" | "PUT" | "PATCH") && self.dice.percent(10);
        let level = if has_body { "Request" } else { "Metadata" };
        let body = if has_body {
            self.request_body()
        } else {
            String::new()
        };
        let user = &client.user;
        let agent = &client.agent;
        let uri = uri.replace('&', r"\u0026");
        let uid = self.dice.uuid();
        let role = user.rsplit(':').next().unwrap_or(user);
        let reason = Value::from(format!(
            r#"RBAC: allowed by ClusterRoleBinding "{role}" of ClusterRole "{role}""#
        ));
        let received = (self.log.now - latency).strftime(AUDIT_TIME);
        let done = self.log.now.strftime(AUDIT_TIME);
        let stages: &[&str] = if verb == "watch" {
            &["ResponseStarted", "ResponseComplete"]
        } else {
            &["ResponseComplete"]
        };
        for stage in stages {
            self.log.line(&format!(
                concat!(
                    r#"{{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"{}","auditID":"{}","stage":"{}","#,
                    r#""requestURI":"{}","verb":"{}","user":{{"username":"{}","uid":"{}","#,
                    r#""groups":["system:serviceaccounts","system:authenticated"]}},"sourceIPs":["{}"],"#,
                    r#""userAgent":"{}","objectRef":{{{}}},"responseStatus":{{"metadata":{{}},"code":{}}},{}"#,
                    r#""requestReceivedTimestamp":"{}","stageTimestamp":"{}","annotations":{{"#,
                    r#""authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":{}}}}}"#,
                ),
                level, id, stage, uri, verb, user, uid, address, agent, object, code, body, received, done, reason,
            ));
        }
    }

    fn request_body(&mut self) -> String {
        let entries = (0..self.dice.number(3..40)).map(|_| {
            let name = self.cluster.object_name(&mut self.dice);
            let uid = self.dice.uuid();
            format!(r#"{{"name":"{name}","uid":"{uid}","ready":true}}"#)
        });
        format!(
            r#""requestObject":{{"apiVersion":"v1","spec":{{"members":[{}]}}}},"#,
            entries.collect::<Vec<_>>().join(",")
        )
    }
}
