//! The requests, traces and stalls that a summary keeps one by one.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::bounds::{OTHER_EVENTS, TRACED_REQUESTS};
use super::context::{FactContext, Rank};
use super::longest::{Longest, Place};
use super::stall::{KeptStall, RecentRequests};
use super::work::Work;
use crate::model::{Cause, Request, RequestLog, Stall, Trace};

#[derive(Default)]
pub struct KeptEvents {
    traced_requests: Longest<Work, TRACED_REQUESTS>,
    other_traces: Longest<Work, OTHER_EVENTS>,
    /// The slow and failed requests, by [`RequestLog`].
    logged_requests: [Longest<Work, OTHER_EVENTS>; RequestLog::ALL.len()],
    stalls: Longest<KeptStall, OTHER_EVENTS>,
}

/// Each list has the longest event first.
pub struct FinishedEvents {
    pub requests: Vec<Work>,
    pub other_traces: Vec<Work>,
    pub stalls: Vec<KeptStall>,
    pub dropped_traced_requests: u64,
    pub dropped_other_traces: u64,
    pub dropped_stalls: u64,
    pub has_dropped_logged_requests: bool,
}

impl KeptEvents {
    pub fn add_trace(&mut self, context: FactContext, trace: &Trace<'_>) {
        let place = Place::new(trace.block.root().duration(), context, trace.ids);
        let make = || Work::of_trace(context.apiserver, trace);
        if trace.request.is_some() {
            self.traced_requests.offer(place, make);
        } else {
            self.other_traces.offer(place, make);
        }
    }

    pub fn add_request(
        &mut self,
        context: FactContext,
        request: &Request<'_>,
        client: &str,
        resource: &str,
    ) {
        if request.is_long_running {
            return;
        }
        // Only a slow or failed request has ids.
        let Some(ids) = request.ids() else {
            return;
        };
        let place = Place::new(request.duration, context, ids);
        let make = || Work::of_request(context.apiserver, request, ids, client, resource);
        self.logged_requests[request.log as usize].offer(place, make);
    }

    pub fn add_stall(&mut self, context: FactContext, stall: &Stall, recent: &RecentRequests) {
        let place = Place::new(stall.end - stall.start, context, stall.ids);
        self.stalls
            .offer(place, || KeptStall::new(context, stall, recent));
    }

    pub fn economize(&mut self) {
        self.traced_requests.economize();
        self.other_traces.economize();
        self.stalls.economize();
        for requests in &mut self.logged_requests {
            requests.economize();
        }
    }

    /// Keeps no more requests than fit in about twice this many bytes.
    pub fn limit_to(&mut self, bytes: usize) {
        self.traced_requests.limit_to(bytes);
        for requests in &mut self.logged_requests {
            requests.limit_to(bytes / RequestLog::ALL.len());
        }
    }

    /// Adds the events of `other`, whose apiserver `i` is `indexes[i]` here. `earlier_requests`
    /// gives the requests that a server logged just before the stretch that `other` covers.
    pub fn merge<'a>(
        &mut self,
        other: Self,
        indexes: &[usize],
        earlier_requests: impl Fn(Rank) -> Option<&'a RecentRequests>,
    ) {
        let renumber = |work: &mut Work| work.apiserver = indexes[work.apiserver];
        self.traced_requests.merge(other.traced_requests, renumber);
        self.other_traces.merge(other.other_traces, renumber);
        for (own, other) in self.logged_requests.iter_mut().zip(other.logged_requests) {
            own.merge(other, renumber);
        }
        self.stalls.merge(other.stalls, |stall| {
            stall.apiserver = indexes[stall.apiserver];
            if let Some(requests) = earlier_requests(stall.rank) {
                stall.look_up_clients(requests);
            }
        });
    }

    /// `request_logs` says, for each apiserver, which of its request logs is used.
    pub fn finish(self, request_logs: &[Option<RequestLog>]) -> FinishedEvents {
        let mut events = FinishedEvents {
            dropped_traced_requests: self.traced_requests.dropped(),
            dropped_other_traces: self.other_traces.dropped(),
            dropped_stalls: self.stalls.dropped(),
            has_dropped_logged_requests: false,
            requests: self.traced_requests.into_longest_first(),
            other_traces: self.other_traces.into_longest_first(),
            stalls: self.stalls.into_longest_first(),
        };
        for (logged, &log) in self.logged_requests.into_iter().zip(RequestLog::ALL) {
            let is_used = request_logs.contains(&Some(log));
            events.has_dropped_logged_requests |= is_used && logged.dropped() > 0;
            let mut logged = logged.into_longest_first();
            logged.retain(|work| request_logs[work.apiserver] == Some(log));
            join(&mut events.requests, logged);
        }
        events.arrange_requests();
        events
    }
}

