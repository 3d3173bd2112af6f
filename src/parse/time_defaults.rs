//! Chooses a log's [`Calendar`] from its own beginning, the flags and its file's age.

use jiff::tz::TimeZone;

use super::apiserver::trace::first_header_time;
use super::calendar::Calendar;
use super::civil::{self, Civil};
use crate::time::{DAY, Nanos};

/// No zone's clock is further than this ahead of another's.
const ZONE_MARGIN: Nanos = DAY;

/// `--timezone` and `--year`.
#[derive(Clone, Debug)]
pub struct Dating {
    pub zone: TimeZone,
    pub year: Option<i16>,
}

impl Dating {
    /// Whether a log that starts with `beginning` shows its own year.
    pub fn shows_year(beginning: &[u8]) -> bool {
        first_header_time(beginning).is_some()
    }

    /// The calendar of a log that starts with `beginning`, in a file last changed at `modified`.
    pub fn calendar(&self, beginning: &[u8], modified: Nanos) -> Calendar {
        let latest = match first_header_time(beginning) {
            Some(time) => time + ZONE_MARGIN,
            None => self.end_of_year().unwrap_or(modified + ZONE_MARGIN),
        };
        Calendar {
            zone: self.zone.clone(),
            latest,
        }
    }

    fn end_of_year(&self) -> Option<Civil> {
        let new_year = civil::midnight(self.year? + 1, 1, 1)?;
        Some(new_year - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_year_comes_from_a_header_then_the_flag_then_the_file() {
        let header = br#"Trace[1]: "Get" (15-Jun-2021 12:00:00.000) (total time: 1s):"#;
        let modified = civil::midnight(2026, 3, 1).unwrap();
        let latest_day = |year, beginning: &[u8]| {
            let zone = TimeZone::UTC;
            let calendar = Dating { zone, year }.calendar(beginning, modified);
            civil::to_datetime(calendar.latest).date().to_string()
        };
        assert_eq!(latest_day(Some(2019), header), "2021-06-16");
        assert_eq!(latest_day(Some(2019), b"no header"), "2019-12-31");
        assert_eq!(latest_day(None, b"no header"), "2026-03-02");
    }
}
