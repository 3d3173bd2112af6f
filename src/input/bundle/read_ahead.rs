//! Unpacks a file on a thread of its own, while its text is being parsed.

use std::io::{self, Read};
use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

use crate::relay::{Batches, relay};

/// The thread ends soon after this is dropped.
pub struct ReadAhead {
    batches: Batches,
    /// How much of the current batch has been read.
    used: usize,
    /// `None` once it has said how the text ended.
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl ReadAhead {
    pub fn start(mut text: Box<dyn Read + Send>) -> io::Result<Self> {
        let (feed, batches) = relay();
        let thread = thread::Builder::new().spawn(move || feed.copy_from(&mut text))?;
        Ok(Self {
            batches,
            used: 0,
            thread: Some(thread),
        })
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.used == self.batches.current().len() {
            self.used = 0;
            if !self.batches.advance()
                && let Some(thread) = self.thread.take()
            {
                thread.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            }
        }
        let count = (&self.batches.current()[self.used..]).read(buffer)?;
        self.used += count;
        Ok(count)
    }
}
