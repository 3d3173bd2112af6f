//! Where to find replayed spans. Jaeger searches only the last hour by default.

use crate::model::{Fact, Ids, Server, Sink};
use crate::time::{Nanos, SECOND, seconds, to_timestamp};

#[derive(Default)]
pub struct Landmarks(Option<Found>);

struct Found {
    first: Nanos,
    last: Nanos,
    slowest: Ids,
    longest_duration: Nanos,
}

impl Sink for Landmarks {
    fn accept(&mut self, _: &Server, time: Nanos, fact: &Fact<'_>) {
        let (duration, ids) = match *fact {
            Fact::Trace(trace) => (trace.block.root().duration(), Some(trace.ids)),
            Fact::WebhookFailure(_, ids) => (0, Some(ids)),
            Fact::Request { request, .. } => (request.duration, request.ids()),
            _ => return,
        };
        let Some(ids) = ids else {
            return;
        };
        let found = self.0.get_or_insert(Found {
            first: time,
            last: time,
            slowest: ids,
            longest_duration: duration,
        });
        found.first = found.first.min(time - duration);
        found.last = found.last.max(time);
        if duration > found.longest_duration {
            found.slowest = ids;
            found.longest_duration = duration;
        }
    }
}

impl Landmarks {
    /// `None` if there was no span.
    pub fn directions(&self) -> Option<String> {
        let found = self.0.as_ref()?;
        Some(format!(
            "Search from {:.0} to {:.0}; the slowest trace is {} ({:.1} s)",
            to_timestamp(found.first),
            to_timestamp(found.last + SECOND),
            found.slowest.trace(),
            seconds(found.longest_duration)
        ))
    }
}
