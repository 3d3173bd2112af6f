//! Clients called APIs that a later release no longer serves.

use super::finding::{Finding, Level};
use super::subject::Subject;
use super::wording::NAMED;
use crate::report::words::{counted, list, times};
use crate::summary::{DeprecatedCalls, Seen};

/// These call every API that is served, and stop when it goes.
const CONTROL_PLANE: [&str; 5] = [
    "system:apiserver",
    "system:kube-controller-manager",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:resourcequota-controller",
];

const CHECK: &str = "that those callers move to a newer API version before the upgrade. A caller \
                     that lists every API it discovers needs no change.";

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let traffic = subject.apiserver.traffic.as_ref()?;
    let mut at_risk = Vec::new();
    for calls in &traffic.deprecated {
        if let Some(release) = &calls.removed_release
            && !CONTROL_PLANE.contains(&calls.caller.as_str())
        {
            at_risk.push((release.as_str(), calls));
        }
    }
    at_risk.sort_by_cached_key(|(release, _)| numbers(release));
    let (first_release, _) = at_risk.first()?;

    let seen: Seen = at_risk.iter().map(|(_, calls)| calls.seen).sum();
    let requests = counted(seen.count, "request");
    let title =
        format!("{requests} went to deprecated APIs, of which the first goes in {first_release}");
    let each = at_risk
        .iter()
        .map(|(release, calls)| describe(calls, release));
    let finding = Finding::new("deprecated_apis", Level::Notice, title)
        .evidence([format!("Callers: {}.", list(each, NAMED))])
        .check(CHECK)
        .period(seen.period)
        .weight(seen.count);
    Some(finding)
}

fn describe(calls: &DeprecatedCalls, release: &str) -> String {
    let how_often = times(calls.seen.count);
    let DeprecatedCalls {
        caller,
        api_version,
        resource,
        ..
    } = calls;
    format!("{caller} on {api_version} {resource} ({how_often}; removed in {release})")
}

/// Orders `1.9` before `1.16`.
fn numbers(release: &str) -> Vec<u32> {
    release
        .split('.')
        .filter_map(|part| part.parse().ok())
        .collect()
}
