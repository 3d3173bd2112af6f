//! Spans from a pipe, which cannot be read again, on their way to the collector.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tracing::warn;

use super::board::Board;
use crate::limits::SPAN_QUEUE_BYTES;
use crate::spans::Batch;

/// A burst outruns even a healthy collector, so a full queue gets this long to move before spans are dropped.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Waiting {
    batches: VecDeque<Batch>,
    bytes: usize,
    is_dropping: bool,
}

#[derive(Default)]
pub struct SpanQueue {
    waiting: Mutex<Waiting>,
    has_room: Condvar,
}

impl SpanQueue {
    pub fn push(&self, batch: Batch, board: &Board) {
        let is_full = |waiting: &mut Waiting| waiting.bytes >= SPAN_QUEUE_BYTES;
        let mut waiting = self.waiting.lock();
        self.has_room.wait_while_for(
            &mut waiting,
            |waiting| is_full(waiting) && !waiting.is_dropping,
            PATIENCE,
        );
        if is_full(&mut waiting) {
            board.health.spans_lost.inc_by(batch.len() as u64);
            if !std::mem::replace(&mut waiting.is_dropping, true) {
                warn!(
                    "the queue of spans from a pipe is full, so new ones are dropped until the collector catches up"
                );
            }
        } else {
            board.health.spans_waiting.add(batch.len() as i64);
            waiting.bytes += batch.byte_len();
            waiting.batches.push_back(batch);
            board.wake_span_reader();
        }
    }

    pub fn pop(&self) -> Option<Batch> {
        let mut waiting = self.waiting.lock();
        let batch = waiting.batches.pop_front();
        waiting.bytes -= batch.as_ref().map_or(0, Batch::byte_len);
        // Under a collector that is up but slow, the pipe's metrics must not wait again and again.
        waiting.is_dropping &= batch.is_some();
        self.has_room.notify_all();
        batch
    }
}
