//! Moves the text of a live pipe into memory, on a thread of its own.
//!
//! A pipe's writer blocks once 64 KiB are unread, and reading a pipe blocks while it is empty. The
//! pump takes both waits, so that the engine can treat the pipe like a file that it polls.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rustix::event::{PollFd, PollFlags, poll};
use tracing::{info, warn};

use super::files::{CHUNK_BYTES, cannot_read};
use super::pipe::{is_standard_input, open_pipe, pipe_name};
use crate::limits::PIPE_HISTORY_BYTES;

/// With this much text waiting, the pump wakes the reader and waits for it.
const FULL_BYTES: usize = 2 * CHUNK_BYTES;
/// How long the reader waits for the pump to take text that is known to be in the pipe.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Pump {
    path: PathBuf,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    pipe: Option<Arc<File>>,
    /// Text that the reader has not taken.
    text: VecDeque<u8>,
    /// The last text of all, if the live page is on.
    history: Option<VecDeque<u8>>,
    /// Bytes taken from the pipe.
    taken: u64,
    /// How many of those have reached `text`.
    delivered: u64,
    has_ended: bool,
}

impl Pump {
    /// `wake` is called when the reader should come at once.
    pub fn start(
        path: PathBuf,
        keeps_history: bool,
        wake: impl Fn() + Send + 'static,
    ) -> Arc<Self> {
        let mut state = State::default();
        if keeps_history {
            state.history = Some(VecDeque::new());
        }
        // Standard input opens without a wait, so a scrape or a stop finds it even before the
        // thread has run.
        if is_standard_input(&path) {
            state.pipe = open_pipe(&path).ok().map(Arc::new);
        }
        let pump = Arc::new(Self {
            path,
            state: Mutex::new(state),
            changed: Condvar::new(),
        });
        let own = pump.clone();
        std::thread::spawn(move || {
            let result = own.pump(&wake);
            own.state.lock().has_ended = true;
            own.changed.notify_all();
            wake();
            match result {
                Ok(()) => info!("{} has ended; its metrics are still served", own.name()),
                Err(error) => warn!("{}", cannot_read(&own.path, &error)),
            }
        });
        pump
    }

    pub fn name(&self) -> String {
        pipe_name(&self.path)
    }

    pub fn history(&self) -> Vec<u8> {
        self.state.lock().history.clone().unwrap_or_default().into()
    }

    /// How many bytes have been written to the pipe so far.
    pub(super) fn written(&self) -> u64 {
        let state = self.state.lock();
        let pipe = state.pipe.as_ref();
        let in_pipe = pipe.and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok());
        state.taken + in_pipe.unwrap_or(0)
    }

    /// Takes some text. If there is none, it waits until the first `written` bytes of the pipe have
    /// been delivered. Also returns whether those have all been taken now.
    pub(super) fn take(&self, buffer: &mut [u8], written: u64) -> (usize, bool) {
        let mut state = self.state.lock();
        let is_awaited = |state: &mut State| !state.has_ended && state.delivered < written;
        let must_wait = |state: &mut State| state.text.is_empty() && is_awaited(state);
        self.changed.wait_while_for(&mut state, must_wait, PATIENCE);
        let count = state.text.read(buffer).unwrap_or(0);
        self.changed.notify_all();
        (count, state.text.is_empty() && !is_awaited(&mut state))
    }

    /// Whether the pipe has ended and all its text has been taken.
    pub(super) fn is_drained(&self) -> bool {
        let state = self.state.lock();
        state.has_ended && state.text.is_empty()
    }

    fn pump(self: &Arc<Self>, wake: &impl Fn()) -> io::Result<()> {
        let pipe = Arc::new(open_pipe(&self.path)?);
        self.state.lock().pipe = Some(pipe.clone());
        let mut reader = CountedPipe {
            pipe,
            pump: self.clone(),
        };
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let count = reader.read(&mut buffer)?;
            if count == 0 {
                return Ok(());
            }
            self.deliver(&buffer[..count], wake);
        }
    }

    fn deliver(&self, text: &[u8], wake: &impl Fn()) {
        let mut state = self.state.lock();
        state.text.extend(text);
        if let Some(history) = &mut state.history {
            let surplus = (history.len() + text.len()).saturating_sub(PIPE_HISTORY_BYTES);
            history.drain(..surplus);
            history.extend(text);
        }
        self.changed.notify_all();
        if state.text.len() >= FULL_BYTES {
            wake();
            let is_full = |state: &mut State| state.text.len() >= FULL_BYTES;
            self.changed.wait_while(&mut state, is_full);
        }
    }
}

/// Reads the pipe, and keeps count of how far the pump has come.
struct CountedPipe {
    pipe: Arc<File>,
    pump: Arc<Pump>,
}

impl Read for CountedPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The pump asks for more only once it has delivered what it was given before.
        let mut state = self.pump.state.lock();
        state.delivered = state.taken;
        drop(state);
        self.pump.changed.notify_all();

        rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&*self.pipe, PollFlags::IN)], None))?;
        // The read cannot block now. Under the lock, a byte is either in the pipe or in `taken`.
        let mut state = self.pump.state.lock();
        let count = (&*self.pipe).read(buffer)?;
        state.taken += count as u64;
        Ok(count)
    }
}
