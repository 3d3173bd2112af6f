//! The temporary file of a backfill. Each change points at the same series' change before it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use super::backfill_steps::coarsen;
use super::families::Kind;
use super::series::Series;

/// Where a change is in the file.
pub type Offset = u64;

const NO_CHANGE: Offset = u64::MAX;
const WORD_BYTES: usize = 8;
/// The previous change, the step, the count and the sum. The buckets follow.
const HEAD_WORDS: usize = 4;

/// The value of a series from one step on.
pub struct Change {
    pub step: i64,
    pub series: Series,
}

pub struct ChangeFile {
    file: BufWriter<File>,
    end: Offset,
    /// The first write that failed. Sinks cannot fail, so `flush` reports it.
    error: Option<io::Error>,
}

impl ChangeFile {
    pub fn new(file: File) -> Self {
        Self {
            file: BufWriter::new(file),
            end: 0,
            error: None,
        }
    }

    pub fn push(&mut self, previous: Option<Offset>, step: i64, series: &Series) -> Offset {
        let offset = self.end;
        let previous = previous.unwrap_or(NO_CHANGE);
        let head: [u64; HEAD_WORDS] = [previous, step as u64, series.count, series.sum as u64];
        for word in head.iter().chain(&series.buckets) {
            if let Err(error) = self.file.write_all(&word.to_le_bytes()) {
                self.error.get_or_insert(error);
            }
            self.end += WORD_BYTES as u64;
        }
        offset
    }

    pub fn flush(&mut self) -> io::Result<()> {
        match self.error.take() {
            Some(error) => Err(error),
            None => self.file.flush(),
        }
    }

    /// The change at `last` and all before it, newest first, in steps that are `stride` times as
    /// long. Only the newest change of each such step is kept.
    pub fn read_chain(&self, last: Offset, kind: Kind, stride: i64) -> io::Result<Vec<Change>> {
        let mut changes: Vec<Change> = Vec::new();
        let mut bytes = vec![0; WORD_BYTES * (HEAD_WORDS + kind.bounds().len())];
        let mut offset = last;
        while offset != NO_CHANGE {
            self.file.get_ref().read_exact_at(&mut bytes, offset)?;
            let words: Vec<u64> = bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u64::from_le_bytes)
                .collect();
            let (&[previous, step, count, sum], buckets) =
                words.split_first_chunk().expect("the buffer holds a head");
            offset = previous;
            let step = coarsen(step as i64, stride);
            if changes.last().is_some_and(|newer| newer.step == step) {
                continue;
            }
            changes.push(Change {
                step,
                series: Series {
                    count,
                    sum: sum as i64,
                    buckets: buckets.to_vec(),
                    exemplars: Vec::new(),
                },
            });
        }
        Ok(changes)
    }
}
