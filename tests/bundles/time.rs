//! The year and the zone come from any log that shows them, and a wild date moves nothing.

use serde_json::Value;

use crate::support::lines::{slow_get, start};
use crate::support::{Folder, audit_event, failure};

fn first_line(report: &Value) -> &str {
    report["apiservers"][0]["lines"]["info"]["first"]
        .as_str()
        .unwrap()
}

fn says_it_assumes(report: &Value) -> bool {
    report["cannot_show"].to_string().contains("assumed")
}

#[test]
fn the_year_and_the_zone_come_from_the_logs_beside_it_ahead_of_the_flags() {
    let etcd = r#"{"level":"info","ts":"2021-06-15T11:59:00.000+0200","caller":"etcdmain/etcd.go:73","msg":"Running"}"#;
    let folder = Folder::with([
        ("b/kube-apiserver.log", start(0, "v1.30.1")),
        ("b/etcd.log", etcd.into()),
    ]);
    let report = folder.report("b --timezone Asia/Tokyo --year 2025");
    assert_eq!(first_line(&report), "2021-06-15T10:00:00.000000Z");
    assert!(!says_it_assumes(&folder.report("b")));
}

#[test]
fn an_audit_log_shows_the_year_and_the_report_says_what_it_assumes() {
    let audit = audit_event(1, "2019-06-15T12:00:01Z");
    let folder = Folder::with([
        ("b/kube-apiserver.log", start(0, "v1.30.1")),
        ("b/audit.log", audit),
    ]);
    let report = folder.report("b");
    assert_eq!(first_line(&report), "2019-06-15T12:00:00.000000Z");
    assert!(
        report["cannot_show"]
            .to_string()
            .contains("The time zone: no line shows it")
    );
    assert!(!says_it_assumes(&folder.report("b --timezone UTC")));
    assert!(
        folder.report("b/kube-apiserver.log")["cannot_show"]
            .to_string()
            .contains("The year and the time zone")
    );
}

#[test]
fn one_wild_date_moves_no_other_line_and_does_not_cut_a_backfill_short() {
    let wild_header = slow_get("pods", "a", 0, 900).replace("Jun-2026", "Jun-2037");
    let wild_line = failure(0).replace("W0615", "W0101");
    for wild in [wild_header, wild_line] {
        let traces: String = (1..4)
            .map(|minute| slow_get("pods", "a", minute * 60_000, minute * 60_000 + 900))
            .collect();
        let log = wild + &start(1000, "v1.30.1") + &traces + &start(300_000, "v1.30.1");
        let folder = Folder::with([("api.log", log)]);
        let report = folder.report("api.log");
        let starts = &report["apiservers"][0]["starts"];
        assert_eq!(starts["first"], "2026-06-15T12:00:01.000000Z");
        assert_eq!(starts["last"], "2026-06-15T12:05:00.000000Z");
        let (backfill, _) = folder.run("replay api.log --backfill -");
        let second_start = backfill
            .lines()
            .find(|line| line.starts_with("apiserver_log_starts_total") && line.contains("} 2 "));
        assert!(
            second_start.unwrap().ends_with(" 1781525115"),
            "{second_start:?}"
        );
    }
}
