//! Merges logs that are each in time order already, as live logs are.
//!
//! The engine reads the logs a chunk at a time. An event may go on as soon as no log with unread
//! text can still hold an earlier one. That time is the watermark: the earliest point that any such
//! log has reached. An event past the watermark waits in its log's queue, and a log with a queue is
//! not read again until the others have caught up with it. So a queue never holds more than one
//! chunk's events. A log with no unread text holds nothing up, so once every log has been read to
//! its end, every queue is empty.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::ops::Range;

use crate::model::{Event, LogId};
use crate::time::Nanos;

/// Takes events in order, each with the number under which it was pushed.
pub trait Ordered {
    fn event(&mut self, server: usize, time: Nanos, event: Event<'_>);
}

/// Merges the logs of one control plane.
#[derive(Default)]
pub struct Merger {
    lanes: BTreeMap<LogId, Lane>,
    /// The time of the first event of each queue that has any.
    heads: BinaryHeap<Reverse<(Nanos, LogId)>>,
}

/// One log's progress, and its events that wait.
#[derive(Default)]
struct Lane {
    /// The time of the log's last event.
    reached: Nanos,
    /// The log has unread text that the other logs should wait for.
    is_behind: bool,
    queue: VecDeque<Waiting>,
    /// The serialized events of `queue`.
    bytes: Vec<u8>,
}

struct Waiting {
    server: usize,
    time: Nanos,
    /// Its place in time order. It differs from `time` for an event whose time is only a guess.
    due: Nanos,
    bytes: Range<usize>,
}

impl Lane {
    /// The time past which this lane makes the events of the others wait, apart from its queue.
    fn limit(&self) -> Nanos {
        if self.is_behind && self.queue.is_empty() {
            self.reached
        } else {
            Nanos::MAX
        }
    }

    fn enqueue(&mut self, server: usize, time: Nanos, event: &Event<'_>) {
        let start = self.bytes.len();
        postcard::to_io(event, &mut self.bytes).expect("every event can be serialized");
        self.queue.push_back(Waiting {
            server,
            time,
            due: self.reached,
            bytes: start..self.bytes.len(),
        });
    }

    fn release_first(&mut self, out: &mut impl Ordered) {
        if let Some(first) = self.queue.pop_front() {
            let event = postcard::from_bytes(&self.bytes[first.bytes]);
            out.event(first.server, first.time, event.expect("it was an event"));
        }
        if self.queue.is_empty() {
            self.queue = VecDeque::new();
            self.bytes = Vec::new();
        }
    }
}

impl Merger {
    /// Says whether the other logs should wait for this one.
    pub fn set_behind(&mut self, log: LogId, is_behind: bool) {
        self.lanes.entry(log).or_default().is_behind = is_behind;
    }

    /// Whether some of the log's events wait for other logs.
    pub fn is_waiting(&self, log: LogId) -> bool {
        let lane = self.lanes.get(&log);
        lane.is_some_and(|lane| !lane.queue.is_empty())
    }

    pub fn remove(&mut self, log: LogId) {
        self.lanes.remove(&log);
        self.heads.retain(|head| head.0.1 != log);
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// Begins to take events of one log.
    pub fn turn(&mut self, log: LogId) -> Turn<'_> {
        let lane = self.lanes.remove(&log).unwrap_or_default();
        if !lane.queue.is_empty() {
            self.heads.retain(|head| head.0.1 != log);
        }
        Turn {
            watermark: self.watermark(),
            merger: self,
            log,
            lane,
            skips_order: false,
        }
    }

    /// Hands on every event that no log is behind.
    pub fn release(&mut self, out: &mut impl Ordered) {
        if !self.heads.is_empty() {
            let mut watermark = self.watermark();
            self.release_until(Nanos::MAX, &mut watermark, out);
        }
    }

    fn watermark(&self) -> Nanos {
        let limits = self.lanes.values().map(Lane::limit);
        limits.min().unwrap_or(Nanos::MAX)
    }

    /// A queue that runs empty lowers the watermark, as its log's next event is unknown again.
    fn release_until(&mut self, until: Nanos, watermark: &mut Nanos, out: &mut impl Ordered) {
        while let Some(&Reverse((due, log))) = self.heads.peek()
            && due <= until.min(*watermark)
        {
            self.heads.pop();
            let lane = self.lanes.get_mut(&log).expect("each head has its lane");
            lane.release_first(out);
            match lane.queue.front() {
                Some(next) => self.heads.push(Reverse((next.due, log))),
                None => *watermark = lane.limit().min(*watermark),
            }
        }
    }
}

/// Takes the events of one chunk of one log. Those that need not wait are never copied.
pub struct Turn<'a> {
    merger: &'a mut Merger,
    log: LogId,
    lane: Lane,
    /// Of the other logs.
    watermark: Nanos,
    skips_order: bool,
}

