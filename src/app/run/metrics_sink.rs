//! Where the metrics reader's facts go.

use std::sync::Arc;

use parking_lot::MutexGuard;

use super::shared::Shared;
use super::span_queue::SpanQueue;
use crate::metrics::Totals;
use crate::model::{Fact, LogId, Server, Sink};
use crate::spans::Spans;
use crate::time::{self, Nanos};

/// A pipe cannot be read a second time, so the metrics reader makes its spans too.
pub struct PipeSpans {
    pub logs: Vec<LogId>,
    pub spans: Spans,
    pub queue: Arc<SpanQueue>,
}

impl PipeSpans {
    pub fn flush(&mut self, shared: &Shared) {
        if !self.spans.batch.is_empty() {
            self.queue
                .push(std::mem::take(&mut self.spans.batch), shared);
        }
    }
}

/// Lives for one chunk. It locks the totals at the first fact, which comes after the read, so a
/// stalled disk does not hold up a scrape.
pub struct MetricsSink<'a> {
    shared: &'a Shared,
    totals: Option<MutexGuard<'a, Totals>>,
    pipe_spans: Option<&'a mut PipeSpans>,
    /// The wall clock, as last read.
    now: Nanos,
}

impl<'a> MetricsSink<'a> {
    pub fn new(shared: &'a Shared, pipe_spans: &'a mut Option<PipeSpans>) -> Self {
        Self {
            shared,
            totals: None,
            now: 0,
            pipe_spans: pipe_spans.as_mut(),
        }
    }
}

impl Sink for MetricsSink<'_> {
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        let totals = self.totals.get_or_insert_with(|| self.shared.totals.lock());
        // A line from a clock that was ahead must not leave a timestamp in the future, which would
        // keep an alert firing until that day.
        if time > self.now {
            self.now = time::now();
        }
        totals.accept(server, time.min(self.now), fact);
        if let Some(pipes) = &mut self.pipe_spans
            && pipes.logs.contains(&server.log())
        {
            pipes.spans.accept(server, time, fact);
        }
    }
}
