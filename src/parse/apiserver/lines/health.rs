//! Failed checks of `/healthz`, `/livez` and `/readyz`.

use super::kind::{Emit, LineKind};
use super::patterns::{Patterns, Rule};
use crate::model::{Explanation, Gravity, Message, Problem};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[HEALTH_CHECK],
};

const HEALTH_CHECK: Problem = Problem {
    label: "health_check",
    explanation: Some(Explanation {
        gravity: Gravity::Warning,
        title: "A health check failed",
        meaning: "Load balancers may have dropped this server, and the kubelet may restart it.",
        check: "which one: search the log for \"check failed\", or \
                kubectl get --raw '/readyz?verbose'.",
    }),
};

/// A line that names only the checks that fail at every start or shutdown.
const ROUTINE: &str =
    "^((poststarthook/[^, ]+|informer-sync|autoregister-completion|shutdown),?)+ check failed";

static CHECKS: Patterns = Patterns::for_all_lines(
    &["healthz.go"],
    &[
        Rule::noise(ROUTINE),
        Rule::first(&HEALTH_CHECK, r"^[\w/,.-]+ check failed"),
    ],
);

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    CHECKS.read(message, emit)
}

#[cfg(test)]
mod tests {
    use super::KIND;

    #[test]
    fn the_checks_of_a_start_count_only_beside_another() {
        let failed = |checks: &str| {
            KIND.events_of_info("healthz.go", &format!("{checks} check failed: readyz"))
        };
        assert!(failed("informer-sync,poststarthook/rbac").is_empty());
        assert_eq!(
            failed("informer-sync,etcd"),
            [r#"Problem("health_check", First)"#]
        );
    }
}
