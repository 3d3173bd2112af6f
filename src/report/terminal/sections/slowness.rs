//! Slow requests: what their time went on, whom they hit, and the slowest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anstyle::AnsiColor;

use super::shown::{SHOWN_ROWS, UNKNOWN, top_of};
use crate::model::Cause;
use crate::report::document::Report;
use crate::report::terminal::screen::{PLAIN, Screen};
use crate::report::terminal::text_table::Column::{Left, Right};
use crate::report::terminal::text_table::TextTable;
use crate::report::words::{counted, number, percent};
use crate::summary::{Named, OTHER, Row, Slow};

/// A narrower screen has no room for both a request's client and its trace id.
const WIDTH_FOR_CLIENTS: usize = 96;
/// The width of a bar that stands for all of the time.
const BAR_WIDTH: f64 = 24.0;

pub fn draw_causes(screen: &mut Screen, report: &Report) {
    let mut all = Slow::default();
    for apiserver in &report.summary.apiservers {
        all.merge(&apiserver.slow_requests);
    }
    if all.count() == 0 {
        return;
    }
    let whole = all.timed.total;
    let note = format!("{} took {whole}", counted(all.count(), "slow request"));
    screen.heading("Time by cause", &note);
    for &cause in Cause::ALL {
        let part = all.duration_by_cause[cause];
        if part.0 <= 0 {
            continue;
        }
        let bar = "█".repeat((BAR_WIDTH * part.0 as f64 / whole.0 as f64).round() as usize);
        let share = percent(part.0 as f64, whole.0 as f64);
        let gap = if bar.is_empty() { "" } else { "  " };
        let duration = part.to_string();
        let figures = format!("  {:9}{duration:>9} {share:>5}{gap}", cause.label());
        screen.line(&[(PLAIN, &figures), (color(cause).on_default(), &bar)]);
    }
}

fn color(cause: Cause) -> AnsiColor {
    match cause {
        Cause::Storage => AnsiColor::Blue,
        Cause::Webhook => AnsiColor::Magenta,
        Cause::Response => AnsiColor::Green,
        Cause::Queue => AnsiColor::Yellow,
        Cause::Other => AnsiColor::BrightBlack,
    }
}

/// Draws the clients and the resources side by side.
pub fn draw_victims(screen: &mut Screen, report: &Report) {
    let apiservers = &report.summary.apiservers;
    let clients = sum_by_name(apiservers.iter().flat_map(|own| &own.slow_clients));
    let resources = sum_by_name(apiservers.iter().flat_map(|own| &own.slow_resources));
    if clients.is_empty() {
        return;
    }
    let mut table = TextTable::new(&[
        Left("client"),
        Right("slow"),
        Right("time"),
        Left(""),
        Left("resource"),
        Right("slow"),
        Right("time"),
    ]);
    for index in 0..clients.len().max(resources.len()).min(SHOWN_ROWS) {
        let mut cells = Vec::from(victim_cells(clients.get(index)));
        cells.push(String::new());
        cells.extend(victim_cells(resources.get(index)));
        table.add_row(cells);
    }
    let note = format!(
        "{}, {}",
        top_of(clients.len(), "client"),
        top_of(resources.len(), "resource")
    );
    screen.heading("Who was hit", &note);
    screen.table(&table);
}

fn victim_cells(victim: Option<&Named<Slow>>) -> [String; 3] {
    match victim {
        Some(Named { name, row }) => [
            name.to_string(),
            number(row.count()),
            row.timed.total.to_string(),
        ],
        None => Default::default(),
    }
}

/// Returns the heaviest row first, and `other` last.
fn sum_by_name<'a>(rows: impl Iterator<Item = &'a Named<Slow>>) -> Vec<Named<Slow>> {
    let mut sums = BTreeMap::<_, Slow>::new();
    for Named { name, row } in rows {
        sums.entry(name.clone()).or_default().merge(row);
    }
    let mut sums: Vec<_> = sums
        .into_iter()
        .map(|(name, row)| Named { name, row })
        .collect();
    sums.sort_by_key(|named| (named.name == OTHER, Reverse(named.row.weight())));
    sums
}

pub fn draw_slowest(screen: &mut Screen, report: &Report) {
    let requests = &report.summary.requests;
    if requests.is_empty() {
        return;
    }
    let mut table = TextTable::new(&[
        Left("began"),
        Right("took"),
        Left("cause"),
        Left("request"),
        Left("client"),
        Left("trace id"),
    ]);
    for work in requests.iter().take(SHOWN_ROWS) {
        table.add_row(vec![
            report.clock.time(work.start),
            work.duration.to_string(),
            work.cause.map_or(UNKNOWN, Cause::label).into(),
            work.name.to_string(),
            work.client.to_string(),
            work.ids.trace().to_string(),
        ]);
    }
    if screen.width < WIDTH_FOR_CLIENTS {
        table.remove_column("client");
    }
    screen.heading("Slowest requests", "");
    screen.table(&table);
}
