//! Several apiservers side by side.

use std::cmp::Reverse;

use super::shown::UNKNOWN;
use crate::model::Severity;
use crate::report::document::Report;
use crate::report::terminal::screen::Screen;
use crate::report::terminal::text_table::Column::{Left, Right};
use crate::report::terminal::text_table::TextTable;
use crate::report::words::number;
use crate::summary::{Apiserver, total};

const SHOWN_APISERVERS: usize = 12;

pub fn draw(screen: &mut Screen, report: &Report) {
    let mut apiservers: Vec<_> = report.summary.apiservers.iter().collect();
    let count = apiservers.len();
    if count <= 1 {
        return;
    }
    apiservers.sort_by_key(|own| (Reverse(own.slow_requests.timed.total), &own.name));
    let mut note = "the tables below sum them up".to_owned();
    if count > SHOWN_APISERVERS {
        note = format!("the {SHOWN_APISERVERS} slowest of {count}; {note}");
    }
    let mut table = TextTable::new(&[
        Left("apiserver"),
        Left("version"),
        Right("error lines"),
        Right("slow"),
        Right("stalls"),
        Right("webhook failures"),
        Right("restarts"),
        Right("requests"),
    ]);
    for apiserver in apiservers.into_iter().take(SHOWN_APISERVERS) {
        table.add_row(cells(apiserver));
    }
    screen.heading("Apiservers", &note);
    screen.table(&table);
}

fn cells(apiserver: &Apiserver) -> Vec<String> {
    let from_own_log = |count: u64| {
        if apiserver.has_own_log {
            number(count)
        } else {
            UNKNOWN.into()
        }
    };
    let stalls = apiserver.stalls.values().map(|row| row.timed.seen.count);
    let failed_closed = total(&apiserver.webhooks.failed_closed).seen.count;
    let failed_open = total(&apiserver.webhooks.failed_open).seen.count;
    let requests = match &apiserver.traffic {
        Some(traffic) => number(traffic.all.seen.count),
        None => UNKNOWN.into(),
    };
    vec![
        apiserver.name.to_string(),
        apiserver.version.as_deref().unwrap_or(UNKNOWN).into(),
        from_own_log(apiserver.lines[&Severity::Error].count),
        from_own_log(apiserver.slow_requests.count()),
        from_own_log(stalls.sum()),
        from_own_log(failed_closed + failed_open),
        from_own_log(apiserver.restarts),
        requests,
    ]
}
