//! `--since` and `--until`.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::units::Time;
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
        text.parse().map(Self::Exact).or_else(|_| text.parse().map(Self::Local)).map_err(
            |_| "expected a date and time such as '2027-01-02 03:04:05', read in --timezone, or 2027-01-02T03:04:05Z",
        )
    }
}

impl Moment {
    fn time(self, zone: &TimeZone) -> Time {
        let timestamp = match self {
            Self::Exact(timestamp) => timestamp,
            Self::Local(local) => zone.to_timestamp(local).unwrap_or(if local.year() < 0 {
                Timestamp::MIN
            } else {
                Timestamp::MAX
            }),
        };
        Time(
            from_timestamp(timestamp).unwrap_or(if timestamp < Timestamp::UNIX_EPOCH {
                0
            } else {
                LATEST
            }),
        )
    }
}

/// An event is in it if it ended at or after `since` and before `until`, so that windows side by side add up.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Window {
    pub(super) since: Option<Time>,
    pub(super) until: Option<Time>,
}

impl Window {
    /// `None` if it would be empty.
    pub fn new(since: Option<Moment>, until: Option<Moment>, zone: &TimeZone) -> Option<Self> {
        let [since, until] = [since, until].map(|moment| moment.map(|moment| moment.time(zone)));
        since
            .zip(until)
            .is_none_or(|(since, until)| since < until)
            .then_some(Self { since, until })
    }

    #[inline]
    pub(super) fn is_over(&self, time: Nanos) -> bool {
        self.until.is_some_and(|until| time >= until.0)
    }

    #[inline]
    pub(super) fn holds(&self, time: Nanos) -> bool {
        self.since.is_none_or(|since| time >= since.0) && !self.is_over(time)
    }
}
