//! The apiserver does not print traces.

use super::finding::{Finding, Level};
use super::subject::Subject;
use crate::report::words::TRACE_FLAGS;

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let apiserver = subject.apiserver;
    if apiserver.traces_enabled != Some(false) || apiserver.period.is_none() {
        return None;
    }
    let title = "Traces are off, so slowness leaves no mark in this log";
    let finding = Finding::new("traces_off", Level::Warning, title)
        .evidence(["A webhook call timed out, and no trace of it followed.".into()])
        .check(format!("that kube-apiserver has {TRACE_FLAGS}."));
    Some(finding)
}
