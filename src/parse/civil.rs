//! Readings of a local clock whose zone is not known yet.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use crate::time::{Nanos, from_timestamp, to_timestamp};

/// A local date and time, counted as if it were UTC. Subtracting the zone's offset gives the
/// instant.
pub type Civil = Nanos;

pub fn from_datetime(time: DateTime) -> Option<Civil> {
    from_timestamp(Offset::UTC.to_timestamp(time).ok()?)
}

pub fn to_datetime(time: Civil) -> DateTime {
    Offset::UTC.to_datetime(to_timestamp(time))
}

/// The start of a day. It is `None` if there is no such day.
pub fn midnight(year: i16, month: i8, day: i8) -> Option<Civil> {
    from_datetime(Date::new(year, month, day).ok()?.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::DAY;

    #[test]
    fn only_real_days_have_a_midnight() {
        assert_eq!(midnight(1970, 2, 1), Some(31 * DAY));
        assert_eq!(to_datetime(31 * DAY).to_string(), "1970-02-01T00:00:00");
        assert_eq!(midnight(2027, 2, 29), None);
    }
}
