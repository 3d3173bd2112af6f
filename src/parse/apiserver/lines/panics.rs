//! Panics, both those that a handler recovers from and those that end the process.

use super::kind::{Emit, LineKind};
use super::patterns::{Patterns, Rule};
use super::timeouts::HANDLER_TIMEOUT;
use crate::model::{Event, Explanation, Gravity, Message, Problem, Reporter};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[PANIC],
};

const PANIC: Problem = Problem {
    label: "panic",
    explanation: Some(Explanation {
        gravity: Gravity::Critical,
        title: "The apiserver panicked",
        meaning: "A panic in a handler fails that request; any other ends the process.",
        check: "the stack after \"panic\" in the log, and its top frames in the Kubernetes bug \
                tracker.",
    }),
};

static CRASH_HANDLER: Patterns = Patterns::for_errors(
    &["runtime.go", "panic.go"],
    &[
        // The apiserver panics on purpose to abort a response.
        Rule::noise("abort Handler"),
        Rule::first(
            &HANDLER_TIMEOUT,
            "killing connection/stream because serving request timed out",
        ),
        Rule::first(&PANIC, r#"^"?Observed a panic"#),
    ],
);

static REQUEST_FILTER: Patterns = Patterns::for_errors(
    &["wrap.go"],
    &[Rule::second(&PANIC, r#"^"?apiserver panic'd"#)],
);

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    CRASH_HANDLER.read(message, emit) || REQUEST_FILTER.read(message, emit)
}

/// The event of the Go runtime's last words. The crash handler may have logged the panic before.
pub fn crash() -> Event<'static> {
    Event::Problem(PANIC.label, Reporter::Second)
}

#[cfg(test)]
mod tests {
    use super::KIND;

    #[test]
    fn a_panic_on_purpose_is_no_panic() {
        let observed =
            |what: &str| KIND.problems_of("runtime.go", &format!("Observed a panic: {what}"));
        assert_eq!(observed("nil map"), ["panic First"]);
        assert!(observed("net/http: abort Handler").is_empty());
        assert_eq!(
            observed("killing connection/stream because serving request timed out"),
            ["handler_timeout First"]
        );
    }

    #[test]
    fn the_request_filter_reports_second() {
        let text = "apiserver panic'd on GET /api";
        assert_eq!(KIND.problems_of("wrap.go", text), ["panic Second"]);
    }
}
