//! A problem that `parse` declares, told in the words of its explanation.

use super::finding::{Finding, Level};
use super::subject::Subject;
use crate::model::{Gravity, Problem};

/// From this count on, a problem that is often harmless is a warning.
const PERSISTENT: u64 = 10;

pub fn find(subject: &Subject<'_>, problem: &Problem) -> Option<Finding> {
    let explanation = problem.explanation.as_ref()?;
    let seen = *subject.apiserver.problems.get(problem.label)?;
    let level = match explanation.gravity {
        Gravity::Critical => Level::Critical,
        Gravity::Warning => Level::Warning,
        Gravity::WarningIfPersistent => Level::warning_or_notice(seen.count >= PERSISTENT),
        Gravity::Notice => Level::Notice,
    };
    let title = format!("{} {}", explanation.title, subject.clock.how_often(seen));
    let finding = Finding::new(problem.label, level, title)
        .evidence([explanation.meaning.into()])
        .check(explanation.check)
        .period(seen.period)
        .weight(seen.count);
    Some(finding)
}
