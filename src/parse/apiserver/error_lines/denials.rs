//! Requests that an admission webhook denied, and the lines that only repeat a webhook's error.
//!
//! These rules come first, as such a line quotes the webhook, which may say anything.

use super::rule::Rule;
use crate::model::{Activity, DenialLog, LoggedError, Topic};
use crate::text::between;

const ADMISSION: &[&str] = &["dispatcher.go", "admission.go", "webhook.go"];

pub const RULES: &[Rule] = &[
    Rule::error(
        Topic::Denial(DenialLog::Apiserver),
        &["rejected by webhook \""],
    )
    .from(ADMISSION)
    .during(Activity::Request)
    .named(|text| between(text, "rejected by webhook \"", &['"'])),
    // Where several webhooks refuse one request, all errors but the first are logged again.
    Rule::repetition(&[
        "denied the request",
        "calling webhook",
        "calling admission webhook",
        "evaluating match conditions",
    ])
    .from(ADMISSION),
    Rule::repetition(&["conversion webhook for "]).from(&[
        "status.go",
        "watcher.go",
        "cacher.go",
        "reflector.go",
    ]),
];

/// The denial that the status message of an audit event tells of.
pub fn of_status(message: &str) -> Option<LoggedError<'_>> {
    let rest = message.strip_prefix("admission webhook \"")?;
    let (webhook, rest) = rest.split_once('"')?;
    if !rest.starts_with(" denied the request") {
        return None;
    }
    let topic = Topic::Denial(DenialLog::Audit);
    Some(LoggedError::new(topic, webhook, ""))
}
