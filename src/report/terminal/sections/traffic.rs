//! Who sent the most requests and where, who was refused, and who called deprecated APIs.

use std::cmp::Reverse;

use super::shown::{SHOWN_ROWS, UNKNOWN, top_of};
use crate::model::RequestLog;
use crate::report::document::Report;
use crate::report::terminal::screen::Screen;
use crate::report::terminal::text_table::Column::{self, Left, Right};
use crate::report::terminal::text_table::TextTable;
use crate::report::words::{counted, number, percent};
use crate::summary::{DeprecatedCalls, Named, OTHER, RefusedCalls, Served, Traffic};

const NO_NAMESPACE: &str = "(none)";

/// A row of one apiserver. Rows are not summed over apiservers, because an audit log that was not
/// joined to its apiserver would then count twice.
struct Placed<'a, R> {
    row: &'a R,
    apiserver: &'a str,
    traffic: &'a Traffic,
}

pub fn draw_clients(screen: &mut Screen, report: &Report) {
    let clients = busiest_first(report, |traffic| &traffic.clients);
    let Some(busiest) = clients.first() else {
        return;
    };
    let requests = counted(busiest.traffic.all.seen.count, "request");
    let log = match busiest.traffic.log {
        RequestLog::Httplog => "-v=3",
        RequestLog::Audit => "audit",
    };
    let note = format!(
        "{}; {requests} in the {log} log",
        top_of(clients.len(), "client")
    );
    draw_table(
        screen,
        report,
        "Top clients",
        &note,
        served_table("client", &clients),
    );
}

pub fn draw_users(screen: &mut Screen, report: &Report) {
    let users = busiest_first(report, |traffic| &traffic.users);
    // Service accounts and system users are clients too, and need not be shown twice.
    let is_client = |user: &Placed<'_, Named<Served>>| {
        let mut clients = user.traffic.clients.iter();
        clients.any(|client| client.name == user.row.name)
    };
    if !users.iter().take(SHOWN_ROWS).all(is_client) {
        let note = top_of(users.len(), "user");
        draw_table(
            screen,
            report,
            "Top users",
            &note,
            served_table("user", &users),
        );
    }
}

pub fn draw_namespaces(screen: &mut Screen, report: &Report) {
    let namespaces = busiest_first(report, |traffic| &traffic.namespaces);
    if namespaces.iter().any(|placed| !placed.row.name.is_empty()) {
        let note = top_of(namespaces.len(), "namespace");
        let table = served_table("namespace", &namespaces);
        draw_table(screen, report, "Top namespaces", &note, table);
    }
}

/// It is drawn only in a narrowed report, where it says what a client or a namespace asks for.
pub fn draw_resources(screen: &mut Screen, report: &Report) {
    let resources = busiest_first(report, |traffic| &traffic.resources);
    if report.narrowing.is_some() && !resources.is_empty() {
        let note = top_of(resources.len(), "resource");
        let table = served_table("resource", &resources);
        draw_table(screen, report, "Top resources", &note, table);
    }
}

pub fn draw_refused(screen: &mut Screen, report: &Report) {
    let mut rows = rows_of_all(report, |traffic| &traffic.refused);
    if rows.is_empty() {
        return;
    }
    rows.sort_by_key(|placed| (placed.row.caller == OTHER, Reverse(placed.row.seen.count)));
    // Each code has its top row shown, so that common conflicts do not hide a 401.
    let mut shown_refusals = Vec::new();
    let (mut shown, rest): (Vec<_>, Vec<_>) = rows.into_iter().partition(|placed| {
        let is_first = !shown_refusals.contains(&placed.row.refusal);
        if is_first {
            shown_refusals.push(placed.row.refusal);
        }
        is_first
    });
    shown.extend(rest);
    let columns = [
        Left("code"),
        Left("caller"),
        Left("verb"),
        Left("resource"),
        Right("requests"),
    ];
    let table = first_rows(&columns, &shown, |placed| {
        let RefusedCalls {
            refusal,
            caller,
            verb,
            resource,
            seen,
        } = placed.row;
        vec![
            refusal.label().into(),
            caller.to_string(),
            verb.to_string(),
            resource.to_string(),
            number(seen.count),
        ]
    });
    let note = format!("{}; some are normal", top_of(shown.len(), "row"));
    draw_table(screen, report, "Refused requests", &note, table);
}

