//! `Trace[…]` blocks: slow requests alone, and in stalls.

use std::time::Duration;

use jiff::Timestamp;

use super::Generator;
use super::cluster::{Request, Resource};
use super::log::go_duration;

/// A little over the 500 ms from which the apiserver prints a trace.
const SHORTEST_MILLIS: f64 = 510.0;
/// The size of one object in the response to a list.
const ITEM_BYTES: u32 = 3817;

/// The lines between a block's first and last.
#[derive(Default)]
struct Body {
    lines: Vec<String>,
    indent: &'static str,
    steps: u64,
    nested: u64,
}

impl Body {
    fn step(&mut self, title: &str, from: Timestamp, to: Timestamp) {
        self.steps += 1;
        self.lines.push(format!(
            "{}---{title} {}",
            self.indent,
            timing(from, to, to)
        ));
    }

    fn nest(&mut self, title: &str, from: Timestamp, to: Timestamp, steps: impl FnOnce(&mut Self)) {
        self.nested += 1;
        self.lines
            .push(format!("[{title} {}", timing(from, to, from)));
        self.indent = " ";
        steps(self);
        self.indent = "";
        self.lines
            .last_mut()
            .expect("the nested trace's own line")
            .push(']');
    }
}

fn timing(from: Timestamp, to: Timestamp, shown: Timestamp) -> String {
    format!(
        "{}ms ({})",
        to.duration_since(from).as_millis(),
        shown.strftime("%H:%M:%S%.3f")
    )
}

impl Generator {
    pub(super) fn slow_work(&mut self) {
        let duration = self.dice.latency(SHORTEST_MILLIS);
        match self.dice.number(0..100) {
            0..6 => self.stall(duration),
            6..11 => self.background_write(duration),
            _ => self.slow_request(duration, false),
        }
    }

    fn stall(&mut self, duration: Duration) {
        self.log.now += duration;
        for _ in 0..self.dice.number(3..28) {
            self.log.now += self.dice.millis(0.0..0.8);
            let waited = self
                .dice
                .millis(SHORTEST_MILLIS..duration.as_secs_f64() * 1e3);
            self.slow_request(waited, true);
        }
    }