impl Turn<'_> {
    /// Makes the log's events go on at once, and leaves those of the other logs where they are.
    pub fn skip_order(&mut self) {
        self.skips_order = true;
    }

    pub fn push(&mut self, server: usize, time: Nanos, event: Event<'_>, out: &mut impl Ordered) {
        // A line that was not understood has no time of its own.
        if !matches!(event, Event::Flaw(_)) {
            self.lane.reached = time;
        }
        if self.skips_order {
            while !self.lane.queue.is_empty() {
                self.lane.release_first(out);
            }
            out.event(server, time, event);
            return;
        }
        if self.lane.queue.is_empty() {
            let due = self.lane.reached;
            self.merger.release_until(due, &mut self.watermark, out);
            if due <= self.watermark {
                out.event(server, time, event);
                return;
            }
        }
        self.lane.enqueue(server, time, &event);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let lane = std::mem::take(&mut self.lane);
        if let Some(first) = lane.queue.front() {
            self.merger.heads.push(Reverse((first.due, self.log)));
        }
        self.merger.lanes.insert(self.log, lane);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Flaw;

    impl Ordered for Vec<(usize, Nanos, String)> {
        fn event(&mut self, server: usize, time: Nanos, event: Event<'_>) {
            self.push((server, time, format!("{event:?}")));
        }
    }

    type Released = Vec<(usize, Nanos, String)>;

    fn feed(merger: &mut Merger, log: LogId, times: &[Nanos], has_more: bool, out: &mut Released) {
        let mut turn = merger.turn(log);
        for &time in times {
            turn.push(log, time, Event::CrdNamed(&format!("{log} at {time}")), out);
        }
        drop(turn);
        merger.set_behind(log, has_more);
        merger.release(out);
    }

    fn times(released: &Released) -> Vec<Nanos> {
        released.iter().map(|event| event.1).collect()
    }

    #[test]
    fn events_wait_for_a_log_that_is_behind_and_for_no_other() {
        let mut merger = Merger::default();
        let mut out = Released::new();
        merger.set_behind(1, true);
        feed(&mut merger, 0, &[10, 30, 50], false, &mut out);
        assert!(out.is_empty() && merger.is_waiting(0));
        feed(&mut merger, 1, &[20, 40], true, &mut out);
        assert_eq!(times(&out), [10, 20, 30, 40]);
        feed(&mut merger, 1, &[], false, &mut out);
        assert_eq!(times(&out), [10, 20, 30, 40, 50]);
        assert_eq!(out[4].2, "CrdNamed(\"0 at 50\")");
        feed(&mut merger, 0, &[60], false, &mut out);
        assert_eq!(out.len(), 6);
    }

    #[test]
    fn the_guessed_time_of_a_flaw_holds_nothing_back() {
        let mut merger = Merger::default();
        let mut out = Released::new();
        feed(&mut merger, 1, &[20], true, &mut out);
        let flaw = Event::Flaw(Flaw::UnrecognizedLine);
        merger.turn(0).push(0, 9000, flaw, &mut out);
        feed(&mut merger, 0, &[15], false, &mut out);
        assert_eq!(times(&out), [20, 9000, 15]);
    }

    #[test]
    fn a_turn_that_skips_the_order_releases_only_its_own_log() {
        let mut merger = Merger::default();
        let mut out = Released::new();
        merger.set_behind(2, true);
        feed(&mut merger, 0, &[10], false, &mut out);
        feed(&mut merger, 1, &[20], false, &mut out);
        let mut turn = merger.turn(1);
        turn.skip_order();
        turn.push(1, 30, Event::Serving, &mut out);
        drop(turn);
        assert_eq!(times(&out), [20, 30]);
        assert!(merger.is_waiting(0) && !merger.is_waiting(1));
    }

    #[test]
    fn any_logs_in_any_chunks_come_out_sorted_and_whole() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut logs: Vec<Vec<Nanos>> = Vec::new();
            let mut merger = Merger::default();
            for log in 0..random.usize(1..6) {
                let mut times: Vec<_> = (0..random.usize(1..60))
                    .map(|_| random.i64(1..200))
                    .collect();
                times.sort_unstable();
                logs.push(times);
                merger.set_behind(log, true);
            }
            let mut wanted = logs.concat();
            wanted.sort_unstable();
            let mut out = Released::new();
            while logs.iter().any(|log| !log.is_empty()) {
                let log = random.usize(..logs.len());
                if !merger.is_waiting(log) {
                    let count = random.usize(..10).min(logs[log].len());
                    let chunk: Vec<_> = logs[log].drain(..count).collect();
                    feed(&mut merger, log, &chunk, !logs[log].is_empty(), &mut out);
                }
            }
            assert_eq!(times(&out), wanted, "seed {seed}");
        }
    }
}
