//! Errors that etcd returned, or that kept a call from reaching it.

use super::kind::{Emit, LineKind};
use super::patterns::{Patterns, Rule};
use crate::model::{Explanation, Gravity, Message, Problem};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[TIMEOUT, LEADER_CHANGED, NO_SPACE, UNAVAILABLE],
};

const TIMEOUT: Problem = Problem {
    label: "etcd_timeout",
    explanation: None,
};

const LEADER_CHANGED: Problem = Problem {
    label: "etcd_leader_changed",
    explanation: None,
};

const NO_SPACE: Problem = Problem {
    label: "etcd_no_space",
    explanation: Some(Explanation {
        gravity: Gravity::Critical,
        title: "etcd was out of space",
        meaning: "It refuses writes until space is freed and its alarm is cleared.",
        check: "what fills it, in the metric apiserver_storage_objects. Delete that, then \
                etcdctl defrag and etcdctl alarm disarm.",
    }),
};

const UNAVAILABLE: Problem = Problem {
    label: "etcd_unavailable",
    explanation: None,
};

/// The etcd client logs every attempt at a call. Only the first counts.
static CLIENT: Patterns = Patterns::for_errors(
    &["retry_interceptor.go"],
    &[
        Rule::noise("attempt=[1-9]|code = Canceled"),
        Rule::first(
            &LEADER_CHANGED,
            "leader changed|no leader|previous leader failure",
        ),
        Rule::first(&NO_SPACE, "database space exceeded"),
        Rule::first(
            &UNAVAILABLE,
            "connection refused|connection reset|no route to host",
        ),
        Rule::first(&TIMEOUT, "request timed out|DeadlineExceeded"),
        Rule::first(&UNAVAILABLE, "code = Unavailable|too many requests"),
    ],
);

/// The handler of a request that failed for it logs the error again.
static HANDLER: Patterns = Patterns::for_errors(
    &["status.go"],
    &[
        Rule::noise("conversion webhook"),
        Rule::second(
            &LEADER_CHANGED,
            "etcdserver: (leader changed|no leader|.*previous leader failure)",
        ),
        Rule::second(&NO_SPACE, "etcdserver: mvcc: database space exceeded"),
        Rule::second(&TIMEOUT, "etcdserver: request timed out"),
        Rule::second(
            &UNAVAILABLE,
            "etcdserver: too many requests|code = Unavailable",
        ),
    ],
);

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    // The client always names its file, and its patterns would match many other lines.
    let may_be_client = !message.file.is_empty();
    (may_be_client && CLIENT.read(message, emit)) || HANDLER.read(message, emit)
}

#[cfg(test)]
mod tests {
    use super::KIND;

    #[test]
    fn the_client_reports_first_and_the_handler_second() {
        let error = "code = Unavailable desc = etcdserver: leader changed";
        let client = |attempt: u8| {
            KIND.problems_of(
                "retry_interceptor.go",
                &format!("attempt={attempt} {error}"),
            )
        };
        assert_eq!(client(0), ["etcd_leader_changed First"]);
        assert!(client(1).is_empty());
        assert_eq!(
            KIND.problems_of("status.go", error),
            ["etcd_leader_changed Second"]
        );
    }

    #[test]
    fn a_refused_connection_in_an_unknown_file_is_not_blamed_on_etcd() {
        assert!(KIND.problems_of("", "connection refused").is_empty());
    }
}
