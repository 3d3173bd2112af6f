//! When a backfill has samples. Step N is the sample at N times the step's duration.

use crate::time::{DAY, HOUR, Nanos, SECOND};

/// Prometheus' usual scrape interval, which Grafana's `$__rate_interval` assumes. Changes are kept
/// at this step, and every longer one is a multiple of it.
pub const SHORTEST_STEP: Nanos = 15 * SECOND;
/// How far Prometheus looks back for a series' last sample, unless it is told otherwise.
pub const LOOKBACK: Nanos = 300 * SECOND;
/// A graph has room for about this many samples.
const WANTED_SAMPLES: i64 = 500;
/// To keep the file below about this size, the step may even pass [`LOOKBACK`].
const MOST_BYTES: i64 = 1 << 30;
/// At this step a series has a few dozen samples at most.
const LONGEST_STEP: Nanos = 3650 * DAY;

/// A longer silence ends a spell of activity.
const LONGEST_PAUSE: Nanos = HOUR;
/// A longer silence is taken as time that the log does not cover, and gets no samples.
const LONGEST_SILENCE: Nanos = 6 * HOUR;
/// A lone moment this far from the rest of a log gets no sample. Prometheus measures its retention
/// from its newest block, so one in the far future would delete all the others.
const WILD: Nanos = 7 * DAY;

/// Consecutive steps, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Steps {
    pub first: i64,
    pub last: i64,
}

impl Steps {
    /// The fewest steps that hold these, if each is `stride` times as long.
    pub fn coarsen(self, stride: i64) -> Self {
        Self {
            first: self.first.div_euclid(stride),
            last: coarsen(self.last, stride),
        }
    }

    fn intervals(self) -> i64 {
        self.last - self.first
    }

    fn is_lone(self) -> bool {
        self.intervals() == 1
    }

    fn silence_before(self, later: Self) -> Nanos {
        (later.first - self.last) * SHORTEST_STEP
    }
}

/// The first step that shows a change, if each is `stride` times as long.
pub fn coarsen(step: i64, stride: i64) -> i64 {
    (step + stride - 1).div_euclid(stride)
}

/// The first of the shortest steps whose sample holds what happened at the time.
pub fn step_after(time: Nanos) -> i64 {
    time.div_euclid(SHORTEST_STEP) + 1
}

/// The spells in which one server logged, in the shortest steps.
#[derive(Clone, Debug, Default)]
pub struct Activity(Vec<Steps>);

impl Activity {
    pub fn last_step(&self) -> Option<i64> {
        self.0.last().map(|spell| spell.last)
    }

    /// `step` must be after the last.
    pub fn add(&mut self, step: i64) {
        let moment = Steps {
            first: step - 1,
            last: step,
        };
        match self.0.last_mut() {
            Some(spell) if spell.silence_before(moment) <= LONGEST_PAUSE => spell.last = step,
            _ => self.0.push(moment),
        }
    }

    /// The steps that get samples: the spells, and the shorter silences between them. A lone moment
    /// before or after all else may have a wrong date, so it does not stretch the log.
    pub fn covered(&self) -> Vec<Steps> {
        let mut spells = &self.0[..];
        let mut covered = Vec::new();
        if let [first, next, ..] = *spells
            && first.is_lone()
            && !next.is_lone()
        {
            spells = &spells[1..];
            if first.silence_before(next) < WILD {
                covered.push(first);
            }
        }
        if let [.., previous, last] = *spells
            && last.is_lone()
            && !previous.is_lone()
        {
            spells = &spells[..spells.len() - 1];
            if previous.silence_before(last) < WILD {
                covered.push(last);
            }
        }
        covered.extend(join(spells.to_vec(), LONGEST_SILENCE / SHORTEST_STEP));
        covered
    }
}

/// Sorts the ranges, and joins those that are at most `gap` steps apart.
pub fn join(mut ranges: Vec<Steps>, gap: i64) -> Vec<Steps> {
    ranges.sort_unstable();
    let mut joined: Vec<Steps> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.first - last.last <= gap => last.last = last.last.max(range.last),
            _ => joined.push(range),
        }
    }
    joined
}

