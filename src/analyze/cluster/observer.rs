//! What the analysis of a control plane keeps of one of its servers.

use super::untraced;
use crate::analyze::signals::{add_arrival, add_fact, second_of};
use crate::checkpoint::{Observation, Second};
use crate::model::{Fact, RequestLog, TraceSource};
use crate::time::{Interval, MINUTE, Nanos, SECOND};

/// How long signals are kept. That is longer than one log's checkpoint can lag behind another's.
const RETENTION: Nanos = 90 * SECOND;
/// A record this long before the last means that the clock was set back, or an older log follows.
const SET_BACK: Nanos = 5 * MINUTE;

#[derive(Default)]
pub struct Observer {
    /// The server's id.
    pub id: usize,
    pub observation: Observation,
    /// The time up to which its log is known to go, though its events may not all have come.
    pub logged_until: Nanos,
    /// Its log is being followed and has no unread text.
    pub is_current: bool,
    /// How long its log has been quiet.
    pub quiet: Nanos,
    /// For a member of the datastore, how many members it knows there to be.
    pub voters: Option<u32>,
    /// The totals that were restored hold the incidents of the signals up to this second.
    pub counted_until: Second,
    /// It was told facts, or its control plane an incident, since these were last cleared.
    pub has_news: bool,
    pub has_incident: bool,
}

impl Observer {
    pub fn new(id: usize) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    /// Takes the time of a record. Returns whether the log's time was set back.
    #[inline]
    pub fn record(&mut self, time: Nanos) -> bool {
        self.quiet = 0;
        let instant = Interval::instant(time);
        let covered = self.observation.covered.get_or_insert(instant);
        if time >= covered.end - SET_BACK {
            covered.end = covered.end.max(time);
            return false;
        }
        self.set_back(instant);
        true
    }

    #[cold]
    fn set_back(&mut self, covered: Interval) {
        let untraced = std::mem::take(&mut self.observation.untraced);
        let work = std::mem::take(&mut self.observation.work);
        self.observation = Observation {
            covered: Some(covered),
            untraced,
            work,
            ..Observation::default()
        };
        self.counted_until = 0;
    }

    /// The time for which its silence is evidence. `logged_until` is how far its log is known to go,
    /// in the lines of any program.
    pub fn covered(&self, logged_until: Nanos) -> Option<Interval> {
        let covered = self.observation.covered?;
        let end = match self.is_current {
            true => Nanos::MAX,
            false => covered.end.max(logged_until),
        };
        Some(Interval::new(covered.start, end))
    }

    #[inline]
    pub fn fact(&mut self, time: Nanos, fact: &Fact<'_>) {
        let observation = &mut self.observation;
        match *fact {
            Fact::Line(_) => return,
            Fact::Voters(count) => self.voters = Some(count),
            Fact::Trace(trace) if trace.request.is_some() && trace.source != TraceSource::Audit => {
                let request = untraced::of_trace(trace.block);
                untraced::remember(&mut observation.untraced.traced, request);
            }
            Fact::Request {
                request, resource, ..
            } => {
                add_arrival(&mut observation.arrivals, request);
                if request.log == RequestLog::Audit
                    && request.is_slow()
                    && let Some(ids) = request.ids()
                {
                    untraced::hold(&mut observation.untraced, request, ids, resource);
                }
            }
            _ => {}
        }
        add_fact(&mut observation.signals, time, fact);
    }

    pub fn forget_old(&mut self, now: Nanos, has_cluster_audit_log: bool) {
        let oldest = now - RETENTION;
        let observation = &mut self.observation;
        while let Some(first) = observation.signals.first_entry()
            && *first.key() < second_of(oldest)
        {
            first.remove();
        }
        untraced::forget_before(&mut observation.untraced.traced, oldest);
        untraced::forget_before(&mut observation.untraced.audited, oldest);
        if !has_cluster_audit_log {
            let traced = &mut observation.untraced.traced;
            traced.drain(
                ..traced
                    .len()
                    .saturating_sub(untraced::TRACES_WITHOUT_AUDIT_LOG),
            );
        }
    }
}
