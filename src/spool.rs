//! Holds bytes that are needed again later: in memory while they are few, and then in one
//! temporary file. That file has no name and only its owner may read it, so nothing is left behind.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Once};

use parking_lot::RwLock;
use tracing::warn;

use crate::limits::SPOOL_MEMORY_BYTES;

const WRITE_BUFFER_BYTES: usize = 64 << 10;

pub struct Spool {
    store: Arc<RwLock<Store>>,
    /// Where the file is made.
    folder: PathBuf,
    /// The bytes in the store.
    end: u64,
    /// The file has been asked for, whether or not it could be made.
    has_tried_file: bool,
}

enum Store {
    Memory(Vec<u8>),
    File(File),
}

impl Default for Spool {
    fn default() -> Self {
        Self::in_folder(std::env::temp_dir())
    }
}

impl Spool {
    fn in_folder(folder: PathBuf) -> Self {
        Self {
            store: Arc::new(RwLock::new(Store::Memory(Vec::new()))),
            folder,
            end: 0,
            has_tried_file: false,
        }
    }

    /// Keeps what `fill` writes. `fill` may read earlier blobs of this spool.
    pub fn write(
        &mut self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Blob> {
        let start = self.end;
        let mut out = BufWriter::with_capacity(WRITE_BUFFER_BYTES, Appender(self));
        fill(&mut out)?;
        out.flush()?;
        drop(out);
        Ok(Blob {
            store: self.store.clone(),
            start,
            len: self.end - start,
        })
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let new_end = self.end + bytes.len() as u64;
        if new_end > SPOOL_MEMORY_BYTES {
            self.move_to_file()?;
        }
        match &mut *self.store.write() {
            Store::Memory(held) => held.extend_from_slice(bytes),
            Store::File(file) => file.write_all_at(bytes, self.end)?,
        }
        self.end = new_end;
        Ok(())
    }

    /// A writer who knows that much will come can save the memory by calling this first.
    pub fn move_to_file(&mut self) -> io::Result<()> {
        static WARNING: Once = Once::new();
        if self.has_tried_file {
            return Ok(());
        }
        let mut store = self.store.write();
        match (tempfile::tempfile_in(&self.folder), &*store) {
            (Ok(mut file), Store::Memory(held)) => {
                file.write_all(held)?;
                *store = Store::File(file);
            }
            (Ok(_), Store::File(_)) => {}
            (Err(error), _) => WARNING.call_once(|| {
                warn!(
                    "cannot make a temporary file in {} ({}), so memory is used instead: \
                     set TMPDIR to a writable folder",
                    self.folder.display(),
                    error.kind()
                );
            }),
        }
        self.has_tried_file = true;
        Ok(())
    }
}

struct Appender<'a>(&'a mut Spool);

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.append(bytes).map_err(|error| {
            let message = format!(
                "cannot write a temporary file in {}: {error}; set TMPDIR to a folder with more room",
                self.0.folder.display()
            );
            io::Error::new(error.kind(), message)
        })?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The bytes of one write. They stay readable after the spool is dropped.
#[derive(Clone)]
pub struct Blob {
    store: Arc<RwLock<Store>>,
    start: u64,
    len: u64,
}

impl Blob {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The reader has no buffer, and needs no file descriptor of its own.
    pub fn reader(&self) -> BlobReader {
        BlobReader {
            blob: self.clone(),
            position: 0,
        }
    }
}

pub struct BlobReader {
    blob: Blob,
    /// From the start of the blob. A seek may put it past the end.
    position: u64,
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.blob.len.saturating_sub(self.position);
        let count = left.min(buffer.len() as u64) as usize;
        if count == 0 {
            return Ok(0);
        }
        let buffer = &mut buffer[..count];
        let offset = self.blob.start + self.position;
        match &*self.blob.store.read() {
            Store::Memory(held) => buffer.copy_from_slice(&held[offset as usize..][..count]),
            Store::File(file) => file.read_exact_at(buffer, offset)?,
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.blob.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(blob: &Blob) -> String {
        io::read_to_string(blob.reader()).unwrap()
    }

    /// Writes a small blob, a large one, and a copy of the first. Tells whether a file holds them.
    fn fill_past_memory(mut spool: Spool) -> bool {
        let large_text = "0123456789".repeat(SPOOL_MEMORY_BYTES as usize / 8);
        let small = spool.write(|out| out.write_all(b"small")).unwrap();
        assert!(matches!(*spool.store.read(), Store::Memory(_)));
        let large = spool.write(|out| out.write_all(large_text.as_bytes()));
        let copy = spool.write(|out| io::copy(&mut small.reader(), out).map(drop));
        drop(spool);
        assert_eq!(text_of(&small), "small");
        assert!(text_of(&large.unwrap()) == large_text);
        assert_eq!(text_of(&copy.unwrap()), "small");
        matches!(*small.store.read(), Store::File(_))
    }

    #[test]
    fn blobs_move_to_a_file_without_a_name() {
        let folder = tempfile::tempdir().unwrap();
        assert!(fill_past_memory(Spool::in_folder(folder.path().into())));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn blobs_stay_in_memory_where_no_file_can_be_made() {
        let folder = tempfile::tempdir().unwrap();
        let missing = folder.path().join("missing");
        assert!(!fill_past_memory(Spool::in_folder(missing)));
    }

    #[test]
    fn reader_seeks_only_within_its_blob() {
        let mut spool = Spool::default();
        let blobs =
            ["before", "0123", "after"].map(|text| spool.write(|out| write!(out, "{text}")));
        let mut reader = blobs[1].as_ref().unwrap().reader();
        assert_eq!(reader.seek(SeekFrom::End(-2)).unwrap(), 2);
        assert_eq!(io::read_to_string(&mut reader).unwrap(), "23");
        assert!(reader.seek(SeekFrom::Current(-5)).is_err());
        reader.seek(SeekFrom::Start(6)).unwrap();
        assert_eq!(io::read_to_string(reader).unwrap(), "");
    }
}
