//! The year and zone to assume where a log does not show them.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use memchr::{memmem, memrchr};

use super::clock::{Civil, civil};
use super::trace_line::{self, LastDate};
use crate::time::{DAY, Nanos};

/// `--timezone` and `--year`.
#[derive(Clone, Debug)]
pub struct Dating {
    pub zone: TimeZone,
    pub year: Option<i16>,
}

/// The assumptions for one log.
#[derive(Clone, Debug)]
pub struct Calendar {
    pub(super) zone: TimeZone,
    /// The first record lies in the twelve months that end here.
    pub(super) latest: Civil,
}

impl Dating {
    pub fn shows_year(beginning: &[u8]) -> bool {
        first_dated_time(beginning).is_some()
    }

    /// For a log that starts with `beginning`, in a file last changed at `modified`.
    pub fn calendar(&self, beginning: &[u8], modified: Nanos) -> Calendar {
        let end_of_year = || Some(civil(Date::new(self.year? + 1, 1, 1).ok()?.into())? - 1);
        // A day more covers every zone.
        let latest = first_dated_time(beginning)
            .map(|time| time + DAY)
            .or_else(end_of_year)
            .unwrap_or(modified + DAY);
        Calendar {
            zone: self.zone.clone(),
            latest,
        }
    }
}

/// The first trace header gives the lines above it their year.
fn first_dated_time(text: &[u8]) -> Option<Civil> {
    memmem::find_iter(text, b") (total time: ")
        .take(16)
        .find_map(|end| {
            let date = &text[memrchr(b'(', &text[..end])? + 1..end];
            match date.strip_prefix(b"started: ") {
                Some(started) => Some(trace_line::started_at(str::from_utf8(started).ok()?)?.0),
                None => trace_line::local_time(date, &mut LastDate::default()),
            }
        })
}
