//! What each fact does to the metrics of a member of the datastore.

use super::families::Family::{self, *};
use super::series::{Exemplar, bucket_of};
use super::server_totals::ServerTotals;
use crate::model::{
    Call, Fact, Ids, MemberEvent, MemberEventKind, MemberStatus, Operation, Severity,
};
use crate::time::Nanos;

/// The events whose durations have a histogram.
const TIMED_EVENTS: [(MemberEventKind, Family); 4] = [
    (MemberEventKind::SlowSync, DatastoreSync),
    (MemberEventKind::Election, DatastoreElection),
    (MemberEventKind::Defragmentation, DatastoreDefragmentation),
    (MemberEventKind::Compaction, DatastoreCompaction),
];

pub(super) fn accept(totals: &mut ServerTotals, time: Nanos, fact: &Fact<'_>) {
    if !totals.has_zeros {
        start_at_zero(totals, time);
    }
    match *fact {
        Fact::Line(severity) => totals.count(DatastoreLines, &[severity.label()], time),
        Fact::Call(call) => count_call(totals, call, time),
        Fact::PlacedCall(call, placement) => keep_exemplar(totals, call, placement.ids),
        Fact::Member(event) => count_event(totals, event, time),
        Fact::MemberStatus(status) => show_status(totals, status, time),
        Fact::Voters(count) => {
            let series = totals.series(DatastoreVoters, &[], time);
            series.set(Some(count.into()));
        }
        _ => totals.accept(time, fact),
    }
}

#[cold]
fn start_at_zero(totals: &mut ServerTotals, time: Nanos) {
    totals.has_zeros = true;
    for severity in Severity::ALL {
        totals.start_at_zero(DatastoreLines, &[severity.label()], time);
    }
    for kind in MemberEventKind::ALL {
        totals.start_at_zero(DatastoreEvents, &[kind.label()], time);
    }
    for (_, family) in TIMED_EVENTS {
        totals.start_at_zero(family, &[], time);
    }
    // Leases are read and written all the time, so every stall holds some.
    for operation in [Operation::Get, Operation::Write] {
        totals.start_at_zero(DatastoreCalls, &[operation.label(), "leases"], time);
    }
    totals.start_at_zero(DatastoreRaftWait, &[], time);
    show_status(totals, &MemberStatus::default(), time);
}

fn count_call(totals: &mut ServerTotals, call: &Call, time: Nanos) {
    let labels = [call.operation.label(), &call.resource];
    totals.observe(DatastoreCalls, &labels, call.duration(), time, None);
    totals.stamp(DatastoreCallLast, &[], time);
    let raft_wait = call.raft_wait.min(call.duration());
    totals.series(DatastoreRaftWait, &[], time).add(raft_wait);
}

/// Which trace a call is in is known only a few seconds after the call has been counted.
fn keep_exemplar(totals: &mut ServerTotals, call: &Call, ids: Ids) {
    let bounds = DatastoreCalls.spec().kind.bounds();
    let labels = [call.operation.label(), &call.resource];
    if let Some(series) = totals.maps[DatastoreCalls as usize].existing(&labels) {
        series.keep(Exemplar {
            bucket: bucket_of(bounds, call.duration()) as u8,
            ids,
            length: call.duration(),
            time: call.end,
        });
    }
}

fn count_event(totals: &mut ServerTotals, event: MemberEvent<'_>, time: Nanos) {
    let labels = [event.kind.label()];
    totals.count(DatastoreEvents, &labels, time);
    totals.stamp(DatastoreEventLast, &labels, time);
    if let Some(&(_, family)) = TIMED_EVENTS.iter().find(|(kind, _)| *kind == event.kind) {
        totals.observe(family, &[], event.duration, time, event.ids(time));
    }
}

fn show_status(totals: &mut ServerTotals, status: &MemberStatus, time: Nanos) {
    totals.clear(DatastoreInfo);
    let labels = [status.product.label(), &status.version];
    totals.series(DatastoreInfo, &labels, time).set(Some(1));
    for (alarm, is_active) in [
        ("no_space", status.is_out_of_space),
        ("corrupt", status.is_corrupt),
    ] {
        let series = totals.series(DatastoreAlarm, &[alarm], time);
        series.set(Some(is_active.into()));
    }
    for (family, bytes) in [
        (DatastoreSize, status.bytes),
        (DatastoreUsed, status.used_bytes),
        (DatastoreQuota, status.quota_bytes),
    ] {
        if let Some(bytes) = bytes {
            totals.series(family, &[], time).set(bytes.try_into().ok());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::series_map::AtCap;
    use crate::model::{Component, Server};
    use crate::time::{Interval, SECOND};

    #[test]
    fn a_call_counts_at_once_and_its_exemplar_is_the_trace_that_it_joined() {
        let server = Server {
            component: Component::Datastore,
            ..Server::default()
        };
        let mut totals = ServerTotals::new(&server, AtCap::Fold, 0);
        let call = Call {
            ids: Ids::new(1, ""),
            operation: Operation::Get,
            resource: "leases".into(),
            end: SECOND,
            ..Call::default()
        };
        let series = |totals: &ServerTotals| totals.map(DatastoreCalls).rows[0].series.clone();
        accept(&mut totals, SECOND, &Fact::Call(&call));
        assert_eq!(series(&totals).count, 1);
        assert!(series(&totals).exemplars.is_empty());

        let request = Ids::new(2, "");
        let placement = call.placement().under(request, Interval::new(0, SECOND));
        accept(&mut totals, SECOND, &Fact::PlacedCall(&call, placement));
        assert_eq!(series(&totals).count, 1);
        assert_eq!(series(&totals).exemplars[0].ids.trace(), request.trace());
    }
}
