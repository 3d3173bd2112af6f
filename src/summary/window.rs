//! `--since` and `--until`.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::values::Time;
use crate::time::{LATEST, Nanos, from_timestamp};

/// A time as the command line gives it.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Exact(Timestamp),
    Local(DateTime),
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Ok(timestamp) = text.parse() {
            return Ok(Self::Exact(timestamp));
        }
        if let Ok(local) = text.parse() {
            return Ok(Self::Local(local));
        }
        Err(
            "expected a date and time such as '2027-01-02 03:04:05', read in --timezone, or \
             2027-01-02T03:04:05Z",
        )
    }
}

impl Moment {
    /// A moment outside the range of log time becomes the nearer end of that range.
    fn time(self, zone: &TimeZone) -> Time {
        let timestamp = match self {
            Self::Exact(timestamp) => timestamp,
            Self::Local(local) => match zone.to_timestamp(local) {
                Ok(timestamp) => timestamp,
                Err(_) if local.year() < 0 => Timestamp::MIN,
                Err(_) => Timestamp::MAX,
            },
        };
        match from_timestamp(timestamp) {
            Some(time) => Time(time),
            None if timestamp < Timestamp::UNIX_EPOCH => Time(0),
            None => Time(LATEST),
        }
    }
}

/// The time that a summary is about. An event is in it if it ended at or after `since` and before
/// `until`, so that adjacent windows add up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Window {
    /// Returns `None` if the window would be empty.
    pub fn new(since: Option<Moment>, until: Option<Moment>, zone: &TimeZone) -> Option<Self> {
        let since = since.map(|moment| moment.time(zone));
        let until = until.map(|moment| moment.time(zone));
        match (since, until) {
            (Some(since), Some(until)) if since >= until => None,
            _ => Some(Self { since, until }),
        }
    }

    /// The time that lies in both.
    pub fn within(self, other: Self) -> Self {
        Self {
            since: self.since.max(other.since),
            until: self.until.into_iter().chain(other.until).min(),
        }
    }

    /// This window with `margin` more at either end.
    pub fn widened(&self, margin: Nanos) -> Self {
        Self {
            since: self.since.map(|since| Time(since.0 - margin)),
            until: self.until.map(|until| Time(until.0.saturating_add(margin))),
        }
    }

    pub fn is_over(&self, time: Nanos) -> bool {
        self.until.is_some_and(|until| time >= until.0)
    }

    pub fn contains(&self, time: Nanos) -> bool {
        self.since.is_none_or(|since| time >= since.0) && !self.is_over(time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::SECOND;

    fn window(since: &str, until: &str) -> Option<Window> {
        Window::new(since.parse().ok(), until.parse().ok(), &TimeZone::UTC)
    }

    #[test]
    fn a_window_contains_its_start_but_not_its_end() {
        let window = window("1970-01-01 00:00:01", "1970-01-01T00:00:02Z").unwrap();
        let times = [SECOND - 1, SECOND, 2 * SECOND - 1, 2 * SECOND];
        let contained = times.map(|time| window.contains(time));
        assert_eq!(contained, [false, true, true, false]);
    }

    #[test]
    fn an_empty_window_is_refused() {
        assert!(window("2026-01-01", "2026-01-01").is_none());
    }

    #[test]
    fn far_dates_become_the_ends_of_log_time() {
        let window = window("1900-01-01", "9999-12-31 23:59").unwrap();
        assert_eq!(window.since, Some(Time(0)));
        assert_eq!(window.until, Some(Time(LATEST)));
    }
}
