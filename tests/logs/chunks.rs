//! An input that gives a log in exactly these chunks.

use std::collections::VecDeque;
use std::sync::Arc;

use apiserver_log_exporter::decode::{Line, Lines};
use apiserver_log_exporter::input::{Beginning, Input};
use apiserver_log_exporter::time::{FOREVER, Nanos};
use parking_lot::Mutex;

/// Clones share their position, so that a second engine can go on where the first stopped.
#[derive(Clone)]
pub struct Chunks(Arc<Mutex<State>>);

struct State {
    unread: VecDeque<Vec<u8>>,
    lines: Lines,
    whole: Vec<u8>,
    modified: Nanos,
}

impl Chunks {
    pub fn new(chunks: &[&[u8]], modified: Nanos) -> Self {
        Self(Arc::new(Mutex::new(State {
            unread: chunks.iter().map(|chunk| chunk.to_vec()).collect(),
            lines: Lines::default(),
            whole: chunks.concat(),
            modified,
        })))
    }

    /// Passes the unfinished line through its stored form.
    pub fn restart(&self) {
        let lines = &mut self.0.lock().lines;
        *lines = Lines::restore(lines.save());
    }
}

impl Input for Chunks {
    fn beginning(&mut self, _: &dyn Fn(&[u8]) -> bool, _: Nanos) -> Option<Beginning> {
        let state = self.0.lock();
        Some(Beginning {
            text: state.whole.clone(),
            modified: state.modified,
        })
    }

    fn read(&mut self, _: &mut [u8], _: Nanos, out: &mut dyn FnMut(Line<'_>)) -> usize {
        let mut state = self.0.lock();
        let Some(chunk) = state.unread.pop_front() else {
            state.lines.end_line(&mut |line| out(line));
            return 0;
        };
        state.lines.feed(&chunk, &mut |line| out(line));
        chunk.len()
    }

    fn unread(&self) -> u64 {
        self.0.lock().unread.len() as u64
    }

    fn quiet(&self, _: Nanos) -> Nanos {
        FOREVER
    }

    fn take_losses(&mut self) -> Vec<String> {
        Vec::new()
    }
}
