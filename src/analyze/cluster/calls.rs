//! Gives each slow call of the datastore its place: in the trace of the request that made it, or in
//! a trace of its own.
//!
//! Nothing in etcd's log names a request, so key and time must leave exactly one. The apiserver's
//! spans have been sent by then. The call's span follows them, and names its parent by id.

use super::holdups;
use super::observer::Observer;
use super::storage_steps;
use crate::analyze::member::StorageKey;
use crate::checkpoint::{RecentWork, StorageStep, StoredRequest};
use crate::model::{Call, Fact};
use crate::time::{MINUTE, Nanos, SECOND};

/// How long a call waits for the trace of its request.
const CALL_HOLD: Nanos = 3 * SECOND;
/// By then every call of a request has been placed.
const REQUEST_HOLD: Nanos = CALL_HOLD + SECOND;
/// No call lasts longer than its request's timeout, which is a minute by default.
const HOLDUP_RETENTION: Nanos = MINUTE + REQUEST_HOLD;
/// The requests or calls of one server that wait.
const MOST_HELD: usize = 4096;

/// Keeps what a fact holds of the work that is joined. If that makes too many calls wait, it returns
/// the oldest, which is to have a trace of its own.
pub fn remember(work: &mut RecentWork, time: Nanos, fact: &Fact<'_>) -> Option<Call> {
    match *fact {
        Fact::Trace(trace) if trace.is_printed() => {
            work.requests.extend(storage_steps::stored_request(trace));
            if work.requests.len() > MOST_HELD {
                work.requests.pop_front();
            }
        }
        Fact::Call(call) => work.calls.push_back(call.clone()),
        Fact::Member(event)
            if event.duration > 0
                && let Some(holdup) = event.holdup(time) =>
        {
            holdups::remember(&mut work.holdups, holdup);
        }
        _ => {}
    }
    if work.calls.len() > MOST_HELD {
        return work.calls.pop_front();
    }
    None
}

