//! Aggregated API servers, such as metrics-server, that do not answer.

use super::kind::{Emit, LineKind};
use super::patterns::{Patterns, Rule};
use crate::model::{Message, Problem};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[AGGREGATED_API],
};

const AGGREGATED_API: Problem = Problem {
    label: "aggregated_api",
    explanation: None,
};

static AVAILABILITY: Patterns = Patterns::for_errors(
    &[
        "available_controller.go",
        "remote_available_controller.go",
        "local_available_controller.go",
    ],
    &[
        // A conflict only means that another apiserver updated the APIService first.
        Rule::noise("Operation cannot be fulfilled"),
        Rule::first(&AGGREGATED_API, " failed with ?: "),
    ],
);

static OPENAPI: Patterns = Patterns::for_errors(
    &["controller.go"],
    &[Rule::second(
        &AGGREGATED_API,
        r#"Error updating APIService|loading OpenAPI spec for \\?"v"#,
    )],
);

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    AVAILABILITY.read(message, emit) || OPENAPI.read(message, emit)
}

#[cfg(test)]
mod tests {
    use super::KIND;

    #[test]
    fn a_failed_probe_counts_and_a_conflict_does_not() {
        let probe = |error: &str| {
            let text = format!("v1beta1.metrics.k8s.io failed with: {error}");
            KIND.problems_of("remote_available_controller.go", &text)
        };
        assert_eq!(probe("EOF"), ["aggregated_api First"]);
        assert!(probe("Operation cannot be fulfilled on apiservices").is_empty());
    }

    #[test]
    fn the_openapi_controller_reports_second() {
        let text = r#"loading OpenAPI spec for "v1beta1.metrics.k8s.io" failed with: EOF"#;
        assert_eq!(
            KIND.problems_of("controller.go", text),
            ["aggregated_api Second"]
        );
    }
}
