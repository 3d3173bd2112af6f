//! Finds the first time that a log shows, for the lines above it that show none.

use std::sync::LazyLock;

use jiff::fmt::strtime;
use regex::bytes::Regex;

use crate::model::KlogTime;
use crate::time::{HOUR, MINUTE, Nanos, SECOND};

static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let klog = r"[IWEF](?<klog>\d{4} \d\d:\d\d:\d\d)\.\d{6} ";
    let syslog = r"^(?<syslog>[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d) ";
    Regex::new(&format!("(?m-u){klog}|{syslog}")).expect("the pattern is valid")
});

/// The first time of a klog header or a syslog prefix, in whole seconds.
pub fn first_stamp(beginning: &[u8]) -> Option<KlogTime> {
    let found = STAMP.captures(beginning)?;
    let time = match found.name("klog") {
        Some(klog) => strtime::parse("%m%d %T", klog.as_bytes()),
        None => strtime::parse("%b %e %T", &found["syslog"]),
    };
    let time = time.ok()?;
    Some(KlogTime {
        date: i64::from(time.month()?) * 100 + i64::from(time.day()?),
        of_day: Nanos::from(time.hour()?) * HOUR
            + Nanos::from(time.minute()?) * MINUTE
            + Nanos::from(time.second()?) * SECOND,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_stamp_is_klogs_or_syslogs() {
        for log in [
            "Error: a\nI0602 01:00:02.000003 1 a.go:1] b\nI0603 01:00:00.000000 1 a.go:1] c",
            "-- Boot --\nJun  2 01:00:02 cp kube-apiserver[1]: Error: a",
        ] {
            let stamp = first_stamp(log.as_bytes()).unwrap();
            assert_eq!(stamp.date, 602);
            assert_eq!(stamp.of_day, HOUR + 2 * SECOND);
        }
        assert!(first_stamp(b"Error: a").is_none());
    }
}
