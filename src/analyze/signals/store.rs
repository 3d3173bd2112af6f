//! The signals of one server, by the second in which they were logged.

use std::collections::BTreeMap;

use crate::checkpoint::{Second, Signal, SignalKind};
use crate::limits::{LABEL_BYTES, QUOTE_BYTES};
use crate::model::Ids;
use crate::text::{abridge, clip};
use crate::time::{Interval, Nanos, SECOND};

/// Past this many signals of a kind in a second, further ones lose their names and starts. A client
/// that causes an incident is among the first, as it sends the most.
const NAMED_PER_SECOND: usize = 24;
const REQUESTS_PER_SIGNAL: usize = 4;

pub type Signals = BTreeMap<Second, Vec<Signal>>;

pub fn second_of(time: Nanos) -> Second {
    time.div_euclid(SECOND)
}

/// One thing that a log shows.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub kind: SignalKind,
    pub interval: Interval,
    pub name: &'a str,
    pub line: &'a str,
    pub request: Option<Ids>,
}

impl<'a> Sighting<'a> {
    pub fn new(kind: SignalKind, interval: Interval) -> Self {
        Self {
            kind,
            interval,
            name: "",
            line: "",
            request: None,
        }
    }

    pub fn named(self, name: &'a str) -> Self {
        let name = clip(name, LABEL_BYTES);
        Self { name, ..self }
    }

    pub fn quoting(self, line: &'a str) -> Self {
        Self { line, ..self }
    }

    pub fn of_request(self, request: Option<Ids>) -> Self {
        Self { request, ..self }
    }

    pub fn add_to(self, signals: &mut Signals) {
        let second = second_of(self.interval.end);
        // It is nearly always the last, which takes no search to find.
        let of_second = match signals.last_entry() {
            Some(last) if *last.key() == second => last.into_mut(),
            _ => signals.entry(second).or_default(),
        };
        let index = self.find_or_add(of_second);
        let signal = &mut of_second[index];
        signal.interval = signal.interval.hull(self.interval);
        signal.count += 1;
        signal.total = signal.total.saturating_add(self.interval.duration());
        if signal.requests.len() < REQUESTS_PER_SIGNAL {
            signal.requests.extend(self.request);
        }
    }

    fn find_or_add(mut self, signals: &mut Vec<Signal>) -> usize {
        if let Some(index) = signals.iter().position(|signal| self.is_same(signal)) {
            return index;
        }
        let of_kind = signals.iter().filter(|signal| signal.kind == self.kind);
        if of_kind.count() >= NAMED_PER_SECOND {
            let is_rest = |signal: &Signal| signal.kind == self.kind && signal.name.is_empty();
            if let Some(index) = signals.iter().position(is_rest) {
                return index;
            }
            self.name = "";
        }
        signals.push(Signal {
            kind: self.kind,
            name: self.name.into(),
            interval: self.interval,
            line: abridge(self.line, QUOTE_BYTES).into_owned(),
            ..Signal::default()
        });
        signals.len() - 1
    }

    fn is_same(&self, signal: &Signal) -> bool {
        signal.kind == self.kind
            && match self.kind {
                SignalKind::Served(_) => true,
                SignalKind::Account => signal.name == self.name && signal.line == self.line,
                _ => {
                    second_of(signal.interval.start) == second_of(self.interval.start)
                        && signal.name.len() == self.name.len()
                        && (self.name.is_empty() || signal.name == self.name)
                }
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::MILLI;

    fn failed(name: &str, start_millis: i64, end_millis: i64) -> Sighting<'_> {
        let interval = Interval::new(start_millis * MILLI, end_millis * MILLI);
        Sighting::new(SignalKind::Failed, interval).named(name)
    }

    #[test]
    fn equal_sightings_of_one_second_are_summed_up() {
        let mut signals = Signals::new();
        failed("a", 100, 2100).quoting("first").add_to(&mut signals);
        failed("a", 50, 2900).quoting("second").add_to(&mut signals);
        failed("a", 1100, 2500).add_to(&mut signals);
        let [both, later] = &signals[&2][..] else {
            panic!("{signals:?}");
        };
        assert_eq!(both.interval, Interval::new(50 * MILLI, 2900 * MILLI));
        assert_eq!((both.count, both.total), (2, 4850 * MILLI));
        assert_eq!(both.line, "first");
        assert_eq!(later.count, 1);
    }

    #[test]
    fn any_number_of_names_takes_bounded_room_and_none_is_uncounted() {
        let mut signals = Signals::new();
        for client in 0..10_000 {
            failed(&client.to_string(), 0, 500).add_to(&mut signals);
        }
        assert_eq!(signals[&0].len(), NAMED_PER_SECOND + 1);
        let counts = signals[&0].iter().map(|signal| signal.count);
        assert_eq!(counts.sum::<u64>(), 10_000);
    }
}
