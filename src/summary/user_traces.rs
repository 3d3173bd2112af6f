//! Finds the traces of a user's requests, for a scope of that user.
//!
//! A trace knows its client only by the user agent. The audit event of the same request names the
//! user, and is logged a moment before or after it. So each waits briefly for the other.

use std::collections::VecDeque;

use compact_str::CompactString;
use opentelemetry::TraceId;

use super::bounds::RECENT_REQUESTS;
use crate::model::{Block, Cause, Ids, SlowRequest, Times, Trace, TraceSource};
use crate::time::{Nanos, SECOND};

/// How long a trace waits for its audit event.
const PATIENCE: Nanos = 5 * SECOND;

#[derive(Clone, Debug, Default)]
pub struct UserTraces {
    /// The last slow requests that the scope took from a request log.
    claimed: VecDeque<TraceId>,
    waiting: VecDeque<WaitingTrace>,
}

#[derive(Clone, Debug)]
pub struct WaitingTrace {
    /// That of its server in the summary.
    pub position: usize,
    pub time: Nanos,
    block: Block,
    ids: Ids,
    source: TraceSource,
    client: CompactString,
    cause: Cause,
    times: Times,
}

impl UserTraces {
    pub fn is_claimed(&self, ids: Ids) -> bool {
        self.claimed.contains(&ids.trace())
    }

    /// Takes a trace that the scope has not admitted.
    pub fn hold(&mut self, position: usize, time: Nanos, trace: &Trace<'_>) {
        let Some(request) = trace.request else {
            return;
        };
        while self.should_forget_oldest(time) {
            self.waiting.pop_front();
        }
        self.waiting.push_back(WaitingTrace {
            position,
            time,
            block: trace.block.clone(),
            ids: trace.ids,
            source: trace.source,
            client: request.client.into(),
            cause: request.cause,
            times: request.times,
        });
    }

    fn should_forget_oldest(&self, now: Nanos) -> bool {
        let is_old = |trace: &WaitingTrace| now - trace.time > PATIENCE;
        self.waiting.len() >= RECENT_REQUESTS || self.waiting.front().is_some_and(is_old)
    }

    /// Takes a request that the scope has admitted. Returns its trace, if that has come.
    pub fn claim(&mut self, ids: Ids) -> Option<WaitingTrace> {
        if self.claimed.len() == RECENT_REQUESTS {
            self.claimed.pop_front();
        }
        self.claimed.push_back(ids.trace());
        let is_same = |trace: &WaitingTrace| trace.ids.trace() == ids.trace();
        let index = self.waiting.iter().position(is_same)?;
        self.waiting.remove(index)
    }
}

impl WaitingTrace {
    pub fn trace(&self) -> Trace<'_> {
        Trace {
            block: &self.block,
            ids: self.ids,
            source: self.source,
            request: Some(SlowRequest {
                client: &self.client,
                cause: self.cause,
                times: self.times,
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hold(traces: &mut UserTraces, id: u128, time: Nanos) {
        let request = SlowRequest {
            client: "kubectl",
            cause: Cause::Storage,
            times: Times::default(),
        };
        let trace = Trace {
            block: &Block::default(),
            ids: Ids::new(id, ""),
            source: TraceSource::Trace,
            request: Some(request),
        };
        traces.hold(0, time, &trace);
    }

    #[test]
    fn a_trace_is_handed_over_once_and_only_while_it_is_recent() {
        let mut traces = UserTraces::default();
        hold(&mut traces, 1, 0);
        hold(&mut traces, 2, PATIENCE + 1);
        assert!(traces.claim(Ids::new(1, "")).is_none());
        assert_eq!(traces.claim(Ids::new(2, "")).unwrap().time, PATIENCE + 1);
        assert!(traces.claim(Ids::new(2, "")).is_none());
        assert!(traces.is_claimed(Ids::new(2, "")));
        assert!(!traces.is_claimed(Ids::new(3, "")));
    }
}