impl FinishedEvents {
    /// Ties each request to the stall that held it, and puts the longest first.
    pub fn arrange_requests(&mut self) {
        for request in &mut self.requests {
            request.stall = self
                .stalls
                .iter()
                .position(|stall| has_held(stall, request));
        }
        for (index, stall) in self.stalls.iter().enumerate() {
            for victim in unnamed_victims(stall, &mut self.requests) {
                victim.stall = Some(index);
            }
        }
        self.requests.sort_by_key(|work| Reverse(work.duration));
    }
}

/// A large stall names only its first victims. The others are the traced requests that were
/// waiting when it ended and were released next, unless a webhook or their reader explains them.
fn unnamed_victims<'a>(stall: &KeptStall, requests: &'a mut [Work]) -> Vec<&'a mut Work> {
    let missing = (stall.requests as usize).saturating_sub(stall.victims.len());
    if missing == 0 {
        return Vec::new();
    }
    let period = stall.period();
    // A stall drains in less time than it lasted.
    let release = period.last.0..period.last.0 + stall.duration.0;
    let was_held = |work: &&mut Work| {
        work.apiserver == stall.apiserver
            && work.stall.is_none()
            && matches!(work.cause, Some(Cause::Storage | Cause::Other))
            && work.start < period.last
            && release.contains(&work.period().last.0)
    };
    let mut victims: Vec<_> = requests.iter_mut().filter(was_held).collect();
    victims.sort_by_key(|work| work.period().last);
    victims.truncate(missing);
    victims
}

fn has_held(stall: &KeptStall, request: &Work) -> bool {
    stall.apiserver == request.apiserver
        && stall.period().overlaps(request.period())
        && stall.victims.contains(&request.ids)
}

/// A logged request that is already known, by its trace or from another log, only adds its status
/// and fields. A client can choose its audit id, so the two must also overlap in time.
fn join(requests: &mut Vec<Work>, logged: Vec<Work>) {
    let mut known = HashMap::new();
    for (index, work) in requests.iter().enumerate() {
        known.insert(work.ids.trace(), index);
    }
    for work in logged {
        match known.get(&work.ids.trace()) {
            Some(&index) if requests[index].period().overlaps(work.period()) => {
                requests[index].code = work.code;
                requests[index].fields.extend(work.fields);
                requests[index].names.add_clients(work.names.clients);
                requests[index].joined_ids = Some(work.ids);
            }
            _ => requests.push(work),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Ids;
    use crate::summary::values::{Duration, Time};

    fn work(id: u128, start: i64, code: Option<u16>) -> Work {
        Work {
            ids: Ids::new(id, ""),
            start: Time(start),
            duration: Duration(10),
            code,
            ..Work::default()
        }
    }

    #[test]
    fn a_logged_request_joins_only_a_trace_of_its_id_and_time() {
        let mut requests = vec![work(1, 0, None), work(2, 0, None)];
        join(
            &mut requests,
            vec![work(1, 5, Some(500)), work(2, 50, Some(504))],
        );
        let codes: Vec<_> = requests.iter().map(|work| work.code).collect();
        assert_eq!(codes, [Some(500), None, Some(504)]);
    }
}
