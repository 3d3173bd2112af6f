//! The thread that finds the logs and counts them. It waits for nothing but the disk.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::sync::{oneshot, watch};

use super::board::{Board, Nudge};
use super::counted::Counted;
use super::follower::in_scan_order;
use super::notices::Notices;
use super::pipe::Pipe;
use crate::input::{self, CHUNK_BYTES, Source};
use crate::limits::SOURCES;
use crate::parse::Dating;
use crate::state::Store;
use crate::time::{self, Nanos, SECOND};

/// Spans wait for the next look, and scrapes cause one.
const BUSY_POLL: Duration = Duration::from_millis(500);
const QUIET_POLL: Duration = Duration::from_secs(1);
/// After this much quiet a log is watched rather than polled often.
const QUIET: Nanos = 3 * SECOND;
/// How long the reader goes on with a backlog once it is told to stop.
const LAST_READ: Duration = Duration::from_secs(2);

pub struct MetricsReader {
    pub board: Arc<Board>,
    pub paths: Vec<PathBuf>,
    pub apiserver: Option<String>,
    pub dating: Dating,
    pub store: Store,
    pub pipes: Vec<Arc<Pipe>>,
    /// The files whose next change should wake this thread.
    pub watched: watch::Sender<Vec<PathBuf>>,
    pub work: Work,
}

#[derive(Default)]
pub struct Work {
    logs: Vec<Counted>,
    notices: Notices,
    /// Sources that another exporter holds, or whose state is too new.
    refusals: Vec<anyhow::Error>,
    unreadable: usize,
    next_search: Option<Instant>,
}

impl MetricsReader {
    /// Finds the logs and claims their state, while a failure can still stop the daemon.
    pub fn start(&mut self) -> Result<()> {
        self.search();
        self.work.refusals.pop().map_or(Ok(()), Err)
    }

    pub fn run(mut self, nudges: &mpsc::Receiver<Nudge>) {
        let (mut buffer, mut scrapes) = (vec![0; CHUNK_BYTES], Vec::<oneshot::Sender<()>>::new());
        let (mut stop_by, mut is_nudged) = (None, false);
        loop {
            let is_stopping = self.board.is_stopping();
            if is_nudged
                || is_stopping
                || self
                    .work
                    .next_search
                    .is_none_or(|due| Instant::now() >= due)
            {
                self.search();
            }
            let now = time::now();
            self.scan(now);
            let is_done = self.read(&mut buffer, now);
            let is_last = is_stopping
                && (is_done || Instant::now() > *stop_by.get_or_insert(Instant::now() + LAST_READ));
            self.work
                .logs
                .iter_mut()
                .for_each(|counted| counted.save_if_due(is_last, now));
            if is_done {
                self.board.set_ready();
                scrapes.drain(..).for_each(|scrape| _ = scrape.send(()));
            }
            if is_last {
                return;
            }
            let is_quiet = self.pipes.is_empty()
                && self
                    .work
                    .logs
                    .iter()
                    .all(|counted| counted.follower.quiet(now) >= QUIET);
            self.watch(is_quiet && is_done);
            let first = is_done
                .then(|| {
                    nudges
                        .recv_timeout(if is_quiet { QUIET_POLL } else { BUSY_POLL })
                        .ok()
                })
                .flatten();
            let arrived: Vec<_> = first.into_iter().chain(nudges.try_iter()).collect();
            is_nudged = !arrived.is_empty();
            scrapes.retain(|scrape| !scrape.is_closed());
            scrapes.extend(arrived.into_iter().flatten());
        }
    }

