//! Calls to etcd failed.

use super::dependencies::is_slowness;
use super::error_groups;
use super::finding::{Finding, Level};
use super::subject::Subject;
use crate::model::{Dependency, ErrorReason, Topic};
use crate::report::words::counted;
use crate::summary::Seen;

const CRITICAL_COUNT: u64 = 10;

/// The labels of the problems that this finding covers, each with its words.
const PROBLEMS: [(&str, &str); 3] = [
    ("etcd_unavailable", "etcd was unavailable"),
    ("etcd_timeout", "etcd timed out"),
    ("etcd_leader_changed", "etcd had lost or changed its leader"),
];

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let mut all = Seen::default();
    let mut evidence = Vec::new();
    for (label, words) in PROBLEMS {
        if let Some(&seen) = subject.apiserver.problems.get(label) {
            all += seen;
            evidence.push(format!("{words} {}.", subject.clock.how_often(seen)));
        }
    }
    // Slowness and a full database have findings of their own.
    let groups = subject.errors(Topic::Dependency(Dependency::Etcd), |group| {
        !is_slowness(group) && group.reason != ErrorReason::NoSpace
    });
    let level = Level::critical_or_warning(all.count >= CRITICAL_COUNT);
    // The groups hold those calls too, beside failed dials and watches.
    let grouped = error_groups::seen(&groups);
    if grouped.count >= all.count {
        all = grouped;
        evidence.clear();
    }
    if all.count == 0 {
        return None;
    }
    evidence.extend(error_groups::evidence(&groups, subject.clock));
    let title = format!("{} to etcd failed", counted(all.count, "call"));
    let finding = Finding::new("etcd_errors", level, title)
        .evidence(evidence)
        .check("etcdctl endpoint health --cluster, then etcd's own log at that time.")
        .period(all.period)
        .weight(all.count);
    Some(finding)
}
