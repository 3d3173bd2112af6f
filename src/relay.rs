//! Hands bytes from one thread to another, in batches, of which only a few are under way.

use std::io::{self, Read};
use std::mem;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

/// Large enough that waking the other thread costs next to nothing.
const BATCH_BYTES: usize = 256 << 10;
const WAITING_BATCHES: usize = 2;

pub fn relay() -> (Feed, Batches) {
    let (full_sender, full_receiver) = sync_channel(WAITING_BATCHES);
    let (used_sender, used_receiver) = channel();
    let feed = Feed {
        batch: Vec::new(),
        full: full_sender,
        used: used_receiver,
    };
    let batches = Batches {
        batch: Vec::new(),
        full: full_receiver,
        used: used_sender,
    };
    (feed, batches)
}

/// The end that is filled. Dropping it sends what is left.
pub struct Feed {
    batch: Vec<u8>,
    full: SyncSender<Vec<u8>>,
    /// Buffers come back to be filled again.
    used: Receiver<Vec<u8>>,
}

impl Feed {
    /// The pieces stay together in one batch.
    #[inline]
    pub fn push<const N: usize>(&mut self, pieces: [&[u8]; N]) {
        for piece in pieces {
            self.batch.extend_from_slice(piece);
        }
    }

    /// Fails if the other end has been dropped.
    #[inline]
    pub fn send_if_full(&mut self) -> io::Result<()> {
        if self.batch.len() < BATCH_BYTES {
            return Ok(());
        }
        self.send()
    }

    /// Sends all that can be read, also if an error ends it. Stops if the other end is dropped.
    pub fn copy_from(mut self, reader: &mut dyn Read) -> io::Result<()> {
        loop {
            refill(&mut self.batch, BATCH_BYTES, reader)?;
            if self.batch.len() < BATCH_BYTES || self.swap().is_err() {
                return Ok(());
            }
        }
    }

    fn send(&mut self) -> io::Result<()> {
        let result = self.swap();
        self.batch.clear();
        result
    }

    fn swap(&mut self) -> io::Result<()> {
        let sent = self.full.send(mem::take(&mut self.batch));
        self.batch = self.used.try_recv().unwrap_or_default();
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        if !self.batch.is_empty() {
            let _ = self.send();
        }
    }
}

/// The end that is emptied.
pub struct Batches {
    batch: Vec<u8>,
    full: Receiver<Vec<u8>>,
    used: Sender<Vec<u8>>,
}

impl Batches {
    /// Waits for the next batch. Returns false after the last.
    pub fn advance(&mut self) -> bool {
        let _ = self.used.send(mem::take(&mut self.batch));
        self.batch = self.full.recv().unwrap_or_default();
        !self.batch.is_empty()
    }

    /// It is empty before the first batch and after the last.
    pub fn current(&self) -> &[u8] {
        &self.batch
    }
}

/// Replaces the buffer's contents with the next `bytes`, or with those before the end or an error.
/// `read_to_end` would first fill it with zeros, and would ask in small steps.
pub fn refill(buffer: &mut Vec<u8>, bytes: usize, reader: &mut dyn Read) -> io::Result<()> {
    buffer.resize(bytes, 0);
    let mut filled = 0;
    while filled < bytes {
        match reader.read(&mut buffer[filled..]) {
            Ok(count @ 1..) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            end => {
                buffer.truncate(filled);
                return end.map(drop);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn all_that_was_read_before_an_error_arrives_in_order() {
        struct Broken;
        impl Read for Broken {
            fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
                Err(io::ErrorKind::InvalidData.into())
            }
        }
        for length in [0, 1, BATCH_BYTES, 9 * BATCH_BYTES + 5] {
            let sent: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
            let (feed, mut batches) = relay();
            let mut received = Vec::new();
            thread::scope(|scope| {
                let sender = scope.spawn(|| feed.copy_from(&mut sent.chain(Broken)));
                while batches.advance() {
                    received.extend_from_slice(batches.current());
                }
                assert!(sender.join().unwrap().is_err());
            });
            assert!(received == sent, "{length} bytes");
        }
    }

    #[test]
    fn an_endless_copy_ends_when_nobody_takes_it() {
        let (feed, batches) = relay();
        drop(batches);
        feed.copy_from(&mut io::repeat(0)).unwrap();
    }
}
