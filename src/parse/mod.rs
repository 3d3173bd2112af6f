//! Records to events. All that is known of the apiserver's wording is in this stage.

mod blocks;
mod calendar;
mod clock;
mod crd;
mod duration;
mod errors;
mod problem;
mod request;
mod route;
mod structured;
mod trace_line;
mod tree;
mod vocabulary;
mod webhook;

use serde::{Deserialize, Serialize};

pub use calendar::{Calendar, Dating};
pub use problem::problems;

use self::blocks::Blocks;
use self::clock::Clock;
use crate::model::{Event, Flaw, Message, Record, Reporter};
use crate::time::Nanos;

/// Takes events.
pub trait Events {
    fn event(&mut self, time: Nanos, event: Event<'_>);
}

/// Parses the records of one apiserver.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Parser {
    clock: Clock,
    blocks: Blocks,
}

impl Parser {
    #[inline(always)]
    pub fn record(&mut self, record: Record<'_>, calendar: &Calendar, out: &mut impl Events) {
        let event = match record {
            Record::Message(message) => return self.message(message, calendar, out),
            Record::TraceLine(line) => {
                return self.blocks.add(line, None, &mut self.clock, calendar, out);
            }
            Record::Audit(event) => match request::audit(event, out) {
                Some(()) => return,
                None => Event::Flaw(Flaw::UnrecognizedLine),
            },
            Record::Crash => Event::Problem("panic", Reporter::Second),
            Record::Oversized => Event::Flaw(Flaw::OversizedRecord),
            Record::Unrecognized(_) => Event::Flaw(Flaw::UnrecognizedLine),
        };
        out.event(self.clock.now(calendar), event);
    }

    /// Nothing has been written for `quiet`.
    pub fn idle(&mut self, quiet: Nanos, calendar: &Calendar, out: &mut impl Events) {
        self.blocks.idle(self.clock.now(calendar), quiet, out);
    }

    #[inline(always)]
    fn message(&mut self, message: &Message<'_>, calendar: &Calendar, out: &mut impl Events) {
        let mut time = self.clock.read(&message.stamp, calendar);
        let is_trace = message.text.starts_with("Trace[");
        self.blocks.interrupt(time, is_trace, out);
        if is_trace {
            self.blocks.add(
                message.text,
                Some(&message.stamp),
                &mut self.clock,
                calendar,
                out,
            );
            time = self.clock.now(calendar);
        }
        out.event(time, Event::Line(message.severity));
        if !is_trace {
            line(message, time, out);
        }
    }
}

/// Any message but a trace. `None` where it says nothing of interest.
#[inline]
fn line(message: &Message<'_>, time: Nanos, out: &mut impl Events) -> Option<()> {
    let text = message.text;
    let event = if let Some(pairs) = text.strip_prefix("\"HTTP\" ") {
        return request::httplog(pairs, time, out);
    } else if text.starts_with("Failed calling webhook")
        || text.starts_with("failed calling ")
        || text.starts_with("Context canceled when")
        || text.starts_with("\"Unhandled Error\" err=\"failed calling ")
    {
        return webhook::admission(message, time, out);
    } else if let Some(rest) = text.strip_prefix("Adding GroupVersion ") {
        crd::registration(rest)?
    } else if let Some(rest) = text.strip_prefix("Updating CRD OpenAPI spec because ") {
        crd::change(rest)?
    } else if let Some(rest) = text.strip_prefix("Version: ") {
        start(rest).filter(|_| matches!(message.file, "server.go" | ""))?
    } else if let Some(rest) = text.strip_prefix("FLAG: --v=\"") {
        Event::Verbosity(rest.split('"').next()?.parse().ok()?)
    } else if text.starts_with("Serving securely on ") {
        Event::Serving
    } else if let Some(conversion) = message
        .may_be_error()
        .then(|| webhook::conversion(message))
        .flatten()
    {
        Event::ConversionFailure(conversion)
    } else {
        let (problem, reporter) = problem::find(message)?;
        Event::Problem(problem, reporter)
    };
    out.event(time, event);
    Some(())
}

/// `v1.34.3`, perhaps with a distribution's suffix.
fn start(text: &str) -> Option<Event<'_>> {
    let version = text.split_ascii_whitespace().next()?;
    Some(Event::Start {
        version,
        minor: version
            .strip_prefix("v1.")?
            .split('.')
            .next()?
            .parse()
            .ok()?,
    })
}
