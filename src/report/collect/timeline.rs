//! Counts of events over time, in cells that widen as they become too many.

use compact_str::CompactString;
use hashbrown::HashMap;
use serde::Serialize;

use crate::limits::LABEL_BYTES;
use crate::model::{Cause, Outcome, RequestLog};
use crate::report::bounds::CELLS;
use crate::report::units::{Length, Seen};
use crate::text::clip;
use crate::time::Nanos;

/// The narrowest cell is 2^27 ns, about an eighth of a second.
const FIRST_SHIFT: u32 = 27;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(tag = "lane", content = "of", rename_all = "snake_case")]
pub enum Lane {
    Slow(Cause),
    Served(RequestLog),
    Errors(RequestLog),
    Throttled(RequestLog),
    Stall,
    Webhook(Outcome),
    Conversion,
    Problem,
    Crd,
}

#[derive(Debug, Serialize)]
pub struct Cell {
    pub server: usize,
    #[serde(flatten)]
    pub lane: Lane,
    #[serde(flatten)]
    pub seen: Seen,
    /// What the first event was about, and whether another was about something else.
    name: CompactString,
    is_mixed: bool,
}

/// Only cells with events exist, so a line with a wild date costs no resolution.
#[derive(Default)]
pub struct Cells {
    cells: HashMap<(u16, Lane, Nanos), Cell>,
    doublings: u32,
}

#[derive(Debug, Serialize)]
pub struct Layer {
    cell_seconds: Length,
    pub cells: Vec<Cell>,
}

impl Cells {
    #[inline]
    pub fn add(&mut self, server: usize, lane: Lane, time: Nanos, name: &str) {
        self.put(
            (server as u16, lane, time >> (FIRST_SHIFT + self.doublings)),
            Seen::once(time),
            name,
            false,
        );
        while self.cells.len() > CELLS {
            self.widen();
        }
    }

    #[inline]
    fn put(&mut self, key: (u16, Lane, Nanos), seen: Seen, name: &str, is_mixed: bool) {
        let name = clip(name, LABEL_BYTES);
        let empty = || Cell {
            server: key.0.into(),
            lane: key.1,
            seen: Seen::default(),
            name: name.into(),
            is_mixed,
        };
        let cell = self.cells.entry(key).or_insert_with(empty);
        cell.seen += seen;
        cell.is_mixed |= is_mixed || cell.name != name;
    }

    fn take_in_order(&mut self) -> impl Iterator<Item = ((u16, Lane, Nanos), Cell)> + use<> {
        let mut cells: Vec<_> = self.cells.drain().collect();
        cells.sort_unstable_by_key(|(key, _)| *key);
        cells.into_iter()
    }

    #[cold]
    fn widen(&mut self) {
        self.doublings += 1;
        for ((server, lane, index), cell) in self.take_in_order() {
            self.put(
                (server, lane, index >> 1),
                cell.seen,
                &cell.name,
                cell.is_mixed,
            );
        }
    }

    pub fn finish(mut self) -> Layer {
        let cells = self.take_in_order().map(|(_, cell)| cell).collect();
        Layer {
            cell_seconds: Length(1 << (FIRST_SHIFT + self.doublings)),
            cells,
        }
    }
}
