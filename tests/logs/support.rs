//! Reads a log as `replay` does, and writes the lines that the tests are made of.

use std::collections::BTreeMap;

use apiserver_log_exporter::engine::{Coverage, Engine};
use apiserver_log_exporter::metrics::exposition::{self, Format};
use apiserver_log_exporter::metrics::{Snapshot, Totals};
use apiserver_log_exporter::model::Identity;
use apiserver_log_exporter::parse::TimeDefaults;
use apiserver_log_exporter::spans::Spans;
use apiserver_log_exporter::time::{MILLI, Nanos, parse_rfc3339, to_timestamp};
use apiserver_log_exporter::{checkpoint, state};
use jiff::tz::TimeZone;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1 as otlp;

#[path = "chunks.rs"]
mod chunks;

use self::chunks::Chunks;

pub const SAMPLE: &str = include_str!("../data/sample.log");

/// Times in the tests are milliseconds after this.
pub fn noon() -> Nanos {
    parse_rfc3339("2026-06-15T12:00:00Z").unwrap()
}

#[derive(Debug, PartialEq)]
pub struct Span(pub otlp::Span);

impl Span {
    pub fn get(&self, key: &str) -> Option<String> {
        let value = self
            .0
            .attributes
            .iter()
            .find(|pair| pair.key == key)?
            .value
            .clone()?
            .value?;
        Some(match value {
            Value::StringValue(text) => text,
            Value::IntValue(number) => number.to_string(),
            Value::DoubleValue(number) => format!("{number:.3}"),
            Value::BoolValue(flag) => flag.to_string(),
            other => panic!("unexpected {other:?}"),
        })
    }

    /// Start and end, in milliseconds after noon.
    pub fn millis(&self) -> (i64, i64) {
        [self.0.start_time_unix_nano, self.0.end_time_unix_nano]
            .map(|time| (time as i64 - noon()) / MILLI)
            .into()
    }

    pub fn start(&self) -> String {
        format!("{:.3}", to_timestamp(self.0.start_time_unix_nano as i64))
    }

    pub fn error(&self) -> Option<(String, &str)> {
        let status = self
            .0
            .status
            .as_ref()
            .filter(|status| status.code() == otlp::status::StatusCode::Error)?;
        Some((self.get("error.type").unwrap(), &status.message))
    }
}

pub struct Output {
    pub page: String,
    pub spans: Vec<Span>,
    pub coverage: Coverage,
}

impl Output {
    /// Each series of the family with its labels as printed.
    pub fn series(&self, name: &str) -> impl Iterator<Item = (&str, f64)> {
        let start = format!("apiserver_log_{name}{{");
        self.page.lines().filter_map(move |line| {
            let (labels, value) = line.strip_prefix(&start)?.rsplit_once("} ")?;
            Some((labels, value.parse().unwrap()))
        })
    }

    pub fn total(&self, name: &str) -> f64 {
        self.series(name).map(|(_, value)| value).sum()
    }

    /// The sums that are not zero, by the values of these labels joined with spaces.
    pub fn by(&self, name: &str, keys: &[&str]) -> BTreeMap<String, f64> {
        let mut sums = BTreeMap::new();
        for (labels, value) in self.series(name).filter(|(_, value)| *value != 0.0) {
            let label = |key: &&str| {
                labels
                    .split_once(&format!("{key}=\""))
                    .unwrap()
                    .1
                    .split('"')
                    .next()
                    .unwrap()
            };
            *sums
                .entry(keys.iter().map(label).collect::<Vec<_>>().join(" "))
                .or_default() += value;
        }
        sums
    }

    pub fn of_kind(&self, kind: &str) -> Vec<&Span> {
        self.spans
            .iter()
            .filter(|span| span.get("apiserver.log.kind").unwrap() == kind)
            .collect()
    }

    pub fn named(&self, name: &str) -> &Span {
        self.spans
            .iter()
            .find(|span| span.0.name == name)
            .unwrap_or_else(|| panic!("no span is named {name}"))
    }

    pub fn contains(&self, text: &str) -> bool {
        self.page.contains(text) || format!("{:?}", self.spans).contains(text)
    }
}

