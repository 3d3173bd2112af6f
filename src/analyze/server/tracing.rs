//! Whether the apiserver prints traces.
//!
//! Nothing in the log says so when it does not, and a healthy server prints none either. The one
//! proof is a webhook timeout: such a call is always slow, so if no trace follows, traces are off.

use crate::checkpoint;
use crate::model::Outcome;
use crate::time::{MINUTE, Nanos, SECOND};

const FIRST_MINOR_WITHOUT_TRACES: u16 = 31;
const TRACE_VERBOSITY: u8 = 2;
/// Up to 1.25 a call's trace comes before its failure, by at most this long.
const TRACE_LEAD: Nanos = SECOND;
/// A request that fails closed ends at once, and is traced within this time.
const FAILED_CLOSED_DELAY: Nanos = 2 * SECOND;
/// A request that fails open goes on until the apiserver's own timeout at most.
const FAILED_OPEN_DELAY: Nanos = MINUTE;

#[derive(Clone, Debug, Default)]
pub struct Tracing {
    known: checkpoint::Tracing,
}

impl Tracing {
    pub fn restore(known: checkpoint::Tracing) -> Self {
        Self { known }
    }

    pub fn save(&self) -> checkpoint::Tracing {
        self.known.clone()
    }

    /// It is `None` where the log does not show it.
    pub fn is_enabled(&self) -> Option<bool> {
        self.known.is_enabled
    }

    /// Takes `-v`, or the level that `--vmodule` gives to traces; the higher one counts. From `-v=1`
    /// both are printed before the version of their start.
    pub fn verbosity(&mut self, level: u8) {
        self.known.verbosity = self.known.verbosity.max(Some(level));
    }

    pub fn start(&mut self, minor: u16) {
        let verbosity = self.known.verbosity.take().unwrap_or(0);
        self.known.is_always_enabled = minor < FIRST_MINOR_WITHOUT_TRACES;
        self.known.due = None;
        // A low verbosity proves nothing, as at `-v=0` the log does not show `--vmodule`.
        let is_certain = self.known.is_always_enabled || verbosity >= TRACE_VERBOSITY;
        self.known.is_enabled = if is_certain { Some(true) } else { None };
    }

    pub fn trace(&mut self, time: Nanos) {
        self.known.is_enabled = Some(true);
        self.known.last_trace = time;
        self.known.due = None;
    }

    pub fn webhook_timeout(&mut self, outcome: Outcome, time: Nanos) {
        let was_just_traced = (time - self.known.last_trace).abs() <= TRACE_LEAD;
        if self.known.is_always_enabled || was_just_traced {
            return;
        }
        let due = match outcome {
            Outcome::FailedClosed => time + FAILED_CLOSED_DELAY,
            Outcome::FailedOpen => time + FAILED_OPEN_DELAY,
        };
        self.known.due = Some(self.known.due.map_or(due, |earlier| earlier.min(due)));
    }

    /// The log has reached `now`, and has been quiet since for `quiet`.
    pub fn advance(&mut self, now: Nanos, quiet: Nanos) {
        let Some(due) = self.known.due else {
            return;
        };
        // A saved log can stop just before the trace, so only later lines outweigh earlier traces.
        let waited_until = match self.known.is_enabled {
            Some(true) => now,
            _ => now + quiet,
        };
        if waited_until >= due {
            self.known.is_enabled = Some(false);
            self.known.due = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::HOUR;

    #[test]
    fn a_start_proves_traces_by_its_version_or_its_own_verbosity() {
        let mut tracing = Tracing::default();
        tracing.start(30);
        assert_eq!(tracing.is_enabled(), Some(true));
        tracing.verbosity(2);
        tracing.verbosity(1);
        tracing.start(31);
        assert_eq!(tracing.is_enabled(), Some(true));
        tracing.start(31);
        assert_eq!(tracing.is_enabled(), None);
    }

    #[test]
    fn a_timeout_without_a_trace_shows_that_they_are_off() {
        for (outcome, delay) in [
            (Outcome::FailedClosed, FAILED_CLOSED_DELAY),
            (Outcome::FailedOpen, FAILED_OPEN_DELAY),
        ] {
            let mut tracing = Tracing::default();
            tracing.webhook_timeout(outcome, HOUR);
            tracing.advance(HOUR, delay - 1);
            assert_eq!(tracing.is_enabled(), None);
            tracing.advance(HOUR, delay);
            assert_eq!(tracing.is_enabled(), Some(false));
        }
    }

    #[test]
    fn quiet_alone_does_not_outweigh_an_earlier_trace() {
        let mut tracing = Tracing::default();
        tracing.trace(0);
        tracing.webhook_timeout(Outcome::FailedClosed, HOUR);
        tracing.advance(HOUR, HOUR);
        assert_eq!(tracing.is_enabled(), Some(true));
        tracing.advance(HOUR + FAILED_CLOSED_DELAY, 0);
        assert_eq!(tracing.is_enabled(), Some(false));
    }
}
