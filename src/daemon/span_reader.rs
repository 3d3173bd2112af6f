//! The thread that reads the logs a second time, for spans. It moves on only when the collector has acknowledged, so
//! the log is the queue: an outage needs no buffer, and never holds the metrics back.

use std::collections::HashSet;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tracing::warn;

use super::board::Board;
use super::follower::{CHUNKS_PER_TURN, Follower, SPANS, in_scan_order};
use super::span_queue::SpanQueue;
use crate::input::{CHUNK_BYTES, Source};
use crate::otlp::{Pause, Sender};
use crate::parse::Dating;
use crate::spans::{Batch, Spans, Versions};
use crate::state::Slot;
use crate::time::{self, Nanos};

const POLL: Duration = Duration::from_secs(1);

pub struct SpanReader {
    sender: Sender,
    batch: Batch,
    queue: Arc<SpanQueue>,
    /// Disconnects when the metrics reader has made its last pass.
    last_call: mpsc::Receiver<()>,
    logs: Logs,
}

struct Logs {
    board: Arc<Board>,
    dating: Dating,
    attributes: Arc<[(String, String)]>,
    sources: Arc<Vec<(Source, Slot)>>,
    followers: Vec<(Follower, Versions)>,
    buffer: Vec<u8>,
}

impl SpanReader {
    pub fn new(
        sender: Sender,
        board: Arc<Board>,
        dating: Dating,
        (queue, attributes): super::pipe::SpanOutlet,
        last_call: mpsc::Receiver<()>,
    ) -> Self {
        let logs = Logs {
            board,
            dating,
            attributes,
            sources: Arc::default(),
            followers: Vec::new(),
            buffer: vec![0; CHUNK_BYTES],
        };
        Self {
            sender,
            batch: Batch::default(),
            queue,
            last_call,
            logs,
        }
    }

    pub fn run(mut self, nudges: &mpsc::Receiver<()>) {
        loop {
            let is_last = self.last_call.try_recv() == Err(mpsc::TryRecvError::Disconnected);
            match self.turn() {
                None => return,
                Some(true) if is_last => return self.logs.save(true),
                Some(true) => _ = nudges.recv_timeout(POLL),
                Some(false) => {}
            }
        }
    }

    /// Returns whether every log was read to its end, or `None` if the daemon stops with spans undelivered.
    fn turn(&mut self) -> Option<bool> {
        let (now, mut is_done) = (self.logs.scan(), true);
        for index in 0.. {
            let mut chunks = 0;
            while let Some(has_more) = self.logs.read(index, now, &mut self.batch) {
                if self.batch.is_full() {
                    self.flush()?;
                }
                chunks += 1;
                if !has_more || chunks == CHUNKS_PER_TURN {
                    is_done &= !has_more;
                    break;
                }
            }
            if chunks == 0 {
                break;
            }
        }
        self.flush()?;
        for _ in 0..CHUNKS_PER_TURN {
            let Some(batch) = self.queue.pop() else {
                return Some(is_done);
            };
            self.sender
                .deliver(&batch, |pause| self.logs.wait(pause))
                .then_some(())?;
        }
        Some(false)
    }

    /// Afterwards no span is in the air, so every position may be saved.
    fn flush(&mut self) -> Option<()> {
        self.logs
            .board
            .health
            .spans_waiting
            .add(self.batch.len() as i64);
        self.logs.show_backlog();
        self.sender
            .deliver(&self.batch, |pause| self.logs.wait(pause))
            .then_some(())?;
        self.batch.clear();
        self.logs.save(self.logs.board.is_stopping());
        Some(())
    }
}

impl Logs {
    /// Brings the followers in step with the metrics reader's sources and with the disk. Returns the time.
    fn scan(&mut self) -> Nanos {
        let (sources, now) = (self.board.sources.lock().clone(), time::now());
        if !Arc::ptr_eq(&sources, &self.sources) {
            let mut old = std::mem::take(&mut self.followers).into_iter().peekable();
            for (source, slot) in sources.iter() {
                // Both lists are in the order of their keys.
                while old
                    .next_if(|(follower, _)| follower.source.key < source.key)
                    .is_some()
                {}
                let known = old.next_if(|(follower, _)| follower.source.key == source.key);
                self.followers
                    .extend(known.or_else(|| open(source, slot)).map(
                        |(mut follower, versions)| {
                            follower.update(source);
                            (follower, versions)
                        },
                    ));
            }
            self.sources = sources;
        }
        let mut taken: HashSet<_> = self
            .followers
            .iter()
            .flat_map(|(follower, _)| follower.files.ids())
            .collect();
        for (follower, _) in in_scan_order(&mut self.followers, |(follower, _)| follower) {
            follower.scan(&mut taken, &self.dating, now);
            follower.report_losses(&self.board.health.spans_reader);
        }
        self.show_backlog();
        now
    }

    fn show_backlog(&self) {
        let unread = self
            .followers
            .iter()
            .map(|(follower, _)| follower.files.unread() as i64);
        self.board
            .health
            .spans_reader
            .behind_bytes
            .set(unread.sum());
    }

    /// Reads a chunk of one log, if there is such a log. Returns whether it may have more.
    fn read(&mut self, index: usize, now: Nanos, batch: &mut Batch) -> Option<bool> {
        let (follower, versions) = self.followers.get_mut(index)?;
        let identity = &follower.source.identity.clone();
        let mut spans = Spans {
            identity,
            attributes: &self.attributes,
            versions,
            batch,
        };
        let has_more = follower.read(&mut self.buffer, now, &mut spans) > 0;
        if !has_more {
            follower.idle(now, &mut spans);
        }
        Some(has_more)
    }

    fn save(&mut self, is_last: bool) {
        let now = time::now();
        self.followers
            .iter_mut()
            .for_each(|(follower, versions)| follower.save_if_due(versions, is_last, now));
    }

    /// Keeps track of rotations while the collector is away. Returns `false` if the daemon is stopping.
    fn wait(&mut self, pause: Pause) -> bool {
        let until = Instant::now() + pause.length;
        while !self.board.is_stopping() {
            let now = self.scan();
            self.give_up_deleted_files(now);
            for _ in 0..4 {
                match until.checked_duration_since(Instant::now()) {
                    Some(left) if !self.board.is_stopping() => {
                        std::thread::sleep(left.min(POLL / 4))
                    }
                    // Even when stopping, the spans get one more attempt.
                    _ => return true,
                }
            }
        }
        false
    }

    /// Holding a deleted file open would fill the node's disk. Its spans are counted as they go.
    fn give_up_deleted_files(&mut self, now: Nanos) {
        for (follower, versions) in &mut self.followers {
            let (identity, mut batch, mut lost) =
                (&follower.source.identity.clone(), Batch::default(), 0);
            while follower.read_deleted(
                &mut self.buffer,
                now,
                &mut Spans {
                    identity,
                    attributes: &self.attributes,
                    versions,
                    batch: &mut batch,
                },
            ) > 0
            {
                lost += batch.len();
                batch.clear();
            }
            if lost > 0 {
                warn!(
                    "a file of {} was deleted before the collector took its {lost} spans",
                    follower.source.key
                );
                self.board.health.spans_lost.inc_by(lost as u64);
            }
        }
    }
}

fn open(source: &Source, slot: &Slot) -> Option<(Follower, Versions)> {
    let (follower, restored) = Follower::open(source.clone(), slot.clone(), SPANS)
        .inspect_err(|error| warn!("{error:#}"))
        .ok()?;
    Some((follower, restored.unwrap_or_default()))
}
