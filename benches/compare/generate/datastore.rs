//! The log of an etcd 3.6 on a slow disk, which is nearly all slow calls.

use std::time::Duration;

use serde_json::Value;

use super::Generator;
use super::log::{MICROSECONDS, go_duration};

/// From this length on, a call also gets a line from the gRPC server.
const LONG_CALL: Duration = Duration::from_millis(300);
/// etcd gives a call up just after seven seconds.
const TIMEOUT: Duration = Duration::from_micros(7_000_412);

impl Generator {
    pub(super) fn datastore_event(&mut self) {
        match self.dice.number(0..100) {
            0 => {
                let took = go_duration(self.dice.latency(1000.0).min(TIMEOUT));
                let fields = [("took", took.into()), ("expected-duration", "1s".into())];
                self.zap("warn wal/wal.go:845", "slow fdatasync", &fields);
            }
            1..8 => {
                let fields = [
                    ("sent-request-id", self.dice.number(1..u32::MAX).into()),
                    ("retry-timeout", "500ms".into()),
                ];
                let message = "waiting for ReadIndex response took too long, retrying";
                self.zap("warn etcdserver/v3_server.go:920", message, &fields);
            }
            8..12 => {
                let fields = [
                    ("to", "8211f1d0f64f3269".into()),
                    ("heartbeat-interval", "100ms".into()),
                    ("expected-duration", "200ms".into()),
                    (
                        "exceeded-duration",
                        go_duration(self.dice.latency(20.0)).into(),
                    ),
                ];
                let message = "leader failed to send out heartbeat on time; took too long, \
                               leader is overloaded likely from slow disk";
                self.zap("warn etcdserver/raft.go:387", message, &fields);
            }
            _ => self.slow_call(),
        }
    }

    /// One call is told in up to three lines.
    fn slow_call(&mut self) {
        self.log.truth.datastore_calls += 1;
        let request = self.cluster.request(&mut self.dice);
        let key = format!("/registry{}", request.storage_key());
        let took = self.dice.latency(101.0).min(TIMEOUT);
        let start = (self.log.now - took).strftime(MICROSECONDS).to_string();
        let revision = self.dice.number(1_000_000..90_000_000);
        let size = self.dice.number(200..9000);
        let is_read = matches!(request.verb, "GET" | "LIST");
        let (method, prefix, content, response) = if is_read {
            let response = format!("range_response_count:1 size:{size}");
            let content = format!("key:{key:?} limit:1 ");
            ("Range", "read-only range ", content, response)
        } else {
            let content = format!(
                "compare:<target:MOD key:{key:?} mod_revision:{revision} > \
                 success:<request_put:<key:{key:?} value_size:{size} >> \
                 failure:<request_range:<key:{key:?} > >"
            );
            ("Txn", "", content, "size:18".into())
        };
        let applied = if is_read {
            content.clone()
        } else {
            format!("header:<ID:{revision} > txn:<{content}>")
        };
        let fields = [
            ("took", go_duration(took).into()),
            ("expected-duration", "100ms".into()),
            ("prefix", prefix.into()),
            ("request", applied.into()),
            ("response", response.into()),
        ];
        self.zap(
            "warn txn/util.go:93",
            "apply request took too long",
            &fields,
        );

        let (name, detail, step) = if is_read {
            let detail = format!("range_begin:{key}; range_end:; response_count:1");
            let step = "agreement among raft nodes before linearized reading";
            ("range", detail, step)
        } else {
            let detail = "read_only:false; number_of_response:1".into();
            ("transaction", detail, "process raft request")
        };
        let id = self.dice.number(1..1 << 31);
        let waited = go_duration(took.mul_f64(0.97));
        let step = format!("trace[{id}] '{step}'  (duration: {waited})");
        let end = self.log.now.strftime(MICROSECONDS).to_string();
        let fields = [
            (
                "detail",
                format!("{{{detail}; response_revision:{revision}; }}").into(),
            ),
            ("duration", go_duration(took).into()),
            ("start", start.clone().into()),
            ("end", end.into()),
            ("steps", [step].into()),
            ("step_count", 1.into()),
        ];
        let message = format!("trace[{id}] {name}");
        self.zap("info traceutil/trace.go:172", &message, &fields);

        if took >= LONG_CALL {
            let spent = took + Duration::from_micros(61);
            let fields = [
                ("start time", start.into()),
                ("time spent", go_duration(spent).into()),
                ("remote", "127.0.0.1:58816".into()),
                ("response type", format!("/etcdserverpb.KV/{method}").into()),
                ("request count", u8::from(!is_read).into()),
                ("request size", content.len().into()),
                ("response count", u8::from(is_read).into()),
                ("response size", size.into()),
                ("request content", content.into()),
            ];
            self.zap("warn v3rpc/interceptor.go:202", "request stats", &fields);
        }
    }

    /// `origin` is a level and a caller.
    fn zap(&mut self, origin: &str, message: &str, fields: &[(&str, Value)]) {
        self.log.truth.datastore_records += 1;
        self.log.zap_record(origin, message, fields);
    }
}
