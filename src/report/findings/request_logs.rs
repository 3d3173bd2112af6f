//! Applies a rule to an apiserver's request logs.

use super::finding::{Finding, Level};
use super::subject::Subject;
use crate::summary::Traffic;

const FROM_HTTPLOG: &str = "These figures are from the -v=3 lines, as the audit log shows less.";

/// Findings come from the audit log where there is one. It may cover less time than the `"HTTP"`
/// lines, or leave requests out, so those are used where they show worse trouble.
pub fn in_request_logs(
    subject: &Subject<'_>,
    find: impl Fn(&Traffic) -> Option<Finding>,
) -> Option<Finding> {
    let traffic = subject.apiserver.traffic.as_ref()?;
    let found = find(traffic);
    let level = found.as_ref().map_or(Level::Notice, |found| found.level);
    match traffic.httplog.as_deref().and_then(find) {
        Some(worse) if worse.level < level => Some(worse.evidence([FROM_HTTPLOG.into()])),
        _ => found,
    }
}
