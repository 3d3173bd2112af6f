//! Seeded facts of every kind. Times and durations come from few values, so that ties are common.

use apiserver_log_exporter::model::{
    Block, Cause, Conversion, ConversionOrigin, Dependency, DeprecatedApi, ErrorReason, Exit,
    ExitReason, Fact, Flaw, Ids, Item, ItemKind, LoggedError, Outcome, Reason, Request, RequestLog,
    Role, Severity, Slice, SlowRequest, Stall, Topic, Trace, TraceSource, Verb, WebhookFailure,
};
use apiserver_log_exporter::text::Quote;
use apiserver_log_exporter::time::{MILLI, Nanos, SECOND};
use fastrand::Rng;

const CODES: [u16; 7] = [200, 401, 403, 409, 429, 500, 504];
const DEPRECATED_API: DeprecatedApi<'_> = DeprecatedApi {
    group: "batch",
    version: "v1beta1",
    removed_release: "1.25",
};

#[derive(Clone, Copy)]
pub struct Shape {
    pub entries: usize,
    /// How many different clients, resources, webhooks and groups there are.
    pub names: usize,
}

/// What a fact is made from. Facts borrow, so each is built only when it is told.
pub struct Entry {
    pub time: Nanos,
    duration: Nanos,
    kind: Kind,
    name: String,
    ids: Ids,
    /// Decides the fact's lesser details.
    seed: u64,
}

#[derive(Clone)]
enum Kind {
    Trace { cause: Cause },
    Stall { victims: Vec<Ids> },
    Request { log: RequestLog, code: u16 },
    WebhookFailure,
    Error,
    Exit,
    Small,
}

pub fn random_log(rng: &mut Rng, shape: Shape) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut time = SECOND;
    let mut victims = Vec::new();
    for _ in 0..shape.entries {
        time += rng.i64(0..3) * 100 * MILLI;
        let ids = Ids::new(rng.u128(..), "");
        let kind = match rng.u8(..20) {
            0..6 => Kind::Trace {
                cause: any(rng, Cause::ALL),
            },
            6 => Kind::Stall {
                victims: std::mem::take(&mut victims),
            },
            7..9 => Kind::Request {
                log: any(rng, RequestLog::ALL),
                code: any(rng, &CODES),
            },
            9..11 => Kind::WebhookFailure,
            11 => Kind::Exit,
            12..14 => Kind::Error,
            _ => Kind::Small,
        };
        if let Kind::Trace { .. } = kind {
            victims.push(ids);
        }
        let name = format!("name-{}", rng.usize(..shape.names));
        entries.push(Entry {
            time,
            duration: any(rng, &[600, 700, 900]) * MILLI,
            kind,
            name,
            ids,
            seed: rng.u64(..),
        });
    }
    entries
}

/// Bursts of like facts, which overlap at random in the first `duration` of log time.
pub fn random_bursts(rng: &mut Rng, duration: Nanos) -> Vec<Entry> {
    let mut entries = Vec::new();
    for _ in 0..rng.usize(3..10) {
        let log = any(rng, RequestLog::ALL);
        let slow = any(rng, &[600, 2500, 7000]) * MILLI;
        let (kind, count, each) = match rng.u8(..12) {
            0 => (Kind::Request { log, code: 200 }, 4000, MILLI),
            1..3 => (
                Kind::Request { log, code: 200 },
                any(rng, &[1, 30, 600]),
                slow,
            ),
            3..7 => {
                let code = any(rng, &CODES);
                (Kind::Request { log, code }, any(rng, &[4, 40, 400]), MILLI)
            }
            7..10 => {
                let cause = any(rng, Cause::ALL);
                (Kind::Trace { cause }, any(rng, &[1, 6, 60]), slow)
            }
            _ => {
                let victims = vec![Ids::new(1, ""); any(rng, &[3, 100])];
                (Kind::Stall { victims }, any(rng, &[1, 3]), slow)
            }
        };
        let name = any(rng, &["helm", "kube-scheduler/leader-election"]);
        let first = rng.i64(0..duration);
        let times = first..first + any(rng, &[1, 20, 200]) * SECOND;
        for _ in 0..count {
            entries.push(Entry {
                time: rng.i64(times.clone()),
                duration: each,
                kind: kind.clone(),
                name: name.into(),
                ids: Ids::new(rng.u128(..), ""),
                seed: rng.u64(..),
            });
        }
    }
    entries.sort_by_key(|entry| entry.time);
    entries
}

fn any<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

