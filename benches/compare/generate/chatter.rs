//! The lines around the traces: the start, CRDs, failing webhooks, trouble, and lines that say
//! nothing of use.

use std::collections::BTreeSet;

use serde_json::json;

use super::Generator;
use super::cluster::{Resource, VERSION, Webhook};

type WriteLines = fn(&mut Generator);

/// The weights are percentages. Two in five are lines that the exporter must take apart.
const CHATTER: [(u32, WriteLines); 10] = [
    (14, Generator::crd_registration),
    (5, Generator::crd_change),
    (7, Generator::webhook_failure),
    (3, Generator::conversion_failure),
    (10, Generator::trouble),
    (11, Generator::aggregation),
    (16, Generator::watch_cache),
    (16, Generator::allocation),
    (10, Generator::fairness),
    (8, Generator::warning),
];

impl Generator {
    pub(super) fn start_up(&mut self) {
        self.log
            .record("I flag/flags.go:64", r#"FLAG: --v="2""#, &[]);
        self.log
            .record("I app/server.go:150", &format!("Version: {VERSION}"), &[]);
        let groups = self
            .cluster
            .resources
            .iter()
            .map(|resource| resource.group.clone());
        for group in groups
            .filter(|group| !group.ends_with("example.com"))
            .collect::<BTreeSet<_>>()
        {
            self.add_group_version(&group, "v1");
            let skipping = format!("Skipping API {group}/v1beta1 because it has no resources.");
            self.log
                .record("W server/genericapiserver.go:784", &skipping, &[]);
        }
        self.log.record(
            "I server/secure_serving.go:211",
            "Serving securely on [::]:6443",
            &[],
        );
    }

    pub(super) fn chatter(&mut self) {
        let write_lines = self.dice.weighted(&CHATTER);
        write_lines(self);
    }

    fn add_group_version(&mut self, group: &str, version: &str) {
        self.log.truth.group_versions += 1;
        let message = format!("Adding GroupVersion {group} {version} to ResourceManager");
        self.log
            .record("I aggregated/handler.go:285", &message, &[]);
    }

    fn crd_registration(&mut self) {
        self.log.truth.crd_registrations += 1;
        let group = self.dice.any(&self.cluster.crds).group.clone();
        let version = self
            .dice
            .weighted(&[(6, "v1"), (2, "v1beta1"), (2, "v1alpha1")]);
        self.add_group_version(&group, version);
    }

    fn crd_change(&mut self) {
        let Resource { group, plural, .. } = self.dice.any(&self.cluster.crds);
        let (line, change) = self
            .dice
            .weighted(&[(19, (237, "changed")), (1, (219, "was removed"))]);
        let message = format!("Updating CRD OpenAPI spec because {plural}.{group} {change}");
        self.log
            .record(&format!("I openapi/controller.go:{line}"), &message, &[]);
    }

    fn webhook_failure(&mut self) {
        self.log.truth.webhook_failures += 1;
        let Webhook {
            name,
            service,
            admission,
            fails_open,
        } = self.dice.popular(&self.cluster.webhooks);
        let reason = match self.dice.number(0..10) {
            0..4 => format!(
                "dial tcp {}:443: connect: connection refused",
                self.dice.address()
            ),
            4..6 => format!(r#"no endpoints available for service "{service}""#),
            6 => format!(r#"service "{service}" not found"#),
            7 => "context deadline exceeded".into(),
            8 => "tls: failed to verify certificate: x509: certificate signed by unknown authority"
                .into(),
            _ => "EOF".into(),
        };
        let url = format!("https://{service}.operators.svc:443/admit?timeout=10s");
        let error = format!(
            r#"failed calling webhook "{name}": failed to call webhook: Post "{url}": {reason}"#
        );
        let (outcome, line) = match (*fails_open, *admission) {
            (true, "mutating") => ("open", 210),
            (true, _) => ("open", 205),
            (false, "mutating") => ("closed", 225),
            (false, _) => ("closed", 217),
        };
        let message = format!("Failed calling webhook, failing {outcome} {name}: {error}");
        self.log.record(
            &format!("W {admission}/dispatcher.go:{line}"),
            &message,
            &[],
        );
        if *fails_open {
            let line = if *admission == "mutating" { 214 } else { 213 };
            let origin = format!("E {admission}/dispatcher.go:{line}");
            self.unhandled_error(&origin, &error);
        }
    }

    pub(super) fn unhandled_error(&mut self, origin: &str, error: &str) {
        self.log.record(
            origin,
            "Unhandled Error",
            &[("err", error.into()), ("logger", "UnhandledError".into())],
        );
    }

    fn conversion_failure(&mut self) {
        let group = &self.dice.popular(&self.cluster.crds[..3]).group;
        let message = format!(
            "failed to prepare current and previous objects: conversion webhook for {group}/v1beta1, Kind=Policy \
             failed: Post \"https://converter.operators.svc:443/convert?timeout=30s\": \
             dial tcp {}:443: connect: connection refused",
            self.dice.address()
        );
        self.log.record("E etcd3/watcher.go:573", &message, &[]);
    }

    pub(super) fn trouble(&mut self) {
        match self.dice.number(0..10) {
            0..4 => {
                let error = [("err", "[invalid bearer token, service account token has expired]".into())];
                self.log.record("E filters/authentication.go:75", "Unable to authenticate the request", &error);
            }
            4..7 => {
                let address = self.dice.address();
                let port = self.dice.number(32768..61000);
                let message = format!("http: TLS handshake error from {address}:{port}: EOF");
                self.log.record("I log/log.go:245", &message, &[]);
            }
            7..9 => self.unhandled_error(
                "E responsewriters/writers.go:123",
                "apiserver was unable to write a JSON response: http: Handler timeout",
            ),
            _ => self.unhandled_error(
                "E responsewriters/status.go:71",
                "apiserver received an error that is not an metav1.Status: rpctypes.EtcdError{code:0xe, \
                 desc:\"etcdserver: request timed out\"}: etcdserver: request timed out",
            ),
        }
    }

    fn aggregation(&mut self) {
        if self.dice.percent(40) {
            self.add_group_version("metrics.k8s.io", "v1beta1");
            return;
        }
        let message = "OpenAPI AggregationController: action for item v1beta1.metrics.k8s.io: Rate Limited Requeue.";
        self.log.record("I openapi/controller.go:109", message, &[]);
    }

    fn watch_cache(&mut self) {
        let Resource {
            group,
            plural,
            go_type,
        } = self.dice.any(&self.cluster.resources);
        if self.dice.percent(50) {
            let fields = [("group", json!(group)), ("resource", json!(plural))];
            self.log
                .record("I cacher/cacher.go:471", "cacher initialized", &fields);
            return;
        }
        let reflector = format!("storage/cacher.go:/{group}/{plural}");
        let fields = [
            ("type", format!("*{go_type}").into()),
            ("reflector", reflector.into()),
        ];
        self.log
            .record("I cache/reflector.go:436", "Caches populated", &fields);
    }

    fn allocation(&mut self) {
        if self.dice.percent(50) {
            let Resource { group, plural, .. } = self.dice.any(&self.cluster.crds);
            let message = format!("quota admission added evaluator for: {plural}.{group}");
            self.log
                .record("I resourcequota/controller.go:667", &message, &[]);
            return;
        }
        let service = format!(
            "{}/{}",
            self.dice.any(&self.cluster.namespaces),
            self.cluster.object_name(&mut self.dice)
        );
        let fields = [
            ("service", service.into()),
            ("clusterIPs", json!({"IPv4": self.dice.address()})),
        ];
        self.log
            .record("I storage/alloc.go:328", "allocated clusterIPs", &fields);
    }

    fn fairness(&mut self) {
        let fields = [
            (
                "plName",
                json!(self.dice.any(&[
                    "workload-low",
                    "workload-high",
                    "system",
                    "leader-election"
                ])),
            ),
            ("seatDemandHighWatermark", self.dice.number(0..90).into()),
            (
                "seatDemandAvg",
                self.dice.millis(0.0..9e3).as_secs_f64().into(),
            ),
            (
                "seatDemandStdev",
                self.dice.millis(0.0..2e3).as_secs_f64().into(),
            ),
            ("currentCL", self.dice.number(10..250).into()),
            ("backstop", false.into()),
        ];
        self.log.record(
            "I flowcontrol/apf_controller.go:493",
            "Update CurrentCL",
            &fields,
        );
    }

    fn warning(&mut self) {
        if self.dice.percent(50) {
            let Resource { group, plural, .. } = self.dice.any(&self.cluster.crds);
            let message = format!("Terminating all watchers from cacher {plural}.{group}");
            self.log.record("W cacher/cacher.go:182", &message, &[]);
            return;
        }
        self.failed_dial("operation was canceled");
    }

    pub(super) fn failed_dial(&mut self, reason: &str) {
        let channel = self.dice.number(1..9000);
        let message = format!(
            "[core] [Channel #{channel} SubChannel #{}]grpc: addrConn.createTransport failed to connect to \
             {{Addr: \"127.0.0.1:2379\", ServerName: \"127.0.0.1:2379\", }}. Err: connection error: desc = \
             \"transport: Error while dialing: dial tcp 127.0.0.1:2379: {reason}\"",
            channel + 1
        );
        self.log.record("W channelz/logging.go:55", &message, &[]);
    }
}
