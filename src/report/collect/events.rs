//! The requests, traces and stalls that a report keeps one by one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use compact_str::{CompactString, ToCompactString};
use serde::Serialize;

use super::worst::Weighed;
use crate::limits::LABEL_BYTES;
use crate::model::{Block, Cause, Ids, Item, ItemKind, Request, Role, Stall, Trace};
use crate::report::bounds::{RECENT_REQUESTS, STEPS, TEXT_BYTES};
use crate::report::units::{ByCause, Length, Period, Time};
use crate::text::clip;

/// Fields of a trace that [`Work`] holds in its own, or that tell a person nothing.
const DULL_FIELDS: [&str; 10] = [
    "accept",
    "api-group",
    "api-version",
    "err",
    "error",
    "protocol",
    "scope",
    "url",
    "verb",
    "UID",
];

type Fields = Vec<(CompactString, CompactString)>;

fn text(text: &str) -> CompactString {
    clip(text, TEXT_BYTES).into()
}

fn fields<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Fields {
    let told = pairs.filter(|(key, value)| !value.is_empty() && !DULL_FIELDS.contains(key));
    told.map(|(key, value)| (text(key), text(value))).collect()
}

fn as_object<S: serde::Serializer>(fields: &Fields, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        fields
            .iter()
            .map(|(key, value)| (key, value))
            .collect::<BTreeMap<_, _>>(),
    )
}

fn bytes_of(fields: &Fields) -> usize {
    let on_heap = |text: &CompactString| {
        if text.is_heap_allocated() {
            text.len()
        } else {
            0
        }
    };
    fields
        .iter()
        .map(|field| size_of_val(field) + on_heap(&field.0) + on_heap(&field.1))
        .sum()
}

/// A request, or a trace of something else.
#[derive(Debug, Default, Serialize)]
pub struct Work {
    /// An index into the report's apiservers.
    pub server: usize,
    /// `trace`, `httplog` or `audit`.
    pub source: &'static str,
    pub trace_id: String,
    pub start: Time,
    pub seconds: Length,
    /// `PUT leases`.
    pub name: CompactString,
    pub client: CompactString,
    pub path: CompactString,
    pub code: Option<u16>,
    pub cause: Option<Cause>,
    pub seconds_by_cause: Option<ByCause<Length>>,
    /// An index into the report's stalls.
    pub stall: Option<usize>,
    #[serde(serialize_with = "as_object")]
    pub fields: Fields,
    steps: Vec<Step>,
    steps_left_out: usize,
    is_cut: bool,
    #[serde(skip)]
    pub ids: Option<Ids>,
}

#[derive(Debug, Serialize)]
struct Step {
    name: CompactString,
    kind: ItemKind,
    depth: u8,
    /// From the start of the whole trace.
    offset_seconds: Length,
    seconds: Length,
    /// What such a step waits for, where its name shows it.
    cause: Option<Cause>,
    error: Option<CompactString>,
    #[serde(serialize_with = "as_object")]
    fields: Fields,
}

impl Step {
    fn new(block: &Block, item: &Item) -> Self {
        let cause = match item.role {
            Role::AdmissionCall(_) | Role::ConversionCall | Role::WebhookAnswer => {
                Some(Cause::Webhook)
            }
            Role::EtcdCall | Role::CacheRead | Role::StorageWait | Role::StorageAnswer => {
                Some(Cause::Storage)
            }
            Role::Response => Some(Cause::Response),
            _ => None,
        };
        Self {
            name: text(block.get(item.name)),
            kind: item.kind,
            depth: item.depth,
            offset_seconds: Length(item.start - block.root().start),
            seconds: Length(item.duration()),
            cause,
            error: block
                .error(item)
                .or(item.failure.map(|reason| reason.label()))
                .map(text),
            fields: fields(block.pairs(item).filter(|(key, _)| *key != "audit-id")),
        }
    }
}

impl Work {
    fn new(server: usize, source: &'static str, ids: Ids, name: [&str; 2]) -> Self {
        let name = text(name.join(" ").trim_end());
        Self {
            server,
            source,
            trace_id: ids.trace().to_string(),
            ids: Some(ids),
            name,
            ..Self::default()
        }
    }