pub fn sums<const N: usize>(pairs: [(&str, i32); N]) -> BTreeMap<String, f64> {
    pairs
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

pub fn read(log: impl AsRef<[u8]>) -> Output {
    read_dated(log, TimeZone::UTC, None)
}

pub fn read_dated(log: impl AsRef<[u8]>, zone: TimeZone, year: Option<i16>) -> Output {
    read_chunks(
        &log.as_ref().chunks(128 << 10).collect::<Vec<_>>(),
        &TimeDefaults { zone, year },
        false,
    )
}

/// With `restarts`, all state passes through its stored form after each chunk.
pub fn read_chunks(chunks: &[&[u8]], time_defaults: &TimeDefaults, restarts: bool) -> Output {
    let identity = Identity {
        name: "test".into(),
        ..Identity::default()
    };
    let mut sinks = (Totals::default(), Spans::new([].into()));
    let mut engine = Engine::new(time_defaults.clone());
    let input = Chunks::new(chunks, noon());
    let mut log = engine.add(identity.clone(), input.clone());
    engine.poll(noon());
    while let Some(chunk) = engine.feed(noon(), &mut sinks) {
        if restarts {
            let mut saved = engine.checkpoint(log).unwrap();
            for (server, key) in engine.log(log).servers() {
                let metrics = sinks.0.get(server).map(|totals| totals.save());
                saved
                    .totals
                    .extend(metrics.map(|metrics| checkpoint::Totals {
                        server: key.clone(),
                        metrics,
                    }));
            }
            let saved = state::decode(state::encode(&saved).as_bytes())
                .unwrap()
                .checkpoint;
            input.restart();
            sinks.0 = Totals::default();
            engine = Engine::new(time_defaults.clone());
            log = engine.add(identity.clone(), input.clone());
            engine.restore(log, &saved, &mut sinks);
            for (server, key) in engine.log(log).servers() {
                for stored in saved.totals.iter().filter(|stored| stored.server == *key) {
                    sinks
                        .0
                        .restore(engine.server(server), &stored.metrics, Nanos::MAX);
                }
            }
        }
        engine.poll(noon());
        if chunk.bytes == 0 {
            break;
        }
    }
    engine
        .read_to_end(noon(), &mut sinks, |_, _| Ok::<_, ()>(()))
        .unwrap();

    let (totals, Spans { mut batch, .. }) = sinks;
    let snapshot = Snapshot {
        servers: totals.servers(),
        health: Vec::new(),
    };
    let mut page = Vec::new();
    exposition::write(&snapshot, Format::Text, &mut page).unwrap();
    let spans = batch
        .take_groups(usize::MAX)
        .flat_map(|group| group.into_request().resource_spans)
        .flat_map(|spans| spans.scope_spans)
        .flat_map(|spans| spans.spans);
    Output {
        page: String::from_utf8(page).unwrap(),
        spans: spans.map(Span).collect(),
        coverage: engine.log(log).coverage().clone(),
    }
}

fn format_time(millis: i64, format: &str) -> String {
    to_timestamp(noon() + millis * MILLI)
        .strftime(format)
        .to_string()
}

pub fn line(severity: char, millis: i64, file: &str, text: &str) -> String {
    format!(
        "{severity}{}       1 {file}:100] {text}\n",
        format_time(millis, "%m%d %H:%M:%S%.6f")
    )
}

pub fn step(name: &str, fields: &str, from: i64, to: i64) -> String {
    format!(
        "---\"{name}\" {fields}{}{}ms ({})",
        if fields.is_empty() { "" } else { " " },
        to - from,
        format_time(to, "%H:%M:%S%.3f")
    )
}

/// The first line of a nested trace, whose printed length runs to the end of the block.
pub fn nested(name: &str, fields: &str, from: i64, block_end: i64) -> String {
    format!(
        "[\"{name}\" {fields} {}ms ({})",
        block_end - from,
        format_time(from, "%H:%M:%S%.3f")
    )
}

pub fn block(name: &str, fields: &str, from: i64, to: i64, body: &[String]) -> String {
    let (id, length) = (
        format!(
            "Trace[{}]:",
            from * 31 + to + fields.len() as i64 + 1_000_000_000
        ),
        to - from,
    );
    let header = format!(
        "{id} \"{name}\" {fields} ({}) (total time: {length}ms):",
        format_time(from, "%d-%b-%Y %H:%M:%S%.3f")
    );
    let end = format!("[{length}ms] [{length}ms] END");
    line('I', to, "trace.go", &header)
        + &body
            .iter()
            .chain([&end])
            .map(|line| format!("{id} {line}\n"))
            .collect::<String>()
}

/// The fields of a request from 1.26 on.
pub fn request_fields(verb: &str, resource: &str, agent: &str) -> String {
    format!(
        "accept:application/json, */*,audit-id:,client:192.0.2.7,protocol:HTTP/2.0,resource:{resource},scope:resource,\
         url:/api/v1/namespaces/shop/{resource}/cart,user-agent:{agent},verb:{verb}"
    )
}

/// A read that waited for storage all the while.
pub fn slow_get(resource: &str, agent: &str, from: i64, to: i64) -> String {
    block(
        "Get",
        &request_fields("GET", resource, agent),
        from,
        to,
        &[step("About to write a response", "", from, to)],
    )
}

pub fn webhook_fields(webhook: &str) -> String {
    format!(
        "configuration:policy,webhook:{webhook},resource:/v1, Resource=pods,subresource:,operation:CREATE,UID:1"
    )
}

/// The line or lines of a failed call. `policy` is `open` or `closed`.
pub fn failure(millis: i64, policy: &str, webhook: &str, error: &str) -> String {
    let error = format!("failed calling webhook \"{webhook}\": {error}");
    let echo = if policy == "open" {
        line('E', millis, "dispatcher.go", &error)
    } else {
        String::new()
    };
    line(
        'W',
        millis,
        "dispatcher.go",
        &format!("Failed calling webhook, failing {policy} {webhook}: {error}"),
    ) + &echo
}

pub fn post(error: &str) -> String {
    format!("failed to call webhook: Post \"https://hook.tools.svc:443/admit?timeout=1s\": {error}")
}

pub fn start(millis: i64, version: &str) -> String {
    line('I', millis, "server.go", &format!("Version: {version}"))
        + &line(
            'I',
            millis + 500,
            "secure_serving.go",
            "Serving securely on [::]:6443",
        )
}
