//! The JSON of single requests, traces and stalls.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::model::{Cause, ItemKind};
use crate::summary::{self, ByCause, Duration, Field, Time};

#[derive(Serialize)]
pub struct Work<'a> {
    /// An index into the report's `apiservers`.
    server: usize,
    source: &'static str,
    trace_id: String,
    start: Time,
    seconds: Duration,
    name: &'a str,
    client: &'a str,
    path: &'a str,
    code: Option<u16>,
    cause: Option<Cause>,
    seconds_by_cause: Option<ByCause<Duration>>,
    /// An index into the report's `stalls`.
    stall: Option<usize>,
    #[serde(serialize_with = "as_object")]
    fields: &'a [Field],
    #[serde(serialize_with = "as_steps")]
    steps: &'a [summary::Step],
    steps_left_out: usize,
    is_cut: bool,
}

impl<'a> From<&'a summary::Work> for Work<'a> {
    fn from(work: &'a summary::Work) -> Self {
        Self {
            server: work.apiserver,
            source: work.source,
            trace_id: work.ids.trace().to_string(),
            start: work.start,
            seconds: work.duration,
            name: &work.name,
            client: &work.client,
            path: &work.path,
            code: work.code,
            cause: work.cause,
            seconds_by_cause: work.duration_by_cause,
            stall: work.stall,
            fields: &work.fields,
            steps: &work.steps,
            steps_left_out: work.steps_left_out,
            is_cut: work.is_cut,
        }
    }
}

#[derive(Serialize)]
struct Step<'a> {
    name: &'a str,
    kind: ItemKind,
    depth: u8,
    offset_seconds: Duration,
    seconds: Duration,
    cause: Option<Cause>,
    error: Option<&'a str>,
    #[serde(serialize_with = "as_object")]
    fields: &'a [Field],
}

/// Steps are converted as they are written, because a report holds very many.
fn as_steps<S: Serializer>(steps: &[summary::Step], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(steps.iter().map(|step| Step {
        name: &step.name,
        kind: step.kind,
        depth: step.depth,
        offset_seconds: step.offset,
        seconds: step.duration,
        cause: step.cause,
        error: step.error.as_deref(),
        fields: &step.fields,
    }))
}

/// The keys are sorted. Of two fields with one key, the later holds.
pub(super) fn as_object<S: Serializer>(fields: &[Field], serializer: S) -> Result<S::Ok, S::Error> {
    let pairs = fields.iter().map(|field| (&field.key, &field.value));
    BTreeMap::from_iter(pairs).serialize(serializer)
}

#[derive(Serialize)]
pub struct Stall<'a> {
    /// An index into the report's `apiservers`.
    server: usize,
    trace_id: String,
    start: Time,
    seconds: Duration,
    cause: Cause,
    requests: u32,
    leases: u32,
    leader_elections: u32,
    clients: Vec<&'a str>,
}

impl<'a> From<&'a summary::KeptStall> for Stall<'a> {
    fn from(stall: &'a summary::KeptStall) -> Self {
        Self {
            server: stall.apiserver,
            trace_id: stall.ids.trace().to_string(),
            start: stall.start,
            seconds: stall.duration,
            cause: stall.cause,
            requests: stall.requests,
            leases: stall.leases,
            leader_elections: stall.leader_elections,
            clients: stall.clients(),
        }
    }
}
