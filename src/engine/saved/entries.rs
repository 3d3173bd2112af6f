//! The sorted entries of the streams that are wanted.

use std::io;
use std::panic::resume_unwind;
use std::thread;

use super::part::Candidate;
use super::store::{EventStore, Sorters};
use crate::order::{Compared, Cuts, Deduplicator, Key, Sorted};
use crate::relay::{Feed, relay};

pub struct Entries {
    sorted: Sorted,
    owners: Owners,
}

/// By part and stream, the index of the candidate that holds it.
#[derive(Default)]
struct Owners(Vec<Vec<Option<u32>>>);

impl Owners {
    fn add(&mut self, part: u32, stream: usize, candidate: usize) {
        self.0
            .resize(self.0.len().max(part as usize + 1), Vec::new());
        let streams = &mut self.0[part as usize];
        streams.resize(streams.len().max(stream + 1), None);
        streams[stream] = Some(candidate as u32);
    }

    /// The key with the index of its candidate for a stream, unless that is not wanted.
    #[inline]
    fn translate(&self, key: &Key) -> Option<Key> {
        let stream = (*self.0.get(key.part as usize)?.get(key.stream as usize)?)?;
        Some(Key {
            part: 0,
            stream,
            ..*key
        })
    }
}

impl Entries {
    /// Regroups the blocks whose lines were set aside. They are a part after the `parts` that were read.
    pub fn new(workers: Vec<Sorters>, parts: u32, candidates: &[Candidate]) -> io::Result<Self> {
        let mut owners = Owners::default();
        for (index, candidate) in candidates.iter().enumerate() {
            for &(part, stream) in &candidate.places {
                owners.add(part, stream, index);
            }
            owners.add(parts, index, index);
        }
        let mut sorted = Sorted::default();
        let mut block_lines = Sorted::default();
        for worker in workers {
            sorted.add(worker.entries)?;
            block_lines.add(worker.block_lines)?;
        }
        let mut regrouped = Sorters::default();
        EventStore::new(parts, &mut regrouped).regroup_all(
            &block_lines,
            candidates.len(),
            |key| owners.translate(key),
        )?;
        sorted.add(regrouped.entries)?;
        Ok(Self { sorted, owners })
    }

    /// Visits each in order. The stream of its key is the index of its candidate.
    pub fn visit(&self, mut visit: impl FnMut(&Key, &[u8]) -> io::Result<()>) -> io::Result<()> {
        self.sorted
            .visit(|key, payload| match self.owners.translate(key) {
                Some(key) => visit(&key, payload),
                None => Ok(()),
            })
    }

    /// Visits each server's payloads in order, without their copies, which another thread finds
    /// meanwhile. Returns how many records there were with the copies.
    pub fn visit_once<E: From<io::Error>>(
        &self,
        server_of: &[usize],
        mut visit: impl FnMut(usize, &[u8]) -> Result<(), E>,
    ) -> Result<u64, E> {
        thread::scope(|scope| {
            let (feed, mut batches) = relay();
            let merger = scope.spawn(|| self.drop_copies(server_of, feed));
            while batches.advance() {
                let mut batch = batches.current();
                while let Some((server, payload)) = take_payload(&mut batch) {
                    visit(server, payload)?;
                }
            }
            Ok(merger.join().unwrap_or_else(|panic| resume_unwind(panic))?)
        })
    }

    fn drop_copies(&self, server_of: &[usize], mut feed: Feed) -> io::Result<u64> {
        let servers = server_of.iter().max().map_or(0, |last| last + 1);
        let mut deduplicator = Deduplicator::new(servers);
        let mut deduplicate = |entry: Compared<'_>, feed: &mut Feed| {
            deduplicator.add(entry, &mut |server, payload| {
                put_payload(feed, server, payload)
            });
        };
        let mut cuts = Cuts::default();
        self.visit(|key, payload| {
            let server = server_of[key.stream as usize];
            cuts.add(server, key, payload, &mut |entry| {
                deduplicate(entry, &mut feed)
            });
            feed.send_if_full()
        })?;
        cuts.flush(&mut |entry| deduplicate(entry, &mut feed));
        Ok(deduplicator.finish(&mut |server, payload| put_payload(&mut feed, server, payload)))
    }
}

fn put_payload(feed: &mut Feed, server: usize, payload: &[u8]) {
    let [server, length] = [server, payload.len()].map(|number| (number as u32).to_le_bytes());
    feed.push([&server, &length, payload]);
}

fn take_payload<'a>(batch: &mut &'a [u8]) -> Option<(usize, &'a [u8])> {
    let (server, rest) = batch.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let payload;
    (payload, *batch) = rest.split_at(u32::from_le_bytes(*length) as usize);
    Some((u32::from_le_bytes(*server) as usize, payload))
}
