//! Failed calls of admission webhooks.
//!
//! A call that fails closed prints one warning. A call that fails open prints a warning, and then
//! its error again.

use super::kind::{Emit, LineKind};
use crate::model::{Event, Message, Outcome, Reason, Reporter, WebhookFailure};
use crate::parse::apiserver::errors::{self, CallError};
use crate::parse::structured;
use crate::text::{split_at_byte, starts_with_any};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[],
};

const STARTS: [&str; 6] = [
    "Failed evaluating match conditions",
    "Panic calling webhook",
    "Failed calling webhook",
    "failed calling ",
    "Context canceled when",
    "\"Unhandled Error\" err=\"failed calling ",
];

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    if !starts_with_any(message.text, &STARTS) {
        return false;
    }
    let text = structured::unwrap_error(message.text);
    let readers = [warning, cancellation, match_condition, panic];
    if let Some(failure) = readers.iter().find_map(|read| read(&text)) {
        emit(Event::WebhookFailure(failure, Reporter::First));
    } else if let Some(failure) = repeated_error(message.file, &text) {
        emit(Event::WebhookFailure(failure, Reporter::Second));
    }
    true
}

/// Reads `Failed calling webhook, failing open NAME: ERROR`, or the same with `closed`.
fn warning(text: &str) -> Option<WebhookFailure<'_>> {
    let rest = text.strip_prefix("Failed calling webhook, failing ")?;
    let (policy, rest) = split_at_byte(rest, b' ')?;
    let outcome = match policy {
        "open" => Outcome::FailedOpen,
        "closed" => Outcome::FailedClosed,
        _ => return None,
    };
    let (webhook, rest) = split_at_byte(rest, b':')?;
    let rest = rest.trim_ascii_start();
    let error = split_call(rest).map_or(rest, |(_, error)| error);
    Some(failure(webhook, outcome, errors::of_webhook_call(error)))
}

/// Reads `Context canceled when calling webhook NAME`.
fn cancellation(text: &str) -> Option<WebhookFailure<'_>> {
    let rest = text.strip_prefix("Context canceled when calling webhook ")?;
    let webhook = rest.split_ascii_whitespace().next()?;
    let error = CallError::new(Reason::Canceled, "context canceled");
    Some(failure(webhook, Outcome::FailedOpen, error))
}

/// The webhook is not called, and the request is refused. A failure that is ignored leaves no line.
fn match_condition(text: &str) -> Option<WebhookFailure<'_>> {
    let rest = text.strip_prefix("Failed evaluating match conditions, failing closed ")?;
    let (webhook, error) = rest.split_once(": ")?;
    let error = CallError::new(Reason::MatchCondition, error);
    Some(failure(webhook, Outcome::FailedClosed, error))
}

fn panic(text: &str) -> Option<WebhookFailure<'_>> {
    let rest = text.strip_prefix("Panic calling webhook, failing open ")?;
    let (webhook, _) = split_at_byte(rest, b':')?;
    let error = CallError::new(Reason::Other, "the call panicked");
    Some(failure(webhook, Outcome::FailedOpen, error))
}

fn repeated_error<'a>(file: &str, text: &'a str) -> Option<WebhookFailure<'a>> {
    // Controllers in the same process log the errors of their own requests in the same words.
    if !matches!(file, "dispatcher.go" | "admission.go" | "") {
        return None;
    }
    let (webhook, error) = split_call(text)?;
    let error = errors::of_webhook_call(error);
    Some(failure(webhook, Outcome::FailedOpen, error))
}

/// Splits `failed calling webhook "NAME": ERROR`, which has `admission` in it up to 1.12.
fn split_call(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix("failed calling ")?;
    let rest = rest.strip_prefix("admission ").unwrap_or(rest);
    let (webhook, error) = split_at_byte(rest.strip_prefix("webhook \"")?, b'"')?;
    Some((webhook, error.trim_start_matches([':', ' '])))
}

fn failure<'a>(webhook: &'a str, outcome: Outcome, error: CallError<'a>) -> WebhookFailure<'a> {
    WebhookFailure {
        webhook,
        outcome,
        reason: error.reason,
        error: error.text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Severity;

    const ERROR: &str = r#"failed calling webhook "a.io": context deadline exceeded"#;

    fn failures(file: &str, text: &str) -> Vec<String> {
        KIND.map_events(Severity::Warning, file, text, |event| {
            let Event::WebhookFailure(failure, reporter) = event else {
                panic!("{event:?} is no failure");
            };
            let outcome = failure.outcome.label();
            let reason = failure.reason.label();
            format!("{} {outcome} {reason} {reporter:?}", failure.webhook)
        })
    }

    #[test]
    fn the_warning_names_the_policy() {
        let text = format!("Failed calling webhook, failing closed a.io: {ERROR}");
        assert_eq!(
            failures("dispatcher.go", &text),
            ["a.io failed_closed timeout First"]
        );
    }

    #[test]
    fn a_match_condition_that_cannot_be_evaluated_fails_closed() {
        let text = "Failed evaluating match conditions, failing closed a.io: no such key: team";
        assert_eq!(
            failures("webhook.go", text),
            ["a.io failed_closed match_condition First"]
        );
    }

    #[test]
    fn a_canceled_call_fails_open() {
        let text = "Context canceled when calling webhook a.io";
        assert_eq!(
            failures("dispatcher.go", text),
            ["a.io failed_open canceled First"]
        );
    }

    #[test]
    fn only_the_dispatcher_repeats_the_error() {
        let wrapped = format!("\"Unhandled Error\" err={ERROR:?}");
        for text in [ERROR, &wrapped] {
            assert_eq!(
                failures("dispatcher.go", text),
                ["a.io failed_open timeout Second"]
            );
            assert!(failures("controller.go", text).is_empty());
        }
    }
}
