//! The year and the zone to assume for one log, where its records do not show them.

use jiff::tz::TimeZone;

use super::civil::Civil;
use crate::model::KlogTime;
use crate::time::{DAY, Nanos};

/// No zone's clock is further than this ahead of another's.
pub(super) const ZONE_MARGIN: Nanos = DAY;
pub(super) const HALF_YEAR: Nanos = 182 * DAY;
/// A line further than this from the rest of its log is taken for one with a wild date.
pub(super) const LONGEST_STEP: Nanos = 30 * DAY;

#[derive(Clone, Debug)]
pub struct Calendar {
    pub(super) zone: TimeZone,
    pub(super) year: Year,
    /// The first local time that the log shows, if its beginning shows any.
    pub(super) first_stamp: Option<KlogTime>,
    /// The day that a saved log shows most often, if it also shows a wild one.
    pub(super) usual_day: Option<Civil>,
    /// How to read the hour that comes twice, if the order of the lines does not tell.
    pub(super) repeated_hour: Option<Occurrence>,
}

/// One of the two times that a clock shows the same hour when it is put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occurrence {
    First,
    Second,
}

/// How a month and a day get their year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Year {
    /// The year that puts them nearest to this time, which a log has shown.
    Near(Civil),
    /// The first line lies in the twelve months that end here, and the others near it.
    FirstBefore(Civil),
    /// Every line lies in the twelve months before this moment, when the log last changed.
    AllBefore(Nanos),
}

impl Calendar {
    /// The end of the twelve months in which a log's first line lies.
    pub(super) fn latest(&self) -> Civil {
        match self.year {
            Year::Near(time) => time + HALF_YEAR,
            Year::FirstBefore(end) => end,
            Year::AllBefore(modified) => modified + ZONE_MARGIN,
        }
    }

    /// The time of a record in a log that shows none.
    pub(super) fn fallback(&self) -> Nanos {
        match self.year {
            Year::Near(time) | Year::FirstBefore(time) | Year::AllBefore(time) => time,
        }
    }

    /// A live log is still being written at `now`.
    pub fn advance(&mut self, now: Nanos) {
        if let Year::AllBefore(modified) = &mut self.year {
            *modified = now.max(*modified);
        }
    }
}

#[cfg(test)]
impl Calendar {
    /// In UTC, for a log whose first line lies in the twelve months before this time.
    pub(super) fn utc(latest: &str) -> Self {
        Self {
            zone: TimeZone::UTC,
            first_stamp: None,
            usual_day: None,
            repeated_hour: None,
            year: Year::FirstBefore(crate::time::parse_rfc3339(latest).unwrap()),
        }
    }
}