impl Entry {
    pub fn tell(&self, mut out: impl FnMut(&Fact<'_>)) {
        let rng = &mut Rng::with_seed(self.seed);
        let start = self.time - self.duration;
        match &self.kind {
            Kind::Trace { cause } => self.trace(rng, start, *cause, out),
            Kind::Exit => out(&Fact::Exit(&Exit {
                reason: any(rng, ExitReason::ALL),
                is_failed_start: rng.bool(),
                line: Some(self.name.clone()),
                failure: None,
                uptime: Some(self.time),
            })),
            Kind::Stall { victims } => self.stall(rng, start, victims, out),
            Kind::Request { log, code } => self.request(rng, *log, *code, out),
            Kind::WebhookFailure => {
                let error = format!("error {}", self.seed);
                let failure = WebhookFailure {
                    webhook: &self.name,
                    outcome: any(rng, Outcome::ALL),
                    reason: any(rng, Reason::ALL),
                    error: Quote::new(&error),
                };
                out(&Fact::WebhookFailure(&failure, self.ids));
            }
            Kind::Error => {
                let topics = [
                    Topic::Dependency(Dependency::Etcd),
                    Topic::Storage,
                    Topic::Unexplained,
                ];
                let text = format!("error {}", self.seed);
                let mut error = LoggedError::new(any(rng, &topics), &self.name, text);
                error.reason = any(rng, &[ErrorReason::Timeout, ErrorReason::Slow]);
                out(&Fact::Error(&error));
            }
            Kind::Small => out(&self.small_fact(rng)),
        }
    }

    fn trace(&self, rng: &mut Rng, start: Nanos, cause: Cause, mut out: impl FnMut(&Fact<'_>)) {
        let root = Item {
            kind: ItemKind::Root,
            role: Role::Request,
            parent: 0,
            depth: 0,
            name: Slice::default(),
            label: Slice::default(),
            fields: Slice::default(),
            start,
            end: self.time,
            failure: None,
        };
        let block = Block {
            items: vec![root],
            resource: self.name.as_str().into(),
            ..Block::default()
        };
        let mut times = [0; Cause::ALL.len()];
        times[cause as usize] = self.time - start;
        let request = SlowRequest {
            client: &self.name,
            cause,
            times,
        };
        out(&Fact::Trace(&Trace {
            block: &block,
            ids: self.ids,
            request: any(rng, &[Some(request), Some(request), Some(request), None]),
            source: TraceSource::Trace,
        }));
    }

    fn stall(&self, rng: &mut Rng, start: Nanos, victims: &[Ids], mut out: impl FnMut(&Fact<'_>)) {
        let stall = Stall {
            ids: self.ids,
            start,
            end: self.time,
            cause: any(rng, &[Cause::Storage, Cause::Other]),
            requests: victims.len() as u32,
            leases: rng.u32(..2),
            leader_elections: rng.u32(..2),
            victims: victims.to_vec(),
        };
        out(&Fact::Stall(&stall));
        if rng.bool() {
            out(&Fact::SharedStall(&stall));
        }
    }

    fn request(&self, rng: &mut Rng, log: RequestLog, code: u16, mut out: impl FnMut(&Fact<'_>)) {
        let request = Request {
            log,
            verb: any(rng, &[Verb::Get, Verb::Get, Verb::Watch]),
            path: "/api/v1/pods",
            resource: "pods",
            namespace: &self.name,
            deprecated_api: any(rng, &[None, Some(DEPRECATED_API)]),
            is_long_running: false,
            code: Some(code),
            start: self.time - self.duration,
            duration: self.duration,
            audit_id: &self.seed.to_string(),
            user: any(rng, &["", "alice"]),
            user_agent: "",
            address: "",
            priority_level: "",
            flow_schema: "",
            latencies: Vec::new(),
            times: Default::default(),
            untimed_webhooks: 0,
            is_from_timed_log: true,
            rejection: None,
        };
        out(&Fact::Request {
            request: &request,
            client: &self.name,
            resource: "pods",
            namespace: &self.name,
        });
    }

    fn small_fact(&self, rng: &mut Rng) -> Fact<'_> {
        let group = &self.name;
        match rng.u8(..11) {
            0 => Fact::Line(any(rng, Severity::ALL)),
            1 => Fact::Start {
                version: any(rng, &["v1.30.2", "v1.34.3"]),
            },
            2 => Fact::Serving,
            3 => Fact::TracesEnabled(any(rng, &[None, Some(false), Some(true)])),
            4 => Fact::Crds {
                group,
                count: rng.u64(..3),
            },
            5 => Fact::CrdsComplete(rng.bool()),
            6 => Fact::CrdRegistered {
                group,
                version: "v1",
            },
            7 => Fact::Problem(any(rng, &["panic", "etcd_timeout", "tls_handshake"])),
            8 => Fact::Flaw(any(rng, &[Flaw::CutBlock, Flaw::UnrecognizedLine])),
            9 => Fact::LeaseLost { program: group },
            _ => Fact::ConversionFailure(Conversion {
                group,
                kind: "Cat",
                origin: any(rng, ConversionOrigin::ALL),
            }),
        }
    }
}
