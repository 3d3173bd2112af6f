//! klog prints neither year nor zone.

use jiff::tz::TimeZone;

use crate::support::*;

fn failure_at(clock: &str) -> String {
    failure(0, "closed", "a", "EOF").replace("0615 12:00:00", clock)
}

fn starts(output: &Output) -> Vec<String> {
    output.spans.iter().map(Span::start).collect()
}

fn zone(name: &str) -> TimeZone {
    TimeZone::get(name).unwrap()
}

#[test]
fn a_block_over_new_year_dates_itself_and_the_lines_around_it() {
    let log = failure_at("1231 23:00:00")
        + "I0101 00:00:01.000000       1 trace.go:236] Trace[1]: \"Get\" a:b (31-Dec-2023 23:59:59.000) (total time: 2000ms):\n\
           Trace[1]: ---\"Late\" 500ms (00:00:01.000)\nTrace[1]: [2s] [2s] END\n"
        + &failure_at("0101 00:00:05");
    let wanted = [
        "2023-12-31T23:00:00.000Z",
        "2023-12-31T23:59:59.000Z",
        "2024-01-01T00:00:00.500Z",
        "2024-01-01T00:00:05.000Z",
    ];
    assert_eq!(starts(&read(log)), wanted);
}

#[test]
fn the_year_comes_from_the_flag_or_the_files_last_change() {
    let log = failure_at("1231 23:59:59") + &failure_at("0101 00:00:01");
    assert_eq!(
        starts(&read(&log)),
        ["2025-12-31T23:59:59.000Z", "2026-01-01T00:00:01.000Z"]
    );
    assert_eq!(
        starts(&read_dated(&log, TimeZone::UTC, Some(2019))),
        ["2019-12-31T23:59:59.000Z", "2020-01-01T00:00:01.000Z"]
    );
    assert_eq!(
        starts(&read(failure_at("0229 10:00:00"))),
        ["2024-02-29T10:00:00.000Z"]
    );
}

#[test]
fn the_zone_comes_from_the_envelope_before_the_flag() {
    let log = slow_get("pods", "a", 0, 900);
    assert_eq!(
        read_dated(&log, zone("Asia/Kolkata"), None).spans[0].start(),
        "2026-06-15T06:30:00.000Z"
    );
    let enveloped: String = log
        .lines()
        .map(|line| format!("2026-06-15T11:00:00.9002-05:00 stderr F {line}\n"))
        .collect();
    assert_eq!(
        read_dated(enveloped, zone("Asia/Kolkata"), None).spans[0].start(),
        "2026-06-15T16:00:00.000Z"
    );
}

#[test]
fn the_hour_that_comes_twice_is_told_apart() {
    let log = [
        "1025 02:10:00",
        "1025 02:59:00",
        "1025 02:01:00",
        "1025 02:30:00",
    ]
    .map(failure_at)
    .concat();
    let wanted =
        ["00:10", "00:59", "01:01", "01:30"].map(|time| format!("2026-10-25T{time}:00.000Z"));
    assert_eq!(
        starts(&read_dated(log, zone("Europe/Paris"), Some(2026))),
        wanted
    );
}

#[test]
fn the_time_of_a_later_copying_is_no_zone() {
    let log = ["0615 12:00:00", "0615 12:05:00"]
        .map(|clock| format!("2026-06-15T12:20:00Z {}", failure_at(clock)))
        .concat();
    assert_eq!(
        starts(&read(log)),
        ["2026-06-15T12:00:00.000Z", "2026-06-15T12:05:00.000Z"]
    );
}
