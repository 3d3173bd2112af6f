//! Hands the facts between `--since` and `--until` to the metrics, the backfill and the spans.

use super::span_output::SpanOutput;
use crate::metrics::{Backfill, Totals};
use crate::model::{Fact, Server, Sink};
use crate::summary::Window;
use crate::time::Nanos;

pub struct Sinks {
    pub window: Window,
    /// Something happened within the window.
    pub has_facts: bool,
    pub totals: Totals,
    pub backfill: Option<Backfill>,
    pub spans: Option<SpanOutput>,
}

impl Sink for Sinks {
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        // A flaw has no trustworthy time.
        if let Fact::Flaw(_) = fact {
            self.totals.accept(server, time, fact);
        } else if self.window.contains(time) {
            self.accept_within_window(server, time, fact);
        } else if !self.window.is_over(time) {
            self.accept_before_window(server, time, fact);
        }
    }
}

impl Sinks {
    fn accept_within_window(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        self.has_facts = true;
        if let Some(backfill) = &mut self.backfill {
            backfill.advance(&mut self.totals, server, time, fact);
        }
        self.totals.accept(server, time, fact);
        self.spans.accept(server, time, fact);
    }

    /// Keeps what is still true at the window's start, and counts nothing.
    fn accept_before_window(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        match *fact {
            Fact::Start { version } => self.totals.accept(server, time, &Fact::Version(version)),
            Fact::Version(_)
            | Fact::Crds { .. }
            | Fact::CrdsComplete(_)
            | Fact::MemberStatus(_)
            | Fact::Voters(_)
            | Fact::TracesEnabled(_) => {
                self.totals.accept(server, time, fact);
            }
            _ => {}
        }
    }
}