    pub fn of_trace(server: usize, trace: &Trace<'_>) -> Self {
        let (block, root, request) = (trace.block, trace.block.root(), trace.request);
        let mut steps: Vec<_> = block.items.iter().enumerate().skip(1).collect();
        steps.sort_by_key(|(_, item)| Reverse(item.duration()));
        steps.truncate(STEPS);
        steps.sort_by_key(|(index, _)| *index);
        let operation = block
            .verb
            .filter(|_| request.is_some())
            .map_or(block.get(root.label), |verb| verb.label());
        Self {
            start: Time(root.start),
            seconds: Length(root.duration()),
            client: text(request.map_or("", |request| request.client)),
            path: text(block.field(root, "url").unwrap_or_default()),
            cause: request.map(|request| request.cause),
            seconds_by_cause: request.map(|request| ByCause(request.times.map(Length))),
            fields: fields(block.pairs(root)),
            steps_left_out: block.items.len() - 1 - steps.len(),
            steps: steps
                .into_iter()
                .map(|(_, item)| Step::new(block, item))
                .collect(),
            is_cut: block.is_cut,
            ..Self::new(server, "trace", trace.ids, [operation, &block.resource])
        }
    }

    pub fn of_request(
        server: usize,
        request: &Request<'_>,
        ids: Ids,
        client: &str,
        resource: &str,
    ) -> Self {
        let own = [
            ("audit-id", request.audit_id),
            ("client", request.address),
            ("user", request.user),
            ("user-agent", request.user_agent),
            ("priority-level", request.priority_level),
            ("flow-schema", request.flow_schema),
        ];
        Self {
            start: Time(request.start),
            seconds: Length(request.duration),
            client: text(client),
            path: text(request.path),
            code: request.code,
            fields: fields(
                own.into_iter().chain(
                    request
                        .latencies
                        .iter()
                        .map(|(key, value)| (&**key, &**value)),
                ),
            ),
            ..Self::new(
                server,
                request.log.label(),
                ids,
                [request.verb.label(), resource],
            )
        }
    }

    pub fn period(&self) -> Period {
        Period::new(self.start.0, self.start.0 + self.seconds.0)
    }
}

impl Weighed for Work {
    fn bytes(&self) -> usize {
        let of_step = |step: &Step| {
            size_of::<Step>()
                + step.name.len()
                + step.error.as_ref().map_or(0, |error| error.len())
                + bytes_of(&step.fields)
        };
        let texts = self.name.len() + self.client.len() + self.path.len();
        size_of::<Self>()
            + texts
            + bytes_of(&self.fields)
            + self.steps.iter().map(of_step).sum::<usize>()
    }
}

#[derive(Debug, Serialize)]
pub struct KeptStall {
    pub server: usize,
    pub trace_id: String,
    pub start: Time,
    pub seconds: Length,
    pub cause: Cause,
    pub requests: u32,
    pub leases: u32,
    pub leader_elections: u32,
    /// Of the first requests that it held; the most frequent first.
    pub clients: Vec<CompactString>,
    #[serde(skip)]
    pub victims: Vec<Ids>,
}

impl KeptStall {
    pub fn new(server: usize, stall: &Stall, recent: &Recent) -> Self {
        Self {
            server,
            trace_id: stall.ids.trace().to_string(),
            start: Time(stall.start),
            seconds: Length(stall.end - stall.start),
            cause: stall.cause,
            requests: stall.requests,
            leases: stall.leases,
            leader_elections: stall.leader_elections,
            clients: recent.clients_of(&stall.victims),
            victims: stall.victims.clone(),
        }
    }

    pub fn period(&self) -> Period {
        Period::new(self.start.0, self.start.0 + self.seconds.0)
    }
}

impl Weighed for KeptStall {
    fn bytes(&self) -> usize {
        let clients: usize = self
            .clients
            .iter()
            .map(|client| size_of_val(client) + client.len())
            .sum();
        size_of::<Self>() + size_of_val(&self.victims[..]) + clients
    }
}

/// The clients of the last requests. A stall is told after its victims, and names them by id alone.
#[derive(Default)]
pub struct Recent {
    ring: Vec<(Ids, String)>,
    added: usize,
}

impl Recent {
    #[inline]
    pub fn add(&mut self, ids: Ids, client: &str) {
        if self.ring.len() < RECENT_REQUESTS {
            self.ring.push((ids, String::new()));
        }
        let slot = &mut self.ring[self.added % RECENT_REQUESTS];
        slot.0 = ids;
        clip(client, LABEL_BYTES).clone_into(&mut slot.1);
        self.added += 1;
    }

    fn clients_of(&self, victims: &[Ids]) -> Vec<CompactString> {
        let mut counts = BTreeMap::<_, u32>::new();
        for (_, client) in victims
            .iter()
            .filter_map(|victim| self.ring.iter().find(|(ids, _)| ids == victim))
        {
            *counts.entry(client).or_default() += 1;
        }
        let mut clients: Vec<_> = counts.keys().copied().collect();
        clients.sort_by_key(|client| Reverse(counts[client]));
        clients
            .into_iter()
            .map(ToCompactString::to_compact_string)
            .collect()
    }
}
