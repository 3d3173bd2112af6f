//! The apiserver logged a line of severity F.

use super::finding::{Finding, Level};
use super::subject::Subject;
use crate::model::Severity;

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let seen = *subject.apiserver.lines.get(&Severity::Fatal)?;
    if seen.count == 0 {
        return None;
    }
    let how_often = subject.clock.how_often(seen);
    let title = format!("The apiserver logged a fatal error {how_often}");
    let finding = Finding::new("fatal", Level::Critical, title)
        .evidence(["The process exits after such a line.".into()])
        .check("the lines that begin with F and a date.")
        .period(seen.period)
        .weight(seen.count);
    Some(finding)
}
