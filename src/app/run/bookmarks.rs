//! Checkpoints along one log, from which the live page reads a stretch of it again.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::checkpoint::Checkpoint;
use crate::state;
use crate::time::Nanos;

/// The text between two bookmarks, until they are thinned.
const SPACING_BYTES: u64 = 2 << 20;

/// In the order of the log. The last is where the next survey goes on.
#[derive(Default)]
pub struct Bookmarks(Vec<Bookmark>);

pub struct Bookmark {
    /// How much of the log had been read.
    pub offset: u64,
    /// No fact before it is later than this.
    pub latest: Nanos,
    /// The checkpoint, compressed to about a tenth.
    packed: Box<[u8]>,
}

impl Bookmark {
    pub fn new(offset: u64, latest: Nanos, checkpoint: &Checkpoint) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        let written = encoder.write_all(state::encode(checkpoint).as_bytes());
        let packed = written.and_then(|()| encoder.finish());
        Self {
            offset,
            latest,
            packed: packed.expect("memory takes every write").into(),
        }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let mut text = Vec::new();
        DeflateDecoder::new(&*self.packed)
            .read_to_end(&mut text)
            .expect("this program packed it");
        let decoded = state::decode(&text).expect("it has this program's format");
        decoded.checkpoint
    }
}

impl Bookmarks {
    pub fn last(&self) -> Option<&Bookmark> {
        self.0.last()
    }

    /// The last one from which a reading gets every fact since `time`.
    pub fn before(&self, time: Nanos) -> Option<&Bookmark> {
        self.0.iter().rfind(|bookmark| bookmark.latest < time)
    }

    pub fn is_due(&self, offset: u64) -> bool {
        offset >= self.last().map_or(0, |last| last.offset) + SPACING_BYTES
    }

    /// Keeps about `budget` bytes of bookmarks, and always the new one.
    pub fn add(&mut self, bookmark: Bookmark, budget: usize) {
        // Each survey leaves one at the end, however little it has read.
        if let Some((last, earlier)) = self.0.split_last()
            && last.offset < earlier.last().map_or(0, |one| one.offset) + SPACING_BYTES
        {
            self.0.pop();
        }
        self.0.push(bookmark);
        while self.bytes() > budget
            && let Some(index) = self.least_useful()
        {
            self.0.remove(index);
        }
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|bookmark| bookmark.packed.len()).sum()
    }

    /// The one that leaves the smallest gap for its distance from the end. So bookmarks stay dense
    /// in the recent past, where most views are.
    fn least_useful(&self) -> Option<usize> {
        let end = self.last()?.offset;
        let loss = |&index: &usize| {
            let previous = index.checked_sub(1).map_or(0, |at| self.0[at].offset);
            let gap = self.0[index + 1].offset - previous;
            gap as f64 / (end - self.0[index].offset).max(1) as f64
        };
        (0..self.0.len() - 1).min_by(|one, other| loss(one).total_cmp(&loss(other)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(offset: u64) -> Bookmark {
        Bookmark {
            offset,
            latest: offset as Nanos,
            packed: Box::new([0]),
        }
    }

    #[test]
    fn a_checkpoint_comes_back_as_it_was() {
        let mut checkpoint = Checkpoint::default();
        checkpoint.cursor.name = "cp-1".into();
        assert_eq!(Bookmark::new(0, 0, &checkpoint).checkpoint(), checkpoint);
    }

    #[test]
    fn small_steps_leave_one_bookmark_for_each_spacing() {
        let mut bookmarks = Bookmarks::default();
        for step in 1..=25 {
            bookmarks.add(at(step * SPACING_BYTES / 8), usize::MAX);
        }
        let eighths = bookmarks.0.iter().map(|one| 8 * one.offset / SPACING_BYTES);
        assert_eq!(Vec::from_iter(eighths), [8, 16, 24, 25]);
    }

    #[test]
    fn with_few_bookmarks_a_reading_still_begins_close_to_its_time() {
        let mut bookmarks = Bookmarks::default();
        for step in 1..=1000 {
            bookmarks.add(at(step * SPACING_BYTES), 50);
        }
        assert_eq!(bookmarks.0.len(), 50);
        for wanted in [5, 50, 500] {
            let since = (1000 - wanted) * SPACING_BYTES;
            let found = bookmarks.before(since as Nanos + 1).unwrap().offset;
            assert!(since - found <= wanted * SPACING_BYTES / 4, "{wanted}");
        }
    }
}
