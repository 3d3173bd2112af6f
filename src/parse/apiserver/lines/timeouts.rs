//! Handlers that were still at work when their request had ended.

use super::kind::{Emit, LineKind};
use super::patterns::{Patterns, Rule};
use crate::model::{Explanation, Gravity, Message, Problem};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[HANDLER_TIMEOUT],
};

pub const HANDLER_TIMEOUT: Problem = Problem {
    label: "handler_timeout",
    explanation: Some(Explanation {
        gravity: Gravity::WarningIfPersistent,
        title: "Request handlers timed out",
        meaning: "The request passed its deadline, or its client gave up.",
        check: "what was slow at that time. Lines with \"post-timeout activity\" name the path.",
    }),
};

static FILTER: Patterns = Patterns::for_errors(
    &["timeout.go"],
    &[Rule::first(
        &HANDLER_TIMEOUT,
        r#"^"?[Pp]ost-timeout activity"#,
    )],
);

static WRITER: Patterns = Patterns::for_errors(
    &["writers.go"],
    &[Rule::second(
        &HANDLER_TIMEOUT,
        "unable to write a JSON response: http: Handler timeout",
    )],
);

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    FILTER.read(message, emit) || WRITER.read(message, emit)
}

#[cfg(test)]
mod tests {
    use super::KIND;

    #[test]
    fn the_filter_reports_first_and_the_writer_second() {
        assert_eq!(
            KIND.problems_of("timeout.go", "post-timeout activity - time-elapsed: 1ms"),
            ["handler_timeout First"]
        );
        let writer = |what: &str| {
            let text = format!("unable to write a {what} response: http: Handler timeout");
            KIND.problems_of("writers.go", &text)
        };
        assert_eq!(writer("JSON"), ["handler_timeout Second"]);
        assert!(writer("fallback JSON").is_empty());
    }
}
