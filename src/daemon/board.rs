//! What the daemon's threads share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::input::Source;
use crate::metrics::{Health, Snapshot, Totals};
use crate::model::{Fact, Identity, Server, Sink};
use crate::state::Slot;
use crate::time::Nanos;

/// How long a scrape waits for the reader.
const CATCH_UP_TIME: Duration = Duration::from_secs(2);

/// The metrics of one log.
pub struct Log {
    pub identity: Identity,
    pub totals: Mutex<Totals>,
}

impl Log {
    pub fn sink(&self) -> LogSink<'_> {
        LogSink {
            log: self,
            totals: None,
        }
    }
}

/// Locks the totals at the first fact, so that a read from a stalled disk does not hold up a scrape.
pub struct LogSink<'a> {
    log: &'a Log,
    totals: Option<MutexGuard<'a, Totals>>,
}

impl Sink for LogSink<'_> {
    #[inline(always)]
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        self.totals
            .get_or_insert_with(|| self.log.totals.lock())
            .accept(server, time, fact);
    }
}

/// Wakes the metrics reader. The sender, if any, is told once all that is written now has been counted.
pub type Nudge = Option<oneshot::Sender<()>>;

pub struct Board {
    pub health: Health,
    /// The logs that have caught up. Showing one earlier would show its counters going backwards.
    pub logs: Mutex<Vec<Arc<Log>>>,
    /// The sources that the metrics reader follows.
    pub sources: Mutex<Arc<Vec<(Source, Slot)>>>,
    is_ready: AtomicBool,
    is_stopping: AtomicBool,
    metrics_reader: mpsc::Sender<Nudge>,
    span_reader: mpsc::SyncSender<()>,
}

impl Board {
    /// Also returns what wakes the metrics reader and the span reader.
    pub fn new(health: Health) -> (Arc<Self>, mpsc::Receiver<Nudge>, mpsc::Receiver<()>) {
        let ((metrics_reader, nudges), (span_reader, span_nudges)) =
            (mpsc::channel(), mpsc::sync_channel(1));
        let (logs, sources, is_ready, is_stopping) = Default::default();
        (
            Arc::new(Self {
                health,
                logs,
                sources,
                is_ready,
                is_stopping,
                metrics_reader,
                span_reader,
            }),
            nudges,
            span_nudges,
        )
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
        self.is_stopping.store(true, Ordering::Release);
        self.wake_metrics_reader();
    }

    pub fn wake_metrics_reader(&self) {
        let _ = self.metrics_reader.send(None);
    }

    pub fn wake_span_reader(&self) {
        let _ = self.span_reader.try_send(());
    }

    /// Waits, for a short time at most, until every record that is written now has been counted.
    pub async fn catch_up(&self) {
        let (done, is_done) = oneshot::channel();
        let _ = self.metrics_reader.send(Some(done));
        let _ = tokio::time::timeout(CATCH_UP_TIME, is_done).await;
    }

    pub fn with_snapshot<T>(&self, read: impl FnOnce(&Snapshot<'_>) -> T) -> T {
        let (health, logs) = (self.health.registry.gather(), self.logs.lock().clone());
        let totals: Vec<_> = logs.iter().map(|log| log.totals.lock()).collect();
        read(&Snapshot {
            logs: logs
                .iter()
                .zip(&totals)
                .map(|(log, totals)| (&log.identity, &**totals))
                .collect(),
            health,
        })
    }
}
