//! What the lines of a block can tell without its header, as in a log that was filtered by grep.

use super::grammar::{self, Body};
use super::{items, vocabulary};
use crate::model::{Dependency, ErrorReason, LoggedError, Role, Topic};
use crate::text;
use crate::time::SECOND;

/// A step that waited for the datastore for a second or more.
pub fn storage_wait(line: &str) -> Option<LoggedError<'static>> {
    let Body::Item(step) = grammar::body(line)? else {
        return None;
    };
    let role = vocabulary::step_role(step.name)?;
    if !matches!(role, Role::StorageWait | Role::StorageAnswer) || step.duration < SECOND {
        return None;
    }
    let topic = Topic::Dependency(Dependency::Datastore);
    Some(LoggedError {
        reason: ErrorReason::Slow,
        duration: step.duration,
        ..LoggedError::new(topic, "", redact(line))
    })
}

/// The line less its secrets, in a form that still reads as a line of a block.
pub fn redact(line: &str) -> String {
    match grammar::body(line) {
        Some(Body::Item(item)) => line.replacen(
            item.fields,
            &items::redact_fields(item.kind, item.fields),
            1,
        ),
        _ => text::redact(line).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_storage_step_is_a_slow_call_and_keeps_no_secret() {
        let line = r#"---"Txn call failed" err:open mysql://a:b@db 6410ms (11:25:07.306)]"#;
        let wait = storage_wait(line).unwrap();
        assert_eq!(wait.duration, 6410 * SECOND / 1000);
        assert_eq!(wait.text.redacted(), line.replace("a:b", "[redacted]"));
        assert!(storage_wait(&line.replace("6410ms", "641ms")).is_none());
        assert!(storage_wait(&line.replace("Txn call failed", "Encode failed")).is_none());
    }
}
