//! Makes one call of the up to three lines that etcd logs of it.
//!
//! From 100 ms etcd logs `apply request took too long` and a trace, and from 300 ms `request stats`
//! after them. No line refers to another, and those of many calls interleave when a stall ends. So
//! a line joins the waiting call that has the same key, where both name one, and the nearest times.

use std::collections::VecDeque;

use crate::checkpoint::PartialCall;
use crate::limits::PARTIAL_CALLS;
use crate::model::{Call, CallLine, CallSource, CallStep, Operation};
use crate::time::{MILLI, Nanos};

/// How far the starts that two lines give for one call can lie apart. A trace leaves out the steps
/// that are shorter than this.
const START_TOLERANCE: Nanos = 50 * MILLI;
/// How long after the first line of a call its last one can come.
const END_TOLERANCE: Nanos = 250 * MILLI;

#[derive(Clone, Debug, Default)]
pub struct PartialCalls {
    /// In the order of their first lines.
    waiting: VecDeque<PartialCall>,
}

impl PartialCalls {
    pub fn restore(saved: Vec<PartialCall>) -> Self {
        Self {
            waiting: saved.into(),
        }
    }

    pub fn save(&self) -> Vec<PartialCall> {
        self.waiting.iter().cloned().collect()
    }

    /// Returns the call if this is its last line.
    pub fn add(&mut self, line: &CallLine<'_>) -> Option<Call> {
        let index = self.nearest(line).unwrap_or_else(|| {
            self.waiting.push_back(begin(line));
            self.waiting.len() - 1
        });
        merge(&mut self.waiting[index], line);
        if line.source != CallSource::Total {
            return None;
        }
        Some(self.waiting.remove(index)?.call)
    }

    /// Takes out a call of which no more lines can come.
    pub fn take_due(&mut self, now: Nanos) -> Option<Call> {
        let first = self.waiting.front()?;
        let is_due = (now - first.call.end).abs() > END_TOLERANCE;
        if !is_due && self.waiting.len() <= PARTIAL_CALLS {
            return None;
        }
        Some(self.waiting.pop_front()?.call)
    }

    fn nearest(&self, line: &CallLine<'_>) -> Option<usize> {
        let partials = self.waiting.iter().enumerate();
        let fitting =
            partials.filter_map(|(index, partial)| Some((distance(partial, line)?, index)));
        fitting.min().map(|(_, index)| index)
    }
}

fn begin(line: &CallLine<'_>) -> PartialCall {
    let call = Call {
        operation: line.operation,
        start: line.start,
        end: line.end,
        ..Call::default()
    };
    PartialCall {
        call,
        ..PartialCall::default()
    }
}

/// How badly the line's times fit the call's. It is `None` if the line is of another call.
fn distance(partial: &PartialCall, line: &CallLine<'_>) -> Option<Nanos> {
    let call = &partial.call;
    let is_repeated = match line.source {
        CallSource::Apply => partial.has_apply,
        CallSource::Trace => partial.has_trace,
        CallSource::Total => false,
    };
    let is_same_kind =
        call.operation == line.operation || (call.operation.is_read() && line.operation.is_read());
    if is_repeated || !is_same_kind {
        return None;
    }
    let starts = start_distance(partial, line);
    let ends = (call.end - line.end).abs();
    let is_near = starts <= START_TOLERANCE && ends <= END_TOLERANCE;
    let is_same_key = || call.key.is_empty() || line.key.is_empty() || call.key == line.key;
    (is_near && is_same_key()).then_some(starts + ends)
}

/// The application of a write starts only once raft has committed it, which a trace shows.
fn start_distance(partial: &PartialCall, line: &CallLine<'_>) -> Nanos {
    let call = &partial.call;
    let later_by = line.start - call.start;
    match line.source {
        _ if line.operation.is_read() => later_by.abs(),
        CallSource::Apply => (later_by - call.raft_wait).abs(),
        CallSource::Trace => (later_by + line.raft_wait).abs(),
        CallSource::Total if partial.has_trace => later_by.abs(),
        CallSource::Total => later_by.max(0),
    }
}

fn merge(partial: &mut PartialCall, line: &CallLine<'_>) {
    partial.has_apply |= line.source == CallSource::Apply;
    partial.has_trace |= line.source == CallSource::Trace;
    let call = &mut partial.call;
    call.start = call.start.min(line.start);
    call.end = call.end.max(line.end);
    call.bytes = call.bytes.max(line.bytes);
    call.raft_wait = call.raft_wait.max(line.raft_wait);
    if line.operation == Operation::List {
        call.operation = Operation::List;
    }
    if call.key.is_empty() {
        call.key.push_str(line.key);
    }
    if call.error.is_empty() {
        call.error.push_str(line.error);
    }
    for &(name, duration) in &line.steps {
        let name = name.to_owned();
        call.steps.push(CallStep { name, duration });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::CallSource::{Apply, Total, Trace};
    use crate::model::Operation::{Get, Write};
    use crate::time::SECOND;

    fn line(source: CallSource, operation: Operation, key: &str, millis: [i64; 3]) -> CallLine<'_> {
        let [start, end, raft_wait] = millis.map(|millis| millis * MILLI);
        CallLine {
            operation,
            key,
            raft_wait,
            ..CallLine::new(source, start, end - start)
        }
    }

    /// Each call's key, and its start, end and wait for raft in milliseconds.
    fn join(lines: &[CallLine<'_>]) -> Vec<String> {
        let mut partials = PartialCalls::default();
        let mut calls = Vec::new();
        for line in lines {
            calls.extend(partials.add(line));
            partials = PartialCalls::restore(partials.save());
        }
        calls.extend(std::iter::from_fn(|| partials.take_due(60 * SECOND)));
        let describe = |call: &Call| {
            let millis = [call.start, call.end, call.raft_wait].map(|time| time / MILLI);
            format!("{} {millis:?}", call.key)
        };
        calls.iter().map(describe).collect()
    }

    #[test]
    fn the_lines_of_two_reads_of_one_key_may_interleave() {
        let lines = [
            line(Apply, Get, "a", [0, 900, 0]),
            line(Trace, Get, "a", [500, 900, 390]),
            line(Apply, Get, "a", [500, 900, 0]),
            line(Trace, Get, "a", [0, 900, 890]),
            line(Total, Get, "a", [0, 901, 0]),
            line(Total, Get, "a", [499, 901, 0]),
        ];
        assert_eq!(join(&lines), ["a [0, 901, 890]", "a [499, 901, 390]"]);
    }

    #[test]
    fn a_slow_application_belongs_to_the_write_whose_wait_for_raft_ended_as_it_began() {
        let lines = [
            line(Apply, Write, "a", [700, 900, 0]),
            line(Trace, Write, "", [690, 901, 210]),
            line(Trace, Write, "", [100, 901, 600]),
            line(Total, Write, "a", [100, 902, 0]),
        ];
        assert_eq!(join(&lines), ["a [100, 902, 600]", " [690, 901, 210]"]);
    }

    #[test]
    fn calls_of_other_keys_or_kinds_stay_apart() {
        let lines = [
            line(Apply, Get, "a", [0, 900, 0]),
            line(Total, Get, "b", [0, 900, 0]),
            line(Total, Write, "a", [0, 900, 0]),
        ];
        assert_eq!(join(&lines).len(), 3);
    }
}
