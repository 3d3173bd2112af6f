//! The year and the zone to assume for one log, where its records do not show them.

use jiff::tz::TimeZone;

use super::civil::Civil;

#[derive(Clone, Debug)]
pub struct Calendar {
    pub(super) zone: TimeZone,
    /// The first record lies in the twelve months that end here.
    pub(super) latest: Civil,
}

#[cfg(test)]
impl Calendar {
    pub(super) fn utc(latest: &str) -> Self {
        Self {
            zone: TimeZone::UTC,
            latest: crate::time::parse_rfc3339(latest).unwrap(),
        }
    }
}
