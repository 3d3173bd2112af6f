//! The admission webhooks that failed or were slow.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::shown::{SHOWN_ROWS, UNKNOWN, top_of};
use crate::report::document::Report;
use crate::report::terminal::screen::Screen;
use crate::report::terminal::text_table::Column::{Left, Right};
use crate::report::terminal::text_table::TextTable;
use crate::report::words::number;
use crate::summary::{Apiserver, Failures, Named, OTHER, Row, Timed};

/// The calls of all apiservers to one webhook.
#[derive(Default)]
struct Calls {
    failed_closed: u64,
    failed_open: u64,
    failures: Failures,
    slow: Timed,
}

pub fn draw(screen: &mut Screen, report: &Report) {
    let mut webhooks = Vec::from_iter(calls_by_webhook(&report.summary.apiservers));
    if webhooks.is_empty() {
        return;
    }
    webhooks.sort_by_key(|(name, calls)| {
        let count = calls.failures.seen.count + calls.slow.seen.count;
        (*name == OTHER, Reverse(count), Reverse(calls.failed_closed))
    });
    let mut table = TextTable::new(&[
        Left("webhook"),
        Right("failed closed"),
        Right("failed open"),
        Left("main reason"),
        Right("slow calls"),
        Right("longest"),
    ]);
    for (name, calls) in webhooks.iter().take(SHOWN_ROWS) {
        table.add_row(cells(name, calls));
    }
    screen.heading("Webhooks", &top_of(webhooks.len(), "webhook"));
    screen.table(&table);
}

fn calls_by_webhook(apiservers: &[Apiserver]) -> BTreeMap<&str, Calls> {
    let mut webhooks = BTreeMap::<&str, Calls>::new();
    for apiserver in apiservers {
        for Named { name, row } in &apiserver.webhooks.failed_closed {
            let calls = webhooks.entry(name).or_default();
            calls.failed_closed += row.seen.count;
            calls.failures.merge(row);
        }
        for Named { name, row } in &apiserver.webhooks.failed_open {
            let calls = webhooks.entry(name).or_default();
            calls.failed_open += row.seen.count;
            calls.failures.merge(row);
        }
        for Named { name, row } in &apiserver.webhooks.slow_calls {
            webhooks.entry(name).or_default().slow += *row;
        }
    }
    webhooks
}

fn cells(name: &str, calls: &Calls) -> Vec<String> {
    let reasons = calls.failures.most_frequent_reasons();
    let main_reason = reasons.first().map_or(UNKNOWN, |reason| reason.label());
    let longest = match calls.slow.seen.count {
        0 => UNKNOWN.into(),
        _ => calls.slow.longest.to_string(),
    };
    vec![
        name.into(),
        number(calls.failed_closed),
        number(calls.failed_open),
        main_reason.into(),
        number(calls.slow.seen.count),
        longest,
    ]
}
