//! Whether the apiserver prints traces. Nothing in the log says so when it does not.

use serde::{Deserialize, Serialize};

use crate::model::Outcome;
use crate::time::{Nanos, SECOND};

const FIRST_MINOR_WITHOUT_TRACES: u16 = 31;
const TRACE_VERBOSITY: u8 = 2;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tracing {
    pub is_enabled: Option<bool>,
    /// Flags are printed before the version.
    verbosity: Option<u8>,
    /// Up to 1.30 traces cannot be turned off.
    is_always_enabled: bool,
    last_trace: Nanos,
    /// A webhook has timed out, so a trace must come by this time.
    due: Option<Nanos>,
}

impl Tracing {
    pub fn verbosity(&mut self, level: u8) {
        self.verbosity = Some(level);
    }

    pub fn start(&mut self, minor: u16) {
        let is_verbose = self
            .verbosity
            .take()
            .is_some_and(|level| level >= TRACE_VERBOSITY);
        self.is_always_enabled = minor < FIRST_MINOR_WITHOUT_TRACES;
        (self.is_enabled, self.due) =
            ((is_verbose || self.is_always_enabled).then_some(true), None);
    }

    #[inline]
    pub fn trace(&mut self, time: Nanos) {
        (self.is_enabled, self.last_trace, self.due) = (Some(true), time, None);
    }

    pub fn webhook_timeout(&mut self, outcome: Outcome, time: Nanos) {
        // Up to 1.25 the call's trace comes first. A request that fails open goes on, for a minute at most.
        if !self.is_always_enabled && (time - self.last_trace).abs() > SECOND {
            let due = time
                + if outcome == Outcome::FailedClosed {
                    2 * SECOND
                } else {
                    60 * SECOND
                };
            self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
        }
    }

    #[inline]
    pub fn advance(&mut self, now: Nanos, quiet: Nanos) {
        // A saved log can stop just before the trace, so against earlier traces only later lines count.
        let now = if self.is_enabled == Some(true) {
            now
        } else {
            now + quiet
        };
        if self.due.take_if(|due| now >= *due).is_some() {
            self.is_enabled = Some(false);
        }
    }
}
