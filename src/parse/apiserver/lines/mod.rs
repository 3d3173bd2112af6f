//! Every message but a trace. Each kind of line has one file, and one entry in [`KINDS`].

mod admission;
mod aggregated_api;
mod conversion;
mod crd;
mod credentials;
mod etcd;
mod health;
mod httplog;
mod kind;
mod lifecycle;
mod old_httplog;
mod panics;
mod patterns;
mod start;
mod timeouts;

pub use panics::crash;

pub use self::kind::Emit;
use self::kind::LineKind;
use crate::model::{Message, Problem};
use crate::time::Nanos;

/// A line belongs to the first kind that knows it. Reports list problems in this order too.
const KINDS: &[LineKind] = &[
    httplog::KIND,
    lifecycle::KIND,
    old_httplog::KIND,
    admission::KIND,
    crd::KIND,
    start::KIND,
    conversion::KIND,
    etcd::KIND,
    timeouts::KIND,
    aggregated_api::KIND,
    credentials::KIND,
    health::KIND,
    panics::KIND,
];

/// Emits whatever the message says, and returns whether any kind knew it.
pub fn read(message: &Message<'_>, time: Nanos, emit: Emit<'_>) -> bool {
    KINDS.iter().any(|kind| (kind.read)(message, time, emit))
}

/// Every problem that a line can report.
pub fn problems() -> impl Iterator<Item = &'static Problem> {
    KINDS.iter().flat_map(|kind| kind.problems)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_label_is_declared_twice() {
        let mut labels = HashSet::new();
        for problem in problems() {
            assert!(labels.insert(problem.label), "{}", problem.label);
        }
    }

    #[test]
    fn a_line_belongs_to_one_kind_only() {
        let all = LineKind {
            read,
            problems: &[],
        };
        // Without a file name, both the etcd and the credentials patterns match.
        let text = "etcdserver: request timed out, and the token has expired";
        assert_eq!(all.problems_of("", text), ["etcd_timeout Second"]);
        assert!(all.events_of_error("other.go", text).is_empty());
    }
}
