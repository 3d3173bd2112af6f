//! Numbers, lists and times as a sentence has them.

use std::fmt::Display;

use indicatif::HumanCount;
use jiff::tz::TimeZone;

use super::units::{Period, Seen, Time};
use crate::time::to_timestamp;

pub fn number(count: u64) -> String {
    HumanCount(count).to_string()
}

/// `1 request`, `1,200 requests`.
pub fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        number(count),
        if count == 1 { "" } else { "s" }
    )
}

pub fn times(count: u64) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        _ => counted(count, "time"),
    }
}

/// Never rounds some to none, nor most to all.
pub fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole {
        _ if part == 0.0 => "0%".into(),
        share if share < 1.0 => "<1%".into(),
        share if share > 99.0 && part < whole => ">99%".into(),
        share => format!("{share:.0}%"),
    }
}

/// `a, b and c`, or `a, b and 5 more` past `most`.
pub fn list(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items
        .by_ref()
        .take(most)
        .map(|item| item.to_string())
        .collect();
    if let more @ 1.. = items.count() {
        shown.push(format!("{more} more"));
    }
    match shown.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

/// Tells times in the report's zone, with their date only if the report covers several.
#[derive(Clone, Debug)]
pub struct Clock {
    zone: TimeZone,
    is_one_day: bool,
}

impl Clock {
    pub fn new(zone: TimeZone, period: Option<Period>) -> Self {
        let date = |time: Time| zone.to_datetime(to_timestamp(time.0)).date();
        Self {
            is_one_day: period.is_some_and(|period| date(period.first) == date(period.last)),
            zone,
        }
    }

    /// `Europe/Paris` or `+02:00`.
    pub fn zone_name(&self) -> String {
        self.zone
            .iana_name()
            .map_or_else(|| self.format(Time(0), "%:z"), Into::into)
    }

    fn format(&self, time: Time, format: &str) -> String {
        to_timestamp(time.0)
            .to_zoned_datetime(self.zone.clone())
            .strftime(format)
            .to_string()
    }

    pub fn full(&self, time: Time) -> String {
        self.format(time, "%F %T")
    }

    pub fn time(&self, time: Time) -> String {
        self.format(time, if self.is_one_day { "%T" } else { "%b %-d %T" })
    }

    /// `at 03:04:05` or `between 03:04:05 and 03:10:00`.
    pub fn when(&self, period: Option<Period>) -> String {
        match period.map(|period| (self.time(period.first), self.time(period.last))) {
            Some((first, last)) if first == last => format!("at {first}"),
            Some((first, last)) => format!("between {first} and {last}"),
            None => String::new(),
        }
    }

    /// `twice between 03:04:05 and 03:10:00`.
    pub fn how_often(&self, seen: Seen) -> String {
        format!("{} {}", times(seen.count), self.when(seen.period))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_end_with_and() {
        let lists = [0, 1, 2, 3, 5].map(|length| list(1..=length, 3));
        assert_eq!(
            lists,
            ["", "1", "1 and 2", "1, 2 and 3", "1, 2, 3 and 2 more"]
        );
    }

    #[test]
    fn shares_do_not_round_to_none_or_all() {
        let shares = [0.0, 1.0, 500.0, 999.0, 1000.0].map(|part| percent(part, 1000.0));
        assert_eq!(shares, ["0%", "<1%", "50%", ">99%", "100%"]);
    }
}
