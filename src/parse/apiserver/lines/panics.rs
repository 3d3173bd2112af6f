//! Panics, both those that a handler recovers from and those that end the process.

use super::kind::{Emit, LineKind};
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

/// Up to 1.17 the apiserver panics on purpose with this, to abort a response that has timed out.
const TIMED_OUT: &str = "killing connection/stream because serving request timed out";
/// The same, for a response that a proxy gives up.
const ABORTED: &str = "abort Handler";

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    if !message.may_be_error() {
        return false;
    }
    // From 1.31 the crash handler logs under the name of the file that panicked.
    let text = message.text.trim_start_matches('"');
    let reporter = if text.starts_with("Observed a panic") {
        Reporter::First
    } else if text.starts_with("apiserver panic'd") {
        Reporter::Second
    } else {
        return false;
    };
    let is_timeout = text.contains(TIMED_OUT);
    if !is_timeout && !text.contains(ABORTED) {
        emit(Event::Problem(PANIC.label, reporter));
        return true;
    }
    if is_timeout {
        emit(Event::Problem(HANDLER_TIMEOUT.label, reporter));
    }
    // The request filter's line follows, and mostly does not say what the panic was.
    if reporter == Reporter::First {
        emit(Event::FalseAlarm(PANIC.label));
    }
    true
}

/// The event of the Go runtime's last words. The crash handler may have logged the panic before.
pub fn crash() -> Event<'static> {
    Event::Problem(PANIC.label, Reporter::Second)
}

#[cfg(test)]
mod tests {
    use super::{KIND, TIMED_OUT};

    #[test]
    fn a_panic_on_purpose_is_no_panic() {
        let observed =
            |what: &str| KIND.events_of_error("runtime.go", &format!("Observed a panic: {what}"));
        let false_alarm = r#"FalseAlarm("panic")"#;
        assert_eq!(observed("nil map"), [r#"Problem("panic", First)"#]);
        assert_eq!(observed("net/http: abort Handler"), [false_alarm]);
        assert_eq!(
            observed(TIMED_OUT),
            [r#"Problem("handler_timeout", First)"#, false_alarm]
        );
    }

    #[test]
    fn the_crash_handler_may_log_from_any_file() {
        let text = r#""Observed a panic" panic="nil map""#;
        assert_eq!(KIND.problems_of("strategy.go", text), ["panic First"]);
    }

    #[test]
    fn the_request_filter_reports_second() {
        let text = "apiserver panic'd on GET /api";
        assert_eq!(KIND.problems_of("wrap.go", text), ["panic Second"]);
    }
}