/// Places what has waited long enough. `out` takes each fact with the id of its member and its time.
pub fn release(
    observers: &mut [Observer],
    now: Nanos,
    out: &mut impl FnMut(usize, Nanos, &Fact<'_>),
) {
    for place in 0..observers.len() {
        while let Some(call) = pop_call(&mut observers[place], now) {
            place_call(observers, place, &call, out);
        }
    }
    for place in 0..observers.len() {
        while let Some(request) = pop_request(&mut observers[place], now) {
            place_under_request(observers, &request, out);
        }
    }
    for observer in observers {
        let holdups = &mut observer.observation.work.holdups;
        holdups.retain(|holdup| !is_due(holdup.interval.end, HOLDUP_RETENTION, now));
    }
}

/// Work from the far future is from before the clock was set back.
fn is_due(end: Nanos, hold: Nanos, now: Nanos) -> bool {
    !(now - hold..now + MINUTE).contains(&end)
}

fn pop_call(observer: &mut Observer, now: Nanos) -> Option<Call> {
    let work = &mut observer.observation.work;
    let call = (work.calls).pop_front_if(|call| is_due(call.end, CALL_HOLD, now))?;
    observer.has_news = true;
    Some(call)
}

fn pop_request(observer: &mut Observer, now: Nanos) -> Option<StoredRequest> {
    let requests = &mut observer.observation.work.requests;
    let request = requests.pop_front_if(|request| is_due(request.end, REQUEST_HOLD, now))?;
    observer.has_news = true;
    Some(request)
}

fn place_call(
    observers: &mut [Observer],
    place: usize,
    call: &Call,
    out: &mut impl FnMut(usize, Nanos, &Fact<'_>),
) {
    let mut placement = call.placement();
    if let Some(step) = claim_step(observers, call) {
        placement = placement.under(step.ids, step.interval);
    }
    let own = &observers[place];
    out(own.id, call.end, &Fact::PlacedCall(call, placement));

    for (member, holdup) in holdups::of_call(observers, own, call.placement().interval) {
        let child = holdup.placement().under(placement.ids, placement.interval);
        out(member, call.end, &Fact::PlacedHoldup(holdup, child));
    }
}

/// The step that made the call, if exactly one request has such a step.
fn claim_step(observers: &mut [Observer], call: &Call) -> Option<StorageStep> {
    let key = StorageKey::parse(&call.key)?;
    let mut fitting = observers
        .iter_mut()
        .flat_map(|observer| &mut observer.observation.work.requests)
        .filter_map(|request| Some((storage_steps::step_of(request, call, key)?, request)));
    let (step, request) = fitting.next()?;
    if fitting.next().is_some() {
        return None;
    }
    request.has_call = true;
    Some(step)
}

/// Up to 3.4 etcd logs nothing of a write that waited for raft. Its holdup still shows why it did.
fn place_under_request(
    observers: &[Observer],
    request: &StoredRequest,
    out: &mut impl FnMut(usize, Nanos, &Fact<'_>),
) {
    if request.has_call {
        return;
    }
    let waits = request.steps.iter().filter(|step| step.is_wait);
    let Some(step) = waits.max_by_key(|step| step.interval.duration()) else {
        return;
    };
    for (member, holdup) in holdups::of_any_member(observers, step.interval) {
        let child = holdup.placement().under(step.ids, step.interval);
        out(member, request.end, &Fact::PlacedHoldup(holdup, child));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Ids, MemberEvent, MemberEventKind, Operation, Verb};
    use crate::time::{Interval, MILLI};

    const APISERVER: usize = 0;

    fn interval(start: Nanos, end: Nanos) -> Interval {
        Interval::new(start * MILLI, end * MILLI)
    }

    /// An apiserver and two members.
    struct Scene([Observer; 3]);

    impl Scene {
        fn new() -> Self {
            Self([0, 1, 2].map(Observer::new))
        }

        /// A read of the pod `a/b`, whose trace id is `id`.
        fn request(mut self, id: u128, wait: Interval) -> Self {
            let requests = &mut self.0[APISERVER].observation.work.requests;
            requests.push_back(StoredRequest {
                end: wait.end,
                verb: Some(Verb::Get),
                resource: "pods".into(),
                object: "a/b".into(),
                steps: vec![StorageStep {
                    ids: Ids::new(id, ""),
                    interval: wait,
                    depth: 1,
                    is_wait: true,
                }],
                has_call: false,
            });
            self
        }

        /// A call to the first member, whose own trace id is 9.
        fn call(mut self, time: Interval) -> Self {
            let call = Call {
                ids: Ids::new(9, ""),
                operation: Operation::Get,
                start: time.start,
                end: time.end,
                key: "/registry/pods/a/b".into(),
                ..Call::default()
            };
            remember(
                &mut self.0[1].observation.work,
                time.end,
                &Fact::Call(&call),
            );
            self
        }

        fn sync(self, member: usize, time: Interval) -> Self {
            self.event(MemberEventKind::SlowSync, member, time)
        }

        fn late_heartbeat(self, member: usize, time: Interval) -> Self {
            self.event(MemberEventKind::LateHeartbeat, member, time)
        }

        fn event(mut self, kind: MemberEventKind, member: usize, time: Interval) -> Self {
            let event = Fact::Member(MemberEvent {
                kind,
                duration: time.duration(),
                line: "",
            });
            remember(&mut self.0[member].observation.work, time.end, &event);
            self
        }

        /// Each span's kind, member, trace and milliseconds.
        fn spans(&mut self, now: Nanos) -> Vec<String> {
            let mut spans = Vec::new();
            release(&mut self.0, now, &mut |member, _, fact| {
                let (kind, placement) = match fact {
                    Fact::PlacedCall(_, placement) => ("call", placement),
                    Fact::PlacedHoldup(holdup, placement) => (holdup.kind.label(), placement),
                    other => panic!("{other:?}"),
                };
                let trace = u128::from_be_bytes(placement.ids.trace().to_bytes());
                let millis = placement.interval.start / MILLI..placement.interval.end / MILLI;
                spans.push(format!("{kind} of {member} in {trace} {millis:?}"));
            });
            spans
        }
    }

    #[test]
    fn a_call_joins_the_request_that_began_with_it_and_stays_inside_it() {
        let mut scene = Scene::new()
            .request(1, interval(100, 2000))
            .request(2, interval(900, 2000))
            .call(interval(902, 2003))
            .sync(1, interval(0, 1990))
            .sync(2, interval(0, 1980));
        assert!(scene.spans(4 * SECOND).is_empty());
        assert_eq!(
            scene.spans(5500 * MILLI),
            ["call of 1 in 2 902..2000", "slow_sync of 1 in 2 902..1990"]
        );
        assert_eq!(scene.spans(7 * SECOND), ["slow_sync of 1 in 1 100..1990"]);
    }

    #[test]
    fn a_call_that_fits_two_requests_or_none_has_its_own_trace() {
        let two = Scene::new()
            .request(1, interval(100, 900))
            .request(2, interval(110, 900));
        let none = Scene::new().request(1, interval(0, 900));
        for scene in [two, none] {
            let spans = scene.call(interval(111, 900)).spans(9 * SECOND);
            assert_eq!(spans, ["call of 1 in 9 111..900"]);
        }
    }

    #[test]
    fn another_members_sync_counts_only_if_the_call_ended_with_it() {
        let spans = |end| {
            let scene = Scene::new().sync(2, interval(0, 1500));
            scene.call(interval(100, end)).spans(9 * SECOND)
        };
        assert_eq!(spans(1600)[1], "slow_sync of 2 in 9 100..1500");
        assert_eq!(spans(2500).len(), 1);
    }

    #[test]
    fn a_heartbeat_that_was_a_little_late_explains_no_long_wait() {
        let scene = Scene::new().request(1, interval(100, 2500));
        let mut scene = scene.late_heartbeat(2, interval(2400, 2450));
        assert!(scene.spans(9 * SECOND).is_empty());
    }

    #[test]
    fn whatever_stops_the_leader_holds_every_request_once() {
        let mut scene = Scene::new()
            .request(1, interval(100, 2500))
            .late_heartbeat(2, interval(200, 1500))
            .sync(2, interval(0, 1500))
            .late_heartbeat(2, interval(201, 1501))
            .late_heartbeat(2, interval(1700, 2000))
            .late_heartbeat(2, interval(1700, 2001));
        assert_eq!(
            scene.spans(9 * SECOND),
            [
                "slow_sync of 2 in 1 100..1500",
                "late_heartbeat of 2 in 1 1700..2000"
            ]
        );
    }
}