/// One server's share of a backfill.
pub struct Extent {
    pub covered: Vec<Steps>,
    /// Roughly what one sample of all its series takes.
    pub sample_bytes: i64,
}

impl Extent {
    /// The covered steps, if each is `stride` times as long.
    pub fn steps(&self, stride: i64) -> Vec<Steps> {
        let coarse = self.covered.iter().map(|steps| steps.coarsen(stride));
        join(coarse.collect(), 0)
    }

    fn bytes(&self, stride: i64) -> i64 {
        let ranges = self.steps(stride).into_iter();
        let samples: i64 = ranges.map(|steps| steps.intervals() + 1).sum();
        samples.saturating_mul(self.sample_bytes)
    }
}

/// How many of the shortest steps make one step of the file.
pub fn choose_stride(servers: &[Extent]) -> i64 {
    let all = servers.iter().flat_map(|server| &server.covered);
    let lasting = all.copied().filter(|steps| !steps.is_lone());
    let ranges = join(lasting.collect(), 0).into_iter();
    let intervals: i64 = ranges.map(Steps::intervals).sum();

    let mut stride = 1;
    while intervals > stride * WANTED_SAMPLES && 2 * stride * SHORTEST_STEP < LOOKBACK {
        stride *= 2;
    }
    let bytes = |stride| -> i64 { servers.iter().map(|server| server.bytes(stride)).sum() };
    while bytes(stride) > MOST_BYTES && stride * SHORTEST_STEP < LONGEST_STEP {
        stride *= 2;
    }
    stride
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::MINUTE;

    const START: Nanos = 20_000 * DAY;

    /// A log with a line each minute, and lone lines at the given distances from its start.
    fn log(duration: Nanos, lone: &[Nanos], sample_bytes: i64) -> Extent {
        let mut times: Vec<_> = (0..duration / MINUTE).map(|n| n * MINUTE).collect();
        times.extend(lone);
        times.sort_unstable();
        let mut activity = Activity::default();
        for time in times {
            activity.add(step_after(START + time));
        }
        Extent {
            covered: activity.covered(),
            sample_bytes,
        }
    }

    fn step_seconds(log: Extent) -> i64 {
        choose_stride(&[log]) * SHORTEST_STEP / SECOND
    }

    #[test]
    fn step_grows_with_the_log_but_stays_within_the_lookback() {
        let durations = [2 * HOUR, 3 * HOUR, 8 * HOUR, 12 * HOUR, DAY, 90 * DAY];
        let steps = durations.map(|duration| step_seconds(log(duration, &[], 10_000)));
        assert_eq!(steps, [15, 30, 60, 120, 240, 240]);
    }

    #[test]
    fn step_passes_the_lookback_only_to_bound_the_file() {
        assert_eq!(step_seconds(log(DAY, &[], 1 << 20)), 240);
        assert_eq!(step_seconds(log(30 * DAY, &[], 1 << 20)), 3840);
    }

    #[test]
    fn one_wild_date_does_not_change_the_step() {
        for wild in [-9000 * DAY, -5 * HOUR, 7 * HOUR, DAY, 9000 * DAY] {
            assert_eq!(step_seconds(log(2 * HOUR, &[wild], 10_000)), 15, "{wild}");
        }
    }

    #[test]
    fn late_last_line_has_samples_unless_it_is_weeks_away() {
        let ranges = |late| log(HOUR, &[late], 0).steps(1).len();
        assert_eq!([90 * MINUTE, DAY, 30 * DAY].map(ranges), [1, 2, 1]);
    }

    #[test]
    fn silence_of_up_to_six_hours_is_covered() {
        let ranges = |start| log(HOUR, &[start, start + MINUTE], 0).steps(1).len();
        assert_eq!([6 * HOUR, 8 * HOUR].map(ranges), [1, 2]);
    }
}