pub fn draw_deprecated(screen: &mut Screen, report: &Report) {
    let mut rows = rows_of_all(report, |traffic| &traffic.deprecated);
    if rows.is_empty() {
        return;
    }
    rows.sort_by_key(|placed| {
        (
            placed.row.removed_release.is_none(),
            Reverse(placed.row.seen.count),
        )
    });
    let columns = [
        Left("API"),
        Left("resource"),
        Left("removed in"),
        Left("caller"),
        Right("requests"),
    ];
    let table = first_rows(&columns, &rows, |placed| {
        let DeprecatedCalls {
            caller,
            api_version,
            resource,
            removed_release,
            seen,
        } = placed.row;
        vec![
            api_version.to_string(),
            resource.to_string(),
            removed_release.as_deref().unwrap_or(UNKNOWN).into(),
            caller.to_string(),
            number(seen.count),
        ]
    });
    draw_table(
        screen,
        report,
        "Deprecated APIs",
        &top_of(rows.len(), "row"),
        table,
    );
}

fn rows_of_all<'a, R>(report: &'a Report, rows: fn(&Traffic) -> &Vec<R>) -> Vec<Placed<'a, R>> {
    let mut all = Vec::new();
    for apiserver in &report.summary.apiservers {
        let Some(traffic) = &apiserver.traffic else {
            continue;
        };
        all.extend(rows(traffic).iter().map(|row| Placed {
            row,
            apiserver: &apiserver.name,
            traffic,
        }));
    }
    all
}

fn busiest_first(
    report: &Report,
    rows: fn(&Traffic) -> &Vec<Named<Served>>,
) -> Vec<Placed<'_, Named<Served>>> {
    let mut all = rows_of_all(report, rows);
    all.sort_by_key(|placed| (placed.row.name == OTHER, Reverse(placed.row.row.seen.count)));
    all
}

fn served_table(noun: &'static str, rows: &[Placed<'_, Named<Served>>]) -> TextTable {
    let columns = [
        Left(noun),
        Right("requests"),
        Right("share"),
        Right("5xx"),
        Right("429"),
        Right("slow"),
    ];
    first_rows(&columns, rows, |placed| {
        let Named { name, row } = placed.row;
        let name = if name.is_empty() { NO_NAMESPACE } else { name };
        vec![
            name.into(),
            number(row.seen.count),
            percent(row.seen.count as f64, placed.traffic.all.seen.count as f64),
            number(row.errors.count),
            number(row.throttled.count),
            number(row.slow.count),
        ]
    })
}

/// A table of the rows that are shown, each with its apiserver in the last column.
fn first_rows<R>(
    columns: &[Column],
    rows: &[Placed<'_, R>],
    cells: impl Fn(&Placed<'_, R>) -> Vec<String>,
) -> TextTable {
    let mut table = TextTable::new(&[columns, &[Left("apiserver")]].concat());
    for placed in rows.iter().take(SHOWN_ROWS) {
        let mut cells = cells(placed);
        cells.push(placed.apiserver.into());
        table.add_row(cells);
    }
    table
}

fn draw_table(screen: &mut Screen, report: &Report, title: &str, note: &str, mut table: TextTable) {
    if report.summary.apiservers.len() > 1 {
        screen.heading(title, "for each apiserver");
    } else {
        table.remove_column("apiserver");
        screen.heading(title, note);
    }
    screen.table(&table);
}
