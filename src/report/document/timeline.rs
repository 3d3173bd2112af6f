//! The JSON of the timeline, which only the page holds.

use serde::{Serialize, Serializer};

use crate::summary::{self, Duration, FinishedSummary, Lane, Seen};

#[derive(Serialize)]
pub struct Timeline<'a> {
    density: Layer<'a>,
    marks: Layer<'a>,
}

impl<'a> From<&'a FinishedSummary> for Timeline<'a> {
    fn from(summary: &'a FinishedSummary) -> Self {
        let layer = |layer: &'a summary::Layer| Layer {
            cell_seconds: layer.cell_duration,
            cells: &layer.cells,
        };
        Self {
            density: layer(&summary.density),
            marks: layer(&summary.marks),
        }
    }
}

#[derive(Serialize)]
struct Layer<'a> {
    cell_seconds: Duration,
    #[serde(serialize_with = "as_cells")]
    cells: &'a [summary::Cell],
}

/// Cells are converted as they are written, because a report holds very many.
fn as_cells<S: Serializer>(cells: &[summary::Cell], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(cells.iter().map(Cell::from))
}

#[derive(Serialize)]
struct Cell<'a> {
    /// An index into the report's `apiservers`.
    server: usize,
    lane: &'static str,
    /// The cause, the request log or the outcome, in lanes that have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    of: Option<&'static str>,
    #[serde(flatten)]
    seen: Seen,
    name: &'a str,
    is_mixed: bool,
}

impl<'a> From<&'a summary::Cell> for Cell<'a> {
    fn from(cell: &'a summary::Cell) -> Self {
        let (lane, of) = match cell.lane {
            Lane::Slow(cause) => ("slow", Some(cause.label())),
            Lane::Served(log) => ("served", Some(log.label())),
            Lane::Errors(log) => ("errors", Some(log.label())),
            Lane::Throttled(log) => ("throttled", Some(log.label())),
            Lane::Stall => ("stall", None),
            Lane::Webhook(outcome) => ("webhook", Some(outcome.label())),
            Lane::Conversion => ("conversion", None),
            Lane::Problem => ("problem", None),
            Lane::Error => ("error", None),
            Lane::Crd => ("crd", None),
        };
        Self {
            server: cell.apiserver,
            lane,
            of,
            seen: cell.seen,
            name: &cell.name,
            is_mixed: cell.is_mixed,
        }
    }
}
