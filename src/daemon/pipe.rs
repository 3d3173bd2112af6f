//! Follows standard input or a named pipe. It is read once, for metrics and spans together, and has no saved state.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tracing::{info, warn};

use super::board::{Board, Log};
use super::notices::Notices;
use super::span_queue::SpanQueue;
use crate::decode::Lines;
use crate::input::{self, CHUNK_BYTES};
use crate::limits::PIPE_HISTORY_BYTES;
use crate::metrics::Totals;
use crate::model::Identity;
use crate::parse::{Calendar, Dating};
use crate::pipeline::Pipeline;
use crate::spans::{Batch, Spans, Versions};
use crate::time::{self, ABANDONED, FOREVER, Nanos};

/// Where spans go, and their resource attributes.
pub type SpanOutlet = (Arc<SpanQueue>, Arc<[(String, String)]>);

pub struct Pipe {
    path: PathBuf,
    pub log: Arc<Log>,
    board: Arc<Board>,
    dating: Dating,
    spans: Option<SpanOutlet>,
    file: OnceLock<File>,
    reading: Mutex<Reading>,
}

#[derive(Default)]
struct Reading {
    buffer: Vec<u8>,
    lines: Lines,
    pipeline: Pipeline,
    calendar: Option<Calendar>,
    versions: Versions,
    batch: Batch,
    /// The last bytes, if the live page is on.
    history: Option<VecDeque<u8>>,
    written: Nanos,
    has_ended: bool,
}

impl Pipe {
    pub fn new(
        path: PathBuf,
        identity: Identity,
        board: Arc<Board>,
        dating: Dating,
        spans: Option<SpanOutlet>,
        keeps_history: bool,
    ) -> Self {
        let log = Arc::new(Log {
            identity,
            totals: Mutex::new(Totals::evicting()),
        });
        board.logs.lock().push(log.clone());
        let reading = Reading {
            buffer: vec![0; CHUNK_BYTES],
            history: keeps_history.then(VecDeque::new),
            ..Reading::default()
        };
        // Standard input opens without a wait, so a scrape or a stop finds it even before its thread has run.
        let opened = (path.as_os_str() == "-")
            .then(|| input::open_pipe(&path).ok())
            .flatten();
        let file = opened.map_or_else(OnceLock::new, OnceLock::from);
        Self {
            path,
            log,
            board,
            dating,
            spans,
            file,
            reading: Mutex::new(reading),
        }
    }

    /// Reads until the pipe ends, on a thread of its own.
    pub fn follow(&self) {
        let file = match input::open_pipe(&self.path) {
            Ok(file) => self.file.get_or_init(|| file),
            Err(error) => return warn!("{}", input::cannot_read(&self.path, &error)),
        };
        while !self.reading.lock().has_ended {
            is_readable(file, None);
            self.read_chunk(&mut self.reading.lock());
        }
        info!("{} has ended; its metrics are still served", self.name());
    }

    /// Reads what is in the pipe now, and decides what waited for quiet.
    pub fn catch_up(&self, notices: &mut Notices) {
        let reading = &mut *self.reading.lock();
        let mut waiting = self
            .file
            .get()
            .and_then(|file| rustix::io::ioctl_fionread(file).ok())
            .unwrap_or(0);
        while waiting > 0
            && let count @ 1.. = self.read_chunk(reading)
        {
            waiting = waiting.saturating_sub(count as u64);
        }
        let quiet = if self.board.is_stopping() {
            FOREVER
        } else {
            time::now() - reading.written
        };
        self.process(reading, 0, Some(quiet));
        notices.review(&self.name(), &self.log, &reading.pipeline.coverage);
    }

    pub fn history(&self) -> Vec<u8> {
        self.reading
            .lock()
            .history
            .clone()
            .unwrap_or_default()
            .into()
    }

    fn name(&self) -> String {
        if self.path.as_os_str() == "-" {
            "standard input".into()
        } else {
            self.path.display().to_string()
        }
    }

    /// Never blocks: two threads read, and the other may have been first.
    fn read_chunk(&self, reading: &mut Reading) -> usize {
        let file = self
            .file
            .get()
            .filter(|file| !reading.has_ended && is_readable(file, Some(&Timespec::default())));
        let Some(mut file) = file else { return 0 };
        let count = file
            .read(&mut reading.buffer)
            .inspect_err(|error| warn!("{}", input::cannot_read(&self.path, error)))
            .unwrap_or(0);
        (reading.has_ended, reading.written) = (count == 0, time::now());
        self.board.health.read_bytes.inc_by(count as u64);
        if let Some(history) = &mut reading.history {
            history.drain(..(history.len() + count).saturating_sub(PIPE_HISTORY_BYTES));
            history.extend(&reading.buffer[..count]);
        }
        self.process(reading, count, reading.has_ended.then_some(FOREVER));
        count
    }

    /// Takes the first `count` bytes of the buffer, and then `quiet` if it is given.
    fn process(&self, reading: &mut Reading, count: usize, quiet: Option<Nanos>) {
        let Reading {
            buffer,
            lines,
            pipeline,
            calendar,
            versions,
            batch,
            ..
        } = reading;
        if count > 0 {
            calendar.get_or_insert_with(|| self.dating.calendar(&buffer[..count], time::now()));
        }
        let Some(calendar) = calendar else { return };
        let spans = self.spans.as_ref().map(|(_, attributes)| Spans {
            identity: &self.log.identity,
            attributes,
            versions,
            batch,
        });
        let mut sinks = (self.log.sink(), spans);
        lines.feed(&buffer[..count], &mut |line| {
            pipeline.line(line, calendar, &mut sinks)
        });
        if let Some(quiet) = quiet {
            if quiet >= ABANDONED || lines.ends_a_block() {
                lines.end_line(&mut |line| pipeline.line(line, calendar, &mut sinks));
            }
            pipeline.idle(quiet, calendar, &mut sinks);
        }
        drop(sinks);
        if let Some((queue, _)) = self
            .spans
            .as_ref()
            .filter(|_| batch.is_full() || (quiet.is_some() && !batch.is_empty()))
        {
            queue.push(std::mem::take(batch), &self.board);
        }
    }
}

fn is_readable(file: &File, timeout: Option<&Timespec>) -> bool {
    poll(&mut [PollFd::new(file, PollFlags::IN)], timeout).is_ok_and(|ready| ready > 0)
}
