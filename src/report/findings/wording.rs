//! Phrases that several findings use.

use std::cmp::Reverse;

use crate::model::Refusal;
use crate::report::words::{counted, list, number, percent};
use crate::summary::{Named, RefusedCalls, Traffic};

/// How many webhooks, clients or apiservers a finding names.
pub const NAMED: usize = 3;

/// `kubelet (12), Helm (3) and 2 more`, of the rows that have a count.
pub fn top_rows<R>(rows: &[Named<R>], count: impl Fn(&R) -> u64) -> String {
    let mut rows: Vec<_> = rows.iter().filter(|named| count(&named.row) > 0).collect();
    rows.sort_by_key(|named| Reverse(count(&named.row)));
    let describe = |named: &Named<R>| format!("{} ({})", named.name, number(count(&named.row)));
    list(rows.into_iter().map(describe), NAMED)
}

/// `helm on PUT secrets (12) and 2 more`, of those who got one answer.
pub fn top_refused(traffic: &Traffic, refusal: Refusal) -> String {
    let calls = traffic.refused.iter();
    let describe = |calls: &RefusedCalls| {
        let count = number(calls.seen.count);
        format!(
            "{} on {} {} ({count})",
            calls.caller, calls.verb, calls.resource
        )
    };
    list(
        calls.filter(|calls| calls.refusal == refusal).map(describe),
        NAMED,
    )
}

/// `12 of 1,200 requests (1%)`.
pub fn share_of_requests(count: u64, traffic: &Traffic) -> String {
    share_of(count, traffic.logged_count)
}

pub fn share_of(count: u64, all: u64) -> String {
    let share = percent(count as f64, all as f64);
    format!("{} of {} ({share})", number(count), counted(all, "request"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_rows_leave_out_those_without_a_count() {
        let counts = [("a", 1), ("b", 0), ("c", 1200), ("d", 7), ("e", 2)];
        let rows = counts.map(|(name, row)| Named {
            name: name.into(),
            row,
        });
        assert_eq!(
            top_rows(&rows, |count| *count),
            "c (1,200), d (7), e (2) and 1 more"
        );
    }
}
