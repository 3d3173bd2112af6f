//! The JSON of the datastore's members.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::rows::Timed;
use crate::model::{self, MemberEventKind, Operation, Product};
use crate::summary::{self, Duration, Period, Time};

#[derive(Serialize)]
pub struct Datastore<'a> {
    name: &'a str,
    kind: Product,
    version: Option<&'a str>,
    period: Option<Period>,
    size_bytes: Option<u64>,
    used_bytes: Option<u64>,
    quota_bytes: Option<u64>,
    is_out_of_space: bool,
    is_corrupt: bool,
    slow_calls: SlowCalls<'a>,
    event_totals: BTreeMap<MemberEventKind, Timed>,
    events: Vec<Event<'a>>,
}

#[derive(Serialize)]
struct SlowCalls<'a> {
    #[serde(flatten)]
    all: Timed,
    raft_seconds: Duration,
    by_operation: BTreeMap<Operation, Timed>,
    by_resource: Vec<Resource<'a>>,
    slowest: Vec<Call<'a>>,
}

#[derive(Serialize)]
struct Resource<'a> {
    name: &'a str,
    #[serde(flatten)]
    calls: Timed,
}

#[derive(Serialize)]
struct Call<'a> {
    start: Time,
    seconds: Duration,
    raft_seconds: Duration,
    operation: Operation,
    resource: &'a str,
    key: &'a str,
    bytes: u64,
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct Event<'a> {
    time: Time,
    kind: MemberEventKind,
    seconds: Duration,
    line: &'a str,
}

impl<'a> From<&'a summary::Datastore> for Datastore<'a> {
    fn from(member: &'a summary::Datastore) -> Self {
        let status = &member.totals.status;
        let event = |event: &'a summary::KeptEvent| Event {
            time: event.time,
            kind: event.kind,
            seconds: event.duration,
            line: &event.line,
        };
        Self {
            name: &member.name,
            kind: status.product,
            version: unless_empty(&status.version),
            period: member.totals.period,
            size_bytes: status.bytes,
            used_bytes: status.used_bytes,
            quota_bytes: status.quota_bytes,
            is_out_of_space: status.is_out_of_space,
            is_corrupt: status.is_corrupt,
            slow_calls: member.into(),
            event_totals: by_key(&member.totals.events),
            events: member.events.iter().map(event).collect(),
        }
    }
}

impl<'a> From<&'a summary::Datastore> for SlowCalls<'a> {
    fn from(member: &'a summary::Datastore) -> Self {
        let totals = &member.totals;
        let mut resources = Vec::from_iter(&totals.calls_by_resource);
        resources.sort_by_key(|(_, calls)| Reverse(calls.total));
        let resources = resources.into_iter().map(|(name, calls)| Resource {
            name,
            calls: calls.into(),
        });
        Self {
            all: (&totals.calls).into(),
            raft_seconds: totals.raft_wait,
            by_operation: by_key(&totals.calls_by_operation),
            by_resource: resources.collect(),
            slowest: member.slowest.iter().map(Into::into).collect(),
        }
    }
}

impl<'a> From<&'a model::Call> for Call<'a> {
    fn from(call: &'a model::Call) -> Self {
        Self {
            start: Time(call.start),
            seconds: Duration(call.duration()),
            raft_seconds: Duration(call.raft_wait),
            operation: call.operation,
            resource: &call.resource,
            key: &call.key,
            bytes: call.bytes,
            error: unless_empty(&call.error),
        }
    }
}

fn by_key<K: Copy + Ord>(totals: &BTreeMap<K, summary::Timed>) -> BTreeMap<K, Timed> {
    let rows = totals.iter();
    rows.map(|(&key, timed)| (key, timed.into())).collect()
}

fn unless_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}
