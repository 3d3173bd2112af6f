//! What the page needs from the logs behind it, live or saved.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use anyhow::{Result, ensure};

use super::incidents::KnownIncidents;
use crate::report::page::Notice;
use crate::summary::{Reservation, Scope, Summary, Window};
use crate::time::Nanos;

pub trait Logs: Send {
    /// Whether they are still being written.
    fn is_live(&self) -> bool;

    /// Catches up with the logs. It comes before the readings for one answer, and is never
    /// cancelled, as the next answer needs it too.
    fn survey(&mut self, progress: &Progress) -> Survey;

    /// Those that the surveys or readings so far have met.
    fn incidents(&self) -> &KnownIncidents;

    fn read(&mut self, order: &Order, progress: &Progress) -> Result<Summary>;
}

#[derive(Default)]
pub struct Survey {
    /// The time from which the recent past is counted back. `None` if nothing was logged.
    pub end: Option<Nanos>,
    pub notices: Vec<Notice>,
}

/// What one reading is to sum up.
#[derive(Clone, Default)]
pub struct Order {
    pub window: Window,
    pub scope: Scope,
    pub reservations: Vec<Reservation>,
}

impl Order {
    pub fn is_everything(&self) -> bool {
        self.window == Window::default()
            && self.scope.is_everything()
            && self.reservations.is_empty()
    }

    /// A summary that waits for the facts. It covers no more time than `limit`.
    pub fn summary(&self, limit: Window) -> Summary {
        let mut summary = Summary::new(self.window.within(limit));
        summary.list_occurrences();
        summary.set_scope(self.scope.clone());
        for reservation in &self.reservations {
            summary.reserve(reservation.clone());
        }
        summary
    }
}

/// Shared between a reading and those who wait for it.
#[derive(Default)]
pub struct Progress {
    bytes: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Progress {
    pub fn count(&self, bytes: usize) {
        self.bytes.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    /// Counts, and fails once nobody wants the result any more.
    pub fn advance(&self, bytes: usize) -> Result<()> {
        self.count(bytes);
        ensure!(!self.is_cancelled(), "the reading was cancelled");
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}
