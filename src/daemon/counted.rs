//! One log's totals through their life: restored, caught up, shown, and at last forgotten.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use tracing::{info, warn};

use super::board::{Board, Log};
use super::follower::{CHUNKS_PER_TURN, Follower, METRICS, SPANS};
use super::notices::Notices;
use crate::input::{FileId, Source};
use crate::metrics::Totals;
use crate::parse::Dating;
use crate::state::Store;
use crate::time::{self, HOUR, Nanos};

/// A source that has had no file for this long is forgotten, with its series and its state.
const RETIREMENT: Nanos = 6 * HOUR;

pub struct Counted {
    pub follower: Follower,
    log: Arc<Log>,
    /// The totals are from a save, and may be lower than what a scrape has seen until the files make up for it.
    may_be_behind: bool,
    is_shown: bool,
    last_had_files: Nanos,
}

impl Counted {
    /// Fails if another exporter holds the source, or if either reader's state is of a newer format.
    pub fn open(source: Source, store: &Store) -> Result<Self> {
        let slot = store.claim(&source.key)?;
        slot.load::<IgnoredAny>(SPANS.name)?;
        let is_final = slot.take_final_mark(METRICS.name);
        let (follower, restored) = Follower::open::<Totals>(source, slot, METRICS)?;
        let may_be_behind = restored.is_some() && !is_final;
        let totals = Mutex::new(restored.unwrap_or_else(Totals::evicting));
        let log = Arc::new(Log {
            identity: follower.source.identity.clone(),
            totals,
        });
        Ok(Self {
            follower,
            log,
            may_be_behind,
            is_shown: false,
            last_had_files: time::now(),
        })
    }

    pub fn scan(&mut self, taken: &mut HashSet<FileId>, dating: &Dating, now: Nanos) {
        let had_files = self.follower.files.newest().is_some();
        self.follower.scan(taken, dating, now);
        if let Some(path) = self.follower.files.newest() {
            self.last_had_files = now;
            if !had_files {
                info!(
                    "following {} as apiserver {:?}",
                    path.display(),
                    self.log.identity.own_label()
                );
            }
        }
    }

    /// Takes one turn. Returns whether all that the last scan saw has been read.
    pub fn read(
        &mut self,
        buffer: &mut [u8],
        board: &Board,
        notices: &mut Notices,
        now: Nanos,
    ) -> bool {
        self.report_losses(board);
        let Self { follower, log, .. } = self;
        let unread = follower.files.unread();
        let counts = std::iter::from_fn(|| {
            Some(follower.read(buffer, now, &mut log.sink())).filter(|&count| count > 0)
        });
        let (chunks, bytes) = counts
            .take(CHUNKS_PER_TURN)
            .fold((0, 0), |(chunks, bytes), count| (chunks + 1, bytes + count));
        board.health.read_bytes.inc_by(bytes as u64);
        board
            .health
            .metrics_reader
            .behind_bytes
            .sub((unread - follower.files.unread()) as i64);
        follower.idle(now, &mut log.sink());
        if chunks > 0 {
            board.wake_span_reader();
            notices.review(&follower.source.key, log, &follower.pipeline.coverage);
        }
        self.report_losses(board);
        let is_done = chunks < CHUNKS_PER_TURN;
        if is_done && !self.is_shown {
            (self.is_shown, self.may_be_behind) = (true, false);
            board.logs.lock().push(self.log.clone());
        }
        is_done
    }

    /// Prometheus understands a reset, but reads a small dip as a huge increase.
    fn report_losses(&mut self, board: &Board) {
        if self.follower.report_losses(&board.health.metrics_reader)
            && std::mem::take(&mut self.may_be_behind)
        {
            warn!(
                "the totals of {} cannot be made exact, so they start from zero",
                self.follower.source.key
            );
            self.log.totals.lock().reset();
            board.health.state_resets.inc();
        }
    }

    pub fn save_if_due(&mut self, is_last: bool, now: Nanos) {
        self.follower
            .save_if_due(&*self.log.totals.lock(), is_last, now);
        if is_last && !self.may_be_behind {
            self.follower.slot.mark_final(METRICS.name);
        }
    }

    pub fn is_over(&self, now: Nanos) -> bool {
        now - self.last_had_files > RETIREMENT && !self.follower.source.is_explicit
    }

    pub fn forget(self, board: &Board) {
        info!(
            "{} has had no file for hours and is forgotten",
            self.follower.source.key
        );
        self.follower.slot.remove(&[METRICS.name, SPANS.name]);
        board
            .logs
            .lock()
            .retain(|shown| !Arc::ptr_eq(shown, &self.log));
    }
}
