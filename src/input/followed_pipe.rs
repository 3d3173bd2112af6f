//! A pipe that is still being written. It has no position, as it cannot be read again.

use std::collections::HashSet;
use std::sync::Arc;

use super::files::{CHUNK_BYTES, FileId};
use super::interface::{Beginning, Input};
use super::pump::Pump;
use crate::decode::{Line, Lines};
use crate::time::{ABANDONED, FOREVER, Nanos};

pub struct FollowedPipe {
    pump: Arc<Pump>,
    lines: Lines,
    /// Text that was taken to find the year, and has not been read.
    beginning: Vec<u8>,
    /// How many bytes had been written to the pipe at the last poll.
    written_bytes: u64,
    /// Those have all been read.
    is_caught_up: bool,
    /// When text last came.
    written: Nanos,
    is_stopping: bool,
}

impl FollowedPipe {
    pub fn new(pump: Arc<Pump>) -> Self {
        Self {
            pump,
            lines: Lines::default(),
            beginning: Vec::new(),
            written_bytes: 0,
            is_caught_up: true,
            written: 0,
            is_stopping: false,
        }
    }

    fn take(&mut self, buffer: &mut [u8]) -> usize {
        if self.is_caught_up {
            return 0;
        }
        let (count, is_caught_up) = self.pump.take(buffer, self.written_bytes);
        self.is_caught_up = is_caught_up || count == 0;
        count
    }
}

impl Input for FollowedPipe {
    fn beginning(&mut self, _is_enough: &dyn Fn(&[u8]) -> bool, now: Nanos) -> Option<Beginning> {
        let mut text = vec![0; CHUNK_BYTES];
        let mut count = 0;
        while count < text.len() && !self.is_caught_up {
            count += self.take(&mut text[count..]);
        }
        if count == 0 {
            return None;
        }
        text.truncate(count);
        self.beginning.clone_from(&text);
        Some(Beginning {
            text,
            modified: now,
        })
    }

    fn read(&mut self, buffer: &mut [u8], now: Nanos, out: &mut dyn FnMut(Line<'_>)) -> usize {
        let beginning = std::mem::take(&mut self.beginning);
        let text = if beginning.is_empty() {
            let count = self.take(buffer);
            &buffer[..count]
        } else {
            &beginning
        };
        if !text.is_empty() {
            self.written = now;
            self.lines.feed(text, &mut |line| out(line));
        } else if self.quiet(now) >= ABANDONED || self.lines.ends_a_block() {
            self.lines.end_line(&mut |line| out(line));
        }
        text.len()
    }

    fn unread(&self) -> u64 {
        self.beginning.len() as u64 + u64::from(!self.is_caught_up)
    }

    fn quiet(&self, now: Nanos) -> Nanos {
        if self.is_stopping || self.pump.is_drained() {
            FOREVER
        } else {
            now - self.written
        }
    }

    fn take_losses(&mut self) -> Vec<String> {
        Vec::new()
    }

    fn poll(&mut self, _claimed: &mut HashSet<FileId>, _now: Nanos) {
        self.written_bytes = self.pump.written();
        self.is_caught_up = false;
    }

    fn stop(&mut self) {
        self.is_stopping = true;
    }
}
