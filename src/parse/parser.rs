//! Hands each record to the code that knows its wording.

use super::apiserver::error_lines::{
    self,
    headerless::{self, Headerless},
};
use super::apiserver::lines;
use super::apiserver::trace::{self, Blocks};
use super::audit;
use super::calendar::Calendar;
use super::clock::{Clock, RecordClock};
use super::events::Events;
use crate::checkpoint;
use crate::model::{Event, Flaw, Message, Record, Stamp};
use crate::text::redact;
use crate::time::Nanos;

/// Parses the records of one server.
#[derive(Clone, Debug, Default)]
pub struct Parser {
    clock: Clock,
    blocks: Blocks,
}

impl Parser {
    pub fn restore(clock: checkpoint::Clock, blocks: checkpoint::Blocks) -> Self {
        Self {
            clock: Clock::restore(clock),
            blocks: Blocks::restore(blocks),
        }
    }

    pub fn save(&self) -> (checkpoint::Clock, checkpoint::Blocks) {
        (self.clock.save(), self.blocks.save())
    }

    pub fn record(&mut self, record: Record<'_>, calendar: &Calendar, out: &mut impl Events) {
        let last_time = self.clock.now(calendar);
        match record {
            Record::Message(message) => self.message(message, calendar, out),
            Record::TraceLine(line) => self.trace(line, &Stamp::default(), calendar, out),
            Record::Audit(event) => audit::read(event, last_time, out),
            Record::Crash => out.event(last_time, lines::crash()),
            Record::Oversized => out.event(last_time, Event::Flaw(Flaw::OversizedRecord)),
            Record::Unrecognized(line) if let Some(known) = headerless::read(line) => {
                self.headerless(known, calendar, out);
            }
            Record::Unrecognized(_) | Record::Unsupported(_) => {
                out.event(last_time, Event::Flaw(Flaw::UnrecognizedLine))
            }
        }
    }

    /// Nothing has been written for `quiet`.
    pub fn idle(&mut self, quiet: Nanos, calendar: &Calendar, out: &mut impl Events) {
        self.blocks.idle(self.clock.now(calendar), quiet, out);
    }

    fn message(&mut self, message: &Message<'_>, calendar: &Calendar, out: &mut impl Events) {
        let time = self.clock.read(&message.stamp, calendar);
        self.blocks.interrupt(time, out);
        if trace::is_trace(message.text) {
            self.trace(message.text, &message.stamp, calendar, out);
            // A header shows the year, so it may have corrected the clock.
            out.event(self.clock.now(calendar), Event::Line(message.severity));
        } else {
            self.blocks.drop_orphans(time, out);
            out.event(time, Event::Line(message.severity));
            let emit = &mut |event: Event<'_>| out.event(time, event);
            let is_known = lines::read(message, time, emit);
            error_lines::read(message, is_known, emit);
        }
    }

    fn headerless(&mut self, line: Headerless<'_>, calendar: &Calendar, out: &mut impl Events) {
        let now = self.clock.now(calendar);
        match line {
            Headerless::Record(message) => self.message(&message, calendar, out),
            Headerless::DialAddress(address) => {
                let address = &redact(address);
                out.event(now, Event::Dial { address });
            }
            Headerless::DialError(message) => {
                error_lines::read(&message, false, &mut |event| out.event(now, event));
            }
            Headerless::Detail => {}
        }
    }

    fn trace(&mut self, text: &str, stamp: &Stamp<'_>, calendar: &Calendar, out: &mut impl Events) {
        let mut clock = RecordClock {
            clock: &mut self.clock,
            stamp,
            calendar,
        };
        self.blocks.add(text, &mut clock, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::events::Recorder;
    use crate::time::parse_rfc3339;

    #[test]
    fn a_restored_parser_finishes_its_block_and_keeps_its_time() {
        let calendar = Calendar::utc("2030-01-01T00:00:00Z");
        let header = r#"Trace[7]: "Get" a:b (15-Jun-2026 12:00:00.000) (total time: 900ms):"#;
        let mut out = Recorder::default();
        let mut parser = Parser::default();
        parser.record(Record::TraceLine(header), &calendar, &mut out);

        let (clock, blocks) = parser.save();
        let mut parser = Parser::restore(clock, blocks);
        parser.record(Record::Crash, &calendar, &mut out);
        let end = "Trace[7]: [900ms] [900ms] END";
        parser.record(Record::TraceLine(end), &calendar, &mut out);

        let time = parse_rfc3339("2026-06-15T12:00:00.9Z").unwrap();
        assert_eq!(out.times, [time, time]);
        assert_eq!(out.others, [r#"Problem("panic", Second)"#]);
        assert_eq!(out.blocks.len(), 1);
    }
}