    fn search(&mut self) {
        let began = Instant::now();
        let found = input::discover(&self.paths, self.apiserver.as_deref());
        if found.sources.is_empty() && self.work.logs.is_empty() && self.pipes.is_empty() {
            let places: Vec<_> = self
                .paths
                .iter()
                .map(|path| path.display().to_string())
                .collect();
            self.work.notices.warn(format!(
                "found no log in {}; waiting for one. If it is elsewhere, name its path",
                places.join(", ")
            ));
        } else if self.work.next_search.is_none()
            && self.paths != input::USUAL_PATHS.map(PathBuf::from)
        {
            for path in &found.missing {
                self.work.notices.warn(format!(
                    "{} does not exist, or matches no file; waiting for it. Check the path if it should be there",
                    path.display()
                ));
            }
        }
        found
            .unreadable
            .iter()
            .for_each(|(path, error)| self.work.notices.warn(input::cannot_read(path, error)));
        self.work.unreadable = found.unreadable.len();
        self.work.refusals.clear();
        for source in found.sources {
            match self
                .work
                .logs
                .binary_search_by(|counted| counted.follower.source.key.cmp(&source.key))
            {
                Ok(index) => self.work.logs[index].follower.update(&source),
                Err(index) => match self.open(source) {
                    Ok(counted) => self.work.logs.insert(index, counted),
                    Err(error) => self.work.refusals.push(error),
                },
            }
        }
        if self.work.next_search.is_some() {
            self.work
                .refusals
                .iter()
                .for_each(|error| self.work.notices.warn(format!("{error:#}")));
        }
        let now = time::now();
        self.work
            .logs
            .extract_if(.., |counted| counted.is_over(now))
            .for_each(|counted| counted.forget(&self.board));
        let sources = self.work.logs.iter().map(|counted| {
            (
                counted.follower.source.clone(),
                counted.follower.slot.clone(),
            )
        });
        *self.board.sources.lock() = Arc::new(sources.collect());
        // On a node with hundreds of pods, searching must not become the main cost.
        self.work.next_search =
            Some(began + (200 * began.elapsed()).clamp(BUSY_POLL, 10 * QUIET_POLL));
    }

    fn open(&self, source: Source) -> Result<Counted> {
        ensure!(
            self.work.logs.len() < SOURCES,
            "one exporter follows {SOURCES} logs at most, and these paths lead to more: narrow them"
        );
        Counted::open(source, &self.store)
    }

    fn scan(&mut self, now: Nanos) {
        let (health, work) = (&self.board.health, &mut self.work);
        let mut taken: HashSet<_> = work
            .logs
            .iter()
            .flat_map(|counted| counted.follower.files.ids())
            .collect();
        for counted in in_scan_order(&mut work.logs, |counted| &counted.follower) {
            counted.scan(&mut taken, &self.dating, now);
        }
        let files = || work.logs.iter().map(|counted| &counted.follower.files);
        let unreadable = || files().flat_map(|files| &files.unreadable);
        unreadable().for_each(|(path, error)| work.notices.warn(input::cannot_read(path, error)));
        health
            .unreadable_files
            .set((unreadable().count() + work.unreadable) as i64);
        health.sources.set(
            (files().filter(|files| files.newest().is_some()).count() + self.pipes.len()) as i64,
        );
        health
            .metrics_reader
            .behind_bytes
            .set(files().map(|files| files.unread() as i64).sum());
    }

    /// Gives each log a turn. Returns whether all that the scan saw has been read.
    fn read(&mut self, buffer: &mut [u8], now: Nanos) -> bool {
        let Work { logs, notices, .. } = &mut self.work;
        let behind = logs
            .iter_mut()
            .map(|counted| counted.read(buffer, &self.board, notices, now))
            .filter(|is_done| !is_done)
            .count();
        self.pipes.iter().for_each(|pipe| pipe.catch_up(notices));
        behind == 0
    }

    fn watch(&self, is_quiet: bool) {
        if is_quiet == self.watched.borrow().is_empty() {
            let newest = self
                .work
                .logs
                .iter()
                .filter_map(|counted| counted.follower.files.newest());
            self.watched
                .send_replace(newest.filter(|_| is_quiet).map(PathBuf::from).collect());
        }
    }
}
