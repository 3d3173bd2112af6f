//! Sorts any number of entries in bounded memory. Sorted runs go to a spool, and are merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;

use crate::spool::{Blob, BlobReader, Spool};

/// How much is sorted in memory at a time.
const RUN_BYTES: usize = 6 << 20;
/// This many runs of one size are merged into a longer one, which bounds the buffers of a merge.
const MERGED_RUNS: usize = 128;
const BUFFER_BYTES: usize = 32 << 10;

/// Entries are sorted by these fields, in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub major: i64,
    pub minor: u64,
    pub stream: u32,
    /// Which file of the stream's log held it.
    pub file: u32,
}

pub struct Sorter {
    keys: Vec<(Key, Range<u32>)>,
    payloads: Vec<u8>,
    run_bytes: usize,
    runs: Vec<Run>,
    spool: Spool,
    /// The first write that failed. The stages before cannot fail, so `finish` reports it.
    error: Option<io::Error>,
}

struct Run {
    blob: Blob,
    /// How many merges lie behind it.
    level: u32,
}

impl Default for Sorter {
    fn default() -> Self {
        Self {
            keys: Vec::new(),
            payloads: Vec::new(),
            run_bytes: RUN_BYTES,
            runs: Vec::new(),
            spool: Spool::default(),
            error: None,
        }
    }
}

impl Sorter {
    pub fn push(&mut self, key: Key, payload: &[u8]) {
        let start = self.payloads.len() as u32;
        self.payloads.extend_from_slice(payload);
        self.keys.push((key, start..self.payloads.len() as u32));
        if self.payloads.len() + size_of_val(&self.keys[..]) >= self.run_bytes
            && let Err(error) = self.spill()
        {
            self.error.get_or_insert(error);
            self.keys.clear();
            self.payloads.clear();
        }
    }

    pub fn finish(mut self) -> io::Result<Sorted> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        if self.runs.is_empty() {
            self.sort();
            return Ok(Sorted::InMemory(self.keys, self.payloads));
        }
        self.spill()?;
        Ok(Sorted::Spooled(
            self.runs.into_iter().map(|run| run.blob).collect(),
        ))
    }

    /// Logs are mostly in order already, which this sort makes use of.
    fn sort(&mut self) {
        self.keys.sort_by_key(|(key, _)| *key);
    }

    fn spill(&mut self) -> io::Result<()> {
        self.sort();
        let blob = self.spool.write(|out| {
            let mut out = io::BufWriter::with_capacity(BUFFER_BYTES, out);
            for (key, range) in &self.keys {
                write_entry(&mut out, key, payload(&self.payloads, range))?;
            }
            out.flush()
        })?;
        self.keys.clear();
        self.payloads.clear();
        self.runs.push(Run { blob, level: 0 });
        while let Some(first) = self.runs.len().checked_sub(MERGED_RUNS)
            && self.runs[first].level == self.runs[self.runs.len() - 1].level
        {
            let level = self.runs[first].level + 1;
            let blobs: Vec<Blob> = self.runs.drain(first..).map(|run| run.blob).collect();
            let blob = self.spool.write(|out| {
                let mut out = io::BufWriter::with_capacity(BUFFER_BYTES, out);
                merge(&blobs, |key, payload| write_entry(&mut out, key, payload))?;
                out.flush()
            })?;
            self.runs.push(Run { blob, level });
        }
        Ok(())
    }
}

pub enum Sorted {
    InMemory(Vec<(Key, Range<u32>)>, Vec<u8>),
    Spooled(Vec<Blob>),
}

impl Sorted {
    /// Visits every entry in order. It may be called again.
    pub fn visit<E: From<io::Error>>(
        &self,
        mut visit: impl FnMut(&Key, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::InMemory(keys, payloads) => keys
                .iter()
                .try_for_each(|(key, range)| visit(key, payload(payloads, range))),
            Self::Spooled(runs) => merge(runs, visit),
        }
    }
}

fn payload<'a>(payloads: &'a [u8], range: &Range<u32>) -> &'a [u8] {
    &payloads[range.start as usize..range.end as usize]
}

fn merge<E: From<io::Error>>(
    runs: &[Blob],
    mut visit: impl FnMut(&Key, &[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut readers = Vec::new();
    let mut heads = BinaryHeap::new();
    for (index, run) in runs.iter().enumerate() {
        let mut reader = RunReader {
            bytes: BufReader::with_capacity(BUFFER_BYTES, run.reader()),
            payload: Vec::new(),
        };
        heads.extend(reader.next()?.map(|key| Reverse((key, index))));
        readers.push(reader);
    }
    while let Some(mut head) = heads.peek_mut() {
        let Reverse((key, index)) = *head;
        visit(&key, &readers[index].payload)?;
        match readers[index].next()? {
            Some(next) => *head = Reverse((next, index)),
            None => drop(PeekMut::pop(head)),
        }
    }
    Ok(())
}

fn write_entry(out: &mut impl Write, key: &Key, payload: &[u8]) -> io::Result<()> {
    out.write_all(&key.major.to_le_bytes())?;
    out.write_all(&key.minor.to_le_bytes())?;
    out.write_all(&key.stream.to_le_bytes())?;
    out.write_all(&key.file.to_le_bytes())?;
    out.write_all(&(payload.len() as u32).to_le_bytes())?;
    out.write_all(payload)
}

struct RunReader {
    bytes: BufReader<BlobReader>,
    /// Of the entry whose key was returned last.
    payload: Vec<u8>,
}

impl RunReader {
    fn next(&mut self) -> io::Result<Option<Key>> {
        if self.bytes.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let key = Key {
            major: i64::from_le_bytes(self.take()?),
            minor: u64::from_le_bytes(self.take()?),
            stream: u32::from_le_bytes(self.take()?),
            file: u32::from_le_bytes(self.take()?),
        };
        let length = u32::from_le_bytes(self.take()?);
        self.payload.resize(length as usize, 0);
        self.bytes.read_exact(&mut self.payload)?;
        Ok(Some(key))
    }

    fn take<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.bytes.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_come_out_sorted_and_whole_however_often_they_were_spilled() {
        for run_bytes in [RUN_BYTES, 10_000, 200] {
            let mut random = fastrand::Rng::with_seed(1);
            let mut sorter = Sorter {
                run_bytes,
                ..Sorter::default()
            };
            let mut wanted = Vec::new();
            for minor in 0..3000 {
                let key = Key {
                    major: random.i64(-500..500),
                    minor,
                    stream: random.u32(..),
                    file: random.u32(..),
                };
                let payload = vec![random.u8(..); random.usize(..40)];
                sorter.push(key, &payload);
                wanted.push((key, payload));
            }
            assert!(sorter.runs.len() < 2 * MERGED_RUNS);
            wanted.sort();
            let mut found = Vec::new();
            let keep = |key: &Key, payload: &[u8]| {
                found.push((*key, payload.to_vec()));
                io::Result::Ok(())
            };
            sorter.finish().unwrap().visit(keep).unwrap();
            assert!(found == wanted, "runs of {run_bytes} bytes");
        }
    }
}
