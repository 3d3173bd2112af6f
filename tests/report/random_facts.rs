//! Seeded facts of every kind. Times and durations come from few values, so that ties are common.

use apiserver_log_exporter::model::{
    Block, Cause, Conversion, ConversionOrigin, DeprecatedApi, Fact, Flaw, Ids, Item, ItemKind,
    Outcome, Reason, Request, RequestLog, Role, Severity, Slice, SlowRequest, Stall, Trace, Verb,
    WebhookFailure,
};
use apiserver_log_exporter::time::{MILLI, Nanos, SECOND};
use fastrand::Rng;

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
    kind: Kind,
    name: String,
    ids: Ids,
    /// Decides the fact's lesser details.
    seed: u64,
}

enum Kind {
    Trace,
    Stall { victims: Vec<Ids> },
    Request,
    WebhookFailure,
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
            0..6 => Kind::Trace,
            6 => Kind::Stall {
                victims: std::mem::take(&mut victims),
            },
            7..9 => Kind::Request,
            9..11 => Kind::WebhookFailure,
            _ => Kind::Small,
        };
        if let Kind::Trace = kind {
            victims.push(ids);
        }
        let name = format!("name-{}", rng.usize(..shape.names));
        entries.push(Entry {
            time,
            kind,
            name,
            ids,
            seed: rng.u64(..),
        });
    }
    entries
}

fn any<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

impl Entry {
    pub fn tell(&self, mut out: impl FnMut(&Fact<'_>)) {
        let rng = &mut Rng::with_seed(self.seed);
        let start = self.time - any(rng, &[600, 700, 900]) * MILLI;
        match &self.kind {
            Kind::Trace => self.trace(rng, start, out),
            Kind::Stall { victims } => self.stall(rng, start, victims, out),
            Kind::Request => self.request(rng, start, out),
            Kind::WebhookFailure => {
                let failure = WebhookFailure {
                    webhook: &self.name,
                    outcome: any(rng, Outcome::ALL),
                    reason: any(rng, Reason::ALL),
                    error: format!("error {}", self.seed).into(),
                };
                out(&Fact::WebhookFailure(&failure, self.ids));
            }
            Kind::Small => out(&self.small_fact(rng)),
        }
    }

    fn trace(&self, rng: &mut Rng, start: Nanos, mut out: impl FnMut(&Fact<'_>)) {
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
        let cause = any(rng, Cause::ALL);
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

    fn request(&self, rng: &mut Rng, start: Nanos, mut out: impl FnMut(&Fact<'_>)) {
        let request = Request {
            log: any(rng, RequestLog::ALL),
            verb: Verb::Get,
            path: "/api/v1/pods",
            resource: "pods",
            namespace: &self.name,
            deprecated_api: any(rng, &[None, Some(DEPRECATED_API)]),
            is_long_running: false,
            code: Some(any(rng, &[200, 401, 403, 409, 429, 500, 504])),
            start,
            duration: self.time - start,
            audit_id: &self.seed.to_string(),
            user: any(rng, &["", "alice"]),
            user_agent: "",
            address: "",
            priority_level: "",
            flow_schema: "",
            latencies: Vec::new(),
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
        match rng.u8(..10) {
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
            _ => Fact::ConversionFailure(Conversion {
                group,
                kind: "Cat",
                origin: any(rng, ConversionOrigin::ALL),
            }),
        }
    }
}
