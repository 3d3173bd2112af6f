//! Spans from a pipe, which cannot be read again, on their way to the collector.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tracing::warn;

use super::shared::Shared;
use crate::limits::SPAN_QUEUE_BYTES;
use crate::spans::Batch;

/// A burst outruns even a healthy collector, so a full queue gets this long to move before spans
/// are dropped.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Waiting {
    batches: VecDeque<Batch>,
    bytes: usize,
    /// The queue has overflowed, and has not been empty since. Under a collector that is up but
    /// slow, the pipe's metrics must not wait again and again.
    is_dropping: bool,
}

impl Waiting {
    fn is_full(&self) -> bool {
        self.bytes >= SPAN_QUEUE_BYTES
    }
}

#[derive(Default)]
pub struct SpanQueue {
    waiting: Mutex<Waiting>,
    has_room: Condvar,
}

impl SpanQueue {
    pub fn push(&self, batch: Batch, shared: &Shared) {
        let mut waiting = self.waiting.lock();
        let must_wait = |waiting: &mut Waiting| waiting.is_full() && !waiting.is_dropping;
        self.has_room
            .wait_while_for(&mut waiting, must_wait, PATIENCE);
        if waiting.is_full() {
            shared.health.spans_lost.inc_by(batch.len() as u64);
            if !waiting.is_dropping {
                warn!(
                    "the queue of spans from a pipe is full, so new ones are dropped until the \
                     collector catches up"
                );
            }
            waiting.is_dropping = true;
            return;
        }
        shared.health.spans_waiting.add(batch.len() as i64);
        waiting.bytes += batch.byte_len();
        waiting.batches.push_back(batch);
        shared.wake_span_reader();
    }

    pub fn pop(&self) -> Option<Batch> {
        let mut waiting = self.waiting.lock();
        let batch = waiting.batches.pop_front();
        match &batch {
            Some(batch) => waiting.bytes -= batch.byte_len(),
            None => waiting.is_dropping = false,
        }
        self.has_room.notify_all();
        batch
    }
}
