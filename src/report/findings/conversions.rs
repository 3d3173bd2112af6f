//! Calls to conversion webhooks failed.

use super::finding::{Finding, Level};
use super::subject::Subject;
use super::wording::top_rows;
use crate::report::words::counted;
use crate::summary::total;

const CHECK: &str = "the Service in the CRD's spec.conversion. While it fails, objects stored in \
                     another version cannot be read.";

pub fn find(subject: &Subject<'_>) -> Option<Finding> {
    let rows = &subject.apiserver.webhooks.failed_conversions;
    let all = total(rows);
    if all.seen.count == 0 {
        return None;
    }
    let kinds = top_rows(rows, |row| row.seen.count);
    let for_whom = if all.for_clients == 0 {
        "All were the watch cache's own retries.".into()
    } else if all.for_clients == all.seen.count {
        "Each failed a client's request.".into()
    } else {
        let requests = counted(all.for_clients, "client request");
        format!("{requests} failed; the rest were the watch cache's own retries.")
    };
    let how_often = subject.clock.how_often(all.seen);
    let title = format!("Conversion webhooks failed {how_often}");
    let finding = Finding::new("failed_conversions", Level::Warning, title)
        .evidence([format!("Kinds: {kinds}. {for_whom}")])
        .check(CHECK)
        .period(all.seen.period)
        .weight(all.seen.count);
    Some(finding)
}