    fn background_write(&mut self, duration: Duration) {
        let start = self.log.now - duration;
        let end = self.log.now;
        let restored = start + duration / 3;
        let prepared = start + duration / 2;
        let mut body = Body::default();
        body.step(r#""initial value restored""#, start, restored);
        body.step(r#""Transaction prepared""#, restored, prepared);
        body.step(r#""Txn call completed""#, prepared, end);
        let fields = "audit-id:,key:/masterleases/10.0.0.1,type:*v1.Endpoints,group:,resource:apiServerIPInfo";
        self.block(
            &format!(r#""GuaranteedUpdate etcd3" {fields}"#),
            duration,
            body,
        );
    }

    fn slow_request(&mut self, duration: Duration, is_stalled: bool) {
        let request = self.cluster.request(&mut self.dice);
        let start = self.log.now - duration + self.dice.millis(0.05..3.0);
        let end = self.log.now - self.dice.millis(0.05..1.0);
        let mut body = Body::default();
        let may_be_admitted = !is_stalled && request.resource.plural != "leases";
        let operation = match request.verb {
            "GET" => "Get",
            "LIST" => "List",
            "POST" => "Create",
            "PUT" => "Update",
            "DELETE" => "Delete",
            _ => "Patch",
        };
        match operation {
            "Get" => body.step(r#""About to write a response""#, start, end),
            "List" if !is_stalled && self.dice.percent(50) => {
                self.slow_response(&request, start, end, &mut body)
            }
            "List" => {
                let id = &request.id;
                let key = request.storage_key();
                let paging = "resourceVersion:,resourceVersionMatch:,limit:500,continue:";
                body.nest(
                    &format!(r#""List(recursive=true) etcd3" audit-id:{id},key:{key},{paging}"#),
                    start,
                    end,
                    |_| (),
                );
            }
            "Delete" => body.step(r#""Object deleted from database""#, start, end),
            _ if may_be_admitted && self.dice.percent(25) => {
                self.slow_webhook(&request, start, end, &mut body)
            }
            _ => self.slow_write(&request, start, end, &mut body),
        }
        if operation == "Patch" {
            body.step(r#""Object stored in database""#, start, end);
        }
        let Request {
            id,
            verb,
            client,
            address,
            resource,
            namespace,
            name,
            subresource,
        } = &request;
        let scope = match (*verb, namespace.is_empty()) {
            ("LIST", true) => "cluster",
            ("LIST", false) => "namespace",
            _ => "resource",
        };
        let title = format!(
            "\"{operation}\" accept:{},audit-id:{id},client:{address},api-group:{},api-version:v1,name:{name},\
             subresource:{subresource},namespace:{namespace},protocol:HTTP/2.0,resource:{},scope:{scope},url:{},\
             user-agent:{},verb:{verb}",
            client.accept,
            resource.group,
            resource.plural,
            request.path(),
            client.agent,
        );
        self.block(&title, duration, body);
    }

    fn slow_write(&mut self, request: &Request, start: Timestamp, end: Timestamp, body: &mut Body) {
        let is_create = request.verb == "POST";
        let name = if is_create {
            "Create"
        } else {
            "GuaranteedUpdate"
        };
        let success = if is_create {
            r#""Txn call succeeded""#
        } else {
            r#""Txn call completed""#
        };
        let mut key = request.storage_key();
        if is_create {
            key = format!("{key}/{}", self.cluster.object_name(&mut self.dice));
        }
        let Resource {
            group,
            plural,
            go_type,
        } = &request.resource;
        let fields = format!(
            "audit-id:{},key:{key},type:*{go_type},group:{group},resource:{plural}",
            request.id
        );
        body.nest(&format!(r#""{name} etcd3" {fields}"#), start, end, |body| {
            let mut sent = start + self.dice.millis(0.05..2.0);
            if self.dice.percent(6) {
                sent += self.dice.millis(100.0..300.0);
                body.step(r#""About to Encode""#, start, sent);
            }
            let failure = r#""Txn call failed" err:etcdserver: request timed out"#;
            let outcome = if self.dice.percent(1) {
                failure
            } else {
                success
            };
            body.step(outcome, sent, end);
        });
    }

    fn slow_webhook(
        &mut self,
        request: &Request,
        start: Timestamp,
        end: Timestamp,
        body: &mut Body,
    ) {
        let webhook = self.dice.popular(&self.cluster.webhooks);
        let title = format!(
            "\"Call {} webhook\" configuration:{},webhook:{},resource:{}/v1, Resource={},\
             subresource:{},operation:{},UID:{}",
            webhook.admission,
            webhook.service,
            webhook.name,
            request.resource.group,
            request.resource.plural,
            request.subresource,
            if request.verb == "POST" {
                "CREATE"
            } else {
                "UPDATE"
            },
            self.dice.uuid(),
        );
        body.nest(&title, start, end, |body| {
            body.step(r#""Request completed""#, start, end)
        });
    }

    fn slow_response(
        &mut self,
        request: &Request,
        start: Timestamp,
        end: Timestamp,
        body: &mut Body,
    ) {
        let title = format!(
            "\"SerializeObject\" audit-id:{},method:GET,url:{},protocol:HTTP/2.0,mediaType:application/json,\
             encoder:{{\"encodeGV\":\"v1\",\"encoder\":\"{{\\\"name\\\":\\\"json\\\"}}\",\"name\":\"versioning\"}}",
            request.id,
            request.path(),
        );
        let items = self.dice.number(200..9000);
        let write = format!(
            r#""Write call succeeded" writer:*gzip.Writer,size:{},firstWrite:true"#,
            items * ITEM_BYTES
        );
        body.nest(&title, start, end, |body| body.step(&write, start, end));
        body.step(
            &format!(r#""Writing http response done" count:{items}"#),
            start,
            end,
        );
    }

    fn block(&mut self, title: &str, duration: Duration, body: Body) {
        let prefix = format!("Trace[{}]: ", self.dice.number(0..1 << 31));
        let start = (self.log.now - duration).strftime("%d-%b-%Y %H:%M:%S%.3f");
        let millis = duration.as_millis() as u64;
        let exact = go_duration(duration);
        let middle: String = body
            .lines
            .iter()
            .map(|line| format!("{prefix}{line}\n"))
            .collect();
        let text = format!(
            "{prefix}{title} ({start}) (total time: {millis}ms):\n{middle}{prefix}[{exact}] [{exact}] END"
        );
        self.log.record("I trace/trace.go:236", &text, &[]);
        let truth = &mut self.log.truth;
        truth.trace_lines += body.lines.len() as u64 + 2;
        truth.traces += 1;
        truth.trace_time += duration;
        truth.trace_millis += millis;
        truth.steps += body.steps;
        truth.nested_traces += body.nested;
    }
}
