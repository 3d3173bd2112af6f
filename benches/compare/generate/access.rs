//! A record of every request: httplog lines and audit events.

use std::time::Duration;

use serde_json::{Map, json};

use super::Generator;
use super::cluster::Request;
use super::log::{MICROSECONDS, go_duration};

/// From this length on, an audit event says where the time went.
const SLOW: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub enum AuditLevel {
    Metadata,
    RequestResponse,
}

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

    /// Events are without the RequestReceived stage, as is usual.
    pub(super) fn audit_event(&mut self, level: AuditLevel) {
        let served = self.serve();
        let Request {
            id,
            client,
            address,
            ..
        } = &served.request;
        let verb = match served.request.verb {
            "POST" => "create".into(),
            "PUT" => "update".into(),
            "APPLY" => "patch".into(),
            verb => verb.to_lowercase(),
        };
        let (level, bodies) = match level {
            AuditLevel::Metadata => ("Metadata", String::new()),
            AuditLevel::RequestResponse => ("RequestResponse", self.bodies(&served)),
        };
        let uri = served.uri.replace('&', r"\u0026");
        let user = self.user_info(&client.user);
        let agent = &client.agent;
        let object = self.object_reference(&served.request);
        let status = response_status(&served);
        let annotations = annotations(&served);
        let received = (self.log.now - served.latency).strftime(MICROSECONDS);
        let done = self.log.now.strftime(MICROSECONDS);
        let stages: &[&str] = if verb == "watch" {
            &["ResponseStarted", "ResponseComplete"]
        } else {
            &["ResponseComplete"]
        };
        for stage in stages {
            self.log.line(&format!(
                concat!(
                    r#"{{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"{}","auditID":"{}","stage":"{}","#,
                    r#""requestURI":"{}","verb":"{}","user":{},"sourceIPs":["{}"],"userAgent":"{}","#,
                    r#""objectRef":{},"responseStatus":{},{}"requestReceivedTimestamp":"{}","#,
                    r#""stageTimestamp":"{}","annotations":{}}}"#,
                ),
                level, id, stage, uri, verb, user, address, agent, object, status, bodies, received, done, annotations,
            ));
        }
    }

    fn user_info(&mut self, user: &str) -> String {
        let account = user.strip_prefix("system:serviceaccount:");
        let Some((namespace, _)) = account.and_then(|account| account.split_once(':')) else {
            return format!(r#"{{"username":"{user}","groups":["system:authenticated"]}}"#);
        };
        let uid = self.dice.uuid();
        let groups = format!(
            r#""system:serviceaccounts","system:serviceaccounts:{namespace}","system:authenticated""#
        );
        format!(r#"{{"username":"{user}","uid":"{uid}","groups":[{groups}]}}"#)
    }

    fn object_reference(&mut self, request: &Request) -> String {
        let (uid, version) = match request.verb {
            "PUT" => (
                self.dice.uuid(),
                self.dice.number(1_000_000..90_000_000).to_string(),
            ),
            _ => Default::default(),
        };
        let parts = [
            ("resource", &*request.resource.plural),
            ("namespace", &request.namespace),
            ("name", &request.name),
            ("uid", &uid),
            ("apiGroup", &request.resource.group),
            ("apiVersion", "v1"),
            ("resourceVersion", &version),
            ("subresource", request.subresource),
        ];
        let parts = parts.iter().filter(|(_, value)| !value.is_empty());
        let parts: Vec<_> = parts
            .map(|(key, value)| format!(r#""{key}":"{value}""#))
            .collect();
        format!("{{{}}}", parts.join(","))
    }

    /// A write has its object twice, and a list has many. A watch has none.
    fn bodies(&mut self, served: &Served) -> String {
        let request = &served.request;
        match request.verb {
            "WATCH" => String::new(),
            "LIST" => {
                let items = (0..self.dice.number(0..30)).map(|_| self.api_object(request));
                let items = items.collect::<Vec<_>>().join(",");
                format!(
                    r#""responseObject":{{"kind":"List","apiVersion":"v1","items":[{items}]}},"#
                )
            }
            "GET" | "DELETE" => format!(r#""responseObject":{},"#, self.api_object(request)),
            _ => {
                let object = self.api_object(request);
                format!(r#""requestObject":{object},"responseObject":{object},"#)
            }
        }
    }

    /// A lease is small. Anything else has about the size and the nesting of a pod.
    fn api_object(&mut self, request: &Request) -> String {
        let is_lease = request.resource.plural == "leases";
        let name = self.cluster.object_name(&mut self.dice);
        let time = self.log.now.strftime(MICROSECONDS).to_string();
        let containers = (0..if is_lease { 0 } else { self.dice.number(1..5) }).map(|_| {
            let name = self.cluster.object_name(&mut self.dice);
            let fields = json!({".": {}, "f:image": {}, "f:name": {}, "f:resources": {"f:limits": {}}});
            let container = json!({
                "name": name,
                "image": format!("registry.example.com/{name}:1.{}", self.dice.number(0..40)),
                "args": ["--config=/etc/service/config.yaml", "--v=2"],
                "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
                "env": [{"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
                "resources": {"limits": {"memory": "512Mi"}, "requests": {"cpu": "100m"}},
                "volumeMounts": [{"name": "token", "readOnly": true, "mountPath": "/var/run/secrets"}],
                "terminationMessagePath": "/dev/termination-log",
                "imagePullPolicy": "IfNotPresent",
            });
            (container, (format!(r#"k:{{"name":"{name}"}}"#), fields))
        });
        let (containers, fields): (Vec<_>, Map<_, _>) = containers.unzip();
        json!({
            "kind": request.resource.go_type.rsplit('.').next(),
            "apiVersion": "v1",
            "metadata": {
                "name": name,
                "namespace": request.namespace,
                "uid": self.dice.uuid(),
                "resourceVersion": self.dice.number(1_000_000..90_000_000).to_string(),
                "creationTimestamp": time,
                "managedFields": [{
                    "manager": "controller", "operation": "Update", "time": time,
                    "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": fields},
                }],
            },
            "spec": {"holderIdentity": name, "renewTime": time, "containers": containers},
        })
        .to_string()
    }
}

fn response_status(served: &Served) -> String {
    let Request { resource, name, .. } = &served.request;
    let code = served.code;
    let (reason, complaint) = match code {
        403 => (
            "Forbidden",
            "is forbidden: the user cannot use this resource",
        ),
        404 => ("NotFound", "not found"),
        409 => (
            "Conflict",
            "has been modified; please apply your changes to the latest version",
        ),
        _ => return format!(r#"{{"metadata":{{}},"code":{code}}}"#),
    };
    let kind = &resource.plural;
    format!(
        concat!(
            r#"{{"metadata":{{}},"status":"Failure","message":"{0} \"{1}\" {2}","reason":"{3}","#,
            r#""details":{{"name":"{1}","kind":"{0}"}},"code":{4}}}"#,
        ),
        kind, name, complaint, reason, code,
    )
}

fn annotations(served: &Served) -> String {
    let user = &served.request.client.user;
    let role = user.rsplit(':').next().unwrap_or(user);
    let reason = format!(
        r#"RBAC: allowed by ClusterRoleBinding "{role}" of ClusterRole "{role}" to User "{user}""#
    );
    let mut annotations = json!({
        "authorization.k8s.io/decision": "allow",
        "authorization.k8s.io/reason": reason,
    });
    if served.latency >= SLOW && served.request.verb != "WATCH" {
        for (part, share) in [("etcd", 0.97), ("response-write", 1e-6), ("total", 1.0)] {
            let time = go_duration(served.latency.mul_f64(share));
            annotations[format!("apiserver.latency.k8s.io/{part}")] = time.into();
        }
    }
    annotations.to_string()
}
