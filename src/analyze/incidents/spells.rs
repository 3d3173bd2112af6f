//! Cuts the signals of trouble into spells.

use std::collections::BTreeMap;

use super::kinds::{is_trouble, reach};
use crate::analyze::signals::Signals;
use crate::checkpoint::Second;
use crate::time::{Interval, Nanos, SECOND};

/// Trouble that is further apart than this is two spells.
pub const LULL: Nanos = 3 * SECOND;
/// How long a spell waits for a request that began during it. etcd gives up on a call after 7 s.
const PATIENCE: Second = 8;
/// Longer trouble is judged in parts, so that it is told while it lasts.
const LONGEST_PART: Second = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spell {
    pub interval: Interval,
    /// The seconds in which its first and last signals were logged.
    pub first: Second,
    pub last: Second,
}

/// The first second after `judged` in which trouble was logged.
pub fn next_trouble<'a>(all: impl Iterator<Item = &'a Signals>, judged: Second) -> Option<Second> {
    let firsts = all.filter_map(|signals| {
        let mut later = signals.range(judged + 1..);
        later.find(|(_, signals)| signals.iter().any(is_trouble))
    });
    firsts.map(|(&second, _)| second).min()
}

/// No spell that begins in this second can be judged before the horizon is here.
pub fn earliest_verdict(first: Second) -> Second {
    first + PATIENCE + 1
}

/// The spell that begins in the second `first`, unless signals past `horizon` could still join it.
pub fn spell_from<'a>(
    all: impl Iterator<Item = &'a Signals>,
    first: Second,
    horizon: Second,
) -> Option<Spell> {
    let limit = first + LONGEST_PART;
    let mut by_second = BTreeMap::<Second, Interval>::new();
    for (&second, signals) in all.flat_map(|signals| signals.range(first..=limit)) {
        let trouble = signals.iter().filter(|signal| is_trouble(signal));
        if let Some(own) = trouble.map(reach).reduce(Interval::hull) {
            let interval = by_second.entry(second).or_insert(own);
            *interval = interval.hull(own);
        }
    }
    let mut spell = Spell {
        interval: *by_second.get(&first)?,
        first,
        last: first,
    };
    for (second, interval) in by_second {
        if second > spell.last + PATIENCE {
            break;
        }
        if interval.start <= spell.interval.end + LULL {
            spell.interval = spell.interval.hull(interval);
            spell.last = second;
        }
    }
    // The rules also look at the second after the last.
    (horizon > limit.min(spell.last + PATIENCE)).then_some(spell)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::{Signal, SignalKind};

    fn failures(seconds: &[(i64, i64)]) -> Signals {
        let mut signals = Signals::new();
        for &(start, end) in seconds {
            signals.entry(end).or_default().push(Signal {
                kind: SignalKind::Failed,
                interval: Interval::new(start * SECOND, end * SECOND),
                ..Signal::default()
            });
        }
        signals
    }

    fn last_of(seconds: &[(i64, i64)], horizon: Second) -> Option<Second> {
        let signals = failures(seconds);
        let first = next_trouble([&signals].into_iter(), 0)?;
        Some(spell_from([&signals].into_iter(), first, horizon)?.last)
    }

    #[test]
    fn a_lull_ends_a_spell_unless_a_request_waited_through_it() {
        assert_eq!(last_of(&[(9, 10), (12, 13), (20, 21)], 99), Some(13));
        assert_eq!(last_of(&[(9, 10), (15, 15), (10, 17)], 99), Some(17));
    }

    #[test]
    fn a_spell_is_judged_once_nothing_can_join_it_or_it_is_long() {
        assert_eq!(last_of(&[(9, 10)], 18), None);
        assert_eq!(last_of(&[(9, 10)], 19), Some(10));
        let endless: Vec<_> = (10..99).map(|second| (second - 1, second)).collect();
        assert_eq!(last_of(&endless, 40), None);
        assert_eq!(last_of(&endless, 41), Some(40));
    }
}
