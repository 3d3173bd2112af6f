//! What the daemon's threads share, and how they wake one another.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::live_log::LiveLog;
use crate::metrics::{Health, Snapshot, Totals};
use crate::model::LogId;
use crate::state::Slot;

/// How long a scrape waits for the metrics reader.
const CATCH_UP_TIME: Duration = Duration::from_secs(2);

/// Why the metrics reader is woken.
pub enum Wakeup {
    /// A file has changed, or the daemon is stopping.
    Change,
    /// A pipe has more text than can wait.
    Pipe,
    /// The sender is told once all that is written now has been counted.
    Scrape(oneshot::Sender<()>),
}

pub struct Wakeups {
    pub metrics_reader: mpsc::Receiver<Wakeup>,
    pub span_reader: mpsc::Receiver<()>,
}

/// A log that the metrics reader has found, and holds the state of.
#[derive(Clone)]
pub struct ClaimedSource {
    pub key: String,
    pub log: LiveLog,
    pub slot: Slot,
}

pub struct Shared {
    pub health: Health,
    pub totals: Mutex<Totals>,
    /// The logs that have caught up. Showing one earlier would show its counters going backwards.
    pub shown: Mutex<HashSet<LogId>>,
    pub sources: Mutex<Arc<Vec<ClaimedSource>>>,
    /// How often all that is written has been called for, by a scrape or by the stop.
    pub demands: Arc<AtomicU64>,
    is_ready: AtomicBool,
    is_stopping: AtomicBool,
    metrics_reader: mpsc::Sender<Wakeup>,
    span_reader: mpsc::SyncSender<()>,
}

impl Shared {
    pub fn new(health: Health) -> (Arc<Self>, Wakeups) {
        let (metrics_sender, metrics_reader) = mpsc::channel();
        let (span_sender, span_reader) = mpsc::sync_channel(1);
        let shared = Self {
            health,
            totals: Mutex::new(Totals::evicting()),
            shown: Mutex::default(),
            sources: Mutex::default(),
            demands: Arc::default(),
            is_ready: AtomicBool::new(false),
            is_stopping: AtomicBool::new(false),
            metrics_reader: metrics_sender,
            span_reader: span_sender,
        };
        let wakeups = Wakeups {
            metrics_reader,
            span_reader,
        };
        (Arc::new(shared), wakeups)
    }

    pub fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Acquire)
    }

    pub fn set_ready(&self) {
        self.is_ready.store(true, Ordering::Release);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Acquire)
    }

    pub fn stop(&self) {
        self.demands.fetch_add(1, Ordering::AcqRel);
        self.is_stopping.store(true, Ordering::Release);
        self.wake_metrics_reader(Wakeup::Change);
    }

    pub fn wake_metrics_reader(&self, wakeup: Wakeup) {
        let _ = self.metrics_reader.send(wakeup);
    }

    pub fn wake_span_reader(&self) {
        let _ = self.span_reader.try_send(());
    }

    /// Waits, for a short time at most, until every record that is written now has been counted.
    pub async fn catch_up(&self) {
        self.demands.fetch_add(1, Ordering::AcqRel);
        let (done, is_done) = oneshot::channel();
        self.wake_metrics_reader(Wakeup::Scrape(done));
        let _ = tokio::time::timeout(CATCH_UP_TIME, is_done).await;
    }

    pub fn with_snapshot<T>(&self, read: impl FnOnce(&Snapshot<'_>) -> T) -> T {
        let health = self.health.registry.gather();
        let shown = self.shown.lock().clone();
        let totals = self.totals.lock();
        let mut servers = totals.servers();
        servers.retain(|totals| shown.contains(&totals.server.log()));
        read(&Snapshot { servers, health })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_scrape_waits_two_seconds_for_a_reader_that_never_catches_up() {
        let (shared, _wakeups) = Shared::new(Health::default());
        let began = tokio::time::Instant::now();
        shared.catch_up().await;
        assert_eq!(began.elapsed(), Duration::from_secs(2));
    }
}
