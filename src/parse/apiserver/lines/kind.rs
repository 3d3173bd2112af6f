//! What a kind of line declares.

use crate::model::{Event, Message, Problem};
use crate::time::Nanos;

/// Takes the events of one line.
pub type Emit<'a> = &'a mut dyn FnMut(Event<'_>);

pub struct LineKind {
    /// Takes a message and its time, emits what it says, and returns whether it was of this kind.
    /// Most lines of a log come here, so it must refuse them quickly, by their start or their file.
    pub read: fn(&Message<'_>, Nanos, Emit<'_>) -> bool,
    /// The problems that it declares. Each becomes a series of the metrics and a finding.
    pub problems: &'static [Problem],
}

#[cfg(test)]
mod testing {
    use super::LineKind;
    use crate::model::{Event, KlogTime, Message, Severity, Stamp};

    impl LineKind {
        /// Reads a klog line, and returns what `describe` makes of each event.
        pub fn map_events<T>(
            &self,
            severity: Severity,
            file: &str,
            text: &str,
            describe: impl Fn(Event<'_>) -> T,
        ) -> Vec<T> {
            let stamp = Stamp {
                klog: Some(KlogTime {
                    date: 101,
                    of_day: 0,
                }),
                ..Stamp::default()
            };
            let message = Message {
                severity,
                stamp,
                file,
                text,
            };
            let mut events = Vec::new();
            (self.read)(&message, 0, &mut |event| events.push(describe(event)));
            events
        }

        pub fn events_of_info(&self, file: &str, text: &str) -> Vec<String> {
            self.map_events(Severity::Info, file, text, |event| format!("{event:?}"))
        }

        pub fn events_of_error(&self, file: &str, text: &str) -> Vec<String> {
            self.map_events(Severity::Error, file, text, |event| format!("{event:?}"))
        }

        /// The problems of an error line, each as its label and its reporter.
        pub fn problems_of(&self, file: &str, text: &str) -> Vec<String> {
            self.map_events(Severity::Error, file, text, |event| match event {
                Event::Problem(label, reporter) => format!("{label} {reporter:?}"),
                other => panic!("{other:?} is no problem"),
            })
        }
    }
}
